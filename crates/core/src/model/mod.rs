//! What the protocol's values mean. Nothing here reads a file.

pub mod civil;
pub mod definition;
pub mod field_keys;
pub mod field_path;
pub mod file_size;
pub mod nanos;
pub mod partition;
pub mod protocol;
pub mod quantity;
pub mod row_tracking;
pub mod schema;
pub mod spark_time;
pub mod text;
pub mod text_types;
pub mod time;
pub mod typed_time;
pub mod zone;

pub use definition::Definition;
pub use field_path::FieldPath;
pub use partition::Partition;
pub use protocol::{Effect, Protocol};
pub use quantity::Quantity;
pub use schema::{Column, ColumnType, Schema, same_name};
pub use time::At;
pub use zone::Zone;
