//! A spec bound to a database, live or offline, and ready to be planned.

use std::cell::OnceCell;

use indexmap::IndexMap;
use itertools::Itertools;

use super::{
    Offline, Options,
    dry_run::{self, LeftOut},
    server::Server,
};
use crate::{
    bind::{self, BoundSync, Chosen, Reader},
    db::{Address, Connection, HIDDEN},
    dialect::{Can, Dialect},
    emit::Printer,
    error::{At, Result, bail},
    plan::{self, Context, Form, Frame, Instant, Intent, Program, Settings},
    run::{Approved, Control, Report, Runner, Throttle},
    schema::{Catalog, Origin, TableName, Wanted, same_name},
    spec::{Spec, Variable, Variables, read_bytes},
    sql::{Expr, Node, concat, message, text},
};

const MAX_SCHEMA_BYTES: usize = 64 << 20;

pub struct Workspace<'a> {
    pub spec: &'a Spec,
    pub options: &'a Options,
    pub server: Option<Server>,
    pub printer: Printer,
    pub catalog: Catalog,
    pub syncs: Vec<BoundSync>,
    pub frame: Frame,
    /// What a dry run cannot do.
    pub left_out: Vec<LeftOut>,
    variables: Variables,
}

/// What a command needs of a workspace.
#[derive(Clone, Default)]
pub struct Needs<'a> {
    pub offline: Option<&'a Offline>,
    pub parameters: &'a [String],
    /// Leave the rows unread, and so the sizes unknown.
    pub without_sizes: bool,
    /// A further table to look up.
    pub also: Option<TableName>,
    pub dry_run: bool,
}

fn offline_catalog(offline: &Offline, dialect: &Dialect, wanted: &Wanted) -> Result<Catalog> {
    let Some(file) = &offline.schema else { return Ok(Catalog::default()) };
    Catalog::from_dump(&file.to_string_lossy(), &read_bytes(file, MAX_SCHEMA_BYTES)?, dialect, wanted)
}

impl<'a> Workspace<'a> {
    /// Connected, unless it is offline, but with no sync bound yet.
    pub async fn connect(spec: &'a Spec, options: &'a Options, needs: &Needs<'_>) -> Result<Self> {
        let variables = Variables::new(&spec.document, &options.vars, needs.parameters)?;
        let (server, printer) = match needs.offline {
            Some(Offline { dialect: Some(dialect), server_version, .. }) => {
                (None, Printer::new(Dialect::load(dialect, server_version.as_deref())?))
            }
            _ => {
                let in_spec = spec.document.url.as_ref().map(|url| variables.expand(url));
                let (mut server, printer) = Server::connect(options.url.as_deref(), in_spec).await?;
                for (_, variable) in variables.iter().filter(|(name, _)| spec.is_secret(name)) {
                    let Variable::Value(value) = variable else { continue };
                    server.address.secrets.add(value.to_string(), printer.expr(&value.literal()));
                }
                server.connection.secrets = server.address.secrets.clone();
                (Some(server), printer)
            }
        };
        let frame = Frame {
            settings: session_settings(spec, &printer)?,
            spec_hash: spec.hash(),
            variables: variables_for_log(spec, &variables),
            ..Frame::default()
        };
        let (catalog, syncs) = Default::default();
        Ok(Self { spec, options, server, printer, catalog, syncs, frame, variables, left_out: Vec::new() })
    }

