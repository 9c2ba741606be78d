//! ALTER TABLE.

use super::{
    Cursor, Draft, Read, Reader,
    columns::{OPTIONS, default_value, generation, named_collation, retype},
};
use crate::{
    dialect::Can,
    schema::{TableName, same_name},
};

/// Changes that leave columns, keys and triggers as they are.
const IDLE_CHANGES: &str = "owner to|replica identity|cluster on|set without|set tablespace|set logged|set unlogged|\
    set access method|set (|reset (|options (|force|no force|enable keys|disable keys|validate constraint|algorithm|lock|\
    order by|add partition|drop partition|truncate partition|coalesce partition|reorganize partition|exchange partition|\
    partition by|remove partitioning|add system versioning|alter index|alter check|enable row movement|\
    disable row movement|enable rule|disable rule|enable always rule|enable replica rule|add column group|move|\
    logging|nologging|parallel|noparallel";
const TABLE_OPTIONS: &str = "engine|auto_increment|comment|row_format|default|charset|character set|collate|\
    key_block_size|stats_persistent|stats_auto_recalc|tablegroup|compression";

impl Reader<'_, '_> {
    pub(super) fn alter(&mut self, mut at: Cursor) -> Read {
        if at.take("type") {
            return self.alter_enum(at);
        }
        if at.take("session set current_schema =") {
            self.search_path = vec![at.name()?];
            return Ok(());
        }
        if at.take("trigger") {
            let name = at.table_name()?.name;
            let triggers = self.tables.values_mut().flat_map(|draft| &mut draft.triggers);
            for own in triggers.filter(|own| at.is_at("enable disable") && own.trigger.name == name) {
                own.is_enabled = at.is_at("enable");
            }
            return Ok(());
        }
        at.expect("table|foreign table|ignore table|online table")?;
        at.take("if exists");
        let is_alone = at.take("only");
        let Some(mut name) = self.select(&mut at)? else { return Ok(()) };
        for change in at.split().filter(|change| !change.sees(IDLE_CHANGES)) {
            if !self.change_relations(&name, change)? {
                self.change_family(&name, change, is_alone)?;
            }
            name = self.subject.clone().unwrap_or(name);
        }
        Ok(())
    }

