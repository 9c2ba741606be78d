//! Queries, and the relations that they read.

use std::rc::Rc;

use super::{Expr, Name, Node, RowId, TableName, TableRef, count_all, number};

#[derive(Clone, Debug, PartialEq)]
pub enum Query {
    Select(Rc<Select>),
    Union {
        keeps_duplicates: bool,
        terms: Vec<Query>,
    },
    With {
        is_recursive: bool,
        tables: Vec<CommonTable>,
        body: Rc<Select>,
    },
    /// The user's query, or one that the dialect spells.
    Given(Expr),
}

#[derive(Clone, Debug, PartialEq)]
pub struct CommonTable {
    pub name: String,
    pub columns: Vec<Name>,
    pub query: Query,
}

/// What a relation reads.
#[derive(Clone, Debug, PartialEq)]
pub enum Rows {
    Table(TableRef),
    Query(Query),
    /// A table of the WITH around it.
    Common(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Relation {
    pub rows: Rows,
    pub id: RowId,
    /// The name by which the user's SQL knows it. Without one, the printer chooses an alias.
    pub known_as: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum JoinKind {
    Inner,
    /// An inner join whose left side is read first.
    Forced,
    Left,
    Full,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Join {
    pub kind: JoinKind,
    pub relation: Relation,
    pub on: Vec<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    pub value: Expr,
    pub name: Option<Name>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Select {
    pub hints: Vec<Expr>,
    pub distinct: bool,
    pub columns: Vec<Output>,
    pub from: Option<Relation>,
    pub joins: Vec<Join>,
    pub conditions: Vec<Expr>,
    pub group_by: Vec<Expr>,
    pub having: Option<Expr>,
    pub order_by: Vec<Expr>,
    pub limit: Option<u64>,
    pub offset: Option<u64>,
    /// The server is to store its rows, instead of merging it into the query around it.
    pub is_stored: bool,
    pub locking: Locking,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Locking {
    #[default]
    None,
    /// It locks its rows, and does not wait for those that are locked already.
    IfFree,
    Waiting,
}

impl From<Select> for Query {
    fn from(select: Select) -> Self {
        Self::Select(select.into())
    }
}

impl Query {
    /// Joins the terms in groups small enough for every engine's limit.
    fn combine(keeps_duplicates: bool, mut terms: Vec<Self>) -> Self {
        const MOST_TERMS: usize = 256;
        let group = |terms: &[Self]| {
            let id = RowId::fresh("u");
            Self::from(Self::combine(keeps_duplicates, terms.to_vec()).rows(id).column(id.star()))
        };
        match terms.len() {
            1 => terms.remove(0),
            ..=MOST_TERMS => Self::Union { keeps_duplicates, terms },
            _ => Self::combine(keeps_duplicates, terms.chunks(MOST_TERMS).map(group).collect()),
        }
    }

    pub fn union(terms: impl IntoIterator<Item = Select>) -> Self {
        Self::combine(false, terms.into_iter().map(Self::from).collect())
    }

    pub fn union_all(terms: impl IntoIterator<Item = Select>) -> Self {
        Self::combine(true, terms.into_iter().map(Self::from).collect())
    }

    pub fn aliased(self, id: RowId) -> Relation {
        Rows::Query(self).aliased(id)
    }

    /// A query that reads this one's rows as `id`.
    pub fn rows(self, id: RowId) -> Select {
        self.aliased(id).rows()
    }
}

impl Rows {
    pub fn aliased(&self, id: RowId) -> Relation {
        Relation { rows: self.clone(), id, known_as: None }
    }
}

impl From<&TableName> for Rows {
    fn from(name: &TableName) -> Self {
        Self::Table(name.into())
    }
}

impl TableName {
    pub fn aliased(&self, id: RowId) -> Relation {
        Rows::from(self).aliased(id)
    }
}

impl Relation {
    /// A table without an alias.
    pub fn itself(table: impl Into<TableRef>, id: RowId) -> Self {
        let table = table.into();
        Self { known_as: Some(table.name.name.clone()), rows: Rows::Table(table), id }
    }

    pub fn rows(self) -> Select {
        Select { from: Some(self), ..Select::default() }
    }
}

impl Join {
    pub fn inner(relation: Relation, on: Vec<Expr>) -> Self {
        Self { kind: JoinKind::Inner, relation, on }
    }

    pub fn left(relation: Relation, on: Vec<Expr>) -> Self {
        Self { kind: JoinKind::Left, relation, on }
    }
}

impl From<Expr> for Output {
    fn from(value: Expr) -> Self {
        Self { value, name: None }
    }
}

impl Expr {
    pub fn named(&self, name: Name) -> Output {
        Output { value: self.clone(), name: Some(name) }
    }

    /// Under a name of rowsync's own.
    pub fn called(&self, name: &'static str) -> Output {
        self.named(Name::own(name))
    }
}

impl Select {
    pub fn value(value: impl Into<Output>) -> Self {
        Self::default().column(value)
    }

    /// One row without columns, if the conditions hold.
    pub fn when(conditions: impl IntoIterator<Item = Expr>) -> Self {
        Self::default().filter(conditions)
    }

    pub fn column(self, column: impl Into<Output>) -> Self {
        self.columns([column])
    }

    pub fn columns(mut self, columns: impl IntoIterator<Item = impl Into<Output>>) -> Self {
        self.columns.extend(columns.into_iter().map(Into::into));
        self
    }

    pub fn join(mut self, join: Join) -> Self {
        self.joins.push(join);
        self
    }

    pub fn filter(mut self, conditions: impl IntoIterator<Item = Expr>) -> Self {
        self.conditions.extend(conditions);
        self
    }

    pub fn distinct(self) -> Self {
        Self { distinct: true, ..self }
    }

    pub fn stored(self) -> Self {
        Self { is_stored: true, ..self }
    }

    pub fn limit(self, rows: u64) -> Self {
        Self { limit: Some(rows), ..self }
    }

    /// The groups of `values` that have several rows.
    pub fn repeated(self, values: Vec<Expr>) -> Self {
        Self { group_by: values, having: Some(count_all().above(1)), ..self }
    }

    pub fn aliased(self, id: RowId) -> Relation {
        Query::from(self).aliased(id)
    }

    /// A query that reads this one's rows as `id`.
    pub fn nested(self, id: RowId) -> Self {
        self.aliased(id).rows()
    }

    pub fn scalar(self) -> Expr {
        Node::Subquery(self.into()).into()
    }

    pub fn exists(self) -> Expr {
        Node::Exists(Self { columns: vec![number(1).into()], ..self }.into()).into()
    }

    pub fn not_exists(self) -> Expr {
        self.exists().negated()
    }

    pub fn count(self) -> Expr {
        Self { columns: vec![count_all().into()], ..self }.scalar()
    }

    /// Counts no further than `most`.
    pub fn count_up_to(self, most: u64) -> Self {
        self.column(number(1).called("n")).limit(most).nested(RowId::fresh("r")).column(count_all().called("n"))
    }
}
