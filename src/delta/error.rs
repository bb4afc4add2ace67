//! The one error type: a sentence for the user, and a kind for the few callers that react to it.

use std::cell::Cell;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::Once;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    Failed,
    NotFound,
    Cancelled,
    /// Another writer committed first.
    Conflict,
    /// Whoever was reading the output has gone.
    ClosedPipe,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    /// Line and column in the user's SQL, from 1.
    pub position: Option<(u64, u64)>,
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self::of(ErrorKind::Failed, message)
    }

    pub fn of(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), position: None }
    }

    pub fn io(verb: &str, path: &Path, cause: &io::Error) -> Self {
        use io::ErrorKind as Io;
        let (kind, advice) = match cause.kind() {
            Io::NotFound => (ErrorKind::NotFound, " Check that it has not been moved or deleted."),
            Io::PermissionDenied | Io::ReadOnlyFilesystem => (ErrorKind::Failed, " Check the folder's permissions."),
            Io::StorageFull | Io::QuotaExceeded => (ErrorKind::Failed, " Free some space and try again."),
            _ => (ErrorKind::Failed, ""),
        };
        Self::of(kind, format!("cannot {verb} {}: {cause}.{advice}", path.display()))
    }

    pub fn damaged(path: &Path, cause: impl std::fmt::Display) -> Self {
        Self::new(format!("{} is damaged: {cause}. Restore it from a backup, or use another version.", path.display()))
    }
}

impl From<io::Error> for Error {
    fn from(cause: io::Error) -> Self {
        let closed = cause.kind() == io::ErrorKind::BrokenPipe;
        Self::of(if closed { ErrorKind::ClosedPipe } else { ErrorKind::Failed }, cause.to_string())
    }
}

impl From<arrow::error::ArrowError> for Error {
    fn from(cause: arrow::error::ArrowError) -> Self {
        match cause {
            arrow::error::ArrowError::IoError(_, cause) => cause.into(),
            other => Self::new(other.to_string()),
        }
    }
}

impl From<parquet::errors::ParquetError> for Error {
    fn from(cause: parquet::errors::ParquetError) -> Self {
        match cause {
            parquet::errors::ParquetError::External(cause) => match cause.downcast::<io::Error>() {
                Ok(cause) => (*cause).into(),
                Err(cause) => Self::new(cause.to_string()),
            },
            other => Self::new(other.to_string()),
        }
    }
}

impl From<serde_json::Error> for Error {
    fn from(cause: serde_json::Error) -> Self {
        io::Error::from(cause).into()
    }
}

impl From<deltalake::DeltaTableError> for Error {
    fn from(cause: deltalake::DeltaTableError) -> Self {
        Self::new(cause.to_string())
    }
}

/// Returns an [`Error`] with a formatted message.
macro_rules! bail {
    ($($message:tt)*) => { return Err($crate::delta::Error::new(format!($($message)*))) };
}
pub(crate) use bail;

thread_local!(static GUARDED: Cell<bool> = const { Cell::new(false) });

/// Turns a panic into an error. The Parquet decoder panics on some damaged files.
pub fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    static QUIET_HOOK: Once = Once::new();
    QUIET_HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !GUARDED.get() {
                report(info);
            }
        }));
    });
    let outer = GUARDED.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    GUARDED.set(outer);
    outcome.unwrap_or_else(|cause| {
        let text = cause.downcast_ref::<String>().map(String::as_str).or(cause.downcast_ref::<&str>().copied());
        Err(Error::new(text.unwrap_or("an internal check failed")))
    })
}
