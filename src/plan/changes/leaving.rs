//! The target rows that are to be deleted.

use super::{Changes, Tuning};
use crate::{
    dialect::Can,
    plan::{
        Op,
        source::{S, Source},
        target::T,
    },
    spec::Mode,
    sql::*,
};

impl Changes<'_> {
    /// For matching the keys that are listed to leave, which were read from the target.
    pub fn by_stored_keys(self) -> Self {
        Self { source: Source { has_stored_keys: true, ..self.source }, ..self }
    }

    /// The same for a list of rows with `ops`.
    pub fn by_keys_of(self, ops: &[Op]) -> Self {
        if ops.contains(&Op::Delete) { self.by_stored_keys() } else { self }
    }

    /// The rows of a change feed that ask for a delete.
    fn requested_deletes(self, id: RowId) -> Select {
        self.accepted(id).filter([id.own("rowsync_deletes").equals(1)])
    }

    /// Those rows as `S`, each with the target row `T` that it names.
    pub fn rows_asked_to_go(self) -> Select {
        self.for_joining(self.requested_deletes(S))
            .join(Join::inner(self.target.aliased(T), self.source.same_key(S, T)))
    }

    /// Where writes cannot hash, a target without an index is scanned once, and looks each of its rows up.
    pub fn target_leads(self) -> bool {
        self.cx.can(Can::ForcedJoinOrder) && self.target.is_known_unindexed()
    }

    /// The source rows `S`, ready to be joined to the target in a write.
    pub fn for_joining(self, rows: Select) -> Select {
        let may_need_copy = (self.target_leads() || self.source.consults_target()) && self.store.changes.is_none();
        if may_need_copy { self.source.for_lookup(rows, S, self.sync.key_fields()) } else { rows }
    }

    /// Holds when no source row has the key of the target's `row`.
    pub fn source_lacks(self, row: RowId) -> Expr {
        let id = RowId::fresh("s");
        let mut rows = self.source.keys(id).rows().filter(self.source.same_key_in_source(row, id));
        let probes = self.cx.spell.probe_hint.iter().filter(|_| self.source.is_indexed_on(self.sync.key_fields()));
        rows.hints.extend(probes.map(|hint| hint.of([])));
        rows.not_exists()
    }

    /// The same for a key that is noted. A copy of the source has all rows with those.
    fn source_lacks_noted(self, row: RowId) -> Expr {
        let Some(copy) = self.source.copy else { return self.source_lacks(row) };
        let id = RowId::fresh("s");
        copy.rows.aliased(id).rows().filter(self.source.same_key_in_source(row, id)).not_exists()
    }

    /// Conditions on the source, which hold when the target's `row` is to be deleted.
    fn source_drops(self, row: RowId) -> Vec<Expr> {
        match self.sync.mode {
            _ if self.sync.key.is_empty() => Vec::new(),
            Mode::Changes => {
                let id = RowId::fresh("s");
                let deletes = self.source.for_lookup(self.requested_deletes(id), id, self.sync.key_fields());
                vec![deletes.filter(self.source.same_key_in_source(row, id)).exists()]
            }
            Mode::Overwrite => vec![self.is_displaced(row), self.source_lacks(row)],
            _ => match self.source.noted_keys() {
                Some(noted) => {
                    let is_noted = noted.filter(self.source.has_noted_key(row)).exists();
                    vec![is_noted, self.source_lacks_noted(row)]
                }
                None => self.refresh_is_due().into_iter().chain([self.source_lacks(row)]).collect(),
            },
        }
    }

    /// The target rows `T` that are to be deleted, found from the tables themselves.
    pub fn missing_rows(self, tuning: Tuning) -> Select {
        if let Some(noted) = self.source.noted_keys().filter(|_| self.sync.deletes_missing()) {
            let on = self.source.has_noted_key(T);
            let rows = self.source.join_noted(noted, self.target.aliased(T), on, self.target.is_indexed());
            return rows.filter(self.target.is_current(T)).filter([self.source_lacks_noted(T)]);
        }
        let (sync, rows) =
            (self.sync, self.target.current_rows().filter(tuning.ranged.then(|| self.target_in_range())));
        match sync.key_fields().find(|field| !self.source.can_match_null(field)) {
            _ if sync.mode == Mode::Changes => self.rows_asked_to_go().filter(self.target.is_current(T)),
            Some(marker) if sync.mode != Mode::Overwrite && (tuning.hashed || tuning.ranged) => {
                let keys = self.in_ranges_if(tuning.ranged && self.splits_both_sides()).source.keys(S);
                let on = if tuning.hashed { self.same_key_by_hash(T, S) } else { self.source.same_key_in_source(T, S) };
                rows.join(Join::left(keys, on))
                    .filter(self.refresh_is_due())
                    .filter([self.source.is_absent(S, &marker.column)])
            }
            _ => rows.filter(self.source_drops(T)),
        }
    }

    pub fn is_not_kept(self, row: RowId) -> Option<Expr> {
        let id = RowId::fresh("k");
        Some(
            self.store
                .kept
                .as_ref()?
                .aliased(id)
                .rows()
                .filter(self.by_stored_keys().source.same_key(row, id))
                .not_exists(),
        )
    }

    fn staged_deletes(self, id: RowId) -> Option<Select> {
        self.staged_rows(id, &[Op::Delete]).filter(|_| !self.sync.key.is_empty())
    }

    /// Holds when the target's `row` is about to be deleted.
    pub fn is_leaving(self, row: RowId) -> Expr {
        let id = RowId::fresh("w");
        let is_listed = match self.staged_deletes(id) {
            Some(rows) => vec![rows.filter(self.by_stored_keys().source.same_key(row, id)).exists()],
            None => self.source_drops(row),
        };
        all(self.target.is_current(row).into_iter().chain(is_listed).chain(self.is_not_kept(row)))
    }

    /// The same rows as `T`, for a query that starts from them.
    pub fn leaving_rows(self) -> Select {
        let rows = match self.staged_deletes(S) {
            Some(rows) => rows
                .join(Join::inner(self.target.aliased(T), self.by_stored_keys().source.same_key(S, T)))
                .filter(self.target.is_current(T)),
            None => self.missing_rows(Tuning::default()),
        };
        rows.filter(self.is_not_kept(T))
    }

    /// What picks the leaving rows in an UPDATE or DELETE of `T`: a relation `S`, if any, and conditions.
    pub fn leaving_in_a_write(self) -> Select {
        let sync = self.sync;
        let rows = match self.staged_deletes(S) {
            Some(rows) => rows,
            None if sync.mode == Mode::Changes => self.for_joining(self.requested_deletes(S)),
            None => Select::when(self.source_drops(T)),
        };
        let is_current = [self.target.still_in_scope(T), self.target.is_live(T), self.target.is_open(T)].concat();
        rows.filter(is_current).filter(self.is_not_kept(T))
    }
}
