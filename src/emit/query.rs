//! Queries and writes as data. Their parts are SQL already; templates lay them out.

use serde::Serialize;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Select {
    pub hint: Option<String>,
    pub distinct: bool,
    pub columns: Vec<String>,
    pub from: String,
    pub joins: Vec<Join>,
    pub conditions: Vec<String>,
    pub group_by: Vec<String>,
    pub having: Option<String>,
    pub order_by: Vec<String>,
    pub limit: Option<u64>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Join {
    pub keyword: &'static str,
    pub relation: String,
    pub on: Vec<String>,
}

impl Join {
    pub fn inner(relation: impl Into<String>, on: Vec<String>) -> Self {
        Self { keyword: "JOIN", relation: relation.into(), on }
    }

    pub fn left(relation: impl Into<String>, on: Vec<String>) -> Self {
        Self { keyword: "LEFT JOIN", ..Self::inner(relation, on) }
    }
}

impl From<String> for Select {
    fn from(from: String) -> Self {
        Self { from, ..Self::default() }
    }
}

impl Select {
    pub fn value(value: String) -> Self {
        Self::default().column(value)
    }

    pub fn column(self, column: impl Into<String>) -> Self {
        self.columns([column.into()])
    }

    pub fn columns(mut self, columns: impl IntoIterator<Item = String>) -> Self {
        self.columns.extend(columns);
        self
    }

    pub fn join(mut self, join: Join) -> Self {
        self.joins.push(join);
        self
    }

    pub fn filter(mut self, conditions: impl IntoIterator<Item = String>) -> Self {
        self.conditions.extend(conditions);
        self
    }

    pub fn distinct(self) -> Self {
        Self { distinct: true, ..self }
    }

    pub fn limit(self, rows: u64) -> Self {
        Self { limit: Some(rows), ..self }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Assignment {
    pub column: String,
    pub value: String,
}

/// The rows of one table that an UPDATE or DELETE touches.
#[derive(Clone, Debug, Serialize)]
pub struct Touched {
    pub table: String,
    pub alias: &'static str,
    /// The relation that picks the rows, if one does.
    pub driver: Option<Join>,
    /// The table comes before that relation in the join.
    pub leads: bool,
    pub conditions: Vec<String>,
    /// Columns that tell the table's rows apart, for engines that cannot join in a DELETE.
    pub identity: Vec<String>,
}

impl Touched {
    pub fn matching(table: String, alias: &'static str, conditions: Vec<String>) -> Self {
        Self { table, alias, driver: None, leads: false, conditions, identity: Vec::new() }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Branch {
    pub conditions: Vec<String>,
    pub set: Vec<Assignment>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "template", rename_all = "snake_case")]
pub enum Write {
    Insert {
        table: String,
        columns: Vec<String>,
        overriding: Option<String>,
        rows: Select,
    },
    /// An insert that updates `update` on a key that exists.
    Upsert {
        table: String,
        columns: Vec<String>,
        rows: Select,
        update: Vec<String>,
    },
    Update {
        rows: Touched,
        set: Vec<Assignment>,
    },
    Delete {
        rows: Touched,
        order_by: Option<String>,
    },
    Merge {
        table: String,
        using: Select,
        on: Vec<String>,
        delete: Option<Branch>,
        updates: Vec<Branch>,
        insert: Option<Branch>,
        overriding: Option<String>,
    },
}

impl Write {
    /// The same write, for only those rows that also meet `conditions`.
    pub fn only_where(&self, conditions: impl IntoIterator<Item = String>) -> Self {
        let mut write = self.clone();
        match &mut write {
            Self::Insert { rows, .. } | Self::Upsert { rows, .. } | Self::Merge { using: rows, .. } => {
                rows.conditions.extend(conditions)
            }
            Self::Update { rows, .. } | Self::Delete { rows, .. } => rows.conditions.extend(conditions),
        }
        write
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct NewTable {
    pub kind: String,
    pub name: String,
    pub definitions: Vec<String>,
    pub options: Option<String>,
}
