//! What views and stored functions may read, as far as their text tells.

use std::collections::{HashMap, HashSet};

use crate::{dialect::Dialect, sql::lexer::Lexer};

/// By lower-case name, the words in each one's text, or `None` if the server does not show it.
#[derive(Clone, Debug, Default)]
pub struct Bodies {
    words: HashMap<String, Option<HashSet<String>>>,
    functions: HashSet<String>,
}

impl Bodies {
    pub fn add(&mut self, name: &str, is_function: bool, text: &str, dialect: &Dialect) {
        let tokens = Lexer::new(text, &dialect.lexicon).filter(|token| token.is_name());
        let words: HashSet<_> = tokens.map(|token| token.unquoted().to_lowercase()).collect();
        let is_opaque = words.is_empty() || words.contains("call");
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
