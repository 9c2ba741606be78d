//! Indexes, keys and the other constraints of a table.

use super::{Cursor, Draft, Read, Reader};
use crate::{
    dialect::Can,
    schema::{Column, ForeignKey, Index, Narrowed, Rule, same_name},
    sql::lexer::TokenKind,
};

const RULES: [&str; 5] = ["cascade", "restrict", "no action", "set null", "set default"];

/// How far a constraint holds.
#[derive(Clone, Copy, Default)]
pub struct State {
    pub is_off: bool,
    /// Rows from before it may break it.
    pub is_unchecked: bool,
    pub is_deferrable: bool,
}

impl State {
    pub fn read(at: &mut Cursor) -> Self {
        let mut state = Self::default();
        loop {
            if at.take("disable|not enforced") {
                state.is_off = true;
            } else if at.take("not valid|novalidate") {
                state.is_unchecked = true;
            } else if at.take("deferrable|initially deferred") {
                state.is_deferrable = true;
            } else if at.take("using index") {
                at.until("enable disable not null default references check constraint");
            } else if !at.take("enable|enforced|validate|rely|norely|not deferrable|initially immediate|no inherit") {
                return state;
            }
        }
    }

    /// The same, among options that do not matter.
    fn read_among(mut at: Cursor) -> Self {
        at.until("disable not novalidate deferrable initially enable");
        Self::read(&mut at)
    }

    pub fn apply_not_null(self, column: &mut Column) {
        column.refuses_null |= !self.is_off;
        column.not_null |= !self.is_off && !self.is_unchecked;
    }
}

impl Reader<'_, '_> {
    /// Most words that start a constraint can also name a column, so what follows them decides.
    pub(super) fn is_constraint(&self, at: Cursor) -> bool {
        if at.sees("constraint|primary key|unique|foreign key|check|not null|period for|exclude using|exclude (|supplemental log") {
            return true;
        }
        self.dialect.can(Can::InlineIndexes) && at.sees("key|index|fulltext|spatial|vector key|vector index|vector (")
    }

    /// SQLite needs no comma between two.
    pub(super) fn constraints(&self, draft: &mut Draft, mut at: Cursor) -> Read {
        while !at.is_done() {
            let start = at.nodes;
            at.advance(if at.is_at("constraint") { 3 } else { 1 });
            if self.dialect.can(Can::FlexibleTypes) {
                at.until("constraint primary unique foreign check");
            } else {
                at.advance(start.len());
            }
            self.constraint(draft, at.over(&start[..start.len() - at.nodes.len()]))?;
        }
        Ok(())
    }

    fn constraint(&self, draft: &mut Draft, mut at: Cursor) -> Read {
        let mut name = String::new();
        if at.take("constraint") && !at.is_at("primary unique foreign check") {
            name = at.name()?;
        }
        if at.take("foreign key") {
            at.until("(");
            let columns = at.names()?;
            at.expect("references")?;
            self.reference(draft, name, columns, &mut at)?;
            at.finish()
        } else if at.take("check|supplemental log") {
            draft.other_constraints.push(name);
            self.json_check(draft, at);
            Ok(())
        } else if at.is_at("vector") {
            // It finds neighbours, and never a row by its value.
            Ok(())
        } else if at.take("not null") {
            let position = draft.position(&at.name()?).ok_or_else(|| at.unread())?;
            State::read(&mut at).apply_not_null(&mut draft.table.columns[position]);
            at.finish()
        } else if at.take("period for") {
            draft.periods.push((at.name()?, at.names()?));
            at.finish()
        } else {
            self.table_index(draft, name, at)
        }
    }

    /// MariaDB's JSON type is a check, which a dump may print apart from its column.
    fn json_check(&self, draft: &mut Draft, mut at: Cursor) {
        let Ok(mut tests) = at.list() else { return };
        if let [test] = &mut tests[..]
            && self.dialect.can(Can::JsonIsText)
            && test.take("json_valid")
            && let Some(position) = test.names().ok().and_then(|names| draft.position(names.first()?))
            && test.is_done()
        {
            draft.table.columns[position].narrowed = Some(Narrowed::Json);
        }
    }

