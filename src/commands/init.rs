//! Writes a first spec from the catalog.

use std::rc::Rc;

use itertools::Itertools;

use super::{block_on, server::Server};
use crate::{
    bind::parse_table_name,
    db::Address,
    emit::Printer,
    error::{Error, Result},
    schema::{Catalog, Column, Table, TableName, Wanted, same_name},
    spec::{Mode, Variables},
};

/// Names, without case or underscores, that suggest what a column is for.
const CHANGE_TIMES: [&str; 12] = [
    "updatedat",
    "modifiedat",
    "updated",
    "modified",
    "updatetime",
    "modifytime",
    "lastmodified",
    "lastupdate",
    "lastupdated",
    "gmtmodified",
    "changedat",
    "rowversion",
];
const OPS: [&str; 7] = ["op", "rowsyncop", "operation", "flag", "flagfield", "changetype", "fdlcomparisontype"];
const TRACKED: [(&str, &[&str]); 5] = [
    ("deleted_at", &["deletedat", "deletetime", "removedat", "goneat"]),
    ("deleted_flag", &["deleted", "isdeleted", "delflag", "deleteflag", "isdel"]),
    ("valid_from", &["validfrom", "effectivefrom", "startdate", "since"]),
    ("valid_to", &["validto", "effectiveto", "enddate", "upto"]),
    ("is_current", &["iscurrent", "current", "currentflag"]),
];

/// One side of the spec: a table, or the tables of a schema.
struct Side {
    name: TableName,
    catalog: Catalog,
    table: Option<Rc<Table>>,
    in_schema: Vec<Rc<Table>>,
}

impl Side {
    fn read(written: &str, connect: impl Future<Output = Result<(Server, Printer)>>) -> Result<Self> {
        let name = parse_table_name(written)?;
        let schemas = Vec::from_iter(name.schema.is_empty().then(|| name.name.clone()));
        let wanted = Wanted { tables: vec![name.clone()], schemas, ..Wanted::default() };
        block_on(async {
            let (mut server, printer) = connect.await?;
            let catalog = Catalog::read(&mut server.connection, &printer, &wanted).await?;
            server.connection.close().await;
            let is_listed = |table: &&Rc<Table>| name.schema.is_empty() && table.is_listed_in(&name.name);
            let in_schema = catalog.tables.values().filter(is_listed).cloned().collect();
            Ok(Self { table: catalog.find(&name, &printer.dialect)?, name, catalog, in_schema })
        })
    }
}

/// A commented spec that makes `target` follow `source`. Both are tables, or both are schemas.
pub fn init(url: Option<&str>, source: &str, target: &str, mode: Mode) -> Result<String> {
    init_from(None, url, source, target, mode)
}

