//! A plan as text, in each of the formats of `rowsync sql`.

use itertools::Itertools;
use minijinja::{Value, context, value::Serde};
use serde::Serialize;

use super::{Select, Sql, compact, header::comment, placeholder};
use crate::{
    schema::Origin,
    dialect::Can,
    error::Result,
    plan::{Action, Guard, Plan, Step},
    spec::Spec,
};

/// The shape of printed SQL.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Laid out for review, to run through the engine's own client
    #[default]
    Script,
    /// A JSON array of statements, to run in order on one connection
    Statements,
    /// Exactly one statement
    Single,
    /// A script that creates a stored procedure
    Procedure,
}

/// Ends a statement in the `statements` format. No literal can hold a control character.
const STATEMENT_END: &str = "\u{1e}";
/// Statements that some engines refuse inside a transaction.
const UNTRANSACTED: [&str; 5] = ["vacuum", "pragma", "attach", "reindex", "cluster"];

pub struct Printer<'a> {
    pub sql: &'a Sql,
    pub spec: &'a Spec,
    pub plan: &'a Plan,
    pub origin: Origin,
    pub format: Format,
    pub transaction: bool,
    /// The variables left open.
    pub parameters: &'a [String],
}

#[derive(Serialize)]
struct Printed {
    kind: &'static str,
    comment: String,
    sql: String,
    /// Its success moves the step counter.
    counted: bool,
    transactional: bool,
    returns_rows: bool,
    /// The statement as one literal.
    literal: Option<String>,
    /// The statement as a `format()` pattern, if it has parameters.
    format: Option<String>,
}

/// Numbers the steps, and counts those that a gate waits for.
#[derive(Default)]
struct Counter {
    numbered: usize,
    counted: usize,
}

