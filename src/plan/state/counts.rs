//! A script's counts. They are kept as one text, such as `2 inserted, 0 updated`, which its log and its last query read.

use itertools::Itertools;

use super::capture::Log;
use crate::{
    dialect::Can,
    plan::{Action, Form, Op, Step, Sum, changes::Changes},
    sql::*,
};

/// Each is also a column of the log.
pub const COUNTS: [&str; 6] = ["inserted", "updated", "deleted", "skipped", "rejected", "rows_read"];

fn is_shown(changes: Changes) -> bool {
    changes.cx.settings.form == Form::Script && changes.cx.can(Can::Variables)
}

/// The counts that can be other than 0, each with its name.
fn taken(changes: Changes) -> Vec<(&'static str, Sum)> {
    let read = Vec::from_iter(changes.sync.log.as_ref().map(|_| (Op::Read, 1)));
    let sums = changes.reported().into_iter().chain([read]);
    COUNTS.into_iter().zip(sums).filter(|(_, sum)| !sum.is_empty()).collect()
}

fn variable(changes: Changes) -> Variable {
    Variable { name: format!("counts_{}", changes.index + 1), declared: "text".into() }
}

pub fn take(changes: Changes) -> Option<Step> {
    (is_shown(changes) || changes.cx.is_printed() && changes.sync.log.is_some()).then(|| {
        let (names, sums): (Vec<_>, Vec<_>) = taken(changes).into_iter().unzip();
        let (rows, totals) = changes.totals(&sums);
        let counts =
            totals.iter().zip(names).map(|(total, name)| message![total, format!(" {}", name.replace("rows_", ""))]);
        let words = concat(Itertools::intersperse(counts, text(", ")));
        let words = if sums.is_empty() { text("nothing to write") } else { words };
        Step::execute("Count the changes", Statement::Assign(variable(changes), rows.column(words)))
    })
}

/// The count of this name, once they are taken.
pub fn value(changes: Changes, name: &str) -> Expr {
    let (spell, words) = (changes.cx.spell, Expr::from(&variable(changes)));
    let Some(place) = taken(changes).iter().position(|(own, _)| *own == name) else { return number(0) };
    let digits = spell.nth_part.of([&words, &text(" "), &number(2 * place + 1), &number(2 * place)]);
    spell.to_decimal.of([&digits, &number(0)])
}

pub fn show(all_changes: &[Changes]) -> Option<Step> {
    let has_captures = all_changes.iter().any(|changes| changes.sync.capture.is_some());
    let row = |changes: &Changes| {
        let reason = has_captures.then(|| Log::of(*changes).map_or_else(null, Log::full_because));
        Select::value(text(&changes.sync.name).called("sync"))
            .column(Expr::from(&variable(*changes)).called("counts"))
            .columns(reason.map(|reason| reason.called("full_comparison")))
    };
    let (id, first) = (RowId::fresh("r"), all_changes.first().filter(|first| is_shown(**first))?);
    let rows = match all_changes {
        [_] => row(first),
        _ => Query::union_all(all_changes.iter().map(row)).rows(id).column(id.star()),
    };
    Some(Step::new("Show the counts", Action::Report(rows)))
}
