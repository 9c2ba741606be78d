//! `mask`: expressions that stand in for columns of the source.

use itertools::Itertools;

use super::{Binder, BoundSync, Chosen, Mask, Source, require_column};
use crate::{
    error::{At, Error, Result, bail},
    schema::{Column, Kind, find_column, same_name},
    spec::{Document, Text},
};

pub fn shared_masks(document: &Document) -> impl Iterator<Item = (&String, &Text)> {
    document.defaults.iter().flat_map(|defaults| &defaults.mask)
}

/// A misspelt column would go out unmasked. `syncs` are all of the spec's.
pub fn check_shared_masks(document: &Document, syncs: &[BoundSync]) -> Result<()> {
    let check = |path: &str, name: &String| {
        let holders = syncs.iter().filter(|sync| path == "defaults" || sync.path == path);
        let columns = holders.flat_map(|sync| &sync.source.as_written().columns).map(|column| column.name.as_str());
        if columns.clone().any(|column| same_name(column, name)) {
            return Ok(());
        }
        let error = Error::invalid(format!("no source has a column `{name}` to mask"));
        Err(error.suggest(name, columns).at(format!("{path}.mask.{name}")))
    };
    shared_masks(document).try_for_each(|(name, _)| check("defaults", name))?;
    let mut schemas = syncs.iter().unique_by(|sync| &sync.path);
    schemas.try_for_each(|sync| sync.spec.schema_mask.keys().try_for_each(|name| check(&sync.path, name)))
}

impl Binder<'_> {
    /// Gives the source its masks, and its columns their types. Returns the columns as `create` is to make them.
    pub(super) fn mask(&self, chosen: &Chosen, source: &mut Source) -> Result<Vec<Column>> {
        let mut stored = source.columns.clone();
        let is_own = |name: &String| self.spec.mask.keys().any(|own| same_name(own, name));
        let is_in_source = |name: &String| {
            source.open && self.spec.file().is_none() || stored.iter().any(|column| same_name(&column.name, name))
        };
        let shared = chosen.shared_masks.iter().copied().filter(|(name, _)| is_in_source(name) && !is_own(name));
        let shared = shared.unique_by(|(name, _)| name.to_lowercase());
        let (mut masks, mut columns) = (Vec::new(), stored.clone());
        for (name, text) in self.spec.mask.iter().chain(shared) {
            let path = format!("mask.{name}");
            if source.open {
                bail!(path, "a mask needs the source's columns"; "give --schema FILE, and name each column of a query");
            }
            let column = require_column(source.title(), name, &stored).at(&path)?.name.clone();
            let (value, value_type) = self.reader.expression(text, source.owner(), self.catalog).at(&path)?;
            if value.sees_other_rows {
                bail!(path, "a mask sees one row at a time"; "put a window function into `source.query`");
            }
            let typed = columns.iter_mut().filter(|own| own.name == column);
            typed.for_each(|own| *own = Column { name: column.clone(), ..value_type.clone() });
            masks.push(Mask { column, value });
        }
        let is_masked = |name: &String| masks.iter().any(|mask| mask.column == *name);
        let is_namesake = |column: &&Column| masks.iter().any(|mask| same_name(&mask.column, &column.name));
        if let Some(Column { name, .. }) = stored.iter().filter(is_namesake).find(|column| !is_masked(&column.name)) {
            bail!("mask", "`{name}` differs from a masked column only in case, and has no mask"; "give it one, which can be the column itself");
        }
        // What a mask gives can be longer than the stored text.
        for column in stored.iter_mut().filter(|column| is_masked(&column.name) && column.kind.has_collation()) {
            *column = Column { kind: Kind::TEXT, declared: String::new(), lossy_members: false, ..column.clone() };
        }
        if let Some(mark) = self.spec.watermark.as_ref().and_then(|mark| find_column(&stored, &mark.column))
            && masks.iter().any(|mask| mask.column == mark.name)
        {
            let name = &mark.name;
            bail!("watermark", "`{name}` is masked, so it cannot be the watermark");
        }
        (source.masks, source.columns) = (masks, columns);
        Ok(stored)
    }
}
