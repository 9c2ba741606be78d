//! What an engine can do and how it spells things, read from the files in `dialects/`.

mod lexicon;

use std::collections::HashMap;

use include_dir::{Dir, include_dir};
use indexmap::IndexMap;
use serde::Deserialize;
use serde_yaml::Value;

pub use lexicon::Lexicon;

use crate::error::{Error, Result};

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/dialects");
const BASE: &str = "standard";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Can {
    /// `ALTER TABLE t ADD COLUMN IF NOT EXISTS c int`
    AddColumnIfMissing,
    /// `TRUE` is not the number 1.
    Booleans,
    /// `c COLLATE utf8mb4_0900_bin` compares bytes without copying them.
    ByteCollation,
    /// `Orders` and `orders` can be two tables.
    CaseSensitiveTableNames,
    /// `CAST(x AS FLOAT)`
    CastToFloat,
    /// A foreign key is checked after each row, not after the statement.
    ChecksKeysRowByRow,
    /// `'' IS NULL`
    EmptyTextIsNull,
    /// A column can hold values that are not of its declared type.
    FlexibleTypes,
    /// `FROM a STRAIGHT_JOIN b`
    ForcedJoinOrder,
    /// `FROM a FULL JOIN b`
    FullJoin,
    /// A join without an index takes linear time.
    HashJoins,
    /// `CREATE TABLE t (c int, KEY (c))`
    InlineIndexes,
    /// `pg_input_is_valid('x', 'uuid')`
    InputValidation,
    /// A JSON column is text with `CHECK (json_valid(c))`.
    JsonIsText,
    /// `'a' = 'A'` or `'a' = 'a '` can hold in any text column.
    LooseTextEquality,
    /// `MERGE … WHEN MATCHED AND … THEN`, several times.
    MergeConditions,
    /// The optimizer hashes a join only when it sees no index: `ON t.id + 0 = s.id + 0`.
    NeedsHashJoinHint,
    /// Several connections compare faster than one.
    ParallelConnections,
    /// `CREATE PROCEDURE`
    Procedures,
    /// The catalog shows a text default as `'abc'`, not as `abc`.
    QuotedCatalogDefaults,
    /// `WITH RECURSIVE`
    RecursiveQueries,
    /// `WITH RECURSIVE r AS (… UNION …)`, without ALL.
    RecursiveUnion,
    /// `SHOW REPLICA STATUS`
    ReplicaStatus,
    /// One statement can name a temporary table twice.
    ReopensTemporaryTables,
    /// `SELECT rowid FROM t`
    RowIds,
    /// An index serves `(a, b) > (1, 2)`, and not the same spelled out with OR.
    RowRanges,
    /// A whole scan costs less than reading ranges through any index but the primary key.
    SlowIndexRanges,
    /// An expression can raise an error.
    SingleStatementGuards,
    /// `now()` stands still during a transaction.
    StableNow,
    /// All statements of a transaction see the same rows.
    StableReads,
    /// `CREATE TEMPORARY TABLE`
    TemporaryTables,
    /// A value can be kept from one statement to the next.
    Variables,
    /// `ROW_NUMBER() OVER (…)`
    WindowFunctions,
    /// `'0000-00-00'`
    ZeroDates,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged)]
enum Support {
    Always(bool),
    Since(String),
}

/// How a literal is written when it holds characters that a host or a session mode would misread.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Escapes {
    Hex,
    Backslash,
    Char,
    Chr,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fold {
    Lower,
    Upper,
}

/// Server error codes, by what the runner does about them.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ErrorCodes {
    pub retry: Vec<String>,
    pub denied: Vec<String>,
    pub lost: Vec<String>,
    pub busy: Vec<String>,
    pub duplicate: Vec<String>,
}

type Settings = IndexMap<String, Option<String>>;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Dialect {
    pub title: String,
    pub lexicon: Lexicon,
    pub quote: char,
    pub escapes: Escapes,
    /// What happens to an unquoted name.
    pub fold: Option<Fold>,
    pub oldest: String,
    pub longest_name: usize,
    /// The template that reads the catalog. A dialect without one is offline only.
    pub catalog: Option<String>,
    /// The template that wraps steps into a script.
    pub script: String,
    can: HashMap<Can, Support>,
    pub templates: HashMap<String, String>,
    pub types: HashMap<String, String>,
    settings: Settings,
    settings_for: HashMap<String, Settings>,
    pub errors: ErrorCodes,
    spell: HashMap<String, Option<String>>,
    /// `None` stands for every supported version.
    #[serde(skip)]
    pub version: Option<String>,
}

