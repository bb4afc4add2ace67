//! Converts DataFusion's errors to plain messages, with their position in the query.

use arrow::error::ArrowError;
use datafusion_common::{DataFusionError, SchemaError};

use crate::model::schema;
use crate::{Error, ErrorKind, TextPosition, error, plain};

impl From<DataFusionError> for Error {
    #[track_caller]
    fn from(cause: DataFusionError) -> Self {
        tracing::debug!("{cause}");
        let start = cause.diagnostic().and_then(|diagnostic| diagnostic.span).map(|span| span.start);
        let position =
            start.filter(|start| start.line > 0).map(|start| TextPosition { line: start.line, column: start.column });
        let root = cause.iter().next().unwrap_or(&cause).find_root();
        if let Some(ours) = wrapped_error(root) {
            return Self { position: ours.position.or(position), ..ours };
        }
        let error = match root {
            DataFusionError::SchemaError(inner, _) => of_schema(inner),
            DataFusionError::ResourcesExhausted(_) => error!(
                OutOfMemory,
                "the query needs more memory than its budget, for a step that cannot spill.",
                hint = "Filter or select less, or raise the budget with --memory or in the settings."
            ),
            DataFusionError::NotImplemented(text) => Self::new(ErrorKind::Unsupported, plain(text)),
            DataFusionError::IoError(cause) => Self::io("use a temporary file in", &std::env::temp_dir(), cause),
            DataFusionError::ArrowError(inner, _) if matches!(**inner, ArrowError::OffsetOverflowError(_)) => {
                ArrowError::OffsetOverflowError(0).into()
            }
            DataFusionError::Execution(text) if text.contains("Nested table depth limit") => error!(
                OverLimit,
                "the rows do not fit in memory, and a column is nested too deeply to spill.",
                hint = "Leave that column out, or raise the budget with --memory or in the settings."
            ),
            // DataFusion also calls it internal when the arguments fit no form of a function or an operator.
            DataFusionError::Internal(text)
                if !["coerc", "Signature", "requires"].iter().any(|sign| text.contains(sign)) =>
            {
                Self::internal(text)
            }
            other => Self::new(ErrorKind::Invalid, plain(&other.message())),
        };
        Self { position, ..error }
    }
}

fn wrapped_error(cause: &(dyn std::error::Error + 'static)) -> Option<Error> {
    if let Some(ours) = cause.downcast_ref::<Error>() {
        return Some(ours.clone());
    }
    match cause.downcast_ref::<std::io::Error>() {
        Some(wrapper) => wrapped_error(wrapper.get_ref()?),
        None => wrapped_error(cause.source()?),
    }
}

fn of_schema(cause: &SchemaError) -> Error {
    match cause {
        SchemaError::FieldNotFound { field, valid_fields } => {
            let unknown = schema::find_name(&field.name, valid_fields.iter().map(|known| &*known.name)).err();
            unknown.unwrap_or_else(|| error!(Invalid, "there is no column `{}` here.", field.flat_name()))
        }
        other => Error::new(ErrorKind::Invalid, plain(&other.to_string())),
    }
}

impl From<Error> for DataFusionError {
    fn from(error: Error) -> Self {
        Self::External(Box::new(error))
    }
}
