//! The types of expressions, as far as their text tells. A known type spares the SQL a conversion and its checks,
//! so any form that is not recognised whole has no type.

use super::{Column, Kind};
use crate::{
    dialect::{Can, Dialect},
    sql::{
        lexer::{Token, TokenKind, is_listed},
        operands::{is_constant_word, split_window},
        outline::is_query,
        token_tree::{Node, Nodes, any_node, comma_separated, spelled, split_path},
    },
};

/// They give bytes when they are given bytes.
const STRING_FUNCTIONS: &str = "concat concat_ws upper lower ltrim rtrim left right replace lpad rpad";
const TEXT_FUNCTIONS: &str = "md5 date_format to_char";
const BYTE_WORDS: &str = "binary _binary bytea blob unhex from_base64 decode char uuid_to_bin aes_encrypt aes_decrypt \
                          compress uncompress random_bytes inet6_aton convert_to st_aswkb st_asbinary weight_string";
const COUNTING_FUNCTIONS: &str = "count length char_length row_number rank dense_rank";
const NUMBER_FUNCTIONS: &str = "abs round sum avg mod";
const BIGINT: Kind = Kind::Int { min: i64::MIN as i128, max: i64::MAX as i128 };

pub struct Typing<'a> {
    pub dialect: &'a Dialect,
    /// Looks a column up by its path.
    pub column: &'a dyn Fn(Nodes) -> Option<Column>,
    pub variable: &'a dyn Fn(&str) -> Kind,
}

/// Whether the server takes this word for a value, even beside a column of that name.
pub fn is_reserved_value(word: &Token, dialect: &Dialect) -> bool {
    is_constant_word(word) || dialect.lexicon.reserved_values.iter().any(|reserved| word.is(reserved))
}

impl Typing<'_> {
    pub fn of(&self, nodes: Nodes) -> Column {
        if nodes.iter().any(|node| node.is("||")) {
            let joins_text = !self.dialect.lexicon.ambiguous_pipes
                && nodes.split(|node| node.is("||")).all(|term| self.term(term).kind.is_text());
            return if joins_text { computed(Kind::TEXT) } else { Column::default() };
        }
        let is_arithmetic = |node: &Node| node.is_any("+ - * / %");
        if !nodes.iter().any(is_arithmetic) {
            return self.term(nodes);
        }
        // A sign leaves an empty term.
        let terms = nodes.split(is_arithmetic).filter(|term| !term.is_empty());
        number_like(&terms.map(|term| self.term(term)).collect::<Vec<_>>())
    }

    /// One operand, with any casts after it.
    fn term(&self, nodes: Nodes) -> Column {
        let mut pieces = nodes.split(|node| node.is("::"));
        let operand = self.operand(pieces.next().unwrap_or_default());
        let cast = |inner: Option<Column>, type_name| inner.and_then(|_| self.cast(type_name));
        pieces.fold(operand, cast).unwrap_or_default()
    }

    /// `None` if the nodes are more than one operand.
    fn operand(&self, nodes: Nodes) -> Option<Column> {
        Some(match split_path(nodes) {
            ([], [group]) if group.is("(") && !is_query(&group.children) => self.of(&group.children),
            ([], [value]) => self.literal(value),
            ([word], []) if is_reserved_value(word, self.dialect) => Column::default(),
            (path @ [_, ..], []) => (self.column)(path).unwrap_or_default(),
            ([name], [group, rest @ ..]) if group.is("(") && !name.is("not") && split_window(rest).1.is_empty() => {
                self.call(name, &group.children)
            }
            _ => return None,
        })
    }

    fn literal(&self, value: &Token) -> Column {
        let kind = match value.kind {
            TokenKind::Number if !value.text.contains(['e', 'E']) => Kind::NUMBER,
            TokenKind::Text if value.text.starts_with('\'') => Kind::TEXT,
            TokenKind::Variable => (self.variable)(&value.text[1..]),
            _ => Kind::Unknown,
        };
        match kind {
            Kind::Unknown => Column::default(),
            _ => Column { not_null: kind.is_number() || !self.dialect.can(Can::EmptyTextIsNull), ..computed(kind) },
        }
    }

    /// `None` if the nodes are more than a type.
    fn cast(&self, type_name: Nodes) -> Option<Column> {
        let (name, rest) = type_name.split_first()?;
        if !name.is_name() || !rest.iter().all(|node| node.is_any("( varying precision")) {
            return None;
        }
        Some(match Kind::parse(&spelled(type_name), Some(self.dialect)) {
            _ if self.dialect.can(Can::FlexibleTypes) => Column::default(),
            Kind::Text { .. } => computed(Kind::TEXT),
            kind @ (Kind::Date | Kind::Decimal { .. }) => computed(kind),
            _ => Column::default(),
        })
    }

    fn call(&self, name: &Token, inside: Nodes) -> Column {
        if name.is("cast") {
            let type_name = inside.rsplit(|node| node.is("as")).next().unwrap_or_default();
            return self.cast(type_name).unwrap_or_default();
        }
        let inside = &inside[usize::from(inside.first().is_some_and(|node| node.is_any("distinct all")))..];
        let arguments: Vec<_> = comma_separated(inside).map(|argument| self.of(argument)).collect();
        let all = |test: fn(&Column) -> bool| !arguments.is_empty() && arguments.iter().all(test);
        // A range has an upper bound, and a path has a length.
        let is_overloaded = name.is_any("upper lower length") && all(|argument| argument.kind == Kind::Other);
        let picks_one = name.is_any("coalesce ifnull nvl nullif");
        match name {
            _ if is_overloaded => Column::default(),
            _ if name.is_any(TEXT_FUNCTIONS) => computed(Kind::TEXT),
            _ if name.is_any(STRING_FUNCTIONS) && !self.may_pass_bytes(inside, &arguments) => computed(Kind::TEXT),
            _ if name.is_any(COUNTING_FUNCTIONS) => computed(BIGINT),
            _ if name.is_any(NUMBER_FUNCTIONS) => number_like(&arguments),
            _ if name.is_any("min max") && arguments.len() == 1 => arguments[0].values_as(""),
            _ if picks_one && all(|argument| argument.kind.is_text()) => computed(Kind::TEXT),
            _ if picks_one && all(|argument| argument.strict) => number_like(&arguments),
            _ => Column::default(),
        }
    }

    fn may_pass_bytes(&self, inside: Nodes, arguments: &[Column]) -> bool {
        let is_bytes = |column: &Column| matches!(column.kind, Kind::Binary { .. } | Kind::Bit);
        let suggests_bytes = |node: &Node| match node.kind {
            TokenKind::Word if is_listed(node.text, BYTE_WORDS) => true,
            TokenKind::Word | TokenKind::QuotedName => {
                (self.column)(std::slice::from_ref(node)).as_ref().is_some_and(is_bytes)
            }
            kind => kind == TokenKind::Bits,
        };
        comma_separated(inside).zip(arguments).any(|(nodes, argument)| {
            is_bytes(argument) || argument.kind == Kind::Unknown && any_node(nodes, &suggests_bytes)
        })
    }
}

fn computed(kind: Kind) -> Column {
    Column { kind, strict: true, ..Column::default() }
}

fn number_like(operands: &[Column]) -> Column {
    if operands.is_empty() || !operands.iter().all(|operand| operand.kind.is_number()) {
        Column::default()
    } else if operands.iter().any(|operand| matches!(operand.kind, Kind::Float { .. })) {
        computed(Kind::Float { single: false, digits: None })
    } else {
        computed(Kind::NUMBER)
    }
}
