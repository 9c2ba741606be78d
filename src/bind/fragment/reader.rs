//! Reads each kind of fragment: an expression, an ORDER BY list, a query or a statement.

use std::collections::HashMap;

use super::{
    Fragment, OrderTerm,
    checks::{check_expression, check_query, check_tokens, not_one},
    resolve::Resolver,
    spelling::{Speller, is_hint},
    stored::{is_stored_bare, stored_text},
    tokens,
};
use crate::{
    dialect::Dialect,
    error::{Error, Result},
    schema::{Catalog, Column, Kind, QueryColumns, TableName, Typing, find_column},
    spec::{Scalar, Variable, Variables},
    sql::{
        lexer::{Token, TokenKind},
        operands::split_window,
        token_tree::{Node, Nodes, any_node, comma_separated, nest, spelled, split_path},
    },
};

/// What a fragment needs from its surroundings.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub dialect: &'a Dialect,
    pub variables: &'a Variables,
}

/// The table whose columns an expression may name.
#[derive(Clone, Copy)]
pub struct Owner<'a> {
    pub name: &'a str,
    pub columns: &'a [Column],
    /// Nothing is known about its columns, so any name will do.
    pub open: bool,
    pub has_shards: bool,
    /// The expression is printed against an alias or against values, so every reference must be found.
    pub is_renamed: bool,
}

impl<'a> Reader<'a> {
    /// An expression, and its type as far as that can be told.
    pub fn expression(&self, text: &'a str, owner: Owner, catalog: &Catalog) -> Result<(Fragment, Column)> {
        let (tokens, nodes) = self.scan(text, "expression")?;
        check_expression(&nodes, "expression")?;
        let fragment = self.bind(&tokens, &nodes, owner, catalog)?;
        let column = |path: Nodes| find_column(owner.columns, &path.last()?.name(self.dialect)).cloned();
        let variable = |name: &str| if name == "shard" && owner.has_shards { Kind::TEXT } else { self.kind_of(name) };
        Ok((fragment, Typing { dialect: self.dialect, column: &column, variable: &variable }.of(&nodes)))
    }

    pub fn order(&self, text: &'a str, owner: Owner, catalog: &Catalog) -> Result<Vec<OrderTerm>> {
        const WHAT: &str = "ORDER BY list";
        let (tokens, nodes) = self.scan(text, WHAT)?;
        let term = |nodes: Nodes| {
            let (nodes, nulls_first) = match nodes {
                [value @ .., nulls, end] if nulls.is("nulls") && end.is_any("first last") => {
                    (value, Some(end.is("first")))
                }
                _ => (nodes, None),
            };
            let (nodes, descending) = match nodes {
                [value @ .., direction] if direction.is_any("asc desc") => (value, direction.is("desc")),
                _ => (nodes, false),
            };
            check_expression(nodes, WHAT)?;
            let (start, end) = (nodes[0].at, nodes[nodes.len() - 1].end);
            let own = tokens.partition_point(|token| token.at < start)..tokens.partition_point(|token| token.at < end);
            let value = self.bind(&tokens[own], nodes, owner, catalog)?;
            if matches!(nodes, [only] if is_literal(only)) && !value.uses_shard() {
                return Err(Error::invalid(format!("`{}` is the same for every row; name a column", spelled(nodes))));
            }
            Ok(OrderTerm { value, descending, nulls_first })
        };
        if nodes.is_empty() {
            return Err(not_one(WHAT, "it is empty"));
        }
        comma_separated(&nodes).map(term).collect()
    }

    /// A query, and its columns if its text and the catalog name them all.
    pub fn query(&self, text: &'a str, catalog: &Catalog) -> Result<(Fragment, Option<Vec<Column>>)> {
        let (tokens, nodes) = self.scan(text, "query")?;
        check_query(&nodes)?;
        let variable = |name: &str| self.kind_of(name);
        let shapes = || QueryColumns::new(catalog, self.dialect, &variable);
        let mut resolver = Resolver::new(self.dialect, None, shapes());
        resolver.query(&nodes)?;
        Ok((self.whole(&tokens, resolver.facts)?, shapes().of_query(&nodes)))
    }