    pub fn reader(&self) -> Reader<'_> {
        Reader { dialect: &self.printer.dialect, variables: &self.variables }
    }

    pub async fn bind(&mut self, needs: Needs<'_>) -> Result<()> {
        let Self { spec, options, server, printer, variables, .. } = self;
        let (document, online) = (&spec.document, Offline::default());
        let offline = needs.offline.unwrap_or(&online);
        let reader = Reader { dialect: &printer.dialect, variables };
        bind::check_variables(document, &options.vars, reader)?;
        let chosen = bind::choose(document, &options.only, reader)?;
        let pre_sql = bind::hooks(&document.pre_sql, reader, false).at("pre_sql")?;
        let mut post_sql = bind::hooks(&document.post_sql, reader, false).at("post_sql")?;

        let mut wanted = bind::wanted(&chosen, reader);
        wanted.tables.extend(needs.also);
        let mut catalog = match server {
            Some(server) => Catalog::read(&mut server.connection, printer, &wanted).await?,
            None => offline_catalog(offline, &printer.dialect, &wanted)?,
        };
        let needs_sizes = !needs.without_sizes && (options.full_refresh || !chosen.iter().all(Chosen::reads_little));
        if let Some(server) = server.as_mut().filter(|_| needs_sizes) {
            catalog.measure(&mut server.connection, printer, &wanted).await?;
        }
        if catalog.origin != Origin::Spec {
            let created =
                pre_sql.iter().filter(|hook| hook.verb == "create").map(|hook| hook.sql.text(&printer.dialect));
            catalog.add_ddl("pre_sql", &{ created }.join(";\n"), &printer.dialect).at("pre_sql")?;
        }
        bind::settle_heirs(&mut catalog, document, reader);

        let mut syncs = bind::bind(&chosen, &catalog, reader)?;
        if options.only.is_empty() {
            bind::check_shared_masks(document, &syncs)?;
        }
        let (mut pre_sql, mut clearing) = bind::split_off_clearing(pre_sql, &syncs, &catalog, reader).at("pre_sql")?;
        if needs.dry_run {
            self.left_out = dry_run::prepare(&mut syncs, [&mut pre_sql, &mut clearing, &mut post_sql])?;
        }
        syncs = bind::arrange(syncs, clearing, &catalog);
        let is_named = |home: &&String| wanted.tables.iter().any(|table| same_name(&table.schema, home));
        printer.home = catalog.search_path.first().filter(|home| !is_named(home)).cloned().unwrap_or_default();
        (self.catalog, self.syncs, self.frame.pre_sql, self.frame.post_sql) = (catalog, syncs, pre_sql, post_sql);
        Ok(())
    }

    /// The variables as they may be shown and stored.
    pub fn shown_variables(&self) -> IndexMap<String, String> {
        let shown = |(name, variable): (&String, &Variable)| match variable {
            Variable::Value(value) if !self.spec.is_secret(name) => (name.clone(), value.to_string()),
            _ => (name.clone(), HIDDEN.into()),
        };
        self.variables.iter().map(shown).collect()
    }

    pub fn settings(&self, intent: Intent) -> Settings {
        let options = self.options;
        let processors = std::thread::available_parallelism().map_or(2, usize::from).clamp(2, 4);
        // Any other statement may leave a variable or a temporary table that only its own connection has.
        const PLAIN_VERBS: [&str; 7] = ["insert", "update", "delete", "merge", "replace", "truncate", "analyze"];
        let is_plain = self
            .frame
            .pre_sql
            .iter()
            .all(|hook| PLAIN_VERBS.contains(&hook.verb.as_str()) && !hook.sql.sees_other_rows);
        let workers = match intent {
            // A script is the same bytes wherever it is printed.
            Intent::Print => options.jobs.map_or(2, usize::from),
            Intent::Run if !is_plain => 1,
            _ => options.jobs.map_or(processors, usize::from),
        };
        Settings {
            intent,
            strategy: options.strategy,
            workers,
            // Where a transaction has a snapshot, one connection needs no ranges.
            shares: workers > 1 || !self.printer.dialect.can(Can::StableReads),
            copies_sources: false,
            full_refresh: options.full_refresh,
            allow_mass_delete: options.allow_mass_delete,
            owns_transaction: true,
            may_create: true,
            names_variables: !options.vars.is_empty(),
            form: Form::Steps,
            rolls_back: false,
            takes_digests: false,
            measures: false,
            sample_rows: 0,
            into: None,
        }
    }

    /// The same with one connection.
    pub fn alone(&self, settings: &Settings) -> Settings {
        let shares = settings.shares && !self.printer.dialect.can(Can::StableReads);
        Settings { workers: 1, shares, ..settings.clone() }
    }

    pub fn context<'s>(&'s self, settings: &'s Settings) -> Context<'s> {
        Context::new(&self.printer.dialect, &self.catalog, &self.syncs, settings, &self.printer.home)
    }

    pub fn compile(&self, settings: &Settings) -> Result<Program> {
        plan::compile(&self.context(settings), &self.frame)
    }

    /// The program of a run. Workers take part only where they can read the same instant as the transaction.
    pub fn compile_run(&self, settings: Settings) -> Result<(Settings, Program)> {
        match self.compile(&settings)? {
            Program { instant: Instant::Lacking, .. } => {
                let alone = Settings { shares: false, ..settings };
                self.compile(&alone).map(|program| (alone, program))
            }
            program => Ok((settings, program)),
        }
    }

    /// Replaces the syncs with those that undo their last run.
    pub fn reverse(&mut self, settings: &Settings) -> Result<()> {
        let plan::Undo { syncs, tables, selector: (column, run), frame } = plan::undo(&self.context(settings))?;
        tables.into_iter().for_each(|table| self.catalog.add(table.into()));
        let chosen = syncs
            .iter()
            .map(|(name, spec)| Chosen { path: "syncs".into(), name: name.clone(), spec, shared_masks: Vec::new() })
            .collect_vec();
        let mut syncs = bind::bind(&chosen, &self.catalog, self.reader())?;
        syncs.iter_mut().for_each(|sync| sync.source.selector = Some((column.clone(), run.clone())));
        self.syncs = bind::arrange(syncs, Vec::new(), &self.catalog);
        self.frame = Frame { settings: std::mem::take(&mut self.frame.settings), ..frame };
        Ok(())
    }

    pub fn connection(&mut self) -> &mut Connection {
        &mut self.server.as_mut().expect("only `sql`, `check` and `compile` work offline").connection
    }

    pub async fn carry_out(&mut self, program: &Program, settings: &Settings, approved: &[Approved]) -> Result<Report> {
        let throttles =
            self.syncs.iter().map(|sync| self.throttle(sync).at("throttle").at(&sync.path)).try_collect()?;
        let server = self.server.as_mut().expect("only `sql`, `check` and `compile` work offline");
        let control = Control {
            printer: &self.printer,
            address: &server.address,
            workers: settings.workers,
            wait: self.options.wait.unwrap_or_default(),
            throttles,
            approved,
            progress: self.options.progress.as_deref(),
            stop: self.options.stop.clone(),
            connection_ids: Default::default(),
            is_committing: Default::default(),
            statement_timeout: self.syncs.iter().filter_map(|sync| Some(sync.spec.statement_timeout?.0)).max(),
            statement_started: Default::default(),
            is_stopping: Default::default(),
        };
        let (copying, compiled) =
            (Settings { copies_sources: true, shares: false, ..settings.clone() }, OnceCell::new());
        let cx = Context::new(&self.printer.dialect, &self.catalog, &self.syncs, &copying, &self.printer.home);
        let compile_copying = || compiled.get_or_init(|| plan::compile(&cx, &self.frame).ok()).as_ref();
        let runner = Runner::new(&control, program, &mut server.connection);
        // A copy would be taken after the digests of whole tables.
        let may_copy = settings.may_create && approved.iter().all(|sync| sync.exact);
        let report = match settings.intent {
            Intent::Count => runner.count().await?,
            _ => runner.run(may_copy.then_some(&compile_copying)).await?,
        };
        Ok(Report { spec_hash: self.spec.hash(), variables: self.shown_variables(), ..report })
    }

    fn throttle(&self, sync: &BoundSync) -> Result<Throttle> {
        let Some(spec) = &sync.spec.throttle else { return Ok(Throttle::default()) };
        let (title, spell) = (&self.printer.dialect.title, &self.printer.dialect.spell);
        for (key, is_given, query) in [
            ("max_threads_running", spec.max_threads_running.is_some(), &spell.threads_running),
            ("max_replica_lag", spec.max_replica_lag.is_some(), &spell.replica_status),
        ] {
            if is_given && query.is_none() {
                bail!(key, "`{key}` is not available on {title}"; "use `pause`");
            }
        }
        if spec.max_replica_lag.is_some() == spec.replicas.is_empty() {
            bail!("replicas", "`max_replica_lag` and `replicas` need each other");
        }
        Ok(Throttle {
            pause: spec.pause.map(|pause| pause.0).unwrap_or_default(),
            max_threads_running: spec.max_threads_running,
            max_replica_lag: spec.max_replica_lag.map(|lag| lag.0),
            replicas: spec
                .replicas
                .iter()
                .map(|url| Address::parse(&self.variables.expand(url)?))
                .collect::<Result<_>>()
                .at("replicas")?,
        })
    }

    pub async fn close(self) {
        if let Some(server) = self.server {
            server.connection.close().await;
        }
    }
}

