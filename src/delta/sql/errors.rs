//! DataFusion's and the parser's errors, in this product's words and with their place in the query.

use deltalake::datafusion::common::{DataFusionError, SchemaError};
use deltalake::datafusion::sql::sqlparser::parser::ParserError;

use crate::delta::{Error, schema};

const OUT_OF_MEMORY: &str = "the query needs more memory than deltaglass allows, for a step that cannot spill";

pub fn read_only() -> Error {
    Error::new(
        "SQL is read-only here: only SELECT, DESCRIBE and EXPLAIN run. Use restore, vacuum or optimize to change a table.",
    )
}

pub fn is_full_hash_join(error: &Error) -> bool {
    error.message.starts_with(OUT_OF_MEMORY) && error.message.contains("HashJoin")
}

impl From<DataFusionError> for Error {
    fn from(cause: DataFusionError) -> Self {
        let start = cause.diagnostic().and_then(|diagnostic| diagnostic.span).map(|span| span.start);
        let position = start.map(|start| (start.line, start.column)).filter(|(line, _)| *line > 0);
        let message = match cause.iter().next().unwrap_or(&cause).find_root() {
            DataFusionError::External(inner) => match inner.downcast_ref::<Self>() {
                Some(ours) => return ours.clone(),
                None => inner.to_string(),
            },
            DataFusionError::SchemaError(inner, _) => match &**inner {
                SchemaError::FieldNotFound { field, valid_fields } => {
                    let unknown = schema::find_name(&field.name, valid_fields.iter().map(|known| &*known.name)).err();
                    unknown.map_or_else(
                        || format!("there is no column `{}` here.", field.flat_name()),
                        |error| error.message,
                    )
                }
                other => other.to_string(),
            },
            DataFusionError::ResourcesExhausted(detail) => format!("{OUT_OF_MEMORY}. Filter or select less. {detail}"),
            other => other.message().into(),
        };
        Self { position, ..Self::new(message) }
    }
}

impl From<ParserError> for Error {
    fn from(cause: ParserError) -> Self {
        let text = match cause {
            ParserError::TokenizerError(text) | ParserError::ParserError(text) => text,
            ParserError::RecursionLimitExceeded => "it is nested more than 50 deep".into(),
        };
        let (text, place) = text.rsplit_once(" at Line: ").unwrap_or((&text, ""));
        let position =
            place.split_once(", Column: ").and_then(|(line, column)| Some((line.parse().ok()?, column.parse().ok()?)));
        Self {
            position,
            ..Self::new(format!("the SQL does not parse. {}.", text.replace("found: EOF", "found the end")))
        }
    }
}
