//! Rewrites a number with the user's separators as SQL reads it. A separator in any other place makes it bad,
//! so that `1.5` is never taken for 15.

use super::Value;
use crate::{
    bind::Separators,
    schema::Kind,
    sql::{Expr, any, call, message, text},
};

/// Patterns of the text between two `!` that no number has. Each is both a regular expression and a GLOB.
fn faults(Separators { thousands, decimal }: Separators) -> Vec<String> {
    let stray_point = (decimal != '.' && thousands != Some('.')).then(|| "[.]".to_owned());
    let Some(thousands) = thousands else { return Vec::from_iter(stray_point) };
    let shapes = ["T[^0-9]", "T9[^0-9]", "T99[^0-9]", "T9999", "9999T", "[^0-9]T", "[-+!]0T", "D9T", "D99T", "D999T"];
    let (thousands, decimal) = (format!("[{thousands}]"), format!("[{decimal}]"));
    let pattern = |shape: &str| {
        let digits = shape.split("[^0-9]").map(|part| part.replace('9', "[0-9]")).collect::<Vec<_>>().join("[^0-9]");
        digits.replace('T', &thousands).replace('D', &decimal)
    };
    shapes.map(pattern).into_iter().chain(stray_point).collect()
}

impl Value<'_> {
    /// `convert` takes the plain number's text on from there.
    pub fn without_separators(self, separators: Separators, convert: impl FnOnce(Self) -> Self) -> Self {
        let (value, faults) = (self.legible(), faults(separators));
        let trimmed = call("TRIM", [value.expr.clone()]);
        let framed = value.at(message!["!", &trimmed, "!"]);
        let is_faulty = match &value.spell().globs {
            Some(globs) => any(faults.iter().map(|fault| globs.of([&framed.expr, &text(format!("*{fault}*"))]))),
            None if faults.is_empty() => any([]),
            None => framed.matches(&faults.join("|")),
        };
        let replace = |within: Expr, (from, to): (char, &str)| call("REPLACE", [within, text(from), text(to)]);
        let decimal = (separators.decimal != '.').then_some((separators.decimal, "."));
        let plain =
            separators.thousands.map(|thousands| (thousands, "")).into_iter().chain(decimal).fold(trimmed, replace);
        value.only_if(is_faulty.not_true(), "has a separator in the wrong place", |value| {
            let mut value = value.becomes(plain);
            value.of.kind = Kind::TEXT;
            convert(value)
        })
    }
}
