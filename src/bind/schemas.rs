//! `source: prod.*`: one sync for each table of a schema.

use itertools::Itertools;
use wildmatch::WildMatch;

use super::names::listed_tables;
use crate::{
    error::{At, Error, Result, bail},
    schema::{Catalog, TableName, same_name},
    spec::{Document, Short, SourceSpec, SyncSpec, TargetSpec, Text, Variables},
};

/// A sync of the spec that stands for several. An empty schema is the connection's own.
pub struct WholeSchema<'a> {
    spec: &'a SyncSpec,
    pub source: String,
    target: String,
}

fn named_tables(sync: &SyncSpec, variables: &Variables) -> [Vec<TableName>; 2] {
    let source = sync.source.as_ref().map(|source| (&source.table, &source.tables));
    let target = sync.target.as_ref().map(|target| (&target.table, &target.tables));
    [source, target].map(|side| {
        let listed = side.and_then(|(table, tables)| listed_tables(table.as_ref(), tables.as_ref(), variables).ok());
        listed.into_iter().flatten().map(|(_, name)| name).collect()
    })
}

pub fn whole_schema<'a>(spec: &'a SyncSpec, variables: &Variables) -> Result<Option<WholeSchema<'a>>> {
    let schema_of = |tables: Vec<TableName>| {
        tables.into_iter().exactly_one().ok().filter(|table| table.name == "*").map(|table| table.schema)
    };
    match named_tables(spec, variables).map(schema_of) {
        [None, None] if spec.except.is_empty() => Ok(None),
        [None, None] => {
            bail!("except", "`except` leaves tables out of a `source` such as prod.*"; "columns go under `exclude`")
        }
        [Some(_), Some(_)] if spec.name.is_some() => {
            bail!("name", "the syncs of a whole schema are named for their tables")
        }
        [Some(source), Some(target)] => Ok(Some(WholeSchema { spec, source, target })),
        _ => bail!("target", "a whole schema needs one on both sides"; "write source: prod.* and target: stage.*"),
    }
}

impl WholeSchema<'_> {
    /// Whether another sync reads `table`, or writes its counterpart.
    fn is_taken(&self, table: &TableName, document: &Document, variables: &Variables) -> bool {
        let is_among = |named: &[TableName], schema: &str| {
            let is_in_schema =
                |other: &TableName| other.schema.is_empty() || schema.is_empty() || same_name(&other.schema, schema);
            named.iter().any(|other| same_name(&other.name, &table.name) && is_in_schema(other))
        };
        document.syncs.iter().any(|other| {
            let [sources, targets] = named_tables(other, variables);
            other.source_url == self.spec.source_url && is_among(&sources, &table.schema)
                || is_among(&targets, &self.target)
        })
    }

    /// `catalog` has the tables of the source's schema.
    pub fn syncs(&self, catalog: &Catalog, document: &Document, variables: &Variables) -> Result<Vec<SyncSpec>> {
        let schema = catalog.search_path.first().filter(|_| self.source.is_empty()).unwrap_or(&self.source);
        let tables = catalog.tables.values().filter(|table| table.is_listed_in(schema) && !table.is_view);
        let mut tables = tables.map(|table| &table.name).sorted().collect_vec();
        if tables.is_empty() {
            bail!("source", "there is no table in `{schema}` that this account can see");
        }
        let names = tables.iter().map(|table| table.name.as_str()).collect_vec();
        for (at, pattern) in self.spec.except.iter().enumerate() {
            let bare = pattern.strip_prefix(&format!("{schema}.")).unwrap_or(pattern);
            let glob = WildMatch::new_case_insensitive(bare);
            // A misspelt name would let its table through.
            if !bare.contains(['*', '?']) && !names.iter().any(|name| glob.matches(name)) {
                let error = Error::invalid(format!("there is no table `{bare}` in `{schema}` to leave out"));
                return Err(error.suggest(bare, names)).at(format!("except[{at}]"));
            }
            tables.retain(|table| !glob.matches(&table.name));
        }
        tables.retain(|table| !self.is_taken(table, document, variables));
        Ok(tables.into_iter().map(|table| self.sync_of(table)).collect())
    }

    fn sync_of(&self, table: &TableName) -> SyncSpec {
        let in_schema =
            |schema: &String| Some(Text(TableName { schema: schema.clone(), name: table.name.clone() }.as_written()));
        let mut sync = self.spec.clone();
        sync.source =
            sync.source.map(|source| Short(SourceSpec { table: in_schema(&self.source), tables: None, ..source.0 }));
        sync.target =
            sync.target.map(|target| Short(TargetSpec { table: in_schema(&self.target), tables: None, ..target.0 }));
        sync.schema_mask = std::mem::take(&mut sync.mask);
        sync.except = Default::default();
        sync
    }
}
