//! Single values: converted to the target's type, compared exactly, and shown to people.

mod compare;
mod convert;
mod date_format;
mod instants;
mod members;
mod named;
mod numbers;
mod sent;
mod separators;
mod text;
mod times;
mod user;

pub use compare::{differ, null_of, same_values, show};
pub use convert::Value;
pub use instants::Instants;
pub use numbers::number_range;
pub use sent::{digested, sent};
pub use user::{embed, embed_beside_ours, embed_plain};
