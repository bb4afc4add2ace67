//! Copies a table's whole folder as it is, faults and all, so that a plan can be tried there first.

use deltaglass_core::words::{self, count};
use deltaglass_core::{Progress, Result, absent_as_none, bail};
use deltaglass_table::Store;
use deltaglass_table::log::folder::{self, LogFile};
use deltaglass_table::store::{self, EntryKind, Stat};

use super::INTENT;
use super::destination::{self, Destination, copy_all};
use crate::{Intent, Outcome, Permit, Plan, Subject, Summary};

pub struct ExactCopy {
    pub files: usize,
    pub bytes: u64,
    source: Store,
    store: Store,
}

struct Contents {
    log: Vec<LogFile>,
    others: Vec<(String, Stat)>,
}

impl Contents {
    /// The log is listed first, so that every file that it names is there to be listed.
    fn of(source: &Store, progress: &Progress) -> Result<Self> {
        let log = absent_as_none(folder::list(source, progress))?.unwrap_or_default();
        let mut others = Vec::new();
        source.fresh_listing(progress)?.walk(|folder, entries| {
            for entry in entries.iter().filter(|entry| entry.kind != EntryKind::Folder) {
                let path = store::join(folder, &entry.name);
                if source.locate(&path).as_path().is_some_and(|full| entry.kind == EntryKind::Link && full.is_dir()) {
                    bail!(
                        Unsupported,
                        "{} is a link to a folder.",
                        source.locate(&path),
                        hint = "Clone the history instead."
                    );
                }
                let stat = if entry.kind == EntryKind::Link { source.stat(&path, progress)? } else { entry.stat() };
                others.extend(stat.map(|stat| (path, stat)));
            }
            Ok(())
        })?;
        Ok(Self { log, others })
    }

    fn bytes(&self) -> u64 {
        self.log.iter().map(|file| file.stat.size).chain(self.others.iter().map(|(_, stat)| stat.size)).sum()
    }
}

impl ExactCopy {
    /// `store` is the destination.
    pub fn plan(source: &Store, store: Store, progress: &Progress) -> Result<Self> {
        destination::check(source, &store, progress)?;
        if source.follows_catalog() {
            bail!(
                Unsupported,
                "its catalog decides which commits count, so its folder is not the table.",
                hint = "Clone its history instead."
            );
        }
        let source = source.without_overlay();
        let contents = Contents::of(&source, progress)?;
        destination::check_room(&store, contents.bytes())?;
        Ok(Self { files: contents.log.len() + contents.others.len(), bytes: contents.bytes(), source, store })
    }
}

impl Plan for ExactCopy {
    fn subject(&self) -> Subject<'_> {
        Subject::New(&self.store)
    }

    fn intent(&self) -> Intent {
        INTENT
    }

    fn summary(&self) -> Summary {
        Summary {
            headline: format!(
                "The whole folder will be copied as it is: {}, {}.",
                count(self.files, "file"),
                words::bytes(self.bytes)
            ),
            figures: vec![("Source", self.source.address().to_string())],
            notes: vec![
                "The copy is for trying things out. It has the table's own id, so no stream should read it.".into(),
            ],
            ..Summary::default()
        }
    }

    fn has_work(&self) -> bool {
        true
    }

    fn write(&self, _: Permit, progress: &Progress) -> Result<Outcome> {
        let contents = Contents::of(&self.source, progress)?;
        let destination = Destination::claim(&self.store, contents.bytes(), progress)?;
        progress.begin("Copying files", contents.bytes());
        let copy = |(path, stat): &(String, Stat)| {
            let stored = self.source.open_sized(path, Some(stat.size), progress)?;
            destination.files.own(path);
            // A vacuum goes by these times.
            self.store.copy_in(&stored, path, Some(stat.modified), progress)
        };
        copy_all(contents.others, self.source.is_remote() || self.store.is_remote(), |(_, stat)| stat.size, copy)?;
        let warning = destination.publish_files(&self.source, contents.log, progress)?;
        let message = format!("Copied the folder to {}.", self.store.root());
        Ok(Outcome { message, warnings: warning.into_iter().collect(), ..Outcome::default() })
    }
}
