//! What a run leaves for people to read: rejected rows and the log.

use super::{Action, Op, Step, source::Detail, sync::Sync, work::WorkTable};
use crate::{
    schema::TableName,
    dialect::Can,
    emit::{Join, Select, Write},
    spec::Mode,
};

const COUNTS: [&str; 5] = ["inserted", "updated", "deleted", "skipped", "rejected"];

impl Sync<'_> {
    /// Stores the bad rows of a large source, so that counting, showing and keeping them take one read.
    pub fn find_rejects(&self) -> Option<Step> {
        let sharing = Some(self.source_sharing(true)).filter(|sharing| sharing.is_shared())?;
        let (rows, reason) = self.with_source_range(sharing.is_ranged(), || self.rejected(Detail::Everything))?;
        let names = ["rowsync_reason", "rowsync_row"];
        let columns = self.planner.own_table(Default::default(), &names.map(|name| (name, "text_type"))).columns;
        let shape = WorkTable { columns, primary_key: None, indexes: Vec::new() };
        let table = self.planner.work_table(self, "work", shape, self.planner.settings.workers > 1);
        let fill = Write::Insert {
            table: self.rejects.get_or_init(|| table).clone(),
            columns: names.map(str::to_owned).into(),
            overriding: None,
            rows: rows.columns([reason, "s.rowsync_row".into()]),
        };
        Some(self.step("Find the bad rows", Action::Scan(self.sql.write(&fill, &self.hints()))).shared(sharing))
    }

    fn not_yet_listed(&self, rejected: Select, into: &TableName) -> Select {
        let sql = self.sql;
        let spelled = |spelling: &str, text: &str| sql.dialect.convert(spelling, &[text]);
        let is_same = format!("{} = {}", spelled("as_bytes", "r.row_data"), spelled("as_bytes", "s.rowsync_row"));
        let mut on = vec![format!("r.sync_name = {}", sql.text(&self.job.name)), is_same];
        let mut listed = sql.aliased(&sql.table(into), "r");
        if !self.can(Can::HashJoins) {
            // The server indexes a stored copy, but not by long text.
            let bucket = format!("{} AS bucket", spelled("bucket", "r.row_data"));
            let rows = Select::from(listed).column("r.sync_name").column("r.row_data").column(bucket);
            listed = sql.derived(&sql.stored(&rows), "r");
            on.push(format!("r.bucket = {}", spelled("bucket", "s.rowsync_row")));
        }
        rejected.join(Join::left(listed, on)).filter(["r.sync_name IS NULL".into()])
    }

    pub fn set_aside(&self) -> Option<Step> {
        let (sql, into) = (self.sql, &self.job.reject.as_ref()?.into);
        let columns = [
            ("sync_name", "name_type"),
            ("rejected_at", "time_type"),
            ("reason", "text_type"),
            ("row_data", "text_type"),
        ];
        self.planner.ensure_table(
            "Make the table for rejected rows",
            &self.planner.own_table(into.clone(), &columns),
            vec![self.planner.numbering()],
        );
        let (rows, reason) = self.rejected(Detail::Everything)?;
        let name = sql.text(&self.job.name);
        let rows = self.not_yet_listed(rows, into).columns([name, self.planner.now(), reason, "s.rowsync_row".into()]);
        let insert = Write::Insert {
            table: sql.table(into),
            columns: columns.map(|(name, _)| name.to_owned()).into(),
            overriding: None,
            rows,
        };
        Some(
            self.step(format!("Set the bad rows aside in {}", sql.label(into)), Action::Write(insert))
                .needs(&[Op::Rejected]),
        )
    }

    /// Each reported count as a signed sum of ops.
    pub fn reported(&self) -> [Vec<(Op, i64)>; 5] {
        let sum = |ops: &[Op], applied: bool| {
            ops.iter()
                .filter(|op| self.finds(**op) && self.applies(**op) == applied)
                .map(|op| (*op, 1))
                .collect::<Vec<_>>()
        };
        let kept = |sign| self.kept.get().map(|_| (Op::Kept, sign));
        let skipped = match self.job.mode {
            Mode::Append => {
                [(Op::Offered, 1)].into_iter().chain(self.applies(Op::Insert).then_some((Op::Insert, -1))).collect()
            }
            _ => sum(&[Op::Insert, Op::Revive, Op::Update, Op::Move, Op::Return, Op::Delete], false)
                .into_iter()
                .chain(kept(1))
                .collect(),
        };
        let rejected = self.rejection("s", &[]).map(|_| (Op::Rejected, 1));
        [
            sum(&[Op::Insert, Op::Revive, Op::Return], true),
            sum(&[Op::Update, Op::Move], true),
            sum(&[Op::Delete], true).into_iter().chain(kept(-1)).collect(),
            skipped,
            Vec::from_iter(rejected),
        ]
    }

    /// Creates the log. A run writes its row when it knows the outcome; a script writes one that commits with the rows.
    pub fn log(&self) -> Option<Step> {
        let (sql, log) = (self.sql, self.job.log.as_ref()?);
        let columns: Vec<_> = [
            ("sync_name", "name_type"),
            ("started_at", "time_type"),
            ("finished_at", "time_type"),
            ("outcome", "name_type"),
            ("message", "text_type"),
        ]
        .into_iter()
        .chain(COUNTS.map(|count| (count, "count_type")))
        .collect();
        self.planner.ensure_table(
            "Make the log",
            &self.planner.own_table(log.clone(), &columns),
            vec![self.planner.numbering()],
        );
        (self.planner.settings.intent == super::Intent::Print).then(|| {
            let counts =
                self.reported().map(|sum| if sum.is_empty() { "0".into() } else { sql.scalar(&self.sum_of(&sum)) });
            let insert = log_entry(
                sql,
                log,
                [sql.text(&self.job.name), self.planner.now(), "NULL".into(), "'ok'".into(), "NULL".into()],
                counts,
            );
            self.step(format!("Log the run in {}", sql.label(log)), Action::Write(insert))
        })
    }

    pub fn finish_log(&self) -> Option<Step> {
        let (sql, log) =
            (self.sql, self.job.log.as_ref().filter(|_| self.planner.settings.intent == super::Intent::Print)?);
        let conditions = vec![format!("l.sync_name = {}", sql.text(&self.job.name)), "l.finished_at IS NULL".into()];
        let rows = self.own_rows(log, "l", conditions);
        let set = vec![crate::emit::Assignment { column: "finished_at".into(), value: sql.spell("clock", &[]) }];
        Some(self.step("Log when it finished", Action::Write(Write::Update { rows, set })))
    }
}

/// `about` is the sync's name, its start and end, the outcome and the message.
pub fn log_entry(sql: &crate::emit::Sql, log: &TableName, about: [String; 5], counts: [String; 5]) -> Write {
    let columns = ["sync_name", "started_at", "finished_at", "outcome", "message"]
        .into_iter()
        .chain(COUNTS)
        .map(str::to_owned)
        .collect();
    Write::Insert {
        table: sql.table(log),
        columns,
        overriding: None,
        rows: Select::default().columns(about).columns(counts),
    }
}