/// The same with `source` on the server at `source_url`. The spec does not get its password.
pub fn init_from(
    source_url: Option<&str>,
    url: Option<&str>,
    source: &str,
    target: &str,
    mode: Mode,
) -> Result<String> {
    let from = match source_url {
        Some(written) => Side::read(source, Server::open(Address::of_source(&Variables::default().expand(written)?)?))?,
        None => Side::read(source, Server::connect(url, None))?,
    };
    let to = Side::read(target, Server::connect(url, None))?;
    let mut lines = vec![
        "# Try it with `rowsync check` and `rowsync plan --rows 10`, then `rowsync run`.".to_owned(),
        "defaults:".into(),
        format!("  mode: {mode}"),
        "syncs:".into(),
    ];
    let (sources, targets, schema) = (&from.in_schema, &to.in_schema, &to.name);
    match (&from.table, &to.table) {
        _ if !sources.is_empty() && !targets.is_empty() => {
            let counterpart = |table: &Table, others: &[Rc<Table>]| {
                let alike = others.iter().filter(|other| same_name(&other.name.name, &table.name.name));
                alike.max_by_key(|other| other.name.name == table.name.name).cloned()
            };
            let (pairs, unmatched): (Vec<_>, Vec<_>) = targets
                .iter()
                .filter(|table| !table.is_view)
                .map(|table| counterpart(table, sources).map(|source| (source, table)).ok_or(table))
                .partition_result();
            if pairs.is_empty() {
                return Err(Error::invalid(format!(
                    "the schemas `{source}` and `{target}` have no table name in common"
                )));
            }
            lines.extend(
                pairs
                    .iter()
                    .flat_map(|(from, to)| sync(&from.name.as_written(), &to.name.as_written(), from, to, mode)),
            );
            let only_source =
                sources.iter().filter(|table| !table.is_view && counterpart(table, targets).is_none()).collect_vec();
            for (schema, tables) in
                [(source, only_source), (target, unmatched)].into_iter().filter(|(_, tables)| !tables.is_empty())
            {
                lines.push(comment(
                    "",
                    &format!(
                        "Only in {schema}, so left out: {}",
                        tables.iter().map(|table| &table.name.name).join(", ")
                    ),
                ));
            }
        }
        (_, None) if !sources.is_empty() && schema.schema.is_empty() => {
            lines.insert(3, format!("  create: true  # {target} has no tables yet: each is made with its key alone"));
            for from in sources.iter().filter(|table| !table.is_view) {
                let to = TableName { schema: schema.name.clone(), name: from.name.name.clone() };
                lines.extend(sync(&from.name.as_written(), &to.as_written(), from, &as_created(from), mode));
            }
        }
        (Some(from), Some(to)) => lines.extend(sync(source, target, from, to, mode)),
        (Some(from), None) if targets.is_empty() => {
            lines.extend(sync(source, target, from, &as_created(from), mode));
            lines.push("    create: true  # the target does not exist yet".into());
        }
        (found, _) => {
            let side = if found.is_some() || !sources.is_empty() { &to } else { &from };
            let error = side.catalog.missing(&side.name);
            return Err(Error {
                message: format!(
                    "{}; --source and --target are two tables, or two schemas that hold tables",
                    error.message
                ),
                ..error
            });
        }
    }
    if let Some(written) = source_url {
        let line = format!(
            "source_url: {}  # a password comes from ROWSYNC_SOURCE_PASSWORD",
            yaml(&without_password(written))
        );
        lines.insert(1, line);
    }
    Ok(lines.join("\n") + "\n")
}

/// One that is left to a variable stays.
fn without_password(url: &str) -> String {
    let (scheme, rest) = url.split_inclusive("://").collect_tuple().unwrap_or(("", url));
    let (login, place) = rest.rsplit_once('@').unwrap_or(("", rest));
    let user =
        login.split_once(':').filter(|(_, password)| !password.starts_with("${")).map_or(login, |(user, _)| user);
    let (path, options) = place.split_once('?').unwrap_or((place, ""));
    let options = options.split('&').filter(|option| !option.starts_with("password=")).join("&");
    let (at, mark) = (if login.is_empty() { "" } else { "@" }, if options.is_empty() { "" } else { "?" });
    format!("{scheme}{user}{at}{path}{mark}{options}")
}

/// What `create` makes of a source.
fn as_created(source: &Table) -> Table {
    Table { triggers: Vec::new(), non_transactional: None, ..source.clone() }
}

fn yaml(text: &str) -> String {
    let is_plain = text.chars().all(|c| c.is_alphanumeric() || "_.".contains(c))
        && serde_yaml::from_str::<serde_yaml::Value>(text).is_ok_and(|value| value.is_string());
    if is_plain { text.to_owned() } else { serde_json::json!(text).to_string() }
}

fn list<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    format!("[{}]", names.into_iter().map(|name| yaml(name)).join(", "))
}

fn comment(indent: &str, text: &str) -> String {
    format!("{indent}# {}", text.replace(char::is_control, " "))
}

fn plain(column: &Column) -> String {
    column.name.to_lowercase().replace(['_', ' ', '-'], "")
}

