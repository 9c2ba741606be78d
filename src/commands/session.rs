//! A spec bound to a database, live or offline, and ready to be planned.

use itertools::Itertools;

use super::{Offline, Options};
use crate::{
    bind::{self, BoundSync, Reader},
    dialect::Dialect,
    emit::Sql,
    error::{At, Error, Result, bail},
    plan::{self, Intent, Plan, Settings, Surroundings},
    run::{Address, Connection, Context, Report, Runner, Throttle},
    schema::Catalog,
    spec::{Spec, Variables, read_bytes},
};

const MAX_SCHEMA_BYTES: usize = 64 << 20;

pub struct Server {
    pub address: Address,
    pub connection: Connection,
}

impl Server {
    /// `--url`, else what the spec says, else DATABASE_URL.
    pub async fn connect(given: Option<&str>, in_spec: Option<Result<String>>) -> Result<(Self, Sql)> {
        let address = match (given, in_spec, std::env::var("DATABASE_URL")) {
            (Some(url), ..) => Address::parse(url)?,
            (_, Some(url), _) => url.and_then(|url| Address::parse(&url)).at("url")?,
            (.., Ok(url)) => Address::parse(&url)?,
            _ => return Err(Error::invalid("no database is named").help("pass --url, set `url` in the spec or set DATABASE_URL. `sql` and `check` also work offline, with --dialect")),
        };
        let mut connection = Connection::open(&address).await?;
        let sql = Sql::new(connection.dialect(&address).await?);
        // The catalog is read under the same modes and timeouts as everything else.
        connection.apply(&sql, &sql.dialect.settings(None, &[])).await?;
        Ok((Self { address, connection }, sql))
    }
}

pub struct Session<'a> {
    pub options: &'a Options,
    pub server: Option<Server>,
    pub sql: Sql,
    pub catalog: Catalog,
    pub jobs: Vec<BoundSync>,
    pub surroundings: Surroundings,
    variables: Variables,
}

/// How a session is opened.
#[derive(Default)]
pub struct Opening<'a> {
    pub offline: Option<&'a Offline>,
    pub parameters: &'a [String],
    /// Leave the rows unread, and so the sizes unknown.
    pub without_sizes: bool,
    /// A further table to look up.
    pub also: Option<crate::schema::TableName>,
}

impl<'a> Session<'a> {
    pub async fn open(spec: &Spec, options: &'a Options, opening: Opening<'_>) -> Result<Self> {
        let document = &spec.document;
        let variables = Variables::new(document, &options.vars, opening.parameters)?;
        let offline = opening.offline.filter(|offline| offline.dialect.is_some());
        let (mut server, mut sql) = match offline {
            Some(offline) => (
                None,
                Sql::new(Dialect::load(
                    offline.dialect.as_deref().unwrap_or_default(),
                    offline.server_version.as_deref(),
                )?),
            ),
            None => {
                let (server, sql) =
                    Server::connect(options.url.as_deref(), document.url.as_ref().map(|url| variables.expand(url)))
                        .await?;
                (Some(server), sql)
            }
        };
        let reader = Reader { dialect: &sql.dialect, variables: &variables };
        bind::check_variables(document, &options.vars, reader)?;
        let chosen = bind::choose(document, &options.only, reader)?;
        let surroundings = Surroundings {
            pre_sql: bind::hooks(&document.pre_sql, reader, false).at("pre_sql")?,
            post_sql: bind::hooks(&document.post_sql, reader, false).at("post_sql")?,
            settings: session_settings(spec, &sql)?,
            ..Surroundings::default()
        };
        let mut wanted = bind::wanted(&chosen, reader);
        wanted.tables.extend(opening.also);
        let mut catalog = match (&mut server, offline.and_then(|offline| offline.schema.as_ref())) {
            (Some(server), _) => {
                let mut catalog = Catalog::read(&mut server.connection, &sql, &wanted).await?;
                if !opening.without_sizes && (options.full_refresh || !chosen.iter().all(bind::Chosen::reads_little)) {
                    catalog.measure(&mut server.connection, &sql, &wanted).await?;
                }
                catalog
            }
            (None, Some(file)) => Catalog::from_dump(
                &file.to_string_lossy(),
                &read_bytes(file, MAX_SCHEMA_BYTES)?,
                &sql.dialect,
                &wanted,
            )?,
            (None, None) => Catalog::default(),
        };
        if catalog.origin != crate::schema::Origin::Spec {
            catalog
                .add_ddl(
                    "pre_sql",
                    &surroundings
                        .pre_sql
                        .iter()
                        .filter(|hook| hook.verb == "create")
                        .map(|hook| hook.sql.text(&sql.dialect))
                        .join(";\n"),
                    &sql.dialect,
                )
                .at("pre_sql")?;
        }
        let home = catalog
            .search_path
            .first()
            .filter(|home| !wanted.tables.iter().any(|table| crate::schema::same_name(&table.schema, home)));
        sql.implied_schema = home.cloned().unwrap_or_default();
        let jobs = bind::arrange(
            bind::bind(&chosen, &catalog, Reader { dialect: &sql.dialect, variables: &variables })?,
            &catalog,
        );
        Ok(Self { options, server, sql, catalog, jobs, surroundings, variables })
    }

