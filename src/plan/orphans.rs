//! Source rows whose parent is missing, and will still be when the run ends.

use super::parents::linked;
use super::{Op, Step, compare::show, sync::Sync};
use crate::{
    schema::{Column, ForeignKey, TableName},
    dialect::Can,
    bind::Field,
    emit::{Join, Select, all_of, any_of, case},
    spec::{Mode, OnReferenced},
};
use itertools::Itertools;

impl<'a> Sync<'a> {
    /// The syncs that have yet to finish writing `table`.
    fn pending_writers(&self, table: &TableName) -> Vec<&'a Sync<'a>> {
        let is_pending = |other: &&Sync| self.planner.only_reads() || other.job.place.last_wave >= self.job.place.wave;
        self.planner.syncs().iter().filter(|other| other.job.writes_to(table)).filter(is_pending).collect()
    }

    /// Whether the parent of the row `alias` is in its table now, and stays there.
    fn has_lasting_parent(&self, key: &ForeignKey, alias: &str, seen: &[usize]) -> String {
        let (sql, parent) = (self.sql, format!("p{}", seen.len()));
        let writers = self.pending_writers(&key.parent).into_iter();
        // The deletes of a change feed depend on which of its rows are rejected, which is the very question here.
        let can_tell = |other: &Sync| {
            other.work.get().is_some()
                || other.job.reject.is_none()
                || !matches!(other.job.mode, Mode::Changes | Mode::Overwrite)
        };
        let leaving = writers.filter(|other| {
            other.removes_rows() && other.job.spec.on_referenced != OnReferenced::Keep && can_tell(other)
        });
        let stays = leaving.map(|other| other.not_true(&other.is_leaving(&parent)));
        sql.exists(
            Select::from(sql.aliased(&sql.table(&key.parent), &parent))
                .filter(linked(sql, key, alias, &parent))
                .filter(stays),
        )
    }

    /// Whether the parent that the row `alias` points at will be there when the run ends.
    /// Within one table, `whole_chain` also looks at whether that parent is rejected.
    fn will_have_parent(&self, key: &ForeignKey, alias: &str, seen: &[usize], whole_chain: bool) -> String {
        let (sql, parent) = (self.sql, format!("p{}", seen.len()));
        let link = linked(sql, key, alias, &parent);
        let arrives =
            self.pending_writers(&key.parent).into_iter().filter(|other| other.applies(Op::Insert)).filter_map(
                |other| {
                    let referenced: Vec<_> =
                        key.referenced.iter().map(|name| other.job.field(name)).collect::<Option<_>>()?;
                    if let Some(staged) = other.staged_rows(&parent, &[Op::Insert, Op::Update, Op::Revive]) {
                        return Some(sql.exists(staged.filter(link.clone())));
                    }
                    let is_offered = sql.exists(
                        other
                            .for_lookup(other.offered(&parent, seen), &parent, referenced.iter().copied())
                            .filter(link.clone()),
                    );
                    let follows_chain = whole_chain
                        && other.index == self.index
                        && self.job.reject.is_some()
                        && self.can(Can::RecursiveQueries);
                    let is_rejected = follows_chain.then(|| {
                        Select::from(sql.derived(&self.rejected_ancestors(key, &referenced, seen), &parent))
                            .filter(link.clone())
                    });
                    Some(all_of(
                        &[is_offered].into_iter().chain(is_rejected.map(|rows| sql.not_exists(rows))).collect_vec(),
                    ))
                },
            );
        any_of(&[self.has_lasting_parent(key, alias, seen)].into_iter().chain(arrives).collect_vec())
    }

