//! Binds a spec to a catalog: defaults, columns, keys and the order of syncs.

mod capture;
mod carried;
mod clearing;
mod columns;
mod date_format;
mod differences;
mod fragment;
mod heirs;
mod landing;
mod masks;
mod model;
mod names;
mod options;
mod order;
mod schemas;
mod shape;
mod sides;
mod track;
mod variable_use;
mod wants;

use std::rc::Rc;

use itertools::Itertools;

pub use capture::{Capture, capture_log};
pub use clearing::split_off_clearing;
pub use date_format::{DateFormat, Unit};
pub use differences::send_only_differences;
pub use fragment::{Fragment, OrderTerm, Owner, Piece, Reader};
pub use heirs::settle_heirs;
pub use landing::{FLAW, LINE, Landed, Landing, OP, Outside};
pub use masks::check_shared_masks;
pub use model::*;
pub use names::{own_name, parse_table_name};
pub use order::arrange;
pub use schemas::whole_schema;
pub use variable_use::check_variables;
pub use wants::{wanted, wanted_outside};

use crate::{
    error::{At, Error, Result, bail},
    schema::{Catalog, Column, TableName, find_column},
    spec::{Document, List, Mode, SyncSpec, Text},
};

/// A sync of the spec, with its name and its place there.
pub struct Chosen<'a> {
    pub path: String,
    pub name: String,
    pub spec: &'a SyncSpec,
    /// Those of its whole schema, and then those under `defaults`.
    pub shared_masks: Vec<(&'a String, &'a Text)>,
    /// Its source, once it is bound on its own server or to its file.
    pub outside: Option<Rc<Outside>>,
}

impl Chosen<'_> {
    /// Its watermark or its capture spares it every scan, so the size of its tables does not matter.
    pub fn reads_little(&self) -> bool {
        let checks_every_key = matches!(self.spec.mode, Some(Mode::Mirror | Mode::History));
        let has_mark = self.spec.watermark.as_ref().is_some_and(|mark| mark.full_refresh.is_none());
        has_mark && !checks_every_key || self.spec.enabled_capture().is_some()
    }
}

/// Binds one sync.
struct Binder<'a> {
    spec: &'a SyncSpec,
    mode: Mode,
    reader: Reader<'a>,
    catalog: &'a Catalog,
}

/// The syncs that `only` names, or all of them.
pub fn choose<'a>(document: &'a Document, only: &[String], reader: Reader) -> Result<Vec<Chosen<'a>>> {
    let mut all: Vec<Chosen> = Vec::new();
    for (index, spec) in document.syncs.iter().enumerate() {
        let path = format!("syncs[{}]", spec.position.unwrap_or(index));
        let Some(target) = &spec.target else { bail!(path, "this sync has no `target`") };
        let tables = names::listed_tables(target.table.as_ref(), target.tables.as_ref(), reader.variables)
            .at("target")
            .at(&path)?;
        let Some((_, first)) = tables.first() else {
            bail!(format!("{path}.target"), "`target` needs `table` or `tables`")
        };
        // Shards are named by what they have in common: orders_00 and orders_01 are orders.
        let stem = first.name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_');
        let is_shared =
            tables.len() > 1 && !stem.is_empty() && tables.iter().all(|(_, table)| table.name.starts_with(stem));
        let name =
            spec.name.as_ref().map_or(if is_shared { stem } else { &first.name }.to_owned(), |name| name.0.clone());
        if spec.name.is_some() && all.iter().any(|earlier| earlier.spec.name.is_some() && earlier.name == name) {
            bail!(format!("{path}.name"), "two syncs are named `{name}`");
        }
        let shared_masks = spec.schema_mask.iter().chain(masks::shared_masks(document)).collect();
        all.push(Chosen { path, name, spec, shared_masks, outside: None });
    }
    if let Some(unknown) = only.iter().find(|name| !all.iter().any(|sync| sync.name == **name)) {
        return Err(Error::invalid(format!("--only: there is no sync named `{unknown}`"))
            .suggest(unknown, all.iter().map(|sync| sync.name.as_str())));
    }
    all.retain(|sync| only.is_empty() || only.contains(&sync.name));
    Ok(all)
}

/// Binds every sync, and reports the problems of all of them together.
pub fn bind(syncs: &[Chosen], catalog: &Catalog, reader: Reader) -> Result<Vec<BoundSync>> {
    let mut catalog = catalog.clone();
    let (bound, errors): (Vec<_>, Vec<_>) = syncs
        .iter()
        .map(|chosen| {
            let sync = bind_one(chosen, &catalog, reader).at(&chosen.path)?;
            // A later sync sees the tables and columns that this one makes.
            for table in sync
                .target
                .tables
                .iter()
                .filter(|_| !sync.target.missing.is_empty() || !sync.target.additions.is_empty())
            {
                catalog.add(table.clone());
            }
            Ok(sync)
        })
        .partition_result();
    Error::all(errors)?;
    capture::check_neighbours(&bound)?;
    Ok(bound)
}

impl<'a> Binder<'a> {
    fn new(spec: &'a SyncSpec, catalog: &'a Catalog, reader: Reader<'a>) -> Result<Self> {
        let Some(mode) = spec.mode else {
            bail!("mode", "this sync has no `mode`"; "use one of: mirror, upsert, append, overwrite, reload, changes, history")
        };
        Ok(Self { spec, mode, reader, catalog })
    }
}

