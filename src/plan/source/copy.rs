//! A copy of the source in the target's types, which stands in for it while the application goes on writing.

use itertools::Itertools;

use super::{Detail, Reads, S, Source};
use crate::{
    bind::{Field, Watermark},
    plan::{
        Context, WorkTable,
        tables::{own_table, with_index, work_table},
    },
    schema::{Column, Kind, Table},
    spec::Mode,
    sql::*,
};

/// The work tables that are read in the source's place.
#[derive(Clone)]
pub struct SourceCopy {
    /// What `Source::rows` gives.
    pub rows: TableName,
    /// A table with every key of the source, if one was copied.
    pub keys: Option<TableName>,
}

/// A work table, and the rows `S` that belong in it.
pub struct Filling {
    pub work: WorkTable,
    pub rows: Select,
    /// For each column, the declared type of the source's column if the value is that column as it is.
    pub origins: Vec<Option<String>>,
}

/// A place for a watermark's value. A query does not tell the declared type.
pub fn mark_column(cx: &Context, mark: &Watermark) -> Column {
    let types = &cx.dialect.own_types;
    let declared = match mark.column.kind {
        _ if !mark.column.declared.is_empty() => return mark.column.values_as("rowsync_mark"),
        Kind::DateTime { zoned: true, .. } => &types.time,
        _ if mark.is_time => &types.local_time,
        _ => &types.number,
    };
    Column::declare("rowsync_mark", declared, cx.dialect)
}

impl Source<'_> {
    fn shape_of<'f>(self, fields: impl Iterator<Item = &'f Field>) -> Table {
        let columns = fields.map(|field| field.column.values_as(field.name())).collect();
        with_index(
            Table { columns, ..Table::default() },
            self.sync.key_names().into_iter().map(str::to_owned).collect(),
        )
    }

    fn filling(self, detail: &str, shape: Table, rows: Select) -> Filling {
        let origin = |column: &Column| match self.sync.field(&column.name) {
            Some(field) => self.plain_column(field).map(|_| field.value_type.declared.clone()),
            None => None,
        };
        let origins = shape.columns.iter().map(origin).collect();
        Filling { work: work_table(self.cx, self.sync, ("work", detail), shape, false), rows, origins }
    }

    /// The columns of `Detail::Everything` that are no fields.
    fn detail_columns(self) -> Vec<Column> {
        let (sync, types) = (self.sync, &self.cx.dialect.own_types);
        let own = [
            ("rowsync_deletes", &types.flag, sync.op.is_some()),
            ("rowsync_reason", &types.text, self.misfit_reason().is_some()),
            ("rowsync_row", &types.text, sync.reject.is_some()),
            ("rowsync_origin", &types.text, sync.watermark.is_some() && sync.source.shard_count() > 1),
        ];
        let own = own.into_iter().filter(|(.., is_needed)| *is_needed).map(|(name, declared, _)| (name, declared));
        let mark = sync.watermark.iter().map(|mark| mark_column(self.cx, mark));
        own_table(self.cx, TableName::default(), &own.collect_vec()).columns.into_iter().chain(mark).collect()
    }

    /// What to fill, and the copy that results.
    pub fn copy(self) -> (Vec<Filling>, SourceCopy) {
        let (sync, storable) = (self.sync, Self { nulls_misfits: true, ..self });
        let mut shape = self.shape_of(sync.fields.iter());
        shape.columns.extend(self.detail_columns());
        let detail = if sync.reject.is_some() { Detail::Everything } else { Detail::Reason };
        let rows = self.filling("source", shape, storable.rows(S, detail));
        // A full refresh that deletes has read everything.
        let has_all_keys = matches!(self.reads, Reads::All) || sync.watermark.iter().any(|mark| mark.refresh_mirrors);
        let needs_all_keys = matches!(sync.mode, Mode::Mirror | Mode::History) && self.noted_keys().is_none();
        let keys = (needs_all_keys && !has_all_keys)
            .then(|| self.filling("keys", self.shape_of(sync.key_fields()), storable.keys(S).rows()));
        let name = |filling: &Filling| filling.work.table.name.clone();
        let copy = SourceCopy { rows: name(&rows), keys: keys.as_ref().or(has_all_keys.then_some(&rows)).map(name) };
        ([rows].into_iter().chain(keys).collect(), copy)
    }
}
