//! A column's default, as SQL that gives exactly its value.

use itertools::Itertools;

use super::{Column, Kind, is_reserved_value};
use crate::{
    dialect::{Can, Dialect},
    sql::{
        lexer::{Lexer, Token, TokenKind, is_listed},
        text_literal,
        token_tree::{Nodes, any_node, nest, spelled_by},
    },
};

const MOMENTS: &str = "now today tomorrow yesterday";

#[derive(Clone, Debug, PartialEq)]
pub enum ColumnDefault {
    /// A literal, perhaps with a cast, and so the same each time.
    Constant(String),
    /// Any other expression, without parentheses around it.
    Computed(String),
    /// There is one, but its text has lost characters.
    Unreadable,
}

impl ColumnDefault {
    pub fn sql(&self) -> Option<&str> {
        match self {
            Self::Constant(sql) | Self::Computed(sql) => Some(sql),
            Self::Unreadable => None,
        }
    }

    pub fn constant(&self) -> Option<&str> {
        self.sql().filter(|_| matches!(self, Self::Constant(_)))
    }

    /// From its exact bytes, which are UTF-8 unless the column is binary.
    pub fn of_bytes(bytes: &[u8], kind: &Kind, dialect: &Dialect) -> Self {
        match (kind, str::from_utf8(bytes)) {
            (Kind::Binary { bytes: length, padded }, _) => {
                let padded_length = length.filter(|_| *padded).unwrap_or(0) as usize;
                let stored = bytes.iter().pad_using(padded_length, |_| &0);
                Self::Constant(format!("X'{:02X}'", stored.format("")))
            }
            (_, Ok(text)) => Self::Constant(text_literal(text, dialect)),
            (_, Err(_)) => Self::Unreadable,
        }
    }

    /// The same, with the bytes in hexadecimal.
    pub fn of_hex(digits: &str, kind: &Kind, dialect: &Dialect) -> Self {
        let byte = |at: usize| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
        let bytes: Option<Vec<u8>> = (0..digits.len()).step_by(2).map(byte).collect();
        bytes.map_or(Self::Unreadable, |bytes| Self::of_bytes(&bytes, kind, dialect))
    }
}

impl Column {
    /// Takes a default that is given as SQL. The type and collation must be set.
    pub fn read_default(&mut self, sql: &str, dialect: &Dialect) {
        match nest(Lexer::new(sql, &dialect.lexicon)) {
            Ok(nodes) => self.set_default(&nodes, dialect),
            Err(_) => self.default = Some(ColumnDefault::Unreadable),
        }
    }

    /// Takes a default that is given as its value.
    pub fn set_default_value(&mut self, value: &str, dialect: &Dialect) {
        let is_number = value.parse::<f64>().is_ok() && !value.ends_with(char::is_alphabetic);
        let is_lossy = dialect.lexicon.lossy_definitions;
        self.default = Some(match self.kind {
            _ if self.may_be_garbled(value, dialect) => ColumnDefault::Unreadable,
            // The server fixed it when the table was made.
            Kind::Date | Kind::DateTime { .. } | Kind::Time { .. } if is_listed(value, MOMENTS) => {
                ColumnDefault::Unreadable
            }
            // It is shown with six digits, or in the zone of whoever asked.
            Kind::Float { single: true, digits: None } if is_lossy && significant_digits(value) >= 6 => {
                ColumnDefault::Unreadable
            }
            Kind::DateTime { zoned: true, .. } if is_lossy && !value.starts_with("0000") => ColumnDefault::Unreadable,
            _ if self.kind.is_number() && is_number => ColumnDefault::Constant(value.to_owned()),
            Kind::Binary { .. } if is_lossy => ColumnDefault::of_bytes(value.as_bytes(), &self.kind, dialect),
            _ => ColumnDefault::Constant(text_literal(value, dialect)),
        });
    }

