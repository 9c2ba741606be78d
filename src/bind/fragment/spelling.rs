//! Turns tokens into pieces: drops comments, fills in variables, and respells strings that a host would misread.

use std::collections::HashMap;

use super::{Fragment, Piece, Reader, resolve::Reference};
use crate::{
    dialect::Dialect,
    error::{Error, Result},
    spec::{Scalar, Variable},
    sql::{
        lexer::{Token, TokenKind},
        operands::precedes_operand,
        text_literal,
    },
};

/// Between their parentheses, the grammar has places that take a quoted string and nothing else.
const TAKE_QUOTED: &str = "enum set json_table json_value raise";

pub struct Speller<'a> {
    pub reader: Reader<'a>,
    pub has_shards: bool,
    pub references: &'a HashMap<usize, Reference>,
}

impl Speller<'_> {
    /// Adds the pieces of `tokens` to a fragment that has none.
    pub fn spell(&self, tokens: &[Token], fragment: &mut Fragment) -> Result<()> {
        let mut previous: Option<&Token> = None;
        let mut takes_quoted = Vec::new();
        let mut replaced_until = 0;
        let is_definition =
            tokens.iter().find(|token| !token.is_blank()).is_some_and(|verb| verb.is_any("create alter"));
        for (at, token) in tokens.iter().enumerate() {
            let next = || tokens[at + 1..].iter().find(|next| !next.is_blank());
            let needs_quotes = || {
                takes_quoted.contains(&true)
                    || previous.is_some_and(|previous| wants_quoted(previous) || is_definition && previous.is("="))
                    || next().is_some_and(|next| next.kind == TokenKind::Text)
            };
            let piece = match (self.references.get(&token.at), token.kind) {
                _ if token.at < replaced_until => None,
                (Some(reference), _) => {
                    replaced_until = reference.end;
                    Some(Piece::Column { name: reference.column.clone(), qualified: reference.in_subquery })
                }
                (_, TokenKind::Variable) => Some(self.variable(&token.text[1..], needs_quotes(), fragment)?),
                (_, TokenKind::Text) if next().is_some_and(|next| next.is("uescape")) => Some(as_typed(token)?),
                (_, TokenKind::Text) => Some(self.string(token, needs_quotes())?),
                _ => Some(Piece::Text(plain_token(tokens, at))),
            };
            match (fragment.pieces.last_mut(), piece) {
                (Some(Piece::Text(text)), Some(Piece::Text(more))) => append(text, &more),
                (_, piece) => fragment.pieces.extend(piece),
            }
            match token.text {
                "(" => takes_quoted.push(previous.is_some_and(|name| name.is_any(TAKE_QUOTED))),
                ")" => drop(takes_quoted.pop()),
                _ if token.is_name() => fragment.words.push(token.unquoted()),
                _ => {}
            }
            previous = Some(token).filter(|token| !token.is_blank()).or(previous);
        }
        Ok(())
    }

    fn variable(&self, name: &str, needs_quotes: bool, fragment: &mut Fragment) -> Result<Piece> {
        if name == "shard" && self.has_shards {
            return Ok(Piece::Shard);
        }
        fragment.has_variables = true;
        Ok(match self.reader.variables.get(name)? {
            Variable::Value(Scalar::Text(text)) if text.contains('\0') => {
                return Err(Error::invalid(format!("the variable `{name}` holds a NUL character")));
            }
            Variable::Value(Scalar::Text(text)) => Piece::Text(literal(text, needs_quotes, self.reader.dialect)),
            Variable::Value(value) => Piece::Text(scalar(value, self.reader.dialect)),
            Variable::Open => {
                fragment.parameters.push(name.to_owned());
                Piece::Parameter(name.to_owned())
            }
        })
    }

    fn string(&self, token: &Token, needs_quotes: bool) -> Result<Piece> {
        let dialect = self.reader.dialect;
        let Some(value) = token.value(&dialect.lexicon) else { return as_typed(token) };
        let mut placeholders = value.split("${").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
        if let Some(name) = placeholders.find(|name| self.reader.variables.has(name)) {
            return Err(Error::invalid(format!("`${{{name}}}` is not filled in inside SQL"))
                .help(format!("write :{name}, without quotes")));
        }
        let is_national = token.text.starts_with(['n', 'N']);
        let spelled = literal(&value, needs_quotes || is_national && dialect.lexicon.backslash_escapes, dialect);
        Ok(Piece::Text(match spelled.as_bytes()[0] {
            b'\'' if is_national => format!("{}{spelled}", &token.text[..1]),
            // N'a' is short for NCHAR 'a'.
            b'E' if is_national => format!("NCHAR {spelled}"),
            _ => spelled,
        }))
    }
}

