//! The triggers that a capture needs, as data. Their names are a released format: each ends in a hash of what
//! it has to do, so a trigger that no longer fits the tables counts as missing.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;

use crate::{
    bind::{BoundSync, Capture, own_name},
    dialect::{Can, Dialect},
    plan::{Context, state::fingerprint},
    schema::{Column, ForeignKey, Rule, Table},
    spec::short_hash,
    sql::TableName,
};

/// Past this many chains of foreign keys, a parent's delete asks for a full comparison instead.
const MOST_CHAINS: usize = 32;

pub struct CaptureTrigger<'a> {
    pub name: String,
    pub table: &'a TableName,
    pub duty: Duty<'a>,
}

pub enum Duty<'a> {
    NoteInsert,
    /// Notes the old key, and the new one if it differs.
    NoteUpdate,
    NoteDelete,
    /// Before an insert or an update, notes the rows that have the new row id, or the new values of these unique
    /// indexes. A NULL in a `defaulted` column will become another value, so then it notes all.
    NoteDisplaced {
        on_update: bool,
        indexes: Vec<Vec<&'a str>>,
        defaulted: Vec<&'a str>,
    },
    /// Before a delete, notes the rows of the source that these keys lead to. The first key is the source's.
    NoteDescendants(Vec<&'a ForeignKey>),
    /// A delete changes rows of the source that cannot be listed.
    FlagDelete,
    /// So does an update of these columns.
    FlagUpdate(Vec<&'a str>),
}

impl Duty<'_> {
    /// A letter for the name, and all else that decides the trigger's text.
    fn facts(&self) -> (char, String) {
        let link =
            |key: &&ForeignKey| format!("{} {} {}", key.child.name, key.columns.join(","), key.referenced.join(","));
        match self {
            Self::NoteInsert => ('i', String::new()),
            Self::NoteUpdate => ('u', String::new()),
            Self::NoteDelete => ('d', String::new()),
            Self::NoteDisplaced { on_update, indexes, defaulted } => {
                let indexes = indexes.iter().map(|columns| columns.join(",")).sorted().join(" ");
                ('r', format!("{on_update} {indexes} {}", defaulted.join(",")))
            }
            Self::NoteDescendants(chain) => ('c', chain.iter().map(link).join(" ")),
            Self::FlagDelete => ('f', String::new()),
            Self::FlagUpdate(columns) => ('f', columns.iter().sorted().join(",")),
        }
    }
}

/// How the triggers of `log` in `schema` begin. Another schema may have a log of the same name.
pub fn trigger_prefix(dialect: &Dialect, log: &TableName, schema: &str) -> String {
    match schema == log.schema {
        true => format!("{}_", log.name),
        false => format!("{}_", own_name(dialect, "capture", &log.sibling("for"), &log.to_string()).name),
    }
}

/// Walks up from a source, along the foreign keys whose actions can change it.
struct Ancestry<'a> {
    cx: &'a Context<'a>,
    chains: Vec<Vec<&'a ForeignKey>>,
    flagged_deletes: IndexSet<&'a TableName>,
    flagged_updates: IndexMap<&'a TableName, IndexSet<&'a str>>,
    followed_updates: HashSet<(&'a TableName, &'a [String])>,
}

