//! `log`: a row for each run. The runner writes it when it knows the outcome; a script's commits with the rows.

use crate::{
    plan::{
        Step,
        changes::Changes,
        tables::{Lasting, own_table},
    },
    sql::*,
};

const COUNTS: [&str; 5] = ["inserted", "updated", "deleted", "skipped", "rejected"];

pub struct LogEntry<'a> {
    pub sync: &'a str,
    pub started_at: Expr,
    pub finished_at: Expr,
    pub outcome: &'a str,
    pub message: Expr,
    pub counts: [Expr; 5],
}

impl LogEntry<'_> {
    pub fn insert_into(self, log: &TableName) -> Write {
        let about = [
            ("sync_name", text(self.sync)),
            ("started_at", self.started_at),
            ("finished_at", self.finished_at),
            ("outcome", text(self.outcome)),
            ("message", self.message),
        ];
        let values = about.into_iter().chain(COUNTS.into_iter().zip(self.counts));
        Insert::new(log, values.map(|(column, value)| Assignment::own(column, value)), Select::default()).into()
    }
}

pub fn table(changes: Changes) -> Option<Lasting> {
    let types = &changes.cx.dialect.own_types;
    let about = [
        ("sync_name", &types.name),
        ("started_at", &types.time),
        ("finished_at", &types.time),
        ("outcome", &types.name),
        ("message", &types.text),
    ];
    let columns = [about, COUNTS.map(|count| (count, &types.count))].concat();
    Some(Lasting {
        purpose: "Make the log".into(),
        table: own_table(changes.cx, changes.sync.log.clone()?, &columns),
        is_numbered: true,
    })
}

pub fn start(changes: Changes) -> Option<Step> {
    let (cx, sync) = (changes.cx, changes.sync);
    let log = sync.log.as_ref().filter(|_| cx.is_printed())?;
    let counts = changes.reported().map(|sum| if sum.is_empty() { number(0) } else { changes.total(&sum).scalar() });
    let entry = LogEntry {
        sync: &sync.name,
        started_at: cx.now.clone(),
        finished_at: null(),
        outcome: "ok",
        message: null(),
        counts,
    };
    Some(Step::record(format!("Log the run in {}", cx.label(log)), entry.insert_into(log)))
}

pub fn finish(changes: Changes) -> Option<Step> {
    let (log, entry) = (changes.sync.log.as_ref().filter(|_| changes.cx.is_printed())?, RowId::fresh("l"));
    let is_open = vec![entry.own("sync_name").equals(changes.sync.name.as_str()), entry.own("finished_at").is_null()];
    let finished_at = Assignment::own("finished_at", changes.cx.spell.clock.of([]));
    Some(Step::record("Log when it finished", Touched::matching(log, entry, is_open).update(vec![finished_at])))
}
