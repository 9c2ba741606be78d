//! Statements: writes, DDL and commands.

use super::{Expr, Join, Name, Query, RowId, Select, TableName, TableRef, Variable};

#[derive(Clone, Debug)]
pub enum Statement {
    Query(Query),
    Write(Write),
    /// Writes that the server checks as one statement.
    Together(Vec<Write>),
    /// Stores the one value of a query.
    Assign(Variable, Select),
    CreateTable(NewTable),
    AddColumn(TableName, ColumnDefinition),
    /// A statement that the dialect spells, or the user's.
    Command(Expr),
}

#[derive(Clone, Debug)]
pub struct Assignment {
    pub column: Name,
    pub value: Expr,
}

impl Assignment {
    pub fn new(column: &str, value: Expr) -> Self {
        Self { column: Name::new(column), value }
    }

    /// To a column that rowsync named.
    pub fn own(column: &'static str, value: Expr) -> Self {
        Self { column: Name::own(column), value }
    }
}

/// The rows of one table that an UPDATE or DELETE touches.
#[derive(Clone, Debug)]
pub struct Touched {
    pub table: TableRef,
    pub id: RowId,
    /// The relation that picks the rows, if one does.
    pub driver: Option<Join>,
    /// The table comes before that relation in the join.
    pub leads: bool,
    /// The table is looked up however small it seems, where a scan would wait for rows that are not committed.
    pub by_primary_key: bool,
    pub conditions: Vec<Expr>,
    /// Columns that tell the table's rows apart, for engines that cannot join in a DELETE.
    pub identity: Vec<Name>,
}

impl Touched {
    pub fn matching(table: impl Into<TableRef>, id: RowId, conditions: Vec<Expr>) -> Self {
        Self {
            table: table.into(),
            id,
            driver: None,
            leads: false,
            by_primary_key: false,
            conditions,
            identity: Vec::new(),
        }
    }

    pub fn update(self, set: Vec<Assignment>) -> Write {
        Write::Update { rows: self, set }
    }

    pub fn delete(self) -> Write {
        Write::Delete { rows: self, order_by: None }
    }
}

#[derive(Clone, Debug)]
pub struct Insert {
    pub table: TableName,
    pub columns: Vec<Name>,
    pub rows: Select,
    /// It writes a column that the server would rather number itself.
    pub overrides_identity: bool,
    /// If not empty, a row whose key exists updates these columns instead.
    pub on_duplicate: Vec<Name>,
}

impl Insert {
    /// Inserts `values` for each of `rows`.
    pub fn new(table: &TableName, values: impl IntoIterator<Item = Assignment>, rows: Select) -> Self {
        let (columns, values): (Vec<_>, Vec<_>) = values.into_iter().map(|item| (item.column, item.value)).unzip();
        Self {
            table: table.clone(),
            columns,
            rows: rows.columns(values),
            overrides_identity: false,
            on_duplicate: Vec::new(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Branch {
    pub conditions: Vec<Expr>,
    pub set: Vec<Assignment>,
}

#[derive(Clone, Debug)]
pub struct Merge {
    pub table: TableRef,
    pub id: RowId,
    /// A query without columns, which passes on all of its FROM.
    pub using: Select,
    pub on: Vec<Expr>,
    pub delete: Option<Branch>,
    pub updates: Vec<Branch>,
    pub insert: Branch,
    pub overrides_identity: bool,
}

#[derive(Clone, Debug)]
pub enum Write {
    Insert(Insert),
    Update { rows: Touched, set: Vec<Assignment> },
    Delete { rows: Touched, order_by: Option<Expr> },
    Merge(Merge),
}

impl From<Insert> for Write {
    fn from(insert: Insert) -> Self {
        Self::Insert(insert)
    }
}

impl Write {
    /// The same write, for only those rows that also meet `conditions`.
    pub fn only_where(&self, conditions: impl IntoIterator<Item = Expr>) -> Self {
        let mut write = self.clone();
        match &mut write {
            Self::Insert(Insert { rows, .. }) | Self::Merge(Merge { using: rows, .. }) => {
                rows.conditions.extend(conditions)
            }
            Self::Update { rows, .. } | Self::Delete { rows, .. } => rows.conditions.extend(conditions),
        }
        write
    }

    pub fn table(&self) -> &TableName {
        match self {
            Self::Insert(insert) => &insert.table,
            Self::Update { rows, .. } | Self::Delete { rows, .. } => &rows.table.name,
            Self::Merge(merge) => &merge.table.name,
        }
    }

    pub fn deletes(&self) -> bool {
        matches!(self, Self::Delete { .. } | Self::Merge(Merge { delete: Some(_), .. }))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lifetime {
    Lasting,
    /// Seen by all connections, but not worth a log.
    Work,
    Temporary,
}

#[derive(Clone, Debug)]
pub struct ColumnDefinition {
    pub name: Name,
    pub declared: String,
    pub collation: Option<String>,
    pub not_null: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum KeyKind {
    Primary,
    Unique,
    Plain,
}

#[derive(Clone, Debug)]
pub struct NewTable {
    pub name: TableName,
    pub lifetime: Lifetime,
    /// Its first column is `rowsync_n`, which numbers the rows.
    pub is_numbered: bool,
    pub columns: Vec<ColumnDefinition>,
    pub keys: Vec<(KeyKind, Vec<Expr>)>,
}
