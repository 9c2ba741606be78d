//! A program as text, in each of the formats of `rowsync sql`. The files in `templates/script/` wrap the steps.

use std::sync::{Arc, Mutex};

use itertools::Itertools;
use minijinja::{Value, context, value::Serde};
use serde::Serialize;

use super::{
    Parameters, Printer,
    layout::{comment, fold, paragraphs},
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
    /// Only INSERT, UPDATE, DELETE and MERGE, for review platforms
    Plain,
    /// The guards as queries, which return no row when all is well
    Checks,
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
    is_outlined: bool,
    /// It changes rows that outlast the run.
    lasts: bool,
    transactional: bool,
    returns_rows: bool,
    /// For a hook, the statement as one literal.
    literal: Option<String>,
    /// `sql` is a pattern for `format()`.
    is_pattern: bool,
}

/// The steps inside one of the wrappers.
struct Wrapped {
    text: String,
    /// Each that it sends.
    statements: Vec<String>,
    /// The comments of the steps that change the user's rows.
    outline: Vec<String>,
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
            Format::Plain => self.plain(),
            Format::Checks => self.checks(),
            Format::Script => {
                let wrapped = self.wrap(&dialect.script);
                format!("{}\n{}", self.header(&wrapped.outline), paragraphs(&wrapped.text))
            }
            Format::Statements => format!("{:#}\n", serde_json::json!(self.wrap(&dialect.script).statements)),
            Format::Procedure => {
                let supported = dialect.require(Can::Procedures, "--format procedure");
                supported.map_err(|error| error.help("use --format script or --format statements"))?;
                let call = comment(&format!("Use: CALL {}({})", self.procedure_name(), self.parameters.join(", ")));
                let wrapped = self.wrap(&format!("{}_procedure", dialect.script));
                format!("{}\n{call}\n{}", self.header(&wrapped.outline), paragraphs(&wrapped.text))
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
        let has_session_variables = spell.raise_refusal.is_some() && self.format != Format::Procedure;
        let counter = if gate.is_some() { ", @rowsync_step" } else { "" };
        let stored = |name: &str| format!("@rowsync_{name}{counter}");
        match (&step.action, step.statement()) {
            (Action::Guard(guard), ..) if !dialect.can(Can::Variables) => {
                printing.verdict(&self.verdict(guard), Some("rowsync_refusal"))
            }
            (Action::Guard(guard), _) if self.format == Format::Procedure => {
                printing.verdict(&self.verdict(guard), None)
            }
            (Action::Guard(guard), _) if has_session_variables => {
                printing.stored_in(&self.verdict(guard), &stored("refusal"))
            }
            (Action::Report(rows), _) => printing.statement(&Statement::Query(rows.clone().filter(gate).into())),
            (_, Statement::Write(write)) => printing.statement(&Statement::Write(write.only_where(gate))),
            (_, Statement::Assign(variable, query)) if has_session_variables => {
                printing.stored_in(&query.columns(self.next_step(number(1))), &stored(&variable.name))
            }
            (_, statement) => printing.statement(&statement),
        }
    }

    pub(super) fn comment(&self, step: &Step, number: usize) -> String {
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
        let counted = is_counted && gate.is_some() && is_judged && !matches!(step.action, Action::Report(_));
        counter.counted += usize::from(counted);
        counter.numbered += 1;
        let sql = fold(&self.sql(step, gate), &dialect.lexicon);
        Printed {
            kind,
            comment: self.comment(step, counter.numbered),
            literal: (kind == "hook").then(|| text_literal(&sql.replace('\n', " "), dialect)),
            sql,
            counted,
            is_vital: !step.writes().is_empty() || matches!(step.action, Action::Fill(..)),
            is_outlined: !step.writes().is_empty() || kind == "hook",
            lasts: !step.writes().is_empty() || matches!(step.action, Action::Record(_) | Action::Hook { .. }),
            transactional,
            returns_rows,
            is_pattern: matches!(self.parameters_of(step), Parameters::Positions(_)),
        }
    }

    /// The opening, the steps before the transaction, inside it and after it, and how many of them are counted.
    fn phases(&self) -> ([Vec<Printed>; 4], usize) {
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
        let opening = print(&[&program.opening], false);
        let mut before = print(&[&outer_lock, &program.pre_sql], true);
        before.extend(print(&[&lock_setup, &program.setup, &program.work_setup], false));
        let body = print(&[&inner_lock, &program.body], true);
        let after = print(&[&program.post_sql], false);
        ([opening, before, body, after], counter.counted)
    }

    fn wrap(&self, template: &str) -> Wrapped {
        let (printer, program, spell) = (self.printer, self.program, &self.printer.dialect.spell);
        let (phases, total) = self.phases();
        // A dollar quote ends only at its own tag, which a quoted name could hold.
        let mut tag = "rowsync".to_owned();
        while phases.iter().flatten().any(|step| step.sql.contains(&format!("${tag}"))) {
            tag.push('x');
        }
        let function_tables = self.function_tables(&phases[2]);
        let first_write = phases[2].iter().position(|step| step.lasts);
        let outline =
            phases.iter().flatten().filter(|step| step.is_outlined).map(|step| step.comment.clone()).collect();
        let [opening, before, body, after] = phases.map(|steps| Value::from(Serde(steps)));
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
            opening, before, body, after, total, tag, function_tables, first_write,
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
            raise_refusal => spelled(&spell.raise_refusal).map(|raise| fold(&raise, &printer.dialect.lexicon)),
            succeeded => spelled(&spell.succeeded),
            before_step => spelled(&spell.before_step),
            read_only_setting => spelled(&spell.read_only_setting),
        };
        let text = printer.render(&format!("script/{template}"), values);
        Wrapped { text, statements: sent.lock().map(|sent| sent.clone()).unwrap_or_default(), outline }
    }
}
