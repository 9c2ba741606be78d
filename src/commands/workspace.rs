//! A spec bound to a database, live or offline, and ready to be planned.

use std::cell::OnceCell;

use indexmap::IndexMap;
use itertools::Itertools;

use super::{Offline, Options, dry_run::LeftOut, server::Server, sources::Feeds};
use crate::{
    bind::{self, BoundSync, Chosen, Reader},
    db::{Address, Connection, HIDDEN},
    dialect::{Can, Dialect},
    emit::Printer,
    error::{At, Result, bail},
    plan::{self, Context, Form, Frame, Instant, Intent, Program, Settings},
    run::{Approved, Control, Report, Runner, Throttle},
    schema::{Catalog, TableName},
    spec::{Document, Spec, Variable, Variables},
    sql::{Expr, Node, concat, message, text},
};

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
    pub(super) variables: Variables,
    /// The spec's, with a sync for each table of a whole schema once those are listed.
    pub document: Document,
    pub feeds: Feeds,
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
    /// The command reads no source, so it does without the files.
    pub without_rows: bool,
    /// The SQL is for another program to send.
    pub is_printed: bool,
    /// Rows that are equal on two servers are needed as well.
    pub every_row: bool,
    /// A plan is being saved, or a saved one is run.
    pub is_for_saved_plan: bool,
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
                server.hide_secrets(spec, &variables, &printer);
                (Some(server), printer)
            }
        };
        let frame = Frame {
            settings: session_settings(spec, &printer)?,
            spec_hash: spec.hash(),
            variables: variables_for_log(spec, &variables),
            ..Frame::default()
        };
        let ((catalog, syncs, left_out, feeds), document) = (Default::default(), spec.document.clone());
        Ok(Self { spec, options, server, printer, catalog, syncs, frame, variables, left_out, document, feeds })
    }

    pub fn reader(&self) -> Reader<'_> {
        Reader { dialect: &self.printer.dialect, variables: &self.variables }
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
            .map(|(name, spec)| Chosen {
                path: "syncs".into(),
                name: name.clone(),
                spec,
                shared_masks: Vec::new(),
                outside: None,
            })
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
        let runner = Runner::new(&control, program, &mut server.connection, &mut self.feeds.0);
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
        self.feeds.close().await;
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
