//! Where lines break. No literal holds a line break, so indenting text never changes a value.

use itertools::Itertools;

use crate::{
    dialect::Lexicon,
    sql::{
        comment_text,
        lexer::{Lexer, TokenKind},
    },
};

pub const LINE_WIDTH: usize = 120;

/// Indents every line but the first.
pub fn hang(text: &str, indent: usize) -> String {
    text.replace('\n', &format!("\n{}", " ".repeat(indent)))
}

/// The text on one line, if that is short.
pub fn compact(text: &str) -> String {
    let one_line = text.lines().map(str::trim_start).take(LINE_WIDTH).join(" ");
    if one_line.len() <= LINE_WIDTH * 5 / 6 { one_line } else { text.to_owned() }
}

pub fn parenthesized(query: &str) -> String {
    match compact(query) {
        query if query.contains('\n') => format!("(\n  {}\n)", hang(&query, 2)),
        query => format!("({query})"),
    }
}

/// Items with commas between them, filling each line.
pub fn commas(items: &[String], indent: usize) -> String {
    let mut text = String::new();
    let mut width = indent;
    for item in items {
        let length = if item.contains('\n') { LINE_WIDTH } else { item.chars().count() + 2 };
        if !text.is_empty() {
            text.push_str(if width + length > LINE_WIDTH { ",\n" } else { ", " });
        }
        width = if text.ends_with('\n') { indent + length } else { width + length };
        text.push_str(item);
    }
    hang(&text, indent)
}

/// Conditions with `word` between them, on one line or one to a line.
pub fn connect(conditions: &[String], word: &str) -> String {
    let one_line = conditions.join(&format!(" {word} "));
    if conditions.len() == 1 || one_line.len() < LINE_WIDTH * 3 / 4 && !one_line.contains('\n') {
        return one_line;
    }
    conditions.iter().map(|condition| hang(condition, 2)).join(&format!("\n  {word} "))
}

pub fn arm(condition: &str, result: &str) -> String {
    let is_short = condition.len() + result.len() < LINE_WIDTH * 3 / 4;
    format!("WHEN {condition}{}THEN {result}", if is_short { " " } else { "\n" })
}

/// Text in pieces of at most `most` bytes, each ending after a space or a bar if it has one.
pub fn pieces(mut text: &str, most: usize) -> Vec<&str> {
    let mut pieces = Vec::new();
    while text.len() > most {
        let longest = text.floor_char_boundary(most);
        let (piece, rest) = text.split_at(text[..longest].rfind([' ', '|']).map_or(longest, |gap| gap + 1));
        pieces.push(piece);
        text = rest;
    }
    pieces.push(text);
    pieces
}

/// A space between two tokens, where a line may break.
struct Gap {
    at: usize,
    /// The lowest is the best: outside parentheses, and between items or conditions.
    cost: i32,
}

fn gaps(sql: &str, lexicon: &Lexicon) -> Vec<Gap> {
    let (mut depth, mut gaps) = (0, Vec::new());
    for (before, token, after) in Lexer::new(sql, lexicon).tuple_windows() {
        depth += i32::from(before.is("(")) - i32::from(before.is(")"));
        if token.kind == TokenKind::Space && token.text == " " {
            let is_joint = before.is(",") || after.is_any("and or when then else || from where join union");
            gaps.push(Gap { at: token.at, cost: depth + if is_joint { 0 } else { 3 } });
        }
    }
    gaps
}

/// Breaks the lines that are too long, at spaces outside quotes.
pub fn fold(sql: &str, lexicon: &Lexicon) -> String {
    const SHORTEST_PART: usize = 40;
    let gaps = if sql.lines().any(|line| line.len() > LINE_WIDTH) { gaps(sql, lexicon) } else { Vec::new() };
    let (mut folded, mut start) = (String::new(), 0);
    for line in sql.split_inclusive('\n') {
        let (end, indent) = (start + line.trim_end().len(), line.len() - line.trim_start().len());
        let (next_line, mut room) = (start + line.len(), LINE_WIDTH);
        while end - start > room {
            let first = gaps.partition_point(|gap| gap.at < start + SHORTEST_PART);
            let later = || gaps[first..].iter().take_while(|gap| gap.at < end);
            let fitting = later().take_while(|gap| gap.at <= start + room).min_by_key(|gap| (gap.cost, end - gap.at));
            let earlier = gaps[..first].last().filter(|gap| gap.at > start);
            let Some(gap) = fitting.or(earlier).or(later().next()) else { break };
            folded.push_str(&format!("{}\n{}", &sql[start..gap.at], " ".repeat(indent + 4)));
            (start, room) = (gap.at + 1, LINE_WIDTH.saturating_sub(indent + 4).max(SHORTEST_PART * 2));
        }
        folded.push_str(&sql[start..next_line]);
        start = next_line;
    }
    folded
}

pub fn case(opening: &str, arms: &[String]) -> String {
    let one_line = format!("{opening} {} END", arms.join(" "));
    if one_line.len() < LINE_WIDTH && !one_line.contains('\n') {
        one_line
    } else {
        format!("{opening}\n  {}\nEND", hang(&arms.join("\n"), 2))
    }
}

pub fn comment(text: &str) -> String {
    let options = textwrap::Options::new(LINE_WIDTH).initial_indent("-- ").subsequent_indent("--   ");
    textwrap::fill(&comment_text(text), options)
}

/// Leaves one empty line before each comment, and no other.
pub fn paragraphs(text: &str) -> String {
    let mut laid_out = String::new();
    let mut follows_comment = false;
    for line in text.lines().map(str::trim_end).filter(|line| !line.is_empty()) {
        let is_comment = line.trim_start().starts_with("-- ");
        laid_out.extend([if is_comment && !follows_comment { "\n" } else { "" }, line, "\n"]);
        follows_comment = is_comment;
    }
    laid_out
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use crate::dialect::Dialect;

    #[test]
    fn folding_moves_only_spaces_outside_quotes() {
        let literal = r"'it\'s a, b'";
        let sql = format!("SELECT 1,\n  CONCAT({})\nFROM t", [literal; 40].join(", "));
        let folded = super::fold(&sql, &Dialect::load("mysql", None).unwrap().lexicon);
        assert!(folded.lines().all(|line| line.len() <= super::LINE_WIDTH), "{folded}");
        assert_eq!(folded.matches(literal).count(), 40);
        assert_eq!(folded.split_whitespace().join(" "), sql.split_whitespace().join(" "));
    }
}
