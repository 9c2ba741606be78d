//! Steps to SQL. This is the only place that quotes a name or writes a literal.

mod header;
mod query;
mod script;

use include_dir::{Dir, include_dir};
use itertools::Itertools;
use minijinja::{Environment, UndefinedBehavior, Value, context, syntax::SyntaxConfig, value::Serde};

pub use crate::sql::{placeholder, text_literal};
pub use query::*;
pub use script::{Format, Printer};

use crate::{schema::TableName, dialect::Dialect, spec::Scalar};

static TEMPLATES: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates");
const LINE_WIDTH: usize = 120;

/// Writes SQL in one dialect.
pub struct Sql {
    pub dialect: Dialect,
    /// Tables in this schema are written without it, so that a script follows its connection.
    pub implied_schema: String,
    templates: Environment<'static>,
}

impl Sql {
    pub fn new(dialect: Dialect) -> Self {
        let mut templates = Environment::new();
        templates.set_undefined_behavior(UndefinedBehavior::Strict);
        templates.set_syntax(
            SyntaxConfig::builder()
                .trim_blocks(true)
                .lstrip_blocks(true)
                .build()
                .expect("the default delimiters are valid"),
        );
        templates.set_loader(|name: &str| {
            Ok(TEMPLATES.get_file(format!("{name}.sql")).and_then(|file| file.contents_utf8()).map(str::to_owned))
        });
        templates.add_filter("commas", |items: Vec<String>, indent: usize| commas(&items, indent));
        templates.add_filter("parenthesized", |query: String| parenthesized(&query));
        templates.add_filter("numbered", |items: Vec<String>, pattern: String| {
            items
                .iter()
                .enumerate()
                .map(|(at, item)| crate::dialect::fill(&pattern, &[item, &(at + 1).to_string()]))
                .collect_vec()
        });
        templates.add_filter("all", |conditions: Vec<String>| all_of(&conditions));
        templates.add_filter("hang", |text: String, indent: usize| hang(&text, indent));
        Self { dialect, implied_schema: String::new(), templates }
    }

    pub fn render(&self, template: &str, context: Value) -> String {
        let rendered = self.templates.get_template(template).and_then(|template| template.render(context));
        rendered.unwrap_or_else(|error| panic!("template {template}: {error:#}")).trim().to_owned()
    }

    pub fn spell(&self, name: &str, arguments: &[&str]) -> String {
        self.dialect.spell(name, arguments)
    }

    pub fn name(&self, name: &str) -> String {
        let quote = self.dialect.quote.to_string();
        format!("{quote}{}{quote}", name.replace(&quote, &quote.repeat(2)))
    }

    pub fn names(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
        names.into_iter().map(|name| self.name(name.as_ref())).collect()
    }

    pub fn column(&self, alias: &str, name: &str) -> String {
        format!("{alias}.{}", self.name(name))
    }

    pub fn columns(&self, alias: &str, names: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
        names.into_iter().map(|name| self.column(alias, name.as_ref())).collect()
    }

    fn is_implied(&self, table: &TableName) -> bool {
        table.schema.is_empty() || table.schema == self.implied_schema
    }

    pub fn table(&self, table: &TableName) -> String {
        if self.is_implied(table) {
            self.name(&table.name)
        } else {
            self.column(&self.name(&table.schema), &table.name)
        }
    }

    /// A table's name for people.
    pub fn label(&self, table: &TableName) -> String {
        if self.is_implied(table) { table.name.clone() } else { table.to_string() }
    }

    /// The table's schema as a text value.
    pub fn schema_value(&self, table: &TableName) -> String {
        if self.is_implied(table) { self.spell("current_schema", &[]) } else { self.text(&table.schema) }
    }

    pub fn text(&self, text: &str) -> String {
        text_literal(text, &self.dialect)
    }

    pub fn literal(&self, value: &Scalar) -> String {
        match value {
            Scalar::Null => "NULL".into(),
            Scalar::Bool(value) => self.spell(&value.to_string(), &[]),
            // After a minus sign, a bare negative number would start a comment.
            Scalar::Number(number) if number.to_string().starts_with('-') => format!("({number})"),
            Scalar::Number(number) => number.to_string(),
            Scalar::Text(text) => self.text(text),
        }
    }

    pub fn texts(&self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
        texts.into_iter().map(|text| self.text(text.as_ref())).join(", ")
    }

    pub fn concat(&self, parts: &[String]) -> String {
        self.spell("concat", &[&parts.join(&self.spell("concat_separator", &[]))])
    }

    /// Text made of `pieces`, with one of `values` after each.
    pub fn message(&self, pieces: &[&str], values: &[String]) -> String {
        let parts =
            pieces.iter().map(|piece| self.text(piece)).interleave(values.iter().cloned()).filter(|part| part != "''");
        let parts: Vec<_> = parts.collect();
        if let [only] = &parts[..] { only.clone() } else { self.concat(&parts) }
    }

    pub fn aliased(&self, relation: &str, alias: &str) -> String {
        self.spell("alias", &[relation, alias])
    }

    pub fn derived(&self, query: &str, alias: &str) -> String {
        self.aliased(&parenthesized(query), alias)
    }

    /// A query that the server stores, instead of merging it into the one around it.
    pub fn stored(&self, select: &Select) -> String {
        [self.select(select)].into_iter().chain(self.dialect.try_spell("materialize", &[])).join("\n")
    }

    pub fn select(&self, select: &Select) -> String {
        let from = match select.from.is_empty() {
            true => self
                .dialect
                .try_spell("no_table", &[])
                .or(self.dialect.try_spell("no_table_with_where", &[]).filter(|_| !select.conditions.is_empty())),
            false => Some(select.from.clone()),
        };
        let limit = select.limit.map(|rows| self.spell("limit", &[&rows.to_string()]));
        self.render("select", context! { select => Value::from(Serde(select)), from, limit })
    }

