//! Reads the catalogs that a spec needs, and binds its syncs to them.

use itertools::Itertools;

use super::{
    Needs, Offline, Workspace, dry_run,
    server::Server,
    sources::{Surroundings, without_file_columns},
};
use crate::{
    bind::{self, Chosen, Hook, Reader},
    emit::Printer,
    error::{At, Error, Result},
    schema::{Catalog, Origin, Wanted, same_name},
    spec::{List, SyncSpec, read_bytes},
};

const MAX_SCHEMA_BYTES: usize = 64 << 20;

async fn read_catalog(
    server: Option<&mut Server>,
    offline: Option<&Offline>,
    printer: &Printer,
    wanted: &Wanted,
) -> Result<Catalog> {
    if let Some(Server { connection, has_attached, .. }) = server {
        let mut catalog = Catalog::read(connection, printer, wanted).await?;
        if *has_attached {
            catalog.read_attached(connection, printer, wanted).await?;
        }
        return Ok(catalog);
    }
    let Some(file) = offline.and_then(|offline| offline.schema.as_ref()) else { return Ok(Catalog::default()) };
    Catalog::from_dump(&file.to_string_lossy(), &read_bytes(file, MAX_SCHEMA_BYTES)?, &printer.dialect, wanted)
}

fn is_attach(hook: &Hook) -> bool {
    hook.verb == "attach"
}

/// Refuses a source that rowsync would have to carry, where it is not there to do so.
fn check_reach(sync: &SyncSpec, needs: &Needs, is_offline: bool) -> Result<()> {
    let (key, what) = if sync.file().is_some() { ("source.file", "a file") } else { ("source_url", "another server") };
    if sync.has_outside_source() && needs.is_printed && !needs.without_rows {
        let help = "use `rowsync run`. Or land the rows in a table first, by a spec of its own with `create: true`, and print a sync from that table";
        return Err(Error::invalid(format!("printed SQL runs inside the target's server, and cannot read {what}"))
            .help(help)
            .at(key));
    }
    if sync.source_url.is_some() && is_offline {
        return Err(Error::invalid("a source on another server needs a connection")
            .help("leave out --dialect")
            .at(key));
    }
    Ok(())
}

