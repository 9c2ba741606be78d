//! A source in a file or on another server. Its rows land in work tables beside the target, and from there on
//! it is a source like any other.

use std::rc::Rc;

use itertools::Itertools;

use super::{Binder, BoundSync, Chosen, Field, Reader, Shard, Source, bind_to_source, carried::Passage, own_name};
use crate::{
    dialect::{Can, Dialect},
    error::{At, Result, bail},
    schema::{Catalog, Column, Index, Kind, Profile, Table, TableName},
};

/// Why a row could not land as it is. The value in question is then NULL.
pub const FLAW: &str = "rowsync_flaw";
/// The line of a file on which a row starts.
pub const LINE: &str = "rowsync_line";
/// Where only differences are sent: whether the source has the row, or lacks its key.
pub const OP: &str = "rowsync_op";
/// The declared lengths of a row's text, past which some servers make no table.
const MOST_CHARACTERS: u64 = 15_000;

/// A source as it is bound where it lies.
pub struct Outside {
    /// Which of the run's files and servers it comes from.
    pub feed: usize,
    /// That file or server, for people.
    pub place: String,
    /// For a file, the target's.
    pub dialect: Rc<Dialect>,
    pub source: Source,
    /// With their types before any mask.
    pub stored_columns: Vec<Column>,
    pub is_file: bool,
    /// For each column of a file that has been read once already.
    pub profiles: Option<Vec<Profile>>,
}

#[derive(Clone)]
pub struct Landed {
    pub from: Column,
    pub to: Column,
    /// Some values of `from` may have no place in `to`.
    pub is_checked: bool,
}

pub struct Landing {
    pub outside: Rc<Outside>,
    pub columns: Vec<Landed>,
    /// The two servers compare digests, and the work table is a feed of changes. Has the compared fields.
    pub digested: Option<Vec<usize>>,
}

impl Outside {
    /// The source of `chosen` in `catalog`, or in `file`, and its columns as they are stored.
    pub fn bind(
        chosen: &Chosen,
        catalog: &Catalog,
        reader: Reader,
        file: Option<Table>,
    ) -> Result<(Source, Vec<Column>)> {
        let binder = Binder::new(chosen.spec, catalog, reader)?;
        let mut source = binder.source(file).at("source")?;
        let stored_columns = binder.mask(chosen, &mut source)?;
        Ok((source, stored_columns))
    }

    fn profile(&self, column: usize) -> Option<&Profile> {
        self.profiles.as_ref().filter(|_| self.lands_unfiltered())?.get(column)
    }

    /// Whether no two rows of this shard agree on these columns.
    fn is_unique_on(&self, shard: usize, names: &[&str]) -> bool {
        let rises = |(at, column): (usize, &Column)| {
            names.contains(&&*column.name) && self.profile(at).is_some_and(Profile::rises)
        };
        self.source.shards.get(shard).is_some_and(|shard| shard.table.is_unique_on(names))
            || self.source.columns.iter().enumerate().any(rises)
    }

    pub fn label(&self) -> String {
        match &self.source.shards[..] {
            _ if self.is_file => self.place.clone(),
            [] => format!("the query on {}", self.place),
            [only] => format!("{} on {}", only.label, self.place),
            [first, .., last] => format!("{} … {} on {}", first.label, last.label, self.place),
        }
    }

    /// A file has no server, so its filter runs on the work table, unless it has to see what a mask hides.
    pub fn lands_unfiltered(&self) -> bool {
        self.is_file && self.source.masks.is_empty()
    }
}

impl Landing {
    /// The column that `field` copies, if it is no more than that.
    pub fn landed(&self, field: &Field) -> Option<&Landed> {
        self.columns.iter().find(|column| Some(&*column.to.name) == field.value.as_column())
    }

    pub fn can_be_flawed(&self) -> bool {
        self.columns.iter().any(|column| column.is_checked)
    }

    /// The columns of rowsync's own that tell about a row.
    pub fn notes(&self) -> impl Iterator<Item = &'static str> + use<> {
        [self.can_be_flawed().then_some(FLAW), self.outside.is_file.then_some(LINE)].into_iter().flatten()
    }
}

/// Whether anything but a plain copy reads the column.
fn is_computed_with(sync: &BoundSync, name: &str) -> bool {
    let computed = sync.fields.iter().map(|field| &field.value).filter(|value| value.as_column().is_none());
    let mut fragments = computed.chain(sync.dedupe.iter().map(|term| &term.value)).chain(&sync.source.filter);
    let mut columns = sync.op.iter().map(|op| &op.column).chain(sync.watermark.iter().map(|mark| &mark.column));
    fragments.any(|fragment| fragment.mentions(name)) || columns.any(|column| column.name == name)
}

