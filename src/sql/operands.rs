//! Finds the names, calls and groups that stand as operands in an expression, without knowing its grammar:
//! operands and operators alternate, and a word that follows an operand is never a column.

use super::{
    lexer::{Token, TokenKind},
    token_tree::{Node, Nodes, after, comma_separated, split_path, starts_with_any},
};

/// Between two operands.
const INFIX: &str = "and or xor in like ilike rlike regexp glob match between div mod escape when then else by \
                     placing overlaps value passing separator default from for where";
const INFIX_PHRASES: [&str; 6] =
    ["at time zone", "similar to", "similar", "member of", "between symmetric", "between asymmetric"];
/// Before an operand.
const PREFIX: &str = "not case when distinct distinctrow all both leading trailing from variadic where";
const PREFIX_PHRASES: [&str; 3] = ["order by", "partition by", "collation for"];
/// The same, but also names for a column on some server.
const UNRESERVED_PREFIX: &str = "interval binary prior";
/// They stand where an operand would.
const OPERAND_PHRASES: [&str; 11] = [
    "unbounded preceding",
    "unbounded following",
    "current row",
    "boolean mode",
    "natural language",
    "timestamp with",
    "timestamp without",
    "time with",
    "time without",
    "double precision",
    "character varying",
];
const AFTER_IS: &str = "null true false unknown json document normalized nfc nfd nfkc nfkd of";
const CONSTANTS: &str = "null true false default current_date current_time current_timestamp";

