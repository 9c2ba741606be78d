//! The one error type, and the exit code that each kind of error has.

use miette::{Diagnostic, NamedSource, SourceSpan};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, told by what it means for the synced rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorKind {
    /// The database or the connection failed; no synced row changed.
    Failed,
    /// The command or the spec is wrong, or does not fit the tables; nothing ran.
    Invalid,
    /// A guard refused the data; no synced row changed.
    Refused,
    /// Another run holds the target.
    Busy,
    /// Part of the work was committed, or the fate of the commit is unknown.
    Partial,
}

impl ErrorKind {
    /// The word for it in `--json` and in the log.
    pub fn status(self) -> &'static str {
        match self {
            Self::Failed => "failed",
            Self::Invalid => "invalid",
            Self::Refused => "refused",
            Self::Busy => "busy",
            Self::Partial => "partial",
        }
    }

    pub fn exit_code(self) -> u8 {
        match self {
            Self::Failed => 1,
            Self::Invalid => 2,
            Self::Refused => 3,
            Self::Busy => 5,
            Self::Partial => 6,
        }
    }
}

/// An error with its cause, its place in the spec and what to do. `miette` prints all three.
#[derive(Debug, thiserror::Error, Diagnostic)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    #[help]
    pub help: Option<String>,
    #[source_code]
    pub(crate) file: Option<std::sync::Arc<NamedSource<String>>>,
    #[label]
    pub(crate) span: Option<SourceSpan>,
    pub(crate) origin: Box<Origin>,
}

#[derive(Debug, Default)]
pub(crate) struct Origin {
    /// A path in the spec, such as `syncs[0].key`.
    pub path: Option<String>,
    /// The server's error number or SQLSTATE.
    pub code: Option<String>,
    pub connection_lost: bool,
    /// Further problems that were found together with this one.
    pub others: Vec<Error>,
}

impl Error {
    /// An error without advice or a place in the spec.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), help: None, file: None, span: None, origin: Box::default() }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    pub(crate) fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Without all that stands between the first quote and the last, where a server shows the value that it refuses.
    pub(crate) fn without_quoted(mut self) -> Self {
        let is_quote = |c| ['"', '\''].contains(&c);
        if let Some((first, last)) = self.message.find(is_quote).zip(self.message.rfind(is_quote)) {
            self.message.replace_range(first..=last, "\"…\"");
        }
        self
    }

    /// Whether the server gave one of these error codes.
    pub(crate) fn has_code_in(&self, codes: &[String]) -> bool {
        self.origin.code.as_ref().is_some_and(|code| codes.contains(code))
    }

    /// Puts `parent` in front of the spec path, so that a path is built from the inside out.
    pub(crate) fn at(mut self, parent: impl AsRef<str>) -> Self {
        let parent = parent.as_ref();
        self.origin.path = Some(match self.origin.path.take() {
            Some(inner) if inner.starts_with('[') => format!("{parent}{inner}"),
            Some(inner) => format!("{parent}.{inner}"),
            None => parent.to_owned(),
        });
        self
    }

    /// Suggests the nearest of `known`, or lists them when none is near.
    pub(crate) fn suggest<'a>(self, typed: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        const LISTED: usize = 20;
        let known: Vec<_> = known.into_iter().collect();
        let typed = typed.to_lowercase();
        let likeness = |name: &str| strsim::jaro_winkler(&typed, &name.to_lowercase());
        match known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
            Some(nearest) if likeness(nearest) > 0.78 => self.help(format!("did you mean `{nearest}`?")),
            Some(_) => {
                let more = if known.len() > LISTED { ", …" } else { "" };
                self.help(format!("use one of: {}{more}", known[..known.len().min(LISTED)].join(", ")))
            }
            None => self,
        }
    }

    /// Fails with all of `errors`, if there are any.
    pub(crate) fn all(mut errors: Vec<Error>) -> Result<()> {
        if errors.is_empty() {
            return Ok(());
        }
        let mut first = errors.remove(0);
        first.origin.others.extend(errors);
        Err(first)
    }

    /// Further problems that were found together with this one.
    pub fn others(&self) -> &[Error] {
        &self.origin.others
    }
}

pub(crate) trait At<T> {
    fn at(self, parent: impl AsRef<str>) -> Result<T>;
}

impl<T> At<T> for Result<T> {
    fn at(self, parent: impl AsRef<str>) -> Result<T> {
        self.map_err(|error| error.at(parent))
    }
}

/// Returns an error about the spec key `$path`, with advice after a semicolon.
macro_rules! bail {
    ($path:expr, $message:literal $(; $help:literal)?) => {
        return Err($crate::error::Error::invalid(format!($message))$(.help(format!($help)))?.at($path))
    };
}
pub(crate) use bail;
