//! Asks the server whether the account has the rights that a program needs, without changing anything.

use itertools::Itertools;

use super::Workspace;
use crate::{
    dialect::Dialect,
    error::{Error, Result},
    plan::{Creation, Program, Right},
    schema::Table,
    sql::*,
};

/// A statement that needs `right` on `table` and touches no row.
fn probe(table: &Table, right: Right) -> Option<Statement> {
    let (row, never) = (RowId::fresh("t"), vec![any([])]);
    let name = &table.columns.iter().find(|column| !column.generated && !column.always_numbered)?.name;
    let same = vec![Assignment::new(name, row.column(name))];
    let (rows, touched) =
        (table.aliased(row).rows().filter(never.clone()), Touched::matching(table.reference(), row, never));
    Some(match right {
        Right::Select => Statement::Query(rows.column(row.column(name)).into()),
        Right::Insert => Statement::Write(Insert::new(&table.name, same, rows).into()),
        Right::Update => Statement::Write(touched.update(same)),
        Right::Delete => Statement::Write(touched.delete()),
    })
}

async fn account(workspace: &mut Workspace<'_>) -> Result<Option<String>> {
    let Some(query) = workspace.printer.dialect.spell.account.clone() else { return Ok(None) };
    workspace.connection().fetch_one(query.text()).await
}

fn grant_on(table: &TableName, rights: &str, account: &str, dialect: &Dialect) -> String {
    let name = [&table.schema, &table.name].map(|part| quoted_name(part, dialect)).join(".");
    format!("GRANT {rights} ON {name} TO {account};")
}

/// The statements that give this account all that the program needs.
pub async fn grants(workspace: &mut Workspace<'_>, program: &Program) -> Result<Vec<String>> {
    let Some(account) = account(workspace).await? else { return Ok(Vec::new()) };
    let spell = workspace.printer.dialect.spell.clone();
    let database = spell.current_database.map(|name| workspace.printer.select(&Select::value(name.of([]))));
    let database = match database {
        Some(query) => workspace.connection().fetch_one(&query).await?,
        None => None,
    };
    let (printer, to) = (&workspace.printer, word(&account));
    let existing = program.rights.iter().filter(|(table, _)| workspace.catalog.has(table)).chunk_by(|(table, _)| table);
    let on_table = |(table, rights): (&TableName, _)| {
        grant_on(
            table,
            &Iterator::map(rights, |(_, right): &(TableName, Right)| right).join(", "),
            &account,
            &printer.dialect,
        )
    };
    let on_tables = existing.into_iter().map(on_table).collect_vec();
    let on_schemas = program.creates.iter().filter_map(|(schema, creation)| match creation {
        Creation::Temporary => {
            let names = [schema, database.as_ref().unwrap_or(schema)].map(|name| identifier(name));
            Some(spell.grant_temporary.as_ref()?.of([&names[0], &names[1], &to]))
        }
        _ => Some(spell.grant_create.as_ref()?.of([&identifier(schema), &to])),
    });
    let on_sequences = program
        .sequences
        .iter()
        .filter_map(|schema| Some(spell.grant_sequences.as_ref()?.of([&identifier(schema), &to])));
    let spelled = on_schemas.chain(on_sequences).map(|grant| format!("{};", printer.expr(&grant)));
    Ok(on_tables.into_iter().chain(spelled).unique().collect())
}

/// An error for each table or schema on which rights are missing, with the GRANT that gives them.
pub async fn missing(workspace: &mut Workspace<'_>, program: &Program) -> Result<Vec<Error>> {
    let Some(account) = account(workspace).await? else { return Ok(Vec::new()) };
    if let Some(use_schema) = program.use_schema.as_ref().map(|statement| workspace.printer.statement(statement)) {
        workspace.connection().execute(&use_schema).await?;
    }
    let mut missing = Vec::new();
    for (name, right) in &program.rights {
        let table = workspace.catalog.tables.get(name).filter(|table| !table.planned);
        let Some(statement) = table.and_then(|table| probe(table, *right)) else { continue };
        let outcome = super::explain::explain(workspace, &workspace.printer.statement(&statement)).await;
        if outcome.is_err_and(|error| error.has_code_in(&workspace.printer.dialect.errors.denied)) {
            missing.push((name, right));
        }
    }
    let barred_schema = barred_schema(workspace, program).await;
    let (printer, dialect) = (&workspace.printer, &workspace.printer.dialect);
    let on_tables = missing.chunk_by(|a, b| a.0 == b.0).map(|rights| {
        let (table, rights) = (rights[0].0, rights.iter().map(|(_, right)| right).join(", "));
        Error::invalid(format!("this account lacks {rights} on {}", table.label(&printer.home)))
            .help(grant_on(table, &rights, &account, dialect))
    });
    let on_schema = barred_schema.zip(dialect.spell.grant_create.as_ref()).map(|(schema, grant)| {
        let grant = printer.expr(&grant.of([&identifier(schema), &word(&account)]));
        Error::invalid(format!("this account may not create the tables that rowsync needs in {schema}"))
            .help(format!("{grant};"))
    });
    Ok(on_tables.chain(on_schema).collect())
}

/// The first schema in which the account may not make the tables that the program needs.
pub async fn barred_schema<'p>(workspace: &mut Workspace<'_>, program: &'p Program) -> Option<&'p str> {
    for (schema, creation) in &program.creates {
        let (printer, spell) = (&workspace.printer, &workspace.printer.dialect.spell);
        let probes = match creation {
            Creation::Temporary => vec![&spell.may_create_temporary],
            Creation::Lasting => vec![&spell.may_create],
            Creation::Work => vec![&spell.may_create, &spell.may_drop],
        };
        for query in probes
            .into_iter()
            .flatten()
            .map(|probe| printer.expr(&probe.of([&identifier(schema), &text(schema)])))
            .collect_vec()
        {
            let is_barred = match workspace.connection().fetch(&query).await {
                Ok(rows) => rows.first().is_some_and(|row| !row.flag(0)),
                Err(error) => error.has_code_in(&workspace.printer.dialect.errors.denied),
            };
            if is_barred {
                return Some(schema);
            }
        }
    }
    None
}
