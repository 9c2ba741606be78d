//! The relations that are in sight at a place in a statement, and what each is called there.

use std::collections::HashSet;

use crate::sql::{Item, Node, RowId, Walk};

struct Binding {
    id: RowId,
    name: String,
    /// It has the name by which the user's SQL knows it.
    is_users: bool,
}

/// How a column says which relation it belongs to.
pub enum Qualifier<'a> {
    Alias(&'a str),
    /// A name of the user's. `is_only` holds if no other relation is as near.
    Table {
        name: &'a str,
        is_only: bool,
    },
}

#[derive(Default)]
pub struct Scopes {
    /// From the outermost query.
    levels: Vec<Vec<Binding>>,
    /// In lower case.
    reserved: HashSet<String>,
}

impl Scopes {
    pub fn avoiding_words_of(tree: &impl Walk) -> Self {
        let mut reserved = HashSet::new();
        tree.walk(&mut |item| {
            if let Item::Expr(Node::User(sql)) = item {
                reserved.extend(sql.reserved.iter().map(|word| word.to_lowercase()));
            }
        });
        Self { levels: Vec::new(), reserved }
    }

    /// Starts a query with these relations, each with the name that the user's SQL needs, if any.
    pub fn enter<'a>(&mut self, relations: impl IntoIterator<Item = (RowId, Option<&'a str>)>) {
        self.levels.push(Vec::new());
        for (id, known_as) in relations {
            let name = known_as.map_or_else(|| self.free_alias(id), str::to_owned);
            if let Some(level) = self.levels.last_mut() {
                level.push(Binding { id, name, is_users: known_as.is_some() });
            }
        }
    }

    pub fn leave(&mut self) {
        self.levels.pop();
    }

    /// An alias may hide another only if both have one id, since the outer one is then out of reach anyway.
    fn free_alias(&self, id: RowId) -> String {
        let is_taken = |alias: &String| {
            let hides = |other: &Binding| other.id != id && other.name.eq_ignore_ascii_case(alias);
            self.reserved.contains(alias) || self.levels.iter().flatten().any(hides)
        };
        let mut alias = id.preferred.to_owned();
        let mut number = 1;
        while is_taken(&alias) {
            number += 1;
            alias = format!("{}{number}", id.preferred);
        }
        alias
    }

    pub fn qualifier(&self, id: RowId) -> Qualifier<'_> {
        let is_only = matches!(self.levels.last().map(Vec::as_slice), Some([only]) if only.id == id);
        let binding = self.levels.iter().flatten().rfind(|binding| binding.id == id);
        debug_assert!(binding.is_some(), "the relation {} is not in sight", id.preferred);
        match binding {
            Some(Binding { name, is_users: true, .. }) => Qualifier::Table { name, is_only },
            Some(Binding { name, .. }) => Qualifier::Alias(name),
            None => Qualifier::Alias(id.preferred),
        }
    }
}
