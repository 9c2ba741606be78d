//! The rows that deletes reach through foreign keys, table by table.

use itertools::Itertools;

use super::{keeps_link, stash};
use crate::{
    dialect::Can,
    plan::{
        Context, Step,
        changes::{Changes, TREE, closure},
        links::{Cascade, Fate, linked},
        target::T,
        values::same_values,
    },
    schema::{Column, ForeignKey, Table},
    sql::*,
};

/// The child's row in a query that follows a key.
pub const CHILD: RowId = RowId::known("c");
const PARENT: RowId = RowId::known("p");

/// A table in which rows are deleted, because they leave the target or because their parents go.
pub struct Reached {
    pub table: TableName,
    /// Columns that pick out those rows.
    identity: Vec<Column>,
    /// Those columns and the referenced ones.
    pub deleted: Rows,
    /// Some of the rows go by a cascade.
    pub is_cascaded: bool,
}

/// One entry for each table of a sync's `Cascade`, or none if its deletes reach nothing.
#[derive(Default)]
pub struct Reach(pub Vec<Reached>);

/// Columns that tell all rows of a table apart.
pub(super) fn identity(cx: &Context, table: &Table) -> Option<Vec<Column>> {
    let declared = table.identity().map(|names| names.iter().filter_map(|name| table.column(name)).cloned().collect());
    let has_row_id = cx.can(Can::RowIds) && !table.planned;
    declared.or_else(|| {
        has_row_id.then(|| vec![Column { not_null: true, ..Column::declare("rowid", "bigint", cx.dialect) }])
    })
}

/// The rows `CHILD` that will still point at one of `parents`.
pub(super) fn children(changes: Changes, key: &ForeignKey, parents: &Rows) -> Select {
    let join = Join::inner(changes.cx.table(&key.child).aliased(CHILD), linked(key, CHILD, PARENT));
    let rows = parents.aliased(PARENT).rows().join(join).filter(keeps_link(changes, key, CHILD));
    let link = key.columns.iter().map(String::as_str).collect_vec();
    if changes.cx.table(&key.child).is_indexed_on(&link) { changes.cx.looking_up(rows, CHILD) } else { rows }
}

impl Reached {
    /// A join from the rows `CHILD` of the table to those that go.
    pub(super) fn picking(&self, cx: &Context) -> Join {
        let id = RowId::fresh("d");
        Join::inner(self.deleted.aliased(id), same_values(cx.dialect, &self.identity, id, CHILD))
    }

    /// The rows `CHILD` that go.
    pub(super) fn rows(&self, cx: &Context) -> Select {
        let Join { relation, on, .. } = self.picking(cx);
        let table = cx.table(&self.table);
        let rows = relation.rows().join(Join::inner(table.aliased(CHILD), on));
        if table.identity().is_some() { cx.looking_up(rows, CHILD) } else { rows }
    }

    /// Holds unless a cascade deletes the row `CHILD`.
    pub(super) fn spares(&self, cx: &Context) -> Option<Expr> {
        let Join { relation, on, .. } = self.picking(cx);
        self.is_cascaded.then(|| relation.rows().filter(on).not_exists())
    }
}

impl Reach {
    /// The steps that store what has to be stored, and the reach.
    pub fn find(changes: Changes) -> (Vec<Step>, Self) {
        let (cx, sync) = (changes.cx, changes.sync);
        if sync.is_sharded()
            || !changes.removes_rows()
            || cx.catalog.foreign_keys.to(&sync.table().name).next().is_none()
        {
            return Default::default();
        }
        let cascade = Cascade::of(cx, sync);
        let has_work_tables = changes.is_staged && !cx.only_reads();
        // In a tangle, each table's query stands once: in a work table, or else in a WITH.
        let is_tangled = cascade.is_tangled();
        let uses_common_tables = is_tangled && !has_work_tables && cx.can(Can::CommonTables);
        let (mut steps, mut reach) = (Vec::new(), Vec::new());
        let (mut parents, mut common_tables) = (Vec::new(), Vec::new());
        for (position, table) in cascade.tables.iter().enumerate() {
            let (identity, referenced) = picking_columns(cx, &cascade, table);
            let columns = identity.iter().chain(referenced).unique_by(|column| &column.name).collect_vec();
            let names = columns.iter().map(|column| column.name.as_str()).collect_vec();
            let query = deleted_rows(changes, &cascade, &parents, &names);
            let deleted = if uses_common_tables {
                let (name, id) = (format!("rowsync_reach_{}", position + 1), RowId::fresh("r"));
                common_tables.push(CommonTable { name: name.clone(), columns: Name::all(names), query });
                parents.push(Rows::Common(name));
                let body = parents[position].aliased(id).rows().column(id.star()).into();
                Rows::Query(Query::With { is_recursive: false, tables: common_tables.clone(), body })
            } else if is_tangled || cascade.returns_to(position) {
                let purpose = format!("Find the rows of {} that the deletes reach", cx.label(&table.name));
                let (step, rows) = stash(changes, ("reach", &position.to_string()), purpose, &columns, query);
                steps.extend(step);
                rows
            } else {
                Rows::Query(query)
            };
            parents.extend((!uses_common_tables).then(|| deleted.clone()));
            let is_cascaded = position > 0 || cascade.returns_to(position);
            reach.push(Reached { table: table.name.clone(), identity, deleted, is_cascaded });
        }
        (steps, Self(reach))
    }

