//! A spelling as a dialect file writes it: SQL with named holes, such as `NOT (<a> <=> <b>)`.
//! How tightly it binds, and how tightly each argument must, follow from the operators around the holes.

use std::rc::Rc;

/// How tightly an expression binds, from the loosest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    Or,
    And,
    Not,
    Comparison,
    /// `||` and `->>`, which engines rank differently against arithmetic.
    Other,
    Sum,
    Product,
    Collate,
    Atom,
}

impl Strength {
    /// What an operand needs in order to stand beside an operator of this strength without parentheses.
    pub fn of_operand(self) -> Self {
        match self {
            Self::Or => Self::And,
            Self::And => Self::Not,
            Self::Not => Self::Atom,
            Self::Comparison => Self::Other,
            Self::Sum => Self::Product,
            Self::Other | Self::Product => Self::Collate,
            Self::Collate | Self::Atom => Self::Atom,
        }
    }
}

#[derive(Debug, PartialEq)]
pub enum Part {
    Text(String),
    Argument { position: usize, needs: Strength },
}

#[derive(Debug, PartialEq)]
pub struct Pattern {
    pub parts: Vec<Part>,
    pub strength: Strength,
}

/// A pattern that takes `N` arguments.
#[derive(Clone, Debug)]
pub struct Spelling<const N: usize>(pub Rc<Pattern>);

impl<const N: usize> Spelling<N> {
    pub(super) fn parse(text: &str, arguments: [&str; N]) -> Result<Self, String> {
        let tokens = tokens(text);
        let significant: Vec<_> = tokens.iter().copied().filter(|token| !token.trim().is_empty()).collect();
        let mut parts = Vec::new();
        let mut passed = 0;
        for token in tokens {
            match (hole(token), parts.last_mut()) {
                (Some(name), _) => {
                    let position = arguments.iter().position(|known| *known == name);
                    let position = position.ok_or_else(|| format!("<{name}> is not one of {arguments:?}"))?;
                    parts.push(Part::Argument { position, needs: needed_at(&significant, passed) });
                }
                (None, Some(Part::Text(text))) => text.push_str(token),
                (None, _) => parts.push(Part::Text(token.to_owned())),
            }
            passed += usize::from(!token.trim().is_empty());
        }
        Ok(Self(Rc::new(Pattern { parts, strength: loosest_operator(&significant)? })))
    }
}

impl Spelling<0> {
    pub fn text(&self) -> &str {
        match self.0.parts.first() {
            Some(Part::Text(text)) => text,
            _ => "",
        }
    }
}

fn hole(token: &str) -> Option<&str> {
    let name = token.strip_prefix('<')?.strip_suffix('>')?;
    Some(name).filter(|name| !name.is_empty() && name.chars().all(|c| c.is_ascii_lowercase() || c == '_'))
}

/// Holes, words, runs of operator characters, and single characters.
fn tokens(mut text: &str) -> Vec<&str> {
    let hole_length = |text: &str| text.find('>').map(|end| end + 1).filter(|&end| hole(&text[..end]).is_some());
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let is_operator = |c: char| "<>=|-+*/~".contains(c);
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        let ends_token = |&(at, c): &(usize, char)| {
            let continues = is_word(first) && is_word(c) || is_operator(first) && is_operator(c);
            !continues || hole_length(&text[at..]).is_some()
        };
        let plain_length = || text.char_indices().skip(1).find(ends_token).map_or(text.len(), |(at, _)| at);
        let (token, rest) = text.split_at(hole_length(text).unwrap_or_else(plain_length));
        tokens.push(token);
        text = rest;
    }
    tokens
}

fn operator_at(tokens: &[&str], at: usize) -> Option<Strength> {
    let before = at.checked_sub(1).map(|before| tokens[before]);
    Some(match *tokens.get(at)? {
        "OR" => Strength::Or,
        "AND" => Strength::And,
        "NOT" if matches!(before, None | Some("(" | "AND" | "OR" | "WHEN")) => Strength::Not,
        "FROM" if before == Some("DISTINCT") => Strength::Comparison,
        "=" | "<>" | "<" | ">" | "<=" | ">=" | "<=>" | "~" => Strength::Comparison,
        "NOT" | "IS" | "IN" | "BETWEEN" | "LIKE" | "REGEXP" => Strength::Comparison,
        "||" | "->>" => Strength::Other,
        "+" | "-" => Strength::Sum,
        "*" | "/" => Strength::Product,
        "COLLATE" | "AT" => Strength::Collate,
        _ => return None,
    })
}

fn needed_at(tokens: &[&str], at: usize) -> Strength {
    let neighbours = [at.checked_sub(1), Some(at + 1)].into_iter().flatten();
    neighbours.filter_map(|at| operator_at(tokens, at)).map(Strength::of_operand).max().unwrap_or(Strength::Or)
}

fn loosest_operator(tokens: &[&str]) -> Result<Strength, String> {
    let (mut depth, mut is_quoted, mut loosest) = (0, false, Strength::Atom);
    for (at, token) in tokens.iter().enumerate() {
        match *token {
            "'" => is_quoted = !is_quoted,
            _ if is_quoted => {}
            "(" | "[" | "CASE" => depth += 1,
            ")" | "]" | "END" => depth -= 1,
            _ if depth == 0 => loosest = loosest.min(operator_at(tokens, at).unwrap_or(Strength::Atom)),
            _ => {}
        }
    }
    if depth == 0 && !is_quoted { Ok(loosest) } else { Err("a quote, a bracket or a CASE is not closed".into()) }
}

#[cfg(test)]
mod tests {
    use super::{Strength::*, *};

    fn strengths(text: &str) -> (Strength, Vec<Strength>) {
        let pattern = Spelling::parse(text, ["a", "b"]).unwrap().0;
        let needs = |part: &Part| if let Part::Argument { needs, .. } = part { Some(*needs) } else { None };
        (pattern.strength, pattern.parts.iter().filter_map(needs).collect())
    }

    #[test]
    fn strengths_follow_from_the_operators() {
        assert_eq!(strengths("NOT (<a> <=> <b>)"), (Not, vec![Other, Other]));
        assert_eq!(strengths("<a> IS DISTINCT FROM <b>"), (Comparison, vec![Other, Other]));
        assert_eq!(strengths("<a> IS NOT <b> COLLATE BINARY"), (Comparison, vec![Other, Atom]));
        assert_eq!(strengths("CASE WHEN <a> THEN '+' ELSE <b> + 1 END"), (Atom, vec![Or, Product]));
        assert_eq!(strengths("+<a>"), (Sum, vec![Product]));
    }

    #[test]
    fn a_mistake_is_found_when_the_pattern_is_read() {
        assert!(Spelling::parse("HEX(<valu>)", ["value"]).unwrap_err().contains("<valu>"));
        assert!(Spelling::parse("HEX(<value>", ["value"]).unwrap_err().contains("not closed"));
    }
}
