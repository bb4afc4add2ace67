//! One open table: the cursor that drives every tab, and each tab's state.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, channel};

use super::changes::ChangesTab;
use super::files::FilesTab;
use super::inspector::Inspector;
use super::log::LogTab;
use super::opening::Aim;
use super::outline::TableTab;
use super::overview::{History, Overview};
use super::rows::RowsTab;
use super::sheet::Sheet;
use super::sql::SqlTab;
use super::storage::StorageTab;
use super::task::{Jobs, Same, Task};
use super::{Command, Selection, Tab};
use crate::delta::availability::{Availability, State};
use crate::delta::log::Step;
use crate::delta::table::Update;
use crate::delta::time::At;
use crate::delta::watch::Watch;
use crate::delta::{Error, Progress, Result, Snapshot, Table, Version};

/// The selected version, and the one that it is compared with.
#[derive(Clone)]
pub struct Cursor {
    pub table: Arc<Table>,
    pub step: Step,
    pub pinned_base: Option<Step>,
    /// How often the user, and not a new commit, has moved it.
    pub moves: u64,
    pub availability: Arc<Availability>,
    /// Goes up whenever data files may have come or gone.
    pub disk_looks: u64,
    pub jobs: Jobs,
}

impl Cursor {
    pub fn version(&self) -> Version {
        self.table.version(self.step)
    }

    pub fn is_latest(&self) -> bool {
        self.step == self.table.last_step()
    }

    pub fn base(&self) -> Option<Step> {
        self.pinned_base.or_else(|| self.table.index.parent(self.step))
    }

    pub fn state(&self, step: Step) -> State {
        self.availability.state(&self.table, step)
    }

    pub fn snapshot(&self) -> Result<Snapshot> {
        self.table.snapshot(self.step)
    }

    pub fn base_snapshot(&self) -> Result<Option<Snapshot>> {
        self.base().map(|step| self.table.snapshot(step)).transpose()
    }
}

/// Follows the log on a thread of its own, until it is dropped.
struct Follower {
    updates: Receiver<Result<Update>>,
    stop: Progress,
    wants_reload: Arc<AtomicBool>,
}

impl Follower {
    fn new(table: Arc<Table>, jobs: Jobs) -> Self {
        let ((sender, updates), stop) = (channel(), Progress::default());
        let progress = stop.clone();
        let wants_reload = Arc::<AtomicBool>::default();
        let request = wants_reload.clone();
        std::thread::spawn(move || {
            let mut watch = Watch::new(table);
            watch.wants_reload = request;
            while sender.send(crate::delta::guarded(|| watch.next(&progress))).is_ok() && progress.check().is_ok() {
                jobs.wake();
            }
        });
        Self { updates, stop, wants_reload }
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}

pub struct Session {
    pub cursor: Cursor,
    pub tab: Tab,
    pub selection: Selection,
    pub overview: Arc<Overview>,
    /// The rows on screen, which Export takes.
    pub shown: Option<Arc<Sheet>>,
    /// Why the table cannot be followed at the moment.
    pub trouble: Option<Error>,
    /// A version to go to as soon as the follower finds it.
    pub awaited: Option<Version>,
    pub history: History,
    pub files: FilesTab,
    pub rows: RowsTab,
    pub changes: ChangesTab,
    pub log: LogTab,
    pub outline: TableTab,
    pub storage: StorageTab,
    pub sql: SqlTab,
    pub inspector: Inspector,
    follower: Option<Follower>,
    availability_task: Task<u64, Availability>,
    overview_task: Task<Same<Table>, Overview>,
}

impl Session {
    pub fn new(table: Arc<Table>, jobs: &Jobs) -> Self {
        Self { follower: Some(Follower::new(table.clone(), jobs.clone())), ..Self::preview(table, jobs) }
    }

    /// The newest commits of a log that is still being read.
    pub fn preview(table: Arc<Table>, jobs: &Jobs) -> Self {
        let step = table.last_step();
        Self {
            cursor: Cursor {
                table,
                step,
                pinned_base: None,
                moves: 0,
                availability: Arc::default(),
                disk_looks: 0,
                jobs: jobs.clone(),
            },
            tab: Tab::default(),
            selection: Selection::default(),
            overview: Arc::default(),
            shown: None,
            trouble: None,
            awaited: None,
            history: History::default(),
            files: FilesTab::default(),
            rows: RowsTab::default(),
            changes: ChangesTab::default(),
            log: LogTab::default(),
            outline: TableTab::default(),
            storage: StorageTab::default(),
            sql: SqlTab::default(),
            inspector: Inspector::default(),
            follower: None,
            availability_task: Task::default(),
            overview_task: Task::default(),
        }
    }

    pub fn is_preview(&self) -> bool {
        self.follower.is_none()
    }

    pub fn look_at_disk(&mut self) {
        self.cursor.disk_looks += 1;
    }

    /// Reads the whole log again, for changes that the follower cannot see.
    pub fn reload(&mut self) {
        self.look_at_disk();
        if let Some(follower) = &self.follower {
            follower.wants_reload.store(true, Relaxed);
        }
    }

    /// `orders-v12-rows`
    pub fn file_name(&self, what: &str) -> String {
        format!("{}-v{}-{}", self.cursor.table.name(), self.cursor.version(), what.to_lowercase())
    }

