//! Opens the files and servers that sources are on, and binds each source there.

use std::rc::Rc;

use itertools::Itertools;

use super::{Needs, server::Server};
use crate::{
    bind::{self, Chosen, Outside, Reader, parse_table_name},
    db::{Address, CsvFile},
    error::{At, Error, Result, bail},
    plan,
    run::{Feed, SourceServer},
    schema::{Catalog, Column, Table, TableName},
    spec::{Document, Mode, OpSpec, Short, Spec, SyncSpec, Text, Variables},
};

/// What the syncs of one command read from.
#[derive(Default)]
pub struct Feeds(pub Vec<Feed>);

/// What the files and servers are opened with.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub spec: &'a Spec,
    pub variables: &'a Variables,
}

impl Feeds {
    /// The server at the `source_url` of `sync`, and its position. Each URL has one connection, and so one snapshot.
    pub async fn server(
        &mut self,
        sync: &SyncSpec,
        around: Surroundings<'_>,
    ) -> Result<Option<(usize, &mut SourceServer)>> {
        let Some(url) =
            sync.source_url.as_ref().map(|url| around.variables.expand(url)).transpose().at("source_url")?
        else {
            return Ok(None);
        };
        if sync.file().is_some() {
            bail!("source_url", "a `file` is read where rowsync runs, so it has no `source_url`");
        }
        let known = self.0.iter().position(|feed| matches!(feed, Feed::Server(server) if server.url == url));
        if known.is_none() {
            let (mut server, printer) =
                Server::open(Address::of_source(&url).at("source_url")?).await.at("source_url")?;
            server.hide_secrets(around.spec, around.variables, &printer);
            let (label, connection) = (server.address.label, server.connection);
            self.0.push(Feed::Server(SourceServer { url, label, connection, printer }.into()));
        }
        let at = known.unwrap_or(self.0.len() - 1);
        let Feed::Server(server) = &mut self.0[at] else { unreachable!("it was found or added as a server") };
        Ok(Some((at, server)))
    }

