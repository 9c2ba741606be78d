//! The user's SQL. It is checked and rewritten token by token, so that it reaches the server as it was typed,
//! apart from variables, comments and the names of columns.

mod checks;
mod functions;
mod reader;
mod resolve;
mod spelling;
mod stored;
#[cfg(test)]
mod tests;
mod tokens;

pub use reader::{Owner, Reader};
pub(super) use tokens::tokens;

use crate::{
    dialect::Dialect,
    schema::{TableName, same_name},
    sql::{
        lexer::{Lexer, Token},
        placeholder, quoted_name,
    },
};

#[derive(Clone, Debug, PartialEq)]
pub enum Piece {
    Text(String),
    /// A column of the owner. A `qualified` one stands inside a subquery, and so must keep a qualifier.
    Column {
        name: String,
        qualified: bool,
    },
    /// `:shard`
    Shard,
    /// A variable that is left open, by its name.
    Parameter(String),
}

#[derive(Clone, Debug, Default)]
pub struct Fragment {
    pieces: Vec<Piece>,
    /// The tables that it reads.
    pub tables: Vec<TableName>,
    /// Every word and quoted name in it.
    pub words: Vec<String>,
    pub has_variables: bool,
    /// The names of its open variables, in order of occurrence.
    pub parameters: Vec<String>,
    /// It needs no parentheses.
    pub is_atom: bool,
    /// Its value depends on other rows than the one at hand.
    pub sees_other_rows: bool,
    /// It can give another value each time.
    pub is_volatile: bool,
    /// Its text still names the owner, as in `to_jsonb(feed)` or in a qualified piece.
    pub names_owner: bool,
    /// It uses a column such as `rowid`, which only the table itself has.
    pub reads_system_column: bool,
    reads_whole_row: bool,
    assumes_present: bool,
    /// `None` unless it was read from the spec.
    stored: Option<String>,
}

pub struct OrderTerm {
    pub value: Fragment,
    pub descending: bool,
    pub nulls_first: Option<bool>,
}

impl Fragment {
    pub fn column(name: &str) -> Self {
        Self::atom(Piece::Column { name: name.to_owned(), qualified: false })
    }

    /// SQL that the catalog or rowsync supplied, with any parentheses that it needs.
    pub fn trusted(sql: String) -> Self {
        Self::atom(Piece::Text(sql))
    }

    fn atom(piece: Piece) -> Self {
        Self { pieces: vec![piece], is_atom: true, ..Self::default() }
    }

    pub fn pieces(&self) -> &[Piece] {
        &self.pieces
    }

    pub fn columns(&self) -> impl Iterator<Item = &str> {
        self.pieces.iter().filter_map(|piece| match piece {
            Piece::Column { name, .. } => Some(name.as_str()),
            _ => None,
        })
    }

    /// The column's name, if this is one column and nothing more.
    pub fn as_column(&self) -> Option<&str> {
        match self.pieces() {
            [Piece::Column { name, .. }] => Some(name),
            _ => None,
        }
    }

    pub fn may_read_clock(&self) -> bool {
        let names_a_moment = self.holds_any(&["'now'", "'today", "'yesterday", "'tomorrow"]);
        self.assumes_present || names_a_moment || self.words.iter().any(|word| functions::is_clock(word))
    }

    pub fn may_read_session(&self, dialect: &Dialect) -> bool {
        let sql = self.text(dialect);
        let is_variable = |token: Token| dialect.lexicon.user_variables && token.text.starts_with('@');
        self.words.iter().any(|word| functions::is_of_session(word))
            || Lexer::new(&sql, &dialect.lexicon).any(is_variable)
    }

    fn holds_any(&self, lower_case: &[&str]) -> bool {
        let texts =
            self.pieces.iter().filter_map(|piece| if let Piece::Text(text) = piece { Some(text) } else { None });
        texts.map(|text| text.to_lowercase()).any(|text| lower_case.iter().any(|sought| text.contains(sought)))
    }

    pub fn uses_shard(&self) -> bool {
        self.pieces.contains(&Piece::Shard)
    }

    pub fn mentions(&self, column: &str) -> bool {
        let mut names = self.columns().chain(self.words.iter().map(String::as_str));
        self.reads_whole_row || names.any(|name| same_name(name, column))
    }

    /// The text that stored ids and hashes are made from. It is not for running.
    pub fn stored_text(&self, dialect: &Dialect) -> String {
        self.stored.clone().unwrap_or_else(|| self.text(dialect))
    }

    /// The SQL of a query or a statement, neither of which has an owner to qualify.
    pub fn text(&self, dialect: &Dialect) -> String {
        let print = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Column { name, .. } => quoted_name(name, dialect),
            Piece::Shard => "NULL".to_owned(),
            Piece::Parameter(name) => placeholder(name),
        };
        self.pieces.iter().map(print).collect()
    }
}
