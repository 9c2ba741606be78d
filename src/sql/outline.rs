//! The outline of a query: where its clauses are and which relations it reads. It accepts any tokens, because
//! judging the grammar is the server's job.

use super::{
    lexer::TokenKind,
    operands::{Operands, Part, window_operands},
    token_tree::{Node, Nodes, after, comma_separated, split_path, starts_with_any},
};

const SELECT_OPTIONS: &str = "all distinct distinctrow high_priority straight_join sql_small_result sql_big_result \
                              sql_buffer_result sql_no_cache sql_cache sql_calc_found_rows";
const NOT_AN_ALIAS: &str = "on using join straight_join inner left right full cross natural outer use force ignore \
                            indexed not tablesample offset for as with start connect lock";
const UNITS: &str = "microsecond second minute hour day week month quarter year";

#[derive(Default)]
pub struct Query<'a> {
    pub is_recursive: bool,
    /// The tables of WITH.
    pub common: Vec<Relation<'a>>,
    /// What set operators join.
    pub branches: Vec<Branch<'a>>,
}

pub enum Branch<'a> {
    Select(Select<'a>),
    /// A query in parentheses.
    Nested(Nodes<'a>),
    Values(Nodes<'a>),
    /// No query, but perhaps a statement that writes.
    Other,
}

#[derive(Default)]
pub struct Select<'a> {
    pub items: Vec<Item<'a>>,
    pub from: Vec<Relation<'a>>,
    /// USING or NATURAL makes one column of two.
    pub merges_columns: bool,
    pub has_into: bool,
    /// The expressions of the clauses after FROM.
    pub clauses: Vec<Nodes<'a>>,
    pub order: Nodes<'a>,
}

pub struct Item<'a> {
    pub value: Nodes<'a>,
    pub alias: Option<&'a Node<'a>>,
}

pub struct Relation<'a> {
    pub rows: Rows<'a>,
    /// Its alias, else its own name.
    pub name: Option<&'a Node<'a>>,
    /// New names for its first columns.
    pub renames: Vec<&'a Node<'a>>,
    /// It sees the relations before it.
    pub is_lateral: bool,
    pub on: Vec<Nodes<'a>>,
}

