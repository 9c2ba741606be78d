//! A program as text, in each of the formats of `rowsync sql`. The files in `templates/script/` wrap the steps.

use std::sync::{Arc, Mutex};

use itertools::Itertools;
use minijinja::{Value, context, value::Serde};
use serde::Serialize;

use super::{
    Parameters, Printer,
    layout::{comment, compact, paragraphs},
};
use crate::{
    dialect::{Can, Spelling},
    error::Result,
    plan::{Action, Guard, Program, Step},
    schema::Origin,
    spec::Spec,
    sql::*,
};

/// The shape of printed SQL.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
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

/// Statements that may return rows.
const QUERIES: [&str; 4] = ["select", "with", "call", "analyze"];

pub struct Script<'a> {
    pub printer: &'a Printer,
    pub spec: &'a Spec,
    pub program: &'a Program,
    pub origin: Origin,
    pub format: Format,
    pub transaction: bool,
    /// The variables left open.
    pub parameters: &'a [String],
}

/// A step as a template gets it.
#[derive(Serialize)]
struct Printed {
    kind: &'static str,
    comment: String,
    sql: String,
    /// Its success moves the step counter.
    counted: bool,
    /// The target is wrong if it fails unnoticed.
    is_vital: bool,
    /// It changes rows that outlast the run.
    lasts: bool,
    transactional: bool,
    returns_rows: bool,
    /// For a hook, the statement as one literal.
    literal: Option<String>,
    /// `sql` is a pattern for `format()`.
    is_pattern: bool,
}

/// Numbers the steps, and counts those that a gate waits for.
#[derive(Default)]
struct Counter {
    numbered: usize,
    counted: usize,
}

