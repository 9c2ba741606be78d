//! A table with its indexes, and the foreign keys between tables.

use super::{Catalog, Column, TableName, Trigger, find_column, same_name};
use crate::{
    dialect::Dialect,
    sql::{Relation, RowId, Rows, TableRef},
};

#[derive(Clone, Debug, Default)]
pub struct Index {
    /// Empty when it is not known.
    pub name: String,
    pub columns: Vec<String>,
    pub unique: bool,
    pub primary: bool,
    /// On an expression, a prefix or part of the rows, so its columns do not tell the whole story.
    pub partial: bool,
    /// `NULLS NOT DISTINCT`
    pub nulls_equal: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Rule {
    #[default]
    NoAction,
    Restrict,
    Cascade,
    /// SET NULL or SET DEFAULT.
    Detach,
}

impl Rule {
    /// Reads a catalog's word, or PostgreSQL's letter.
    pub fn parse(rule: &str) -> Option<Self> {
        match rule.to_lowercase().replace('_', " ").as_str() {
            "cascade" | "c" => Some(Self::Cascade),
            "set null" | "set default" | "n" | "d" => Some(Self::Detach),
            "restrict" | "r" => Some(Self::Restrict),
            "no action" | "a" => Some(Self::NoAction),
            _ => None,
        }
    }