    /// Takes in new commits, and gives any news for the user.
    pub fn poll(&mut self) -> Option<&'static str> {
        let mut news = None;
        while let Some(update) = self.follower.as_ref().and_then(|follower| follower.updates.try_recv().ok()) {
            self.trouble = update.as_ref().err().cloned();
            match update {
                Ok(Update::Extended(table)) => self.extend(table),
                Ok(Update::Reloaded(table, why)) => {
                    self.replace(table);
                    news = why.or(news);
                }
                Ok(Update::Same) | Err(_) => self.look_at_disk(),
            }
        }
        if let Some(step) = self.awaited.and_then(|version| self.cursor.table.index.step_of(version)) {
            self.cursor.pinned_base = None;
            self.select(step);
        }
        let (jobs, table) = (&self.cursor.jobs, self.cursor.table.clone());
        let overview = self.overview_task.get_in_turn(jobs, Same(table.clone()), |table, _| Ok(Overview::of(&table.0)));
        self.overview = overview.latest().unwrap_or(&self.overview).clone();
        let check = move |_, progress: &Progress| Availability::check(&table, progress);
        if let Some(availability) = self.availability_task.get_in_turn(jobs, self.cursor.disk_looks, check).latest() {
            self.cursor.availability = availability.clone();
        }
        news
    }

    fn extend(&mut self, table: Arc<Table>) {
        let mut new_steps = self.cursor.table.steps()..table.steps();
        if new_steps.any(|step| {
            table.commit(step).operation().is_some_and(|name| name.starts_with("VACUUM") || name == "RESTORE")
        }) {
            self.look_at_disk();
        }
        let follows = self.cursor.is_latest();
        self.cursor.table = table;
        if follows && !self.cursor.is_latest() {
            self.move_to(self.cursor.table.last_step());
        }
    }

    /// Starts afresh, since steps and file ids mean nothing in the new index. What the user typed stays.
    fn replace(&mut self, table: Arc<Table>) {
        let old = std::mem::replace(self, Self::preview(table.clone(), &self.cursor.jobs.clone()));
        if old.cursor.table.is_continued_by(&table) {
            let same_version = |step: Step| table.index.step_of(old.cursor.table.version(step));
            if !old.cursor.is_latest() {
                self.cursor.step = same_version(old.cursor.step).unwrap_or(self.cursor.step);
            }
            self.cursor.pinned_base = old.cursor.pinned_base.and_then(same_version);
        }
        self.follower = old.follower;
        self.tab = old.tab;
        self.awaited = old.awaited;
        self.history.search = old.history.search;
        self.files.search = old.files.search;
        self.changes.use_feed = old.changes.use_feed;
        self.sql.text = old.sql.text;
        self.sql.submitted = old.sql.submitted;
        self.rows.typed = old.rows.typed;
        self.rows.filter = old.rows.filter;
        self.rows.sort = old.rows.sort;
    }

    /// Gives a warning if Spark would have landed elsewhere.
    pub(super) fn land(&mut self, aim: &Aim) -> Result<Option<String>> {
        let table = self.cursor.table.clone();
        let found = table.find(aim.at)?;
        self.select(found.step);
        self.cursor.pinned_base =
            aim.base.and_then(|version| table.find(At::Version(version)).ok()).map(|base| base.step);
        self.show(aim.tab.unwrap_or(self.tab));
        if let Some(filter) = &aim.filter {
            (self.rows.typed, self.rows.filter, self.rows.file) = (filter.clone(), filter.clone(), None);
        }
        Ok(found.warning)
    }

    fn select(&mut self, step: Step) {
        self.awaited = None;
        if step != self.cursor.step && step < self.cursor.table.steps() {
            self.cursor.moves += 1;
            self.move_to(step);
        }
    }

    fn move_to(&mut self, step: Step) {
        self.cursor.step = step;
        self.log.leave_version();
        self.rows.file = None;
        if !matches!(self.selection, Selection::Column(_)) {
            self.selection = Selection::Commit;
        }
    }

    pub(super) fn show(&mut self, tab: Tab) {
        if std::mem::replace(&mut self.tab, tab) != tab {
            (self.selection, self.shown) = (Selection::Commit, None);
        }
    }

    pub(super) fn run(&mut self, command: Command) {
        let table = self.cursor.table.clone();
        match command {
            Command::Older => self.select(self.cursor.step.saturating_sub(1)),
            Command::Newer => self.select(self.cursor.step + 1),
            Command::First => self.select(0),
            Command::Latest => self.select(table.last_step()),
            Command::Select(step) | Command::Scrub(step) => {
                self.select(step);
                if matches!(command, Command::Select(_)) {
                    self.selection = Selection::Commit;
                }
            }
            Command::CompareWith(base) => self.cursor.pinned_base = base.filter(|&step| step < table.steps()),
            Command::PinBase => self.cursor.pinned_base = Some(self.cursor.step),
            Command::Show(tab) => self.show(tab),
            Command::Inspect(selection) => self.selection = selection,
            Command::ShowRowsOf(id) => {
                self.show(Tab::Rows);
                (self.rows.file, self.selection) = (Some(id), Selection::File(id));
            }
            Command::ShowLogEntry(step, id) => {
                self.select(step);
                self.show(Tab::Log);
                self.log.find_file(&table.index.files[id].path);
            }
            _ => {}
        }
    }
}
