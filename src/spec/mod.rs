//! YAML to a strict `Spec` that can point at its own lines.

mod advice;
mod builder;
mod model;
mod positions;
mod secrets;
mod values;
mod variables;

use std::{
    io::Read,
    path::{Path, PathBuf},
    sync::Arc,
};

use miette::NamedSource;
use serde_yaml::Value;
use sha2::{Digest, Sha256};

pub use builder::{SpecBuilder, SyncBuilder};
pub use model::*;
use positions::Positions;
use secrets::hide_passwords;
pub use values::*;
pub use variables::{Variable, Variables};

use crate::error::{Error, Result};

const MAX_SPEC_BYTES: usize = 4 << 20;
/// Mappings whose keys are the user's own names.
const OPEN_MAPPINGS: [&str; 5] = ["map", "mask", "assert", "vars", "settings"];
/// Keys whose values are rowsync's own words.
const KEYWORD_VALUES: [&str; 7] =
    ["mode", "apply", "deletes", "on_referenced", "new_columns", "full_refresh", "strategy"];

/// A parsed spec file.
#[derive(Clone)]
pub struct Spec {
    pub(crate) document: Document,
    file: Arc<NamedSource<String>>,
    positions: Positions,
    url_passwords: String,
}

impl Spec {
    /// Reads the spec in the file at `path`.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::parse(&path.to_string_lossy(), &read_text(path, MAX_SPEC_BYTES)?)
    }

    /// Parses YAML text. `name` stands for its file in errors, and names the procedure.
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let positions = Positions::scan(&text)?;
        let file = Arc::new(NamedSource::new(name, hide_passwords(&text)));
        let mut spec =
            Self { document: Document::default(), file, positions, url_passwords: secrets::url_passwords(&text) };
        let mut tree: Value = serde_yaml::from_str(&text).map_err(|error| spec.syntax_error(&error))?;
        tree.apply_merge().map_err(|error| spec.syntax_error(&error))?;
        fold_case(&mut tree, "").map_err(|error| spec.locate(error))?;
        apply_defaults(&mut tree);
        spec.document = serde_path_to_error::deserialize(tree).map_err(|error| {
            let path = error.path().to_string();
            spec.locate(advice::explain(&error.inner().to_string(), &path).at(path))
        })?;
        if spec.document.syncs.is_empty() {
            let help = "add `syncs:` with a source, a target and a mode, or let `rowsync init` write a spec";
            return Err(Error::invalid(format!("{name} has no `syncs`")).help(help));
        }
        Ok(spec)
    }

    /// The JSON Schema of a spec file, for editors.
    pub fn json_schema() -> String {
        format!("{:#}\n", schemars::schema_for!(Document).as_value())
    }

    /// The file's name without folder and extension.
    pub(crate) fn stem(&self) -> String {
        Path::new(self.file.name()).file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Where a file is that the spec names.
    pub(crate) fn path_of(&self, file: &str) -> PathBuf {
        Path::new(self.file.name()).with_file_name("").join(file)
    }

    /// Covers the text with its passwords hidden, so the hash reveals nothing about them.
    pub(crate) fn hash(&self) -> String {
        short_hash(self.file.inner(), 12)
    }

    pub(crate) fn whole_hash(&self) -> String {
        short_hash(self.file.inner(), 64)
    }

    /// Whether the value of this variable must not be shown or stored.
    pub(crate) fn is_secret(&self, variable: &str) -> bool {
        let is_from_environment = self.document.vars.get(variable).and_then(Scalar::environment_name).is_some();
        let source_urls = self.document.syncs.iter().flat_map(|sync| &sync.source_url);
        let is_url =
            self.document.url.iter().chain(source_urls).any(|url| url.starts_with(&format!("${{{variable}}}")));
        is_from_environment || is_url || secrets::is_secret(variable, &self.url_passwords)
    }

    /// Attaches the line that the error's path names.
    pub(crate) fn locate(&self, mut error: Error) -> Error {
        error.origin.others =
            std::mem::take(&mut error.origin.others).into_iter().map(|other| self.locate(other)).collect();
        match error.origin.path.as_deref().and_then(|path| self.positions.find(path)) {
            Some(characters) => {
                const LONGEST_SHOWN_LINE: usize = 500;
                let text = self.file.inner();
                let byte = |index| text.char_indices().nth(index).map_or(text.len(), |(byte, _)| byte);
                let line = text[..byte(characters.start)].matches('\n').count();
                if text.lines().skip(line.saturating_sub(1)).take(3).any(|line| line.len() > LONGEST_SHOWN_LINE) {
                    error.message = format!("{}, line {}: {}", self.file.name(), line + 1, error.message);
                    return error;
                }
                error.span = Some((byte(characters.start)..byte(characters.end)).into());
                error.file = Some(self.file.clone());
                error
            }
            None => error,
        }
    }

    fn syntax_error(&self, cause: &serde_yaml::Error) -> Error {
        let mut error = Error::invalid(hide_passwords(&format!("{} is not valid YAML: {cause}", self.file.name())));
        if let Some(place) = cause.location() {
            error.span =
                Some(miette::SourceOffset::from_location(self.file.inner(), place.line(), place.column()).into());
            error.file = Some(self.file.clone());
        }
        error.help("indent with spaces, and quote a value that holds `: `, ` #` or braces, or starts with a quote")
    }
}

