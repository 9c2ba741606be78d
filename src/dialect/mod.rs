//! What an engine can do and how it spells things, read from the files in `dialects/` and checked whole.

mod capability;
mod lexicon;
mod pattern;
mod spellings;

use std::{collections::HashMap, time::Duration};

pub use capability::Can;
use include_dir::{Dir, include_dir};
use indexmap::IndexMap;
pub use lexicon::Lexicon;
pub use pattern::{Part, Pattern, Spelling, Strength};
use serde::Deserialize;
use serde_yaml::Value;
pub use spellings::Spellings;

use crate::error::{Error, Result};

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/dialects");
const BASE: &str = "standard";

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
    /// A row lock was not free.
    pub locked: Vec<String>,
    /// The server has tried a CREATE TRIGGER again by itself, after it had succeeded.
    pub made_twice: Vec<String>,
    /// A table's lock did not come in time.
    pub lock_timeout: Vec<String>,
    pub duplicate: Vec<String>,
}

/// The file in `templates/` for each shape of write.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Templates {
    pub insert: String,
    pub update: String,
    pub delete: String,
    pub upsert: Option<String>,
    pub merge: Option<String>,
}

/// The types of the columns that rowsync makes.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OwnTypes {
    pub letter: String,
    pub name: String,
    pub label: String,
    /// Compares exactly.
    pub text: String,
    pub long_text: String,
    pub bytes: String,
    pub number: String,
    pub count: String,
    pub flag: String,
    pub time: String,
    pub local_time: String,
    /// Holds what `new_entry_id` gives.
    pub entry_id: String,
    /// A primary key that the server numbers.
    pub serial: String,
}

/// The types that stand for those of another engine. Numbers in parentheses are added where there are any.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CarriedTypes {
    pub boolean: String,
    pub unsigned_bigint: String,
    /// For a number with more digits than a decimal can have, or with any number of them.
    pub long_number: String,
    /// The most digits of a decimal, and the most of its fraction.
    pub decimal_digits: (u32, u32),
    pub single: String,
    pub bytes: String,
    pub local_time: String,
    pub instant: String,
    pub json: String,
    pub uuid: String,
    /// It has every character, and tells them all apart.
    pub collation: Option<String>,
}

/// Regular expressions that admit only text that the engine then converts without complaint.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Formats {
    pub number: String,
    /// How many digits a decimal can have, where a cast of more fails.
    pub most_digits: Option<i32>,
    pub day: String,
    pub clock: String,
    pub zone: String,
    /// Words for a time before or after all others.
    pub endless_time: Option<String>,
    /// The seconds that have no next one to be rounded up to.
    pub last_second: Option<String>,
    /// The last second that an instant can be in, counted from 1970.
    pub last_instant: Option<u64>,
    /// For a TIME that holds more than a time of day.
    pub duration: Option<String>,
    /// By character set, the texts that it can hold.
    #[serde(default)]
    pub repertoires: HashMap<String, String>,
}

/// What a run locks besides the rows that it changes, in words.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LockedRows {
    pub instead: Option<String>,
    pub by_direct_writes: Option<String>,
}

/// Why a plan needs more session variables than every run sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Transaction,
    ForeignKeys,
    LargeTables,
    Watermark,
    Recursion,
    /// The user's SQL calls GROUP_CONCAT, whose result is cut at a limit.
    LongLists,
    /// The session reads a source for another server.
    Sending,
    /// The session writes what another server or a file has sent.
    Landing,
    LockTimeout,
    StatementTimeout,
}

type Settings = IndexMap<String, Option<String>>;

