//! What the tree calls tables, columns and relations.

use std::{
    fmt,
    rc::Rc,
    sync::atomic::{AtomicU64, Ordering},
};

use super::{Expr, Node};

/// The schema is empty when it is not known.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TableName {
    pub schema: String,
    pub name: String,
}

impl TableName {
    /// As a spec would write it.
    pub fn as_written(&self) -> String {
        let quoted = |part: &String| {
            if part.contains(['.', '`', '"']) { format!("`{}`", part.replace('`', "``")) } else { part.clone() }
        };
        [&self.schema, &self.name].into_iter().filter(|part| !part.is_empty()).map(quoted).collect::<Vec<_>>().join(".")
    }

    pub fn sibling(&self, name: impl Into<String>) -> Self {
        Self { schema: self.schema.clone(), name: name.into() }
    }

    /// Whether a connection whose schema is `home` finds it by its name alone.
    pub fn is_in(&self, home: &str) -> bool {
        self.schema.is_empty() || self.schema == home
    }

    /// Its name for people.
    pub fn label(&self, home: &str) -> String {
        if self.is_in(home) { self.name.clone() } else { self.to_string() }
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.schema.is_empty() { f.write_str(&self.name) } else { write!(f, "{}.{}", self.schema, self.name) }
    }
}

/// A table to read or change.
#[derive(Clone, Debug, PartialEq)]
pub struct TableRef {
    pub name: TableName,
    /// Without the rows of the tables that inherit from it.
    pub only: bool,
}

impl From<&TableName> for TableRef {
    fn from(name: &TableName) -> Self {
        Self { name: name.clone(), only: false }
    }
}

/// A column's name. The user's are quoted, and rowsync's own need not be.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Name {
    pub text: Rc<str>,
    pub is_quoted: bool,
}

impl Name {
    pub fn new(text: &str) -> Self {
        let is_plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_';
        Self { text: text.into(), is_quoted: !(text.starts_with("rowsync_") && text.bytes().all(is_plain)) }
    }

    pub fn own(text: &'static str) -> Self {
        Self { text: text.into(), is_quoted: false }
    }

    pub fn all(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<Self> {
        texts.into_iter().map(|text| Self::new(text.as_ref())).collect()
    }
}

/// One relation's row. A column belongs to the nearest relation with its id, and the printer chooses the alias.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RowId {
    id: u64,
    /// The alias that it gets unless that is taken.
    pub preferred: &'static str,
}

impl RowId {
    /// An id that no other relation has.
    pub fn fresh(preferred: &'static str) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self { id: NEXT.fetch_add(1, Ordering::Relaxed), preferred }
    }

    /// An id that functions share by its name.
    pub const fn known(preferred: &'static str) -> Self {
        Self { id: 0, preferred }
    }

    pub fn get(self, name: &Name) -> Expr {
        Node::Column(self, name.clone()).into()
    }

    pub fn column(self, name: &str) -> Expr {
        self.get(&Name::new(name))
    }

    /// A column that rowsync named.
    pub fn own(self, name: &'static str) -> Expr {
        self.get(&Name::own(name))
    }

    pub fn columns(self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<Expr> {
        names.into_iter().map(|name| self.column(name.as_ref())).collect()
    }

    pub fn star(self) -> Expr {
        Node::Star(self).into()
    }
}