impl Script<'_> {
    pub fn print(&self) -> Result<String> {
        let dialect = &self.printer.dialect;
        Ok(match self.format {
            Format::Single => format!("{}\n", self.single()),
            Format::Script => format!("{}\n{}", self.header(), paragraphs(&self.wrap(&dialect.script).0)),
            Format::Statements => format!("{:#}\n", serde_json::json!(self.wrap(&dialect.script).1)),
            Format::Procedure => {
                let supported = dialect.require(Can::Procedures, "--format procedure");
                supported.map_err(|error| error.help("use --format script or --format statements"))?;
                let call = comment(&format!("Use: CALL {}({})", self.procedure_name(), self.parameters.join(", ")));
                format!(
                    "{}\n{call}\n{}",
                    self.header(),
                    paragraphs(&self.wrap(&format!("{}_procedure", dialect.script)).0)
                )
            }
        })
    }

    fn procedure_name(&self) -> String {
        self.routine_name("")
    }

    /// The temporary tables to declare again in a function, which undoes all of its writes when it is cancelled.
    /// `None` if there is to be no function.
    fn function_tables(&self, body: &[Printed]) -> Option<Vec<String>> {
        let (dialect, statements) = (&self.printer.dialect, self.program.work_setup.iter().map(Step::statement));
        let is_temporary = |statement: &Statement| matches!(statement, Statement::CreateTable(table) if table.lifetime == Lifetime::Temporary);
        let tables = statements.filter(is_temporary).map(|statement| self.printer.statement(&statement)).collect_vec();
        let is_possible = (tables.is_empty() || dialect.can(Can::TemporaryTablesAnywhere))
            && !body.iter().any(|step| step.kind == "hook" && step.returns_rows)
            && body.iter().any(|step| step.lasts);
        (dialect.can(Can::CancelSkipsHandlers) && is_possible).then_some(tables)
    }

    fn routine_name(&self, ending: &str) -> String {
        let dialect = &self.printer.dialect;
        let mut name = format!("rowsync_{}", self.spec.stem()).replace(|c: char| !c.is_alphanumeric(), "_");
        name.truncate(name.floor_char_boundary(dialect.longest_name - ending.len()));
        dialect.fold(&(name + ending))
    }

    fn next_step(&self, increment: Expr) -> Option<Expr> {
        let next_step = self.printer.dialect.spell.next_step.as_ref().filter(|_| self.format == Format::Script);
        next_step.map(|next_step| next_step.of([&increment]))
    }

    /// A guard as a query that always has one row: the refusal or NULL, and in a script the next count of steps.
    fn verdict(&self, guard: &Guard) -> Select {
        guard.rows.clone().column(call("MIN", [guard.refusal.clone()])).columns(self.next_step(count_all().equals(0)))
    }

    fn parameters_of(&self, step: &Step) -> Parameters<'_> {
        let is_dynamic = || {
            matches!(step.action, Action::Hook { .. })
                || step.statement().has(|item| matches!(item, Item::Expr(Node::Parameter(_))))
        };
        match &self.printer.dialect.spell.parameter {
            _ if self.format != Format::Procedure => Parameters::Placeholders,
            None if is_dynamic() => Parameters::Positions(self.parameters),
            _ => Parameters::Named,
        }
    }

    /// The step's SQL. `gate` holds while all steps before it have succeeded.
    fn sql(&self, step: &Step, gate: Option<Expr>) -> String {
        let (dialect, spell) = (&self.printer.dialect, &self.printer.dialect.spell);
        let printing = self.printer.printing().hints(self.program.hints(step)).parameters(self.parameters_of(step));
        let stores_verdicts = spell.assign_and_count.is_some() || self.format == Format::Procedure;
        match (&step.action, step.statement(), spell.assign_and_count.as_ref().zip(self.next_step(number(1)))) {
            (Action::Guard(guard), ..) if !dialect.can(Can::Variables) => {
                printing.verdict(&self.verdict(guard), Some("rowsync_refusal"))
            }
            (Action::Guard(guard), ..) if stores_verdicts => printing.verdict(&self.verdict(guard), None),
            (_, Statement::Write(write), _) => printing.statement(&Statement::Write(write.only_where(gate))),
            (_, Statement::Assign(variable, query), Some((assign, next_step))) => {
                let query = compact(&printing.statement(&Statement::Query(query.column(next_step).into())));
                self.printer.expr(&assign.of([&word(variable.name), &word(query)]))
            }
            (_, statement, _) => printing.statement(&statement),
        }
    }

    fn comment(&self, step: &Step, number: usize) -> String {
        let label = match &step.action {
            Action::Guard(_) => "Guard: ",
            _ if step.writes().iter().any(Write::deletes) => "DESTRUCTIVE: ",
            _ if !step.writes().is_empty() => "WRITE: ",
            _ => "",
        };
        let syncs = &self.program.syncs;
        let sync = step.sync.filter(|_| syncs.len() > 1).map(|sync| format!("[{}] ", syncs[sync].name));
        format!("{number}. {label}{}{}", sync.unwrap_or_default(), step.purpose)
    }

    fn step(&self, step: &Step, is_counted: bool, counter: &mut Counter) -> Printed {
        let dialect = &self.printer.dialect;
        let gate = dialect
            .spell
            .gate
            .as_ref()
            .filter(|_| self.format == Format::Script)
            .map(|gate| gate.of([&number(counter.counted)]));
        let (kind, returns_rows, transactional) = match &step.action {
            Action::Guard(_) => ("guard", true, true),
            Action::Hook { verb, .. } => ("hook", QUERIES.contains(&verb.as_str()), !step.stands_alone()),
            Action::Execute(Statement::Assign(..)) => ("assign", true, true),
            action => ("statement", matches!(action, Action::Execute(Statement::Query(_))), true),
        };
        let is_judged = !(kind == "hook" && returns_rows && dialect.can(Can::JudgesByRowCount));
        let counted = is_counted && gate.is_some() && is_judged;
        counter.counted += usize::from(counted);
        counter.numbered += 1;
        let sql = self.sql(step, gate);
        Printed {
            kind,
            comment: self.comment(step, counter.numbered),
            literal: (kind == "hook").then(|| text_literal(&sql.replace('\n', " "), dialect)),
            sql,
            counted,
            is_vital: !step.writes().is_empty() || matches!(step.action, Action::Fill(..)),
            lasts: !step.writes().is_empty() || matches!(step.action, Action::Record(_) | Action::Hook { .. }),
            transactional,
            returns_rows,
            is_pattern: matches!(self.parameters_of(step), Parameters::Positions(_)),
        }
    }

    /// The steps before the transaction, inside it and after it, and how many of them are counted.
    fn phases(&self) -> ([Vec<Printed>; 3], usize) {
        let (program, lock) = (self.program, &self.program.lock);
        let lock_setup = lock
            .setup
            .iter()
            .map(|statement| Step::execute("Make the row that runs lock", statement.clone()))
            .collect_vec();
        let attempts = lock.attempts.iter().map(|attempt| attempt.clone().step("Keep other runs off the target"));
        let (inner_lock, outer_lock): (Vec<_>, Vec<_>) = attempts.partition(|_| lock.is_transactional);
        let mut counter = Counter::default();
        let mut print = |groups: &[&[Step]], is_counted| {
            groups.iter().copied().flatten().map(|step| self.step(step, is_counted, &mut counter)).collect_vec()
        };
        let mut before = print(&[&outer_lock, &program.pre_sql], true);
        before.extend(print(&[&lock_setup, &program.setup, &program.work_setup], false));
        let body = print(&[&inner_lock, &program.body], true);
        let after = print(&[&program.post_sql], false);
        ([before, body, after], counter.counted)
    }

    /// The text of a wrapper, and each statement that it sends.
    fn wrap(&self, template: &str) -> (String, Vec<String>) {
        let (printer, program, spell) = (self.printer, self.program, &self.printer.dialect.spell);
        let (phases, total) = self.phases();
        // A dollar quote ends only at its own tag, which a quoted name could hold.
        let mut tag = "rowsync".to_owned();
        while phases.iter().flatten().any(|step| step.sql.contains(&format!("${tag}"))) {
            tag.push('x');
        }
        let function_tables = self.function_tables(&phases[1]);
        let first_write = phases[1].iter().position(|step| step.lasts);
        let [before, body, after] = phases.map(|steps| Value::from(Serde(steps)));
        let printed =
            |statements: &[Statement]| statements.iter().map(|statement| printer.statement(statement)).collect_vec();
        let spelled = |spelling: &Option<Spelling<0>>| spelling.as_ref().map(|spelling| spelling.text().to_owned());
        let sent = Arc::new(Mutex::new(Vec::new()));
        let outbox = sent.clone();
        let send = move |statement: String| {
            let statement = statement.lines().map(str::trim_end).filter(|line| !line.is_empty()).join("\n");
            outbox.lock().into_iter().for_each(|mut sent| sent.push(statement.clone()));
            format!("{statement};")
        };
        let has_comments = self.format != Format::Statements;
        let values = context! {
            before, body, after, total, tag, function_tables, first_write,
            writes_name => quoted_name(&self.routine_name("_writes"), &printer.dialect),
            settings => Value::from(Serde(&program.settings)),
            cleanup => printed(&program.cleanup),
            release => printed(&program.lock.release),
            use_schema => program.use_schema.as_ref().map(|statement| printer.statement(statement)),
            gated => self.format == Format::Script,
            transaction => self.transaction,
            send => Value::from_function(send),
            note => Value::from_function(move |text: String| if has_comments { comment(&text) } else { String::new() }),
            name => quoted_name(&self.procedure_name(), &printer.dialect),
            parameters => self.parameters.to_vec(),
            parameter_type => spelled(&spell.parameter_type),
            doubts => spell.is_in_doubt.is_some(),
            succeeded => spelled(&spell.succeeded),
            before_step => spelled(&spell.before_step),
            read_only_setting => spelled(&spell.read_only_setting),
        };
        let text = printer.render(&format!("script/{template}"), values);
        (text, sent.lock().map(|sent| sent.clone()).unwrap_or_default())
    }
}
