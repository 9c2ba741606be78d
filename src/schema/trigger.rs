//! A trigger, and the columns that its body sets.

use itertools::Itertools;

use super::{Column, find_column, same_name};
use crate::{
    dialect::Dialect,
    sql::lexer::{Lexer, Token},
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trigger {
    pub name: String,
    pub on_insert: bool,
    pub on_update: bool,
    pub on_delete: bool,
    /// The columns of its own table that it assigns, as far as its text tells.
    pub sets: Vec<String>,
    /// The tables that it writes, likewise.
    pub writes: Vec<String>,
    /// It calls a procedure, which may write any table.
    pub calls: bool,
}

impl Trigger {
    /// PostgreSQL's stock functions that set the column which their first argument names.
    pub const SETS_FIRST_ARGUMENT: &str =
        "tsvector_update_trigger tsvector_update_trigger_column moddatetime insert_username autoinc";

    /// Finds `SET NEW.a = …`, `NEW.a := …`, `INTO NEW.a` and `UPDATE table SET a = …`.
    pub fn read_body(&mut self, body: &str, table: &str, dialect: &Dialect) {
        let lexer = Lexer::new(body, &dialect.lexicon).with_conditional_code();
        let tokens: Vec<Token> = lexer.filter(|token| !token.is_blank() && !token.is(":")).collect();
        let mut list = List::None;
        let mut depth = 0;
        for (at, token) in tokens.iter().enumerate() {
            let (before, rest) = (&tokens[..at], &tokens[at + 1..]);
            depth += i32::from(token.is("(")) - i32::from(token.is(")"));
            let follows = |words| before.last().is_some_and(|previous| previous.is_any(words));
            self.calls |= token.is("call");
            if follows("into update insert replace ignore") && !token.is_any("into ignore (")
                || follows("from") && before.iter().rev().nth(1).is_some_and(|verb| verb.is("delete"))
            {
                let is_qualified = rest.first().is_some_and(|next| next.is("."));
                let name = if is_qualified { rest.get(1) } else { Some(token) };
                self.writes.extend(name.filter(|_| !token.is("new")).map(|name| name.name(dialect)));
            }
            let is_item = depth == 0 && follows("set into ,");
            let is_statement = list == List::None && (before.is_empty() || follows("; begin then else loop"));
            match rest {
                [dot, column, more @ ..] if token.is("new") && dot.is(".") => {
                    let is_assigned = match more.first().map(|sign| sign.text) {
                        Some(":=") => true,
                        Some("=") => is_statement || is_item && list == List::Set,
                        _ => is_item && list == List::Into,
                    };
                    self.sets.extend(is_assigned.then(|| column.name(dialect)));
                }
                [sign, ..] if is_item && list == List::Update && sign.is("=") => self.sets.push(token.name(dialect)),
                _ if depth != 0 => {}
                _ if token.is("set") => {
                    let is_own = before.last().is_some_and(|name| same_name(&name.unquoted(), table));
                    list = if is_own { List::Update } else { List::Set };
                }
                _ if token.is("into") => list = List::Into,
                _ if token.is_any("; where values") || token.is("from") && list == List::Into => list = List::None,
                _ => {}
            }
        }
    }

    pub fn sets_column(&self, column: &str) -> bool {
        self.sets.iter().any(|name| name == column)
    }

    pub fn changes_table(&self, table: &str) -> bool {
        self.writes.iter().any(|name| same_name(name, table))
    }

    pub(super) fn spell_columns(&mut self, columns: &[Column]) {
        let found = self.sets.iter().filter_map(|name| find_column(columns, name));
        self.sets = found.map(|column| column.name.clone()).unique().collect();
    }
}

/// What a comma continues.
#[derive(Clone, Copy, PartialEq)]
enum List {
    None,
    Set,
    Into,
    /// The SET of an UPDATE of the trigger's own table.
    Update,
}