    /// One statement of any kind, and its first word in lower case.
    pub fn statement(&self, text: &'a str) -> Result<(Fragment, String)> {
        let (tokens, nodes) = self.scan(text, "statement")?;
        if any_node(&nodes, &|node| node.is(";")) {
            return Err(Error::invalid("this holds more than one statement")
                .help("make it a list, with one statement in each entry"));
        }
        let fragment = self.whole(&tokens, Fragment::default())?;
        let verb = fragment.words.first().ok_or_else(|| Error::invalid("this statement is empty"))?.to_lowercase();
        Ok((fragment, verb))
    }

    /// The tables that the subqueries of an expression or an ORDER BY list read. Errors are left for its binding.
    pub fn tables(&self, text: &'a str) -> Vec<TableName> {
        let Ok((_, nodes)) = self.scan(text, "expression") else { return Vec::new() };
        let (catalog, variable) = (Catalog::default(), |_: &str| Kind::Unknown);
        let mut resolver = Resolver::new(self.dialect, None, QueryColumns::new(&catalog, self.dialect, &variable));
        resolver.expression(&nodes).map(|()| resolver.facts.tables).unwrap_or_default()
    }

    fn scan(&self, text: &'a str, what: &str) -> Result<(Vec<Token<'a>>, Vec<Node<'a>>)> {
        let mut tokens = tokens(text, &self.dialect.lexicon)?;
        let is_idle = |token: &Token| token.is_blank() && !is_hint(token);
        while tokens.pop_if(|last| is_idle(last) || last.is(";")).is_some() {}
        tokens.drain(..tokens.iter().take_while(|token| is_idle(token)).count());
        let nodes = nest(tokens.iter().copied()).map_err(|cause| not_one(what, cause))?;
        check_tokens(&tokens, &self.dialect.lexicon)?;
        Ok((tokens, nodes))
    }

    fn bind(&self, tokens: &[Token], nodes: Nodes, owner: Owner, catalog: &Catalog) -> Result<Fragment> {
        for token in tokens.iter().filter(|token| token.kind == TokenKind::Text && token.text.starts_with('"')) {
            let text = token.unquoted();
            if find_column(owner.columns, &text).is_some() {
                return Err(Error::invalid(format!("\"{text}\" could be a column or text"))
                    .help(format!("write `{text}` for the column, or '{text}' for the text")));
            }
        }
        let variable = |name: &str| self.kind_of(name);
        let mut resolver =
            Resolver::new(self.dialect, Some(owner), QueryColumns::new(catalog, self.dialect, &variable));
        resolver.expression(nodes)?;
        let mut fragment = Fragment { is_atom: is_atom(nodes), ..resolver.facts };
        let speller = Speller { reader: *self, has_shards: owner.has_shards, references: &resolver.references };
        speller.spell(tokens, &mut fragment)?;
        fragment.stored = Some(stored_text(&speller, tokens, is_stored_bare(nodes, fragment.is_atom)));
        Ok(fragment)
    }

    /// A query or a statement, which has no owner.
    fn whole(&self, tokens: &[Token], facts: Fragment) -> Result<Fragment> {
        let speller = Speller { reader: *self, has_shards: false, references: &HashMap::new() };
        let mut fragment = Fragment { is_atom: true, stored: Some(stored_text(&speller, tokens, true)), ..facts };
        speller.spell(tokens, &mut fragment)?;
        Ok(fragment)
    }

    fn kind_of(&self, variable: &str) -> Kind {
        match self.variables.get(variable) {
            Ok(Variable::Value(Scalar::Text(_)) | Variable::Open) => Kind::TEXT,
            Ok(Variable::Value(Scalar::Number(_))) => Kind::NUMBER,
            _ => Kind::Unknown,
        }
    }
}

fn is_literal(node: &Node) -> bool {
    matches!(node.kind, TokenKind::Number | TokenKind::Text | TokenKind::Bits | TokenKind::Variable)
        || node.is_any("null true false")
}

/// One token, group, path, call or CASE.
fn is_atom(nodes: Nodes) -> bool {
    if nodes[0].is("case") {
        let mut depth = 0;
        let closing = nodes.iter().position(|node| {
            depth += i32::from(node.is("case")) - i32::from(node.is("end"));
            depth == 0
        });
        return closing == Some(nodes.len() - 1);
    }
    match split_path(nodes) {
        ([], [_]) | (_, []) => true,
        ([name, ..], [group, rest @ ..]) if group.is("(") => {
            !name.is_any("not exists binary interval prior") && split_window(rest).1.is_empty()
        }
        _ => false,
    }
}
