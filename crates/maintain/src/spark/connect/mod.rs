//! A client for Spark Connect. It sends SQL, and receives Arrow.

mod cluster;
mod errors;
mod execution;
mod messages;
mod session;

pub use cluster::Cluster;
pub use execution::Execution;
pub use session::Session;