fn as_typed(token: &Token) -> Result<Piece> {
    if token.text.contains(char::is_control) || ["${", "$rowsync"].iter().any(|hazard| token.text.contains(hazard)) {
        return Err(Error::invalid("this string cannot be sent as it is").help("write it as E'…', in UTF-8"));
    }
    Ok(Piece::Text(token.text.to_owned()))
}

/// Keeps a respelled string apart from a word before it, as in `LIKE'a;'`.
fn append(text: &mut String, more: &str) {
    let is_in_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '$');
    let is_literal = more.ends_with('\'');
    if is_literal && text.ends_with(is_in_word) && more.starts_with(is_in_word)
        || text.ends_with('\'') && more.starts_with('\'')
    {
        text.push(' ');
    }
    text.push_str(more);
}

/// Whether a string after this token is no expression, but an alias, a path, an option or part of a literal.
fn wants_quoted(previous: &Token) -> bool {
    match previous.kind {
        TokenKind::Symbol => previous.is_any("-> ->> )"),
        TokenKind::Word => !precedes_operand(previous),
        _ => true,
    }
}

fn literal(value: &str, needs_quotes: bool, dialect: &Dialect) -> String {
    let safest = text_literal(value, dialect);
    // E'…' goes wherever '…' does.
    if !needs_quotes || safest.starts_with(['\'', 'E']) {
        return safest;
    }
    let mut inside = value.replace('\'', "''");
    if dialect.lexicon.backslash_escapes {
        let escapes = [("\\", r"\\"), ("\n", r"\n"), ("\r", r"\r"), ("\0", r"\0"), ("\x1a", r"\Z"), ("{", r"\{")];
        inside = escapes.iter().fold(inside, |text, (raw, escaped)| text.replace(raw, escaped));
    } else if value.contains(['\n', '\r']) || value.contains("${") {
        return safest;
    }
    format!("'{inside}'")
}

pub fn scalar(value: &Scalar, dialect: &Dialect) -> String {
    match value {
        Scalar::Null => "NULL".into(),
        Scalar::Bool(value) => {
            if *value { &dialect.spell.true_value } else { &dialect.spell.false_value }.text().into()
        }
        // After a minus sign, a bare negative number would start a comment.
        Scalar::Number(number) if number.to_string().starts_with('-') => format!("({number})"),
        Scalar::Number(number) => number.to_string(),
        Scalar::Text(text) => text_literal(text, dialect),
    }
}

pub fn is_hint(token: &Token) -> bool {
    let inside = token.text.strip_prefix("/*+").filter(|_| token.kind == TokenKind::Comment);
    inside.is_some_and(|inside| !inside.contains("/*") && !inside.contains("$rowsync"))
}

/// A token that is no string, variable or column.
pub fn plain_token(tokens: &[Token], at: usize) -> String {
    let token = &tokens[at];
    match token.kind {
        TokenKind::Space => token.text.replace("\r\n", "\n").replace('\r', "\n").replace(|c| c != '\n', " "),
        TokenKind::Comment if !is_hint(token) => " ".into(),
        // MySQL takes `--1` for arithmetic, and a host for a comment.
        _ if token.is("-") && tokens.get(at + 1).is_some_and(|next| next.is("-")) => "- ".into(),
        _ => token.text.to_owned(),
    }
}
