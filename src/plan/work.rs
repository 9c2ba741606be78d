//! rowsync's own tables: work tables for the length of a run, and the tables that stay.

use itertools::Itertools;

use super::{Action, Intent, Plan, Planner, Step, sync::Sync};
use crate::{
    schema::{Column, Index, Kind, Table, TableName},
    dialect::Can,
    emit::{NewTable, Select, Touched, Write},
    spec::short_hash,
};

pub struct WorkTable {
    pub columns: Vec<Column>,
    /// Without one, the rows are numbered in `rowsync_n`.
    pub primary_key: Option<Vec<String>>,
    pub indexes: Vec<Vec<String>>,
}

/// A work table that some step uses.
pub struct Requested {
    name: TableName,
    shape: WorkTable,
    /// Other connections fill it.
    shared: bool,
}

impl Planner<'_> {
    /// `rowsync_<role>_<table>`, cut to fit and kept apart by a hash of `identity`.
    pub fn own_name(&self, role: &str, table: &TableName, identity: &str) -> TableName {
        const ROOM_FOR_INDEX_SUFFIX: usize = 16;
        let mut name = format!("rowsync_{role}_{}", table.name);
        name.truncate(name.floor_char_boundary(self.sql.dialect.longest_name.min(63) - ROOM_FOR_INDEX_SUFFIX));
        table.sibling(format!("{}_{}", name.trim_end(), short_hash(&format!("{}\n{identity}", table.name), 6)))
    }

    /// Asks for a work table and returns its name as SQL. A run's names are the same each time,
    /// so that it clears what a dead one left. A script's name follows the shape, because it drops nothing first.
    pub fn work_table(&self, sync: &Sync, role: &str, shape: WorkTable, shared: bool) -> String {
        let target = &sync.job.table().name;
        let mut requested = self.work_tables.borrow_mut();
        let is_printed = self.settings.intent == Intent::Print;
        let shape_text = if is_printed {
            shape.columns.iter().map(|column| self.column_definition(column)).join(",")
        } else {
            String::new()
        };
        let mut names = (0..).map(|attempt| self.own_name(role, target, &format!("{attempt}{shape_text}")));
        let mut name = names
            .find(|name| requested.iter().all(|other| other.name.name != name.name))
            .expect("the names never run out");
        if !shared
            && self.sql.dialect.can(Can::TemporaryTables)
            && self.sql.dialect.can(Can::ReopensTemporaryTables)
            && !self.sql.dialect.can(Can::InlineIndexes)
        {
            name.schema.clear();
        }
        requested.push(Requested { name: name.clone(), shape, shared });
        self.sql.table(&name)
    }

    pub fn column_definition(&self, column: &Column) -> String {
        let name = if column.name.starts_with("rowsync_") { column.name.clone() } else { self.sql.name(&column.name) };
        let declared = match column.declared.to_lowercase().as_str() {
            "serial" | "smallserial" | "bigserial" => "bigint",
            _ => &column.declared,
        };
        let typed = format!("{name} {declared}");
        let typed =
            column.collation.iter().fold(typed, |typed, collation| self.sql.spell("collate", &[&typed, collation]));
        format!("{}{} NULL", typed.trim_end(), if column.not_null { " NOT" } else { "" })
    }

    /// The statements that create `table` with its indexes.
    pub fn create_table(&self, table: &Table, kind: &str, mut definitions: Vec<String>) -> Vec<String> {
        let sql = self.sql;
        let indexed = |index: &Index| {
            let part =
                |name: &String| match table.column(name).map(|column| &column.kind) {
                    _ if name.starts_with("rowsync_") => name.clone(),
                    Some(
                        Kind::Text { chars: None | Some(65..), .. } | Kind::Binary { bytes: None | Some(65..), .. },
                    ) if !index.unique => sql.dialect.convert("index_prefix", &[&sql.name(name)]),
                    _ => sql.name(name),
                };
            index.columns.iter().map(part).join(", ")
        };
        definitions.extend(table.columns.iter().map(|column| self.column_definition(column)));
        let mut later = Vec::new();
        for (at, index) in table.indexes.iter().enumerate() {
            match (index.primary, index.unique) {
                (true, _) => definitions.push(format!("PRIMARY KEY ({})", indexed(index))),
                (_, true) => definitions.push(format!("UNIQUE ({})", indexed(index))),
                _ if sql.dialect.can(Can::InlineIndexes) => definitions.push(format!("KEY ({})", indexed(index))),
                _ => later.push(sql.spell(
                    "create_own_index",
                    &[
                        &sql.name(&format!("{}_{at}", table.name.name)),
                        &sql.name(&table.name.name),
                        &indexed(index),
                        &sql.table(&table.name),
                    ],
                )),
            }
        }
        let create = sql.create_table(&NewTable {
            kind: kind.into(),
            name: sql.table(&table.name),
            definitions,
            options: sql.dialect.try_spell("table_options", &[]),
        });
        [vec![create], later].concat()
    }

    pub fn numbering(&self) -> String {
        format!("rowsync_n {}", self.sql.spell("serial_type", &[]))
    }

    /// Creates a table that stays, unless a run sees that it is there: an account may lack the right.
    pub fn ensure_table(&self, purpose: &str, table: &Table, definitions: Vec<String>) {
        let is_there = self.catalog.names.contains(&table.name) && self.settings.intent != Intent::Print;
        let mut created = self.created.borrow_mut();
        if !is_there && !self.only_reads() && !created.iter().any(|(name, _)| *name == table.name) {
            let steps = self
                .create_table(table, "TABLE", definitions)
                .into_iter()
                .map(|create| Step::new(purpose, Action::Statement(create)));
            created.push((table.name.clone(), steps.collect()));
        }
    }

    /// A table of rowsync's own, from names and the spellings of their types.
    pub fn own_table(&self, name: TableName, columns: &[(&str, &str)]) -> Table {
        let dialect = &self.sql.dialect;
        Table {
            name,
            columns: columns
                .iter()
                .map(|(name, kind)| Column::declare(*name, &dialect.spell(kind, &[]), dialect))
                .collect(),
            ..Table::default()
        }
    }

    /// Adds the steps that create, empty and drop the work tables that the body uses.
    pub fn provide_work_tables(&self, plan: &mut Plan) {
        let (sql, dialect) = (self.sql, &self.sql.dialect);
        let is_printed = self.settings.intent == Intent::Print;
        let requested = self.work_tables.take();
        let must_count_mentions = !requested.is_empty() && !dialect.can(Can::ReopensTemporaryTables);
        let statements: Vec<_> =
            plan.body.iter().filter(|_| must_count_mentions).map(|step| step.sql(sql, &[])).collect();
        for Requested { name, shape, shared } in requested {
            let quoted = sql.table(&name);
            let is_reopened = statements.iter().any(|statement| statement.matches(&quoted).count() > 1);
            let is_temporary = dialect.can(Can::TemporaryTables) && !shared && !is_reopened;
            let mut table = Table { name, columns: shape.columns, ..Table::default() };
            for column in table
                .columns
                .iter_mut()
                .filter(|column| shape.primary_key.as_ref().is_some_and(|key| key.contains(&column.name)))
            {
                column.not_null = true;
            }
            let numbering = shape.primary_key.is_none().then(|| self.numbering());
            table.indexes.extend(shape.primary_key.map(|columns| Index {
                columns,
                unique: true,
                primary: true,
                ..Index::default()
            }));
            let is_indexable = |columns: &Vec<String>| {
                !columns.is_empty()
                    && columns.iter().all(|name| table.column(name).is_some_and(|column| column.kind != Kind::Json))
            };
            let indexes: Vec<_> = shape
                .indexes
                .into_iter()
                .filter(is_indexable)
                .map(|columns| Index { columns, ..Index::default() })
                .collect();
            table.indexes.extend(indexes);

            let drop = sql.spell(if is_temporary { "drop_temporary_table" } else { "drop_table" }, &[&quoted]);
            let kind = if is_temporary { "TEMPORARY TABLE".into() } else { sql.spell("work_table", &[]) };
            let statements = (is_temporary || !is_printed).then(|| drop.clone()).into_iter().chain(self.create_table(
                &table,
                &kind,
                Vec::from_iter(numbering),
            ));
            plan.work_setup
                .extend(statements.map(|statement| Step::new("Make a work table", Action::Statement(statement))));
            if is_printed && !is_temporary {
                let rows = Touched::matching(quoted, "w", Vec::new());
                plan.body.push(Step::new(
                    "Empty the work table, so that no other session ever sees its rows",
                    Action::Write(Write::Delete { rows, order_by: None }),
                ));
            }
            plan.rights.insert((
                table.name.sibling("*"),
                if is_temporary { "CREATE TEMPORARY TABLES" } else { "CREATE, DROP" },
            ));
            plan.cleanup.push(drop);
        }
    }
}

impl Sync<'_> {
    /// A relation with the rows of `query`, which stay the same while the tables change, if this sync has work tables.
    pub fn stash(
        &self,
        role: &str,
        purpose: String,
        columns: &[&Column],
        query: &str,
        steps: &mut Vec<Step>,
    ) -> String {
        if !self.staged || self.planner.only_reads() {
            return crate::emit::parenthesized(query);
        }
        let names: Vec<_> = columns.iter().map(|column| column.name.clone()).collect();
        let shape = WorkTable {
            columns: columns.iter().map(|column| column.values_as(&column.name)).collect(),
            primary_key: None,
            indexes: vec![names.clone()],
        };
        let table = self.planner.work_table(self, role, shape, false);
        let rows = Select::from(self.sql.derived(query, "q")).columns(self.sql.columns("q", &names));
        steps.push(
            self.step(
                purpose,
                Action::Write(Write::Insert {
                    table: table.clone(),
                    columns: self.sql.names(&names),
                    overriding: None,
                    rows,
                }),
            )
            .needs(&[super::Op::Delete]),
        );
        table
    }
}
