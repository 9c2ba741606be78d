//! What views and stored functions may read, as far as their text tells.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::TableName;
use crate::{
    dialect::Dialect,
    sql::lexer::{Lexer, Token},
};

/// By lower-case name, the words in each one's text, or `None` if the server does not show it.
#[derive(Clone, Debug, Default)]
pub struct Bodies {
    words: HashMap<String, Option<HashSet<String>>>,
    functions: HashSet<String>,
}

/// What stands where a table can, as `schema.table` or `.table`.
fn mentions(tokens: &[Token]) -> Vec<String> {
    let mention = |(at, token): (usize, &Token)| {
        let before = |steps: usize| tokens.get(at.checked_sub(steps)?);
        let is_last_part = token.is_name() && !tokens.get(at + 1).is_some_and(|next| next.is("."));
        let schema = match before(1).filter(|_| is_last_part)? {
            dot if dot.is(".") => before(2)?.unquoted().to_lowercase(),
            word if word.is_any("from join straight_join only table , (") => String::new(),
            _ => return None,
        };
        Some(format!("{schema}.{}", token.unquoted().to_lowercase()))
    };
    tokens.iter().enumerate().filter_map(mention).collect()
}

/// Whether `table` may be among what `Bodies::reach` has found.
pub fn is_mentioned(table: &TableName, reached: &HashSet<String>) -> bool {
    [&table.schema, ""].iter().any(|schema| reached.contains(&format!("{schema}.{}", table.name).to_lowercase()))
}

impl Bodies {
    pub fn add(&mut self, name: &str, is_function: bool, text: &str, dialect: &Dialect) {
        let tokens = Lexer::new(text, &dialect.lexicon).filter(|token| !token.is_blank()).collect_vec();
        let names = tokens.iter().filter(|token| token.is_name()).map(|token| token.unquoted().to_lowercase());
        let words: HashSet<_> = names.chain(mentions(&tokens)).collect();
        let is_opaque = words.is_empty() || words.contains("call") || words.contains("execute");
        // Several schemas can have one of this name.
        let known = self.words.entry(name.to_lowercase()).or_insert(Some(HashSet::new()));
        *known = known.take().filter(|_| !is_opaque).map(|known| &known | &words);
        self.functions.extend(is_function.then(|| name.to_lowercase()));
    }

    pub fn is_function(&self, word: &str) -> bool {
        self.functions.contains(&word.to_lowercase())
    }

    /// All words that these views and functions lead to, unless some text is hidden.
    pub fn reach<'n>(&self, names: impl IntoIterator<Item = &'n String>) -> Option<HashSet<String>> {
        let mut pending: Vec<_> = names.into_iter().map(|name| name.to_lowercase()).collect();
        let mut reached = HashSet::new();
        while let Some(name) = pending.pop() {
            for word in self.words.get(&name)?.as_ref()? {
                if reached.insert(word.clone()) && self.words.contains_key(word) {
                    pending.push(word.clone());
                }
            }
        }
        Some(reached)
    }
}
