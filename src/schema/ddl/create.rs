//! CREATE TABLE and CREATE VIEW.

use super::{Cursor, Draft, OBJECTS, Read, Reader, columns::named_collation};
use crate::{
    schema::{Column, Index, Origin, Table, TableName},
    sql::{lexer::is_listed, outline::is_query},
};

const NO_ROLLBACK: &str = "MyISAM MEMORY MRG_MYISAM Aria CSV ARCHIVE FEDERATED";

impl Reader<'_, '_> {
    pub(super) fn create(&mut self, mut at: Cursor) -> Read {
        // DEFINER = user@host may come first.
        let mut modifiers = at.over(at.nodes);
        while !at.is_at(OBJECTS) {
            let count = if at.is_at("=") { 2 } else { 1 };
            if at.advance(count).is_empty() {
                return Ok(());
            }
        }
        modifiers.nodes = &modifiers.nodes[..modifiers.nodes.len() - at.nodes.len()];
        let object = at.node()?.text.to_ascii_lowercase();
        at.take("concurrently");
        let keeps_existing = at.take("if not exists");
        if object != "table" && object != "view" {
            return self.create_object(&object, modifiers, at);
        }
        let name = self.placed(at.table_name()?);
        if keeps_existing && self.tables.contains_key(&name) {
            return Ok(());
        }
        self.subject = Some(name.clone());
        self.queries.swap_remove(&name);
        let table = Table { name: name.clone(), is_view: object == "view", ..Table::default() };
        let collation = self.objects.database_collations.get(&name.schema).cloned();
        let mut draft = Draft { table, collation, is_foreign: modifiers.has("foreign"), ..Draft::default() };
        let outcome = if draft.table.is_view { self.view(&mut draft, at) } else { self.table(&mut draft, at) };
        self.names.insert(name.clone());
        self.tables.insert(name, draft);
        outcome
    }

    fn view(&mut self, draft: &mut Draft, mut at: Cursor) -> Read {
        if at.is_at("(") {
            draft.renames = at.names()?;
        }
        let query = at.past("as").ok_or_else(|| at.unread())?;
        self.keep_query(&draft.table.name, query)
    }

    fn keep_query(&mut self, name: &TableName, mut query: Cursor) -> Read {
        let start = query.node()?.at;
        let tokens = self.statement.tokens.iter().copied().filter(|token| token.at >= start);
        self.queries.insert(name.clone(), tokens.collect());
        Ok(())
    }

    fn table(&mut self, draft: &mut Draft, mut at: Cursor) -> Read {
        if at.take("like") {
            return self.copy_shape(draft, at);
        }
        if at.take("partition of") {
            let whole = self.inherit(draft, &mut at)?;
            draft.table.partition_of = Some(whole);
            let elements = if at.is_at("(") { at.list()? } else { Vec::new() };
            return elements.into_iter().try_for_each(|element| self.refine(draft, element));
        }
        let elements = if at.is_at("(") && !is_query(at.nodes) { Some(at.list()?) } else { None };
        let rest = at.nodes;
        // The AS of `LOB (c) STORE AS …` starts no query.
        let starts_query = |at: &usize| {
            is_query(&rest[*at..]) && (!rest[*at].is_any("with table values") || *at > 0 && rest[at - 1].is("as"))
        };
        let (options, query) = rest.split_at((0..rest.len()).find(starts_query).unwrap_or(rest.len()));
        let (options, query) = (at.over(options), at.over(query));
        self.table_options(draft, options);
        match (elements, query.is_done()) {
            (None, false) => self.keep_query(&draft.table.name, query),
            (Some(elements), true) => {
                for mut parent in options.past("inherits").map(|mut list| list.list()).transpose()?.unwrap_or_default()
                {
                    self.inherit(draft, &mut parent)?;
                }
                elements.into_iter().try_for_each(|element| self.element(draft, element))
            }
            (None, true) => Err(at.unread()),
            (Some(_), false) => Err(query.unread()),
        }
    }

    /// Any other option is about storage.
    pub(super) fn table_options(&self, draft: &mut Draft, options: Cursor) {
        draft.collation = named_collation(options).or(draft.collation.take());
        if let Some(engine) = options.option("engine") {
            draft.table.non_transactional = Some(engine).filter(|engine| is_listed(engine, NO_ROLLBACK));
        }
        draft.has_own_key |= options.has("without rowid");
        draft.has_strict_key |= options.has("without rowid|strict");
    }

    /// One entry of the list in parentheses.
    pub(super) fn element(&self, draft: &mut Draft, mut at: Cursor) -> Read {
        draft.table.settles_conflicts |= at.has("on conflict replace|on conflict ignore");
        if self.is_constraint(at) {
            self.constraints(draft, at)
        } else if at.take("like") {
            self.copy_shape(draft, at)
        } else if draft.table.columns.len() >= Table::MAX_COLUMNS {
            Err(at.unread())
        } else {
            let column = self.column(draft, at)?;
            draft.merge_column(column);
            Ok(())
        }
    }

    /// An entry of a partition, whose columns have their types already.
    fn refine(&self, draft: &mut Draft, mut at: Cursor) -> Read {
        if self.is_constraint(at) {
            return self.constraints(draft, at);
        }
        let position = draft.position(&at.name()?).ok_or_else(|| at.unread())?;
        at.take("with options");
        let column = draft.table.columns[position].clone();
        draft.table.columns[position] = self.column_options(draft, column, at)?;
        Ok(())
    }

    fn inherit(&mut self, draft: &mut Draft, at: &mut Cursor) -> Read<TableName> {
        let unknown = at.unread();
        let name = self.lookup(&at.table_name()?).ok_or(unknown)?;
        let parent = &mut self.tables[&name];
        parent.children.push(draft.table.name.clone());
        draft.table.unreadable = draft.table.unreadable.take().or(parent.table.unreadable.clone());
        for column in &parent.table.columns {
            let is_identity = column.numbered && column.sequence.is_none();
            draft.merge_column(Column {
                numbered: column.numbered && !is_identity,
                always_numbered: false,
                ..column.clone()
            });
        }
        Ok(name)
    }

    /// `LIKE model`, which on PostgreSQL copies little more than it is told to.
    fn copy_shape(&self, draft: &mut Draft, mut at: Cursor) -> Read {
        let unknown = at.unread();
        let written = at.table_name()?;
        let model = match (self.lookup(&written), self.catalog.find(&written, self.dialect)) {
            (Some(name), _) => self.tables[&name].clone().finish(self.dialect),
            (None, Ok(Some(table))) => Table::clone(&table),
            // The server has the model, though it was not loaded.
            _ if self.catalog.origin == Origin::Server => return Ok(()),
            _ => return Err(unknown),
        };
        let copies_all = self.dialect.can(crate::dialect::Can::InlineIndexes);
        let includes = |what: &str| {
            copies_all || at.has(&format!("including all|including {what}")) && !at.has(&format!("excluding {what}"))
        };
        for mut column in model.columns {
            column.numbered &= includes(if column.sequence.is_some() { "defaults" } else { "identity" });
            column.always_numbered &= column.numbered;
            column.generated &= includes("generated");
            if !includes("defaults") {
                (column.default, column.sequence) = (None, None);
            }
            draft.merge_column(column);
        }
        let indexes = model.indexes.into_iter().filter(|_| includes("indexes"));
        draft
            .table
            .indexes
            .extend(indexes.map(|index| Index { name: if copies_all { index.name } else { String::new() }, ..index }));
        draft.table.non_transactional = model.non_transactional;
        draft.table.unreadable = draft.table.unreadable.take().or(model.unreadable);
        Ok(())
    }
}
