//! The keys of a spec. These comments become the descriptions in the JSON Schema.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::values::{Limit, List, Lookback, Period, Scalar, Short, Shorthand, Text};

/// A rowsync spec: which tables follow which, and how.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, expecting = "a mapping with `syncs`")]
pub struct Document {
    /// The database, unless --url is given. `${NAME}` reads --var, vars, then the environment.
    pub url: Option<Text>,
    /// The server of every source that names no other.
    pub source_url: Option<Text>,
    /// Values for `:name` in SQL fragments and for `${name}` in the URL and in table names.
    pub vars: IndexMap<String, Scalar>,
    /// Sync keys for every sync that lacks its own.
    pub defaults: Option<SyncSpec>,
    /// Statements that run before the transaction.
    pub pre_sql: List<Text>,
    /// Statements that run after the commit.
    pub post_sql: List<Text>,
    /// Session variables to set for the run.
    pub settings: IndexMap<String, Scalar>,
    /// The tables to sync.
    pub syncs: List<SyncSpec>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, expecting = "a mapping with `source`, `target` and `mode`")]
pub struct SyncSpec {
    /// The name in reports and for --only. Default: the target table's name.
    pub name: Option<Text>,
    /// The rows to follow.
    pub source: Option<Short<SourceSpec>>,
    /// The server that has the source, if that is not the target's. `${NAME}` works as in `url`.
    pub source_url: Option<Text>,
    /// For `source: schema.*`: the tables to leave out, as names or with `*` and `?`.
    pub except: List<Text>,
    /// The table to change.
    pub target: Option<Short<TargetSpec>>,
    /// What happens to new, known and missing rows.
    pub mode: Option<Mode>,
    /// The target columns that match rows. Default: the primary key.
    pub key: Option<List<Text>>,
    /// Copy only these columns, besides the key and `map`.
    pub columns: Option<List<Text>>,
    /// Columns to leave alone, on either side.
    pub exclude: List<Text>,
    /// For a target column: a source column, an SQL expression or a typed field.
    pub map: IndexMap<String, Short<FieldSpec>>,
    /// For a source column: an SQL expression that replaces its value. Under `defaults`, it holds for each source that has the column.
    pub mask: IndexMap<String, Text>,
    /// Named SQL conditions that must hold after the writes, or the run is refused.
    pub assert: IndexMap<String, Text>,
    /// The columns that decide whether a row differs.
    pub compare: Option<List<Text>>,
    /// The columns that an update writes.
    pub update_columns: Option<List<Text>>,
    /// The changes to write; the others count as skipped.
    pub apply: Option<List<Operation>>,
    /// An ORDER BY over source columns. The first row of each key wins.
    pub dedupe: Option<List<Text>>,
    /// Whether a delete removes the row or marks it.
    pub deletes: Option<Deletes>,
    /// Target columns that rowsync maintains.
    pub track: TrackSpec,
    /// For `mode: changes`: the source column that says what to do with each row.
    pub op: Option<Short<OpSpec>>,
    /// A source column that grows when a row changes, so that older rows need no comparing.
    pub watermark: Option<Short<WatermarkSpec>>,
    /// Compare only the keys that triggers have noted since the last run. `rowsync capture install` makes those.
    pub capture: Option<Short<CaptureSpec>>,
    /// Refuse more deletes than this count or percentage.
    pub max_deletes: Option<Limit>,
    /// Refuse more updates than this count or percentage.
    pub max_updates: Option<Limit>,
    /// Refuse a source with fewer rows.
    pub min_source_rows: Option<u64>,
    /// What to do when a foreign key forbids a delete.
    pub on_referenced: OnReferenced,
    /// Set rows that do not fit the target aside, instead of failing.
    pub reject: Option<RejectSpec>,
    /// What to do with a source column that the target lacks.
    pub new_columns: NewColumns,
    /// Create the target if it is missing.
    pub create: bool,
    /// The column whose ranges are compared side by side.
    pub split_key: Option<Text>,
    /// Commit after this many changed rows.
    pub commit_every: Option<std::num::NonZeroU64>,
    /// A table that gets a row for each run of this sync.
    pub log: Option<Text>,
    /// What to wait for between commits.
    pub throttle: Option<ThrottleSpec>,
    /// The longest wait for a row or table lock.
    pub lock_timeout: Option<Period>,
    /// The longest time for one statement.
    pub statement_timeout: Option<Period>,
    /// Keep the rows that a run changes, for `rowsync undo`.
    pub backup: Option<Short<BackupSpec>>,
    /// Statements that run before this sync, inside the transaction.
    pub pre_sql: List<Text>,
    /// Statements that run after this sync, inside the transaction.
    pub post_sql: List<Text>,
    /// Optimizer hints for the statements that compare and write, such as PARALLEL(4).
    pub hints: List<Text>,
    /// How to find the changes, unless --strategy is given.
    pub strategy: Option<Strategy>,
    /// Accept a target that cannot roll back, such as a MyISAM table.
    pub allow_non_transactional: bool,
    /// Its position in the spec's own list, once whole schemas have become several syncs.
    #[serde(skip)]
    pub position: Option<usize>,
    /// The `mask` of the whole schema that it comes from.
    #[serde(skip)]
    pub schema_mask: IndexMap<String, Text>,
}