    fn table_index(&self, draft: &mut Draft, name: String, mut at: Cursor) -> Read {
        let (primary, unique) = (at.is_at("primary"), at.is_at("primary unique"));
        let partial = at.is_at("fulltext spatial exclude");
        if !at.take("primary|unique|fulltext|spatial|exclude") && !at.is_at("key index") {
            return Err(at.unread());
        }
        at.take("key|index");
        at.take("if not exists");
        let nulls_equal = !at.take("nulls distinct") && at.take("nulls not distinct");
        let mut index = Index { name, unique, primary, partial, nulls_equal, ..Index::default() };
        if at.take("using index") {
            let (unknown, existing) = (at.unread(), at.name()?);
            let found = draft.table.indexes.iter_mut().find(|known| known.name == existing).ok_or(unknown)?;
            found.primary = primary;
            found.name = if index.name.is_empty() { existing } else { index.name };
            return Ok(());
        }
        if !at.is_at("( using") {
            index.name = at.name()?;
        }
        if at.take("using") {
            at.node()?;
        }
        index_columns(draft, &mut index, &mut at)?;
        self.add_constraint_index(draft, index, State::read_among(at));
        Ok(())
    }

    pub(super) fn add_constraint_index(&self, draft: &mut Draft, index: Index, state: State) {
        if !state.is_off {
            self.add_index(draft, Index { partial: index.partial || state.is_unchecked, ..index });
        }
    }

    /// One without a name gets the name that the server would give it, so that it can be dropped.
    pub(super) fn add_index(&self, draft: &mut Draft, mut index: Index) {
        let (table, is_inline) = (&draft.table.name.name, self.dialect.can(Can::InlineIndexes));
        index.name = match (index.primary, is_inline) {
            (true, true) => "PRIMARY".to_owned(),
            _ if !index.name.is_empty() => index.name,
            (true, false) => format!("{table}_pkey"),
            (false, true) => index.columns.first().cloned().unwrap_or_default(),
            (false, false) => format!("{table}_{}_key", index.columns.join("_")),
        };
        draft.table.indexes.push(index);
    }

    /// What follows REFERENCES.
    pub(super) fn reference(&self, draft: &mut Draft, name: String, columns: Vec<String>, at: &mut Cursor) -> Read {
        let child = draft.table.name.clone();
        let mut parent = at.table_name()?;
        if parent.schema.is_empty() {
            // MySQL looks beside the child, and PostgreSQL along the search path.
            let on_path =
                self.lookup(&parent).filter(|_| !self.dialect.can(Can::InlineIndexes) && parent.name != child.name);
            parent = on_path.unwrap_or_else(|| child.sibling(&parent.name));
        }
        let referenced = if at.is_at("(") { at.names()? } else { Vec::new() };
        let mut key = ForeignKey { name, child, columns, parent, referenced, ..ForeignKey::default() };
        at.take("match full|match simple|match partial");
        while at.sees("on delete|on update") {
            let slot = if at.advance(2)[1].is("delete") { &mut key.on_delete } else { &mut key.on_update };
            *slot = RULES.into_iter().find(|rule| at.take(rule)).and_then(Rule::parse).ok_or_else(|| at.unread())?;
            // SET NULL (column)
            at.take("(");
        }
        let state = State::read(at);
        if key.name.is_empty() && !self.dialect.can(Can::FlexibleTypes) {
            key.name = match self.dialect.can(Can::InlineIndexes) {
                true => format!("{}_ibfk_{}", key.child.name, draft.keys.len() + 1),
                false => format!("{}_{}_fkey", key.child.name, key.columns.join("_")),
            };
        }
        if state.is_off {
            draft.other_constraints.push(key.name);
        } else {
            draft.keys.push(ForeignKey { deferrable: state.is_deferrable, ..key });
        }
        Ok(())
    }
}

/// Takes the list of an index's columns, and looks at the options after it.
pub fn index_columns(draft: &Draft, index: &mut Index, at: &mut Cursor) -> Read {
    for mut part in at.list()? {
        let name = part.name().ok();
        let period = draft.periods.iter().find(|(period, _)| name.as_ref().is_some_and(|name| same_name(period, name)));
        let prefix = part.nodes.first().filter(|group| group.is("(")).map(|group| &group.children[..]);
        let is_prefix =
            at.dialect.can(Can::InlineIndexes) && matches!(prefix, Some([length]) if length.kind == TokenKind::Number);
        let is_column =
            is_prefix || part.nodes.first().is_none_or(|next| next.is_name() && !next.is_any("is in like and or"));
        if let Some((_, bounds)) = period.filter(|_| part.sees("without overlaps")) {
            index.columns.extend(bounds.iter().rev().cloned());
        } else {
            index.partial |= name.is_none() || !is_column || is_prefix || part.sees("without overlaps");
            index.columns.extend(name.filter(|_| is_column));
        }
    }
    index.partial |= at.has("where");
    index.nulls_equal |= at.has("nulls not distinct");
    Ok(())
}
