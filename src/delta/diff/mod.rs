//! How two versions differ: in files, in definition and in rows.

mod align;
pub mod blame;
pub mod changes;
pub mod definition;
pub mod feed;
pub mod files;
mod fingerprint;
pub mod key;
pub mod net;
mod tally;
pub mod view;
