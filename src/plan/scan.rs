//! Finds the change set: into a work table for a staged sync, and else just to count it.

use itertools::Itertools;

use super::{
    Action, Intent, Op, Sharing, Step,
    changes::{Comparison, Tuning},
    sync::Sync,
    work::WorkTable,
};
use crate::{
    schema::{Column, Kind},
    dialect::Can,
    bind::Field,
    emit::{Select, Write, named},
    spec::Mode,
};

/// One pass over the tables. Its first column is the op.
struct Pass {
    purpose: String,
    rows: Select,
    /// The work table's columns and their values.
    columns: Vec<(String, String)>,
    sharing: Sharing,
}

impl Sync<'_> {
    fn tuning(&self, sharing: &Sharing, whole_table_hash: bool) -> Tuning {
        let hashes = |field: &Field| {
            !self.can_match_null(field)
                && self.plain_column(field).is_some()
                && !matches!(field.column.kind, Kind::Enum(_) | Kind::Set(_) | Kind::Bit | Kind::Year)
        };
        let is_bounded = sharing.is_ranged() && self.splits_both_sides() || whole_table_hash && self.is_large();
        Tuning {
            hashed: self.can(Can::NeedsHashJoinHint) && is_bounded && self.job.key_fields().all(hashes),
            ranged: sharing.is_ranged(),
        }
    }

    fn passes(&self) -> Vec<Pass> {
        let (sql, job) = (self.sql, self.job);
        let (source, target) = (self.source_label(), self.target_label());
        let with_op = |op: String, columns: Vec<(String, String)>| [vec![("rowsync_op".into(), op)], columns].concat();
        let from = |alias: &str, field: &Field| (sql.name(field.name()), sql.column(alias, field.name()));
        // A feed is short, and each of its rows is best looked up.
        let by_source = self.source_sharing(job.mode != Mode::Changes);
        let tuning = self.tuning(&by_source, false);
        if let Some(Comparison { rows, op, .. }) = self.full_comparison(tuning) {
            let either = |field: &Field| match (from("s", field), from("t", field)) {
                ((name, s), (_, t)) if job.is_key(field) => (name, format!("COALESCE({s}, {t})")),
                (column, _) => column,
            };
            return vec![Pass {
                purpose: format!("Find the rows that differ between {source} and {target}"),
                rows,
                columns: with_op(op, job.fields.iter().map(either).collect()),
                sharing: by_source,
            }];
        }
        let Comparison { rows, op, .. } = self.comparison(tuning);
        let columns =
            with_op(op, job.fields.iter().map(|field| from("s", field)).chain(self.shard_columns()).collect());
        let mut passes = vec![Pass {
            purpose: format!("Find the rows of {source} that are new or changed"),
            rows,
            columns,
            sharing: by_source,
        }];
        if self.finds(Op::Delete) && !job.key.is_empty() {
            let scans_target = job.deletes_missing() && job.key_fields().any(|field| !self.can_match_null(field));
            let sharing = self.delete_sharing(scans_target);
            let former_shard = job.is_sharded().then(|| ("rowsync_from".into(), "t.rowsync_shard".into()));
            let columns = with_op(
                Op::Delete.literal(),
                job.key_fields().map(|field| from("t", field)).chain(former_shard).collect(),
            );
            let rows = self.missing_rows(self.tuning(&sharing, scans_target));
            passes.push(Pass { purpose: format!("Find the rows to delete from {target}"), rows, columns, sharing });
        }
        passes
    }

    fn work_table(&self) -> WorkTable {
        let job = self.job;
        let dialect = &self.sql.dialect;
        let own = |name: &str, kind: &str| Column::declare(name, &dialect.spell(kind, &[]), dialect);
        let mut columns = vec![own("rowsync_op", "op_type")];
        columns.extend(
            job.fields
                .iter()
                .map(|field| &field.column)
                .chain(self.carried_columns())
                .map(|column| column.values_as(&column.name)),
        );
        let mut indexes = vec![job.key_names().into_iter().map(str::to_owned).collect_vec()];
        for name in ["rowsync_shard", "rowsync_from"].into_iter().filter(|_| job.is_sharded()) {
            columns.push(own(name, "count_type"));
            indexes.push(vec![name.into()]);
        }
        let is_identity =
            !job.key.is_empty() && job.table().identity().is_some_and(|identity| identity == job.key_names());
        const LONGEST_KEY: u64 = 700;
        let length = |field: &Field| {
            if let Kind::Text { chars: Some(length), .. } | Kind::Binary { bytes: Some(length), .. } = field.column.kind
            {
                length
            } else {
                8
            }
        };
        let is_identity = is_identity && job.key_fields().map(length).sum::<u64>() <= LONGEST_KEY;
        // A row that leaves the source between two passes is listed by both, so the op is part of the key.
        let primary_key = (is_identity && job.spec.commit_every.is_none() && !job.is_sharded())
            .then(|| [indexes.remove(0), vec!["rowsync_op".into()]].concat());
        WorkTable { columns, primary_key, indexes }
    }

    fn count_step(&self, purpose: String, counts: Select) -> Step {
        self.step(purpose, Action::Scan(self.sql.select(&self.hinted(counts))))
    }

    fn hinted(&self, rows: Select) -> Select {
        let hints = self.hints();
        Select { hint: (!hints.is_empty()).then(|| self.sql.spell("hint", &[&hints.join(" ")])), ..rows }
    }

    pub fn hints(&self) -> Vec<String> {
        self.job.spec.hints.iter().map(|hint| hint.0.clone()).collect()
    }

    fn by_op(&self, rows: String) -> Select {
        Select { group_by: vec!["c.rowsync_op".into()], ..Select::from(rows).column("c.rowsync_op").column("COUNT(*)") }
    }

    /// Counts `op` for the report. A printed script has no report.
    pub fn tally(&self, op: Op) -> Option<Step> {
        let counts = Select { columns: vec![op.literal(), "COUNT(*)".into()], ..self.count_of(op) };
        (self.planner.settings.intent != Intent::Print).then(|| self.count_step("Count the changes".into(), counts))
    }

    pub fn scan(&self) -> Vec<Step> {
        let (sql, job, settings) = (self.sql, self.job, self.planner.settings);
        let is_printed = settings.intent == Intent::Print;
        if is_printed && !self.staged {
            return Vec::new();
        }
        let passes = self.passes();
        let offered = (job.mode == Mode::Append).then(|| self.tally(Op::Offered)).flatten();
        let mut steps = Vec::from_iter(offered.map(|step| step.shared(self.source_sharing(false))));
        // Where there are no ranges, an engine that can split the work itself is told how many workers to use.
        let parallel = sql
            .dialect
            .try_spell("parallel_hint", &[&settings.workers.to_string()])
            .filter(|_| self.is_large() && job.spec.hints.is_empty() && job.watermark.is_none());
        let hint = parallel
            .filter(|_| passes.iter().all(|pass| !pass.sharing.is_ranged()))
            .map(|hint| sql.spell("hint", &[&hint]));
        if self.staged && !self.planner.only_reads() {
            let work = self.planner.work_table(
                self,
                "work",
                self.work_table(),
                settings.workers > 1 && passes.iter().any(|pass| pass.sharing.is_shared()),
            );
            steps.extend(self.find_rejects());
            for Pass { purpose, rows, columns, sharing } in passes {
                let rows = Select { hint: hint.clone(), ..rows }
                    .columns(columns.iter().map(|(name, value)| named(value, name)));
                let fill = Write::Insert {
                    table: work.clone(),
                    columns: columns.into_iter().map(|(name, _)| name).collect(),
                    overriding: None,
                    rows,
                };
                let action =
                    if is_printed { Action::Write(fill) } else { Action::Scan(sql.write(&fill, &self.hints())) };
                steps.push(self.step(purpose, action).shared(sharing));
            }
            steps.extend(
                sql.dialect
                    .try_spell("analyze", &[&work])
                    .map(|analyze| self.step("Tell the optimizer how few they are", Action::Statement(analyze))),
            );
            steps.extend(
                (!is_printed).then(|| self.count_step("Count the changes".into(), self.by_op(sql.aliased(&work, "c")))),
            );
            self.work.set(work).expect("a sync is scanned once");
        } else {
            let count_all = self.while_empty(|| {
                let counts = self.offered("s", &[]).columns([Op::Insert.literal(), "COUNT(*)".into()]);
                self.count_step(format!("Count the rows of {}", self.source_label()), counts)
            });
            let mut count_all = count_all.filter(|_| !self.finds(Op::LandsOutside));
            for Pass { purpose, rows, columns, sharing } in passes {
                let ops = sql.select(&Select { hint: hint.clone(), ..rows }.column(named(&columns[0].1, "rowsync_op")));
                let step = self.count_step(purpose, self.by_op(sql.derived(&ops, "c"))).shared(sharing);
                steps.push(Step { first_load: count_all.take(), ..step });
            }
        }
        steps.extend((self.finds(Op::Delete) && job.key.is_empty()).then(|| self.tally(Op::Delete)).flatten());
        steps
    }
}
