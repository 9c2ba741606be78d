//! `on_referenced: keep`: the leaving rows that have to stay, because something still needs them.

use std::collections::HashSet;

use itertools::Itertools;

use super::{keeps_link, stash};
use crate::{
    error::{Result, bail},
    plan::{
        Op, Step,
        changes::{Changes, TREE, closure},
        links::{Cascade, Fate, linked},
        target::T,
    },
    schema::ForeignKey,
    spec::OnReferenced,
    sql::*,
};

const MOST_CHAINS: usize = 1000;

/// Follows chains of cascading keys down to the keys that block a delete.
struct Search<'a> {
    changes: Changes<'a>,
    /// The tables from which such a chain leads on.
    can_block: HashSet<&'a TableName>,
    chains_left: usize,
}

impl<'a> Search<'a> {
    fn new(changes: Changes<'a>) -> Self {
        let (keys, cascade) = (&changes.cx.catalog.foreign_keys, Cascade::of(changes.cx, changes.sync));
        let tables = cascade.tables.iter().map(|table| &table.name);
        let blocked = tables.filter(|table| keys.to(table).any(|key| cascade.fate(key) == Fate::Blocks)).collect_vec();
        let above = keys.label_ancestors(blocked.iter().map(|table| (*table, ())));
        Self { changes, can_block: above.into_keys().chain(blocked).collect(), chains_left: MOST_CHAINS }
    }

    /// Conditions, any of which holds when deleting `row` of the last table in `path` would be blocked.
    fn blocks(&mut self, path: &[&TableName], row: RowId) -> Result<Vec<Expr>> {
        let (changes, cx, child) = (self.changes, self.changes.cx, RowId::fresh("c"));
        let mut reasons = Vec::new();
        for key in cx.catalog.foreign_keys.to(path[path.len() - 1]) {
            let children = || {
                cx.table(&key.child)
                    .aliased(child)
                    .rows()
                    .filter(linked(key, child, row))
                    .filter(keeps_link(changes, key, child))
            };
            match changes.sync.fate(key, cx.catalog) {
                Fate::Blocks => reasons.push(children().exists()),
                Fate::Deleted if !path.contains(&&key.child) && self.can_block.contains(&key.child) => {
                    if self.chains_left == 0 || path.len() > 60 {
                        bail!(
                            "on_referenced",
                            "`keep` follows at most {MOST_CHAINS} chains of 60 cascading foreign keys"
                        );
                    }
                    self.chains_left -= 1;
                    let below = self.blocks(&[path, &[&key.child]].concat(), child)?;
                    reasons.extend((!below.is_empty()).then(|| children().filter([any(below)]).exists()));
                }
                _ => {}
            }
            if path.len() == 1 {
                reasons.extend(changes.writers(&key.child).filter_map(|writer| gets_child(changes, writer, key, row)));
            }
        }
        Ok(reasons)
    }
}

/// A child that this run writes needs its parent as much as one that is there.
fn gets_child(changes: Changes, writer: Changes, key: &ForeignKey, parent: RowId) -> Option<Expr> {
    let child = RowId::fresh("c");
    let links = writer.sync.fields_named(&key.columns).filter(|_| writer.applies(Op::Insert))?;
    let arriving = match changes.sync.fate(key, changes.cx.catalog) {
        Fate::Blocks => writer.incoming_by(links, child, &[Op::Insert, Op::Update, Op::Revive]),
        _ => writer.source.for_lookup(writer.offered(child), child, links),
    };
    Some(arriving.filter(linked(key, child, parent)).exists())
}

/// The keys of the rows that stay, if any can, and the step that stores them.
pub fn find_kept(changes: Changes) -> Result<Option<(Option<Step>, Rows)>> {
    let (cx, sync, table) = (changes.cx, changes.sync, changes.sync.table());
    if sync.spec.on_referenced != OnReferenced::Keep
        || !changes.removes_rows()
        || sync.is_sharded()
        || sync.key.is_empty()
    {
        return Ok(None);
    }
    let reasons = Search::new(changes).blocks(&[&table.name], T)?;
    if reasons.is_empty() {
        return Ok(None);
    }
    let is_upward = |key: &&ForeignKey| key.child == table.name && sync.fate(key, cx.catalog) != Fate::Detached;
    let upward = cx.catalog.foreign_keys.to(&table.name).filter(is_upward).collect_vec();
    let links = upward.iter().flat_map(|key| &key.columns).filter_map(|name| table.column(name));
    let columns =
        sync.key_fields().map(|field| &field.column).chain(links).unique_by(|column| &column.name).collect_vec();
    let names = columns.iter().map(|column| column.name.as_str()).collect_vec();
    let mut kept = Query::union(
        reasons.into_iter().map(|reason| changes.leaving_rows().filter([reason]).distinct().columns(T.columns(&names))),
    );
    if !upward.is_empty() {
        // A row that stays holds its own parent in turn.
        let child = RowId::fresh("c");
        let parents =
            Join::inner(changes.target.aliased(T), vec![any(upward.iter().map(|key| all(linked(key, child, T))))]);
        let next = Rows::Common(TREE.into()).aliased(child).rows().join(parents).filter([changes.is_leaving(T)]);
        kept = closure(cx, kept, &names, next, T);
    }
    let purpose = format!("Find the rows of {} that stay because they are referenced", changes.target.label());
    Ok(Some(stash(changes, ("kept", ""), purpose, &columns, kept)))
}
