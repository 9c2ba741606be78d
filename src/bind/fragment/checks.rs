//! What can be told from tokens alone: that the text is one expression or query, and means one thing.

use std::collections::HashMap;

use itertools::Itertools;

use crate::{
    dialect::Lexicon,
    error::{Error, Result},
    sql::{
        lexer::{Token, TokenKind},
        operands::{Operands, Part},
        outline::{is_query, is_set_operator},
        token_tree::{Nodes, any_node, starts_with_any},
    },
};

/// Servers recurse over chains of operators, and some crash on long ones.
const MAX_DEPTH: usize = 500;
const CLAUSES: &str = "from where group having window order limit offset fetch for into union intersect except as \
                       asc desc select";

pub fn not_one(what: &str, cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!("this is not one SQL {what}: {cause}"))
}

pub fn check_tokens(tokens: &[Token], lexicon: &Lexicon) -> Result<()> {
    // The server refuses them too, but could take them for one string once they are respelled.
    let is_string = |token: &Token| matches!(token.kind, TokenKind::Text | TokenKind::Bits | TokenKind::Variable);
    let mut pairs = tokens.iter().filter(|token| !token.is_blank()).tuple_windows();
    if lexicon.continued_text && pairs.any(|(first, second)| is_string(first) && is_string(second)) {
        return Err(Error::invalid("two values stand side by side").help("join them with ||"));
    }
    tokens.iter().try_for_each(|token| check_token(token, lexicon))
}

fn check_token(token: &Token, lexicon: &Lexicon) -> Result<()> {
    match token.kind {
        TokenKind::Placeholder => {
            Err(Error::invalid(format!("`{}` has no meaning here", token.text)).help("write a variable as :name"))
        }
        TokenKind::Symbol if token.is("||") && lexicon.ambiguous_pipes => {
            Err(Error::invalid("the meaning of `||` depends on sql_mode").help("write CONCAT(a, b), or OR"))
        }
        // A client would take it for one of its own commands.
        TokenKind::Symbol if token.is("\\") || token.text.contains(char::is_control) => {
            Err(Error::invalid(format!("`{}` has no meaning outside quotes", token.text.escape_debug())))
        }
        TokenKind::QuotedName | TokenKind::UserVariable | TokenKind::Bits
            if token.text.contains(['\n', '\r', '\0']) =>
        {
            Err(Error::invalid("a quoted name cannot hold a line break or a NUL character"))
        }
        TokenKind::Word | TokenKind::QuotedName if lexicon.dollar_quotes && token.text.contains("$rowsync") => {
            Err(Error::invalid("a name cannot hold `$rowsync`, which ends the body of a procedure"))
        }
        _ => Ok(()),
    }
}

pub fn check_expression(nodes: Nodes, what: &str) -> Result<()> {
    check_chains(nodes, what)?;
    let Some(last) = nodes.last() else { return Err(not_one(what, "it is empty")) };
    if nodes.len() > 1 && starts_with_any(nodes, "select with") {
        return Err(not_one(what, "it is a query").help("put a subquery in parentheses"));
    }
    let operands = Operands::of(nodes);
    let clause = operands.parts.iter().find_map(|part| match part {
        Part::Trailing(word) if word.is_any(CLAUSES) => Some(*word),
        _ => None,
    });
    if nodes.iter().any(|node| node.is("limit")) && clause.is_some() {
        let cause = "LIMIT is not allowed, because it would pick other rows on each reading";
        return Err(not_one(what, cause).help("use `commit_every` to write in batches"));
    }
    match clause.or(nodes.iter().find(|node| node.is(","))) {
        Some(node) => Err(not_one(what, format!("`{}` follows its end", node.text))),
        None if operands.wants_operand => Err(not_one(what, format!("it ends in `{}`", last.text))),
        None if last.is("*") => Err(not_one(what, "`*` stands for several columns")),
        None => Ok(()),
    }
}

pub fn check_query(nodes: Nodes) -> Result<()> {
    check_chains(nodes, "query")?;
    if is_query(nodes) { Ok(()) } else { Err(only_reads().help("start it with SELECT or WITH")) }
}

pub fn only_reads() -> Error {
    Error::invalid("a query here can only read")
}

fn check_chains(nodes: Nodes, what: &str) -> Result<()> {
    if any_node(nodes, &|node| node.is(";")) {
        return Err(not_one(what, "`;` follows its end"));
    }
    if set_operations(nodes) > MAX_DEPTH {
        return Err(Error::invalid(format!("this SQL has more than {MAX_DEPTH} set operations")));
    }
    if is_too_deep(nodes) || any_node(nodes, &|node| is_too_deep(&node.children)) {
        return Err(Error::invalid(format!("this expression is more than {MAX_DEPTH} operators deep")));
    }
    Ok(())
}

fn set_operations(nodes: Nodes) -> usize {
    (0..nodes.len()).map(|at| usize::from(is_set_operator(nodes, at)) + set_operations(&nodes[at].children)).sum()
}

/// Each repeat of one operator in a chain is one level more.
fn is_too_deep(nodes: Nodes) -> bool {
    let repeats = |chain: Nodes, counts: &dyn Fn(&Token) -> bool| {
        let mut seen = HashMap::new();
        for node in chain.iter().filter(|node| counts(node)) {
            *seen.entry(node.text.to_ascii_lowercase()).or_insert(0) += 1;
        }
        seen.into_values().any(|count: usize| count > MAX_DEPTH)
    };
    let is_long = |chain: &Nodes| chain.len() > MAX_DEPTH;
    let is_operator = |node: &Token| {
        node.kind == TokenKind::Symbol && !node.is_any(". (") || node.is_any("not is div mod like in collate case")
    };
    let is_deep = |expression: Nodes| {
        let mut conditions = expression.split(|node| node.is_any("and or xor")).filter(is_long);
        let mut alternatives = expression.split(|node| node.is("or")).filter(is_long);
        repeats(expression, &|node| node.is_any("or xor"))
            || alternatives.any(|chain| repeats(chain, &|node| node.is("and")))
            || conditions.any(|chain| repeats(chain, &is_operator))
    };
    is_long(&nodes)
        && nodes.split(|node| node.is_any(", when then else on where having select")).filter(is_long).any(is_deep)
}
