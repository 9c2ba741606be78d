//! SQL as a tree. The planner builds it, and `emit` turns it into text, once.

mod expr;
mod literal;
mod name;
mod query;
mod statement;
mod walk;

pub use expr::*;
pub use literal::{comment_text, placeholder, quoted_name, text_literal};
pub use name::{Name, RowId, TableName, TableRef};
pub use query::*;
pub use statement::*;
pub use walk::{Item, Walk};
