//! The text of a fragment that watermark ids and mapping hashes are made from. Databases hold those, so this
//! spelling must never change: a new id would forget a watermark, and a new hash would force a full read.

use super::spelling::{Speller, plain_token, scalar};
use crate::{
    spec::Variable,
    sql::{
        lexer::{Token, TokenKind},
        placeholder, quoted_name, text_literal,
        token_tree::{Nodes, comma_separated},
    },
};

/// They look like calls, and are stored in parentheses all the same.
const SPECIAL_FORMS: &str = "cast try_cast safe_cast convert extract ceil floor substr substring overlay trim";

pub fn is_stored_bare(nodes: Nodes, is_atom: bool) -> bool {
    match nodes {
        [name, group] if name.is("position") => !group.children.iter().any(|node| node.is("in")),
        [name, group, ..] if group.is("(") && name.is_any(SPECIAL_FORMS) => false,
        [group] if group.is("(") => {
            crate::sql::outline::is_query(&group.children) || comma_separated(&group.children).count() == 1
        }
        _ => is_atom || nodes.iter().all(|node| node.kind == TokenKind::Text),
    }
}

pub fn stored_text(speller: &Speller, tokens: &[Token], is_bare: bool) -> String {
    let dialect = speller.reader.dialect;
    let mut text = String::new();
    let mut replaced_until = 0;
    for (at, token) in tokens.iter().enumerate() {
        let reference = speller.references.get(&token.at).filter(|reference| !reference.in_subquery);
        text += &match (reference, token.value(&dialect.lexicon)) {
            _ if token.at < replaced_until => continue,
            (Some(reference), _) => {
                replaced_until = reference.end;
                quoted_name(&reference.column, dialect)
            }
            (_, Some(value)) => {
                let literal = text_literal(&value, dialect);
                let previous = tokens[..at].iter().rfind(|token| !token.is_blank());
                let is_introduced = previous.is_some_and(|word| word.text.starts_with('_') || word.is("separator"));
                literal.strip_prefix("_utf8mb4").filter(|_| is_introduced).unwrap_or(&literal).to_owned()
            }
            _ if token.kind != TokenKind::Variable => plain_token(tokens, at),
            _ if token.text == ":shard" && speller.has_shards => "NULL".to_owned(),
            _ => match speller.reader.variables.get(&token.text[1..]) {
                Ok(Variable::Value(value)) => scalar(value, dialect),
                _ => placeholder(&token.text[1..]),
            },
        };
    }
    if is_bare { text } else { format!("({text})") }
}
