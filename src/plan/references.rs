//! The target as a parent: guards and counts for the rows that reference it.

use indexmap::IndexMap;
use itertools::Itertools;

use super::{
    Action, Intent, Op, Step,
    compare::show,
    guards::{exceeds, past_delete_limit},
    parents::linked,
    reach::Fate,
    sync::Sync,
};
use crate::{
    schema::{ForeignKey, Table, TableName},
    emit::{Join, Select, any_of, parenthesized},
    spec::OnReferenced,
};

impl<'a> Sync<'a> {
    pub fn removes_rows(&self) -> bool {
        self.job.removes_rows() && self.applies(Op::Delete)
    }

    /// Follows the deletes through the foreign keys: refuses what is blocked, and counts and limits the rest.
    pub fn reference_guards(&self) -> Vec<Step> {
        let mut steps = Vec::new();
        if self.job.is_sharded() {
            return self.shard_reference_guards();
        }
        if !self.removes_rows() || self.keys_to(&self.job.table().name).is_empty() {
            return steps;
        }
        let mut reach = Vec::new();
        for table in self.cascade_order() {
            let reached = self.doom(table, &reach, &mut steps);
            reach.push(reached);
        }
        let mut detached = IndexMap::<_, Vec<_>>::new();
        for (at, parent) in reach.iter().enumerate() {
            for key in self.keys_to(&parent.table.name) {
                let closes_cycle = reach[..at].iter().any(|earlier| earlier.table.name == key.child);
                let children = self.children(key, &parent.doomed).filter(self.is_spared(&reach, &key.child));
                match self.fate(key) {
                    Fate::Deleted if !closes_cycle => {}
                    Fate::Detached => detached.entry(&key.child).or_default().push(children),
                    Fate::Blocks if at == 0 && self.kept.get().is_some() => {}
                    _ => steps.push(self.blocked_guard(key, children)),
                }
            }
        }
        for (table, children) in detached {
            // A row that loses two links is one row.
            let columns = self
                .identity(self.table_of(table))
                .map(|identity| self.sql.columns("c", identity.iter().map(|column| &column.name)));
            let operator = if columns.is_some() { "UNION" } else { "UNION ALL" };
            let queries = children
                .into_iter()
                .map(|rows| self.sql.select(&rows.columns(columns.clone().unwrap_or(vec!["1 AS n".into()]))))
                .collect_vec();
            steps.extend(self.count_reach(
                table,
                Select::from(self.sql.derived(&self.sql.union(operator, &queries), "c")),
                false,
            ));
        }
        for reached in reach.iter().filter(|reached| reached.is_cascaded) {
            let counted_before = self
                .planner
                .syncs()
                .iter()
                .filter_map(|other| other.is_spared(&other.reach.borrow(), &reached.table.name));
            let is_own = (reached.table.name == self.job.table().name).then(|| self.not_true(&self.is_leaving("c")));
            let rows = self.doomed_rows(reached);
            steps.extend(self.count_reach(
                &reached.table.name,
                rows.clone().filter(is_own).filter(counted_before),
                true,
            ));
            steps.extend(self.cascade_guard(reached.table, rows));
        }
        self.reach.replace(reach);
        steps
    }

    /// Nothing follows a row out of a shard, so one that is referenced can neither go nor move.
    fn shard_reference_guards(&self) -> Vec<Step> {
        let ops = self.removes_rows().then_some(Op::Delete).into_iter().chain(self.moves()).collect_vec();
        let guard = |to: super::writes::Destination, key: &ForeignKey| {
            let leaving = self.staged_rows("s", &ops).map(|rows| rows.filter(to.is_in("rowsync_from")));
            let rows = leaving?.join(Join::inner(self.table_as(to.table, "t"), self.same_key("s", "t")));
            let parents = parenthesized(&self.sql.select(&rows.columns(self.sql.columns("t", &key.referenced))));
            Some(self.blocked_guard(key, self.children(key, &parents)).needs(&ops))
        };
        let keys = self
            .destinations()
            .filter(|_| !ops.is_empty())
            .flat_map(|to| self.keys_to(&to.table.name).into_iter().map(move |key| (to, key)));
        keys.filter_map(|(to, key)| guard(to, key)).collect()
    }