fn copies<'s>(sync: &'s BoundSync, name: &'s str) -> impl Iterator<Item = &'s Field> {
    sync.fields.iter().filter(move |field| field.value.as_column() == Some(name))
}

/// Whether `to` may take a value that the carried type would not, so that the value is better converted from its text.
fn goes_as_text(passage: Passage, from: &Column, to: &Column) -> bool {
    match &from.kind {
        Kind::Decimal { .. } if passage.decimal_digits(from).is_none() => {
            // What `create` makes for such a number must not round it.
            let is_widest = to.declared == passage.here.carried_types.long_number && !to.kind.is_text();
            !is_widest && (!passage.is_within_family() || from.declared.is_empty())
        }
        Kind::Other if to.kind.is_text() => !from.is_spatial(),
        _ if passage.is_within_family() => false,
        Kind::Int { .. } | Kind::Float { .. } => passage.is_from_flexible() && to.kind.is_text(),
        _ if passage.is_from_flexible() => !from.kind.is_binary(),
        Kind::DateTime { zoned: true, .. } => {
            passage.here.formats.last_instant.is_some()
                && matches!(to.kind, Kind::DateTime { zoned: false, .. } | Kind::Text { .. })
        }
        Kind::Date | Kind::DateTime { .. } | Kind::Time { .. } | Kind::Decimal { .. } => to.kind.is_text(),
        _ => from.is_json(),
    }
}

/// The column of the work table. `sync` tells how it is used, once that is known.
fn landed(passage: Passage, from: &Column, profile: Option<&Profile>, sync: Option<&BoundSync>) -> Landed {
    let target = sync.and_then(|sync| copies(sync, &from.name).next()).map(|field| &field.column);
    let only_target = target.filter(|_| sync.is_some_and(|sync| !is_computed_with(sync, &from.name)));
    let narrowed = || {
        let field = copies(sync?, &from.name).exactly_one().ok().filter(|field| field.reads_plainly())?;
        passage.narrowed(from, profile?, field.read_as.as_ref().unwrap_or(&field.column))
    };
    let mut to = match only_target {
        Some(_) if let Some(narrowed) = narrowed() => narrowed,
        Some(target) if passage.is_from_flexible() && target.kind.is_binary() => passage.as_bytes(from),
        Some(target) if goes_as_text(passage, from, target) => passage.as_text(from),
        _ => passage.carried(from),
    };
    // An index serves only in the target's collation.
    let holds_all = |target: &&Column| {
        passage.here.spell.to_charset.is_none() || [to.charset(), Some("utf8mb4")].contains(&target.charset())
    };
    if let Some(target) =
        target.filter(holds_all).filter(|target| target.kind.is_text() && to.kind.is_text() && !to.is_json())
    {
        to.loose |= target.loose && target.collation.is_some();
        to.collation.clone_from(&target.collation);
    }
    let is_checked = profile.is_none() && passage.may_not_hold(from, &to);
    to.not_null &= !is_checked;
    Landed { from: from.clone(), to, is_checked }
}

/// The index by which the target's key finds rows. It is unique if the source vouches for that.
fn key_index(sync: &BoundSync, outside: &Outside, shard: usize) -> Option<Index> {
    let key: Vec<_> =
        sync.key_fields().map(|field| sync.source.landing.as_ref()?.landed(field)).collect::<Option<_>>()?;
    let names = key.iter().map(|column| column.to.name.as_str()).unique().collect_vec();
    let stays_apart = |Landed { from, to, .. }: &&Landed| match &to.kind {
        _ if !to.not_null || sync.source.as_written().mask_of(&from.name).is_some() => false,
        Kind::Text { chars, .. } => !to.loose || chars.is_some() && from.collation == to.collation,
        Kind::Binary { bytes, .. } => bytes.is_some(),
        _ => true,
    };
    let unique = outside.is_unique_on(shard, &names) && key.iter().all(stays_apart);
    // Text that is read as a number or a time is not looked up as it is.
    let serves = |(column, field): (&&Landed, &Field)| !column.to.kind.is_text() || field.column.kind.is_text();
    let is_useful = key.iter().zip(sync.key_fields()).all(serves) && key.iter().all(|column| !column.to.is_json());
    let index =
        Index { columns: names.into_iter().map(str::to_owned).collect(), unique, primary: unique, ..Index::default() };
    (is_useful && !key.is_empty()).then_some(index)
}