fn sync(source_name: &str, target_name: &str, source: &Table, target: &Table, mode: Mode) -> Vec<String> {
    let mut lines = vec![format!("  - source: {}", yaml(source_name)), format!("    target: {}", yaml(target_name))];
    let mut only_source = source
        .columns
        .iter()
        .filter(|column| target.column(&column.name).is_none() && column.name != "rowsync_n")
        .collect_vec();
    let op = only_source
        .iter()
        .position(|column| mode == Mode::Changes && OPS.contains(&&*plain(column)))
        .map(|at| only_source.remove(at));
    if mode == Mode::Changes {
        lines.push(format!(
            "    op: {}  # the source column that says what to do with each row",
            op.map_or("COLUMN".into(), |column| yaml(&column.name))
        ));
    }
    let mut only_target =
        target.columns.iter().filter(|column| source.column(&column.name).is_none() && !column.generated).collect_vec();
    let mut renamed = Vec::new();
    only_target.retain(|column| match only_source.iter().position(|other| plain(other) == plain(column)) {
        Some(at) => {
            renamed.push((&column.name, &only_source.remove(at).name));
            false
        }
        None => true,
    });
    let is_copied = |name: &String| {
        target.column(name).is_some_and(|column| !column.generated)
            && (source.column(name).is_some() || renamed.iter().any(|(to, _)| *to == name))
    };
    let candidates = target
        .primary_key()
        .into_iter()
        .chain(target.unique_indexes())
        .chain(source.primary_key())
        .chain(source.unique_indexes());
    let key = candidates
        .filter(|index| !index.partial && index.columns.iter().all(is_copied))
        .map(|index| &index.columns)
        .next();
    match key {
        Some(key) => lines.push(format!("    key: {}", list(key))),
        None if mode == Mode::Mirror => lines.push(
            "    mode: reload  # no unique index tells rows apart: name a `key` to write only the differences".into(),
        ),
        None if matches!(mode, Mode::Append | Mode::Reload) => {}
        None => lines.push("    key: []  # no unique index tells rows apart: name the columns that do".into()),
    }
    if !renamed.is_empty() {
        lines.push(format!(
            "    map: {{{}}}",
            renamed.iter().map(|(to, from)| format!("{}: {}", yaml(to), yaml(from))).join(", ")
        ));
    }
    if !only_source.is_empty() {
        lines.push(format!(
            "    exclude: {}  # only in the source",
            list(only_source.iter().map(|column| &column.name))
        ));
    }
    lines.extend(target_notes(target, is_copied));
    let mut tracked = Vec::new();
    for (key, names) in TRACKED.into_iter().filter(|(key, _)| key.starts_with("deleted") != (mode == Mode::History)) {
        let is_time = key != "deleted_flag" && key != "is_current";
        if let Some(at) =
            only_target.iter().position(|column| names.contains(&&*plain(column)) && column.kind.is_dated() == is_time)
        {
            tracked.push(format!("{key}: {}", yaml(&only_target.remove(at).name)));
        }
    }
    match (mode, tracked.join(", ")) {
        (Mode::History, tracked) if tracked.is_empty() => lines
            .push("    track: {valid_from: valid_from, valid_to: valid_to}  # the target needs such columns".into()),
        (Mode::History, tracked) => lines.push(format!("    track: {{{tracked}}}")),
        (_, tracked) if !tracked.is_empty() => {
            lines.push(format!("    # track: {{{tracked}}}  # marks missing rows instead of deleting them"))
        }
        _ => {}
    }
    let mark = source.columns.iter().find(|column| {
        (column.stamped || CHANGE_TIMES.contains(&&*plain(column)))
            && (column.kind.is_dated() || column.kind.is_number())
    });
    lines.extend(mark.filter(|_| key.is_some() && mode != Mode::Reload).map(|column| {
        format!("    # watermark: {}  # compares only the rows changed since the last run", yaml(&column.name))
    }));
    if !only_target.is_empty() {
        let describe = |column: &&Column| {
            format!(
                "{}{}",
                column.name,
                if column.is_required() { " (NOT NULL: needs a value under `map`)" } else { "" }
            )
        };
        lines.push(comment(
            "    ",
            &format!("Only in the target, so left alone: {}", only_target.iter().map(describe).join(", ")),
        ));
    }
    lines
}

/// What the target does by itself that bears on a sync.
fn target_notes(target: &Table, is_copied: impl Fn(&String) -> bool) -> Vec<String> {
    let engine = target.non_transactional.iter();
    let mut notes = engine
        .map(|engine| format!("    allow_non_transactional: true  # {engine} cannot roll back after a failure"))
        .collect_vec();
    for trigger in &target.triggers {
        let (name, columns) = (&trigger.name, trigger.sets.iter().filter(|name| is_copied(name)).join(", "));
        let effect = match trigger.on_update {
            true => "An update that it spoils is refused: to let it decide, list the column under `exclude`",
            false => "rowsync then writes the source's value back",
        };
        notes.extend(
            (!columns.is_empty()).then(|| comment("    ", &format!("The trigger {name} sets {columns}. {effect}"))),
        );
    }
    notes
}