impl Workspace<'_> {
    /// Attaches the files that pre_sql names, so that their tables are known.
    async fn attach(&mut self) -> Result<()> {
        let hooks = bind::hooks(&self.document.pre_sql, self.reader(), false).at("pre_sql")?;
        let Some(server) = self.server.as_mut().filter(|server| !server.has_attached) else { return Ok(()) };
        for hook in hooks.iter().filter(|hook| is_attach(hook)) {
            server.connection.execute(&hook.sql.text(&self.printer.dialect)).await.at("pre_sql")?;
            server.has_attached = true;
        }
        Ok(())
    }

    /// Puts a sync for each table in the place of one for a whole schema.
    pub async fn list_schemas(&mut self, needs: &Needs<'_>) -> Result<()> {
        self.attach().await?;
        let Self { spec, server, printer, variables, feeds, document, .. } = self;
        let mut syncs = Vec::new();
        for (position, sync) in spec.document.syncs.iter().enumerate() {
            let path = format!("syncs[{position}]");
            let listed = match bind::whole_schema(sync, variables).at(&path)? {
                Some(schema) => {
                    check_reach(sync, needs, server.is_none()).at(&path)?;
                    let wanted = Wanted { schemas: vec![schema.source.clone()], ..Wanted::default() };
                    let catalog = match feeds.server(sync, Surroundings { spec, variables }).await.at(&path)? {
                        Some((_, far)) => Catalog::read(&mut far.connection, &far.printer, &wanted)
                            .await
                            .map_err(|error| far.blame(error))?,
                        None => read_catalog(server.as_mut(), needs.offline, printer, &wanted).await?,
                    };
                    schema.syncs(&catalog, &spec.document, variables).at(&path)?
                }
                None => vec![sync.clone()],
            };
            syncs.extend(listed.into_iter().map(|sync| SyncSpec { position: Some(position), ..sync }));
        }
        syncs.iter_mut().filter(|sync| needs.without_rows && sync.file().is_some()).for_each(without_file_columns);
        if syncs.is_empty() {
            return Err(Error::invalid("`except` leaves no table to sync").at("syncs"));
        }
        document.syncs = List(syncs);
        Ok(())
    }

    pub async fn bind(&mut self, needs: Needs<'_>) -> Result<()> {
        bind::check_variables(&self.spec.document, &self.options.vars, self.reader())?;
        self.list_schemas(&needs).await?;
        let Self { spec, options, server, printer, variables, feeds, document, .. } = self;
        let reader = Reader { dialect: &printer.dialect, variables };
        let mut chosen = bind::choose(document, &options.only, reader)?;
        chosen.iter().try_for_each(|sync| check_reach(sync.spec, &needs, server.is_none()).at(&sync.path))?;
        let mut pre_sql = bind::hooks(&document.pre_sql, reader, false).at("pre_sql")?;
        let mut post_sql = bind::hooks(&document.post_sql, reader, false).at("post_sql")?;
        pre_sql.retain(|hook| needs.is_printed || server.is_none() || !is_attach(hook));

        let mut wanted = bind::wanted(&chosen, reader);
        wanted.tables.extend(needs.also.clone());
        let mut catalog = read_catalog(server.as_mut(), needs.offline, printer, &wanted).await?;
        let needs_sizes = !needs.without_sizes && (options.full_refresh || !chosen.iter().all(Chosen::reads_little));
        if let Some(server) = server.as_mut().filter(|_| needs_sizes) {
            catalog.measure(&mut server.connection, printer, &wanted).await?;
        }
        if let Some(server) = server.as_mut().filter(|_| chosen.iter().any(|sync| sync.spec.source_url.is_some())) {
            catalog.read_collations(&mut server.connection, printer).await?;
        }
        if catalog.origin != Origin::Spec {
            let created =
                pre_sql.iter().filter(|hook| hook.verb == "create").map(|hook| hook.sql.text(&printer.dialect));
            catalog.add_ddl("pre_sql", &{ created }.join(";\n"), &printer.dialect).at("pre_sql")?;
        }
        bind::settle_heirs(&mut catalog, document, reader);
        feeds.bind_servers(&mut chosen, document, Surroundings { spec, variables }).await?;
        feeds.bind_files(&mut chosen, &catalog, reader, spec, &needs)?;

        let mut syncs = bind::bind(&chosen, &catalog, reader)?;
        if options.only.is_empty() && !needs.without_rows {
            bind::check_shared_masks(document, &syncs)?;
        }
        let (mut pre_sql, mut clearing) = bind::split_off_clearing(pre_sql, &syncs, &catalog, reader).at("pre_sql")?;
        if needs.dry_run {
            self.left_out = dry_run::prepare(&mut syncs, [&mut pre_sql, &mut clearing, &mut post_sql])?;
        }
        syncs = bind::arrange(syncs, clearing, &catalog);
        // A hook can change the session or the rows in ways that the digests would not see.
        if !needs.every_row && !needs.without_rows && pre_sql.is_empty() {
            bind::send_only_differences(&mut syncs, &catalog, &printer.dialect);
        }
        let landed = syncs.iter().filter(|sync| sync.source.landing.is_some()).flat_map(|sync| &sync.source.shards);
        catalog.tables.extend(landed.map(|shard| (shard.table.name.clone(), shard.table.clone())));
        let is_named = |home: &&String| wanted.tables.iter().any(|table| same_name(&table.schema, home));
        printer.home = catalog.search_path.first().filter(|home| !is_named(home)).cloned().unwrap_or_default();
        (self.catalog, self.syncs, self.frame.pre_sql, self.frame.post_sql) = (catalog, syncs, pre_sql, post_sql);
        self.prepare_captures(&needs).await
    }
}
