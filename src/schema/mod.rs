//! Tables, columns, indexes and foreign keys, from a server or from DDL.

mod bodies;
mod catalog;
mod column;
mod ddl;
mod default;
mod graph;
mod infer;
mod kind;
mod names;
mod profile;
mod query_columns;
mod table;
mod trigger;
mod wanted;

pub use bodies::{Bodies, is_mentioned};
pub use catalog::{Catalog, Origin};
pub use column::{Column, Narrowed, find_column};
pub use default::ColumnDefault;
pub use graph::ForeignKeys;
pub use infer::{Typing, is_reserved_value};
pub use kind::Kind;
pub use names::{TableNames, same_name};
pub use profile::{Form, Profile};
pub use query_columns::{QueryColumns, name_key, stored_name_key};
pub use table::{ForeignKey, Index, Rule, Table};
pub use trigger::Trigger;
pub use wanted::{Wanted, WantedQuery};

pub use crate::sql::TableName;