/// Reads a UTF-8 file of at most `limit` bytes.
pub(crate) fn read_text(path: &Path, limit: usize) -> Result<String> {
    String::from_utf8(read_bytes(path, limit)?).map_err(|cause| cannot_read(path, cause).help("save the file as UTF-8"))
}

pub(crate) fn read_bytes(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes))
        .map_err(|cause| cannot_read(path, cause))?;
    if bytes.len() > limit {
        return Err(cannot_read(path, format!("it is larger than {} MiB", limit >> 20)));
    }
    Ok(bytes)
}

fn cannot_read(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!("cannot read {}: {cause}", path.display()))
}

pub(crate) fn short_hash(text: &str, digits: usize) -> String {
    Sha256::digest(text).iter().take(digits / 2).map(|byte| format!("{byte:02x}")).collect()
}

/// Lower-cases rowsync's own keys and words, and makes every key text.
fn fold_case(node: &mut Value, key: &str) -> Result<()> {
    match node {
        Value::String(word) if KEYWORD_VALUES.contains(&key) => *word = word.to_lowercase(),
        Value::Sequence(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                fold_case(item, key).map_err(|error| error.at(format!("[{index}]")))?;
            }
        }
        Value::Mapping(mapping) => {
            let is_open = OPEN_MAPPINGS.contains(&key);
            advice::refuse_cut_value(mapping)?;
            for (name, mut value) in std::mem::take(mapping) {
                let name = serde_yaml::from_value::<Text>(name)
                    .map_err(|_| Error::invalid("a key must be a word; quote a value that holds braces"))?
                    .0;
                let name = if is_open { name } else { name.to_lowercase() };
                fold_case(&mut value, if is_open { "" } else { &name }).map_err(|error| error.at(&name))?;
                if mapping.insert(name.clone().into(), value).is_some() {
                    return Err(Error::invalid(format!("`{name}` is given twice")).at(name));
                }
            }
        }
        _ => {}
    }
    Ok(())
}

fn apply_defaults(tree: &mut Value) {
    let mut defaults = tree.get("defaults").and_then(Value::as_mapping).cloned().unwrap_or_default();
    if let Some(url) = tree.get("source_url") {
        defaults.entry("source_url".into()).or_insert_with(|| url.clone());
    }
    let syncs = match tree.get_mut("syncs") {
        Some(Value::Sequence(syncs)) => syncs.as_mut_slice(),
        Some(sync) => std::slice::from_mut(sync),
        None => return,
    };
    for sync in syncs.iter_mut().filter_map(Value::as_mapping_mut) {
        let has_file = sync.get("source").is_some_and(|source| source.get("file").is_some());
        // Masks add up, and only those of a sync's own must find their columns.
        for (key, value) in defaults.iter().filter(|(key, _)| *key != "mask" && !(has_file && *key == "source_url")) {
            sync.entry(key.clone()).or_insert_with(|| value.clone());
        }
    }
}