fn listed(settings: &Settings) -> Vec<(String, String)> {
    settings.iter().filter_map(|(name, value)| Some((name.clone(), value.clone()?))).collect()
}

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
    /// The template for the triggers of `capture`, where there can be any.
    pub capture: Option<String>,
    /// The template that wraps steps into a script.
    pub script: String,
    can: HashMap<Can, Support>,
    pub templates: Templates,
    pub types: HashMap<String, String>,
    settings: Settings,
    settings_for: HashMap<Purpose, Settings>,
    pub errors: ErrorCodes,
    pub own_types: OwnTypes,
    pub carried_types: CarriedTypes,
    pub formats: Formats,
    pub locked_rows: LockedRows,
    pub spell: Spellings,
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
        let mut dialect: Self = serde_yaml::from_value(for_version(read(&name), version))
            .map_err(|cause| Error::invalid(format!("dialects/{name}.yaml is wrong: {cause}")))?;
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

    /// Whether the two name and write their types alike, as MySQL and its relatives do.
    pub fn is_kin(&self, other: &Self) -> bool {
        self.catalog == other.catalog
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

    /// The session variables that every run sets.
    pub fn settings(&self) -> Vec<(String, String)> {
        listed(&self.settings)
    }

    pub fn settings_for(&self, purpose: Purpose) -> Vec<(String, String)> {
        self.settings_for.get(&purpose).map(listed).unwrap_or_default()
    }

    pub fn timeout_settings(&self, purpose: Purpose, timeout: Duration) -> Vec<(String, String)> {
        let seconds = timeout.as_secs_f64().ceil().max(1.0).to_string();
        let milliseconds = timeout.as_millis().max(1).to_string();
        let fill = |value: String| value.replace("<seconds>", &seconds).replace("<milliseconds>", &milliseconds);
        self.settings_for(purpose).into_iter().map(|(name, value)| (name, fill(value))).collect()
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

/// An entry of `versions`.
#[derive(Deserialize)]
struct Versions {
    #[serde(default)]
    from: String,
    before: String,
    #[serde(default)]
    unnamed: bool,
    #[serde(flatten)]
    differences: serde_yaml::Mapping,
}

fn for_version(mut file: Value, version: Option<&str>) -> Value {
    let listed = file.as_mapping_mut().and_then(|keys| keys.remove("versions")).unwrap_or_default();
    let listed: Vec<Versions> = serde_yaml::from_value(listed).expect("the dialect files are valid");
    let applies = |range: &Versions| {
        version
            .map_or(range.unnamed, |version| (numbers(&range.from)..numbers(&range.before)).contains(&numbers(version)))
    };
    listed.into_iter().filter(applies).fold(file, |file, range| overlay(file, range.differences.into()))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_dialect_loads() {
        let titles: Vec<_> = Dialect::names().map(|name| Dialect::load(name, None).unwrap().title).collect();
        assert_eq!(titles.len(), 7);
    }

    #[test]
    fn a_wrong_spelling_stops_a_dialect_from_loading() {
        for (change, complaint) in [
            ("spell: {distinct: null}", "`distinct` is missing"),
            ("spell: {distnict: <a> <> <b>}", "`distnict` is no spelling"),
            ("spell: {distinct: <1> <> <x>}", "<x> is not one of"),
            ("settings_for: {recursoin: {}}", "recursoin"),
        ] {
            let changed = overlay(for_version(read("mysql"), None), serde_yaml::from_str(change).unwrap());
            let error = serde_yaml::from_value::<Dialect>(changed).unwrap_err().to_string();
            assert!(error.contains(complaint), "{error}");
        }
    }

    #[test]
    fn a_spelling_follows_the_version() {
        let skips =
            |version| Dialect::load("oceanbase", version).unwrap().spell.lock_rows.unwrap().text().contains("SKIP");
        let versions = [None, Some("4.2.1.8"), Some("4.2.5"), Some("4.3.3"), Some("4.3.5.3")];
        assert_eq!(versions.map(skips), [false, false, true, false, true]);
    }

    #[test]
    fn a_capability_follows_the_version() {
        let can = |version| Dialect::load("mysql", version).unwrap().can(Can::HashJoins);
        assert_eq!([None, Some("8.0.19"), Some("8.0.20"), Some("9")].map(can), [false, false, true, true]);
    }
}