    /// The referenced values of the source rows that lack a parent, and of all rows that hang from them.
    fn rejected_ancestors(&self, key: &ForeignKey, referenced: &[&Field], seen: &[usize]) -> String {
        let sql = self.sql;
        let is_orphan = self.parent_checks("o", seen, false).into_iter().map(|(condition, _)| condition).collect_vec();
        let seeds = sql
            .select(&self.offered("o", seen).filter([any_of(&is_orphan)]).columns(sql.columns("o", &key.referenced)));
        let children = self.offered("o", seen).filter([format!("NOT {}", self.has_lasting_parent(key, "o", seen))]);
        let next = children.join(Join::inner(sql.aliased("rowsync_tree", "e"), linked(sql, key, "o", "e")));
        self.closure(&seeds, &referenced.iter().map(|field| &field.column).collect_vec(), next, "o")
    }

    /// For each foreign key of the target: a condition that the row `alias` has no parent, and that in words.
    pub fn orphan_reasons(&self, alias: &str, seen: &[usize]) -> Vec<(String, String)> {
        if seen.contains(&self.index) {
            Vec::new()
        } else {
            self.parent_checks(alias, &[seen, &[self.index]].concat(), true)
        }
    }

    fn parent_checks(&self, alias: &str, seen: &[usize], whole_chain: bool) -> Vec<(String, String)> {
        let sql = self.sql;
        let keys = self.planner.catalog.references_from(&self.job.table().name);
        keys.filter_map(|key| {
            let fields = self.link_fields(key)?;
            let values = sql.columns(alias, &key.columns);
            let is_set = values.iter().map(|value| format!("{value} IS NOT NULL"));
            let is_upsert = self
                .job
                .op
                .iter()
                .filter(|_| self.job.reject.is_some())
                .map(|_| format!("{alias}.rowsync_deletes = 0"));
            let condition = all_of(
                &is_set
                    .chain(is_upsert)
                    .chain([format!("NOT {}", self.will_have_parent(key, alias, seen, whole_chain))])
                    .collect_vec(),
            );
            let shown = values
                .iter()
                .zip(fields)
                .map(|(value, field)| show(sql, value, &Column { not_null: true, ..field.column.clone() }))
                .collect_vec();
            let (first, last) =
                (format!("{} ", key.columns.join(", ")), format!(" has no parent in {}", sql.label(&key.parent)));
            let pieces = [first.as_str()]
                .into_iter()
                .chain(std::iter::repeat_n(", ", shown.len() - 1))
                .chain([last.as_str()])
                .collect_vec();
            Some((condition, sql.message(&pieces, &shown)))
        })
        .collect()
    }

    pub fn orphan_guard(&self) -> Option<Step> {
        let ops = [Op::Insert, Op::Revive, Op::Update].into_iter().filter(|op| self.applies(*op)).collect_vec();
        let reasons =
            if self.job.reject.is_none() && !ops.is_empty() { self.orphan_reasons("s", &[]) } else { Vec::new() };
        if reasons.is_empty() {
            return None;
        }
        // A cascade would remove an unchanged row that the source still has, and the next run could not put it back.
        let takes_children_along = |key: &ForeignKey| {
            self.planner.syncs().iter().any(|other| {
                other.job.writes_to(&key.parent)
                    && other.removes_rows()
                    && (!key.on_delete.forbids()
                        || matches!(other.job.spec.on_referenced, OnReferenced::Cascade | OnReferenced::SetNull))
            })
        };
        let checks_all = self.planner.catalog.references_from(&self.job.table().name).any(takes_children_along)
            && self.job.op.is_none()
            && self.applies(Op::Insert);
        let rows = if checks_all { self.offered("s", &[]) } else { self.changed(&ops) };
        let judged = rows
            .columns(self.sql.columns("s", self.job.key_names()))
            .column(format!("{} AS rowsync_reason", case(&reasons, None)));
        let orphans = Select::from(self.sql.derived(&self.sql.select(&judged), "s"))
            .filter(["s.rowsync_reason IS NOT NULL".into()]);
        let message = self.refusal(
            &["", " (row with ", "). Correct it, or set reject"],
            &["s.rowsync_reason".into(), self.show_key("s")],
        );
        Some(self.guard("Refuse a row without a parent", orphans, &message).needs(if checks_all { &[] } else { &ops }))
    }
}
