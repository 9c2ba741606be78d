//! Cuts SQL into tokens by one server's rules, in one pass and without copying.

use crate::dialect::Lexicon;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Space,
    Comment,
    /// A keyword or an unquoted name.
    Word,
    QuotedName,
    /// A string, with its prefix and quotes.
    Text,
    /// `X'ff'`, `B'1'` or `0xff`
    Bits,
    Number,
    /// `@name`
    UserVariable,
    /// `?` or `$1`
    Placeholder,
    /// rowsync's `:name`. Only its context tells it from a slice, so the lexer leaves it as two tokens.
    Variable,
    Symbol,
    /// A quote or comment that runs to the end of the input.
    Unclosed,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    /// Its first byte in the input.
    pub at: usize,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.at + self.text.len()
    }

    pub fn is_blank(&self) -> bool {
        matches!(self.kind, TokenKind::Space | TokenKind::Comment)
    }

    pub fn is_name(&self) -> bool {
        matches!(self.kind, TokenKind::Word | TokenKind::QuotedName)
    }

    /// Whether it is this keyword or symbol.
    pub fn is(&self, text: &str) -> bool {
        matches!(self.kind, TokenKind::Word | TokenKind::Symbol) && self.text.eq_ignore_ascii_case(text)
    }

    /// Whether it is one of the keywords or symbols in `list`, which spaces part.
    pub fn is_any(&self, list: &str) -> bool {
        matches!(self.kind, TokenKind::Word | TokenKind::Symbol) && is_listed(self.text, list)
    }
}

/// Whether `word` is, in any case, among the words of `list`.
pub fn is_listed(word: &str, list: &str) -> bool {
    list.as_bytes().split(|byte| *byte == b' ').any(|listed| listed.eq_ignore_ascii_case(word.as_bytes()))
}

const LONG_SYMBOLS: [&str; 15] =
    ["<=>", "->>", "::", ":=", "=>", "->", "||", "&&", "<=", ">=", "<>", "!=", "==", "<<", ">>"];
const OPERATOR_CHARACTERS: &[u8] = b"+-*/<>=~!@#%^&|`?";
const LONGEST_OPERATOR: usize = 63;

#[derive(Clone)]
pub struct Lexer<'a> {
    input: &'a str,
    at: usize,
    lexicon: &'a Lexicon,
    reads_conditional_code: bool,
    in_conditional_code: bool,
    /// Where the last name ended, and the last dot that followed one.
    name_end: Option<usize>,
    qualifier_end: Option<usize>,
}

impl<'a> Lexer<'a> {
    pub fn new(input: &'a str, lexicon: &'a Lexicon) -> Self {
        Self {
            input,
            at: 0,
            lexicon,
            reads_conditional_code: false,
            in_conditional_code: false,
            name_end: None,
            qualifier_end: None,
        }
    }

    /// Reads what `/*! … */` holds as code, as the server does.
    pub fn with_conditional_code(self) -> Self {
        Self { reads_conditional_code: true, ..self }
    }

    pub fn position(&self) -> usize {
        self.at
    }

    /// Goes on from `position`, past text that is not SQL.
    pub fn resume_at(&mut self, position: usize) {
        self.at = position;
    }

