//! The types of expressions, as far as their text tells. A known type spares the SQL a conversion and its checks.

use sqlparser::ast::{
    BinaryOperator, Expr, FunctionArg, FunctionArgExpr, FunctionArguments, Query, SelectItem,
    SelectItemQualifiedWildcardKind, SetExpr, TableFactor, UnaryOperator, Value,
};

use super::survey::table_name;
use crate::{
    schema::{Catalog, Column, Kind, find_column, same_name},
    dialect::{Can, Dialect},
};

const TEXT_FUNCTIONS: &[&str] = &[
    "concat",
    "concat_ws",
    "upper",
    "lower",
    "ltrim",
    "rtrim",
    "left",
    "right",
    "replace",
    "lpad",
    "rpad",
    "md5",
    "date_format",
    "to_char",
];
const COUNTING_FUNCTIONS: &[&str] = &["count", "length", "char_length", "row_number", "rank", "dense_rank"];
const NUMBER_FUNCTIONS: &[&str] = &["abs", "round", "sum", "avg", "mod"];
const BIGINT: Kind = Kind::Int { min: i64::MIN as i128, max: i64::MAX as i128 };

/// Looks a column up by its table's alias, if it has one, and its name.
type Lookup<'a> = &'a dyn Fn(Option<&str>, &str) -> Option<Column>;

pub fn expression_type(expression: &Expr, lookup: Lookup, dialect: &Dialect) -> Column {
    let of = |inner| expression_type(inner, lookup, dialect);
    let computed = |kind| Column { kind, strict: true, ..Column::default() };
    let number_like = |operands: &[Column]| match operands {
        _ if operands.is_empty() || !operands.iter().all(|operand| operand.kind.is_number()) => Column::default(),
        _ if operands.iter().any(|operand| matches!(operand.kind, Kind::Float { .. })) => {
            computed(Kind::Float { single: false, digits: None })
        }
        _ => computed(Kind::NUMBER),
    };
    match expression {
        Expr::Identifier(name) => lookup(None, &name.value).unwrap_or_default(),
        Expr::CompoundIdentifier(path) => {
            lookup(Some(&path[path.len() - 2].value), &path[path.len() - 1].value).unwrap_or_default()
        }
        Expr::Nested(inner) => of(inner),
        Expr::Value(value) => match &value.value {
            Value::Number(..) => Column { not_null: true, ..computed(Kind::NUMBER) },
            Value::SingleQuotedString(_) => {
                Column { not_null: !dialect.can(Can::EmptyTextIsNull), ..computed(Kind::TEXT) }
            }
            _ => Column::default(),
        },
        Expr::UnaryOp { op: UnaryOperator::Minus | UnaryOperator::Plus, expr } => number_like(&[of(expr)]),
        Expr::BinaryOp { left, op, right } => match op {
            BinaryOperator::Plus
            | BinaryOperator::Minus
            | BinaryOperator::Multiply
            | BinaryOperator::Divide
            | BinaryOperator::Modulo => number_like(&[of(left), of(right)]),
            BinaryOperator::StringConcat if of(left).kind.is_text() && of(right).kind.is_text() => computed(Kind::TEXT),
            _ => Column::default(),
        },
        Expr::Cast { data_type, .. } if !dialect.can(Can::FlexibleTypes) => {
            match Kind::parse(&data_type.to_string(), Some(dialect)) {
                Kind::Text { .. } => computed(Kind::TEXT),
                kind @ (Kind::Date | Kind::Decimal { .. }) => computed(kind),
                _ => Column::default(),
            }
        }
        Expr::Function(function) => {
            let name = function.name.to_string().to_lowercase();
            let arguments: Vec<_> = match &function.args {
                FunctionArguments::List(list) => list
                    .args
                    .iter()
                    .map(|argument| match argument {
                        FunctionArg::Unnamed(FunctionArgExpr::Expr(inner)) => of(inner),
                        _ => Column::default(),
                    })
                    .collect(),
                _ => Vec::new(),
            };
            let has_only = |is_kind: fn(&Kind) -> bool| {
                !arguments.is_empty() && arguments.iter().all(|argument| is_kind(&argument.kind))
            };
            match name.as_str() {
                name if TEXT_FUNCTIONS.contains(&name)
                    && !arguments.iter().any(|argument| matches!(argument.kind, Kind::Binary { .. })) =>
                {
                    computed(Kind::TEXT)
                }
                name if COUNTING_FUNCTIONS.contains(&name) => computed(BIGINT),
                name if NUMBER_FUNCTIONS.contains(&name) => number_like(&arguments),
                "min" | "max" if arguments.len() == 1 => arguments[0].values_as(""),
                "coalesce" | "ifnull" | "nvl" | "nullif" if has_only(Kind::is_text) => computed(Kind::TEXT),
                "coalesce" | "ifnull" | "nvl" | "nullif" if arguments.iter().all(|argument| argument.strict) => {
                    number_like(&arguments)
                }
                _ => Column::default(),
            }
        }
        _ => Column::default(),
    }
}

