//! The keys of a field's metadata in the schema.

pub use super::text_types::DECLARED_TYPE;

pub const COMMENT: &str = "comment";
pub const DEFAULT: &str = "CURRENT_DEFAULT";
pub const GENERATION: &str = "delta.generationExpression";
pub const INVARIANT: &str = "delta.invariants";
pub const IDENTITY_START: &str = "delta.identity.start";
pub const IDENTITY_STEP: &str = "delta.identity.step";
pub const IDENTITY_ALLOWS_INSERTS: &str = "delta.identity.allowExplicitInsert";
pub const HIGH_WATER_MARK: &str = "delta.identity.highWaterMark";
pub const COLUMN_ID: &str = "delta.columnMapping.id";
pub const PHYSICAL_NAME: &str = "delta.columnMapping.physicalName";
pub const TYPE_CHANGES: &str = "delta.typeChanges";
