//! How two versions differ: in files, in definition and in rows.

mod align;
pub mod blame;
mod cancel;
pub mod changes;
pub mod definition;
pub mod feed;
pub mod files;
mod fingerprint;
pub mod key;
pub mod row_diff;
pub mod view;