pub enum Part<'a> {
    /// `c` or `t.c`
    Name(Nodes<'a>),
    /// The `t` of `t.*`
    AllOf(Nodes<'a>),
    Call {
        name: &'a Node<'a>,
        arguments: Nodes<'a>,
        is_windowed: bool,
    },
    /// What parentheses or brackets hold: a list of expressions, or a query.
    Inner(Nodes<'a>),
    /// `NEXT VALUE FOR sequence`, or `:=`
    SideEffect(&'a Node<'a>),
    /// A word after an operand that may start a clause, or be an alias or a unit.
    Trailing(&'a Node<'a>),
}

pub struct Operands<'a> {
    pub parts: Vec<Part<'a>>,
    /// The nodes are empty, or end in an operator.
    pub wants_operand: bool,
}

/// Whether an expression follows this word wherever it is a keyword.
pub fn precedes_operand(word: &Token) -> bool {
    !word.is("separator")
        && [INFIX, PREFIX, UNRESERVED_PREFIX, "select having on is zone to return do"]
            .iter()
            .any(|list| word.is_any(list))
}

pub fn is_constant_word(word: &Token) -> bool {
    word.is_any(CONSTANTS)
}

impl<'a> Operands<'a> {
    /// Reads one level of nodes. The caller descends into calls and groups.
    pub fn of(mut nodes: Nodes<'a>) -> Self {
        let mut found = Self { parts: Vec::new(), wants_operand: true };
        while let [node, rest @ ..] = nodes {
            nodes = match node.kind {
                TokenKind::Symbol => found.symbol(node, rest),
                TokenKind::Word | TokenKind::QuotedName if found.wants_operand => found.operand(nodes),
                TokenKind::Word | TokenKind::QuotedName => found.operator(nodes),
                _ => {
                    found.wants_operand = false;
                    rest
                }
            };
        }
        found
    }

    fn symbol(&mut self, node: &'a Node<'a>, rest: Nodes<'a>) -> Nodes<'a> {
        let wanted_operand = std::mem::replace(&mut self.wants_operand, false);
        match node.text {
            "(" | "[" => self.parts.push(Part::Inner(&node.children)),
            "::" | "." if !rest.is_empty() => return skip_name(rest),
            "*" if wanted_operand => {}
            "}" => {}
            // {d '2020-01-01'}
            "{" => {
                self.wants_operand = true;
                return rest.get(1..).unwrap_or_default();
            }
            text => {
                self.parts.extend((text == ":=").then_some(Part::SideEffect(node)));
                self.wants_operand = true;
            }
        }
        rest
    }

    fn operand(&mut self, nodes: Nodes<'a>) -> Nodes<'a> {
        let (word, rest) = (&nodes[0], &nodes[1..]);
        let starts_operand = |next: &Node| match next.kind {
            TokenKind::Symbol => next.is("(") || word.is("interval") && next.is_any("- +"),
            _ => !next.is_any(INFIX) && !next.is_any("is as end asc desc collate"),
        };
        if word.is_any(PREFIX) || word.is_any(UNRESERVED_PREFIX) && rest.first().is_some_and(starts_operand) {
            return rest;
        }
        if let Some(rest) = PREFIX_PHRASES.iter().find_map(|phrase| after(nodes, phrase)) {
            return rest;
        }
        self.wants_operand = false;
        if let Some(rest) = OPERAND_PHRASES.iter().find_map(|phrase| after(nodes, phrase)) {
            return rest;
        }
        if let Some(sequence) = after(nodes, "next value for").or_else(|| after(nodes, "previous value for")) {
            self.parts.push(Part::SideEffect(word));
            return split_path(sequence).1;
        }
        let (path, rest) = split_path(nodes);
        let name = &path[path.len() - 1];
        match rest {
            [dot, star, rest @ ..] if dot.is(".") && star.is("*") => {
                self.parts.push(Part::AllOf(path));
                return rest;
            }
            [group, rest @ ..] if group.is("(") => {
                self.wants_operand = name.is("operator");
                if !self.wants_operand {
                    let arguments = without_keywords(name, &group.children);
                    self.parts.push(Part::Call { name, arguments, is_windowed: split_window(rest).0 });
                }
                return rest;
            }
            // A named argument.
            [arrow, rest @ ..] if arrow.is_any("=> :=") => {
                self.wants_operand = true;
                return rest;
            }
            // The type or character set of a literal.
            [next, ..] if matches!(next.kind, TokenKind::Text | TokenKind::Bits | TokenKind::Variable) => {}
            [next, ..] if next.is("[") && word.is("array") => {}
            _ if path.len() == 1 && is_constant_word(word) => {}
            _ => self.parts.push(Part::Name(path)),
        }
        rest
    }

    fn operator(&mut self, nodes: Nodes<'a>) -> Nodes<'a> {
        let (word, rest) = (&nodes[0], &nodes[1..]);
        if let Some(rest) = INFIX_PHRASES.iter().find_map(|phrase| after(nodes, phrase)) {
            self.wants_operand = true;
            return rest;
        }
        if word.is("is") {
            let rest = after(rest, "not").unwrap_or(rest);
            self.wants_operand = !starts_with_any(rest, AFTER_IS);
            return if self.wants_operand { after(rest, "distinct from").unwrap_or(rest) } else { &rest[1..] };
        }
        if let Some(rest) = after(nodes, "within group") {
            return rest;
        }
        match rest {
            [window, rest @ ..] if word.is("over") => {
                self.parts.push(Part::Inner(window_operands(&window.children)));
                return rest;
            }
            [group, rest @ ..] if group.is("(") && word.is_any("operator columns") => {
                self.wants_operand = word.is("operator");
                return rest;
            }
            _ => {}
        }
        self.parts.push(Part::Trailing(word));
        self.wants_operand = word.is_any(INFIX) || word.is("collate") && rest.is_empty();
        if word.is_any("as using returning collate") { skip_name(rest) } else { rest }
    }
}

/// Skips a type, a collation or a field, with its arguments.
fn skip_name<'a>(nodes: Nodes<'a>) -> Nodes<'a> {
    match split_path(nodes) {
        ([], [star, rest @ ..]) if star.is("*") => rest,
        ([_, ..], [group, rest @ ..]) if group.is("(") => rest,
        (_, rest) => rest,
    }
}

/// Skips what may follow a call's arguments, and says whether a window is among it.
pub fn split_window<'a>(mut nodes: Nodes<'a>) -> (bool, Nodes<'a>) {
    for phrase in ["within group (", "filter (", "from first", "from last", "respect nulls", "ignore nulls"] {
        nodes = after(nodes, phrase).unwrap_or(nodes);
    }
    match after(nodes, "over") {
        Some([_, rest @ ..]) => (true, rest),
        _ => (false, nodes),
    }
}

/// A window may start with the name of another, or with its frame.
pub fn window_operands<'a>(window: Nodes<'a>) -> Nodes<'a> {
    let start = window.windows(2).position(|pair| pair[0].is_any("partition order") && pair[1].is("by"));
    start.map_or(&[], |start| &window[start..])
}

/// The arguments without those that are a unit, a type or a tag.
fn without_keywords<'a>(function: &Node, arguments: Nodes<'a>) -> Nodes<'a> {
    let skip = |count: usize| arguments.get(count..).unwrap_or_default();
    match function {
        _ if function.is_any("extract timestampdiff timestampadd get_format xmlparse xmlserialize") => skip(1),
        _ if function.is_any("xmlelement xmlpi") && starts_with_any(arguments, "name") => skip(2),
        _ if function.is_any("convert normalize") && comma_separated(arguments).count() == 2 => {
            comma_separated(arguments).next().unwrap_or_default()
        }
        _ => arguments,
    }
}