impl Printer<'_> {
    pub fn print(&self) -> Result<String> {
        Ok(match self.format {
            Format::Single => format!("{}\n", self.single()),
            Format::Script => format!("{}\n{}\n", self.header(), self.lay_out(&self.sql.dialect.script)),
            Format::Statements => {
                let text = self.lay_out(&self.sql.dialect.script);
                let statements: Vec<_> =
                    text.split(STATEMENT_END).map(str::trim).filter(|statement| !statement.is_empty()).collect();
                format!("{:#}\n", serde_json::json!(statements))
            }
            Format::Procedure => {
                self.sql
                    .dialect
                    .require(Can::Procedures, "--format procedure")
                    .map_err(|error| error.help("use --format script or --format statements"))?;
                let call = comment(&format!("Use: CALL {}({})", self.procedure_name(), self.parameters.join(", ")));
                format!(
                    "{}\n{call}\n{}\n",
                    self.header(),
                    self.lay_out(&format!("{}_procedure", self.sql.dialect.script))
                )
            }
        })
    }

    fn procedure_name(&self) -> String {
        let dialect = &self.sql.dialect;
        let mut name: String = format!("rowsync_{}", self.spec.stem())
            .chars()
            .map(|c| if c.is_alphanumeric() { c } else { '_' })
            .collect();
        name.truncate(name.floor_char_boundary(dialect.longest_name));
        dialect.fold(&name)
    }

    fn hints(&self, step: &Step) -> &[String] {
        step.sync.map_or(&[], |sync| &self.plan.syncs[sync].hints)
    }

    /// A guard as a query that always has one row: the refusal or NULL, and for a gate the next count of steps.
    fn verdict(&self, guard: &Guard, counts_steps: bool) -> String {
        let sql = self.sql;
        let (rows, refusal) = match guard.rows.group_by.is_empty() {
            true => (guard.rows.clone(), guard.refusal.as_str()),
            false => (Select::from(sql.derived(&sql.select(&guard.query()), "guard")), "refusal"),
        };
        let rows = rows
            .column(format!("MIN({refusal})"))
            .columns(counts_steps.then(|| sql.spell("next_step", &["(COUNT(*) = 0)"])));
        let query = sql.select(&rows);
        // The conditions often fit on one line with their FROM.
        let (columns, rest) = query.split_at(query.find("\nFROM ").unwrap_or(query.len()));
        [columns, &compact(rest.trim_start())].join("\n").trim_end().to_owned()
    }

    fn step(&self, step: &Step, is_counted: bool, counter: &mut Counter) -> Printed {
        let (sql, dialect) = (self.sql, &self.sql.dialect);
        let gate = dialect.try_spell("gate", &[&counter.counted.to_string()]).filter(|_| self.format == Format::Script);
        let mut text = match &step.action {
            Action::Write(write) => sql.write(&write.only_where(gate.clone()), self.hints(step)),
            Action::Guard(guard)
                if dialect.spells("assign_and_count")
                    || self.format == Format::Procedure
                    || !dialect.can(Can::Variables) =>
            {
                self.verdict(guard, gate.is_some())
            }
            Action::Assign { name, query } if gate.is_some() && dialect.spells("assign_and_count") => sql.spell(
                "assign_and_count",
                &[name, &compact(&sql.select(&query.clone().column(sql.spell("next_step", &["1"]))))],
            ),
            _ => step.sql(sql, &[]),
        };
        let (kind, verb) = match &step.action {
            Action::Guard(_) => ("guard", "select"),
            Action::Hook(hook) => ("hook", hook.verb.as_str()),
            Action::Assign { .. } => ("assign", "select"),
            Action::Statement(text) if text.starts_with("SELECT") => ("statement", "select"),
            _ => ("statement", ""),
        };
        // Where success shows only in a row count, a statement that returns rows cannot be judged.
        let is_judged =
            kind != "hook" || !(dialect.spells("before_step") && ["select", "with", "call", "analyze"].contains(&verb));
        let counted = is_counted && gate.is_some() && is_judged;
        counter.counted += usize::from(counted);
        counter.numbered += 1;

        let mut format = None;
        for (at, name) in self.parameters.iter().enumerate().filter(|_| self.format == Format::Procedure) {
            match dialect.try_spell("parameter", &[name]) {
                Some(parameter) => text = text.replace(&placeholder(name), &parameter),
                None if text.contains(&placeholder(name)) => {
                    format = Some(
                        format
                            .unwrap_or_else(|| text.replace('%', "%%"))
                            .replace(&placeholder(name), &format!("%{}$L", at + 1)),
                    )
                }
                None => {}
            }
        }
        let sync = step
            .sync
            .filter(|_| self.plan.syncs.len() > 1)
            .map(|sync| format!("[{}] ", self.plan.syncs[sync].name))
            .unwrap_or_default();
        let label = match &step.action {
            _ if step.destructive => "DESTRUCTIVE: ",
            Action::Guard(_) => "Guard: ",
            _ if step.changes.is_some() => "WRITE: ",
            _ => "",
        };
        let transactional = !UNTRANSACTED.contains(&verb) && !text.to_lowercase().contains("concurrently");
        let literal = (kind == "hook").then(|| sql.text(&text.replace('\n', " ")));
        Printed {
            kind,
            comment: format!("{}. {label}{sync}{}", counter.numbered, step.purpose),
            sql: text,
            counted,
            transactional,
            returns_rows: verb == "select",
            literal,
            format,
        }
    }

    fn lay_out(&self, template: &str) -> String {
        let (sql, plan, dialect) = (self.sql, self.plan, &self.sql.dialect);
        let guard = |guard: &Guard| Step::new("Keep other runs off the target", Action::Guard(guard.clone()));
        let lock_setup: Vec<_> = plan
            .lock
            .setup
            .iter()
            .map(|statement| Step::new("Make the row that runs lock", Action::Statement(statement.clone())))
            .collect();
        let (inner_lock, outer_lock): (Vec<_>, Vec<_>) =
            plan.lock.attempts.iter().map(guard).partition(|_| plan.lock.transactional);
        let mut counter = Counter::default();
        let mut print = |groups: &[&[Step]], is_counted| {
            groups.iter().copied().flatten().map(|step| self.step(step, is_counted, &mut counter)).collect_vec()
        };
        let mut before = print(&[&outer_lock, &plan.pre_sql], true);
        before.extend(print(&[&lock_setup, &plan.setup, &plan.work_setup], false));
        let body = print(&[&inner_lock, &plan.body], true);
        let after = print(&[&plan.post_sql], false);

        let has_comments = self.format != Format::Statements;
        let spelled = |name: &str| dialect.try_spell(name, &[]);
        let text = sql.render(&format!("script/{template}"), context! {
            before => Value::from(Serde(before)),
            body => Value::from(Serde(body)),
            after => Value::from(Serde(after)),
            settings => Value::from(Serde(&plan.settings)),
            cleanup => plan.cleanup.clone(),
            release => plan.lock.release.clone(),
            use_schema => plan.use_schema.clone(),
            total => counter.counted,
            gated => self.format == Format::Script,
            transaction => self.transaction,
            end => if has_comments { ";" } else { STATEMENT_END },
            note => Value::from_function(move |text: String| if has_comments { format!("{STATEMENT_END}\n{}", comment(&text)) } else { String::new() }),
            name => sql.name(&self.procedure_name()),
            parameters => self.parameters.to_vec(),
            parameter_type => spelled("parameter_type"),
            succeeded => spelled("succeeded"),
            before_step => spelled("before_step"),
            read_only_setting => spelled("read_only_setting"),
        });
        // Templates leave empty lines wherever they skip something; only those before a comment are meant.
        let lines = text.lines().map(str::trim_end).filter(|line| !line.is_empty());
        lines.map(|line| if has_comments && line.ends_with(STATEMENT_END) { "" } else { line }).join("\n")
    }

    fn single(&self) -> String {
        let (sql, dialect) = (self.sql, &self.sql.dialect);
        let (last, guards) = self.plan.body.split_last().expect("a plan has a write");
        let Action::Write(write) = &last.action else {
            unreachable!("a single statement is guards and then one write")
        };
        let inline = |step: &Step| {
            let Action::Guard(guard) = &step.action else {
                unreachable!("a single statement is guards and then one write")
            };
            // A write may read its own table only through a derived table that the server has stored.
            let refusal = sql.scalar(
                &Select::from(sql.derived(&sql.select(&guard.query().limit(1)), "guard")).column("MIN(refusal)"),
            );
            sql.spell("inline_guard", &[&refusal, &sql.text(&format!("rowsync: {}", step.purpose))])
        };
        let hints =
            dialect.try_spell("single_hint", &[]).into_iter().chain(self.hints(last).iter().cloned()).collect_vec();
        dialect
            .try_spell("single_prefix", &[])
            .into_iter()
            .chain([sql.write(&write.only_where(guards.iter().map(inline)), &hints)])
            .join("\n")
    }
}
