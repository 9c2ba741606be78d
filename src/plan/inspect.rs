//! The comparison itself, for `plan --rows` and `plan --into`.

use itertools::Itertools;

use super::{Action, Op, Step, changes::Tuning, compare::show, sync::Sync};
use crate::{
    schema::{Column, Table, TableName},
    bind::Field,
    emit::{Select, Write, any_of, case},
};

impl Sync<'_> {
    pub fn samples(&self, rows: u64) -> Vec<Step> {
        let (sql, job) = (self.sql, self.job);
        let fields: Vec<_> = job.key_fields().chain(job.fields.iter().filter(|field| !job.is_key(field))).collect();
        let sample = |query: Select, op: String, old: bool, new: bool| {
            let text = |alias, field: &Field, wanted: bool| match wanted {
                true => sql.spell(
                    "cut",
                    &[
                        &show(
                            sql,
                            &sql.column(alias, field.name()),
                            &Column { not_null: true, ..field.column.clone() },
                        ),
                        "200",
                    ],
                ),
                false => "NULL".into(),
            };
            let query = query
                .column(op)
                .columns(fields.iter().flat_map(|field| [text("t", field, old), text("s", field, new)]))
                .limit(rows);
            self.step(
                "Fetch a sample",
                Action::Sample {
                    sql: sql.select(&query),
                    columns: fields.iter().map(|field| field.name().to_owned()).collect(),
                },
            )
        };
        let comparison = self.comparison(Tuning::default());
        let changed = sample(comparison.rows, comparison.op, !job.key.is_empty(), true).needs(&[
            Op::Insert,
            Op::Revive,
            Op::Update,
            Op::Move,
            Op::Return,
        ]);
        let deleted = self
            .applies(Op::Delete)
            .then(|| sample(self.leaving_rows(), Op::Delete.literal(), true, false).needs(&[Op::Delete]));
        [changed].into_iter().chain(deleted).collect()
    }

    /// The statements that make `into`, and the steps that fill it with every row and its flag.
    pub fn store_comparison(&self, into: &TableName) -> (Vec<Step>, Vec<Step>) {
        let (sql, job) = (self.sql, self.job);
        let flag = Column::declare("rowsync_op", &sql.spell("label_type", &[]), &sql.dialect);
        let table = Table {
            name: into.clone(),
            columns: [flag]
                .into_iter()
                .chain(job.fields.iter().map(|field| field.column.values_as(field.name())))
                .collect(),
            ..Table::default()
        };
        let ddl = [sql.spell("drop_table", &[&sql.table(into)])].into_iter().chain(self.planner.create_table(
            &table,
            "TABLE",
            vec![self.planner.numbering()],
        ));
        let fill = |rows: Select, flag: String, alias: &str| {
            let columns =
                ["rowsync_op".to_owned()].into_iter().chain(sql.names(job.fields.iter().map(Field::name))).collect();
            let rows = rows.column(flag).columns(sql.columns(alias, job.fields.iter().map(Field::name)));
            self.step(
                format!("Store the comparison in {}", sql.label(into)),
                Action::Write(Write::Insert { table: sql.table(into), columns, overriding: None, rows }),
            )
        };
        let mut steps = Vec::new();
        if job.key.is_empty() {
            steps.push(fill(self.offered("s", &[]), "'new'".into(), "s"));
        } else {
            let (join, is_new) = self.join_target(self.target("t"));
            let arrives =
                any_of(&[is_new].into_iter().chain(self.finds(Op::Revive).then(|| self.is_dead("t"))).collect_vec());
            let changed = Some(self.differs("s", "t"))
                .filter(|differences| !differences.is_empty())
                .map(|differences| (any_of(&differences), "'changed'".into()));
            steps.push(fill(
                self.offered("s", &[]).join(join),
                case(&[(arrives, "'new'".into())].into_iter().chain(changed).collect_vec(), Some("'identical'")),
                "s",
            ));
        }
        steps.extend(
            self.finds(Op::Delete).then(|| fill(self.missing_rows(Tuning::default()), "'deleted'".into(), "t")),
        );
        (
            ddl.map(|statement| Step::new("Make the table for the comparison", Action::Statement(statement))).collect(),
            steps,
        )
    }
}