    pub fn forbids(self) -> bool {
        matches!(self, Self::NoAction | Self::Restrict)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ForeignKey {
    /// Empty when it has none.
    pub name: String,
    pub child: TableName,
    pub columns: Vec<String>,
    pub parent: TableName,
    pub referenced: Vec<String>,
    pub on_delete: Rule,
    pub on_update: Rule,
    /// Its check can wait for the commit.
    pub deferrable: bool,
}

impl ForeignKey {
    /// Whether a change of a parent changes its children.
    pub fn acts(&self) -> bool {
        !self.on_delete.forbids() || !self.on_update.forbids()
    }

    /// Whether a child can be without a parent.
    pub fn is_clearable(&self, catalog: &Catalog) -> bool {
        let child = catalog.tables.get(&self.child);
        self.columns.iter().filter_map(|name| child?.column(name)).any(|column| !column.refuses_null)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Table {
    pub name: TableName,
    pub columns: Vec<Column>,
    pub indexes: Vec<Index>,
    pub is_view: bool,
    /// Those that are enabled, also on its partitions.
    pub triggers: Vec<Trigger>,
    /// `CREATE RULE` rewrites its writes.
    pub has_rules: bool,
    /// A constraint has `ON CONFLICT REPLACE` or `IGNORE`.
    pub settles_conflicts: bool,
    /// The names of the tables that inherit from it, at any depth. Partitions do not count.
    pub heirs: Vec<String>,
    /// Its heirs have syncs of their own, so their rows are left out.
    pub is_without_heirs: bool,
    pub partition_of: Option<TableName>,
    pub row_security: bool,
    /// What its DDL says that could not be read, with the file and line.
    pub unreadable: Option<String>,
    /// Not on the server yet: pre_sql or a sync creates it.
    pub planned: bool,
    /// The storage engine, when it cannot roll back.
    pub non_transactional: Option<String>,
    /// The number of rows, counted no further than it takes to call the table large.
    pub rows: Option<u64>,
}

impl Table {
    /// More than any server allows.
    pub(super) const MAX_COLUMNS: usize = 4096;
    /// Bounds a walk up through partitions, which faulty DDL can make circular.
    pub(super) const MAX_ANCESTORS: usize = 64;

    pub fn column(&self, name: &str) -> Option<&Column> {
        find_column(&self.columns, name)
    }

    /// Whether it is one of the user's tables or views in `schema`. A partition is part of another.
    pub fn is_listed_in(&self, schema: &str) -> bool {
        same_name(&self.name.schema, schema) && !self.name.name.starts_with("rowsync_") && self.partition_of.is_none()
    }

    /// Whether it is a work table that receives the rows of a file or of another server.
    pub fn is_landing(&self) -> bool {
        self.planned && self.name.name.starts_with("rowsync_work_")
    }

    pub fn reference(&self) -> TableRef {
        TableRef { name: self.name.clone(), only: self.is_without_heirs }
    }

    pub fn aliased(&self, id: RowId) -> Relation {
        Rows::Table(self.reference()).aliased(id)
    }

    /// Whether a write can end otherwise than its statement says.
    pub fn has_triggers_or_rules(&self) -> bool {
        self.has_triggers() || self.has_rules
    }

    pub fn has_triggers(&self) -> bool {
        !self.triggers.is_empty()
    }

    /// Brings what was read into the one form that a server and its dump share.
    pub fn settle(&mut self, dialect: &Dialect) {
        for column in &mut self.columns {
            column.refuses_null |= column.not_null;
            // A view's claim fails on the outer side of a join.
            column.not_null &= !self.is_view;
            column.lossy_members = column.has_lossy_members(dialect);
            column.default.take_if(|_| column.generated);
        }
        self.heirs.sort();
        self.heirs.dedup();
        self.triggers.sort_by(|a, b| a.name.cmp(&b.name));
        self.triggers.iter_mut().for_each(|trigger| trigger.spell_columns(&self.columns));
        self.triggers.dedup();
    }

    /// Leaves out the invisible key that MySQL adds to a table without one. Its numbers mean nothing elsewhere.
    pub fn drop_generated_key(&mut self, invisible: &str) {
        let is_key = self.primary_key().is_some_and(|key| key.columns == [invisible]);
        if invisible == "my_row_id" && is_key && self.column(invisible).is_some_and(|column| column.numbered) {
            self.columns.retain(|column| column.name != invisible);
            self.indexes.retain(|index| !index.columns.iter().any(|name| name == invisible));
        }
    }

    /// Marks the start or end of a row's system time, which the server adds to each unique index by itself.
    pub fn set_row_time(&mut self, name: &str) {
        self.columns.iter_mut().filter(|column| column.name == name).for_each(|column| column.generated = true);
        self.indexes.iter_mut().for_each(|index| index.columns.retain(|column| column != name));
        self.indexes.retain(|index| !index.columns.is_empty() || index.partial);
    }

    pub fn primary_key(&self) -> Option<&Index> {
        self.indexes.iter().find(|index| index.primary)
    }

    pub fn unique_indexes(&self) -> impl Iterator<Item = &Index> {
        self.indexes.iter().filter(|index| index.unique)
    }

    /// Columns that tell all rows apart and hold no NULL.
    pub fn identity(&self) -> Option<&[String]> {
        let is_filled = |name: &String| self.column(name).is_some_and(|column| column.not_null);
        let candidates = self.primary_key().into_iter().chain(self.unique_indexes());
        candidates
            .filter(|index| !index.partial)
            .map(|index| &*index.columns)
            .find(|columns| columns.iter().all(is_filled))
    }

    /// Whether no two rows can agree on `columns`.
    pub fn is_unique_on(&self, columns: &[&str]) -> bool {
        let is_covered =
            |name: &String| columns.contains(&name.as_str()) && self.column(name).is_some_and(|column| column.not_null);
        self.unique_indexes().any(|index| !index.partial && index.columns.iter().all(is_covered))
    }

    /// Whether an index finds the rows with given values in all of `columns`.
    pub fn is_indexed_on(&self, columns: &[&str]) -> bool {
        self.indexes.iter().filter(|index| !index.partial).any(|index| {
            let leading = index.columns.iter().take_while(|name| columns.contains(&name.as_str())).count();
            leading > 0 && (leading == columns.len() || index.unique && leading == index.columns.len())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Rule;

    #[test]
    fn a_rule_is_known_in_each_spelling_or_not_at_all() {
        let rules = ["SET_NULL", "SET DEFAULT", "NO_ACTION", "c", "EXPLODE", ""].map(Rule::parse);
        assert_eq!(
            rules,
            [Some(Rule::Detach), Some(Rule::Detach), Some(Rule::NoAction), Some(Rule::Cascade), None, None]
        );
    }
}
