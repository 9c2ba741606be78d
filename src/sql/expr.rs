//! Expressions. Cloning one is cheap, because its parts are shared.

use std::{fmt::Display, ops::Deref, rc::Rc};

use itertools::Itertools;

use super::{Name, Query, RowId, TableRef};
use crate::dialect::{Part, Pattern, Spelling, Strength};

/// In a `Concat`, longer text is printed in pieces.
pub const LONGEST_LITERAL: usize = 100;

#[derive(Clone, Debug, PartialEq)]
pub struct Expr(Rc<Node>);

#[derive(Debug, PartialEq)]
pub enum Node {
    Column(RowId, Name),
    Star(RowId),
    Null,
    Bool(bool),
    Number(String),
    Text(String),
    /// A keyword, a type or a collation, as the dialect or the catalog spells it.
    Word(String),
    Name(Name),
    Table(TableRef),
    /// The alias of a relation, as a hint names it.
    Alias(RowId),
    /// The SQL of its operand, as a text value.
    Quoted(Expr),
    /// A variable that `--param` leaves open.
    Parameter(String),
    Variable(Variable),
    User(UserSql),
    /// Holds for the rows of the key range that the runner is working on.
    InRange(Vec<Expr>),
    Binary(Expr, Operator, Expr),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Not(Expr),
    NotTrue(Expr),
    IsNull {
        value: Expr,
        negated: bool,
    },
    Between {
        value: Expr,
        low: Expr,
        high: Expr,
        negated: bool,
    },
    /// Its right side is a `Row` or a `Subquery`.
    In(Expr, Expr),
    Row(Vec<Expr>),
    /// Items with a separator between them, as the argument of a spelling.
    List(String, Vec<Expr>),
    Case {
        operand: Option<Expr>,
        branches: Vec<(Expr, Expr)>,
        otherwise: Option<Expr>,
    },
    /// A function that every engine spells alike.
    Call(&'static str, Vec<Expr>),
    Spelled(Rc<Pattern>, Vec<Expr>),
    Concat(Vec<Expr>),
    Window {
        function: Expr,
        partition_by: Vec<Expr>,
        order_by: Vec<Expr>,
    },
    Exists(Query),
    Subquery(Query),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Like,
    Plus,
    Minus,
    Times,
}

impl Operator {
    pub fn spelling(self) -> (&'static str, Strength) {
        match self {
            Self::Equal => ("=", Strength::Comparison),
            Self::NotEqual => ("<>", Strength::Comparison),
            Self::Less => ("<", Strength::Comparison),
            Self::AtMost => ("<=", Strength::Comparison),
            Self::Greater => (">", Strength::Comparison),
            Self::AtLeast => (">=", Strength::Comparison),
            Self::Like => ("LIKE", Strength::Comparison),
            Self::Plus => ("+", Strength::Sum),
            Self::Minus => ("-", Strength::Sum),
            Self::Times => ("*", Strength::Product),
        }
    }
}

/// A value that one statement leaves for later ones on the same connection.
#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    pub name: String,
    pub declared: String,
}

/// The user's SQL as it was typed, with what stands for its columns and variables.
#[derive(Debug, PartialEq)]
pub struct UserSql {
    pub pieces: Vec<UserPiece>,
    pub is_atom: bool,
    /// Words that no alias of rowsync's may be, because they would capture one of the pieces.
    pub reserved: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub enum UserPiece {
    Text(String),
    Value(Expr),
    /// The same inside the user's subquery, where a bare name would mean something else.
    Nested(Expr),
}

impl Deref for Expr {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.0
    }
}

impl From<Node> for Expr {
    fn from(node: Node) -> Self {
        Self(Rc::new(node))
    }
}

impl From<&Expr> for Expr {
    fn from(expr: &Expr) -> Self {
        expr.clone()
    }
}

/// Text is always a value, never SQL.
impl From<&str> for Expr {
    fn from(value: &str) -> Self {
        text(value)
    }
}

impl From<String> for Expr {
    fn from(value: String) -> Self {
        text(value)
    }
}

impl From<u64> for Expr {
    fn from(value: u64) -> Self {
        number(value)
    }
}

impl From<&Variable> for Expr {
    fn from(variable: &Variable) -> Self {
        Node::Variable(variable.clone()).into()
    }
}

macro_rules! operators {
    ($($method:ident: $operator:ident),*) => {$(
        pub fn $method(&self, other: impl Into<Self>) -> Self {
            self.operate(Operator::$operator, other)
        }
    )*};
}

impl Expr {
    operators!(equals: Equal, unequals: NotEqual, below: Less, at_most: AtMost, above: Greater, at_least: AtLeast);
    operators!(like: Like, plus: Plus, minus: Minus, times: Times);

    pub fn operate(&self, operator: Operator, other: impl Into<Self>) -> Self {
        Node::Binary(self.clone(), operator, other.into()).into()
    }

    pub fn is_null(&self) -> Self {
        Node::IsNull { value: self.clone(), negated: false }.into()
    }

    pub fn is_not_null(&self) -> Self {
        Node::IsNull { value: self.clone(), negated: true }.into()
    }

