//! Reads one commit.

use std::ops::ControlFlow;

use deltaglass_core::{Error, Progress, Result, Version, uninterrupted};

use super::actions::Actions;
use super::lines;
use super::names::commit_path;
use crate::Store;
use crate::store::Stat;

pub struct CommitFile {
    pub stat: Stat,
    pub actions: Result<Actions>,
}

impl CommitFile {
    /// Fails only if it is interrupted. Damage is reported in `actions`.
    pub fn read(store: &Store, version: Version, progress: &Progress) -> Result<Self> {
        let path = commit_path(version);
        let mut actions = Actions::default();
        let read = lines::each_line(store, &path, 0, progress, |offset, line| {
            actions.push(line, Some(offset)).map(ControlFlow::Continue)
        });
        Ok(match uninterrupted(read)? {
            Ok(stat) if stat.size > 0 => Self { stat, actions: Ok(actions) },
            Ok(stat) => Self { stat, actions: Err(Error::damaged(store.locate(&path), "it is empty")) },
            Err(error) => {
                let stat = uninterrupted(store.stat(&path, progress))?.unwrap_or_default();
                Self { stat: stat.unwrap_or_default(), actions: Err(error) }
            }
        })
    }
}
