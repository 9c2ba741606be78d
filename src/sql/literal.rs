//! Text as an SQL literal that no session mode or host program can misread.

use itertools::Itertools;

use crate::dialect::{Dialect, Escapes};

/// What hosts substitute or split on without regard to quotes, and what ends a procedure's body.
const HAZARDS: [&str; 7] = [";", "${", "@table", "{{", "{%", "{#", "$rowsync"];

pub fn text_literal(text: &str, dialect: &Dialect) -> String {
    let backslash_is_special = matches!(dialect.escapes, Escapes::Hex | Escapes::Backslash);
    let is_hazard = |at: usize, c: char| {
        c.is_control()
            || c == '\\' && backslash_is_special
            || HAZARDS.iter().any(|hazard| text[at..].starts_with(hazard))
    };
    let plain = |text: &str| format!("'{}'", text.replace('\'', "''"));
    if !text.char_indices().any(|(at, c)| is_hazard(at, c)) {
        return plain(text);
    }
    let pieces = |function: &str| {
        let runs = text.char_indices().chunk_by(|&(at, c)| is_hazard(at, c));
        let mut pieces = runs.into_iter().map(|(hazard, mut run)| match hazard {
            true => run.map(|(_, c)| format!("{function}({})", u32::from(c))).join(" || "),
            false => plain(&run.by_ref().map(|(_, c)| c).collect::<String>()),
        });
        format!("({})", pieces.join(" || "))
    };
    match dialect.escapes {
        Escapes::Hex => format!("_utf8mb4 X'{}'", text.bytes().map(|byte| format!("{byte:02X}")).join("")),
        Escapes::Backslash => {
            let escape = |(at, c): (usize, char)| {
                if is_hazard(at, c) { format!("\\u{:04X}", u32::from(c)) } else { c.to_string() }
            };
            format!("E{}", plain(&text.char_indices().map(escape).join("")))
        }
        Escapes::Char => pieces("char"),
        Escapes::Chr => pieces("CHR"),
    }
}

/// Text for a `--` comment, without anything that a host would act on.
pub fn comment_text(text: &str) -> String {
    let harmless = |c: char| match c {
        ';' => ',',
        '\'' | '"' | '`' => '’',
        '{' => '(',
        '}' => ')',
        '@' | '\\' | '$' => '_',
        c if c.is_control() => ' ',
        c => c,
    };
    text.chars().map(harmless).collect()
}

/// Stands for an open variable. No other literal can look like it, because `${` is always escaped.
pub fn placeholder(name: &str) -> String {
    format!("'${{{name}}}'")
}

pub fn quoted_name(name: &str, dialect: &Dialect) -> String {
    let quote = dialect.quote.to_string();
    format!("{quote}{}{quote}", name.replace(&quote, &quote.repeat(2)))
}
