//! The parts of the catalog that a program rests on.

use std::collections::{BTreeMap, BTreeSet};

use super::{Context, links::Cascade};
use crate::{
    bind::BoundSync,
    schema::{Origin, Table},
    spec::NewColumns,
    sql::{Expr, TableName},
};

/// One schema's share.
pub struct Watched {
    pub schema: String,
    /// The schema's name as a value.
    pub name: Expr,
    /// The tables whose columns and unique indexes matter, and for each whether any new column would.
    pub tables: BTreeMap<String, bool>,
    /// The columns that matter in the other tables.
    pub columns: BTreeSet<String>,
    /// Their triggers matter, and their foreign keys.
    pub targets: BTreeSet<String>,
    /// The foreign keys to them matter.
    pub parents: BTreeSet<String>,
}

struct Schemas<'a>(&'a Context<'a>, BTreeMap<String, Watched>);

impl Schemas<'_> {
    fn of(&mut self, table: &TableName) -> &mut Watched {
        self.1.entry(table.schema.clone()).or_insert_with(|| Watched {
            schema: table.schema.clone(),
            name: self.0.schema_of(table),
            tables: BTreeMap::new(),
            columns: BTreeSet::new(),
            targets: BTreeSet::new(),
            parents: BTreeSet::new(),
        })
    }

    /// `also` are the columns that would matter if the table got them. Without it, any would.
    fn watch(&mut self, table: &Table, also: Option<Vec<String>>) {
        let cx = self.0;
        let is_altered = cx.writers(&table.name).iter().any(|&writer| {
            let target = &cx.syncs[writer].target;
            !target.missing.is_empty() || !target.additions.is_empty()
        });
        // DDL does not tell the types of a view, and heirs void a table's unique indexes.
        if table.planned
            || is_altered
            || (table.is_view || !table.heirs.is_empty()) && cx.catalog.origin != Origin::Server
        {
            return;
        }
        let schema = self.of(&table.name);
        *schema.tables.entry(table.name.name.clone()).or_default() |= also.is_none();
        schema.columns.extend(
            also.into_iter().flat_map(|also| table.columns.iter().map(|column| column.name.clone()).chain(also)),
        );
    }

    fn add(&mut self, sync: &BoundSync) {
        let cx = self.0;
        let is_listed = sync.spec.columns.is_some();
        let notices_new_columns =
            !is_listed && sync.source.query.is_none() && sync.spec.new_columns != NewColumns::Ignore;
        for table in
            sync.reads.iter().filter(|_| sync.source.selector.is_none()).filter_map(|name| cx.catalog.tables.get(name))
        {
            let is_source = sync.source.shards.iter().any(|shard| shard.table.name == table.name);
            self.watch(table, (!(is_source && notices_new_columns)).then(Vec::new));
        }
        let keeps_whole_rows =
            sync.writes_whole_rows() || sync.is_backed_up() || sync.is_sharded() || sync.source.selector.is_some();
        for table in &sync.target.tables {
            let offered = sync.source.columns.iter().filter(|_| !is_listed).map(|column| column.name.clone());
            self.watch(table, (!keeps_whole_rows && (is_listed || notices_new_columns)).then(|| offered.collect()));
            self.of(&table.name).targets.insert(table.name.name.clone());
        }
        let reached = Cascade::of(cx, sync).tables;
        reached.iter().filter(|_| sync.is_backed_up()).for_each(|table| self.watch(table, None));
        let parents = reached.into_iter().chain(sync.target.tables.iter().map(|table| &**table));
        for table in parents.filter(|_| sync.removes_rows()) {
            self.of(&table.name).parents.insert(table.name.name.clone());
        }
    }
}

pub fn watched(cx: &Context) -> Vec<Watched> {
    let mut schemas = Schemas(cx, BTreeMap::new());
    cx.syncs.iter().for_each(|sync| schemas.add(sync));
    let mut schemas: Vec<_> = schemas.1.into_values().filter(|schema| !schema.tables.is_empty()).collect();
    schemas
        .iter_mut()
        .filter(|schema| schema.tables.values().all(|is_whole| *is_whole))
        .for_each(|schema| schema.columns.clear());
    schemas
}