    pub(super) fn of(&self, table: &TableName) -> Option<&Reached> {
        self.0.iter().find(|reached| reached.table == *table)
    }

    /// Each key that points at deleted rows, with the position of those.
    pub(super) fn keys<'c>(&self, cx: &Context<'c>) -> impl Iterator<Item = (&'c ForeignKey, usize)> {
        self.0
            .iter()
            .enumerate()
            .flat_map(|(at, parent)| cx.catalog.foreign_keys.to(&parent.table).map(move |key| (key, at)))
    }

    /// The rows `CHILD` that the deletes remove or detach, by table.
    pub fn changed_rows(&self, changes: Changes) -> Vec<(TableName, Select)> {
        let cx = changes.cx;
        let deleted = self
            .0
            .iter()
            .filter(|reached| reached.is_cascaded)
            .map(|reached| (reached.table.clone(), reached.rows(cx)));
        let detaching = self.keys(cx).filter(|(key, _)| changes.sync.fate(key, cx.catalog) == Fate::Detached);
        deleted
            .chain(detaching.map(|(key, at)| (key.child.clone(), children(changes, key, &self.0[at].deleted))))
            .collect()
    }
}

/// The columns that pick out rows of `table`, and those that other tables reference.
/// Without an identity, a row's links are all that matters about it.
fn picking_columns<'t>(cx: &Context, cascade: &Cascade, table: &'t Table) -> (Vec<Column>, Vec<&'t Column>) {
    let referenced = cx.catalog.foreign_keys.to(&table.name).flat_map(|key| &key.referenced);
    let referenced = referenced.filter_map(|name| table.column(name)).collect_vec();
    let cascading = cx.catalog.foreign_keys.of(&table.name).filter(|key| cascade.fate(key) == Fate::Deleted);
    let links = cascading.flat_map(|key| &key.columns).filter_map(|name| table.column(name)).chain(referenced.clone());
    (identity(cx, table).unwrap_or_else(|| links.unique_by(|column| &column.name).cloned().collect()), referenced)
}

/// The rows that go from the next table of the cascade, given those of the tables before it.
fn deleted_rows(changes: Changes, cascade: &Cascade, earlier: &[Rows], columns: &[&str]) -> Query {
    let position = earlier.len();
    let table = cascade.tables[position];
    let own = (position == 0).then(|| changes.leaving_rows().distinct().columns(T.columns(columns)));
    let from_parents =
        cascade.keys_into(&table.name).filter_map(|(key, parent)| Some(children(changes, key, earlier.get(parent)?)));
    let seeds =
        Query::union(own.into_iter().chain(from_parents.map(|rows| rows.distinct().columns(CHILD.columns(columns)))));
    match loops(changes.cx, cascade, position) {
        none if none.is_empty() => seeds,
        loops => closure(changes.cx, seeds, columns, once_around(changes, table, &loops), CHILD),
    }
}

/// The chains of cascading keys that lead from the table at `position` back to it, through later tables.
fn loops<'c>(cx: &Context<'c>, cascade: &Cascade, position: usize) -> Vec<Vec<&'c ForeignKey>> {
    const MOST_CHAINS: usize = 1000;
    let start = &cascade.tables[position].name;
    let (mut loops, mut chains) =
        (Vec::new(), Vec::from_iter(cascade.returns_to(position).then(Vec::<&ForeignKey>::new)));
    for _ in 0..MOST_CHAINS {
        let Some(chain) = chains.pop() else { break };
        let keys = cx.catalog.foreign_keys.to(chain.last().map_or(start, |key| &key.child));
        for key in keys.filter(|key| cascade.fate(key) == Fate::Deleted) {
            if key.child == *start {
                loops.push([&chain[..], &[key]].concat());
            } else if chain.iter().all(|passed| passed.child != key.child)
                && cascade.position(&key.child) > Some(position)
            {
                chains.push([&chain[..], &[key]].concat());
            }
        }
    }
    loops
}

/// The rows `CHILD` of `table` to which any of `loops` leads from the rows found so far.
fn once_around(changes: Changes, table: &Table, loops: &[Vec<&ForeignKey>]) -> Select {
    let joins = |chain: &Vec<&ForeignKey>| {
        let between = (1..chain.len()).map(|_| RowId::fresh("c"));
        let rows = [PARENT].into_iter().chain(between).chain([CHILD]).tuple_windows();
        let join = |(key, (parent, child)): (&&ForeignKey, (RowId, RowId))| {
            let on = [linked(key, child, parent), keeps_link(changes, key, child)].concat();
            Join::inner(changes.cx.table(&key.child).aliased(child), on)
        };
        chain.iter().zip(rows).map(join).collect_vec()
    };
    let found = Rows::Common(TREE.into()).aliased(PARENT).rows();
    if let [only] = loops {
        return Select { joins: joins(only), ..found };
    }
    let leads_there = |chain| match &joins(chain)[..] {
        [first, middle @ .., last] => {
            let path = Select { joins: middle.to_vec(), ..first.relation.clone().rows() };
            path.filter(first.on.clone()).filter(last.on.clone()).exists()
        }
        direct => all(direct.iter().flat_map(|join| join.on.clone())),
    };
    found.join(Join::inner(table.aliased(CHILD), vec![any(loops.iter().map(leads_there))]))
}