#[derive(Clone, Copy)]
pub enum Rows<'a> {
    /// By its path.
    Table(Nodes<'a>),
    Query(Nodes<'a>),
    /// By its arguments.
    Function(Nodes<'a>),
}

pub fn is_query(nodes: Nodes) -> bool {
    match nodes {
        [first, rest @ ..] if first.is("(") => {
            let goes_on =
                rest.is_empty() || starts_with_any(rest, "union intersect except minus order limit offset fetch");
            goes_on && is_query(&first.children)
        }
        [first, _, ..] => first.is_any("select with values table"),
        _ => starts_with_any(nodes, "select"),
    }
}

pub fn is_set_operator(nodes: Nodes, at: usize) -> bool {
    nodes[at].is_any("union intersect except minus")
        && starts_with_any(&nodes[at + 1..], "select values table all distinct (")
}

impl<'a> Query<'a> {
    pub fn outline(mut nodes: Nodes<'a>) -> Self {
        let mut query = Self::default();
        if let Some(rest) = after(nodes, "with") {
            query.is_recursive = starts_with_any(rest, "recursive");
            nodes = query.read_common(&rest[usize::from(query.is_recursive)..]);
        }
        let mut start = 0;
        for end in (0..=nodes.len()).filter(|&at| at == nodes.len() || is_set_operator(nodes, at)) {
            let branch = &nodes[start..end];
            query.branches.push(Branch::outline(&branch[usize::from(starts_with_any(branch, "all distinct"))..]));
            start = end + 1;
        }
        query
    }

    fn read_common(&mut self, mut nodes: Nodes<'a>) -> Nodes<'a> {
        while let [name, rest @ ..] = nodes {
            let (renames, rest) = split_renames(rest);
            let Some(body) = rest.iter().position(|node| node.is("(")) else { break };
            let rows = Rows::Query(&rest[body].children);
            self.common.push(Relation { name: Some(name), renames, ..Relation::of(rows) });
            nodes = &rest[body + 1..];
            // SEARCH and CYCLE have commas of their own.
            let is_next = |at: &usize| match &nodes[*at..] {
                [comma, _, next, ..] if comma.is(",") => next.is_any("as ("),
                rest => starts_with_any(rest, "select values table ( insert update delete merge"),
            };
            nodes = &nodes[(0..nodes.len()).find(is_next).unwrap_or(nodes.len())..];
            match after(nodes, ",") {
                Some(rest) => nodes = rest,
                None => break,
            }
        }
        nodes
    }
}

impl<'a> Branch<'a> {
    fn outline(nodes: Nodes<'a>) -> Self {
        match nodes {
            [first, rest @ ..] if first.is("select") => Self::Select(Select::outline(rest)),
            [first, rest @ ..] if first.is("values") => Self::Values(rest),
            [first, rest @ ..] if first.is("table") => {
                let mut select = Select::default();
                select.read_from(split_path(rest).0);
                Self::Select(select)
            }
            [first, rest @ ..] if first.is("(") && !rest.iter().any(|node| node.is("into")) => {
                Self::Nested(&first.children)
            }
            _ => Self::Other,
        }
    }
}

impl<'a> Select<'a> {
    fn outline(nodes: Nodes<'a>) -> Self {
        let mut select = Self::default();
        let starts: Vec<_> = (0..nodes.len()).filter(|&at| starts_clause(nodes, at)).chain([nodes.len()]).collect();
        let mut items = &nodes[..starts[0]];
        if after(items, "distinct on (").is_some() {
            select.clauses.push(&items[2].children);
            items = &items[3..];
        }
        let options = items.iter().take_while(|node| node.is_any(SELECT_OPTIONS)).count();
        select.items = comma_separated(&items[options..]).map(Item::outline).collect();
        for bounds in starts.windows(2) {
            let (keyword, body) = (&nodes[bounds[0]], &nodes[bounds[0] + 1..bounds[1]]);
            let body = after(body, "by").unwrap_or(body);
            match keyword.text.to_ascii_lowercase().as_str() {
                "from" => select.read_from(body),
                "into" => select.has_into = true,
                "order" => select.order = body,
                "window" => select.clauses.extend(body.iter().map(|node| window_operands(&node.children))),
                "for" | "fetch" => {}
                _ => select.clauses.push(body),
            }
        }
        select
    }

    fn read_from(&mut self, nodes: Nodes<'a>) {
        for joined in nodes.split(|node| node.is_any(", join straight_join")) {
            let rest = self.read_relation(joined);
            self.merges_columns |= rest.iter().any(|node| node.is_any("using natural"));
            if let Some(relation) = self.from.last_mut() {
                relation.on.extend(rest.split(|node| node.is("on")).skip(1));
            }
        }
    }

    /// Returns what follows the relation and its alias.
    fn read_relation(&mut self, nodes: Nodes<'a>) -> Nodes<'a> {
        let is_lateral = nodes.len() > 1 && nodes[0].is("lateral");
        let nodes = &nodes[usize::from(is_lateral || nodes.len() > 1 && nodes[0].is("only"))..];
        let (path, rest) = split_path(after(nodes, "rows from").unwrap_or(nodes));
        let (rows, mut rest) = match (path, rest) {
            ([], [group, rest @ ..]) if is_query(&group.children) => (Rows::Query(&group.children), rest),
            ([], [group, rest @ ..]) if group.is("(") && !nodes[0].is("rows") => {
                self.read_from(&group.children);
                if rest.first().is_none_or(|next| next.is_any(NOT_AN_ALIAS) && !next.is("as")) {
                    return rest;
                }
                (Rows::Function(&[]), rest)
            }
            (_, [group, rest @ ..]) if group.is("(") => (Rows::Function(&group.children), rest),
            ([], _) => return rest,
            ([only], _) if only.is("dual") => return rest,
            _ => (Rows::Table(path), rest),
        };
        for phrase in ["*", "partition (", "with ordinality"] {
            rest = after(rest, phrase).unwrap_or(rest);
        }
        let mut relation = Relation { name: path.last(), is_lateral, ..Relation::of(rows) };
        if let [alias, after_alias @ ..] = after(rest, "as").unwrap_or(rest)
            && alias.is_name()
            && !alias.is_any(NOT_AN_ALIAS)
        {
            relation.name = Some(alias);
            (relation.renames, rest) = split_renames(after_alias);
        }
        self.from.push(relation);
        rest
    }
}

impl<'a> Relation<'a> {
    fn of(rows: Rows<'a>) -> Self {
        Self { rows, name: None, renames: Vec::new(), is_lateral: false, on: Vec::new() }
    }
}

impl<'a> Item<'a> {
    fn outline(nodes: Nodes<'a>) -> Self {
        match nodes {
            [value @ .., word, alias] if word.is("as") => Self { value, alias: Some(alias) },
            [value @ .., alias] if ends_in_alias(nodes) => Self { value, alias: Some(alias) },
            _ => Self { value: nodes, alias: None },
        }
    }
}

/// Whether the last node is an alias without AS.
fn ends_in_alias(nodes: Nodes) -> bool {
    let [.., before, last] = nodes else { return false };
    if last.kind == TokenKind::Text {
        let is_column = nodes.len() == 2 && before.is_name() && !before.text.starts_with('_');
        return before.is("(") || is_column && !before.is_any("date time timestamp interval binary not");
    }
    let is_unit = |node: &Node| node.text.split('_').all(|part| super::lexer::is_listed(part, UNITS));
    let ends_interval = is_unit(last) && !is_unit(before) && nodes.iter().any(|node| node.is("interval"));
    let trails = matches!(Operands::of(nodes).parts.last(), Some(Part::Trailing(word)) if word.at == last.at);
    trails && !ends_interval && !last.is_any("end isnull notnull null precision varying zone")
}

fn starts_clause(nodes: Nodes, at: usize) -> bool {
    let (before, rest) = (&nodes[..at], &nodes[at + 1..]);
    if nodes[at].kind != TokenKind::Word || before.last().is_some_and(|node| node.is_any(". as for")) {
        return false;
    }
    match nodes[at].text.to_ascii_lowercase().as_str() {
        "where" | "having" | "limit" | "into" => true,
        "from" => !matches!(before, [.., is, distinct] if is.is_any("is not") && distinct.is("distinct")),
        "group" | "order" => starts_with_any(rest, "by"),
        "window" => rest.get(1..).is_some_and(|rest| after(rest, "as (").is_some()),
        "fetch" => starts_with_any(rest, "first next"),
        "for" => starts_with_any(rest, "update share no key"),
        _ => false,
    }
}

fn split_renames<'a>(nodes: Nodes<'a>) -> (Vec<&'a Node<'a>>, Nodes<'a>) {
    match nodes {
        [list, rest @ ..] if list.is("(") => (comma_separated(&list.children).filter_map(<[_]>::first).collect(), rest),
        _ => (Vec::new(), nodes),
    }
}
