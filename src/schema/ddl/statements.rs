//! Splits a dump into statements as its client would, and keeps only those that can define something.

use crate::{
    dialect::Lexicon,
    sql::lexer::{Lexer, Token, TokenKind},
};

const MAX_TOKENS: usize = 1_000_000;
const KEPT: &str = "create alter drop rename use set";
/// Commands of a client, which end with their line.
const LINE_COMMANDS: &str = "\\ . prompt rem remark spool whenever connect";
/// Lines that the vertical output of SHOW CREATE has around the statement.
const LABELS: [&str; 5] = ["****", "Table: ", "View: ", "character_set_client: ", "collation_connection: "];

pub struct Statement<'a> {
    /// Without spaces and comments.
    pub tokens: Vec<Token<'a>>,
    pub line: usize,
}

/// The rest of the file cannot be split.
pub struct Broken {
    pub line: usize,
    pub cause: &'static str,
}

pub struct Statements<'a> {
    text: &'a str,
    lexicon: &'a Lexicon,
    lexer: Lexer<'a>,
    /// What DELIMITER has put in the place of `;`.
    delimiter: Option<&'a str>,
    /// A position, and its line.
    counted: (usize, usize),
}

/// What decides where a statement ends.
#[derive(Default)]
struct Progress {
    /// It is known what it creates.
    has_object: bool,
    is_routine: bool,
    is_rule: bool,
    /// The BEGINs of a routine, or the parentheses of a rule.
    open_blocks: usize,
    copies_input: bool,
}

impl<'a> Statements<'a> {
    pub fn new(text: &'a str, lexicon: &'a Lexicon) -> Self {
        Self {
            text,
            lexicon,
            lexer: Lexer::new(text, lexicon).with_conditional_code(),
            delimiter: None,
            counted: (0, 1),
        }
    }