    pub async fn bind_servers(
        &mut self,
        chosen: &mut [Chosen<'_>],
        document: &Document,
        around: Surroundings<'_>,
    ) -> Result<()> {
        let by_url = chosen.iter_mut().into_group_map_by(|sync| sync.spec.source_url.as_ref().map(|url| url.0.clone()));
        for (_, mut syncs) in by_url.into_iter().sorted_by(|a, b| a.0.cmp(&b.0)) {
            let Some((feed, server)) = self.server(syncs[0].spec, around).await.at(&syncs[0].path)? else { continue };
            let dialect = Rc::new(server.printer.dialect.clone());
            let reader = Reader { dialect: &dialect, variables: around.variables };
            let wanted = bind::wanted_outside(&syncs, reader);
            let mut catalog = Catalog::read(&mut server.connection, &server.printer, &wanted)
                .await
                .map_err(|error| server.blame(error))?;
            catalog
                .measure(&mut server.connection, &server.printer, &wanted)
                .await
                .map_err(|error| server.blame(error))?;
            bind::settle_heirs(&mut catalog, document, reader);
            for sync in &mut syncs {
                let on_server = |error: Error| Error { message: format!("on {}: {error}", server.label), ..error };
                let (mut source, stored_columns) =
                    Outside::bind(sync, &catalog, reader, None).map_err(on_server).at(&sync.path)?;
                ask_for_types(server, &mut source).await.at(&sync.path)?;
                let (place, dialect) = (server.label.clone(), dialect.clone());
                sync.outside = Some(
                    Outside { feed, place, dialect, source, stored_columns, is_file: false, profiles: None }.into(),
                );
            }
        }
        Ok(())
    }

    /// `catalog` and `reader` are the target's.
    pub fn bind_files(
        &mut self,
        chosen: &mut [Chosen],
        catalog: &Catalog,
        reader: Reader,
        spec: &Spec,
        needs: &Needs,
    ) -> Result<()> {
        let (dialect, mut has_input) = (Rc::new(reader.dialect.clone()), false);
        for sync in chosen {
            let Some((options, written)) = sync.spec.source.as_ref().zip(sync.spec.file()) else { continue };
            let in_source = format!("{}.source", sync.path);
            let name = reader.variables.expand(written).at("file").at(&in_source)?;
            let path = (name != "-").then(|| spec.path_of(&name));
            if path.is_none() && std::mem::replace(&mut has_input, true) {
                bail!(format!("{in_source}.file"), "only one sync can read standard input");
            }
            let place = if path.is_some() { name } else { "standard input".into() };
            let open = || CsvFile::open(&place, path.as_deref(), options).at(&in_source);
            let csv = (!needs.without_rows).then(open).transpose()?;
            let is_surveyed = csv.as_ref().is_some_and(|csv| csv.is_regular) && !needs.without_sizes;
            let survey = is_surveyed.then(|| open()?.survey()).transpose()?;
            let stem =
                path.as_ref().and_then(|path| path.file_prefix()).map_or("input".into(), |stem| stem.to_string_lossy());
            let mut table = Table { name: TableName { schema: String::new(), name: stem.into() }, ..Table::default() };
            if let Some(csv) = &csv {
                let text = |name| Column::declare(name, &dialect.own_types.long_text, &dialect);
                table.columns =
                    column_names(csv, sync.spec, catalog, reader).at(&in_source)?.into_iter().map(text).collect();
                table.rows = survey.as_ref().map(|(rows, _)| *rows);
            }
            let texts = table.columns.clone();
            let (mut source, stored_columns) = Outside::bind(sync, catalog, reader, Some(table)).at(&sync.path)?;
            // What a mask gives is text again.
            source.columns = texts;
            let (feed, dialect, profiles) = (self.0.len(), dialect.clone(), survey.map(|(_, profiles)| profiles));
            sync.outside =
                Some(Outside { feed, place, dialect, source, stored_columns, is_file: true, profiles }.into());
            self.0.push(csv.map_or(Feed::Unread, |csv| Feed::File(csv.into())));
        }
        Ok(())
    }

    pub async fn close(self) {
        for feed in self.0 {
            if let Feed::Server(server) = feed {
                server.connection.close().await;
            }
        }
    }
}

/// Has the server check the user's SQL, and tell the types that masks give.
async fn ask_for_types(server: &mut SourceServer, source: &mut bind::Source) -> Result<()> {
    if source.filter.is_none() && source.masks.is_empty() {
        return Ok(());
    }
    let query = server.printer.select(&plan::masked_rows(source));
    let described = Catalog::describe(&mut server.connection, &server.printer, &query).await;
    let described = described.map_err(|cause| match cause.origin.connection_lost {
        true => server.blame(cause),
        false => {
            Error::invalid(format!("{} refuses this source's `where` or `mask`: {cause}", server.label)).at("source")
        }
    })?;
    for (column, described) in source.columns.iter_mut().zip(described) {
        if source.masks.iter().any(|mask| mask.column == column.name) {
            *column = Column { name: column.name.clone(), ..described };
        }
    }
    Ok(())
}

/// Without a header, the cells stand for the target's columns in order, unless `map` says where they go.
fn column_names(csv: &CsvFile, sync: &SyncSpec, catalog: &Catalog, reader: Reader) -> Result<Vec<String>> {
    let numbered = csv.column_names();
    let has_header = sync.source.as_ref().is_some_and(|source| source.header != Some(false));
    if has_header || sync.map.values().any(|field| field.from.is_some() || field.position.is_some()) {
        return Ok(numbered);
    }
    let written = sync.target.as_ref().and_then(|target| target.table.as_ref());
    let written = written.map(|name| parse_table_name(&reader.variables.expand(name)?)).transpose()?;
    let target = written.map(|name| catalog.find(&name, reader.dialect)).transpose()?.flatten();
    let names = match (&sync.columns, target) {
        (Some(listed), _) => listed.iter().map(|name| name.0.clone()).collect_vec(),
        (_, Some(table)) => {
            table.columns.iter().filter(|column| !column.generated).map(|column| column.name.clone()).collect()
        }
        _ => return Ok(numbered),
    };
    if names.len() != numbered.len() {
        let (file, cells, columns) = (&csv.name, numbered.len(), names.len());
        bail!("header", "{file} has {cells} cells in a row, for {columns} columns"; "list the file's columns in order under `columns`, or give each a `position` under `map`");
    }
    Ok(names)
}

/// Takes out what only the rows of a file would need, for a command that does without them.
pub fn without_file_columns(sync: &mut SyncSpec) {
    (sync.map, sync.mask, sync.dedupe) = Default::default();
    let op = OpSpec { column: Some(Text("op".into())), ..OpSpec::default() };
    sync.op = (sync.mode == Some(Mode::Changes)).then_some(Short(op));
}
