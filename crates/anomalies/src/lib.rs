//! Finds the commits that look wrong, from a table's own history and the user's rules. Nothing here writes to a table.

mod anomaly;
mod figures;
mod group;
mod incidents;
mod load;
mod report;
pub mod rules;
mod scan;
mod signs;
mod undo;

pub use anomaly::{Anomaly, Bar, Chart, Evidence, Kind, Undo, Unit};
pub use incidents::{Incident, Member, incidents};
pub use report::{Activity, Report, Unread};
pub use scan::{Depth, Scanner};
pub use undo::lost_with;