    /// A query in parentheses, on one line if it is short.
    pub fn scalar(&self, select: &Select) -> String {
        parenthesized(&self.select(select))
    }

    /// Stores the one value of `query` in a variable.
    pub fn assign(&self, name: &str, query: &Select) -> String {
        let value = if query.from.is_empty() { query.columns[0].clone() } else { self.scalar(query) };
        self.spell("assign", &[name, &value, &compact(&self.select(query))])
    }

    pub fn exists(&self, rows: Select) -> String {
        format!("EXISTS {}", self.scalar(&Select { columns: vec!["1".into()], ..rows }))
    }

    pub fn not_exists(&self, rows: Select) -> String {
        format!("NOT {}", self.exists(rows))
    }

    pub fn count(&self, rows: Select) -> String {
        self.scalar(&Select { columns: vec!["COUNT(*)".into()], ..rows })
    }

    /// Joins queries by `operator`, in groups small enough for every engine's limit on terms.
    pub fn union(&self, operator: &str, queries: &[String]) -> String {
        const MOST_TERMS: usize = 256;
        if queries.len() <= MOST_TERMS {
            return queries.join(&format!("\n{operator}\n"));
        }
        let group = |queries| self.select(&Select::from(self.derived(&self.union(operator, queries), "u")).column("*"));
        self.union(operator, &queries.chunks(MOST_TERMS).map(group).collect_vec())
    }

    pub fn write(&self, write: &Write, hints: &[String]) -> String {
        let hint =
            if hints.is_empty() { String::new() } else { format!(" {}", self.spell("hint", &[&hints.join(" ")])) };
        let (step, query) = match write {
            Write::Insert { rows, .. } => ("insert", self.select(rows)),
            Write::Upsert { rows, .. } => ("upsert", self.select(rows)),
            Write::Merge { using, .. } if using.columns.is_empty() && using.conditions.is_empty() => {
                ("merge", using.from.clone())
            }
            Write::Merge { using, .. } if using.columns.is_empty() => {
                ("merge", self.derived(&self.select(&using.clone().column("s.*")), "s"))
            }
            Write::Merge { using, .. } => ("merge", self.derived(&self.select(using), "s")),
            Write::Update { .. } => ("update", String::new()),
            Write::Delete { .. } => ("delete", String::new()),
        };
        self.render(&self.dialect.templates[step], context! { write => Value::from(Serde(write)), query, hint })
    }

    pub fn create_table(&self, table: &NewTable) -> String {
        self.render(&self.dialect.templates["create_table"], context! { table => Value::from(Serde(table)) })
    }
}

/// Indents every line but the first.
pub fn hang(text: &str, indent: usize) -> String {
    text.replace('\n', &format!("\n{}", " ".repeat(indent)))
}

/// The text on one line, if that is short.
pub fn compact(text: &str) -> String {
    let one_line = text.lines().map(str::trim_start).join(" ");
    if one_line.len() <= LINE_WIDTH * 5 / 6 { one_line } else { text.to_owned() }
}

pub fn parenthesized(query: &str) -> String {
    match compact(query) {
        query if query.contains('\n') => format!("(\n  {}\n)", hang(&query, 2)),
        query => format!("({query})"),
    }
}

/// Items with commas between them, filling each line.
fn commas(items: &[String], indent: usize) -> String {
    let mut text = String::new();
    let mut width = indent;
    for item in items {
        let length = if item.contains('\n') { LINE_WIDTH } else { item.chars().count() + 2 };
        if !text.is_empty() {
            text.push_str(if width + length > LINE_WIDTH { ",\n" } else { ", " });
        }
        width = if text.ends_with('\n') { indent + length } else { width + length };
        text.push_str(item);
    }
    hang(&text, indent)
}

fn connect(conditions: &[String], word: &str) -> String {
    let one_line = conditions.join(&format!(" {word} "));
    if conditions.len() == 1 || one_line.len() < LINE_WIDTH * 3 / 4 && !one_line.contains('\n') {
        return one_line;
    }
    conditions.iter().map(|condition| hang(condition, 2)).join(&format!("\n  {word} "))
}

pub fn all_of(conditions: &[String]) -> String {
    connect(conditions, "AND")
}

pub fn any_of(conditions: &[String]) -> String {
    if conditions.len() == 1 { conditions[0].clone() } else { format!("({})", connect(conditions, "OR")) }
}

/// `CASE WHEN a THEN x … ELSE otherwise END`
pub fn case(branches: &[(String, String)], otherwise: Option<&str>) -> String {
    if branches.is_empty() {
        return otherwise.unwrap_or("NULL").to_owned();
    }
    let arms = branches
        .iter()
        .map(|(when, then)| format!("WHEN {when} THEN {then}"))
        .chain(otherwise.map(|value| format!("ELSE {value}")))
        .collect_vec();
    let one_line = format!("CASE {} END", arms.join(" "));
    if one_line.len() < LINE_WIDTH && !one_line.contains('\n') {
        one_line
    } else {
        format!("CASE\n  {}\nEND", hang(&arms.join("\n"), 2))
    }
}

/// `value AS name`, unless the value is that name already.
pub fn named(value: &str, name: &str) -> String {
    let is_same =
        value.strip_suffix(name).is_some_and(|alias| alias.is_empty() || alias.len() == 2 && alias.ends_with('.'));
    if is_same { value.to_owned() } else { format!("{value} AS {name}") }
}
