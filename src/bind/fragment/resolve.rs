//! Decides which names in the user's SQL are columns of its owner, by the scopes of the subqueries around them.

use std::collections::{HashMap, HashSet};

use super::{Fragment, Owner, checks::only_reads, functions};
use crate::{
    bind::no_such_column,
    dialect::Dialect,
    error::{Error, Result},
    schema::{QueryColumns, TableName, find_column, is_reserved_value, name_key, same_name, stored_name_key},
    sql::{
        operands::{Operands, Part},
        outline::{Branch, Query, Relation, Rows, Select, is_query},
        token_tree::{Node, Nodes, comma_separated, qualifier, spelled, starts_with_any},
    },
};

/// Values that are written like columns.
const BARE_VALUES: &str = "sysdate systimestamp current_user current_role current_schema system_user user rownum";
/// Columns that no catalog lists.
const SYSTEM_COLUMNS: &str = "rowid _rowid _rowid_ oid ora_rowscn ctid tableoid xmin xmax cmin cmax row_start row_end";

/// A path that names a column of the owner.
pub struct Reference {
    pub end: usize,
    pub column: String,
    pub in_subquery: bool,
}

/// What one SELECT has in its FROM.
#[derive(Default)]
struct Scope {
    relations: HashMap<String, Vec<InnerRelation>>,
    columns: HashSet<String>,
    /// It may have further columns.
    is_open: bool,
    /// The names of its own results, which servers let different clauses see.
    aliases: HashSet<String>,
}

struct InnerRelation {
    schema: String,
    columns: Option<HashSet<String>>,
}

pub struct Resolver<'a> {
    dialect: &'a Dialect,
    owner: Option<Owner<'a>>,
    shapes: QueryColumns<'a>,
    scopes: Vec<Scope>,
    depth: usize,
    /// By where their path starts.
    pub references: HashMap<usize, Reference>,
    /// Has no pieces yet.
    pub facts: Fragment,
}

impl<'a> Resolver<'a> {
    pub fn new(dialect: &'a Dialect, owner: Option<Owner<'a>>, shapes: QueryColumns<'a>) -> Self {
        Self {
            dialect,
            owner,
            shapes,
            scopes: Vec::new(),
            depth: 0,
            references: HashMap::new(),
            facts: Fragment::default(),
        }
    }

    pub fn expression(&mut self, nodes: Nodes) -> Result<()> {
        for part in Operands::of(nodes).parts {
            match part {
                Part::Name(path) => self.name(path)?,
                Part::AllOf(path) => {
                    let table = &path[path.len() - 1];
                    let key = name_key(table, self.dialect);
                    if self.is_owner(table) && !self.scopes.iter().any(|scope| scope.relations.contains_key(&key)) {
                        self.whole_row()?;
                    }
                }
                Part::Call { name, arguments, is_windowed } => {
                    self.call(name, arguments, is_windowed)?;
                    self.inner(arguments)?;
                }
                Part::Inner(nodes) => self.inner(nodes)?,
                Part::SideEffect(node) if node.is(":=") && self.owner.is_some() => {
                    return Err(Error::invalid("`:=` keeps a count from one reading of the source to the next")
                        .help("use ROW_NUMBER(), or a `source.query` that sets the variable first"));
                }
                Part::SideEffect(node) if node.is(":=") => self.facts.sees_other_rows = true,
                Part::SideEffect(_) => self.facts.is_volatile = true,
                Part::Trailing(_) => {}
            }
        }
        Ok(())
    }

    fn inner(&mut self, nodes: Nodes) -> Result<()> {
        if is_query(nodes) { self.query(nodes) } else { self.expression(nodes) }
    }

    fn call(&mut self, name: &Node, arguments: Nodes, is_windowed: bool) -> Result<()> {
        self.facts.is_volatile |= functions::is_volatile(name);
        self.facts.assumes_present |= functions::assumes_present(name, arguments);
        if self.depth > 0 {
            return Ok(());
        }
        self.facts.sees_other_rows |= is_windowed;
        match functions::changes_row_count(name, arguments).filter(|_| !is_windowed) {
            Some(effect) => {
                Err(Error::invalid(format!("`{}` {effect}, and this must be a value of each row", name.text))
                    .help("compute it in `source.query`, or in a subquery"))
            }
            None => Ok(()),
        }
    }

