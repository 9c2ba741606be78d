//! A whole sync as one statement, with its guards inside it.

use itertools::Itertools;

use super::{Action, Op, Step, changes::Tuning, sync::Sync};
use crate::{
    dialect::Can,
    error::{Error, Result},
    emit::{Assignment, Branch, Join, Select, Write, named},
    spec::Mode,
};

pub fn refuse(why: impl std::fmt::Display) -> Error {
    Error::invalid(format!("one statement cannot do this safely: {why}"))
        .help("use --format procedure, and put its CALL in the hook")
}

impl Sync<'_> {
    /// Folds the steps of a direct plan into guards followed by one write.
    pub fn fold_into_one(&self, steps: Vec<Step>) -> Result<Vec<Step>> {
        let (job, table) = (self.job, self.job.table());
        let (mut guards, writes): (Vec<_>, Vec<_>) =
            steps.into_iter().partition(|step| matches!(step.action, Action::Guard(_)));
        let obstacles = [
            (job.mode == Mode::History, "a version is closed and another opened"),
            (job.key.is_empty() && job.mode == Mode::Reload, "a reload without a key deletes and inserts"),
            (
                writes.iter().any(|step| step.changes.as_ref().is_some_and(|changed| *changed != table.name)),
                "its deletes change other tables",
            ),
            (self.recheck_scope().is_some(), "`target.where` can only be checked after the write"),
        ];
        if let Some((_, why)) = obstacles.into_iter().find(|(applies, _)| *applies) {
            return Err(refuse(why));
        }
        let mut writes: Vec<_> = writes
            .into_iter()
            .filter_map(|step| if let Action::Write(write) = step.action { Some(write) } else { None })
            .collect();
        let mut write = match writes.len() {
            1 => writes.remove(0),
            _ if job.spec.apply.is_some() => return Err(refuse("`apply` leaves changes that take a statement each")),
            _ if self.sql.dialect.templates.contains_key("merge") => self.single_merge()?,
            _ => self.single_upsert(&mut guards)?,
        };
        let numbered = job.fields.iter().filter(|field| field.column.numbered && self.applies(Op::Insert));
        for field in numbered {
            let ids = self.offered("s", &[]).column(self.sql.column("s", field.name()));
            match self.advance_sequence(
                &self.sql.table(&table.name),
                &self.sql.derived(&self.sql.select(&ids), "s"),
                field,
            ) {
                Some(advance) => {
                    write = write
                        .only_where([format!("{} >= 0", self.sql.count(Select::from(self.sql.derived(&advance, "q"))))])
                }
                None if self.sql.dialect.spells("single_keeps_zero") => {}
                None => {
                    let message = self
                        .refusal(&[&format!("{} 0 would become a new id. Use --format procedure", field.name())], &[]);
                    guards.push(self.guard(
                        "Refuse an id of 0",
                        ids.filter([format!("{} = 0", self.sql.column("s", field.name()))]),
                        &message,
                    ));
                }
            }
        }
        Ok(guards.into_iter().chain([self.write("Sync", table, write)]).collect())
    }

    /// Every changed row as it will be, and every leaving row as it is, with `rowsync_leaves` to tell them apart.
    fn all_resulting_rows(&self) -> (Select, Vec<String>, Vec<String>) {
        let sql = self.sql;
        let (changed, columns, update) = self.resulting_rows();
        let mut parts = vec![changed.column("0 AS rowsync_leaves")];
        if self.applies(Op::Delete) {
            let marks = if self.job.soft_deletes { self.tracked_assignments(Op::Delete) } else { Vec::new() };
            let value = |column: &String| {
                marks
                    .iter()
                    .find(|mark| mark.column == *column)
                    .map_or(format!("t.{column}"), |mark| named(&mark.value, column))
            };
            let rows =
                if self.kept.get().is_some() { self.leaving_rows() } else { self.missing_rows(Tuning::default()) };
            parts.push(rows.columns(columns.iter().map(value)).column("1 AS rowsync_leaves"));
        }
        (
            Select::from(
                sql.derived(&sql.union("UNION ALL", &parts.iter().map(|part| sql.select(part)).collect_vec()), "s"),
            ),
            columns,
            update,
        )
    }

    fn single_merge(&self) -> Result<Write> {
        let job = self.job;
        if !job.resets.is_empty() || job.soft_deletes && job.spec.update_columns.is_some() {
            return Err(refuse("inserts and updates write different columns"));
        }
        let (using, columns, update) = self.all_resulting_rows();
        let copy = |columns: Vec<String>| {
            columns.into_iter().map(|column| Assignment { value: format!("s.{column}"), column }).collect_vec()
        };
        let leaves = |flag: u8| vec![format!("s.rowsync_leaves = {flag}")];
        let removes = self.removes_rows();
        if update.is_empty() && removes && !self.can(Can::MergeConditions) {
            return Err(refuse("this MERGE can delete only rows that it updates, and every column is in the key"));
        }
        let update_when = if self.can(Can::MergeConditions) {
            vec![if removes { leaves(0).remove(0) } else { self.sql.spell("always", &[]) }]
        } else {
            Vec::new()
        };
        Ok(Write::Merge {
            table: self.sql.table(&job.table().name),
            using,
            on: self.same_key("s", "t"),
            delete: removes.then(|| Branch { conditions: leaves(1), set: Vec::new() }),
            updates: (!update.is_empty())
                .then(|| Branch { conditions: update_when, set: copy(update) })
                .into_iter()
                .collect(),
            insert: Some(Branch { conditions: leaves(0), set: copy(columns) }),
            overriding: self.overriding(),
        })
    }

    fn single_upsert(&self, guards: &mut Vec<Step>) -> Result<Write> {
        let sql = self.sql;
        let opaque =
            self.has_opaque_unique_index().then_some("a row could clash on a unique index that rowsync cannot check");
        if let Some(why) = self
            .removes_rows()
            .then_some("it takes a DELETE as well as an INSERT")
            .or(self.upsert_obstacle())
            .or(opaque)
        {
            return Err(refuse(why));
        }
        // ON DUPLICATE KEY UPDATE would rewrite whichever row has the value.
        for fields in self.other_unique_keys() {
            let names = fields.iter().map(|field| field.name()).join(", ");
            let message = self.refusal(
                &[&format!("duplicate value in {names}, or one that moves between rows. Use --format procedure")],
                &[],
            );
            let purpose = format!("Refuse a clash on {names}");
            guards.push(self.guard(
                &purpose,
                self.offered("s", &[]).join(Join::inner(self.target("t"), self.clash(&fields, "s", "t"))),
                &message,
            ));
            guards.push(self.guard(purpose, self.rivals(self.offered("s", &[]), &fields), &message));
        }
        let (rows, columns, update) = self.all_resulting_rows();
        let rows = rows.columns(columns.iter().map(|column| format!("s.{column}")));
        Ok(Write::Upsert { table: sql.table(&self.job.table().name), columns, rows, update })
    }
}
