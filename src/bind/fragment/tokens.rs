//! The tokens of a piece of the user's SQL, with each `:name` as one.

use crate::{
    dialect::Lexicon,
    error::{Error, Result},
    sql::{
        lexer::{Lexer, Token, TokenKind},
        operands::precedes_operand,
    },
};

const MAX_TOKENS: usize = 100_000;

/// What the innermost open group makes of a colon.
#[derive(Clone, Copy, PartialEq)]
enum Group {
    Plain,
    /// `ARRAY[…]`
    Array,
    /// `a[1:n]`
    Subscript,
    /// `json_object(k : v)`
    Pairs,
}

pub fn tokens<'a>(text: &'a str, lexicon: &'a Lexicon) -> Result<Vec<Token<'a>>> {
    let mut tokens: Vec<Token> = Vec::new();
    let mut groups = Vec::new();
    let mut previous: Option<Token> = None;
    let mut lexer = Lexer::new(text, lexicon).peekable();
    while let Some(mut token) = lexer.next() {
        let group = groups.last().copied().unwrap_or(Group::Plain);
        if token.is(":")
            && starts_variable(&token, previous, group)
            && let Some(name) = lexer.next_if(|next| next.kind == TokenKind::Word)
        {
            token = Token { kind: TokenKind::Variable, text: &text[token.at..name.end()], at: token.at };
        }
        let follows = |list| previous.is_some_and(|previous| previous.is_any(list));
        match token.text {
            "[" if follows("array") || group == Group::Array && follows("[ ,") => groups.push(Group::Array),
            "[" => groups.push(Group::Subscript),
            "(" if follows("json_object json_objectagg") => groups.push(Group::Pairs),
            "(" => groups.push(Group::Plain),
            ")" | "]" => drop(groups.pop()),
            _ => {}
        }
        if token.kind == TokenKind::Comment && is_conditional(token.text) && lexicon.conditional_comments {
            return Err(Error::invalid("a /*! … */ comment runs on some servers only; write its content plainly"));
        }
        if tokens.len() == MAX_TOKENS {
            return Err(Error::invalid(format!("this SQL has more than {MAX_TOKENS} tokens")));
        }
        previous = Some(token).filter(|token| !token.is_blank()).or(previous);
        tokens.push(token);
    }
    Ok(tokens)
}

fn is_conditional(comment: &str) -> bool {
    comment.starts_with("/*!") || comment.starts_with("/*M!")
}

fn starts_variable(colon: &Token, previous: Option<Token>, group: Group) -> bool {
    let Some(previous) = previous else { return true };
    match previous.kind {
        TokenKind::Symbol if previous.is("[") => group != Group::Subscript,
        // `DISTINCT ON (a) :b`
        TokenKind::Symbol if previous.is_any(") ]") => group == Group::Plain && previous.end() < colon.at,
        TokenKind::Symbol => true,
        TokenKind::Word if precedes_operand(&previous) => true,
        // Statements have many more keywords, as in `LIMIT :n`.
        TokenKind::Word => matches!(group, Group::Plain | Group::Array) && previous.end() < colon.at,
        _ => false,
    }
}
