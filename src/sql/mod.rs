//! SQL as data.

pub mod lexer;
mod literal;
#[cfg(test)]
pub mod mutation;
pub mod operands;
pub mod outline;
pub mod token_tree;
mod unquote;

pub use literal::{comment_text, placeholder, quoted_name, text_literal};