    fn count_reach(&self, table: &TableName, rows: Select, deletes: bool) -> Option<Step> {
        let action =
            Action::Reach { sql: self.sql.select(&rows.column("COUNT(*)")), table: self.sql.label(table), deletes };
        (self.planner.settings.intent != Intent::Print)
            .then(|| self.step("Count the rows that the deletes reach", action).needs(&[Op::Delete]))
    }

    fn blocked_guard(&self, key: &ForeignKey, children: Select) -> Step {
        let (sql, child) = (self.sql, self.sql.label(&key.child));
        let shown = key.columns.iter().map(|name| {
            show(sql, &sql.column("c", name), self.table_of(&key.child).column(name).expect("keys are settled"))
        });
        let value = sql.concat(&Itertools::intersperse(shown, "'/'".into()).collect_vec());
        let summary = children
            .column("COUNT(*) AS n")
            .column(format!("MIN({value}) AS first_key"))
            .column(format!("MAX({value}) AS last_key"));
        let advice = match (self.job.spec.on_referenced, self.fate(key)) {
            _ if self.job.is_sharded() => "Deletes and moves in shards do not cascade",
            (_, Fate::Deleted) => "A cascade does not follow one cycle of tables inside another",
            (OnReferenced::Never, _) => "They are newer than the run, so it cannot be undone",
            (OnReferenced::SetNull, _) => "The column is NOT NULL, so on_referenced cannot clear it",
            _ => "Set on_referenced to keep, cascade or set_null",
        };
        let pieces = [
            &format!("{child} references rows that would be deleted (count "),
            &format!(", {} from ", key.columns.join("/")),
            " to ",
            &format!("). {advice}"),
        ];
        let message = self.refusal(&pieces, &["c.n".into(), "c.first_key".into(), "c.last_key".into()]);
        self.guard(
            format!("Refuse to delete a row that {child} references"),
            Select::from(sql.derived(&sql.select(&summary), "c")).filter(["c.n > 0".into()]),
            &message,
        )
        .needs(&[Op::Delete])
    }

    fn cascade_guard(&self, table: &Table, rows: Select) -> Option<Step> {
        let (sql, name) = (self.sql, self.sql.label(&table.name));
        let limit =
            self.planner.jobs.iter().find(|job| job.writes_to(&table.name)).and_then(|job| job.spec.max_deletes);
        let counted = Select::from(sql.derived(&sql.select(&rows.column("COUNT(*) AS n")), "c"));
        let too_many = exceeds(limit, "c.n", &sql.count(Select::from(sql.table(&table.name))));
        let message = self.refusal(
            &["", &format!(" rows of {name} would go with their parents, {}", past_delete_limit(limit))],
            &["c.n".into()],
        );
        (!self.planner.settings.allow_mass_delete).then(|| {
            self.guard(format!("Refuse a mass delete in {name}"), counted.filter([too_many]), &message)
                .needs(&[Op::Delete])
        })
    }

    /// A referenced value can change only where the key's ON UPDATE allows it.
    pub fn referenced_change_guards(&self) -> Vec<Step> {
        let (sql, job) = (self.sql, self.job);
        let keys = self.keys_to(&job.table().name).into_iter().filter(|key| {
            key.on_update.forbids() && self.applies(Op::Update) && job.mode != crate::spec::Mode::History
        });
        keys.filter_map(|key| {
            let fields: Vec<_> =
                key.referenced.iter().filter_map(|name| job.field(name)).filter(|field| field.updated).collect();
            let (child, name) = (sql.label(&key.child), fields.first()?.name());
            let changes =
                [self.same_key("s", "t"), vec![any_of(&self.differences(fields.into_iter(), "s", "t"))]].concat();
            let is_referenced = sql
                .exists(Select::from(self.table_as(self.table_of(&key.child), "c")).filter(linked(sql, key, "c", "t")));
            let rows = self
                .changed(&[Op::Update, Op::Revive])
                .join(Join::inner(self.target("t"), changes))
                .filter([is_referenced]);
            let message = self.refusal(
                &[
                    &format!("{name} would change in a row that {child} references ("),
                    "), and that key has no ON UPDATE CASCADE",
                ],
                &[self.show_key("s")],
            );
            Some(
                self.guard(format!("Refuse to change a value that {child} references"), rows, &message)
                    .needs(&[Op::Update, Op::Revive]),
            )
        })
        .collect()
    }
}
