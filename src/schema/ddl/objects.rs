//! What is created apart from a table and still shapes one: indexes, triggers, rules, types and collations.

use std::collections::{HashMap, HashSet};

use super::{Cursor, Draft, Read, Reader, columns::named_collation, constraints::index_columns, draft::DraftTrigger};
use crate::{
    dialect::Dialect,
    schema::{Column, Index, Kind, Narrowed, TableName, Trigger, same_name},
    sql::token_tree::{Nodes, spelled, split_path},
};

#[derive(Default)]
pub struct Objects {
    /// Enums and domains, by their names without the schema.
    types: HashMap<String, Vec<Type>>,
    /// The bodies of trigger functions, likewise.
    functions: HashMap<String, Vec<(String, String)>>,
    loose_collations: HashSet<String>,
    pub database_collations: HashMap<String, String>,
    /// The table of each index.
    indexed: HashMap<TableName, TableName>,
}

struct Type {
    schema: String,
    column: Column,
    is_domain: bool,
}

fn is_in(schema: &str, written: &TableName) -> bool {
    schema == written.schema || schema.is_empty() || written.schema.is_empty()
}

impl Objects {
    fn type_named(&self, nodes: Nodes, dialect: &Dialect) -> Option<&Type> {
        let (path, []) = split_path(nodes) else { return None };
        let name = TableName::from_path(path, dialect);
        self.types.get(&name.name)?.iter().rfind(|known| is_in(&known.schema, &name))
    }

    pub fn column_of_type(&self, nodes: Nodes, dialect: &Dialect) -> Option<Column> {
        self.type_named(nodes, dialect).map(|known| known.column.clone())
    }

    pub fn body_of(&self, function: &TableName) -> Option<&str> {
        let (_, body) = self.functions.get(&function.name)?.iter().rfind(|(schema, _)| is_in(schema, function))?;
        Some(body)
    }

    pub fn is_loose(&self, collation: &TableName) -> bool {
        self.loose_collations.contains(&collation.name)
    }
}

impl Reader<'_, '_> {
    pub(super) fn create_object(&mut self, object: &str, modifiers: Cursor, mut at: Cursor) -> Read {
        match object {
            "index" => return self.create_index(modifiers, at),
            "trigger" => return self.create_trigger(at),
            "type" | "domain" => return self.create_type(at, object == "domain"),
            "rule" => {
                let name = at.name()?;
                let mut target = at.past("insert to|update to|delete to").ok_or_else(|| at.unread())?;
                if let Some(table) = self.select(&mut target)? {
                    self.tables[&table].rules.push(name);
                }
            }
            "function" if at.has("returns trigger") => {
                let name = self.placed(at.table_name()?);
                let body = at.past("as").and_then(|mut body| body.node().ok()?.value(&self.dialect.lexicon));
                self.objects.functions.entry(name.name).or_default().extend(body.map(|body| (name.schema, body)));
            }
            "collation" => {
                let name = at.table_name()?.name;
                let mut settings = at.list()?.into_iter().filter_map(|setting| setting.option("deterministic"));
                if settings.any(|value| same_name(&value, "false")) {
                    self.objects.loose_collations.insert(name);
                }
            }
            "database" | "schema" if self.dialect.can(crate::dialect::Can::InlineIndexes) => {
                let name = at.name()?;
                self.objects.database_collations.extend(named_collation(at).map(|collation| (name, collation)));
            }
            _ => {}
        }
        Ok(())
    }

    fn create_index(&mut self, modifiers: Cursor, mut at: Cursor) -> Read {
        let name = if at.is_at("on") { String::new() } else { at.table_name()?.name };
        let mut at = at.past("on").ok_or_else(|| at.unread())?;
        at.take("only");
        let Some(table) = self.select(&mut at)? else { return Ok(()) };
        let is_btree = !at.take("using") || at.node()?.is("btree");
        let partial = !is_btree || modifiers.has("fulltext|spatial|vector");
        self.objects.indexed.insert(table.sibling(&name), table.clone());
        let mut index = Index { name, unique: modifiers.has("unique"), partial, ..Index::default() };
        index_columns(&self.tables[&table], &mut index, &mut at)?;
        self.tables[&table].table.indexes.push(index);
        Ok(())
    }

    fn create_trigger(&mut self, mut at: Cursor) -> Read {
        let name = at.table_name()?.name;
        let events = at.until("on");
        let events = at.over(events);
        at.expect("on")?;
        let Some(table) = self.select(&mut at)? else { return Ok(()) };
        let (on_insert, on_update, on_delete) = (events.has("insert"), events.has("update"), events.has("delete"));
        let mut trigger = Trigger { name, on_insert, on_update, on_delete, ..Trigger::default() };
        let mut function = None;
        if let Some(mut call) = at.past("execute function|execute procedure") {
            let called = call.table_name()?;
            if crate::sql::lexer::is_listed(&called.name, Trigger::SETS_FIRST_ARGUMENT) {
                trigger.sets.extend(call.list()?.first_mut().and_then(|column| column.name().ok()));
            }
            function = Some(called);
        } else {
            trigger.read_body(&spelled(at.nodes), &table.name, self.dialect);
        }
        let triggers = &mut self.tables[&table].triggers;
        triggers.retain(|known| known.trigger.name != trigger.name);
        triggers.push(DraftTrigger {
            trigger,
            function,
            is_enabled: true,
            is_for_each_row: at.has("each row|for row"),
        });
        Ok(())
    }

