//! A cursor over the tokens of DDL. Dumps hold far more syntax than rowsync needs, so it skips freely.

use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};

use super::TableName;
use crate::{
    dialect::Dialect,
    error::{Error, Result},
};

const ROUTINE: &str = "rowsync_routine";
const PLAIN: &str = "rowsync_plain";

/// Splits a dump into statements, without comments and the commands of its client.
pub fn statements(file: &str, text: &str, dialect: &Dialect) -> Result<Vec<Vec<TokenWithSpan>>> {
    let text = text.trim_start_matches('\u{feff}');
    let mut delimiter = ";";
    // Under another delimiter, semicolons belong to a routine's body. Markers fence each routine in.
    let text: String = text
        .lines()
        .map(|line| match line.trim().split_once(' ') {
            Some((command, next)) if command.eq_ignore_ascii_case("delimiter") && !next.trim().contains(' ') => {
                delimiter = next.trim();
                format!("; {};\n", if delimiter == ";" { PLAIN } else { ROUTINE })
            }
            _ if line.starts_with('\\') || line.starts_with("****") || line.trim() == "/" => ";\n".into(),
            _ => line
                .trim_end()
                .strip_suffix(delimiter)
                .filter(|_| delimiter != ";")
                .map_or(format!("{line}\n"), |line| format!("{line}; {ROUTINE};\n")),
        })
        .collect();
    let tokens = Tokenizer::new(dialect.grammar(), &text).tokenize_with_location();
    let tokens = tokens.map_err(|cause| Error::invalid(format!("{file} is not {} DDL: {cause}", dialect.title)))?;
    let tokens: Vec<_> = tokens.into_iter().filter(|token| !matches!(token.token, Token::Whitespace(_))).collect();
    // SHOW CREATE TABLE prints no semicolon, so the next CREATE also ends a statement.
    let starts_next = |token: &TokenWithSpan| is_word(&token.token, "create");
    let statements = tokens
        .split(|token| token.token == Token::SemiColon)
        .flat_map(|tokens| tokens.chunk_by(|_, next| !starts_next(next)));
    let mut wanted = usize::MAX;
    let is_outside_bodies = |statement: &&[TokenWithSpan]| {
        match &statement[0].token {
            first if is_word(first, ROUTINE) => wanted = 2,
            first if is_word(first, PLAIN) => wanted = usize::MAX,
            _ => {}
        }
        wanted.checked_sub(1).map(|left| wanted = left).is_some()
    };
    Ok(statements.filter(is_outside_bodies).map(<[_]>::to_vec).collect())
}

fn is_word(token: &Token, word: &str) -> bool {
    matches!(token, Token::Word(found) if found.quote_style.is_none() && found.value.eq_ignore_ascii_case(word))
}

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub tokens: &'a [TokenWithSpan],
    pub dialect: &'a Dialect,
}

impl<'a> Cursor<'a> {
    pub fn is_done(&self) -> bool {
        self.tokens.is_empty()
    }

    pub fn peek(&self) -> &'a Token {
        self.tokens.first().map_or(&Token::EOF, |token| &token.token)
    }

    pub fn is_at(&self, words: &[&str]) -> bool {
        words.iter().any(|word| is_word(self.peek(), word))
    }

    /// Takes the words of `phrase` if they come next.
    pub fn take(&mut self, phrase: &str) -> bool {
        let count = phrase.split(' ').count();
        let found = self.tokens.len() >= count
            && phrase.split(' ').zip(self.tokens).all(|(word, token)| is_word(&token.token, word));
        if found {
            self.tokens = &self.tokens[count..];
        }
        found
    }

    pub fn take_token(&mut self, token: &Token) -> bool {
        let found = self.peek() == token;
        if found {
            self.skip();
        }
        found
    }

    /// Skips one token, or one group in parentheses, and returns it.
    pub fn skip(&mut self) -> &'a [TokenWithSpan] {
        let mut depth = 0;
        let closes = self.tokens.iter().position(|token| {
            depth += i32::from(token.token == Token::LParen) - i32::from(token.token == Token::RParen);
            depth <= 0
        });
        let (skipped, rest) = self.tokens.split_at(closes.map_or(self.tokens.len(), |last| last + 1));
        self.tokens = rest;
        skipped
    }

    /// Skips past the next `phrase` outside parentheses; without one, stays.
    pub fn seek(&mut self, phrase: &str) -> bool {
        let mut ahead = *self;
        while !ahead.is_done() {
            if ahead.take(phrase) {
                *self = ahead;
                return true;
            }
            ahead.skip();
        }
        false
    }

    /// The value of an option such as `ENGINE = InnoDB`, anywhere ahead.
    pub fn option(mut self, phrase: &str) -> Option<String> {
        self.seek(phrase).then(|| {
            self.take_token(&Token::Eq);
            self.name()
        })?
    }

    /// Takes tokens up to one of `words`, as SQL.
    pub fn text_until(&mut self, words: &[&str]) -> String {
        let start = self.tokens;
        while !self.is_done() && !self.is_at(words) {
            self.skip();
        }
        let taken = &start[..start.len() - self.tokens.len()];
        let mut text = String::new();
        for (at, token) in taken.iter().enumerate() {
            if at > 0 && taken[at - 1].span.end != token.span.start && taken[at - 1].token != Token::Comma {
                text.push(' ');
            }
            match &token.token {
                Token::SingleQuotedString(value) => text.push_str(&crate::sql::text_literal(value, self.dialect)),
                token => text.push_str(&token.to_string()),
            }
        }
        text
    }

    pub fn name(&mut self) -> Option<String> {
        let name = match self.peek() {
            Token::Word(word) if word.quote_style.is_none() => self.dialect.fold(&word.value),
            Token::Word(word) => word.value.clone(),
            Token::DoubleQuotedString(name) | Token::SingleQuotedString(name) => name.clone(),
            _ => return None,
        };
        self.skip();
        Some(name)
    }

    pub fn table_name(&mut self, default_schema: &str) -> Option<TableName> {
        let mut table = TableName { schema: default_schema.to_owned(), name: self.name()? };
        while self.take_token(&Token::Period) {
            table = TableName { schema: table.name, name: self.name()? };
        }
        Some(table)
    }

    /// The parts between commas.
    pub fn split(mut self) -> Vec<Self> {
        let mut parts = Vec::new();
        while !self.is_done() {
            let start = self.tokens;
            while !self.is_done() && *self.peek() != Token::Comma {
                self.skip();
            }
            parts.push(Self { tokens: &start[..start.len() - self.tokens.len()], ..self });
            self.skip();
        }
        parts
    }

    /// The parts of the next list in parentheses; `None` if there is none or it is not closed.
    pub fn list(&mut self) -> Option<Vec<Self>> {
        while !self.is_done() && *self.peek() != Token::LParen {
            self.skip();
        }
        let group = self.skip();
        let balance: i32 = group
            .iter()
            .map(|token| i32::from(token.token == Token::LParen) - i32::from(token.token == Token::RParen))
            .sum();
        match group {
            [_, inner @ .., _] if balance == 0 => Some(Self { tokens: inner, ..*self }.split()),
            _ => None,
        }
    }

    pub fn names(&mut self) -> Option<Vec<String>> {
        self.list()?.into_iter().map(|mut part| part.name()).collect()
    }
}