    /// The kind and length of the token that starts `rest`.
    fn measure(&mut self, rest: &str) -> (TokenKind, usize) {
        use TokenKind::*;
        let (lexicon, bytes) = (self.lexicon, rest.as_bytes());
        let closed = |kind, length: Option<usize>| length.map_or((Unclosed, rest.len()), |length| (kind, length));
        let line = || (Comment, rest.find('\n').unwrap_or(rest.len()));
        match *bytes {
            [first, ..] if is_space(first) => (Space, run(bytes, 0, is_space)),
            [b'-', b'-', ..] if !lexicon.dashes_need_space || bytes.get(2).is_none_or(|next| *next <= b' ') => line(),
            [b'#', ..] if lexicon.hash_comments => line(),
            [b'/', b'*', ..] => match self.conditional_opening(rest) {
                Some(length) => {
                    self.in_conditional_code = true;
                    (Comment, length)
                }
                None => closed(Comment, comment_end(bytes, lexicon.nested_comments)),
            },
            [b'*', b'/', ..] if self.in_conditional_code => {
                self.in_conditional_code = false;
                (Comment, 2)
            }
            [b'\'', ..] => closed(Text, self.text_end(rest, 0, lexicon.backslash_escapes)),
            [b'"', ..] if lexicon.double_quoted_text => closed(Text, quote_end(bytes, 0, lexicon.backslash_escapes)),
            [b'[', ..] if lexicon.name_quotes.contains('[') => closed(QuotedName, rest.find(']').map(|at| at + 1)),
            [quote @ (b'"' | b'`'), ..] if lexicon.name_quotes.contains(char::from(quote)) => {
                closed(QuotedName, quote_end(bytes, 0, false))
            }
            [b'x' | b'X' | b'b' | b'B', b'\'', ..] => closed(Bits, quote_end(bytes, 1, false)),
            [b'n' | b'N', b'\'', ..] if lexicon.national_text => {
                closed(Text, self.text_end(rest, 1, lexicon.backslash_escapes))
            }
            [b'e' | b'E', b'\'', ..] if lexicon.escape_prefixes => closed(Text, self.text_end(rest, 1, true)),
            [b'u' | b'U', b'&', b'\'', ..] if lexicon.escape_prefixes => closed(Text, self.text_end(rest, 2, false)),
            [b'u' | b'U', b'&', b'"', ..] if lexicon.escape_prefixes => closed(QuotedName, quote_end(bytes, 2, false)),
            [b'q' | b'Q', b'\'', ..] if lexicon.chosen_quotes => closed(Text, chosen_quote_end(rest, 2)),
            [b'n' | b'N', b'q' | b'Q', b'\'', ..] if lexicon.chosen_quotes => closed(Text, chosen_quote_end(rest, 3)),
            [b'$', ..] if !lexicon.names_start_with_digits => match self.dollar_tag(rest) {
                Some(tag) => closed(Text, rest[tag.len()..].find(tag).map(|at| at + 2 * tag.len())),
                None => (Placeholder, run(bytes, 1, |byte| byte.is_ascii_alphanumeric())),
            },
            [b'0'..=b'9', ..] => self.number_or_name(bytes),
            [b'.', b'0'..=b'9', ..] if self.name_end != Some(self.at) => (Number, number_end(bytes)),
            [first, ..] if first != b'#' && self.is_in_name(first) => (Word, self.name_length(bytes)),
            [b'@', b'\'' | b'"' | b'`', ..] if lexicon.user_variables => {
                closed(UserVariable, quote_end(bytes, 1, bytes[1] != b'`' && lexicon.backslash_escapes))
            }
            [b'@', ..] if lexicon.user_variables => {
                let signs = if rest.starts_with("@@") { 2 } else { 1 };
                (UserVariable, run(bytes, signs, |byte| byte == b'.' || self.is_in_name(byte)))
            }
            [first, ..] if lexicon.free_operators && OPERATOR_CHARACTERS.contains(&first) => {
                (Symbol, operator_end(bytes))
            }
            [b'?', ..] => (Placeholder, run(bytes, 1, |byte| byte.is_ascii_digit())),
            [b'(' | b')' | b',', ..] => (Symbol, 1),
            _ => (Symbol, LONG_SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol)).map_or(1, |long| long.len())),
        }
    }

    fn is_in_name(&self, byte: u8) -> bool {
        byte.is_ascii_alphanumeric()
            || matches!(byte, b'_' | b'$' | 0x80..)
            || byte == b'#' && self.lexicon.hash_in_names
    }

    fn name_length(&self, bytes: &[u8]) -> usize {
        run(bytes, 0, |byte| self.is_in_name(byte))
    }

    fn number_or_name(&self, bytes: &[u8]) -> (TokenKind, usize) {
        let digits_from = |is_digit: fn(u8) -> bool| Some(run(bytes, 2, is_digit)).filter(|end| *end > 2);
        let bits = match bytes.get(..2) {
            Some(b"0x" | b"0X") => digits_from(|byte| byte.is_ascii_hexdigit()),
            Some(b"0b" | b"0o") => digits_from(|byte| matches!(byte, b'0'..=b'7')),
            _ => None,
        };
        let (kind, end) = bits.map_or((TokenKind::Number, number_end(bytes)), |end| (TokenKind::Bits, end));
        if !self.lexicon.names_start_with_digits {
            // 1_000
            let is_grouped = bytes.get(end) == Some(&b'_');
            return (kind, if is_grouped { run(bytes, end, |byte| b"_.0123456789".contains(&byte)) } else { end });
        }
        let name_end = self.name_length(bytes);
        let is_whole = bits.is_some() || bytes[..end].iter().all(u8::is_ascii_digit);
        if self.qualifier_end == Some(self.at) || is_whole && name_end > end {
            (TokenKind::Word, name_end)
        } else {
            (kind, end)
        }
    }

    fn conditional_opening(&self, rest: &str) -> Option<usize> {
        if !self.reads_conditional_code || !self.lexicon.conditional_comments {
            return None;
        }
        let marker = ["/*!", "/*M!"].into_iter().find(|marker| rest.starts_with(marker))?.len();
        let end = run(rest.as_bytes(), marker, |byte| byte.is_ascii_digit());
        // No server has this version: dumps use it to address the client.
        (&rest[marker..end] != "999999").then_some(end)
    }

    fn dollar_tag<'t>(&self, rest: &'t str) -> Option<&'t str> {
        let bytes = rest.as_bytes();
        let end = run(bytes, 1, |byte| byte != b'$' && self.is_in_name(byte));
        let is_tag = self.lexicon.dollar_quotes && bytes.get(end) == Some(&b'$') && !bytes[1].is_ascii_digit();
        is_tag.then(|| &rest[..=end])
    }

    fn text_end(&self, rest: &str, opening: usize, has_escapes: bool) -> Option<usize> {
        let mut end = quote_end(rest.as_bytes(), opening, has_escapes)?;
        while let Some(next) = continuation(rest, end).filter(|_| self.lexicon.continued_text) {
            end = quote_end(rest.as_bytes(), next, has_escapes)?;
        }
        Some(end)
    }
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        let rest = self.input.get(self.at..).filter(|rest| !rest.is_empty())?;
        let (kind, length) = self.measure(rest);
        let token = Token { kind, text: &rest[..length], at: self.at };
        self.at += length;
        if token.is_name() {
            self.name_end = Some(self.at);
        } else if token.text == "." && self.name_end == Some(token.at) {
            self.qualifier_end = Some(self.at);
        }
        Some(token)
    }
}

fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

/// The end of the bytes from `start` on that `belongs` takes.
fn run(bytes: &[u8], start: usize, belongs: impl Fn(u8) -> bool) -> usize {
    let mut end = start;
    while end < bytes.len() && belongs(bytes[end]) {
        end += 1;
    }
    end
}

/// Just past the quote that closes the one at `opening`.
pub(super) fn quote_end(bytes: &[u8], opening: usize, has_escapes: bool) -> Option<usize> {
    let quote = bytes[opening];
    let mut at = opening + 1;
    while at < bytes.len() {
        match bytes[at] {
            b'\\' if has_escapes => at += 2,
            byte if byte != quote => at += 1,
            _ if bytes.get(at + 1) == Some(&quote) => at += 2,
            _ => return Some(at + 1),
        }
    }
    None
}

/// The quote that continues, on a later line, a string that ended at `end`.
pub(super) fn continuation(text: &str, end: usize) -> Option<usize> {
    let mut at = run(text.as_bytes(), end, is_space);
    while text[at..].starts_with("--") {
        at = run(text.as_bytes(), at + text[at..].find('\n')?, is_space);
    }
    (text[at..].starts_with('\'') && text[end..at].contains(['\n', '\r'])).then_some(at)
}

fn chosen_quote_end(rest: &str, prefix: usize) -> Option<usize> {
    let opening = rest[prefix..].chars().next()?;
    let closing = "([{<".find(opening).map_or(opening, |at| char::from(b")]}>"[at]));
    let start = prefix + opening.len_utf8();
    rest[start..].find(&format!("{closing}'")).map(|at| start + at + closing.len_utf8() + 1)
}

