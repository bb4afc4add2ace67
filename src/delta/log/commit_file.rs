//! Reads one commit.

use std::ops::ControlFlow;

use super::actions::Actions;
use super::lines;
use super::names::commit_path;
use crate::delta::store::{Stat, Store};
use crate::delta::{Error, Result, Version};

pub struct CommitFile {
    pub stat: Stat,
    pub actions: Result<Actions>,
}

impl CommitFile {
    pub fn read(store: &Store, version: Version) -> Self {
        let path = commit_path(version);
        let mut actions = Actions::default();
        let read = lines::each_line(store, &path, 0, |offset, line| {
            actions.push(line, Some(offset)).map(ControlFlow::Continue)
        });
        match read {
            Ok(stat) if stat.size > 0 => Self { stat, actions: Ok(actions) },
            Ok(stat) => Self { stat, actions: Err(Error::damaged(&store.locate(&path), "it is empty")) },
            Err(error) => Self { stat: store.stat(&path).ok().flatten().unwrap_or_default(), actions: Err(error) },
        }
    }
}
