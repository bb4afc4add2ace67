//! What each command does.

use deltaglass_core::error;
use deltaglass_core::model::At;
use deltaglass_query::report;
use deltaglass_table::{CommitIndex, Settings};

use super::opening::{Destination, PathAnswer};
use super::{App, Command, Notice, Picture, Selection, Tone, WindowRequest};
use crate::connections::bucket::account::BucketList;
use crate::dialogs::memory::MemoryForm;
use crate::dialogs::{CodeForm, Dialog, Payload, SaveForm};
use crate::grid::export::Export;
use crate::lake::Lake;
use crate::lessons::lesson_file;
use crate::operations::clone::CloneForm;
use crate::operations::edit::EditForm;
use crate::operations::form::Form;
use crate::operations::{Maintenance, optimize, revert};
use crate::session::{Cursor, Session};
use crate::views::changes::chosen_key;
use crate::widgets::clock::Clock;

impl App {
    pub fn run(&mut self, command: Command) {
        if let Some(reason) = self.disabled_reason(&command) {
            if command.leads_to_write() || matches!(command, Command::Export) {
                self.notice = Some(Notice::new(reason, Tone::Refusal));
            }
            return;
        }
        if command.leads_to_write() {
            self.reread_settings();
        }
        if command.is_jump() {
            self.mark_place();
        }
        if matches!(self.dialog, Some(Dialog::Palette { .. })) {
            self.dialog = None;
        }
        self.dispatch(command);
    }