fn comment_end(bytes: &[u8], nests: bool) -> Option<usize> {
    let (mut at, mut depth) = (2, 1);
    while depth > 0 {
        match bytes.get(at..at + 2)? {
            b"*/" => (at, depth) = (at + 2, depth - 1),
            b"/*" if nests => (at, depth) = (at + 2, depth + 1),
            _ => at += 1,
        }
    }
    Some(at)
}

fn number_end(bytes: &[u8]) -> usize {
    let digits = |start| run(bytes, start, |byte| byte.is_ascii_digit());
    let mut end = digits(0);
    if bytes.get(end) == Some(&b'.') {
        end = digits(end + 1);
    }
    match bytes[end..] {
        [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => digits(end + 2),
        _ => end,
    }
}

/// A comment ends an operator, and `a*-1` is `a * -1` unless the operator has a character that SQL lacks.
fn operator_end(bytes: &[u8]) -> usize {
    let belongs = |at: &usize| {
        OPERATOR_CHARACTERS.contains(&bytes[*at]) && !matches!(bytes[*at..], [b'-', b'-', ..] | [b'/', b'*', ..])
    };
    let mut end = 1 + (1..bytes.len().min(LONGEST_OPERATOR)).take_while(belongs).count();
    if bytes[..end].iter().all(|byte| b"+-*/<>=".contains(byte)) {
        while end > 1 && matches!(bytes[end - 1], b'+' | b'-') {
            end -= 1;
        }
    }
    end
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dialect::Dialect;

    #[test]
    fn each_server_cuts_its_own_way() {
        let cases = [
            ("mysql", r"'a\'b' 1--1 # c", r"'a\'b'¦1¦-¦-¦1"),
            ("mysql", "1st t.2e3 1e3 1.5x 0xfg 0xff @a.b `a``b`", "1st¦t¦.¦2e3¦1e3¦1.5¦x¦0xfg¦0xff¦@a.b¦`a``b`"),
            ("mysql", "/* a /* b */ c", "c"),
            ("postgres", r"'a\' E'\'' /* a /* b */ c */ 1--1", r"'a\'¦E'\''¦1"),
            ("postgres", "$a$ $$ ' $a$ j?|k a*-1 $1 a#b", "$a$ $$ ' $a$¦j¦?|¦k¦a¦*¦-¦1¦$1¦a¦#¦b"),
            ("postgres", "'a' -- c\n 'b' 'c' x::int", "'a' -- c\n 'b'¦'c'¦x¦::¦int"),
            ("sqlite", "[a b] `c` \"d\"\"\" x'00' e'a' ?1", "[a b]¦`c`¦\"d\"\"\"¦x'00'¦e¦'a'¦?1"),
            ("oceanbase-oracle", "q'[it's]' a#b", "q'[it's]'¦a#b"),
        ];
        for (dialect, sql, expected) in cases {
            let lexicon = Dialect::load(dialect, None).unwrap().lexicon;
            let tokens = Lexer::new(sql, &lexicon).filter(|token| !token.is_blank());
            assert_eq!(tokens.map(|token| token.text).collect::<Vec<_>>().join("¦"), expected, "{dialect}");
        }
    }
}
