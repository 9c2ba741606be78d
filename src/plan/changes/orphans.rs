//! Source rows whose parent is missing, and will still be when the run ends.

use itertools::Itertools;

use super::{Changes, TREE, closure};
use crate::{
    bind::Field,
    dialect::Can,
    plan::{Op, links::linked, values::show},
    schema::ForeignKey,
    spec::{Mode, OnReferenced},
    sql::*,
};

/// How far a parent that the same sync writes is looked into.
#[derive(Clone, Copy, PartialEq)]
enum Depth {
    Parent,
    /// Its parent is missing too if any ancestor is rejected.
    Ancestors,
}

impl<'a> Changes<'a> {
    /// The syncs that have yet to finish writing `table`.
    fn pending_writers(self, table: &TableName) -> impl Iterator<Item = Self> + use<'a> {
        self.writers(table)
            .filter(move |other| self.cx.only_reads() || other.sync.place.last_wave >= self.sync.place.wave)
    }

    /// Whether the parent of `row` is in its table now, and stays there.
    fn has_lasting_parent(self, key: &ForeignKey, row: RowId) -> Expr {
        let parent = RowId::fresh("p");
        // The deletes of a change feed depend on which of its rows are rejected, which is the very question here.
        let can_tell = |other: &Self| {
            other.store.changes.is_some()
                || other.sync.reject.is_none()
                || !matches!(other.sync.mode, Mode::Changes | Mode::Overwrite)
        };
        let deletes = |other: &Self| other.removes_rows() && other.sync.spec.on_referenced != OnReferenced::Keep;
        let stays = self
            .pending_writers(&key.parent)
            .filter(deletes)
            .filter(can_tell)
            .map(|other| other.is_leaving(parent).not_true());
        self.cx.table(&key.parent).aliased(parent).rows().filter(linked(key, row, parent)).filter(stays).exists()
    }

    /// Whether `writer` brings the parent of `row`, if it can.
    fn gets_parent_from(self, writer: Self, key: &ForeignKey, row: RowId, depth: Depth) -> Option<Expr> {
        let parent = RowId::fresh("p");
        let referenced = writer.sync.fields_named(&key.referenced).filter(|_| writer.applies(Op::Insert))?;
        let arriving = writer.incoming_by(referenced.iter().copied(), parent, &[Op::Insert, Op::Update, Op::Revive]);
        let follows_chain = depth == Depth::Ancestors
            && writer.index == self.index
            && writer.store.changes.is_none()
            && self.sync.reject.is_some()
            && self.cx.can(Can::RecursiveQueries);
        let is_sound = follows_chain
            .then(|| self.rejected_lines(key, &referenced).rows(parent).filter(linked(key, row, parent)).not_exists());
        Some(all([arriving.filter(linked(key, row, parent)).exists()].into_iter().chain(is_sound)))
    }

    /// The referenced values of the source rows that lack a parent, and of all rows that hang from them.
    fn rejected_lines(self, key: &ForeignKey, referenced: &[&Field]) -> Query {
        let (row, ancestor) = (RowId::fresh("o"), RowId::fresh("e"));
        let is_orphan = self.missing_parents(row, Depth::Parent).into_iter().map(|(condition, _)| condition);
        let seeds = self.offered(row).filter([any(is_orphan)]).columns(row.columns(&key.referenced));
        let children = self.offered(row).filter([self.has_lasting_parent(key, row).negated()]);
        let next = children.join(Join::inner(Rows::Common(TREE.into()).aliased(ancestor), linked(key, row, ancestor)));
        closure(self.cx, seeds.into(), &referenced.iter().map(|field| field.name()).collect_vec(), next, row)
    }

    /// For each foreign key of the target: a condition that the incoming `row` has no parent, and that in words.
    pub fn orphan_reasons(self, row: RowId) -> Vec<(Expr, Expr)> {
        self.missing_parents(row, Depth::Ancestors)
    }

    fn missing_parents(self, row: RowId, depth: Depth) -> Vec<(Expr, Expr)> {
        let check = |key: &ForeignKey| {
            let fields = self.sync.fields_named(&key.columns)?;
            let arrives =
                self.pending_writers(&key.parent).filter_map(|writer| self.gets_parent_from(writer, key, row, depth));
            let has_parent = any([self.has_lasting_parent(key, row)].into_iter().chain(arrives));
            let is_set = row.columns(&key.columns).into_iter().map(|value| value.is_not_null());
            let shown = fields.iter().map(|field| show(self.cx.dialect, &row.column(field.name()), &field.column.kind));
            let reason = message![
                format!("{} ", key.columns.join(", ")),
                concat(Itertools::intersperse(shown, text(", "))),
                format!(" has no parent in {}", self.cx.label(&key.parent)),
            ];
            Some((all(is_set.chain([has_parent.negated()])), reason))
        };
        self.cx.catalog.foreign_keys.of(&self.sync.table().name).filter_map(check).collect()
    }
}
