//! The one error type: what went wrong, what kind of trouble that is, and what the user can do about it.

mod datafusion;
mod foreign;
mod panics;

use std::path::Path;
use std::{fmt, io};

pub use foreign::plain;
pub use panics::{POOL_THREAD, catch_panic};

use crate::secrets;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// The request itself is wrong, such as a query or an option.
    Invalid,
    Missing,
    /// The system, the table or a setting forbids it.
    Denied,
    /// It may work later, as when a disk is full or a network drive is gone.
    Unavailable,
    /// A bucket, a catalog or a cluster has refused, or has not answered. That says nothing about the table.
    Unreachable,
    Corrupt,
    /// The request is valid, but deltaglass cannot do it.
    Unsupported,
    OverLimit,
    /// A step of a query cannot spill, and does not fit in the memory budget.
    OutOfMemory,
    Internal,
    /// Another writer committed first.
    Conflict,
    Cancelled,
    /// Whoever was reading the output has gone.
    ClosedPipe,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    pub hint: Option<String>,
    /// The position in the user's SQL.
    pub position: Option<TextPosition>,
    pub remedy: Option<Box<Remedy>>,
    /// An internal error's message, without the source location.
    pub internal_cause: Option<Box<str>>,
}

/// What the window can offer to do about an error.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Remedy {
    /// Change the connection to the bucket that this URL is in.
    Connect(String),
    ConnectCatalog,
    ChooseCluster,
    /// Plan the same operation for Spark, which may be able to do it.
    RunOnSpark,
    /// Let logs name files in this bucket or folder.
    AlsoRead(String),
    /// Open this table of the catalog with the user's own cloud credentials.
    UseOwnCredentials(String),
    /// Read the rows of the table in this folder, although its catalog may hold later commits.
    AcceptStale(String),
    /// Plan a repair of the table.
    Repair,
}

/// Lines and columns count from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TextPosition {
    pub line: u64,
    pub column: u64,
}

impl std::error::Error for Error {}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.hint {
            Some(hint) => write!(out, "{} {hint}", self.message),
            None => out.write_str(&self.message),
        }
    }
}

impl Error {
    /// Redacts the passwords and tokens of URLs, so that the error is safe to show anywhere.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = secrets::redact(&message.into()).into();
        Self { kind, message, hint: None, position: None, remedy: None, internal_cause: None }
    }

    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(secrets::redact(&hint.into()).into()), ..self }
    }

    pub fn with_remedy(self, remedy: Remedy) -> Self {
        Self { remedy: Some(Box::new(remedy)), ..self }
    }

    /// Whether the work was cut off from outside. Such an error ends a job, and never counts as a fault of the table.
    pub fn is_interruption(&self) -> bool {
        matches!(self.kind, ErrorKind::Unreachable | ErrorKind::Cancelled)
    }

    pub fn append_hint(self, advice: &str) -> Self {
        let hint = self.hint.as_ref().map_or(advice.to_owned(), |hint| format!("{hint} {advice}"));
        self.with_hint(hint)
    }

    /// Sets the position in the user's SQL, unless the error already has one.
    pub fn at(self, position: TextPosition) -> Self {
        Self { position: self.position.or(Some(position)), ..self }
    }

    /// Says what was being done. The kind and the hint stay.
    pub fn context(self, what: impl fmt::Display) -> Self {
        Self { message: format!("{}: {}", secrets::redact(&what.to_string()), self.message), ..self }
    }

    /// Reports a bug in deltaglass, with the caller's source location.
    #[track_caller]
    pub fn internal(cause: impl fmt::Display) -> Self {
        Self::internal_at(std::panic::Location::caller(), cause)
    }

    fn internal_at(place: &std::panic::Location<'_>, cause: impl fmt::Display) -> Self {
        // A dependency's path starts with the folders of the machine that built it.
        let parts: Vec<&str> = place.file().split(['/', '\\']).collect();
        let source = parts.iter().rposition(|part| *part == "src").unwrap_or(0);
        let file = parts[source.saturating_sub(1)..].join("/");
        tracing::debug!("internal error at {file}:{}: {cause}", place.line());
        let cause = plain(&cause.to_string());
        let error = Self::new(ErrorKind::Internal, format!("internal error at {file}:{}: {cause}", place.line()));
        Self { internal_cause: Some(cause.into()), ..error }
            .with_hint("This is a fault in deltaglass. Run it again with --verbose, and report what it prints.")
    }

    pub fn io(verb: &str, path: &Path, cause: &io::Error) -> Self {
        Self::io_at(verb, path.display(), cause)
    }

    pub fn io_at(verb: &str, place: impl fmt::Display, cause: &io::Error) -> Self {
        foreign::wrapped_error(cause)
            .unwrap_or_else(|| foreign::from_io(cause).context(format_args!("cannot {verb} {place}")))
    }

    pub fn damaged(file: impl fmt::Display, cause: impl fmt::Display) -> Self {
        let cause = cause.to_string();
        Self::new(ErrorKind::Corrupt, format!("{file} is damaged: {}.", cause.trim_end_matches('.')))
            .with_hint("Put it back from a backup, or repair the table.")
            .with_remedy(Remedy::Repair)
    }

    /// Blames the file for an error of the Parquet decoder, which fails or panics on a malformed file.
    pub fn blame_file(self, file: impl fmt::Display) -> Self {
        match self.kind {
            ErrorKind::Internal => {
                let cause = self.internal_cause.as_deref().unwrap_or(&self.message);
                Self::damaged(file, format_args!("it cannot be decoded as Parquet ({})", cause.trim_end_matches('.')))
            }
            ErrorKind::Corrupt if self.hint.is_none() => Self::damaged(file, self.message),
            ErrorKind::Unsupported | ErrorKind::OverLimit => self.context(format_args!("cannot read {file}")),
            _ => self,
        }
    }
}

pub fn absent_as_none<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.kind == ErrorKind::Missing => Ok(None),
        other => other.map(Some),
    }
}

/// Returns an [interruption](Error::is_interruption) as the outer error, and any other outcome inside `Ok`.
pub fn uninterrupted<T>(outcome: Result<T>) -> Result<Result<T>> {
    match outcome {
        Err(error) if error.is_interruption() => Err(error),
        found => Ok(found),
    }
}

/// Builds an [`Error`] from a kind, a message with its arguments, and an optional last argument `hint = "…"`.
#[macro_export]
macro_rules! error {
    ($kind:ident, $($rest:tt)+) => { $crate::error!(@read $kind [] $($rest)+) };
    (@read $kind:ident [$($message:tt)+] , hint = $hint:literal $(,)?) => {
        $crate::error!(@read $kind [$($message)+]).with_hint(format!($hint))
    };
    (@read $kind:ident [$($message:tt)*] $next:tt $($rest:tt)*) => {
        $crate::error!(@read $kind [$($message)* $next] $($rest)*)
    };
    (@read $kind:ident [$($message:tt)+]) => {
        $crate::Error::new($crate::ErrorKind::$kind, format!($($message)+))
    };
}

#[macro_export]
macro_rules! bail {
    ($($error:tt)+) => { return Err($crate::error!($($error)+)) };
}