    fn dispatch(&mut self, command: Command) {
        use Command::*;
        let jobs = self.jobs.clone();
        match command {
            AskForPath => {
                self.path_answer = None;
                self.dialog = Some(Dialog::Open);
            }
            Browse => self.browse(),
            Open(text) => self.open_typed(text),
            Connect(url) => self.offer_connection(url.as_deref()),
            UseConnection { opens } => self.use_connection(opens),
            ForgetConnection(bucket) => self.forget_connection(&bucket),
            AskForCatalog => self.offer_catalog(),
            UseCatalog => self.use_catalog(),
            ForgetCatalog => self.forget_catalog(),
            AskForCluster => self.dialog = Some(Dialog::Cluster { runs_query: false }),
            UseCluster => self.use_cluster(),
            QueryOnSpark => self.query_on_spark(),
            ToggleWrites => self.toggle_writes(),
            AlsoRead(place) => self.also_read(&place),
            UseOwnCredentials(table) => self.use_own_credentials(table),
            AcceptStale(table) => self.accept_stale(&table),
            ClearCache => self.clear_cache(),
            ListFiles => self.in_session(Session::list_files),
            OpenDemo => self.open_demo(self.home.demo()),
            ShowLakehouse => self.show_lakehouse(),
            OpenLakehouse(folder) => self.open_lakehouse(folder),
            ShowTable(address) => self.show_table(&address),
            Visit(place) => self.visit(*place),
            Dismiss(dismissals) => self.dismiss(dismissals),
            Reopen(dismissal) => self.settings.expectations.dismissed.retain(|other| *other != dismissal),
            ReadAllRows => self.read_all_rows(),
            AskForRule(suggestions) => self.offer_rule(suggestions),
            KeepRule(rule) => self.keep_rule(rule),
            RemoveRule(rule) => self.settings.expectations.rules.retain(|other| *other != rule),
            NextTable => self.cycle_tables(1),
            PreviousTable => self.cycle_tables(-1),
            Close => self.close(None),
            CloseTable(address) => self.close(Some(address)),
            CloseOtherTables => {
                let current = self.current.clone();
                self.close_tables(|table| Some(&table.bookmark.address) != current.as_ref());
            }
            KeepTable(address) => self.keep_tab(&address),
            Quit => self.requests.push(WindowRequest::Quit),
            Refresh => self.refresh(),
            Back => self.go_back(),
            Forward => self.go_forward(),

            Older if self.lessons.is_some() => self.step_lesson(|at| at.previous().unwrap_or(at)),
            Newer if self.lessons.is_some() => self.step_lesson(CommitIndex::next),
            First if self.lessons.is_some() => self.step_lesson(|_| CommitIndex::FIRST),
            Latest if self.lessons.is_some() => self.step_lesson(|_| CommitIndex::at(usize::MAX)),
            Older => self.in_session(Session::select_older),
            Newer => self.in_session(|session| session.select(session.cursor.commit_index.next())),
            First => self.in_session(|session| session.select(CommitIndex::FIRST)),
            Latest => self.in_session(|session| session.select(session.cursor.table.last_index())),
            AskForVersion => self.dialog = Some(Dialog::GoTo(String::new())),
            GoTo(text) => self.go_to_typed(&text),
            Select(commit_index) => self.in_session(|session| {
                session.select(commit_index);
                session.selection = Selection::Commit;
            }),
            Scrub(commit_index) => self.in_session(|session| session.select(commit_index)),
            CompareWith(base) => self.in_session(|session| session.compare_with(base)),
            PinBase => self.in_session(|session| session.compare_with(Some(session.cursor.commit_index))),
            CompareWithTable => self.in_session(Session::compare_with_table),
            ShowChanges(commit_index, filter) => self.in_session(|session| session.show_changes(commit_index, &filter)),
            Show(view) => self.in_session(|session| session.show(view)),
            ShowDiff { shows_files } => self.in_session(|session| session.show_diff(shows_files)),
            ShowHealth(page) => self.in_session(|session| session.show_health(page)),
            DraftDelete => self.session.iter_mut().for_each(|session| session.draft_delete(&mut self.settings)),
            ShowRows(filter) => self.in_session(|session| session.show_rows(&filter)),
            Inspect(selection) => self.in_session(|session| session.selection = selection),
            InspectRow => {
                self.settings.inspector_folded = false;
                self.in_session(|session| session.inspector.shows_row = true);
            }
            Find => self.in_session(Session::find),
            FilterByCell(filter) => self.filter_by_cell(filter),
            ShowRowsOf(id) => self.in_session(|session| session.show_rows_of(id)),
            ShowLogEntry(commit_index, id) => self.in_session(|session| session.show_log_entry(commit_index, id)),

            Maintain(operation) => self.start_maintenance(operation.spec().new_form),
            Revert(chosen) => self.start_maintenance(|cursor, settings| revert::form(cursor, settings, chosen)),
            Edit(source) => {
                let form = EditForm::new(source, self.folder_of_tables());
                self.start_maintenance(|_, _| Box::new(form));
            }
            Optimize(preset) => self.start_maintenance(|cursor, _| optimize::form(cursor, preset)),
            ClonePlain => self.start_maintenance(|cursor, _| Box::new(CloneForm::of(cursor).made_plain())),
            Erase(table, condition) => self.open_with(&table, Some(Box::new(CloneForm::erasing(&table, condition)))),
            TryOnCopy => {
                let folder = self.home.copies();
                self.in_maintenance(|maintenance| maintenance.plan_copy(&folder, &jobs));
            }
            OpenNewTable => self.open_new_table(),
            ReadRemains => self.open_remains(),
            FindEverywhere => self.offer_search(),
            MaintainFolder(kind) => self.start_batch(kind),
            ApplyPlan => self.apply_plan(),
            PlanAgain => self.in_maintenance(Maintenance::plan_again),
            PlanUndo => self.in_maintenance(|maintenance| maintenance.plan_undo(&jobs)),

            Export => self.offer_export(),
            Report => self.offer_report(),
            CopyCode => self.dialog = self.session.as_ref().map(CodeForm::new).map(Dialog::Code),
            SavePicture(picture) => self.take_picture(picture),
            CopyCells { sheet, rows, columns } => {
                self.copying = Some(jobs.start(move |progress| sheet.copy(rows, &columns, progress)))
            }

            Learn => self.toggle_lessons(),
            Lesson(action) => self.run_lesson_action(action),
            AskForLesson => self.load_lesson(None),
            Present => self.toggle_presenting(),
            Zoom(zoom) => self.requests.push(WindowRequest::Zoom(zoom)),

            Palette => self.dialog = Some(Dialog::Palette { search: String::new(), chosen: 0 }),
            Shortcuts => self.dialog = Some(Dialog::Shortcuts),
            SetTheme(theme) => self.settings.theme = theme,
            AskForQueryMemory => self.dialog = Some(Dialog::Memory(MemoryForm::new(self.settings.query_memory))),
            SetQueryMemory(bytes) => self.set_query_memory(bytes),
            AskForTimeZone => self.dialog = Some(Dialog::TimeZone(self.jobs.config().time_zone().to_string())),
            SetTimeZone(zone) => self.set_time_zone(zone),
            ToggleLocalTime => self.settings.local_time = !self.settings.local_time,
            ToggleStreamBreaks => self.settings.mark_stream_breaks = !self.settings.mark_stream_breaks,
            ToggleHistory => self.settings.history_folded = !self.settings.history_folded,
            ToggleInspector => self.settings.inspector_folded = !self.settings.inspector_folded,
            ToggleStatistics => self.in_session(Session::toggle_statistics),
            ToggleTimeAxis => self.time_axis = !self.time_axis,
            ToggleReadOnly => self.toggle_read_only(),
        }
    }

    pub fn in_session(&mut self, act: impl FnOnce(&mut Session)) {
        if let Some(session) = &mut self.session {
            act(session);
        }
    }

    pub fn in_maintenance(&mut self, act: impl FnOnce(&mut Maintenance)) {
        if let Some(Dialog::Maintain(maintenance)) = &mut self.dialog {
            act(maintenance);
        }
    }

