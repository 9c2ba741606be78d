//! Asks the server how it would run each step.

use itertools::Itertools;

use super::{Workspace, check::index_advice};
use crate::{
    db::Row,
    error::{Error, Result},
    plan::{Action, Intent, Program, Settings, Step},
    run::{Explained, Report},
    spec::Strategy,
    sql::{Statement, word},
};

pub async fn explain(workspace: &mut Workspace<'_>, sql: &str) -> Result<Vec<Row>> {
    let explain = workspace.printer.expr(&workspace.printer.dialect.spell.explain.of([&word(sql)]));
    workspace.connection().fetch(&explain).await
}

/// The steps that the server can explain before anything has run: those of a count, and the writes that need no work table.
fn explainable(workspace: &Workspace) -> Result<(Program, Vec<Step>)> {
    let counting = workspace.compile(&workspace.settings(Intent::Count))?;
    let direct = workspace.compile(&Settings { strategy: Some(Strategy::Direct), ..workspace.settings(Intent::Run) });
    let is_direct_write = |step: &Step| {
        !step.writes().is_empty() && step.sync.is_some_and(|sync| counting.syncs[sync].strategy == Strategy::Direct)
    };
    let writes = direct
        .into_iter()
        .filter(|program| program.setup.is_empty())
        .flat_map(|program| program.body)
        .filter(is_direct_write);
    let reads = counting.body.iter().filter(|step| matches!(step.action, Action::Guard(_) | Action::Count(_))).cloned();
    let exists = |name| workspace.catalog.tables.get(name).is_some_and(|table| !table.planned);
    let steps = reads
        .chain(writes)
        .filter(|step| step.sync.is_some_and(|sync| workspace.syncs[sync].reads.iter().all(exists)))
        .collect();
    Ok((counting, steps))
}

async fn explain_all(workspace: &mut Workspace<'_>) -> Result<Vec<(Step, Result<Vec<Row>>)>> {
    let (program, steps) = explainable(workspace)?;
    let variables =
        workspace.printer.dialect.spell.variable_table.as_ref().map(|create| Statement::Command(create.of([])));
    let assignments =
        program.body.iter().map(Step::statement).filter(|statement| matches!(statement, Statement::Assign(..)));
    for statement in program.use_schema.iter().cloned().chain(variables).chain(assignments) {
        let sql = workspace.printer.statement(&statement);
        workspace.connection().execute(&sql).await?;
    }
    let mut explained = Vec::new();
    for step in steps {
        let sql = workspace.printer.printing().hints(program.hints(&step)).statement(&step.statement());
        explained.push((step, explain(workspace, &sql).await));
    }
    Ok(explained)
}

pub async fn refused_steps(workspace: &mut Workspace<'_>) -> Result<Vec<Error>> {
    let explained = explain_all(workspace).await?;
    let refused = explained
        .into_iter()
        .filter_map(|(step, outcome)| Some((step.sync?, step.purpose, outcome.err()?)))
        .unique_by(|(sync, ..)| *sync);
    Ok(refused
        .map(|(sync, purpose, cause)| {
            Error::invalid(format!("the server refuses the step \"{purpose}\": {cause}"))
                .at(&workspace.syncs[sync].path)
        })
        .collect())
}

pub async fn add_plans(workspace: &mut Workspace<'_>, report: &mut Report) -> Result<()> {
    for (step, outcome) in explain_all(workspace).await? {
        let plan = match outcome {
            Ok(rows) => describe(&rows).iter().map(|line| workspace.connection().secrets.hide(line)).collect(),
            Err(error) => vec![format!("not explained: {error}")],
        };
        report.syncs[step.sync.unwrap_or_default()].explained.push(Explained { step: step.purpose, plan });
    }
    report.warnings.extend(index_advice(workspace));
    Ok(())
}

/// A plan in one column is text already. Of one in several, the columns that say how rows are found are kept.
fn describe(rows: &[Row]) -> Vec<String> {
    const TELLING: [&str; 6] = ["table", "type", "key", "rows", "Extra", "detail"];
    let names = rows.first().map(|row| row.names.clone()).unwrap_or_default();
    let line = |row: &Row| match &names[..] {
        [_] => row.text(0).to_owned(),
        _ => {
            let telling = names.iter().enumerate().filter(|(_, name)| TELLING.contains(&name.as_str()));
            telling
                .filter_map(|(at, name)| {
                    Some(if name == "detail" {
                        row.get(at)?.to_owned()
                    } else {
                        format!("{name}={}", row.get(at).filter(|value| !value.is_empty())?)
                    })
                })
                .join("  ")
        }
    };
    rows.iter().flat_map(|row| line(row).lines().map(str::to_owned).collect_vec()).collect()
}