impl Binder<'_> {
    fn passage<'p>(&'p self, outside: &'p Outside) -> Passage<'p> {
        Passage { far: &outside.dialect, here: self.reader.dialect, catalog: self.catalog }
    }

    /// Binds the sync twice: the first time tells what becomes of each column, and so how it had best land.
    pub(super) fn land(&self, chosen: &Chosen, outside: &Rc<Outside>) -> Result<BoundSync> {
        let draft = self.bind_landed(chosen, outside, None)?;
        let is_bits = |column: &Column| column.type_name() == "bit";
        for from in
            outside.source.columns.iter().filter(|from| is_bits(from) && !self.passage(outside).is_within_family())
        {
            if copies(&draft, &from.name).any(|field| is_bits(&field.column)) {
                let name = &from.name;
                bail!("source", "`{name}` is a number on one server and a string of bits on the other"; "convert it under `map`");
            }
        }
        let mut sync = self.bind_landed(chosen, outside, Some(&draft))?;
        self.shape_work_tables(&mut sync);
        Ok(sync)
    }

    fn bind_landed(&self, chosen: &Chosen, outside: &Rc<Outside>, draft: Option<&BoundSync>) -> Result<BoundSync> {
        let (passage, far) = (self.passage(outside), &outside.source);
        let columns = far.columns.iter().enumerate();
        let mut columns = columns.map(|(at, from)| landed(passage, from, outside.profile(at), draft)).collect_vec();
        let characters = |column: &Landed| if let Kind::Text { chars, .. } = column.to.kind { chars } else { None };
        if passage.here.spell.to_charset.is_some()
            && columns.iter().filter_map(characters).sum::<u64>() > MOST_CHARACTERS
        {
            for column in columns.iter_mut().filter(|column| characters(column).is_some_and(|chars| chars > 64)) {
                column.to = Column {
                    collation: column.to.collation.take(),
                    not_null: column.to.not_null,
                    ..passage.as_text(&column.from)
                };
            }
        }
        let shard = |at: usize| {
            let origin = far.shards.get(at);
            let table = Table {
                name: draft.map(|sync| self.work_table_name(sync, at)).unwrap_or_default(),
                columns: columns.iter().map(|column| column.to.clone()).collect(),
                indexes: origin.map(|shard| shard.table.indexes.clone()).unwrap_or_default(),
                rows: origin.and_then(|shard| shard.table.rows).or(Some(Catalog::LARGE)),
                planned: true,
                ..Table::default()
            };
            Shard { label: origin.map_or("query".into(), |shard| shard.label.clone()), table: table.into() }
        };
        let source = Source {
            shards: (0..far.shard_count()).map(shard).collect(),
            columns: columns.iter().map(|column| column.to.clone()).collect(),
            open: far.open,
            filter: far.filter.clone().filter(|_| outside.lands_unfiltered()),
            landing: Some(Landing { outside: outside.clone(), columns, digested: None }),
            ..Source::default()
        };
        bind_to_source(self, chosen, source, outside.stored_columns.iter().map(|from| passage.carried(from)).collect())
    }

    /// The same in each run, so that one clears what a dead one has left.
    fn work_table_name(&self, sync: &BoundSync, shard: usize) -> TableName {
        let (dialect, target) = (self.reader.dialect, &sync.table().name);
        let mut name = own_name(dialect, "work", target, &format!("landing {} {shard}", sync.path));
        // There it is a temporary table.
        if !dialect.can(Can::ParallelConnections) {
            name.schema.clear();
        }
        name
    }

    /// Leaves out the columns that need not travel, and adds those of rowsync's own and the index.
    fn shape_work_tables(&self, sync: &mut BoundSync) {
        let Some(mut landing) = sync.source.landing.take() else { return };
        let (outside, dialect) = (landing.outside.clone(), self.reader.dialect);
        // A rejected line of a file is shown whole.
        let is_shown = |name: &str| outside.is_file && sync.reject.is_some() && !self.is_excluded(name);
        let is_used =
            |name: &str| copies(sync, name).next().is_some() || is_computed_with(sync, name) || is_shown(name);
        landing.columns.retain(|column| is_used(&column.from.name));
        let notes = landing.notes();
        sync.source.columns = landing.columns.iter().map(|column| column.to.clone()).collect();
        sync.source.landing = Some(landing);
        let note = |name: &str| match name {
            LINE => Column { not_null: true, ..Column::declare(name, &dialect.own_types.count, dialect) },
            _ => Column::declare(name, &dialect.own_types.text, dialect),
        };
        let all_columns = sync.source.columns.iter().cloned().chain(notes.map(note)).collect_vec();
        for at in 0..sync.source.shards.len() {
            let by_line = Index { columns: vec![LINE.into()], unique: true, primary: true, ..Index::default() };
            let by_key = key_index(sync, &outside, at);
            let needs_primary = outside.is_file && by_key.as_ref().is_none_or(|index| !index.primary);
            let table = Rc::make_mut(&mut sync.source.shards[at].table);
            table.indexes = needs_primary.then_some(by_line).into_iter().chain(by_key).collect();
            table.columns.clone_from(&all_columns);
        }
    }
}