impl Dialect {
    pub fn names() -> impl Iterator<Item = &'static str> {
        FILES.files().filter_map(|file| file.path().file_stem()?.to_str()).filter(|name| *name != BASE)
    }

    pub fn load(name: &str, version: Option<&str>) -> Result<Self> {
        let name = name.to_lowercase();
        if !Self::names().any(|known| known == name) {
            return Err(Error::invalid(format!("unknown dialect `{name}`")).suggest(&name, Self::names()));
        }
        let mut dialect: Self = serde_yaml::from_value(read(&name)).expect("the dialect files are valid");
        if let Some(version) = version {
            if numbers(version).is_empty() {
                return Err(Error::invalid(format!("`{version}` is not a version such as {}", dialect.oldest)));
            }
            if numbers(version) < numbers(&dialect.oldest) {
                return Err(Error::invalid(format!(
                    "{} {version} is too old: rowsync needs {} or later",
                    dialect.title, dialect.oldest
                )));
            }
        }
        dialect.version = version.map(str::to_owned);
        Ok(dialect)
    }

    pub fn can(&self, capability: Can) -> bool {
        match self.can.get(&capability) {
            Some(Support::Always(can)) => *can,
            Some(Support::Since(first)) => {
                self.version.as_ref().is_some_and(|version| numbers(version) >= numbers(first))
            }
            None => false,
        }
    }

    /// Fails, naming the version that is needed, unless the server has the capability.
    pub fn require(&self, capability: Can, feature: &str) -> Result<()> {
        let title = &self.title;
        match (self.can.get(&capability), &self.version) {
            _ if self.can(capability) => Ok(()),
            (Some(Support::Since(first)), Some(version)) => {
                Err(Error::invalid(format!("{feature} needs {title} {first} or later, and this is {version}")))
            }
            (Some(Support::Since(first)), None) => {
                Err(Error::invalid(format!("{feature} needs {title} {first} or later"))
                    .help(format!("name your server's version, as in --server-version {first}")))
            }
            _ => Err(Error::invalid(format!("{feature} is not available on {title}"))),
        }
    }

    pub fn try_spell(&self, name: &str, arguments: &[&str]) -> Option<String> {
        self.spell.get(name)?.as_deref().map(|spelling| fill(spelling, arguments))
    }

    pub fn spell(&self, name: &str, arguments: &[&str]) -> String {
        self.try_spell(name, arguments).unwrap_or_else(|| panic!("{} has no spelling for {name}", self.title))
    }

    /// Applies a conversion that some engines do not need.
    pub fn convert(&self, name: &str, arguments: &[&str]) -> String {
        self.try_spell(name, arguments).unwrap_or_else(|| arguments[0].to_owned())
    }

    pub fn spells(&self, name: &str) -> bool {
        self.spell.get(name).is_some_and(Option::is_some)
    }

    /// The session variables for a `purpose`, or those that every run sets.
    pub fn settings(&self, purpose: Option<&str>, arguments: &[&str]) -> Vec<(String, String)> {
        let settings = purpose.map_or(Some(&self.settings), |purpose| self.settings_for.get(purpose));
        settings
            .into_iter()
            .flatten()
            .filter_map(|(name, value)| Some((name.clone(), fill(value.as_ref()?, arguments))))
            .collect()
    }

    /// The name that the server makes of an unquoted one.
    pub fn fold(&self, name: &str) -> String {
        match self.fold {
            Some(Fold::Lower) => name.to_ascii_lowercase(),
            Some(Fold::Upper) => name.to_uppercase(),
            None => name.to_owned(),
        }
    }
}

/// One pass, so that a marker inside an argument stays as it is.
pub fn fill(spelling: &str, arguments: &[&str]) -> String {
    let mut filled = String::new();
    let mut rest = spelling;
    while let Some(start) = rest.find('<') {
        filled.push_str(&rest[..start]);
        let (text, length) = match rest.as_bytes()[start..] {
            [_, digit @ b'1'..=b'9', b'>', ..] => (arguments[usize::from(digit - b'1')], 3),
            _ => ("<", 1),
        };
        filled.push_str(text);
        rest = &rest[start + length..];
    }
    filled + rest
}

fn numbers(version: &str) -> Vec<u32> {
    version.split(|c: char| !c.is_ascii_digit()).map_while(|part| part.parse().ok()).collect()
}

fn read(name: &str) -> Value {
    let file = FILES.get_file(format!("{name}.yaml")).expect("a dialect extends one that exists");
    let mut own: Value = serde_yaml::from_slice(file.contents()).expect("the dialect files are valid");
    match own.as_mapping_mut().and_then(|keys| keys.remove("extends")) {
        Some(Value::String(parent)) => overlay(read(&parent), own),
        _ => own,
    }
}

fn overlay(base: Value, own: Value) -> Value {
    match (base, own) {
        (Value::Mapping(mut base), Value::Mapping(own)) => {
            for (key, value) in own {
                let slot = base.entry(key).or_insert(Value::Null);
                *slot = overlay(std::mem::take(slot), value);
            }
            Value::Mapping(base)
        }
        (_, own) => own,
    }
}

/// The version number in what a server says about itself.
pub fn text_version(text: &str) -> Option<&str> {
    text.split(|c: char| !c.is_ascii_digit() && c != '.').find(|word| word.starts_with(|c: char| c.is_ascii_digit()))
}