    pub fn query(&mut self, nodes: Nodes) -> Result<()> {
        let query = Query::outline(nodes);
        self.depth += 1;
        self.shapes.open_with(&query);
        for table in &query.common {
            if query.is_recursive {
                self.shapes.define(table);
            }
            if let Rows::Query(body) = table.rows {
                self.query(body)?;
            }
            if !query.is_recursive {
                self.shapes.define(table);
            }
        }
        for branch in &query.branches {
            match branch {
                // The ORDER BY after a set operation names results only.
                Branch::Select(select) => self.select(select, query.branches.len() == 1)?,
                Branch::Nested(inner) => self.query(inner)?,
                Branch::Values(rows) => self.expression(rows)?,
                Branch::Other => return Err(only_reads()),
            }
        }
        self.shapes.close_with();
        self.depth -= 1;
        Ok(())
    }

    fn select(&mut self, select: &Select, owns_order: bool) -> Result<()> {
        if select.has_into {
            return Err(Error::invalid("a query here cannot have INTO"));
        }
        self.scopes.push(Scope::default());
        select.from.iter().try_for_each(|relation| self.relation(relation))?;
        select.items.iter().try_for_each(|item| self.expression(item.value))?;
        let aliases = select.items.iter().filter_map(|item| item.alias);
        let aliases: HashSet<_> = aliases.map(|alias| name_key(alias, self.dialect)).collect();
        let is_result = |term: Nodes| {
            let is_alone = term.len() == 1 || term.len() > 1 && starts_with_any(&term[1..], "asc desc nulls");
            is_alone && aliases.contains(&name_key(&term[0], self.dialect))
        };
        let order: Vec<_> = comma_separated(select.order).filter(|term| owns_order && !is_result(term)).collect();
        self.innermost().aliases = aliases;
        select.clauses.iter().chain(&order).try_for_each(|clause| self.expression(clause))?;
        self.scopes.pop();
        Ok(())
    }

    fn innermost(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("a SELECT opens its scope first")
    }

    fn relation(&mut self, relation: &Relation) -> Result<()> {
        let mut schema = String::new();
        match relation.rows {
            Rows::Table(path) if self.shapes.is_common_table(path) => {}
            Rows::Table(path) => {
                let table = TableName::from_path(path, self.dialect);
                schema.clone_from(&table.schema);
                self.facts.tables.push(table);
            }
            Rows::Query(nodes) if relation.is_lateral => self.query(nodes)?,
            Rows::Query(nodes) => {
                let siblings = self.scopes.pop();
                self.query(nodes)?;
                self.scopes.extend(siblings);
            }
            Rows::Function(arguments) => self.inner(arguments)?,
        }
        let dialect = self.dialect;
        let shape = self.owner.and_then(|_| self.shapes.of_relation(relation));
        let columns: Option<HashSet<_>> =
            shape.map(|table| table.columns.iter().map(|column| stored_name_key(&column.name, dialect)).collect());
        let scope = self.innermost();
        scope.is_open |= columns.is_none();
        scope.columns.extend(columns.iter().flatten().cloned());
        scope.columns.extend(relation.renames.iter().map(|name| name_key(name, dialect)));
        if let Some(name) = relation.name {
            scope.relations.entry(name_key(name, dialect)).or_default().push(InnerRelation { schema, columns });
        }
        relation.on.iter().try_for_each(|condition| self.expression(condition))
    }

    fn is_owner(&self, table: &Node) -> bool {
        self.owner.is_some_and(|owner| same_name(owner.name, &table.unquoted()))
    }

    fn name(&mut self, path: Nodes) -> Result<()> {
        let name = &path[path.len() - 1];
        let is_sequence = path.len() > 1 && name.is_any("nextval currval") || path[0].is("dbms_random");
        let Some(owner) = self.owner else {
            self.facts.is_volatile |= is_sequence;
            return Ok(());
        };
        match qualifier(path, 1) {
            None => self.unqualified(path, owner),
            Some(table) if self.is_owner(table) => self.qualified(path, table, owner),
            Some(_) if is_sequence || self.depth > 0 => {
                self.facts.is_volatile |= is_sequence;
                Ok(())
            }
            Some(table) => Err(Error::invalid(format!("`{}` is not a table here", table.unquoted()))
                .help(format!("write the column by itself, as {}", name.text))),
        }
    }

