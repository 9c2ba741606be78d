//! The target as a child: links that can be set only once their parents exist, or must be cleared before they go.

use itertools::Itertools;

use super::{columns::copy, picked_rows};
use crate::{
    dialect::Can,
    plan::{
        Op, Step,
        changes::{Changes, TREE, recursive},
        links::{clearable_columns, fragile_keys, linked},
        source::S,
        target::{T, keeping_stamps},
    },
    schema::{ForeignKey, Rule},
    sql::*,
};

const DEPTH: &str = "rowsync_depth";

/// A table that references itself by a NOT NULL column is written in order of depth.
pub fn depth_key<'a>(changes: Changes<'a>) -> Option<&'a ForeignKey> {
    let is_required_chain =
        |key: &&ForeignKey| key.child == key.parent && clearable_columns(changes.sync, key).is_empty();
    fragile_keys(changes.cx, changes.sync).find(is_required_chain).filter(|_| changes.cx.can(Can::RecursiveQueries))
}

/// The fragile keys whose columns the sync copies.
fn copied_keys<'a>(changes: Changes<'a>) -> impl Iterator<Item = &'a ForeignKey> {
    fragile_keys(changes.cx, changes.sync).filter(move |key| changes.sync.fields_named(&key.columns).is_some())
}

/// The referenced columns of `rows` with their depth, which counts the ancestors among `rows`.
fn depths(key: &ForeignKey, rows: impl Fn(RowId) -> Select) -> Query {
    let (child, parent) = (RowId::fresh("c"), RowId::fresh("p"));
    let is_own_parent = all(linked(key, child, child));
    let lacks_parent = rows(parent).filter(linked(key, child, parent)).not_exists();
    let roots = rows(child).filter([any([is_own_parent.clone(), lacks_parent])]);
    let children = rows(child).join(Join::inner(Rows::Common(TREE.into()).aliased(parent), linked(key, child, parent)));
    let at_depth = |rows: Select, depth| rows.columns(child.columns(&key.referenced)).column(depth);
    let tree =
        [at_depth(roots, number(0)), at_depth(children.filter([is_own_parent.negated()]), parent.own(DEPTH).plus(1))];
    recursive([Name::all(&key.referenced), vec![Name::own(DEPTH)]].concat(), Query::union_all(tree), false)
}

fn same_referenced(key: &ForeignKey, a: RowId, b: RowId) -> Vec<Expr> {
    key.referenced.iter().map(|name| a.column(name).equals(b.column(name))).collect()
}

/// Makes an insert of the rows `S` safe for keys whose parents may not be there yet.
pub fn parents_first(changes: Changes, mut rows: Select, mut values: Vec<Assignment>) -> (Select, Vec<Assignment>) {
    for key in copied_keys(changes) {
        let (clearable, parent) = (clearable_columns(changes.sync, key), RowId::fresh("p"));
        if !clearable.is_empty() {
            rows.joins.push(Join::left(changes.cx.table(&key.parent).aliased(parent), linked(key, S, parent)));
        }
        for item in values.iter_mut().filter(|item| clearable.iter().any(|column| *item.column.text == column.name)) {
            item.value = case([(parent.column(&key.referenced[0]).is_not_null(), item.value.clone())], None);
        }
    }
    let is_copied = |key: &&ForeignKey| {
        [&key.columns, &key.referenced].iter().all(|names| changes.sync.fields_named(names).is_some())
    };
    if let Some(key) = depth_key(changes).filter(is_copied) {
        let depth = RowId::fresh("d");
        rows.joins.push(Join::left(
            depths(key, |id| changes.incoming(id, &[Op::Insert])).aliased(depth),
            same_referenced(key, depth, S),
        ));
        rows.order_by.push(depth.own(DEPTH));
    }
    (rows, values)
}

