//! Which source rows are written, and which are bad.

use super::Changes;
use crate::{
    plan::{
        source::{Detail, S},
        values::show,
    },
    spec::Mode,
    sql::{Expr, RowId, Select, all, any, case, message},
};

impl Changes<'_> {
    /// What can be wrong with the incoming `row` because of other rows, each with the reason as text.
    pub(super) fn faults_among_rows(self, row: RowId) -> Vec<(Expr, Expr)> {
        if self.judged.contains(&self.index) {
            return Vec::new();
        }
        let judged = [self.judged, &[self.index]].concat();
        let judging = Changes { judged: &judged, ..self.in_ranges_if(false) };
        let is_upsert = self.sync.op.as_ref().map(|_| row.own("rowsync_deletes").equals(0));
        let faults = judging
            .orphan_reasons(row)
            .into_iter()
            .chain(self.is_outdated(row))
            .chain(self.rejects_clashes().then(|| judging.clash_reasons(row)).into_iter().flatten());
        faults.map(|(is_faulty, reason)| (all(is_upsert.iter().cloned().chain([is_faulty])), reason)).collect()
    }

    /// In business time: a condition that the incoming `row` would open a version before the last one, and that in words.
    pub fn is_outdated(self, row: RowId) -> Option<(Expr, Expr)> {
        let (target, start, stored) = (self.target, self.target.business_time()?, RowId::fresh("v"));
        let versions =
            || target.aliased(stored).rows().filter(self.source.same_key(row, stored)).filter(target.in_scope(stored));
        let later = versions().filter([stored.column(&start.name).above(row.column(&start.name))]);
        let same = versions().filter(target.is_open(stored)).filter([any(self.source.differs(row, stored)).not_true()]);
        let shown = show(self.cx.dialect, &row.column(&start.name), &start.kind);
        let reason = message![format!("{} ", start.name), shown, " is older than the latest version"];
        Some((all([later.exists(), same.not_exists()]), reason))
    }

    /// Whether a clash is a bad row depends on the target, so direct writes would change the answer as they go.
    pub fn rejects_clashes(self) -> bool {
        self.sync.reject.is_some() && self.is_staged
    }

    /// Why `reject` sets the source's `row` aside, as an expression that is NULL for a good row.
    pub fn rejection(self, row: RowId) -> Option<Expr> {
        self.sync.reject.as_ref()?;
        let misfit = self.source.misfit_reason().map(|_| row.own("rowsync_reason"));
        let among_rows =
            Some(self.faults_among_rows(row)).filter(|faults| !faults.is_empty()).map(|faults| case(faults, None));
        misfit.into_iter().chain(among_rows).reduce(|first, second| first.or_else(second))
    }

    /// The source rows that are not rejected, whatever their op.
    pub fn accepted(self, id: RowId) -> Select {
        match self.rejection(id) {
            Some(reason) => {
                self.source.rows(id, Detail::Reason).filter([self.cx.spell.presence_of_text.of([&reason]).is_null()])
            }
            None => self.source.rows(id, Detail::None),
        }
    }

    /// The rejected rows `S` with their reason, if rows can be rejected.
    pub fn rejected(self, detail: Detail) -> Option<(Select, Expr)> {
        if let Some(stored) = &self.store.rejects {
            return Some((stored.aliased(S).rows(), S.own("rowsync_reason")));
        }
        let reason = self.rejection(S)?;
        Some((self.source.rows(S, detail).filter([self.cx.spell.presence_of_text.of([&reason]).is_not_null()]), reason))
    }

    /// The source rows that ask for an insert or an update.
    pub fn offered(self, id: RowId) -> Select {
        match self.sync.mode {
            Mode::Append => self.without_conflicts(id),
            _ => self.accepted(id).filter(self.sync.op.iter().map(|_| id.own("rowsync_deletes").equals(0))),
        }
    }
}