    fn qualified(&mut self, path: Nodes, table: &Node, owner: Owner) -> Result<()> {
        let name = &path[path.len() - 1];
        let (table_key, column_key) = (name_key(table, self.dialect), name_key(name, self.dialect));
        let schema = qualifier(path, 2).map(|schema| schema.unquoted());
        let column = self.column_of(owner, name);
        // MySQL and SQLite look further out when the inner table of that name lacks the column.
        let hides_owner = |inner: &InnerRelation| {
            let is_elsewhere =
                schema.as_ref().is_some_and(|schema| !inner.schema.is_empty() && !same_name(schema, &inner.schema));
            !is_elsewhere
                && (column.is_none() || inner.columns.as_ref().is_none_or(|columns| columns.contains(&column_key)))
        };
        if self.scopes.iter().filter_map(|scope| scope.relations.get(&table_key)).flatten().any(hides_owner) {
            return Ok(());
        }
        match column {
            Some(column) => self.refer(path, column),
            None if name.is_any(SYSTEM_COLUMNS) => self.system_column(name, owner)?,
            None => return Err(no_such_column(owner.name, &name.unquoted(), owner.columns)),
        }
        Ok(())
    }

    fn unqualified(&mut self, path: Nodes, owner: Owner) -> Result<()> {
        let name = &path[0];
        self.facts.sees_other_rows |=
            self.depth == 0 && name.is("rownum") && find_column(owner.columns, name.text).is_none();
        let key = name_key(name, self.dialect);
        if is_reserved_value(name, self.dialect) || self.scopes.iter().any(|scope| scope.columns.contains(&key)) {
            return Ok(());
        }
        let may_be_inner = self.scopes.iter().any(|scope| scope.is_open || scope.aliases.contains(&key));
        let is_row = self.dialect.lexicon.whole_row_names
            && self.is_owner(name)
            && !self.scopes.iter().any(|scope| scope.relations.contains_key(&key));
        match self.column_of(owner, name) {
            Some(_) if self.depth > 0 && !owner.is_renamed => {}
            Some(_) if may_be_inner => {
                let (word, table) = (name.text, owner.name);
                return Err(Error::invalid(format!("`{word}` could be a column of `{table}` or of the subquery"))
                    .help(format!("qualify it: write {table}.{word}, or put the inner table's name before it")));
            }
            Some(column) => self.refer(path, column),
            None if is_row => self.whole_row()?,
            None if self.depth == 0 && name.is_any(SYSTEM_COLUMNS) => self.system_column(name, owner)?,
            None if self.depth > 0 || name.is_any(BARE_VALUES) => {}
            None => return Err(no_such_column(owner.name, &spelled(path).replace(['`', '"'], ""), owner.columns)),
        }
        Ok(())
    }

    fn column_of(&self, owner: Owner, name: &Node) -> Option<String> {
        let folded = name.name(self.dialect);
        match find_column(owner.columns, &folded) {
            Some(column) => Some(column.name.clone()),
            None => (owner.open && !name.is_any(BARE_VALUES) && !name.is_any(SYSTEM_COLUMNS)).then_some(folded),
        }
    }

    fn refer(&mut self, path: Nodes, column: String) {
        let in_subquery = self.depth > 0;
        self.facts.names_owner |= in_subquery;
        self.references.insert(path[0].at, Reference { end: path[path.len() - 1].end, column, in_subquery });
    }

    fn system_column(&mut self, name: &Node, owner: Owner) -> Result<()> {
        if owner.is_renamed {
            let (word, table) = (name.text, owner.name);
            return Err(Error::invalid(format!("the system column `{word}` of `{table}` cannot be used here")));
        }
        (self.facts.names_owner, self.facts.reads_system_column) = (true, true);
        Ok(())
    }

    fn whole_row(&mut self) -> Result<()> {
        if let Some(Owner { name, is_renamed: true, .. }) = self.owner {
            return Err(Error::invalid(format!("the whole row of `{name}` cannot be used here"))
                .help(format!("name each column and qualify it, as in {name}.COLUMN")));
        }
        (self.facts.names_owner, self.facts.reads_whole_row) = (true, true);
        Ok(())
    }
}
