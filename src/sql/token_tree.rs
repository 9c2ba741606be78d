//! Tokens nested by their parentheses and brackets. The depth is limited, so that every walk may recurse.

use std::ops::Deref;

use super::lexer::{Token, TokenKind};

pub const MAX_NESTING: usize = 64;

/// A token, or a group with its opening token.
#[derive(Debug)]
pub struct Node<'a> {
    pub token: Token<'a>,
    pub children: Vec<Node<'a>>,
    /// Just past the token, or past the one that closes the group.
    pub end: usize,
}

pub type Nodes<'a> = &'a [Node<'a>];

impl<'a> Deref for Node<'a> {
    type Target = Token<'a>;

    fn deref(&self) -> &Token<'a> {
        &self.token
    }
}

impl Node<'_> {
    pub fn is_group(&self) -> bool {
        self.is("(") || self.is("[")
    }
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Malformed {
    #[error("a quote or a comment is not closed")]
    Unclosed,
    #[error("its parentheses or brackets do not match")]
    Unbalanced,
    #[error("it is nested more than {MAX_NESTING} parentheses or brackets deep")]
    TooDeep,
}

/// Nests `tokens`, and leaves out spaces and comments.
pub fn nest<'a>(tokens: impl IntoIterator<Item = Token<'a>>) -> Result<Vec<Node<'a>>, Malformed> {
    let mut open: Vec<(Token, Vec<Node>)> = Vec::new();
    let mut nodes = Vec::new();
    for token in tokens.into_iter().filter(|token| !token.is_blank()) {
        match (token.kind, token.text) {
            (TokenKind::Unclosed, _) => return Err(Malformed::Unclosed),
            (TokenKind::Symbol, "(" | "[") if open.len() == MAX_NESTING => return Err(Malformed::TooDeep),
            (TokenKind::Symbol, "(" | "[") => open.push((token, std::mem::take(&mut nodes))),
            (TokenKind::Symbol, ")" | "]") => {
                let matching = open.pop().filter(|(opening, _)| opening.is("(") == token.is(")"));
                let (opening, outer) = matching.ok_or(Malformed::Unbalanced)?;
                let children = std::mem::replace(&mut nodes, outer);
                nodes.push(Node { token: opening, children, end: token.end() });
            }
            _ => nodes.push(Node { token, children: Vec::new(), end: token.end() }),
        }
    }
    if open.is_empty() { Ok(nodes) } else { Err(Malformed::Unbalanced) }
}

/// What follows the words of `phrase`, if `nodes` start with them.
pub fn after<'a>(nodes: Nodes<'a>, phrase: &str) -> Option<Nodes<'a>> {
    phrase.split(' ').try_fold(nodes, |rest, word| rest.first().filter(|node| node.is(word)).map(|_| &rest[1..]))
}

pub fn starts_with_any(nodes: Nodes, list: &str) -> bool {
    nodes.first().is_some_and(|node| node.is_any(list))
}

/// The parts between commas.
pub fn comma_separated<'a>(nodes: Nodes<'a>) -> impl Iterator<Item = Nodes<'a>> {
    nodes.split(|node| node.is(",")).filter(move |_| !nodes.is_empty())
}

/// Splits off a leading `a.b.c`, which is empty if no name comes first.
pub fn split_path<'a>(nodes: Nodes<'a>) -> (Nodes<'a>, Nodes<'a>) {
    let mut length = usize::from(nodes.first().is_some_and(|node| node.is_name()));
    while length > 0 && matches!(&nodes[length..], [dot, name, ..] if dot.is(".") && name.is_name()) {
        length += 2;
    }
    nodes.split_at(length)
}

/// The name that is `steps` before the last of a path.
pub fn qualifier<'a>(path: Nodes<'a>, steps: usize) -> Option<&'a Node<'a>> {
    path.iter().rev().nth(2 * steps)
}

/// The nodes as SQL on one line, with `spell` giving the text of each token.
pub fn spelled_by(nodes: Nodes, spell: &dyn Fn(&Token) -> String) -> String {
    let mut text = String::new();
    for (at, node) in nodes.iter().enumerate() {
        if at > 0 && nodes[at - 1].end != node.at {
            text.push(' ');
        }
        text.push_str(&spell(node));
        if node.is_group() {
            text.push_str(&spelled_by(&node.children, spell));
            text.push(if node.is("(") { ')' } else { ']' });
        }
    }
    text
}

pub fn spelled(nodes: Nodes) -> String {
    spelled_by(nodes, &|token| token.text.to_owned())
}

/// Whether `test` holds for a node at any depth.
pub fn any_node(nodes: Nodes, test: &dyn Fn(&Node) -> bool) -> bool {
    nodes.iter().any(|node| test(node) || any_node(&node.children, test))
}