    /// False unless the change involves other tables.
    fn change_relations(&mut self, name: &TableName, mut at: Cursor) -> Read<bool> {
        let attaches = at.is_at("attach inherit");
        if at.take("attach partition|detach partition") {
            let Some(part) = self.lookup(&at.table_name()?) else { return Ok(true) };
            self.tables[&part].table.partition_of = attaches.then(|| name.clone());
            self.link(name, part, attaches);
        } else if at.take("inherit|no inherit") {
            let Some(parent) = self.lookup(&at.table_name()?) else { return Ok(true) };
            self.link(&parent, name.clone(), attaches);
        } else if at.take("set schema") {
            self.rename_table(name, TableName { schema: at.name()?, name: name.name.clone() });
        } else if at.take("rename to|rename as") || !at.has("to") && at.take("rename") {
            let new = at.table_name()?;
            self.rename_table(name, if new.schema.is_empty() { name.sibling(new.name) } else { new });
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn link(&mut self, parent: &TableName, child: TableName, attaches: bool) {
        let children = &mut self.tables[parent].children;
        if attaches { children.push(child) } else { children.retain(|known| *known != child) }
    }

    /// A change to a column also reaches the tables below, unless ONLY stops it.
    fn change_family(&mut self, name: &TableName, change: Cursor, is_alone: bool) -> Read {
        let subject = change.over(change.nodes.get(1..).unwrap_or_default());
        let is_inherited =
            change.is_at("add drop alter rename") && (!self.is_constraint(subject) || subject.has("not null"));
        let family = if is_inherited && !is_alone { self.family(name) } else { vec![name.clone()] };
        for member in family {
            // The table stays in sight, for a key that points at it.
            let mut draft = std::mem::take(&mut self.tables[&member]);
            let outcome = self.change(&mut draft, change);
            self.tables[&member] = draft;
            if outcome.is_err() {
                self.subject = Some(member);
            }
            if let Some((old, new)) = outcome?.filter(|(old, new)| old != new) {
                self.rename_column_in_keys(name, &old, &new);
            }
        }
        Ok(())
    }

    /// Returns the old and new name of a column that may have been renamed.
    fn change(&self, draft: &mut Draft, mut at: Cursor) -> Read<Option<(String, String)>> {
        if at.take("add") {
            self.add(draft, at)?;
        } else if at.take("drop") {
            drop_part(draft, at)?;
        } else if at.take("alter column") || !at.sees("alter constraint") && at.take("alter") {
            self.alter_column(draft, at)?;
        } else if at.take("modify column|modify") {
            let parts = if at.is_at("(") { at.list()? } else { vec![at] };
            parts.into_iter().try_for_each(|part| self.modify(draft, part))?;
        } else if at.take("change column|change") {
            let position = column_at(draft, &mut at)?;
            let (old, new) = (draft.table.columns[position].name.clone(), { at }.name()?);
            self.redefine(draft, position, at)?;
            return Ok(Some((old, new)));
        } else if at.take("rename") {
            return rename_part(draft, at);
        } else if at.take("convert to") {
            draft.collation = Some(named_collation(at).ok_or_else(|| at.unread())?);
            let texts = draft.table.columns.iter_mut().filter(|column| column.kind.has_collation());
            texts.for_each(|column| column.collation.clone_from(&draft.collation));
        } else if at.sees(TABLE_OPTIONS) {
            self.table_options(draft, at);
        } else {
            switch(draft, at)?;
        }
        Ok(None)
    }

    fn add(&self, draft: &mut Draft, mut at: Cursor) -> Read {
        at.take("column");
        if at.is_at("(") {
            return at.list()?.into_iter().try_for_each(|element| self.element(draft, element));
        }
        if at.take("if not exists") && draft.position(&{ at }.name()?).is_some() {
            return Ok(());
        }
        let count = draft.table.columns.len();
        self.element(draft, at)?;
        if draft.table.columns.len() > count { move_column(draft, count, at) } else { Ok(()) }
    }

    /// MySQL defines the column anew. Oracle changes only what is named.
    fn modify(&self, draft: &mut Draft, mut at: Cursor) -> Read {
        let definition = at;
        let position = column_at(draft, &mut at)?;
        if self.dialect.can(Can::InlineIndexes) {
            return self.redefine(draft, position, definition);
        }
        let mut column = draft.table.columns[position].clone();
        if !at.is_at(OPTIONS) {
            retype(&mut column, self.typed_column(String::new(), &mut at)?);
        }
        draft.table.columns[position] = self.column_options(draft, column, at)?;
        Ok(())
    }

    fn redefine(&self, draft: &mut Draft, position: usize, definition: Cursor) -> Read {
        let old = draft.table.columns[position].name.clone();
        draft.invisible.retain(|name| *name != old);
        draft.table.columns[position] = self.column(draft, definition)?;
        move_column(draft, position, definition)
    }

    fn alter_column(&self, draft: &mut Draft, mut at: Cursor) -> Read {
        let position = column_at(draft, &mut at)?;
        let mut column = draft.table.columns[position].clone();
        if at.take("set default") {
            column.set_default(default_value(&mut at)?, self.dialect);
        } else if at.take("drop default") {
            column.set_default(&[], self.dialect);
        } else if at.sees("set not null|drop not null") {
            (column.not_null, column.refuses_null) = (at.is_at("set"), at.is_at("set"));
        } else if at.take("type|set data type") {
            retype(&mut column, self.typed_column(String::new(), &mut at)?);
            if at.take("collate") {
                self.collate(&mut column, &mut at)?;
            }
        } else if at.take("add") {
            generation(draft, &mut column, &mut at)?;
        } else if at.take("set generated") {
            column.always_numbered = at.is_at("always");
        } else if at.take("drop identity") {
            (column.numbered, column.always_numbered) = (false, false);
        } else if at.take("drop expression") {
            column.generated = false;
        } else if at.take("set visible") {
            draft.invisible.retain(|name| *name != column.name);
        } else if at.take("set invisible") {
            draft.invisible.push(column.name.clone());
        } else {
            at.expect("set statistics|set storage|set compression|set expression|set (|reset (|options (|restart")?;
        }
        draft.table.columns[position] = column;
        Ok(())
    }

    fn rename_column_in_keys(&mut self, table: &TableName, old: &str, new: &str) {
        let rename = |names: &mut Vec<String>| {
            names.iter_mut().filter(|name| same_name(name, old)).for_each(|name| *name = new.to_owned())
        };
        for member in self.family(table) {
            let draft = &mut self.tables[&member];
            draft.table.indexes.iter_mut().for_each(|index| rename(&mut index.columns));
            draft.keys.iter_mut().for_each(|key| rename(&mut key.columns));
        }
        let keys = self.tables.values_mut().flat_map(|draft| &mut draft.keys);
        keys.filter(|key| key.parent == *table).for_each(|key| rename(&mut key.referenced));
    }
}

fn column_at(draft: &Draft, at: &mut Cursor) -> Read<usize> {
    let unknown = at.unread();
    draft.position(&at.name()?).ok_or(unknown)
}

/// FIRST, or AFTER another.
fn move_column(draft: &mut Draft, from: usize, definition: Cursor) -> Read {
    let to = match definition.nodes {
        [_, _, .., first] if first.is("first") && !definition.nodes[definition.nodes.len() - 2].is("after") => 0,
        [_, _, .., after, other] if after.is("after") => {
            let other = column_at(draft, &mut definition.over(std::slice::from_ref(other)))?;
            other + usize::from(other < from)
        }
        _ => return Ok(()),
    };
    let column = draft.table.columns.remove(from);
    draft.table.columns.insert(to, column);
    Ok(())
}

fn drop_part(draft: &mut Draft, mut at: Cursor) -> Read {
    let is_inline = at.dialect.can(Can::InlineIndexes);
    if at.take("primary key") {
        for name in draft.table.primary_key().map(|key| key.columns.clone()).unwrap_or_default() {
            draft.position(&name).into_iter().for_each(|at| draft.table.columns[at].not_null |= is_inline);
        }
        draft.table.indexes.retain(|index| !index.primary);
        return Ok(());
    }
    let (is_key, is_index) = (at.take("foreign key"), is_inline && at.take("index|key"));
    if is_key || is_index || at.take("constraint|check") {
        let may_lack = at.take("if exists");
        let (unknown, name) = (at.unread(), at.name()?);
        let count = draft.keys.len() + draft.table.indexes.len();
        draft.keys.retain(|key| is_index || !same_name(&key.name, &name));
        draft.table.indexes.retain(|index| is_key || !same_name(&index.name, &name));
        let is_check = draft.other_constraints.contains(&name) || name.ends_with("_check") || name.contains("_chk_");
        let is_found = draft.keys.len() + draft.table.indexes.len() < count;
        return if is_found || is_check || may_lack { Ok(()) } else { Err(unknown) };
    }
    at.take("column");
    if at.take("if exists") && draft.position(&{ at }.name()?).is_none() {
        return Ok(());
    }
    for mut part in if at.is_at("(") { at.list()? } else { vec![at] } {
        let position = column_at(draft, &mut part)?;
        let dropped = draft.table.columns.remove(position).name;
        let is_dropped = |name: &String| same_name(name, &dropped);
        draft.keys.retain(|key| !key.columns.iter().any(is_dropped));
        // MySQL takes the column out of an index, and the others drop the index.
        draft.table.indexes.retain_mut(|index| {
            let had_it = index.columns.iter().any(is_dropped);
            index.columns.retain(|name| !is_dropped(name));
            !had_it || is_inline && !index.columns.is_empty()
        });
    }
    Ok(())
}

fn rename_part(draft: &mut Draft, mut at: Cursor) -> Read<Option<(String, String)>> {
    let is_column = at.take("column") || at.nodes.len() == 3 || !at.take("index|key|constraint");
    let (unknown, old) = (at.unread(), at.name()?);
    at.expect("to")?;
    let new = at.name()?;
    if is_column {
        let position = draft.position(&old).ok_or(unknown)?;
        draft.table.columns[position].name.clone_from(&new);
        return Ok(Some((old, new)));
    }
    let indexes = draft.table.indexes.iter_mut().map(|index| &mut index.name);
    let names = indexes.chain(draft.keys.iter_mut().map(|key| &mut key.name)).chain(&mut draft.other_constraints);
    names.filter(|name| same_name(name, &old)).for_each(|name| name.clone_from(&new));
    Ok(None)
}

/// ENABLE or DISABLE. A trigger that is enabled for replicas does not fire in an ordinary session.
fn switch(draft: &mut Draft, mut at: Cursor) -> Read {
    let is_on = at.is_at("enable") && !at.sees("enable replica");
    at.expect("enable always|enable replica|enable|disable")?;
    if at.take("row level security") {
        draft.table.row_security = is_on;
        return Ok(());
    }
    let is_all = at.take("all triggers|trigger all|trigger user");
    let name = if is_all { String::new() } else { at.expect("trigger").and_then(|()| at.name())? };
    draft.triggers.iter_mut().filter(|own| is_all || own.trigger.name == name).for_each(|own| own.is_enabled = is_on);
    Ok(())
}
