//! How two versions differ: in files, in definition and in rows.

mod align;
pub mod blame;
pub mod changes;
pub mod definition;
pub mod feed;
pub mod files;
mod fingerprint;
mod in_place;
pub mod key;
mod nearby;
pub mod net;
mod tally;
pub mod view;
mod window;