    pub fn between(&self, low: impl Into<Self>, high: impl Into<Self>) -> Self {
        Node::Between { value: self.clone(), low: low.into(), high: high.into(), negated: false }.into()
    }

    pub fn is_in(&self, values: impl IntoIterator<Item = Self>) -> Self {
        match values.into_iter().collect_vec() {
            none if none.is_empty() => any([]),
            values => Node::In(self.clone(), Node::Row(values).into()).into(),
        }
    }

    pub fn is_in_query(&self, query: impl Into<Query>) -> Self {
        Node::In(self.clone(), Node::Subquery(query.into()).into()).into()
    }

    pub fn negated(&self) -> Self {
        match &**self {
            Node::Between { value, low, high, negated } => {
                Node::Between { value: value.clone(), low: low.clone(), high: high.clone(), negated: !negated }.into()
            }
            _ => Node::Not(self.clone()).into(),
        }
    }

    /// Holds when this is false or NULL.
    pub fn not_true(&self) -> Self {
        if matches!(**self, Node::Exists(_)) { self.negated() } else { Node::NotTrue(self.clone()).into() }
    }

    pub fn or_else(&self, other: impl Into<Self>) -> Self {
        call("COALESCE", [self.clone(), other.into()])
    }

    /// 1 if this holds, and else 0.
    pub fn as_flag(&self) -> Self {
        case([(self.clone(), number(1))], Some(number(0)))
    }
}

impl<const N: usize> Spelling<N> {
    pub fn of(&self, arguments: [&Expr; N]) -> Expr {
        match self.0.parts[..] {
            [Part::Argument { position, .. }] => arguments[position].clone(),
            _ => Node::Spelled(self.0.clone(), arguments.map(Expr::clone).into()).into(),
        }
    }
}

pub fn null() -> Expr {
    Node::Null.into()
}

pub fn number(value: impl Display) -> Expr {
    Node::Number(value.to_string()).into()
}

pub fn text(value: impl Into<String>) -> Expr {
    Node::Text(value.into()).into()
}

/// Text that the printer may cut into pieces, to keep its lines short.
pub fn long_text(value: impl Into<String>) -> Expr {
    match value.into() {
        long if long.len() > LONGEST_LITERAL => Node::Concat(vec![text(long)]).into(),
        short => text(short),
    }
}

pub fn texts(values: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<Expr> {
    values.into_iter().map(|value| text(value.as_ref())).collect()
}

pub fn word(word: impl Into<String>) -> Expr {
    Node::Word(word.into()).into()
}

pub fn identifier(name: &str) -> Expr {
    Node::Name(Name::new(name)).into()
}

pub fn table(table: impl Into<TableRef>) -> Expr {
    Node::Table(table.into()).into()
}

pub fn list(items: impl IntoIterator<Item = Expr>) -> Expr {
    Node::List(", ".into(), items.into_iter().collect()).into()
}

pub fn call(function: &'static str, arguments: impl IntoIterator<Item = Expr>) -> Expr {
    Node::Call(function, arguments.into_iter().collect()).into()
}

pub fn count_all() -> Expr {
    call("COUNT", [word("*")])
}

fn connect(conditions: impl IntoIterator<Item = Expr>, node: fn(Vec<Expr>) -> Node) -> Expr {
    conditions.into_iter().exactly_one().unwrap_or_else(|others| node(others.collect()).into())
}

/// Holds if there are no conditions.
pub fn all(conditions: impl IntoIterator<Item = Expr>) -> Expr {
    connect(conditions, Node::And)
}

/// Does not hold if there are no conditions.
pub fn any(conditions: impl IntoIterator<Item = Expr>) -> Expr {
    connect(conditions, Node::Or)
}

pub fn case(branches: impl IntoIterator<Item = (Expr, Expr)>, otherwise: Option<Expr>) -> Expr {
    match branches.into_iter().collect_vec() {
        none if none.is_empty() => otherwise.unwrap_or_else(null),
        branches => Node::Case { operand: None, branches, otherwise }.into(),
    }
}

/// The parts as one text. Literals that meet become one.
pub fn concat(parts: impl IntoIterator<Item = Expr>) -> Expr {
    let flat = |part: Expr| if let Node::Concat(inner) = &*part { inner.clone() } else { vec![part] };
    let merged = parts.into_iter().flat_map(flat).coalesce(|a, b| match (&*a, &*b) {
        (Node::Text(first), Node::Text(second)) => Ok(text(format!("{first}{second}"))),
        _ => Err((a, b)),
    });
    connect(merged.filter(|part| !matches!(&**part, Node::Text(text) if text.is_empty())), Node::Concat)
}

pub fn window(function: Expr, partition_by: Vec<Expr>, order_by: Vec<Expr>) -> Expr {
    Node::Window { function, partition_by, order_by }.into()
}

/// Joins texts and expressions into one text.
macro_rules! message {
    ($($part:expr),* $(,)?) => {
        $crate::sql::concat([$($crate::sql::Expr::from($part)),*])
    };
}
pub(crate) use message;
