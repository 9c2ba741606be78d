//! The tree as text. This is the only place that chooses an alias, adds a parenthesis or quotes a name.

mod expr;
mod query;
mod scope;
mod statement;
#[cfg(test)]
mod tests;

use minijinja::{Environment, Value};
use scope::Scopes;

use crate::{
    dialect::{Can, Dialect, Strength},
    sql::{Expr, Select, Statement, TableName, Walk},
};

/// How a variable that is left open is written.
#[derive(Clone, Copy, Default)]
pub enum Parameters<'a> {
    /// `'${name}'`, for the host to fill in.
    #[default]
    Placeholders,
    /// As the procedure's parameter.
    Named,
    /// `%1$L`, by its place in this list. The statement is then a pattern for `format()`.
    Positions(&'a [String]),
}

/// Gives the condition for one key range over these columns.
pub type Range<'a> = &'a dyn Fn(&[Expr]) -> Expr;

/// Writes SQL in one dialect.
pub struct Printer {
    pub dialect: Dialect,
    /// Tables in this schema are written without it, so that a script follows its connection.
    pub home: String,
    templates: Environment<'static>,
}

/// One statement while it is printed.
pub struct Printing<'a> {
    printer: &'a Printer,
    dialect: &'a Dialect,
    scopes: Scopes,
    hints: &'a [String],
    parameters: Parameters<'a>,
    range: Option<Range<'a>>,
    /// Words that follow these tables wherever they are read.
    after_tables: (&'a [TableName], String),
}

impl Printer {
    pub fn new(dialect: Dialect) -> Self {
        Self { dialect, home: String::new(), templates: super::templates::environment() }
    }

    pub fn render(&self, template: &str, context: Value) -> String {
        let rendered = self.templates.get_template(template).and_then(|template| template.render(context));
        rendered.unwrap_or_else(|error| panic!("template {template}: {error:#}")).trim().to_owned()
    }

    /// A part of the dialect's template for change capture.
    pub fn render_capture(&self, part: &str, values: Value) -> String {
        let template = self.dialect.capture.as_ref().expect("`capture` is refused without a template");
        self.render(&format!("capture/{template}"), minijinja::context! { part, ..values })
    }

    pub fn printing(&self) -> Printing<'_> {
        Printing {
            printer: self,
            dialect: &self.dialect,
            scopes: Scopes::default(),
            hints: &[],
            parameters: Parameters::default(),
            range: None,
            after_tables: Default::default(),
        }
    }

    pub fn statement(&self, statement: &Statement) -> String {
        self.printing().statement(statement)
    }

    pub fn select(&self, select: &Select) -> String {
        self.statement(&Statement::Query(select.clone().into()))
    }

    /// An expression by itself, or a statement that the dialect spells.
    pub fn expr(&self, expr: &Expr) -> String {
        self.printing().avoiding_words_of(expr).expr(expr, Strength::Or)
    }
}

impl<'a> Printing<'a> {
    /// Optimizer hints for a write.
    pub fn hints(self, hints: &'a [String]) -> Self {
        Self { hints, ..self }
    }

    pub fn parameters(self, parameters: Parameters<'a>) -> Self {
        Self { parameters, ..self }
    }

    pub fn range(self, range: Range<'a>) -> Self {
        Self { range: Some(range), ..self }
    }

    pub fn after_tables(self, tables: &'a [TableName], words: String) -> Self {
        Self { after_tables: (tables, words), ..self }
    }

    pub fn printer(&self) -> &'a Printer {
        self.printer
    }

    fn avoiding_words_of(self, tree: &impl Walk) -> Self {
        Self { scopes: Scopes::avoiding_words_of(tree), ..self }
    }

    pub fn statement(self, statement: &Statement) -> String {
        self.avoiding_words_of(statement).print_statement(statement)
    }

    /// A guard's query with the variables that receive its row, if they stand before FROM.
    pub fn verdict(self, select: &Select, into: Option<&str>) -> String {
        self.avoiding_words_of(select).lay_out(select, into, true)
    }

    /// Stores a query's row in session variables. Some hosts expect rows of whatever starts with SELECT, so it does not.
    pub fn stored_in(self, select: &Select, variables: &str) -> String {
        if self.dialect.can(Can::IntoInsideParentheses) {
            format!("({})", self.verdict(select, Some(variables)))
        } else {
            format!("({})\nINTO {variables}", self.verdict(select, None))
        }
    }
}
