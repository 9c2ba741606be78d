//! SQL as data.

mod literal;

pub use literal::{comment_text, placeholder, quoted_name, text_literal};