/// Sets the links that the insert had to leave NULL.
pub fn link(changes: Changes) -> Option<Step> {
    let (sync, ops) = (changes.sync, changes.inserting_ops());
    let cleared = copied_keys(changes).flat_map(|key| clearable_columns(sync, key));
    let fields = cleared.filter_map(|column| sync.field(&column.name)).unique_by(|field| field.name()).collect_vec();
    let inserted = changes.staged_rows(S, &ops).filter(|_| !fields.is_empty() && changes.applies(Op::Insert))?;
    let picked = inserted.filter(changes.target.is_open(T)).filter([any(changes.source.differences(
        fields.iter().copied(),
        S,
        T,
    ))]);
    let set = keeping_stamps(sync.table(), T, fields.into_iter().map(copy).collect());
    let purpose = format!("Link the new rows of {} to their new parents", changes.target.label());
    Some(Step::write(purpose, picked_rows(changes, sync.table(), picked).update(set)).needs(&ops))
}

/// Frees the leaving rows from each other, so that they can go in any order.
pub fn before_deletes(changes: Changes) -> Vec<Step> {
    let steps = [unlink(changes), reparent_roots(changes)].into_iter().flatten();
    steps.filter(|_| changes.removes_rows()).map(|step| step.needs(&[Op::Delete])).collect()
}

fn unlink(changes: Changes) -> Option<Step> {
    let (cx, sync) = (changes.cx, changes.sync);
    let is_immediate = |key: &&ForeignKey| key.on_delete == Rule::Restrict && cx.can(Can::RestrictsAtOnce);
    let keys = fragile_keys(cx, sync).chain(sync.place.late_keys.iter().filter(is_immediate));
    let links = keys.flat_map(|key| clearable_columns(sync, key)).map(|column| &column.name).unique().collect_vec();
    (!links.is_empty() && sync.place.deletes_late).then(|| {
        let picked = changes.leaving_in_a_write().filter([any(T.columns(&links).iter().map(Expr::is_not_null))]);
        let set = links.iter().map(|name| Assignment::new(name, null())).collect();
        Step::write(
            format!("Unlink the rows that leave {}", changes.target.label()),
            picked_rows(changes, sync.table(), picked).update(set),
        )
    })
}

/// An engine that checks row by row cannot delete a row that is its own parent, so that is first given another.
fn reparent_roots(changes: Changes) -> Option<Step> {
    let (table, other) = (changes.sync.table(), RowId::fresh("c"));
    let key = depth_key(changes).filter(|_| changes.cx.can(Can::ChecksKeysRowByRow))?;
    let staying = table.aliased(other).rows().filter([changes.is_leaving(other).not_true()]);
    let first_staying = Select { order_by: other.columns(&key.referenced), ..staying.limit(1) };
    let relink = |(own, referenced): (&String, &String)| {
        let value = first_staying
            .clone()
            .column(other.column(referenced))
            .nested(other)
            .column(other.column(referenced))
            .scalar();
        Assignment::new(own, value.or_else(T.column(own)))
    };
    let set =
        key.columns.iter().zip(&key.referenced).filter(|(own, referenced)| own != referenced).map(relink).collect();
    let rows = picked_rows(changes.by_stored_keys(), table, changes.leaving_in_a_write().filter(linked(key, T, T)));
    Some(Step::write(format!("Give the roots that leave {} another parent", changes.target.label()), rows.update(set)))
}

/// Deletes `rows`, the deepest first where links cannot be cleared.
pub fn children_first(changes: Changes, rows: Touched) -> Write {
    let Some(key) = depth_key(changes).filter(|_| changes.cx.can(Can::ChecksKeysRowByRow)) else {
        return rows.delete();
    };
    let leaving =
        changes.leaving_rows().distinct().columns(T.columns(key.columns.iter().chain(&key.referenced).unique()));
    let (depth, row) = (RowId::fresh("d"), RowId::fresh("t"));
    let found = depths(key, |id| leaving.clone().nested(id)).rows(depth).filter(same_referenced(key, depth, row));
    let order_by = Some(changes.cx.spell.descending.of([&found.clone().column(depth.own(DEPTH)).scalar()]));
    Write::Delete { rows: Touched::matching(rows.table, row, vec![found.exists()]), order_by }
}
