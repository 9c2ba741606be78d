//! The source as a relation with the target's column names and types.
//! A new kind of source adds to `scan`, which gives the source's own rows, and perhaps to `Reads`.

mod copy;
mod fields;
mod keys;
mod mapped;
mod noted;
mod reads;
mod scan;

pub use copy::{Filling, SourceCopy, mark_column};
pub use fields::{field_values, is_joined};
pub use mapped::Detail;
pub use noted::keys_in;
pub use reads::{Reads, mark_variable};
pub use scan::{Extent, Needs, OWN, own_rows};

use super::{Context, values::Value};
use crate::{
    bind::{BoundSync, Field},
    sql::{Node, RowId},
};

/// The incoming row in a statement that compares or writes.
pub const S: RowId = super::target::INCOMING;

#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub cx: &'a Context<'a>,
    pub sync: &'a BoundSync,
    /// For each field, its value over the source's own row.
    pub values: &'a [Value<'a>],
    pub reads: &'a Reads,
    /// If not empty, only one range of these fields is read at a time.
    pub range: &'a [&'a Field],
    pub copy: Option<&'a SourceCopy>,
    /// A value that does not fit is NULL, so that a bad row can be stored.
    pub nulls_misfits: bool,
    /// The keys at hand are the target's own, and so can be NULL though the source's cannot.
    pub has_stored_keys: bool,
}

impl<'a> Source<'a> {
    pub fn new(cx: &'a Context<'a>, sync: &'a BoundSync, values: &'a [Value<'a>], reads: &'a Reads) -> Self {
        Self { cx, sync, values, reads, range: &[], copy: None, nulls_misfits: false, has_stored_keys: false }
    }

    pub fn label(self) -> String {
        if let Some(landing) = &self.sync.source.landing {
            return landing.outside.label();
        }
        match &self.sync.source.shards[..] {
            [] => "the query".into(),
            shards => self.cx.labels(shards.iter().map(|shard| &shard.table.name)),
        }
    }

    pub fn value(self, field: &Field) -> &'a Value<'a> {
        &self.values[self.sync.fields.element_offset(field).expect("a field of this sync")]
    }

    /// The source column that a field copies without any conversion.
    pub fn plain_column(self, field: &Field) -> Option<&str> {
        let is_stored = |name: &&str| self.sync.source.mask_of(name).is_none();
        field.value.as_column().filter(is_stored).filter(|_| matches!(*self.value(field).expr, Node::Column(..)))
    }

    fn plain_columns<'f>(self, fields: impl IntoIterator<Item = &'f Field>) -> Option<Vec<&'f str>> {
        fields.into_iter().map(|field| self.plain_column(field)).collect()
    }

    pub fn is_indexed_on<'f>(self, fields: impl IntoIterator<Item = &'f Field>) -> bool {
        if self.copy.is_some() {
            return fields.into_iter().map(Field::name).eq(self.sync.key_names());
        }
        let columns = self.plain_columns(fields);
        matches!((&self.sync.source.shards[..], columns), ([only], Some(columns)) if only.table.is_indexed_on(&columns))
    }

    pub fn is_unique_on<'f>(self, fields: impl IntoIterator<Item = &'f Field>) -> bool {
        let columns = self.plain_columns(fields);
        matches!((&self.sync.source.shards[..], columns), ([only], Some(columns)) if only.table.is_unique_on(&columns))
    }
}