    fn create_type(&mut self, mut at: Cursor, is_domain: bool) -> Read {
        let path = at.path();
        let (name, written) = (self.placed(TableName::from_path(path, self.dialect)), spelled(path));
        let column = if is_domain {
            at.take("as");
            self.domain(at, written)?
        } else {
            at.expect("as enum")?;
            let labels = at.list()?.into_iter().filter_map(|label| label.nodes.first()?.value(&self.dialect.lexicon));
            Column { kind: Kind::Enum(labels.collect()), ..Column::declare("", &written, self.dialect) }
        };
        self.objects.types.entry(name.name).or_default().push(Type { schema: name.schema, column, is_domain });
        Ok(())
    }

    fn domain(&self, mut at: Cursor, written: String) -> Read<Column> {
        let base = split_path(at.nodes).0;
        let mut column = self.typed_column(String::new(), &mut at)?;
        // As in the catalog, a domain over a domain has no plain type.
        if self.objects.type_named(base, self.dialect).is_some_and(|base| base.is_domain) {
            column = Column { default: column.default, ..Column::declare("", &spelled(base), self.dialect) };
        }
        let column = self.column_options(&mut Draft::default(), column, at)?;
        // An outer join can put NULL into a domain that refuses it.
        Ok(Column { not_null: false, narrowed: at.has("check").then_some(Narrowed::Domain(written)), ..column })
    }

    /// `ALTER TYPE … ADD VALUE` and `RENAME VALUE`, which also change the columns that have the type.
    pub(super) fn alter_enum(&mut self, mut at: Cursor) -> Read {
        let name = at.table_name()?;
        let known = self
            .objects
            .types
            .get_mut(&name.name)
            .and_then(|types| types.iter_mut().rfind(|known| is_in(&known.schema, &name)));
        let Some(Column { kind: Kind::Enum(labels), declared, .. }) = known.map(|known| &mut known.column) else {
            return Ok(());
        };
        let place = |labels: &[String], label: String| labels.iter().position(|known| *known == label);
        if at.take("add value") {
            at.take("if not exists");
            let label = at.name()?;
            let is_after = at.is_at("after");
            let neighbour = if at.take("before|after") { place(labels, at.name()?) } else { None };
            if !labels.contains(&label) {
                labels.insert(neighbour.map_or(labels.len(), |at| at + usize::from(is_after)), label);
            }
        } else if at.take("rename value")
            && let Some(position) = place(labels, at.name()?)
        {
            at.expect("to")?;
            labels[position] = at.name()?;
        } else {
            return Ok(());
        }
        let columns = self.tables.values_mut().flat_map(|draft| &mut draft.table.columns);
        columns
            .filter(|column| column.declared == *declared)
            .for_each(|column| column.kind = Kind::Enum(labels.clone()));
        Ok(())
    }

    pub(super) fn drop(&mut self, mut at: Cursor) -> Read {
        at.take("temporary|materialized|foreign");
        let object = at.node()?.text.to_ascii_lowercase();
        at.take("concurrently");
        at.take("if exists");
        for mut part in at.split() {
            let name = part.table_name()?;
            let table = if part.take("on") { self.select(&mut part)? } else { None };
            match object.as_str() {
                // Two tables that differ in case may both be there, and a dump drops each before it makes it.
                "table" | "view" => {
                    let dropped = self.lookup(&name).filter(|found| {
                        found.name == name.name || !self.dialect.can(crate::dialect::Can::CaseSensitiveTableNames)
                    });
                    dropped.into_iter().for_each(|dropped| self.drop_table(&dropped));
                }
                "index" => {
                    let table = table.or_else(|| self.objects.indexed.get(&self.placed(name.clone())).cloned());
                    if let Some(draft) = table.and_then(|table| self.tables.get_mut(&table)) {
                        draft.table.indexes.retain(|index| !same_name(&index.name, &name.name));
                    }
                }
                "trigger" | "rule" => {
                    let is_affected = |own: &TableName| {
                        table.as_ref().map_or(part.is_done() && at.nodes.len() <= 3, |table| own == table)
                    };
                    for (_, draft) in self.tables.iter_mut().filter(|(own, _)| is_affected(own)) {
                        draft.triggers.retain(|own| object == "rule" || own.trigger.name != name.name);
                        draft.rules.retain(|rule| object == "trigger" || *rule != name.name);
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn drop_table(&mut self, name: &TableName) {
        for member in self.family(name) {
            self.tables.swap_remove(&member);
        }
    }

    pub(super) fn rename_table(&mut self, old: &TableName, new: TableName) {
        let Some(draft) = self.tables.swap_remove(old) else { return };
        self.tables.insert(new.clone(), draft);
        self.names.insert(new.clone());
        if let Some(query) = self.queries.swap_remove(old) {
            self.queries.insert(new.clone(), query);
        }
        let in_drafts = self.tables.values_mut().flat_map(|draft| {
            let keys = draft.keys.iter_mut().flat_map(|key| [&mut key.child, &mut key.parent]);
            keys.chain(&mut draft.children).chain(&mut draft.table.partition_of).chain([&mut draft.table.name])
        });
        in_drafts
            .chain(self.objects.indexed.values_mut())
            .filter(|name| *name == old)
            .for_each(|name| name.clone_from(&new));
        self.subject = Some(new);
    }
}
