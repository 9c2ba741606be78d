//! A table while its DDL is being read, and what is settled once all of it has been.

use std::collections::HashSet;

use super::Reader;
use crate::{
    dialect::{Can, Dialect},
    schema::{Column, ForeignKey, Table, TableName, Trigger, find_column, same_name},
};

#[derive(Clone, Default)]
pub struct Draft {
    pub table: Table,
    pub keys: Vec<ForeignKey>,
    /// For columns that name none.
    pub collation: Option<String>,
    pub triggers: Vec<DraftTrigger>,
    pub rules: Vec<String>,
    /// The names of constraints that need no modelling, such as checks.
    pub other_constraints: Vec<String>,
    /// Its partitions, and the tables that inherit from it.
    pub children: Vec<TableName>,
    /// The names that a view gives its columns.
    pub renames: Vec<String>,
    pub invisible: Vec<String>,
    pub row_times: Vec<String>,
    /// Each with its start and end.
    pub periods: Vec<(String, Vec<String>)>,
    /// Its primary key is no alias of SQLite's rowid, even if it is one INTEGER.
    pub has_own_key: bool,
    /// SQLite lets a primary key hold NULL unless the table is STRICT or WITHOUT ROWID.
    pub has_strict_key: bool,
    /// Its rows are elsewhere, and nothing enforces its constraints.
    pub is_foreign: bool,
}

#[derive(Clone)]
pub struct DraftTrigger {
    pub trigger: Trigger,
    pub is_enabled: bool,
    pub is_for_each_row: bool,
    /// The function that holds its body.
    pub function: Option<TableName>,
}

impl Draft {
    pub fn position(&self, column: &str) -> Option<usize> {
        let found = find_column(&self.table.columns, column)?;
        self.table.columns.iter().position(|column| column.name == found.name)
    }

    /// A column that is also inherited keeps its place, and NOT NULL from either side.
    pub fn merge_column(&mut self, column: Column) {
        match self.table.columns.iter_mut().find(|known| known.name == column.name) {
            Some(known) => {
                *known = Column {
                    not_null: known.not_null || column.not_null,
                    refuses_null: known.refuses_null || column.refuses_null,
                    ..if column.default.is_none() && known.default.is_some() { known.clone() } else { column }
                };
            }
            None => self.table.columns.push(column),
        }
    }

    pub fn finish(mut self, dialect: &Dialect) -> Table {
        let table = &mut self.table;
        let has_row_ids = dialect.can(Can::RowIds) && dialect.can(Can::FlexibleTypes);
        // The columns of a materialized view come later, from its query.
        let has_columns = !table.columns.is_empty();
        for index in table.indexes.iter_mut().filter(|_| has_columns) {
            let found: Vec<_> = index.columns.iter().filter_map(|name| find_column(&table.columns, name)).collect();
            index.partial |= found.len() < index.columns.len();
            index.columns = found.into_iter().map(|column| column.name.clone()).collect();
            for column in
                table.columns.iter_mut().filter(|column| index.primary && index.columns.contains(&column.name))
            {
                let is_row_id = has_row_ids
                    && !self.has_own_key
                    && index.columns.len() == 1
                    && same_name(&column.declared, "integer");
                column.not_null |= is_row_id || self.has_strict_key || !has_row_ids;
                column.strict |= is_row_id;
                column.numbered |= is_row_id;
            }
        }
        self.invisible.iter().for_each(|name| table.drop_generated_key(name));
        self.row_times.iter().for_each(|name| table.set_row_time(name));
        table.has_rules = !self.rules.is_empty();
        table.settle(dialect);
        for column in &mut table.columns {
            column.not_null &= !self.is_foreign;
            // A dump means the backslash itself, and a person an escape.
            column.lossy_members |= dialect.lexicon.unescaped_members && column.declared.contains('\\');
        }
        self.table
    }
}

impl Reader<'_, '_> {
    /// `name` and the tables below it, by inheritance or partitioning.
    pub(super) fn family(&self, name: &TableName) -> Vec<TableName> {
        let (mut family, mut seen) = (vec![name], HashSet::from([name]));
        let mut visited = 0;
        while let Some(draft) = family.get(visited).and_then(|name| self.tables.get(*name)) {
            family.extend(draft.children.iter().filter(|child| self.tables.contains_key(*child) && seen.insert(child)));
            visited += 1;
        }
        family.into_iter().cloned().collect()
    }

    /// A partition has the unique indexes of its whole, whether or not the DDL repeats them.
    pub(super) fn share_unique_indexes(&mut self) {
        for at in 0..self.tables.len() {
            let whole_of = |table: &Table| Some(&self.tables.get(table.partition_of.as_ref()?)?.table);
            let above = std::iter::successors(whole_of(&self.tables[at].table), |table| whole_of(table));
            let shared: Vec<_> = above.take(Table::MAX_ANCESTORS).flat_map(Table::unique_indexes).cloned().collect();
            let own = &mut self.tables[at].table.indexes;
            for index in shared {
                if !own.iter().any(|own| own.unique && own.columns == index.columns) {
                    own.push(index);
                }
            }
        }
    }

    /// Gives each table the triggers that a write to it fires, and tells it of its heirs.
    pub(super) fn share_between_relatives(&mut self) {
        let mut fired: Vec<(TableName, Trigger)> = Vec::new();
        let mut with_heirs = Vec::new();
        for (name, draft) in &self.tables {
            let is_heir =
                |child: &TableName| self.tables.get(child).is_some_and(|child| child.table.partition_of.is_none());
            let heirs: Vec<_> = self.family(name).into_iter().skip(1).filter(is_heir).map(|heir| heir.name).collect();
            with_heirs.push((name.clone(), heirs));
            for own in draft.triggers.iter().filter(|own| own.is_enabled) {
                let mut trigger = own.trigger.clone();
                if let Some(body) = own.function.as_ref().and_then(|function| self.objects.body_of(function)) {
                    trigger.read_body(body, &name.name, self.dialect);
                }
                let whole = |name: &TableName| self.tables.get(name)?.table.partition_of.clone();
                let above = std::iter::successors(Some(name.clone()), whole).take(Table::MAX_ANCESTORS);
                let below =
                    self.family(name).into_iter().skip(1).filter(|child| own.is_for_each_row && whole(child).is_some());
                fired.extend(above.chain(below).map(|table| (table, trigger.clone())));
            }
        }
        for (name, trigger) in fired {
            self.tables.entry(name).and_modify(|draft| draft.table.triggers.push(trigger));
        }
        with_heirs.into_iter().for_each(|(name, heirs)| self.tables[&name].table.heirs = heirs);
    }
}
