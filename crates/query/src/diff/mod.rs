//! Compares two versions: their files, their definitions and their rows.

pub mod align;
pub mod blame;
pub mod changes;
pub mod compare;
pub mod definition;
pub mod equality;
pub mod feed;
pub mod files;
pub mod fingerprint;
pub mod key;
pub mod key_set;
mod matching;
pub mod pairing;
pub mod predicates;
pub mod row_diff;
pub mod row_history;
mod tracked;
pub mod view;

pub use blame::Blame;
pub use changes::{Changes, NetSum};
pub use equality::Equality;
pub use feed::Feed;
pub use files::FileDiff;
pub use row_diff::NetChange;
pub use view::{ChangeView, Show};
