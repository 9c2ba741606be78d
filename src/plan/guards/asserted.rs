//! `assert`: the user's own conditions, tested after the writes.

use crate::{
    plan::{Step, changes::Changes, values::embed_plain},
    sql::{Select, text},
};

pub fn all_of(changes: Changes) -> Vec<Step> {
    let guard = |(name, condition): &(String, _)| {
        let fails = Select::when([embed_plain(condition).not_true()]);
        changes.guard(format!("Assert: {name}"), fails, text(format!("the assertion \"{name}\" does not hold")))
    };
    changes.sync.assertions.iter().map(guard).collect()
}
