//! Reasons to refuse a run. Each guard is left out when the catalog proves it needless.

use itertools::{Either, Itertools};

use super::{Action, Guard, Op, Step, Whole, compare::show, source::Detail, sync::Sync};
use crate::{
    schema::Column,
    dialect::Can,
    emit::{Join, Select, all_of, any_of, case, parenthesized},
    spec::{Limit, Mode},
};

/// Without `max_deletes`, up to this many rows may always go.
const FEW_ROWS: u64 = 100;

const HELD_OUTSIDE: &str = "a source row has the key of a row outside target.where: ";
const LANDS_OUTSIDE: &str = "a source row would land outside target.where: ";

/// The condition that `n` is past `limit`, where `whole` is the query for 100%.
pub fn exceeds(limit: Option<Limit>, n: &str, whole: &str) -> String {
    match limit {
        Some(Limit::Rows(rows)) => format!("{n} > {rows}"),
        Some(Limit::Percent(share)) => format!("{n} > 0 AND {n} * 100 > {share} * {whole}"),
        None => format!("{n} > {FEW_ROWS} AND {n} * 2 > {whole}"),
    }
}

pub fn past_delete_limit(limit: Option<Limit>) -> String {
    match limit {
        Some(limit) => format!("more than max_deletes ({limit})"),
        None => "over half: see max_deletes".into(),
    }
}

