//! Stars out the passwords in a spec's text, which errors quote. Every other character keeps its place.

use std::ops::Range;

/// A variable with one of these in its name is taken for a secret.
const SECRET_WORDS: [&str; 4] = ["pass", "pwd", "secret", "token"];

fn in_urls(line: &str) -> impl Iterator<Item = Range<usize>> {
    let in_authority = line.find("://").and_then(|scheme| {
        let start = scheme + 4 + line[scheme + 3..].find(':')?;
        Some(start..line.rfind('@')?).filter(|range| !range.is_empty())
    });
    let in_query = line.find("password=").filter(|_| line.contains("://"));
    in_authority.into_iter().chain(in_query.map(|name| name + "password=".len()..line.trim_end().len()))
}

/// The passwords in the URLs of a spec, which may name variables.
pub fn url_passwords(text: &str) -> String {
    text.lines().flat_map(|line| in_urls(line).map(|range| &line[range])).collect()
}

pub fn is_secret(variable: &str, passwords: &str) -> bool {
    passwords.contains(&format!("${{{variable}}}"))
        || SECRET_WORDS.iter().any(|word| variable.to_lowercase().contains(word))
}

/// Where the values of secret variables stand in a line of `vars`. The text may not be valid YAML.
fn in_variables(line: &str, passwords: &str) -> Vec<Range<usize>> {
    let value_after = |(colon, _): (usize, &str)| {
        let before = line[..colon].trim_end_matches([' ', '"', '\'']);
        let name = before.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next()?;
        let (start, end) = (colon + 1, line.trim_end().len());
        let is_plain_item = before.contains('{') && !line[start..].trim_start().starts_with(['"', '\'']);
        let item_end = line[start..].find([',', '}']).filter(|_| is_plain_item);
        is_secret(name, passwords).then(|| start..item_end.map_or(end, |length| start + length))
    };
    line.match_indices(':').filter_map(value_after).collect()
}

pub fn hide_passwords(text: &str) -> String {
    let passwords = url_passwords(text);
    let mut hidden = String::with_capacity(text.len());
    let (mut is_in_vars, mut secret_indent) = (false, None);
    for line in text.split_inclusive('\n') {
        let indent = line.len() - line.trim_start().len();
        let names_vars =
            line.to_lowercase().split(':').any(|key| key.trim_end_matches(['"', '\'', ' ']).ends_with("vars"));
        is_in_vars = names_vars || is_in_vars && (indent > 0 || !line.starts_with(char::is_alphabetic));
        let mut secrets = if is_in_vars { in_variables(line, &passwords) } else { Vec::new() };
        // A value can go on in the lines below.
        if secret_indent.is_some_and(|outer| indent > outer) {
            secrets.push(indent..line.trim_end().len());
        } else {
            secret_indent = (!secrets.is_empty()).then_some(indent);
        }
        secrets.extend(in_urls(line));
        let is_secret = |byte| secrets.iter().any(|secret| secret.contains(&byte));
        hidden.extend(line.char_indices().map(|(byte, character)| if is_secret(byte) { '*' } else { character }));
    }
    hidden
}

#[cfg(test)]
mod tests {
    use super::hide_passwords;

    #[test]
    fn a_password_is_hidden_wherever_it_stands() {
        for text in [
            "url: mysql://etl:hunter2@db/shop\nsyncs: kept",
            "url: mysql://etl:${key}@db/shop\nvars: {key: hunter2, day: kept}",
            "vars:\n  DB_PASSWORD: 'a, hunter2'\n  day: kept",
            "Vars:\n  \"key\": >-\n    hunter2\n  day: kept\nurl: postgres://db/?password=${key}",
            "vars:\n  pwd: [hunter2\nsyncs:\n  - map: {password: kept}",
        ] {
            let hidden = hide_passwords(text);
            assert!(!hidden.contains("hunter2") && hidden.contains("kept"), "{hidden}");
            assert_eq!(hidden.chars().count(), text.chars().count());
        }
    }
}
