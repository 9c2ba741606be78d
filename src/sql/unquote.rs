//! What a quoted token stands for.

use super::lexer::{Token, TokenKind, continuation, quote_end};
use crate::dialect::{Dialect, Lexicon};

impl Token<'_> {
    /// A name without its quotes, in the case that it was typed in.
    pub fn unquoted(&self) -> String {
        if !matches!(self.kind, TokenKind::QuotedName | TokenKind::Text) {
            return self.text.to_owned();
        }
        let inside = |opening: usize| &self.text[opening + 1..self.text.len() - 1];
        match &self.text[..1] {
            "[" => inside(0).to_owned(),
            quote @ ("\"" | "`" | "'") => inside(0).replace(&quote.repeat(2), quote),
            _ if self.kind == TokenKind::Text => self.text.to_owned(),
            _ => unicode_escapes(&inside(2).replace("\"\"", "\"")).unwrap_or_else(|| inside(2).to_owned()),
        }
    }

    /// The name that the server makes of it.
    pub fn name(&self, dialect: &Dialect) -> String {
        if self.kind == TokenKind::Word { dialect.fold(self.text) } else { self.unquoted() }
    }

    /// The value of a string. `None` if it is no string, or if its escapes spell no UTF-8.
    pub fn value(&self, lexicon: &Lexicon) -> Option<String> {
        let text = (self.kind == TokenKind::Text).then_some(self.text)?;
        if let Some(tagged) = text.strip_prefix('$') {
            let tag = tagged.find('$')? + 2;
            return Some(text[tag..text.len() - tag].to_owned());
        }
        let opening = text.find(['\'', '"'])?;
        let prefix = text[..opening].to_ascii_lowercase();
        if prefix.ends_with('q') {
            let mut inside = text[opening + 1..text.len() - 1].chars();
            inside.next().and(inside.next_back())?;
            return Some(inside.collect());
        }
        let quote = &text[opening..=opening];
        let has_escapes = lexicon.backslash_escapes || prefix == "e";
        let (mut bytes, mut next) = (Vec::new(), Some(opening));
        while let Some(opening) = next {
            let end = quote_end(text.as_bytes(), opening, has_escapes)?;
            let inside = &text[opening + 1..end - 1];
            match (has_escapes, prefix == "e") {
                (false, _) => bytes.extend(inside.replace(&quote.repeat(2), quote).bytes()),
                (true, true) => unescape(inside.as_bytes(), quote.as_bytes()[0], c_escape, &mut bytes)?,
                (true, false) => unescape(inside.as_bytes(), quote.as_bytes()[0], letter_escape, &mut bytes)?,
            }
            next = continuation(text, end);
        }
        let value = String::from_utf8(bytes).ok()?;
        if prefix == "u&" { unicode_escapes(&value) } else { Some(value) }
    }
}

/// Reads what follows a backslash into the value, and says how many bytes that took.
type Escape = fn(&[u8], &mut Vec<u8>) -> Option<usize>;

fn unescape(inside: &[u8], quote: u8, escape: Escape, value: &mut Vec<u8>) -> Option<()> {
    let mut at = 0;
    while let Some(&byte) = inside.get(at) {
        if byte == b'\\' {
            at += 1 + escape(&inside[at + 1..], value)?;
        } else {
            value.push(byte);
            at += if byte == quote { 2 } else { 1 };
        }
    }
    Some(())
}

fn letter_escape(rest: &[u8], value: &mut Vec<u8>) -> Option<usize> {
    match *rest.first()? {
        // LIKE needs these two with their backslash.
        wildcard @ (b'%' | b'_') => value.extend([b'\\', wildcard]),
        b'0' => value.push(0),
        b'Z' => value.push(0x1a),
        letter => value.push(control_character(letter)),
    }
    Some(1)
}

fn c_escape(rest: &[u8], value: &mut Vec<u8>) -> Option<usize> {
    let digits = |start: usize, most: usize, radix: u32| {
        let found = rest[start..].iter().take(most).map_while(|byte| char::from(*byte).to_digit(radix));
        found.fold((0, start), |(number, end), digit| (number * radix + digit, end + 1))
    };
    let (byte, length) = match *rest {
        [b'0'..=b'7', ..] => digits(0, 3, 8),
        [b'x', next, ..] if next.is_ascii_hexdigit() => digits(1, 2, 16),
        [letter @ (b'u' | b'U'), ..] => {
            let width = if letter == b'u' { 4 } else { 8 };
            let (mut code, mut end) = Some(digits(1, width, 16)).filter(|(_, end)| *end == width + 1)?;
            if is_high_surrogate(code) && rest[end..].starts_with(b"\\u") {
                let (low, low_end) = digits(end + 2, 4, 16);
                (code, end) = (join_surrogates(code, low)?, low_end);
            }
            value.extend(char::from_u32(code)?.to_string().bytes());
            return Some(end);
        }
        [b'f', ..] => (0x0c, 1),
        [b'v', ..] => (0x0b, 1),
        _ => (control_character(*rest.first()?).into(), 1),
    };
    value.push(byte as u8);
    Some(length)
}

fn control_character(letter: u8) -> u8 {
    b"bnrt".iter().position(|known| *known == letter).map_or(letter, |at| b"\x08\n\r\t"[at])
}

fn is_high_surrogate(code: u32) -> bool {
    (0xD800..0xDC00).contains(&code)
}

fn join_surrogates(high: u32, low: u32) -> Option<u32> {
    (0xDC00..0xE000).contains(&low).then(|| 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00))
}

/// `\0061`, `\+000061` and `\\`
fn unicode_escapes(mut rest: &str) -> Option<String> {
    fn code_point(text: &str) -> Option<(u32, &str)> {
        let (digits, after) =
            text.strip_prefix('+').map_or(text.split_at_checked(4), |long| long.split_at_checked(6))?;
        Some((u32::from_str_radix(digits, 16).ok()?, after))
    }
    let mut value = String::new();
    while let Some((before, escape)) = rest.split_once('\\') {
        let (mut code, mut after) =
            escape.strip_prefix('\\').map(|after| (0x5c, after)).or_else(|| code_point(escape))?;
        if is_high_surrogate(code) {
            let (low, after_low) = code_point(after.strip_prefix('\\')?)?;
            (code, after) = (join_surrogates(code, low)?, after_low);
        }
        value.push_str(before);
        value.push(char::from_u32(code)?);
        rest = after;
    }
    Some(value + rest)
}

#[cfg(test)]
mod tests {
    use crate::{dialect::Dialect, sql::lexer::Lexer};

    #[test]
    fn a_string_has_the_value_that_its_server_gives_it() {
        let cases = [
            ("mysql", r"'\f\%\n''\''", Some("f\\%\n''")),
            ("mysql", r#""a""b''""#, Some("a\"b''")),
            ("postgres", r"E'\f\xC3\251\uD83D\uDE00\q'", Some("\u{c}é😀q")),
            ("postgres", "E'a'\n'\\n'", Some("a\n")),
            ("postgres", r"U&'\0061\\\+01F600'", Some("a\\😀")),
            ("postgres", r"E'\xff'", None),
            ("postgres", "$q$a'b$q$", Some("a'b")),
            ("sqlite", r"'a\'", Some("a\\")),
            ("oceanbase-oracle", "q'{a'b}'", Some("a'b")),
        ];
        for (dialect, sql, expected) in cases {
            let lexicon = Dialect::load(dialect, None).unwrap().lexicon;
            assert_eq!(Lexer::new(sql, &lexicon).next().unwrap().value(&lexicon).as_deref(), expected, "{sql}");
        }
    }
}
