//! Where lines break. No literal holds a line break, so indenting text never changes a value.

use itertools::Itertools;

use crate::sql::comment_text;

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