fn variables_for_log(spec: &Spec, variables: &Variables) -> Option<Expr> {
    let entry = |(name, variable): (&String, &Variable)| {
        let value = match variable {
            _ if spec.is_secret(name) => text(HIDDEN),
            Variable::Value(value) => text(value.to_string()),
            Variable::Open => Node::Parameter(name.clone()).into(),
        };
        message![format!("{name}="), value]
    };
    let entries = variables.iter().map(entry).collect_vec();
    (!entries.is_empty()).then(|| concat(Itertools::intersperse(entries.into_iter(), text(", "))))
}

fn session_settings(spec: &Spec, printer: &Printer) -> Result<Vec<(String, String)>> {
    const RELIED_ON: [&str; 8] = [
        "sql_mode",
        "sql_safe_updates",
        "autocommit",
        "foreign_key_checks",
        "foreign_keys",
        "unique_checks",
        "session_replication_role",
        "character_set_client",
    ];
    let mut settings = Vec::new();
    for (name, value) in &spec.document.settings {
        let (path, name) = (format!("settings.{name}"), name.to_lowercase());
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            bail!(path, "the name of a setting holds letters, digits and underscores only");
        }
        if RELIED_ON.contains(&name.as_str()) {
            bail!(path, "rowsync's guarantees rest on `{name}`, so a spec cannot set it");
        }
        settings.push((name, printer.expr(&value.literal())));
    }
    Ok(settings)
}