impl Sync<'_> {
    /// Refuses the run with `message` if `c.n`, a signed sum of counts, is past `limit`.
    /// `whole` is the rows that make 100%, or the variable that has their count.
    pub fn count_guard(
        &self,
        purpose: impl Into<String>,
        counted: Vec<(Op, i64)>,
        limit: Option<Limit>,
        whole: Either<Select, String>,
        message: &str,
    ) -> Step {
        let counts = Select::from(self.sql.derived(&self.sql.select(&self.sum_of(&counted)), "c"));
        let condition = exceeds(limit, "c.n", &whole.clone().right_or_else(|rows| self.sql.count(rows)));
        let enough = if let Some(Limit::Percent(share)) = limit { 100.0 / share } else { 2.0 };
        let whole = whole.left().map(|rows| Whole { rows, enough });
        let ops = counted.iter().map(|(op, _)| *op).collect_vec();
        self.step(
            purpose,
            Action::Guard(Guard { counted, whole, ..Guard::new(counts.filter([condition]), message.to_owned()) }),
        )
        .needs(&ops)
    }

    /// Guards that need only the source.
    pub fn source_guards(&self) -> Vec<Step> {
        let share = |may_split: bool, guard: fn(&Self) -> Option<Step>| {
            let sharing = self.source_sharing(may_split);
            Some(self.with_source_range(sharing.is_ranged(), || guard(self))?.shared(sharing))
        };
        let guards = [
            share(true, Self::op_guard),
            share(true, Self::fit_guard),
            share(self.splits_both_sides(), Self::duplicate_guard),
        ];
        guards.into_iter().flatten().collect()
    }

    fn op_guard(&self) -> Option<Step> {
        let op = self.job.op.as_ref()?;
        let name = &op.column.name;
        let unknown = self.not_true(&[self.op_is(op.upsert.iter().chain(&op.delete).chain(&op.ignore))]);
        let message = self.refusal(
            &[&format!("the op column {name} holds \""), "\", which is not listed under op"],
            &[show(self.sql, &self.sql.name(name), &op.column)],
        );
        Some(self.guard(
            format!("Refuse an unknown value in {name}"),
            self.base(true, |column| column.name == *name).filter([unknown]),
            &message,
        ))
    }

    fn fit_guard(&self) -> Option<Step> {
        self.reason().filter(|_| self.job.reject.is_none())?;
        let rows = self.source_rows("s", Detail::Reason).filter(["s.rowsync_reason IS NOT NULL".into()]);
        let message = self.refusal(
            &["", " (row with ", "). Correct it, or set reject"],
            &["s.rowsync_reason".into(), self.show_key("s")],
        );
        Some(self.guard(format!("Refuse a value that does not fit {}", self.target_label()), rows, &message))
    }

    fn duplicate_guard(&self) -> Option<Step> {
        let (sql, job) = (self.sql, self.job);
        if job.key.is_empty() || !job.dedupe.is_empty() || self.is_source_unique_on(job.key_fields()) {
            return None;
        }
        let keys = job.key_fields().map(|field| crate::emit::named(&self.value(field).text, &sql.name(field.name())));
        let readable = self.has_bad_key().filter(|_| job.reject.is_some()).map(|bad| format!("NOT ({bad})"));
        let key = sql.columns("s", job.key_names());
        let rows =
            Select::from(sql.derived(&sql.select(&self.read_rows(true, false).columns(keys).filter(readable)), "s"));
        // The message stays outside, or the server stores one with each group.
        let twice = Select { group_by: key.clone(), having: Some("COUNT(*) > 1".into()), ..rows.columns(key) };
        let twice = Select::from(sql.derived(&sql.select(&twice), "s"));
        let message =
            self.refusal(&["duplicate key in the source: ", ". Correct it, or set dedupe"], &[self.show_key("s")]);
        Some(self.guard("Refuse two source rows with one key", twice, &message))
    }

    fn all_source_rows(&self) -> Select {
        self.base(false, |_: &Column| false)
    }

    pub fn source_has_rows(&self) -> String {
        let shards =
            (0..self.shard_count()).map(|shard| self.sql.select(&self.shard_rows(shard).column("1"))).collect_vec();
        format!("EXISTS {}", parenthesized(&self.sql.union("UNION ALL", &shards)))
    }

    /// Whether an empty source must not be taken at its word.
    pub fn distrusts_empty_source(&self) -> bool {
        self.looks_for_missing()
            && self.applies(Op::Delete)
            && self.job.spec.min_source_rows != Some(0)
            && !self.planner.settings.allow_mass_delete
    }

    /// It follows the scan, so that it also catches a source that is emptied during the scan.
    pub fn size_guard(&self) -> Option<Step> {
        let sql = self.sql;
        let least = self.job.spec.min_source_rows.filter(|&least| least > 1 || least == 1 && !self.looks_for_missing());
        if let Some(least) = least {
            let first_rows = sql.select(&self.all_source_rows().column("1 AS n").limit(least));
            let counted = Select::from(
                sql.derived(&sql.select(&Select::from(sql.derived(&first_rows, "r")).column("COUNT(*) AS n")), "c"),
            );
            let size = case(
                &[("c.n = 0".into(), "'is empty'".into())],
                Some(&sql.message(&["has ", " rows"], &["c.n".into()])),
            );
            let message = self.refusal(&["the source ", &format!(", and min_source_rows is {least}")], &[size]);
            return Some(self.guard(
                format!("Refuse a source of fewer than {least} rows"),
                counted.filter([format!("c.n < {least}")]),
                &message,
            ));
        }
        let mut signs = vec![format!("NOT {}", self.source_has_rows())];
        // Without a key, the source may be full again by now and the work table still empty.
        if let Some(staged) =
            self.staged_rows("s", &[Op::Insert]).filter(|_| self.job.key.is_empty() && self.job.reject.is_none())
        {
            signs.push(sql.not_exists(staged));
        }
        let conditions = self.refresh_is_due().into_iter().chain([any_of(&signs), sql.exists(self.current_rows())]);
        let message = self.refusal(&["the source is empty: see min_source_rows"], &[]);
        self.distrusts_empty_source()
            .then(|| self.guard("Refuse an empty source", Select::default().filter(conditions), &message))
    }

    /// Guards over the new and changed rows.
    pub fn change_guards(&self) -> Vec<Step> {
        let job = self.job;
        let mut steps = Vec::new();
        let causes = [
            (Op::HeldOutside, HELD_OUTSIDE),
            (Op::LandsOutside, LANDS_OUTSIDE),
            (Op::NoShard, "shard_by gives no position in the list of shards for "),
        ];
        let (ops, causes): (Vec<_>, Vec<_>) = causes
            .into_iter()
            .filter(|(op, _)| self.finds(*op))
            .map(|(op, cause)| (op, (self.has_op("s", &[op]), self.sql.text(cause))))
            .unzip();
        if let Some(((_, last), others)) = causes.split_last() {
            let message = self.refusal(&["", "", ""], &[case(others, Some(last)), self.show_key("s")]);
            steps.push(
                self.guard("Refuse a row that does not belong to this sync", self.changed(&ops), &message).needs(&ops),
            );
        }
        if job.mode == Mode::Changes && self.finds(Op::HeldOutside) {
            let rows = self.rows_asked_to_go();
            let message = self.refusal(&[HELD_OUTSIDE, ""], &[self.show_key("s")]);
            steps.push(self.guard(
                "Refuse to delete a row that does not belong to this sync",
                rows.filter([self.not_true(&self.in_scope("t"))]),
                &message,
            ));
        }
        let inserting = self.inserting_ops();
        if let Some(name) = self.unfilled_column().filter(|_| !inserting.is_empty()) {
            let message = self.refusal(
                &[
                    &format!("{name} is NOT NULL and has no default, so the new row with "),
                    " needs a value for it under map",
                ],
                &[self.show_key("s")],
            );
            steps.push(
                self.guard(format!("Refuse a new row, for lack of {name}"), self.changed(&inserting), &message)
                    .needs(&inserting),
            );
        }
        if let Some(limit) = job.spec.max_updates.filter(|_| self.applies(Op::Update)) {
            let counted = [Op::Update, Op::Move].into_iter().filter(|op| self.finds(*op)).map(|op| (op, 1)).collect();
            let message = self
                .refusal(&["", &format!(" rows would be updated, more than max_updates ({limit})")], &["c.n".into()]);
            steps.push(self.count_guard(
                "Refuse too many updates",
                counted,
                Some(limit),
                Either::Left(self.current_rows()),
                &message,
            ));
        }
        if let Some(reject) = job.reject.as_ref().filter(|_| self.rejection("s", &[]).is_some()) {
            let read = Either::Left(self.source_rows("s", Detail::None));
            let example = self
                .rejected(Detail::Reason)
                .map(|(rows, reason)| self.sql.scalar(&rows.column(format!("MIN({reason})"))))
                .unwrap_or_default();
            let message = self.refusal(
                &["", &format!(" rows do not fit, more than reject.max ({}). One of them: ", reject.max), ""],
                &["c.n".into(), format!("COALESCE({example}, '')")],
            );
            steps.extend(self.tally(Op::Rejected));
            steps.push(self.count_guard(
                "Refuse too many bad rows",
                vec![(Op::Rejected, 1)],
                Some(reject.max),
                read,
                &message,
            ));
        }
        steps
    }

    fn limits_deletes(&self) -> bool {
        self.applies(Op::Delete) && !self.planner.settings.allow_mass_delete
    }

    /// A direct DELETE looks at the source again, so where reads can differ its result is checked as well.
    pub fn rechecks_deletes(&self) -> bool {
        let settings = self.planner.settings;
        // With workers, the scans come before the transaction.
        let is_stable = self.can(Can::StableReads)
            && (settings.owns_transaction || self.can(Can::FlexibleTypes))
            && !self.planner.syncs().iter().any(Sync::has_workers);
        self.limits_deletes()
            && !self.staged
            && !is_stable
            && self.can(Can::Variables)
            && !settings.single_statement
            && !self.planner.only_reads()
    }

    fn rows_before(&self) -> (String, String) {
        let name = format!("rows_{}", self.index + 1);
        (self.planner.variable(&name, "bigint"), name)
    }

    pub fn delete_guards(&self) -> Vec<Step> {
        if !self.limits_deletes() {
            return Vec::new();
        }
        let (limit, target) = (self.job.spec.max_deletes, self.target_label());
        let mut steps = Vec::new();
        let mut whole = Either::Left(self.current_rows());
        if self.rechecks_deletes() {
            let (variable, name) = self.rows_before();
            steps.push(
                self.assign(format!("Count the rows of {target}"), &name, self.current_rows().column("COUNT(*)"))
                    .needs(&[Op::Delete]),
            );
            whole = Either::Right(variable);
        }
        let gained =
            [Op::Insert, Op::Revive].into_iter().filter(|op| self.job.mode == Mode::Reload && self.applies(*op));
        let counted = [(Op::Delete, 1)]
            .into_iter()
            .chain(self.kept.get().map(|_| Op::Kept).into_iter().chain(gained).map(|op| (op, -1)))
            .collect();
        let message = self.refusal(&["", &format!(" rows would go, {}", past_delete_limit(limit))], &["c.n".into()]);
        steps.push(self.count_guard("Refuse a mass delete", counted, limit, whole, &message).needs(&[Op::Delete]));
        steps
    }

    /// Runs right after the deletes, or for a reload after its inserts.
    pub fn recheck_deletes(&self) -> Option<Step> {
        self.rechecks_deletes().then(|| {
            let (before, _) = self.rows_before();
            let lost = Select::from(
                self.sql
                    .derived(&self.sql.select(&self.current_rows().column(format!("{before} - COUNT(*) AS n"))), "c"),
            );
            let mut signs = vec![all_of(&[exceeds(self.job.spec.max_deletes, "c.n", &before)])];
            if self.distrusts_empty_source() {
                let is_refilled = if self.job.mode == Mode::Reload {
                    String::new()
                } else {
                    format!(" AND NOT {}", self.source_has_rows())
                };
                signs.push(format!("c.n > 0 AND c.n = {before}{is_refilled}"));
            }
            let message = self.refusal(&["the source is now empty, or past max_deletes"], &[]);
            self.guard(
                "Refuse a mass delete again, in case the source changed meanwhile",
                lost.filter([any_of(&signs)]),
                &message,
            )
            .needs(&[Op::Delete])
        })
    }

    /// Where the scope depends on values that only the server knows, it is checked after the writes.
    pub fn recheck_scope(&self) -> Option<Step> {
        (self.finds(Op::HeldOutside) && !self.can_foresee_scope()).then(|| {
            let rows = self
                .incoming("s", &[Op::Insert, Op::Revive, Op::Update])
                .join(Join::inner(self.target("t"), [self.same_key("s", "t"), self.is_open("t")].concat()));
            let message = self.refusal(&[LANDS_OUTSIDE, ""], &[self.show_key("s")]);
            self.guard(
                "Refuse a row that landed outside this sync",
                rows.filter([self.not_true(&self.in_scope("t"))]),
                &message,
            )
        })
    }

    pub fn assign(&self, purpose: impl Into<String>, name: &str, query: Select) -> Step {
        Step { sync: Some(self.index), ..self.planner.assign(purpose, name, query) }
    }
}