fn bind_one(chosen: &Chosen, catalog: &Catalog, reader: Reader) -> Result<BoundSync> {
    let binder = Binder::new(chosen.spec, catalog, reader)?;
    binder.check_capture_reach().at("capture")?;
    if let Some(outside) = &chosen.outside {
        return binder.land(chosen, outside);
    }
    let mut source = binder.source(None).at("source")?;
    let stored_columns = binder.mask(chosen, &mut source)?;
    bind_to_source(&binder, chosen, source, stored_columns)
}

/// `stored_columns` have the types that `create` gives them.
fn bind_to_source(
    binder: &Binder,
    chosen: &Chosen,
    mut source: Source,
    stored_columns: Vec<Column>,
) -> Result<BoundSync> {
    let Binder { spec, mode, reader, catalog } = *binder;
    let op = binder.op(&source).at("op")?;
    let watermark = binder.watermark(&source).at("watermark")?;
    let dedupe = binder.dedupe(&source).at("dedupe")?;
    let mapped = binder.mapped(&source)?;
    let start = binder.business_time(&source).at("track.valid_from")?;
    let used = |column: &Column| {
        let mut fragments = source
            .as_written()
            .filter
            .iter()
            .chain(dedupe.iter().map(|term| &term.value))
            .chain(mapped.iter().chain(&start).map(|field| &field.value));
        let mut columns = op.iter().map(|op| &op.column).chain(watermark.iter().map(|mark| &mark.column));
        fragments.any(|fragment| fragment.mentions(&column.name)) || columns.any(|used| used.name == column.name)
    };
    let unused: Vec<_> = stored_columns.iter().filter(|column| !used(column)).collect();
    // A column that is created gets the type that it has in the source, masked or not.
    let masked_columns = std::mem::replace(&mut source.columns, stored_columns.clone());
    let target = binder.target(&source, &mapped, op.as_ref(), &unused)?;
    source.columns = masked_columns;
    let track = binder.track(&target.tables[0]).at("track")?;
    let columns::Columns { mut fields, key, resets } = binder.columns(&source, &target.tables[0], mapped, &track)?;
    fields.extend(start.zip(track.valid_from.clone()).map(|(start, column)| start.into_start_in(column)));
    let mut sync = BoundSync {
        path: chosen.path.clone(),
        name: chosen.name.clone(),
        mode,
        spec: spec.clone(),
        soft_deletes: binder.soft_deletes(&track, watermark.as_ref())?,
        reject: spec.reject.as_ref().map(|reject| binder.reject(reject)).transpose().at("reject")?,
        log: spec.log.as_ref().map(|log| own_table(log, catalog, reader)).transpose().at("log")?,
        pre_sql: hooks(&spec.pre_sql, reader, true).at("pre_sql")?,
        post_sql: hooks(&spec.post_sql, reader, true).at("post_sql")?,
        assertions: binder.assertions()?,
        split_key: None,
        capture: None,
        reads: Vec::new(),
        reads_view: false,
        indirect_names: None,
        place: Place::default(),
        source,
        target,
        fields,
        key,
        resets,
        track,
        dedupe,
        op,
        watermark,
    };
    binder.finish(&mut sync)?;
    sync.capture = binder.capture(&sync).at("capture")?;
    Ok(sync)
}

pub fn hooks(statements: &List<Text>, reader: Reader, in_transaction: bool) -> Result<Vec<Hook>> {
    const TRANSACTION_CONTROL: [&str; 5] = ["begin", "start", "commit", "rollback", "end"];
    let hook = |text: &Text| {
        let (sql, verb) = reader.statement(text)?;
        let (shown, hook) = (verb.to_uppercase(), Hook { sql, verb });
        if in_transaction && !hook.is_dml() {
            let error = Error::invalid(format!(
                "a sync's own pre_sql and post_sql run inside the transaction, so they cannot hold DDL such as {shown}"
            ));
            return Err(error.help("move the statement to the pre_sql or post_sql at the top of the spec"));
        }
        if TRANSACTION_CONTROL.contains(&hook.verb.as_str()) {
            return Err(Error::invalid(format!(
                "rowsync begins and ends the transaction itself, so {shown} is not allowed"
            )));
        }
        Ok(hook)
    };
    statements.iter().enumerate().map(|(index, text)| hook(text).at(format!("[{index}]"))).collect()
}

fn no_such_column(table: &str, name: &str, columns: &[Column]) -> Error {
    let error = Error::invalid(format!("`{table}` has no column `{name}`"));
    if name.contains(',') {
        return error.help(format!("several columns go in brackets: [{name}]"));
    }
    error.suggest(name, columns.iter().map(|column| column.name.as_str()))
}

fn require_column<'a>(table: &str, name: &str, columns: &'a [Column]) -> Result<&'a Column> {
    let name = name.trim_matches(['`', '"']);
    find_column(columns, name).ok_or_else(|| no_such_column(table, name, columns))
}

/// A table that rowsync creates if it is missing.
pub fn own_table(written: &str, catalog: &Catalog, reader: Reader) -> Result<TableName> {
    let written = parse_table_name(&reader.variables.expand(written)?)?;
    let found = catalog.find(&written, reader.dialect)?;
    Ok(found.map_or_else(|| catalog.place(&written, reader.dialect), |table| table.name.clone()))
}
