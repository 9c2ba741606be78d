//! Tables that others inherit from. Reading one reads its heirs too, unless they have syncs of their own.

use std::{collections::HashSet, rc::Rc};

use super::{Reader, names::listed_tables};
use crate::{schema::Catalog, spec::Document};

/// Looks at every sync of the spec, so that `--only` does not change what one of them means.
pub fn settle_heirs(catalog: &mut Catalog, document: &Document, reader: Reader) {
    let sides = document.syncs.iter().flat_map(|sync| {
        let source = sync.source.as_ref().map(|source| (&source.table, &source.tables));
        source.into_iter().chain(sync.target.as_ref().map(|target| (&target.table, &target.tables)))
    });
    let listed = sides.flat_map(|(table, tables)| {
        listed_tables(table.as_ref(), tables.as_ref(), reader.variables).unwrap_or_default()
    });
    let synced: HashSet<_> = listed.map(|(_, table)| table.name.to_lowercase()).collect();
    for table in catalog.tables.values_mut().filter(|table| !table.heirs.is_empty()).map(Rc::make_mut) {
        table.is_without_heirs = table.heirs.iter().any(|heir| synced.contains(&heir.to_lowercase()));
        // An index covers none of the heirs' rows, so it proves nothing about the whole.
        let is_whole = !table.is_without_heirs;
        table.indexes.iter_mut().for_each(|index| index.unique &= !is_whole);
    }
}