impl<'a> Ancestry<'a> {
    fn keys_of(&self, table: &TableName) -> Vec<&'a ForeignKey> {
        self.cx.catalog.foreign_keys.of(table).collect()
    }

    /// A delete from the last parent of `chain` changes the source's rows at its start.
    fn note_deletes(&mut self, chain: Vec<&'a ForeignKey>) {
        let parent = &chain[chain.len() - 1].parent;
        for key in self.keys_of(parent).into_iter().filter(|key| key.on_delete == Rule::Cascade) {
            if chain.contains(&key) || self.chains.len() + chain.len() >= MOST_CHAINS {
                self.flag_deletes(&key.parent);
            } else {
                self.note_deletes([&chain[..], &[key]].concat());
            }
        }
        self.chains.push(chain);
    }

    fn flag_deletes(&mut self, table: &'a TableName) {
        let mut pending = vec![table];
        while let Some(table) = pending.pop() {
            if self.flagged_deletes.insert(table) {
                let cascading = self.keys_of(table).into_iter().filter(|key| key.on_delete == Rule::Cascade);
                pending.extend(cascading.map(|key| &key.parent));
            }
        }
    }

    /// An update of what `key` references changes the source.
    fn flag_updates(&mut self, key: &'a ForeignKey) {
        let mut pending = vec![key];
        while let Some(key) = pending.pop() {
            if !self.followed_updates.insert((&key.parent, &key.referenced)) {
                continue;
            }
            self.flagged_updates.entry(&key.parent).or_default().extend(key.referenced.iter().map(String::as_str));
            let sets_them = |above: &&ForeignKey| above.columns.iter().any(|name| key.referenced.contains(name));
            for above in self.keys_of(&key.parent).into_iter().filter(sets_them) {
                if above.on_delete == Rule::Detach {
                    self.flag_deletes(&above.parent);
                }
                pending.extend((!above.on_update.forbids()).then_some(above));
            }
        }
    }

    fn start_at(&mut self, source: &Table, capture: &Capture) {
        for key in self.keys_of(&source.name) {
            let is_noted = |name: &String| capture.key_columns().iter().any(|column| column.name == *name);
            match key.on_delete {
                Rule::Detach if key.columns.iter().any(is_noted) => self.flag_deletes(&key.parent),
                Rule::Detach | Rule::Cascade => self.note_deletes(vec![key]),
                Rule::NoAction | Rule::Restrict => {}
            }
            if !key.on_update.forbids() {
                self.flag_updates(key);
            }
        }
    }

    fn duties(self) -> Vec<(&'a TableName, Duty<'a>)> {
        let chains =
            self.chains.into_iter().sorted_by_key(Vec::len).map(|chain| (&chain[chain.len() - 1].parent, chain));
        let noted = chains.filter(|(table, _)| !self.flagged_deletes.contains(table));
        let noted = noted.map(|(table, chain)| (table, Duty::NoteDescendants(chain)));
        let deletes = self.flagged_deletes.iter().map(|table| (*table, Duty::FlagDelete));
        let updates = self.flagged_updates.into_iter();
        let updates = updates.map(|(table, columns)| (table, Duty::FlagUpdate(columns.into_iter().collect())));
        noted.chain(deletes).chain(updates).collect()
    }
}

/// The duties for the rows that a REPLACE removes, where those have another key than the new row.
fn displacing_duties<'a>(source: &'a Table, capture: &Capture) -> Vec<Duty<'a>> {
    let columns = source.unique_indexes().map(|index| {
        index.columns.iter().map(String::as_str).filter(|name| source.column(name).is_some()).collect_vec()
    });
    let holds_key = |columns: &Vec<&str>| capture.key_columns().iter().all(|key| columns.contains(&key.name.as_str()));
    let indexes = columns.filter(|columns| !columns.is_empty() && !holds_key(columns)).unique().collect_vec();
    let has_default = |column: &&Column| column.refuses_null && column.default.is_some() && !column.numbered;
    let defaulted = source.columns.iter().filter(has_default).map(|column| column.name.as_str());
    let defaulted = defaulted.filter(|name| indexes.iter().any(|columns| columns.contains(name))).collect_vec();
    let is_row_id = |key: &Column| source.column(&key.name).is_some_and(|column| column.numbered);
    let duty = |on_update| Duty::NoteDisplaced { on_update, indexes: indexes.clone(), defaulted: defaulted.clone() };
    let keeps_keys = indexes.is_empty() && capture.key_columns().iter().all(is_row_id);
    if keeps_keys { Vec::new() } else { vec![duty(false), duty(true)] }
}

pub fn triggers<'a>(cx: &'a Context<'a>, sync: &'a BoundSync, capture: &Capture) -> Vec<CaptureTrigger<'a>> {
    let mut duties = Vec::new();
    let mut ancestry = Ancestry {
        cx,
        chains: Vec::new(),
        flagged_deletes: IndexSet::new(),
        flagged_updates: IndexMap::new(),
        followed_updates: HashSet::new(),
    };
    for source in sync.source.shards.iter().map(|shard| &*shard.table) {
        let mut own = vec![Duty::NoteInsert, Duty::NoteUpdate, Duty::NoteDelete];
        if cx.can(Can::DisplacesUnseen) {
            own.extend(displacing_duties(source, capture));
        }
        duties.extend(own.into_iter().map(|duty| (&source.name, duty)));
        if cx.can(Can::CascadesUnseen) {
            ancestry.start_at(source, capture);
        }
    }
    let key = capture.key_columns().iter().map(|column| format!("{} {}", column.name, fingerprint::kind(&column.kind)));
    let key = { key }.join(",");
    let named = |(table, duty): (&'a TableName, Duty<'a>)| {
        let (prefix, (letter, facts)) = (trigger_prefix(cx.dialect, &capture.log.name, &table.schema), duty.facts());
        let hash = short_hash(&format!("{}\n{key}\n{facts}", table.name), 6);
        CaptureTrigger { name: format!("{prefix}{letter}{hash}"), table, duty }
    };
    let all = duties.into_iter().chain(ancestry.duties()).map(named);
    all.unique_by(|trigger| (trigger.table, trigger.name.clone())).collect()
}
