//! SQL as a tree. The planner builds it, and `emit` turns it into text, once.

mod expr;
pub mod lexer;
mod literal;
#[cfg(test)]
pub mod mutation;
mod name;
pub mod operands;
pub mod outline;
mod query;
mod statement;
pub mod token_tree;
mod unquote;
mod walk;

pub use expr::*;
pub use literal::{comment_text, placeholder, quoted_name, text_literal};
pub use name::{Name, RowId, TableName, TableRef};
pub use query::*;
pub use statement::*;
pub use walk::{Item, Walk};
