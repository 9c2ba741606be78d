//! A cursor over the token trees of a statement.

use crate::{
    dialect::Dialect,
    schema::TableName,
    sql::{
        lexer::TokenKind,
        token_tree::{Node, Nodes, after, comma_separated, split_path, starts_with_any},
    },
};

/// The position of something that was not understood.
pub struct Unread(pub usize);

pub type Read<T = ()> = Result<T, Unread>;

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub nodes: Nodes<'a>,
    pub dialect: &'a Dialect,
    /// Where the last node that was taken starts.
    pub last: usize,
}

impl<'a> Cursor<'a> {
    pub fn over(&self, nodes: Nodes<'a>) -> Self {
        Self { nodes, ..*self }
    }

    pub fn is_done(&self) -> bool {
        self.nodes.is_empty()
    }

    pub fn unread(&self) -> Unread {
        Unread(self.nodes.first().map_or(self.last, |node| node.at))
    }

    pub fn finish(&self) -> Read {
        if self.is_done() { Ok(()) } else { Err(self.unread()) }
    }

    pub fn is_at(&self, words: &str) -> bool {
        starts_with_any(self.nodes, words)
    }

    /// Whether one of `phrases`, which `|` parts, comes next.
    pub fn sees(&self, phrases: &str) -> bool {
        { *self }.take(phrases)
    }

    /// Takes the first of `phrases` that comes next. A `(` in one stands for a whole group.
    pub fn take(&mut self, phrases: &str) -> bool {
        let rest = phrases.split('|').find_map(|phrase| after(self.nodes, phrase));
        rest.map(|rest| self.advance(self.nodes.len() - rest.len())).is_some()
    }

    pub fn expect(&mut self, phrases: &str) -> Read {
        if self.take(phrases) { Ok(()) } else { Err(self.unread()) }
    }

    pub fn advance(&mut self, count: usize) -> Nodes<'a> {
        let (taken, rest) = self.nodes.split_at(count.min(self.nodes.len()));
        self.last = taken.last().map_or(self.last, |node| node.at);
        self.nodes = rest;
        taken
    }

    pub fn node(&mut self) -> Read<&'a Node<'a>> {
        self.advance(1).first().ok_or_else(|| self.unread())
    }

    /// Takes nodes up to one of `words`.
    pub fn until(&mut self, words: &str) -> Nodes<'a> {
        let is_end = |at: &usize| self.nodes[*at].is_any(words) && (*at == 0 || !self.nodes[at - 1].is_any(". ::"));
        self.advance((0..self.nodes.len()).find(is_end).unwrap_or(self.nodes.len()))
    }

    /// What follows the next of `phrases`, anywhere ahead.
    pub fn past(mut self, phrases: &str) -> Option<Self> {
        while !self.take(phrases) {
            self.node().ok()?;
        }
        Some(self)
    }

    pub fn has(&self, phrases: &str) -> bool {
        self.past(phrases).is_some()
    }

    /// The value of an option such as `ENGINE = InnoDB`, anywhere ahead.
    pub fn option(&self, phrases: &str) -> Option<String> {
        let mut value = self.past(phrases)?;
        value.take("=");
        value.name().ok()
    }

    pub fn name(&mut self) -> Read<String> {
        let is_name = |node: &&Node| node.is_name() || node.kind == TokenKind::Text;
        let node = self.nodes.first().filter(is_name).ok_or_else(|| self.unread())?;
        // The file was not UTF-8 here.
        if node.text.contains(char::REPLACEMENT_CHARACTER) {
            return Err(self.unread());
        }
        self.advance(1);
        Ok(node.name(self.dialect))
    }

    pub fn path(&mut self) -> Nodes<'a> {
        self.advance(split_path(self.nodes).0.len())
    }

    /// As written, so perhaps without a schema.
    pub fn table_name(&mut self) -> Read<TableName> {
        match self.path() {
            [] => Ok(TableName { schema: String::new(), name: self.name()? }),
            path => Ok(TableName::from_path(path, self.dialect)),
        }
    }

    /// The parts between commas.
    pub fn split(self) -> impl Iterator<Item = Self> {
        comma_separated(self.nodes).map(move |part| self.over(part))
    }

    /// The parts of the list in parentheses that comes next.
    pub fn list(&mut self) -> Read<Vec<Self>> {
        let group = self.nodes.first().filter(|node| node.is("(")).ok_or_else(|| self.unread())?;
        self.advance(1);
        Ok(self.over(&group.children).split().collect())
    }

    pub fn names(&mut self) -> Read<Vec<String>> {
        let name = |mut part: Self| part.name().and_then(|name| part.finish().map(|()| name));
        self.list()?.into_iter().map(name).collect()
    }
}
