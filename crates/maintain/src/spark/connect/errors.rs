//! Classifies a failed call by what it says about its statement.

use std::error::Error as _;

use deltaglass_core::{Error, Remedy, error, secrets, words};
use deltaglass_table::bucket::{root_cause, tls_fault};
use tonic::{Code, Status};

use super::Cluster;

pub enum Failure {
    /// Spark has run the statement, or tried to, and says that it failed.
    Failed(Error),
    /// The call was turned away, which says nothing of a statement that was sent before it.
    Refused(Error),
    /// The statement may still be running, and another call may reach it.
    Broken(Error),
    /// Spark has no statement of that id in the session.
    NoOperation(Error),
    NoSession(Error),
}

impl Failure {
    pub fn of(status: &Status, cluster: &Cluster) -> Self {
        let spark_message = spark_message(status, cluster);
        // Only Spark's own errors come with details.
        if status.code() == Code::Internal && !status.details().is_empty() {
            let unknown = error!(
                Unreachable,
                "{cluster} no longer knows the run ({spark_message}).",
                hint = "The cluster may have been restarted."
            );
            return match spark_message.strip_prefix('[').and_then(|rest| rest.split(']').next()).unwrap_or_default() {
                // The second code means that a call which seemed lost has arrived after all.
                "INVALID_CURSOR.DISCONNECTED" | "INVALID_HANDLE.OPERATION_ALREADY_EXISTS" => {
                    Self::Broken(no_answer(cluster, &spark_message))
                }
                "INVALID_HANDLE.OPERATION_NOT_FOUND" => Self::NoOperation(unknown),
                "INVALID_HANDLE.SESSION_NOT_FOUND" => Self::NoSession(unknown),
                code if code.starts_with("INVALID_HANDLE") || code.starts_with("INVALID_CURSOR") => {
                    Self::Refused(unknown)
                }
                _ => Self::Failed(error!(Invalid, "Spark says: {spark_message}.")),
            };
        }
        let refusal = |cause: &str, hint: &str| {
            let error = error!(Denied, "{cluster} {cause} ({spark_message}).", hint = "{hint}");
            Self::Refused(error.with_remedy(Remedy::ChooseCluster))
        };
        match status.code() {
            Code::Unauthenticated => refusal("does not accept the login", "Give a valid token, as with `/;token=T`."),
            Code::PermissionDenied => {
                refusal("denies it", "Check the token, and ask for permission to attach to the cluster.")
            }
            Code::Unimplemented => refusal("lacks a call", "It needs Spark Connect from Spark 3.5 or later."),
            Code::InvalidArgument | Code::NotFound | Code::FailedPrecondition => {
                refusal("refuses it", "Check that the cluster is running, and on Databricks its id.")
            }
            _ => Self::Broken(no_answer(cluster, &spark_message)),
        }
    }
}

pub fn no_answer(cluster: &Cluster, cause: &str) -> Error {
    let error = tls_fault(&cluster.to_string(), cause).unwrap_or_else(|| {
        error!(
            Unreachable,
            "{cluster} does not answer ({cause}).",
            hint = "Check that Spark Connect is running there, and the URL's port and use_ssl."
        )
    });
    error.with_remedy(Remedy::ChooseCluster)
}

/// Returns Spark's message without the plan, the query and the stack trace that follow it.
fn spark_message(status: &Status, cluster: &Cluster) -> String {
    let text = status.source().map_or_else(|| status.message().to_owned(), root_cause);
    let text = secrets::redact_known(&text, cluster.parameter("token").as_slice());
    let ends = [";\n", "\n== SQL", "\n\n== SQL", "JVM stacktrace", "\n\tat "];
    let end = ends.iter().filter_map(|end| text.find(end)).min().unwrap_or(text.len());
    let line = text[..end].split_whitespace().collect::<Vec<_>>().join(" ");
    words::printable(&words::clipped(line.trim_end_matches(['.', ';']), 800)).into_owned()
}
