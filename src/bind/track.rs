//! The target columns that rowsync maintains, and the kind of delete that they imply.

use itertools::Itertools;

use super::{Binder, Flag, Track, Watermark, require_column};
use crate::{
    error::{At, Error, Result, bail},
    schema::{Column, Kind, Table},
    spec::{Deletes, FlagSpec, Mode, Scalar, Text},
};

impl Binder<'_> {
    /// The `track` columns as rowsync would create them.
    pub(super) fn tracked_columns(&self) -> Vec<Column> {
        let dialect = self.reader.dialect;
        let track = &self.spec.track;
        let valid_to = track.valid_to.as_ref().map(|valid_to| valid_to.column.clone());
        let valid_from = track.valid_from.as_ref().map(|valid_from| valid_from.column.clone());
        let times = [&track.changed_at, &track.created_at, &track.deleted_at, &valid_from, &valid_to]
            .into_iter()
            .flatten()
            .map(|name| (name, dialect.own_types.time.clone()));
        let flag_type = |flag: &FlagSpec| {
            if matches!(flag.yes, Some(Scalar::Text(_))) { &dialect.own_types.label } else { &dialect.own_types.flag }
                .clone()
        };
        let flags =
            [&track.deleted_flag, &track.is_current].into_iter().flatten().map(|flag| (&flag.column, flag_type(flag)));
        let label = track.change_type.iter().map(|name| (name, dialect.own_types.label.clone()));
        label
            .chain(times)
            .chain(flags)
            .map(|(name, declared)| Column::declare(self.assumed_name(name), &declared, dialect))
            .collect()
    }

    pub(super) fn track(&self, table: &Table) -> Result<Track> {
        let spec = &self.spec.track;
        let column = |key: &str, name: &Text| require_column(&table.name.name, name, &table.columns).cloned().at(key);
        let time = |key: &str, name: Option<&Text>| {
            let Some(column) = name.map(|name| column(key, name)).transpose()? else { return Ok(None) };
            let Column { name, declared, kind, .. } = &column;
            if !kind.is_dated() && !kind.is_text() && *kind != Kind::Unknown {
                bail!(key, "`{name}` is {declared}, which cannot hold a time");
            }
            Ok(Some(column))
        };
        let flag = |key: &str, flag: Option<&FlagSpec>| {
            let Some(flag) = flag else { return Ok(None) };
            let or = |given: &Option<Scalar>, number: u8| given.clone().unwrap_or(Scalar::Number(number.into()));
            let (yes, no) = (or(&flag.yes, 1), or(&flag.no, 0));
            if yes == no {
                bail!(key, "`yes` and `no` are the same value");
            }
            Ok(Some(Flag { column: column(key, &flag.column)?, yes, no }))
        };
        let track = Track {
            change_type: spec.change_type.as_ref().map(|name| column("change_type", name)).transpose()?,
            labels: spec.labels.clone(),
            changed_at: time("changed_at", spec.changed_at.as_ref())?,
            created_at: time("created_at", spec.created_at.as_ref())?,
            deleted_at: time("deleted_at", spec.deleted_at.as_ref())?,
            deleted_flag: flag("deleted_flag", spec.deleted_flag.as_deref())?,
            valid_from: time("valid_from", spec.valid_from.as_ref().map(|valid_from| &valid_from.column))?,
            has_business_time: spec.valid_from.as_ref().is_some_and(|valid_from| valid_from.from.is_some()),
            valid_to: time("valid_to", spec.valid_to.as_ref().map(|valid_to| &valid_to.column))?,
            open_until: spec.valid_to.as_ref().and_then(|valid_to| valid_to.open.as_ref()).map(|open| open.0.clone()),
            is_current: flag("is_current", spec.is_current.as_deref())?,
        };
        if let Some(twice) = track.columns().map(|column| &column.name).duplicates().next() {
            return Err(Error::invalid(format!("`{twice}` has two jobs in `track`")));
        }
        let valid_to = track.valid_to.as_ref().filter(|_| track.open_until.is_none());
        for (key, column) in [("deleted_at", track.deleted_at.as_ref()), ("valid_to", valid_to)] {
            if let Some(Column { name, not_null: true, .. }) = column {
                bail!(key, "`{name}` is NOT NULL, but `{key}` is NULL while a row is live");
            }
        }
        if [&track.labels.insert, &track.labels.update].contains(&&track.labels.delete) {
            bail!(
                "labels",
                "the label for `delete` must differ from the other two, because it marks the rows that are gone"
            );
        }
        let marks_versions = track.valid_to.is_some() || track.is_current.is_some();
        match self.mode {
            Mode::History if !marks_versions => Err(Error::invalid(
                "`mode: history` needs `track.valid_to` or `track.is_current`, to tell the open version",
            )),
            Mode::History => Ok(track),
            _ if marks_versions || track.valid_from.is_some() => {
                Err(Error::invalid("`valid_from`, `valid_to` and `is_current` belong to `mode: history`"))
            }
            _ => Ok(track),
        }
    }

    pub(super) fn soft_deletes(&self, track: &Track, watermark: Option<&Watermark>) -> Result<bool> {
        let implied = track.deleted_at.is_some() || track.deleted_flag.is_some();
        let deletes = matches!(self.mode, Mode::Mirror | Mode::Reload | Mode::Changes)
            || watermark.is_some_and(|mark| mark.refresh_mirrors);
        match self.spec.deletes {
            _ if self.mode == Mode::History => Ok(false),
            Some(Deletes::Soft) if !implied && track.change_type.is_none() => {
                bail!("deletes", "`deletes: soft` needs a column to mark"; "set `track.deleted_at`, `track.deleted_flag` or `track.change_type`")
            }
            Some(Deletes::Hard) if implied => bail!(
                "deletes",
                "`deletes: hard` contradicts `track.deleted_at` and `track.deleted_flag`, which mark soft deletes"
            ),
            Some(deletes) => Ok(deletes == Deletes::Soft),
            None if deletes && !implied && track.change_type.is_some() => {
                bail!("track.change_type", "with `change_type` alone, `deletes` must be given"; "`deletes: soft` keeps a removed row and labels it; `deletes: hard` removes it")
            }
            None => Ok(implied),
        }
    }
}