    pub(super) fn set_default(&mut self, nodes: Nodes, dialect: &Dialect) {
        let lexicon = &dialect.lexicon;
        let nodes = unwrapped(nodes);
        self.numbered &= self.sequence.take().is_none();
        if let [function, arguments] = nodes
            && function.is("nextval")
        {
            self.sequence = arguments.children.first().and_then(|name| name.value(lexicon));
            self.numbered |= self.sequence.is_some();
        }
        let value = match nodes {
            [number] if number.kind == TokenKind::Number && matches!(self.kind, Kind::Float { single: true, .. }) => {
                Some(number.text.to_owned())
            }
            [text] => text.value(lexicon),
            [introducer, text] if introducer.is_any("_utf8mb4 _utf8mb3 _utf8 _binary") => text.value(lexicon),
            _ => None,
        };
        self.default = match (nodes, value) {
            (_, Some(value)) if !dialect.can(Can::FlexibleTypes) => return self.set_default_value(&value, dialect),
            ([], _) => None,
            ([null, ..], _) if null.is("null") && is_constant(nodes) => None,
            ([bits], _)
                if lexicon.lossy_definitions
                    && let Some(digits) = self.string_in_hex(bits) =>
            {
                let is_utf8 = self.charset().is_none_or(|charset| charset.starts_with("utf8"));
                Some(if is_utf8 {
                    ColumnDefault::of_hex(digits, &self.kind, dialect)
                } else {
                    ColumnDefault::Unreadable
                })
            }
            // SQLite takes a name for text.
            ([name], _) if name.is_name() && !is_reserved_value(name, dialect) && dialect.can(Can::FlexibleTypes) => {
                Some(ColumnDefault::Constant(text_literal(&name.unquoted(), dialect)))
            }
            _ => Some(expression(nodes, dialect)),
        };
    }

    fn string_in_hex<'a>(&self, token: &Token<'a>) -> Option<&'a str> {
        let is_string = self.kind.has_collation() || matches!(self.kind, Kind::Binary { .. });
        let text = (is_string && token.kind == TokenKind::Bits).then_some(token.text)?;
        text.strip_prefix("0x").or_else(|| Some(text.strip_prefix(['x', 'X'])?.trim_matches('\'')))
    }
}

fn expression(nodes: Nodes, dialect: &Dialect) -> ColumnDefault {
    let lexicon = &dialect.lexicon;
    let is_garbled =
        |text: &str| text.contains(char::REPLACEMENT_CHARACTER) || lexicon.lossy_definitions && text.contains('?');
    if any_node(nodes, &|node| node.kind == TokenKind::Text && is_garbled(node.text)) {
        return ColumnDefault::Unreadable;
    }
    let spell = |token: &Token| match token.value(lexicon) {
        // After an introducer only a quoted string may stand.
        Some(_) if lexicon.backslash_escapes => token.text.replace('\n', "\\n").replace("${", "$\\{"),
        Some(value) => text_literal(&value, dialect),
        None => token.text.to_owned(),
    };
    let sql = spelled_by(nodes, &spell);
    if is_constant(nodes) { ColumnDefault::Constant(sql) } else { ColumnDefault::Computed(sql) }
}

fn significant_digits(number: &str) -> usize {
    let mantissa = number.split(['e', 'E']).next().unwrap_or_default();
    mantissa.trim_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit).count()
}

fn unwrapped<'a>(nodes: Nodes<'a>) -> Nodes<'a> {
    match nodes {
        [group] if group.is("(") => unwrapped(&group.children),
        _ => nodes,
    }
}

fn is_constant(nodes: Nodes) -> bool {
    let mut pieces = unwrapped(nodes).split(|node| node.is("::"));
    let is_literal = match pieces.next().unwrap_or_default() {
        [group] if group.is("(") => is_constant(&group.children),
        // Once it is cast from text to a time, it is read anew for each row.
        [text] if is_listed(text.text.trim_matches('\''), MOMENTS) => false,
        [value] => {
            matches!(value.kind, TokenKind::Text | TokenKind::Number | TokenKind::Bits)
                || value.is_any("null true false")
        }
        [sign, number] if sign.is_any("+ -") => number.kind == TokenKind::Number,
        [type_name, text] => {
            type_name.kind == TokenKind::Word && matches!(text.kind, TokenKind::Text | TokenKind::Bits)
        }
        _ => false,
    };
    let is_type =
        |name: Nodes| name.iter().all(|node| node.is_any(". ( [") || node.is_name() && !node.is_any("at is and or in"));
    is_literal && pieces.all(is_type)
}
