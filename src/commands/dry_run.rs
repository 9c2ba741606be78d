//! Takes out of a run whatever a rollback could not take back.

use crate::{
    bind::{BoundSync, Hook},
    error::{Result, bail},
};

pub struct LeftOut {
    pub what: String,
    /// The syncs may find other rows without it.
    pub bears_on_counts: bool,
}

fn can_roll_back(hook: &Hook) -> bool {
    // A procedure can commit.
    hook.is_dml() && !["call", "do"].contains(&hook.verb.as_str())
}

fn stays_in_session(hook: &Hook) -> bool {
    let is_word =
        |at: usize, words: &[&str]| hook.sql.words.get(at).is_some_and(|word| words.contains(&&*word.to_lowercase()));
    let is_global = is_word(1, &["global", "persist", "persist_only", "password", "default"]);
    hook.verb == "attach"
        || hook.verb == "set" && !is_global
        || hook.verb == "create" && is_word(1, &["temporary", "temp"])
}

fn verbs(hooks: impl IntoIterator<Item = Hook>) -> String {
    hooks.into_iter().map(|hook| hook.verb.to_uppercase()).collect::<Vec<_>>().join(", ")
}

/// `first` are the hooks that start the transaction.
pub fn prepare(syncs: &mut [BoundSync], [pre_sql, first, post_sql]: [&mut Vec<Hook>; 3]) -> Result<Vec<LeftOut>> {
    let mut left_out = Vec::new();
    let mut leave = |hooks: Vec<Hook>, key: &str, bears_on_counts| {
        let what = format!("{key} ({}), which would commit", verbs(hooks.clone()));
        left_out.extend((!hooks.is_empty()).then_some(LeftOut { what, bears_on_counts }));
    };
    let lasting: Vec<_> = pre_sql.extract_if(.., |hook| !stays_in_session(hook)).collect();
    // Part of them would be misleading, such as an INSERT without the TRUNCATE before it.
    match lasting.iter().all(can_roll_back) {
        true => drop(first.splice(..0, lasting)),
        false => leave(lasting, "pre_sql", true),
    }
    leave(std::mem::take(post_sql), "post_sql", false);
    for sync in syncs {
        if let Some(engine) = sync.target.tables.iter().find_map(|table| table.non_transactional.as_ref()) {
            bail!(&sync.path, "a dry run cannot roll back a table of the engine {engine}"; "use `rowsync plan`");
        }
        for (hooks, key) in [(&mut sync.pre_sql, "pre_sql"), (&mut sync.post_sql, "post_sql")] {
            leave(hooks.extract_if(.., |hook| !can_roll_back(hook)).collect(), &format!("{}'s {key}", sync.name), true);
        }
        (sync.log, sync.spec.backup, sync.spec.commit_every, sync.spec.throttle) = Default::default();
    }
    Ok(left_out)
}