impl SyncSpec {
    pub fn file(&self) -> Option<&Text> {
        self.source.as_ref()?.file.as_ref()
    }

    /// Whether its rows have to be brought to the target's server.
    pub fn has_outside_source(&self) -> bool {
        self.source_url.is_some() || self.file().is_some()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// Insert, update and delete
    Mirror,
    /// Insert and update
    Upsert,
    /// Insert new rows only
    Append,
    /// Insert, and replace known rows whole
    Overwrite,
    /// End up as if cleared and loaded
    Reload,
    /// Do what the source's op column says
    Changes,
    /// Keep every version of each row
    History,
}

impl std::fmt::Display for Mode {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(match self {
            Self::Mirror => "mirror",
            Self::Upsert => "upsert",
            Self::Append => "append",
            Self::Overwrite => "overwrite",
            Self::Reload => "reload",
            Self::Changes => "changes",
            Self::History => "history",
        })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
pub enum Strategy {
    /// Staged for large tables and where a feature needs it, else direct
    #[default]
    Auto,
    /// Each write finds its own rows; needs no right to create tables
    Direct,
    /// Find the changes once, store them in a work table, then write them
    Staged,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    Insert,
    Update,
    Delete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Deletes {
    Hard,
    Soft,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnReferenced {
    #[default]
    Fail,
    Keep,
    Cascade,
    SetNull,
    /// For undo: not even a declared action may touch a child.
    #[serde(skip)]
    Never,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NewColumns {
    #[default]
    Fail,
    Ignore,
    Add,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct SourceSpec {
    /// A table or view, or `schema.*` for each table of a schema.
    pub table: Option<Text>,
    /// Shards, with ranges such as `orders_{00..15}`.
    pub tables: Option<List<Text>>,
    /// Any SELECT.
    pub query: Option<Text>,
    /// A CSV file, relative to the spec, or `-` for standard input. It may end in `.gz`.
    pub file: Option<Text>,
    /// The character between a file's cells. Default: a comma.
    pub delimiter: Option<Text>,
    /// A file's encoding, such as gbk or windows-1252. Default: UTF-8.
    pub encoding: Option<Text>,
    /// How many lines stand above a file's header.
    pub skip_rows: Option<u64>,
    /// Whether a file's first row names its columns. Default: true.
    pub header: Option<bool>,
    /// Whether a whole file ends with a line break, so that one without deletes nothing. Default: true.
    pub final_newline: Option<bool>,
    /// A filter over source columns.
    #[serde(rename = "where")]
    pub filter: Option<Text>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct TargetSpec {
    /// A table.
    pub table: Option<Text>,
    /// Shards, with ranges such as `orders_{00..15}`.
    pub tables: Option<List<Text>>,
    /// An expression over target columns: a row's position in `tables`, from 0.
    pub shard_by: Option<Text>,
    /// The part of the target that this sync owns.
    #[serde(rename = "where")]
    pub scope: Option<Text>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct FieldSpec {
    /// A source column or an SQL expression. Default: the column of the same name.
    pub from: Option<Text>,
    /// A source column by position, from 1.
    pub position: Option<usize>,
    /// The type to read the value as.
    #[serde(rename = "type")]
    pub type_name: Option<Text>,
    /// Cut to this many characters; `char` also pads.
    pub length: Option<std::num::NonZeroU32>,
    /// How a date is written, in strftime notation.
    pub format: Option<Text>,
    /// Texts that mean NULL.
    pub null_if: List<Text>,
    /// The character between a number's groups of three digits.
    pub thousands: Option<Text>,
    /// The character before a number's fraction. Default: a point.
    pub decimal: Option<Text>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, expecting = "a mapping such as {changed_at: COLUMN}")]
pub struct TrackSpec {
    /// Gets the label of the last change.
    pub change_type: Option<Text>,
    /// The values of `change_type`.
    pub labels: Labels,
    /// Gets the time of each insert, update and soft delete.
    pub changed_at: Option<Text>,
    /// Gets the time of the first insert.
    pub created_at: Option<Text>,
    /// Gets the time of a soft delete; NULL while the row is live.
    pub deleted_at: Option<Text>,
    /// Marks a soft delete.
    pub deleted_flag: Option<Short<FlagSpec>>,
    /// For history: when a version opened.
    pub valid_from: Option<Short<ValidFromSpec>>,
    /// For history: when a version closed.
    pub valid_to: Option<Short<ValidToSpec>>,
    /// For history: marks the open version.
    pub is_current: Option<Short<FlagSpec>>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Labels {
    pub insert: Scalar,
    pub update: Scalar,
    pub delete: Scalar,
}

impl Default for Labels {
    fn default() -> Self {
        let [insert, update, delete] = ["Added", "Changed", "Removed"].map(|label| Scalar::Text(label.into()));
        Self { insert, update, delete }
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FlagSpec {
    pub column: Text,
    /// Default: 1.
    // Tools that follow YAML 1.1 rewrite the keys yes and no as true and false.
    #[serde(alias = "true")]
    pub yes: Option<Scalar>,
    /// Default: 0.
    #[serde(alias = "false")]
    pub no: Option<Scalar>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ValidFromSpec {
    pub column: Text,
    /// A source column or an SQL expression that tells the time. Default: the clock.
    pub from: Option<Text>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ValidToSpec {
    pub column: Text,
    /// The value while a version is open. Default: NULL.
    pub open: Option<Text>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct OpSpec {
    /// Default: `rowsync_op`, as `plan --into` writes it, or `op`.
    pub column: Option<Text>,
    pub insert: Option<List<Text>>,
    pub update: Option<List<Text>>,
    pub delete: Option<List<Text>>,
    pub ignore: Option<List<Text>>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WatermarkSpec {
    pub column: Text,
    /// How far before the mark to read. A duration, or for a number also an amount. Default: 1h.
    pub lookback: Option<Lookback>,
    /// Read everything again when the last full read is this old.
    pub full_refresh_every: Option<Period>,
    /// `mirror` makes a full refresh delete as well.
    pub full_refresh: Option<Mode>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a mapping such as {into: rejects, max: 1%}")]
pub struct RejectSpec {
    /// The table for rejected rows, created if missing.
    pub into: Text,
    /// Refuse more rejected rows than this count or percentage.
    pub max: Limit,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, expecting = "a mapping such as {pause: 100ms}")]
pub struct ThrottleSpec {
    /// Sleep this long after each commit.
    pub pause: Option<Period>,
    /// Wait while the server runs more statements than this.
    pub max_threads_running: Option<u64>,
    /// Wait while a replica is further behind than this.
    pub max_replica_lag: Option<Period>,
    /// The URLs of the replicas to watch.
    pub replicas: List<Text>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct BackupSpec {
    /// How long to keep the rows of a run. Default: 7d.
    pub keep: Option<Period>,
    #[serde(skip)]
    pub disabled: bool,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct CaptureSpec {
    /// Compare every row again when the last full comparison is this old. Default: 24h.
    pub full_refresh_every: Option<Period>,
    #[serde(skip)]
    pub disabled: bool,
}

macro_rules! shorthand {
    ($($spec:ty => $field:ident),*) => {$(
        impl Shorthand for $spec {
            fn expand(value: Scalar) -> Result<Self, String> {
                Ok(Self { $field: Text(value.to_string()).into(), ..Self::default() })
            }
        }
    )*};
}
shorthand!(SourceSpec => table, TargetSpec => table, FieldSpec => from, FlagSpec => column,
    ValidFromSpec => column, ValidToSpec => column, OpSpec => column, WatermarkSpec => column);

impl Shorthand for BackupSpec {
    fn expand(value: Scalar) -> Result<Self, String> {
        match value {
            Scalar::Bool(enabled) => Ok(Self { keep: None, disabled: !enabled }),
            _ => Err("expected true, false or {keep: 7d}".into()),
        }
    }
}

impl Shorthand for CaptureSpec {
    fn expand(value: Scalar) -> Result<Self, String> {
        match value {
            Scalar::Bool(enabled) => Ok(Self { full_refresh_every: None, disabled: !enabled }),
            _ => Err("expected true, false or {full_refresh_every: 24h}".into()),
        }
    }
}

impl SyncSpec {
    pub(crate) fn enabled_capture(&self) -> Option<&CaptureSpec> {
        self.capture.as_deref().filter(|capture| !capture.disabled)
    }
}
