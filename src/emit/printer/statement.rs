//! Writes and DDL as text. The dialect's templates give their shapes.

use itertools::Itertools;
use minijinja::{Value, context, value::Serde};

use super::Printing;
use crate::{
    dialect::Strength,
    emit::layout::{compact, parenthesized},
    sql::*,
};

impl Printing<'_> {
    pub(super) fn print_statement(&mut self, statement: &Statement) -> String {
        let spell = &self.dialect.spell;
        match statement {
            Statement::Query(query) => self.query(query),
            Statement::Write(write) => self.write(write),
            Statement::Together(writes) => {
                let mut writes = writes.iter().map(|write| self.write(write)).collect_vec();
                let last = writes.pop().unwrap_or_default();
                let named = |(at, write): (usize, &String)| format!("rowsync_{} AS {}", at + 1, parenthesized(write));
                format!("WITH {}\n{last}", writes.iter().enumerate().map(named).join(", "))
            }
            Statement::Assign(variable, query) => {
                let value = match (&query.from, &query.columns[..]) {
                    (None, [only]) => only.value.clone(),
                    _ => query.clone().scalar(),
                };
                let (value, query) = (self.expr(&value, Strength::Or), compact(&self.select(query)));
                self.around(&spell.assign, [&variable.name, &value, &query])
            }
            Statement::CreateTable(table) => self.create_table(table),
            Statement::AddColumn(table, column) => {
                self.around(&spell.add_column, [&self.table_name(table), &self.definition(column)])
            }
            Statement::Command(command) => self.expr(command, Strength::Or),
        }
    }

    fn write(&mut self, write: &Write) -> String {
        let templates = &self.dialect.templates;
        let hint = self.hint(&self.hints.iter().map(word).collect_vec());
        let (template, write) = match write {
            Write::Insert(insert) if insert.on_duplicate.is_empty() => (Some(&templates.insert), self.insert(insert)),
            Write::Insert(insert) => (templates.upsert.as_ref(), self.insert(insert)),
            Write::Update { rows, set } => (Some(&templates.update), self.change(rows, set, None)),
            Write::Delete { rows, order_by } => (Some(&templates.delete), self.change(rows, &[], order_by.as_ref())),
            Write::Merge(merge) => (templates.merge.as_ref(), self.merge(merge)),
        };
        self.printer
            .render(template.expect("the planner asks only for shapes that there are"), context! { write, hint })
    }

    fn overriding(&self, overrides_identity: bool) -> Option<String> {
        let clause = self.dialect.spell.override_identity.as_ref();
        clause.filter(|_| overrides_identity).map(|clause| clause.text().to_owned())
    }

    fn insert(&mut self, insert: &Insert) -> Value {
        context! {
            table => self.table_name(&insert.table),
            columns => self.names(&insert.columns),
            overriding => self.overriding(insert.overrides_identity),
            query => self.select(&insert.rows),
            update => self.names(&insert.on_duplicate),
        }
    }

    fn assignments(&mut self, set: &[Assignment]) -> Vec<Value> {
        let assignment = |item: &Assignment| {
            context! { column => self.name(&item.column), value => self.expr(&item.value, Strength::Or) }
        };
        set.iter().map(assignment).collect()
    }

    /// An UPDATE or a DELETE. One with an order has no alias.
    fn change(&mut self, rows: &Touched, set: &[Assignment], order_by: Option<&Expr>) -> Value {
        let driver = rows.driver.as_ref().map(|driver| (driver, self.rows(&driver.relation)));
        let own = (rows.id, order_by.map(|_| rows.table.name.name.as_str()));
        self.scopes.enter([own].into_iter().chain(rows.driver.iter().map(|driver| (driver.relation.id, None))));
        let rows = context! {
            table => self.table(&rows.table),
            alias => self.alias(rows.id),
            driver => Value::from(Serde(driver.map(|(driver, rows)| self.join(driver, rows)))),
            leads => rows.leads,
            by_primary_key => rows.by_primary_key,
            conditions => self.conditions(&rows.conditions),
            identity => self.names(&rows.identity),
        };
        let order_by = order_by.map(|order| self.expr(order, Strength::Or));
        let change = context! { rows, set => self.assignments(set), order_by };
        self.scopes.leave();
        change
    }

    fn branch(&mut self, branch: &Branch) -> Value {
        context! { conditions => self.conditions(&branch.conditions), set => self.assignments(&branch.set) }
    }

    fn merge(&mut self, merge: &Merge) -> Value {
        let from = merge.using.from.clone().expect("a MERGE reads a relation");
        let source = match merge.using.conditions.is_empty() {
            true => from,
            false => merge.using.clone().column(from.id.star()).aliased(from.id),
        };
        let rows = self.rows(&source);
        self.scopes.enter([(merge.id, None), (source.id, None)]);
        let merge = context! {
            table => self.table(&merge.table),
            alias => self.alias(merge.id),
            using => self.aliased(&source, rows),
            on => self.conditions(&merge.on),
            delete => merge.delete.as_ref().map(|branch| self.branch(branch)),
            updates => merge.updates.iter().map(|branch| self.branch(branch)).collect_vec(),
            insert => self.branch(&merge.insert),
            overriding => self.overriding(merge.overrides_identity),
        };
        self.scopes.leave();
        merge
    }

    fn definition(&self, column: &ColumnDefinition) -> String {
        let collation = column.collation.as_ref().map(|collation| format!("COLLATE {collation}"));
        let nullity = if column.not_null { "NOT NULL" } else { "NULL" };
        let name = self.name(&column.name);
        let words = [&name, &column.declared, collation.as_deref().unwrap_or_default(), nullity];
        words.into_iter().filter(|word| !word.is_empty()).join(" ")
    }

    fn create_table(&mut self, table: &NewTable) -> String {
        let spell = &self.dialect.spell;
        let kind = match table.lifetime {
            Lifetime::Lasting => "TABLE",
            Lifetime::Work => spell.work_table.text(),
            Lifetime::Temporary => "TEMPORARY TABLE",
        };
        let mut definitions =
            Vec::from_iter(table.is_numbered.then(|| format!("rowsync_n {}", self.dialect.own_types.serial)));
        definitions.extend(table.columns.iter().map(|column| self.definition(column)));
        for (kind, parts) in &table.keys {
            let kind = match kind {
                KeyKind::Primary => "PRIMARY KEY",
                KeyKind::Unique => "UNIQUE",
                KeyKind::Plain => "KEY",
            };
            definitions.push(format!("{kind} ({})", self.values(parts).join(", ")));
        }
        let options = spell.table_options.as_ref().map(|options| options.text().to_owned());
        let table = context! { kind, name => self.table_name(&table.name), definitions, options };
        self.printer.render("create_table", context! { table })
    }
}