    fn apply_plan(&mut self) {
        if let Some(Dialog::MaintainFolder(form)) = &mut self.dialog {
            return form.apply(&self.jobs);
        }
        if let Some(address) = self.current.clone() {
            self.keep_tab(&address);
        }
        let is_on_spark = matches!(&self.dialog, Some(Dialog::Maintain(maintenance)) if maintenance.is_on_spark);
        let cluster = if is_on_spark { self.choose_cluster() } else { None };
        let jobs = self.jobs.clone();
        self.in_maintenance(|maintenance| maintenance.apply(cluster, &jobs));
    }

    pub fn refresh(&mut self) {
        match &mut self.lake {
            Some(Lake::Catalog(tree)) => tree.forget(),
            Some(Lake::Folder(tree)) if self.session.is_none() => {
                tree.summarize(|_| true, &self.jobs);
                tree.watch.reread();
            }
            _ => {}
        }
        self.jobs.retry_failed();
        self.reload_table();
    }

    fn browse(&mut self) {
        if self.picking.is_some() {
            return;
        }
        self.picking = Some(self.jobs.start(|_| {
            let folder = rfd::FileDialog::new().set_title("Open a Delta table").pick_folder();
            Ok(folder.map(|folder| folder.to_string_lossy().into()))
        }));
    }

    fn open_typed(&mut self, text: String) {
        self.path_answer = BucketList::of_bare_scheme(&text, &self.jobs).map(|list| PathAnswer::Buckets(list.into()));
        if self.path_answer.is_some() {
            return;
        }
        if let Some(path) = lesson_file(&text) {
            return self.load_lesson(Some(path));
        }
        if self.position_of(&text).is_some_and(|at| self.tables[at].is_parked()) {
            return self.show_table(&text);
        }
        self.notice = None;
        self.open(move |_| Ok(text), Destination::default());
    }

    fn go_to_typed(&mut self, text: &str) {
        let Some(session) = &mut self.session else { return };
        let base = session.cursor.pinned_base.map(|commit_index| session.cursor.table.version(commit_index));
        let listed = Clock { is_local: self.settings.local_time }.end_of(text, &session.cursor.table);
        let at = listed.map_or_else(|| text.parse(), |time| Ok(At::Time(time)));
        let found = at.and_then(|at| session.go_to(&Destination { at: Some(at), base, ..Destination::default() }));
        if found.is_ok() {
            self.dialog = None;
        }
        self.notice = None;
        self.warn_about(found);
    }

    pub(super) fn start_maintenance(&mut self, new_form: impl FnOnce(&Cursor, &Settings) -> Box<dyn Form>) {
        let Some(session) = &self.session else { return };
        let form = new_form(&session.cursor, &self.settings);
        self.dialog = Some(Dialog::Maintain(Box::new(Maintenance::new(session.cursor.table.clone(), form))));
    }

    fn toggle_read_only(&mut self) {
        self.settings.read_only = !self.settings.read_only;
        if matches!(self.dialog, Some(Dialog::Maintain(_) | Dialog::MaintainFolder(_))) {
            self.dialog = None;
        }
    }

    fn offer_export(&mut self) {
        let Some(session) = &self.session else { return };
        let Some(sheet) = session.shown.clone() else { return };
        let name = session.file_name(session.view.name());
        let export = Export::of(sheet, &session.columns.get(&session.view).cloned().unwrap_or_default());
        self.dialog = Some(Dialog::Save(SaveForm::new(Payload::Rows(export), &name)));
    }

    fn offer_report(&mut self) {
        let Some(session) = &self.session else { return };
        let cursor = &session.cursor;
        let base = cursor.pinned_base.unwrap_or(cursor.commit_index);
        let [from, to] = [base.min(cursor.commit_index), base.max(cursor.commit_index)]
            .map(|commit_index| cursor.table.snapshot(commit_index));
        let mut report = match from.and_then(|from| report::Report::between(from, to?)) {
            Ok(report) => report,
            Err(error) => return self.show_error(&error),
        };
        let trace = &session.views.trace;
        report.key = chosen_key(cursor, &self.settings);
        report.question = trace.is_set_up().then(|| trace.question());
        self.dialog = Some(Dialog::Save(SaveForm::new(Payload::Report(report.into()), &session.file_name("report"))));
    }

    fn take_picture(&mut self, picture: Picture) {
        if picture == Picture::Files {
            self.in_session(|session| session.show_diff(true));
        }
        self.requests.push(WindowRequest::Capture(picture));
    }

    /// Asks where to save a picture that the window has taken.
    pub fn offer_picture(&mut self, picture: Picture, image: Option<image::RgbaImage>) {
        let (Some(session), Some(image)) = (&self.session, image) else {
            return self.show_error(&error!(Invalid, "there is nothing to take a picture of."));
        };
        let name = session.file_name(match picture {
            Picture::Files => "files",
            Picture::Timeline => "timeline",
            Picture::Chart => "chart",
        });
        if self.dialog.is_none() {
            self.dialog = Some(Dialog::Save(SaveForm::new(Payload::Picture(image.into()), &name)));
        }
    }
}