/// The columns of a query, or `None` if a `*` covers a table that is not known.
pub fn query_columns(query: &Query, catalog: &Catalog, dialect: &Dialect) -> Option<Vec<Column>> {
    body_columns(&query.body, query.with.is_some(), catalog, dialect)
}

fn body_columns(body: &SetExpr, has_common_tables: bool, catalog: &Catalog, dialect: &Dialect) -> Option<Vec<Column>> {
    let select = match body {
        SetExpr::Select(select) => select,
        SetExpr::Query(inner) if !has_common_tables => return query_columns(inner, catalog, dialect),
        SetExpr::SetOperation { left, .. } => {
            return Some(
                body_columns(left, has_common_tables, catalog, dialect)?
                    .into_iter()
                    .map(|column| Column::named(column.name))
                    .collect(),
            );
        }
        _ => return None,
    };
    let relation = |factor: &TableFactor| match factor {
        TableFactor::Table { name, alias, args: None, .. } if !has_common_tables => {
            let name = table_name(name);
            let columns = catalog.find(&name, dialect).ok()??.columns.clone();
            Some((alias.as_ref().map_or(name.name, |alias| alias.name.value.clone()), columns))
        }
        TableFactor::Derived { subquery, alias: Some(alias), .. } if !has_common_tables && alias.columns.is_empty() => {
            Some((alias.name.value.clone(), query_columns(subquery, catalog, dialect)?))
        }
        _ => None,
    };
    let factors = select
        .from
        .iter()
        .flat_map(|from| [&from.relation].into_iter().chain(from.joins.iter().map(|join| &join.relation)));
    let relations: Option<Vec<_>> = factors.map(relation).collect();
    let lookup = |alias: Option<&str>, name: &str| {
        let mut in_reach =
            relations.iter().flatten().filter(|(known, _)| alias.is_none_or(|alias| same_name(alias, known)));
        in_reach.find_map(|(_, columns)| find_column(columns, name)).cloned()
    };
    let spelled = |name: &sqlparser::ast::Ident| {
        if name.quote_style.is_some() { name.value.clone() } else { dialect.fold(&name.value) }
    };
    let mut columns = Vec::new();
    for item in &select.projection {
        let all_of = |alias: Option<String>| {
            let relations = relations
                .as_ref()?
                .iter()
                .filter(|(known, _)| alias.as_ref().is_none_or(|alias| same_name(alias, known)));
            Some(
                relations
                    .flat_map(|(_, columns)| columns)
                    .map(|column| column.values_as(&column.name))
                    .collect::<Vec<_>>(),
            )
        };
        let (expression, name) = match item {
            SelectItem::ExprWithAlias { expr, alias } => (expr, spelled(alias)),
            SelectItem::UnnamedExpr(expr @ Expr::Identifier(name)) => (expr, spelled(name)),
            SelectItem::UnnamedExpr(expr @ Expr::CompoundIdentifier(path)) => (expr, spelled(path.last()?)),
            SelectItem::UnnamedExpr(expr) => (expr, expr.to_string()),
            SelectItem::Wildcard(_) => {
                columns.extend(all_of(None)?);
                continue;
            }
            SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(table), _) => {
                columns.extend(all_of(Some(table_name(table).name))?);
                continue;
            }
            _ => return None,
        };
        // An outer join or a rollup can make any column NULL, so NOT NULL is not carried over.
        columns.push(expression_type(expression, &lookup, dialect).values_as(name));
    }
    Some(columns)
}