    pub fn read(&mut self) -> Result<Option<Statement<'a>>, Broken> {
        while let Some(first) = self.lexer.find(|token| !token.is_blank()) {
            if self.skip_client_command(&first) {
                continue;
            }
            let (position, line) = self.counted;
            self.counted = (first.at, line + self.text[position..first.at].matches('\n').count());
            let tokens = self.read_from(first).map_err(|cause| Broken { line: self.counted.1, cause })?;
            if !tokens.is_empty() {
                return Ok(Some(Statement { tokens, line: self.counted.1 }));
            }
        }
        Ok(None)
    }

    fn rest_of_line(&self, at: usize) -> &'a str {
        self.text[at..].split('\n').next().unwrap_or_default()
    }

    fn starts_line(&self, token: &Token) -> bool {
        let before = self.text[..token.at].trim_end_matches([' ', '\t']);
        before.is_empty() || before.ends_with('\n')
    }

    fn is_label(&self, token: &Token) -> bool {
        LABELS.iter().any(|label| self.text[token.at..].starts_with(label)) && self.starts_line(token)
    }

    fn skip_client_command(&mut self, first: &Token) -> bool {
        if let Some(label) =
            ["Create Table: ", "Create View: "].iter().find(|label| self.text[first.at..].starts_with(**label))
        {
            self.lexer.resume_at(first.at + label.len());
            return true;
        }
        if first.is("delimiter") {
            self.delimiter = self.rest_of_line(first.end()).split_whitespace().next().filter(|word| *word != ";");
        } else if !first.is_any(LINE_COMMANDS) && !self.is_label(first) {
            return false;
        }
        self.lexer.resume_at(first.at + self.rest_of_line(first.at).len());
        true
    }

    /// Reads to the end of the statement. There are no tokens if it is of no interest.
    fn read_from(&mut self, first: Token<'a>) -> Result<Vec<Token<'a>>, &'static str> {
        let is_kept = first.is_any(KEPT) || self.text[first.at..].starts_with("SELECT pg_catalog.set_config(");
        let is_block = self.lexicon.slash_ends_blocks && first.is_any("declare begin");
        let mut progress = Progress { has_object: !first.is("create"), is_routine: is_block, ..Progress::default() };
        let (mut tokens, mut previous) = (Vec::new(), first);
        let mut next = Some(first);
        while let Some(token) = next {
            if token.kind == TokenKind::Unclosed {
                return Err("a quote or a comment is not closed");
            }
            if let Some(length) = self.find_delimiter(&token) {
                tokens.extend((is_kept && length > 0).then(|| Token { text: &token.text[..length], ..token }));
                return Ok(tokens);
            }
            if self.is_terminator(&token, &progress) {
                if progress.copies_input {
                    self.skip_copied_rows()?;
                }
                return Ok(tokens);
            }
            if token.at > first.at && self.starts_next(&token, &first, &previous, &progress) {
                self.lexer.resume_at(token.at);
                return Ok(tokens);
            }
            if (token.kind == TokenKind::Word || progress.is_rule) && !previous.is(".") {
                progress.note(&token, &first, &previous);
            }
            if tokens.len() == MAX_TOKENS {
                return Err("this statement has more than a million tokens");
            }
            if is_kept {
                tokens.push(token);
            }
            previous = token;
            next = self.lexer.find(|token| !token.is_blank());
        }
        if progress.open_blocks > 0 { Err("this statement does not end") } else { Ok(tokens) }
    }

    /// Moves past the delimiter if it starts in this token, as in `END$$`, and says where it does.
    fn find_delimiter(&mut self, token: &Token) -> Option<usize> {
        let is_quoted = matches!(token.kind, TokenKind::Text | TokenKind::QuotedName);
        let delimiter = self.delimiter.filter(|_| !is_quoted)?;
        let (at, _) = token.text.char_indices().find(|(at, _)| self.text[token.at + at..].starts_with(delimiter))?;
        self.lexer.resume_at(token.at + at + delimiter.len());
        Some(at)
    }

    fn is_terminator(&self, token: &Token, progress: &Progress) -> bool {
        let has_own_end = self.delimiter.is_some() || self.lexicon.slash_ends_blocks;
        match token.text {
            ";" => progress.open_blocks == 0 && !(progress.is_routine && has_own_end),
            "/" => {
                self.lexicon.slash_ends_blocks && self.starts_line(token) && self.rest_of_line(token.at).trim() == "/"
            }
            _ => false,
        }
    }

    /// SHOW CREATE TABLE prints no semicolon, so what follows it also ends a statement.
    fn starts_next(&self, token: &Token, first: &Token, previous: &Token, progress: &Progress) -> bool {
        let may_hold_ddl = progress.is_routine && !self.lexicon.slash_ends_blocks;
        if may_hold_ddl || !matches!(token.kind, TokenKind::Word | TokenKind::Symbol) {
            return false;
        }
        let alters_table = || {
            token.is("alter") && self.lexer.clone().find(|next| !next.is_blank()).is_some_and(|next| next.is("table"))
        };
        let is_definition = (token.is("create") || alters_table())
            && !previous.is_any(". show as")
            && !first.is_any("grant revoke audit")
            && !previous.is("grant");
        is_definition || token.is("\\") || self.is_label(token)
    }

    fn skip_copied_rows(&mut self) -> Result<(), &'static str> {
        let start = self.lexer.position();
        let mut ends = self.text[start..].match_indices("\n\\.").map(|(at, found)| start + at + found.len());
        let end = ends.find(|&end| self.rest_of_line(end).trim().is_empty());
        self.lexer.resume_at(end.ok_or("the rows of this COPY do not end")?);
        Ok(())
    }
}

impl Progress {
    fn note(&mut self, word: &Token, first: &Token, previous: &Token) {
        if !self.has_object && word.is_any(super::OBJECTS) {
            self.has_object = true;
            self.is_routine = word.is_any("trigger function procedure event package");
            self.is_rule = word.is("rule");
        } else if self.is_rule {
            self.open_blocks = (self.open_blocks + usize::from(word.is("("))).saturating_sub(usize::from(word.is(")")));
        } else if self.is_routine {
            // A column may be named `begin`.
            let may_begin = self.open_blocks == 0 && !previous.is_any("of ( ,") || previous.is_any("; : begin");
            let opens = word.is("begin") && may_begin || word.is("case") && !previous.is("end");
            // END IF closes nothing that was counted.
            let reopens = previous.is("end") && word.is_any("if loop while repeat");
            self.open_blocks =
                (self.open_blocks + usize::from(opens || reopens)).saturating_sub(usize::from(word.is("end")));
        } else if first.is("copy") {
            self.copies_input |= word.is("stdin");
        }
    }
}