    pub fn settings(&self, intent: Intent) -> Settings {
        let options = self.options;
        let processors = std::thread::available_parallelism().map_or(2, usize::from).clamp(2, 4);
        // Any other statement may leave a variable or a temporary table that only its own connection has.
        const PLAIN_VERBS: [&str; 7] = ["insert", "update", "delete", "merge", "replace", "truncate", "analyze"];
        let is_plain = self.surroundings.pre_sql.iter().all(|hook| PLAIN_VERBS.contains(&hook.verb.as_str()));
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
            full_refresh: options.full_refresh,
            allow_mass_delete: options.allow_mass_delete,
            owns_transaction: true,
            may_create: true,
            single_statement: false,
            sample_rows: 0,
            into: None,
        }
    }

    pub fn plan(&self, settings: &Settings) -> Result<Plan> {
        plan::plan(&self.sql, &self.catalog, &self.jobs, &self.surroundings, settings)
    }

    /// Replaces the syncs with those that undo their last run.
    pub fn reverse(&mut self, settings: &Settings) -> Result<()> {
        let plan::Undo { syncs, tables, surroundings } = plan::undo(&self.sql, &self.catalog, &self.jobs, settings)?;
        tables.into_iter().for_each(|table| self.catalog.add(table.into()));
        let chosen: Vec<_> = syncs
            .iter()
            .map(|(name, spec, _)| bind::Chosen { path: "syncs".into(), name: name.clone(), spec })
            .collect();
        let mut jobs =
            bind::bind(&chosen, &self.catalog, Reader { dialect: &self.sql.dialect, variables: &self.variables })?;
        for (job, (.., filter)) in jobs.iter_mut().zip(&syncs) {
            job.source.filter = Some(bind::Fragment::trusted(filter.clone()));
        }
        self.jobs = bind::arrange(jobs, &self.catalog);
        self.surroundings = Surroundings { settings: std::mem::take(&mut self.surroundings.settings), ..surroundings };
        Ok(())
    }

    pub fn connection(&mut self) -> &mut Connection {
        &mut self.server.as_mut().expect("only `sql` and `check` work offline").connection
    }

    pub async fn carry_out(&mut self, plan: &Plan, settings: &Settings) -> Result<Report> {
        let throttles =
            self.jobs.iter().map(|job| self.throttle(job).at("throttle").at(&job.path)).collect::<Result<_>>()?;
        let server = self.server.as_mut().expect("only `sql` and `check` work offline");
        let context = Context {
            sql: &self.sql,
            address: &server.address,
            workers: settings.workers,
            wait: self.options.wait.unwrap_or_default(),
            throttles,
            progress: self.options.progress.as_deref(),
            stop: self.options.stop.clone(),
            connection_ids: Default::default(),
            is_committing: Default::default(),
            statement_timeout: self.jobs.iter().filter_map(|job| Some(job.spec.statement_timeout?.0)).max(),
            statement_started: Default::default(),
            is_stopping: Default::default(),
        };
        let runner = Runner::new(&context, plan, &mut server.connection);
        if settings.intent == Intent::Count { runner.count().await } else { runner.run().await }
    }

    fn throttle(&self, job: &BoundSync) -> Result<Throttle> {
        let Some(spec) = &job.spec.throttle else { return Ok(Throttle::default()) };
        let title = &self.sql.dialect.title;
        for (key, is_given, query) in [
            ("max_threads_running", spec.max_threads_running.is_some(), "threads_running"),
            ("max_replica_lag", spec.max_replica_lag.is_some(), "replica_status"),
        ] {
            if is_given && !self.sql.dialect.spells(query) {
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

fn session_settings(spec: &Spec, sql: &Sql) -> Result<Vec<(String, String)>> {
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
    spec.document
        .settings
        .iter()
        .map(|(name, value)| {
            let (path, name) = (format!("settings.{name}"), name.to_lowercase());
            if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
                bail!(path, "the name of a setting holds letters, digits and underscores only");
            }
            if RELIED_ON.contains(&name.as_str()) {
                bail!(path, "rowsync's guarantees rest on `{name}`, so a spec cannot set it");
            }
            Ok((name, sql.literal(value)))
        })
        .collect()
}
