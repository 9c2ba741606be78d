//! Reasons to refuse a run. Each guard is left out when the catalog proves it needless.

pub mod asserted;
pub mod deletes;
pub mod incoming;
pub mod settled;
pub mod source;
pub mod written;

use super::{changes::Changes, source::S};
use crate::sql::{Expr, message, number};

const HELD_OUTSIDE: &str = "a source row has the key of a row outside target.where: ";
const LANDS_OUTSIDE: &str = "a source row would land outside target.where: ";

/// What to say of the row `S`, which `reject` would have set aside.
fn bad_row(changes: Changes, reason: Expr) -> Expr {
    message![reason, " (row with ", changes.source.show_key(S), "). Correct it, or set reject"]
}

/// OceanBase cannot put a stored long text into a variable.
fn shortened(changes: Changes, reason: &Expr) -> Expr {
    changes.cx.spell.cut.of([reason, &number(500)])
}

/// Holds when `reason` is not NULL, also where the guard stands inside a write.
fn has_reason(changes: Changes, reason: &Expr) -> Expr {
    let is_in_write = changes.cx.settings.form.is_stateless();
    if is_in_write { changes.cx.spell.presence_of_text.of([reason]).is_not_null() } else { reason.is_not_null() }
}
