//! What surrounds the steps: session settings, the lock, and the rights that it all takes.

use itertools::Itertools;

use super::{Action, Guard, Intent, Lock, Plan, Planner};
use crate::{
    schema::{Index, Origin},
    dialect::Can,
    emit::{Select, Write, all_of},
};

impl Planner<'_> {
    pub fn session_settings(&self, plan: &Plan) -> Vec<(String, String)> {
        let dialect = &self.sql.dialect;
        let mut settings = dialect.settings(None, &[]);
        let has_keys = self.catalog.origin == Origin::Spec
            || self.jobs.iter().any(|job| {
                self.catalog.foreign_keys.iter().any(|key| job.writes_to(&key.child) || job.writes_to(&key.parent))
            });
        let is_large =
            self.syncs().iter().any(|sync| sync.is_large() && (sync.staged || self.settings.intent != Intent::Print));
        let purposes = [
            ("transaction", self.settings.owns_transaction),
            ("foreign_keys", has_keys),
            ("large_tables", is_large),
            ("watermark", self.jobs.iter().any(|job| job.watermark.is_some())),
            ("recursion", self.is_recursive.get()),
        ];
        settings.extend(
            purposes
                .into_iter()
                .filter(|(_, needed)| *needed)
                .flat_map(|(purpose, _)| dialect.settings(Some(purpose), &[])),
        );
        // The syncs share a connection, so the longest timeout holds for all.
        let timeouts = [
            ("lock_timeout", self.jobs.iter().filter_map(|job| Some(job.spec.lock_timeout?.0)).max()),
            ("statement_timeout", self.jobs.iter().filter_map(|job| Some(job.spec.statement_timeout?.0)).max()),
        ];
        for (purpose, timeout) in timeouts {
            settings.extend(timeout.iter().flat_map(|timeout| {
                dialect.settings(
                    Some(purpose),
                    &[&timeout.as_secs_f64().ceil().max(1.0).to_string(), &timeout.as_millis().max(1).to_string()],
                )
            }));
        }
        settings.extend(plan.settings.clone());
        settings.into_iter().collect::<indexmap::IndexMap<_, _>>().into_iter().collect()
    }

    pub fn lock(&self) -> Lock {
        let (sql, dialect, settings) = (self.sql, &self.sql.dialect, self.settings);
        let mut lock = Lock::default();
        let tables: Vec<_> = self.jobs.iter().map(|job| &job.table().name).unique().sorted().collect();
        let label = tables
            .iter()
            .take(3)
            .map(|table| sql.label(table))
            .chain((tables.len() > 3).then(|| "…".into()))
            .join(", ");
        let busy = sql.text(&format!("rowsync: another run holds {label}"));
        if dialect.spells("lock") {
            lock.transactional = settings.intent == Intent::Print && dialect.spells("transaction_lock");
            let names: Vec<_> = tables
                .iter()
                .map(|table| sql.spell("lock_name", &[&sql.schema_value(table), &sql.text(&table.name)]))
                .collect();
            let take = |name: &String| sql.spell(if lock.transactional { "transaction_lock" } else { "lock" }, &[name]);
            lock.attempts.push(Guard::new(
                Select::default().filter([format!("NOT ({})", all_of(&names.iter().map(take).collect_vec()))]),
                busy,
            ));
            lock.release = names
                .iter()
                .filter_map(|name| dialect.try_spell("unlock", &[name]))
                .filter(|_| !lock.transactional)
                .collect();
        } else if dialect.spells("lock_row") && settings.owns_transaction {
            lock.transactional = true;
            for tables in tables.chunk_by(|a, b| a.schema == b.schema) {
                let mut locks = self.own_table(tables[0].sibling("rowsync_lock"), &[("target", "name_type")]);
                locks.columns[0].not_null = true;
                locks.indexes.push(Index {
                    columns: vec!["target".into()],
                    unique: true,
                    primary: true,
                    ..Index::default()
                });
                if settings.intent == Intent::Print || !self.catalog.names.contains(&locks.name) {
                    lock.setup.extend(self.create_table(&locks, "TABLE", Vec::new()));
                }
                let rows = |names: &str| Select::from(sql.table(&locks.name)).filter([format!("target IN ({names})")]);
                let names = sql.union(
                    "UNION ALL",
                    &tables
                        .iter()
                        .map(|table| sql.select(&Select::value(format!("{} AS name", sql.text(&table.name)))))
                        .collect_vec(),
                );
                let first =
                    Select::from(sql.derived(&names, "n")).column("n.name").filter([sql.not_exists(rows("n.name"))]);
                lock.setup.push(sql.write(
                    &Write::Upsert {
                        table: sql.table(&locks.name),
                        columns: vec!["target".into()],
                        rows: first,
                        update: vec!["target".into()],
                    },
                    &[],
                ));
                let taken = format!(
                    "{}\n{}",
                    sql.select(&rows(&sql.texts(tables.iter().map(|table| &table.name))).column("target")),
                    sql.spell("lock_row", &[])
                );
                let counted = Select::from(
                    sql.derived(&sql.select(&Select::from(sql.derived(&taken, "l")).column("COUNT(*) AS n")), "c"),
                );
                lock.attempts.push(Guard::new(counted.filter([format!("c.n < {}", tables.len())]), busy.clone()));
            }
        }
        lock
    }

    pub fn note_rights(&self, plan: &mut Plan) {
        for job in self.jobs {
            let related = self.catalog.foreign_keys.iter().filter_map(|key| match () {
                () if job.writes_to(&key.child) => Some(&key.parent),
                () => Some(&key.child).filter(|_| job.writes_to(&key.parent) && job.removes_rows()),
            });
            let tables = job.reads.iter().chain(job.target.tables.iter().map(|table| &table.name)).chain(related);
            plan.rights.extend(tables.map(|table| (table.clone(), "SELECT")));
            let state = job.watermark.as_ref().map(|_| job.table().name.sibling(super::watermark::STATE_TABLE));
            let own = state
                .iter()
                .chain(&job.log)
                .map(|table| (table, &["SELECT", "INSERT", "UPDATE"][..]))
                .chain(job.reject.iter().map(|reject| (&reject.into, &["SELECT", "INSERT"][..])));
            plan.rights.extend(own.flat_map(|(table, rights)| rights.iter().map(|right| (table.clone(), *right))));
        }
        for (step, table) in plan.body.iter().filter_map(|step| Some((step, step.changes.as_ref()?))) {
            let rights: &[_] = match &step.action {
                Action::Write(Write::Insert { .. }) => &["INSERT"],
                Action::Write(Write::Update { .. }) => &["UPDATE"],
                Action::Write(Write::Delete { .. }) => &["DELETE"],
                Action::Write(Write::Merge { delete: Some(_), .. }) => &["INSERT", "UPDATE", "DELETE"],
                _ => &["INSERT", "UPDATE"],
            };
            plan.rights.extend(rights.iter().map(|right| (table.clone(), *right)));
        }
        let is_printed = self.settings.intent == Intent::Print;
        let lock_table = (is_printed && !plan.lock.setup.is_empty()).then(|| self.jobs[0].table().name.clone());
        plan.rights.extend(
            self.created
                .borrow()
                .iter()
                .map(|(table, _)| table)
                .chain(&lock_table)
                .map(|table| (table.sibling("*"), "CREATE")),
        );
    }

    /// A multi-table DELETE fails without a current schema, even if every name has its own.
    pub fn schema_to_use(&self) -> Option<String> {
        let lacks_one = self.catalog.origin == Origin::Server
            && self.catalog.search_path.is_empty()
            && self.sql.dialect.can(Can::InlineIndexes);
        lacks_one.then(|| self.sql.spell("use_schema", &[&self.sql.name(&self.jobs[0].table().name.schema)]))
    }
}
