//! Asks the server how it would run each step.

use itertools::Itertools;

use super::{Session, check::index_advice};
use crate::{
    error::{Error, Result},
    plan::{Action, Intent, Plan, Settings, Split, Step},
    run::{Explained, Report, Row},
    spec::Strategy,
};

/// The steps that the server can explain before anything has run: those of a count, and the writes where they need no work table.
fn explainable(session: &Session) -> Result<(Plan, Vec<Step>)> {
    let counting = session.plan(&session.settings(Intent::Count))?;
    let direct = session
        .plan(&Settings { strategy: Some(Strategy::Direct), ..session.settings(Intent::Run) })
        .ok()
        .filter(|plan| plan.setup.is_empty());
    let is_direct = |step: &Step| {
        step.changes.is_some() && step.sync.is_some_and(|sync| counting.syncs[sync].strategy == Strategy::Direct)
    };
    let writes: Vec<_> = direct.into_iter().flat_map(|plan| plan.body).filter(is_direct).collect();
    let reads = counting.body.iter().filter(|step| matches!(step.action, Action::Guard(_) | Action::Scan(_))).cloned();
    let is_ready = |step: &Step| {
        step.sync.is_some_and(|sync| {
            !session.jobs[sync]
                .reads
                .iter()
                .any(|name| session.catalog.tables.get(name).is_none_or(|table| table.planned))
        })
    };
    let steps = reads.chain(writes).filter(is_ready).collect();
    Ok((counting, steps))
}

async fn explain_all(session: &mut Session<'_>) -> Result<Vec<(Step, Result<Vec<Row>>)>> {
    let (plan, steps) = explainable(session)?;
    let variables = session.sql.dialect.try_spell("variable_table", &[]);
    let assignments = plan
        .body
        .iter()
        .filter(|step| matches!(step.action, Action::Assign { .. }))
        .map(|step| step.sql(&session.sql, &[]));
    for statement in plan.use_schema.iter().cloned().chain(variables).chain(assignments).collect_vec() {
        session.connection().execute(&statement).await?;
    }
    let mut explained = Vec::new();
    for step in steps {
        let sql = &session.sql;
        let statement = Split::fill(&step.sql(sql, &plan.syncs[step.sync.unwrap_or_default()].hints), |columns| {
            format!("{} IS NOT NULL", columns[0])
        });
        let explain = sql.spell("explain", &[&statement]);
        explained.push((step, session.connection().fetch(&explain).await));
    }
    Ok(explained)
}

pub async fn refused_steps(session: &mut Session<'_>) -> Result<Vec<Error>> {
    let explained = explain_all(session).await?;
    let refused = explained
        .into_iter()
        .filter_map(|(step, outcome)| Some((step.sync?, step.purpose, outcome.err()?)))
        .unique_by(|(sync, ..)| *sync);
    Ok(refused
        .map(|(sync, purpose, cause)| {
            Error::invalid(format!("the server refuses the step \"{purpose}\": {cause}")).at(&session.jobs[sync].path)
        })
        .collect())
}

pub async fn add_plans(session: &mut Session<'_>, report: &mut Report) -> Result<()> {
    for (step, outcome) in explain_all(session).await? {
        let plan = match outcome {
            Ok(rows) => describe(&rows),
            Err(error) => vec![format!("not explained: {error}")],
        };
        report.syncs[step.sync.unwrap_or_default()].explained.push(Explained { step: step.purpose, plan });
    }
    report.warnings.extend(index_advice(session));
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
