//! What a saved plan holds a run to, besides the digests of its changes. The file is a released format.

use std::{collections::BTreeMap, path::Path};

use indexmap::IndexMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Options, Workspace};
use crate::{
    db::HIDDEN,
    error::{Error, Result},
    run::{Approved, stale},
    schema::{Column, ForeignKey, Rule, Table},
    spec::{Spec, Strategy, read_text, short_hash},
    sql::Select,
};

const FORMAT: u64 = 1;
const MAX_BYTES: usize = 256 << 20;

#[derive(Serialize, Deserialize)]
pub struct Terms {
    format_version: u64,
    pub server: SavedServer,
    pub spec: SavedSpec,
    pub options: SavedOptions,
    /// A hash for each part of each table.
    tables: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
pub struct SavedServer {
    engine: String,
    address: String,
    id: String,
}

#[derive(Serialize, Deserialize)]
pub struct SavedSpec {
    name: String,
    sha256: String,
}

#[derive(Serialize, Deserialize)]
pub struct SavedOptions {
    only: Vec<String>,
    /// Those of the command line.
    vars: IndexMap<String, String>,
    full_refresh: bool,
    allow_mass_delete: bool,
    strategy: Option<Strategy>,
}

/// The part of the file that a run reads.
#[derive(Deserialize)]
pub struct SavedPlan {
    #[serde(flatten)]
    terms: Terms,
    pub syncs: Vec<Approved>,
}

impl SavedOptions {
    fn of(spec: &Spec, options: &Options) -> Self {
        let shown =
            |(name, value): &(String, String)| (name.clone(), if spec.is_secret(name) { HIDDEN } else { value }.into());
        Self {
            only: options.only.iter().cloned().sorted().dedup().collect(),
            vars: options.vars.iter().map(shown).collect(),
            full_refresh: options.full_refresh,
            allow_mass_delete: options.allow_mass_delete,
            strategy: options.strategy,
        }
    }
}

async fn server_of(workspace: &mut Workspace<'_>) -> Result<SavedServer> {
    let (printer, dialect) = (&workspace.printer, &workspace.printer.dialect);
    let identity = dialect.spell.server_identity.iter().map(|identity| identity.of([]));
    let (engine, query) = (dialect.title.clone(), printer.select(&Select::default().columns(identity)));
    let id = workspace.connection().fetch_one(&query).await?.unwrap_or_default();
    let address = workspace.server.iter().map(|server| server.address.label.as_str()).collect();
    Ok(SavedServer { engine, address, id })
}

fn table_parts(workspace: &Workspace, table: &Table) -> [(&'static str, Vec<String>); 4] {
    let column = |column: &Column| {
        let flags = [column.refuses_null, column.generated, column.numbered, column.stamped].map(u8::from);
        let default = column.default.as_ref().and_then(|default| default.sql());
        let texts = [Some(&*column.name), Some(&column.declared), column.collation.as_deref(), default];
        format!("{} {}", texts.map(Option::unwrap_or_default).join("\t"), flags.iter().join(""))
    };
    let rule = |rule| match rule {
        Rule::NoAction | Rule::Restrict => "forbid",
        Rule::Cascade => "cascade",
        Rule::Detach => "detach",
    };
    let key = |key: &ForeignKey| {
        let (columns, referenced) = (key.columns.join(","), key.referenced.join(","));
        format!("{} {columns} {} {referenced} {} {}", key.child, key.parent, rule(key.on_delete), rule(key.on_update))
    };
    let keys = &workspace.catalog.foreign_keys;
    let triggers = table.triggers.iter().map(|trigger| {
        let events = [trigger.on_insert, trigger.on_update, trigger.on_delete].map(u8::from);
        format!("{} {} {} {}", trigger.name, events.iter().join(""), trigger.sets.join(","), trigger.writes.join(","))
    });
    [
        ("columns", table.columns.iter().map(column).collect()),
        ("unique indexes", table.unique_indexes().map(|index| index.columns.join(",")).sorted().collect()),
        ("foreign keys", keys.of(&table.name).chain(keys.to(&table.name)).map(key).sorted().collect()),
        ("triggers", triggers.sorted().collect()),
    ]
}

fn table_hashes(workspace: &Workspace) -> BTreeMap<String, String> {
    let catalog = &workspace.catalog;
    let targets = || workspace.syncs.iter().flat_map(|sync| &sync.target.tables).map(|table| &table.name);
    let used =
        workspace.syncs.iter().flat_map(|sync| &sync.reads).chain(catalog.foreign_keys.descend(targets(), |_| true));
    let tables = used.chain(targets()).unique().filter_map(|name| catalog.tables.get(name));
    let tables = tables.filter(|table| !table.is_landing());
    let hashes = |table: &Table| {
        table_parts(workspace, table)
            .map(|(part, lines)| (format!("{part} of {}", table.name), short_hash(&lines.join("\n"), 32)))
    };
    let landings = workspace.syncs.iter().filter_map(|sync| Some((sync, &sync.source.landing.as_ref()?.outside)));
    let origins =
        landings.map(|(sync, outside)| (format!("source of {}", sync.table().name), short_hash(&outside.label(), 32)));
    tables.flat_map(|table| hashes(table)).chain(origins).collect()
}

impl Terms {
    pub async fn of(workspace: &mut Workspace<'_>) -> Result<Self> {
        let spec = workspace.spec;
        Ok(Self {
            format_version: FORMAT,
            server: server_of(workspace).await?,
            spec: SavedSpec { name: spec.stem(), sha256: spec.whole_hash() },
            options: SavedOptions::of(spec, workspace.options),
            tables: table_hashes(workspace),
        })
    }
}

impl SavedPlan {
    pub fn load(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format_version: u64,
        }
        let text = read_text(path, MAX_BYTES)?;
        let text = text.trim_start_matches('\u{feff}');
        let unreadable = |cause| {
            Error::invalid(format!("{} is not a saved plan: {cause}", path.display()))
                .help("`rowsync plan --out` saves one")
        };
        match serde_json::from_str::<Version>(text).map_err(unreadable)?.format_version {
            FORMAT => serde_json::from_str(text).map_err(unreadable),
            other => Err(Error::invalid(format!("{} has format {other}, which a newer rowsync reads", path.display()))),
        }
    }

    /// `given`, completed by the options that the plan was made with.
    pub fn options(&self, spec: &Spec, given: &Options) -> Result<Options> {
        let saved = &self.terms.options;
        if spec.whole_hash() != self.terms.spec.sha256 {
            return Err(stale("the spec has been edited since, or is another one"));
        }
        let mut options = given.clone();
        let is_missing = |name: &String| !spec.is_secret(name) && given.vars.iter().all(|(own, _)| own != name);
        options.vars.extend(saved.vars.clone().into_iter().filter(|(name, _)| is_missing(name)));
        options.only.extend(saved.only.iter().filter(|_| given.only.is_empty()).cloned());
        options.full_refresh |= saved.full_refresh;
        options.allow_mass_delete |= saved.allow_mass_delete;
        options.strategy = given.strategy.or(saved.strategy);
        let now = SavedOptions::of(spec, &options);
        // A password can differ, and the digests show if a secret has any effect.
        let is_other =
            |(name, value): &(&String, &String)| !spec.is_secret(name) && saved.vars.get(*name) != Some(value);
        let differences = [
            now.vars.iter().find(is_other).map(|(name, _)| format!("--var {name}")),
            (now.only != saved.only).then(|| "--only".into()),
            (now.full_refresh != saved.full_refresh).then(|| "--full-refresh".into()),
            (now.allow_mass_delete != saved.allow_mass_delete).then(|| "--allow-mass-delete".into()),
        ];
        match differences.into_iter().flatten().next() {
            Some(option) => Err(stale(format!("it was not made with this {option}"))),
            None => Ok(options),
        }
    }

    pub async fn check_server(&self, workspace: &mut Workspace<'_>) -> Result<()> {
        let (then, now) = (&self.terms.server, server_of(workspace).await?);
        if (&then.engine, &then.id) == (&now.engine, &now.id) {
            return Ok(());
        }
        Err(stale(format!(
            "it is for another server or database: {} ({}), and not {} ({})",
            then.address, then.id, now.address, now.id
        )))
    }

    pub fn check_tables(&self, workspace: &Workspace) -> Result<()> {
        let (then, now) = (&self.terms.tables, table_hashes(workspace));
        if let Some(part) = then.keys().chain(now.keys()).find(|part| then.get(*part) != now.get(*part)) {
            return Err(stale(format!("a table has changed: the {part}")));
        }
        let is_same = workspace.syncs.iter().map(|sync| &sync.name).eq(self.syncs.iter().map(|sync| &sync.name));
        if is_same { Ok(()) } else { Err(stale("it has other syncs")) }
    }
}
