//! Drives the real window without a display.

use std::path::Path;
use std::rc::Rc;
use std::time::{Duration, Instant};

use deltaglass::app::{App, Command, Launch};
use deltaglass::session::Session;
use deltaglass::shell::Window;
use deltaglass_table::settings::Home;
use deltaglass_table::{Config, Settings};
use egui::{Key, Modifiers, Role};
use egui_kittest::Harness;
use egui_kittest::kittest::{NodeT, Queryable};

use super::{TIMEOUT, config};

pub struct Driver {
    pub harness: Harness<'static, Window>,
    pub home: Rc<tempfile::TempDir>,
}

impl Driver {
    pub fn open(table: &Path) -> Self {
        Self::launch(tempfile::tempdir().unwrap(), Some(table), false)
    }

    /// Quits, and starts again with the same settings.
    pub fn restart(mut self, table: Option<&Path>) -> Self {
        self.app().shut_down();
        Self::launch(self.home, table, false)
    }

    pub fn second_window(&self, table: &Path) -> Self {
        Self::launch(self.home.clone(), Some(table), false)
    }

    pub fn launch(home: impl Into<Rc<tempfile::TempDir>>, table: Option<&Path>, read_only: bool) -> Self {
        Self::launch_with(config().clone(), home.into(), table, read_only)
    }

    /// Starts with a configuration that no other test shares.
    pub fn configured(config: Config) -> Self {
        Self::launch_with(config, tempfile::tempdir().unwrap().into(), None, false)
    }

    fn launch_with(config: Config, home: Rc<tempfile::TempDir>, table: Option<&Path>, read_only: bool) -> Self {
        let open = table.map(|table| table.to_str().unwrap().into());
        let launch = Launch {
            config,
            home: Home(home.path().into()),
            open,
            at: Default::default(),
            read_only,
            is_demo: false,
            time_zone: None,
        };
        let settings = Settings::read_or_set_aside(&launch.home);
        let builder = Harness::builder().with_size([1440.0, 900.0]).with_step_dt(0.2);
        let mut driver =
            Self { harness: builder.build_eframe(|creation| Window::new(&creation.egui_ctx, launch, settings)), home };
        driver.settle();
        driver
    }

    pub fn app(&mut self) -> &mut App {
        &mut self.harness.state_mut().app
    }

    pub fn session(&self) -> &Session {
        self.harness.state().app.session.as_ref().unwrap()
    }

    /// Draws frames until no background job is left.
    pub fn settle(&mut self) {
        let started = Instant::now();
        let mut idle_frames = 0;
        while idle_frames < 4 {
            let was_idle = self.app().jobs.are_idle();
            let jobs_before = self.app().jobs.started();
            self.harness.step();
            // A job can begin and end within a frame, and only the next one draws its answer.
            let is_idle = was_idle && self.app().jobs.started() == jobs_before;
            idle_frames = if is_idle { idle_frames + 1 } else { 0 };
            std::thread::sleep(Duration::from_millis(if idle_frames == 0 { 3 } else { 0 }));
            assert!(started.elapsed() < TIMEOUT, "a job is stuck");
        }
        super::assert_no_panic(&self.text());
    }

    /// Waits for text that the thread following the log brings, which [`Self::settle`] does not wait for.
    #[track_caller]
    pub fn wait_for(&mut self, text: &str) {
        let started = Instant::now();
        while !self.text().contains(text) {
            assert!(started.elapsed() < TIMEOUT, "`{text}` never came:\n{}", self.text());
            std::thread::sleep(Duration::from_millis(10));
            self.settle();
        }
    }

    /// Draws frames until `is_done`, without waiting for jobs.
    #[track_caller]
    pub fn step_until(&mut self, what: &str, mut is_done: impl FnMut(&mut Self) -> bool) {
        super::wait_until(what, || {
            self.harness.step();
            is_done(self)
        });
    }

    /// Returns every label and value in the window, one per line.
    pub fn text(&self) -> String {
        let nodes =
            self.harness.root().children_recursive().filter(|node| node.accesskit_node().role() != Role::TextRun);
        nodes
            .flat_map(|node| [node.accesskit_node().label(), node.accesskit_node().value()])
            .flatten()
            .map(|text| text + "\n")
            .collect()
    }

    #[track_caller]
    pub fn shows(&self, parts: &[&str]) {
        super::assert_has(&self.text(), parts);
    }

    #[track_caller]
    pub fn node<'a>(&'a self, start: &'a str) -> egui_kittest::Node<'a> {
        let name = |node: &egui_kittest::Node<'_>| node.accesskit_node().label().or(node.value()).unwrap_or_default();
        let candidates = || self.harness.query_all_by_label_contains(start);
        let exact = candidates().rfind(|node| name(node) == start && node.accesskit_node().role() == Role::Button);
        let found = exact.or_else(|| candidates().rfind(|node| name(node).starts_with(start)));
        found.unwrap_or_else(|| panic!("nothing is called `{start}`:\n{}", self.text()))
    }

    #[track_caller]
    pub fn is_enabled(&self, start: &str) -> bool {
        !self.node(start).accesskit_node().is_disabled()
    }

    #[track_caller]
    pub fn click(&mut self, start: &str) {
        self.node(start).click();
        self.settle();
    }

    /// The name of the control that has the keyboard focus.
    pub fn focused(&self) -> Option<String> {
        self.harness.root().children_recursive().find(|node| node.is_focused())?.accesskit_node().label()
    }

    /// Clicks the first cell of a row, counted from the top of the grid.
    pub fn click_cell(&mut self, row: u32) {
        self.click_cell_with(egui::PointerButton::Primary, row);
    }

    pub fn open_cell_menu(&mut self, row: u32) {
        self.click_cell_with(egui::PointerButton::Secondary, row);
    }

    fn click_cell_with(&mut self, button: egui::PointerButton, row: u32) {
        let pos = self.node("Grid of rows").rect().min + egui::vec2(70.0, 13.0 + 26.0 * row as f32);
        self.harness.hover_at(pos);
        for pressed in [true, false] {
            self.harness.event(egui::Event::PointerButton { pos, button, pressed, modifiers: Modifiers::NONE });
        }
        self.settle();
    }

    pub fn press(&mut self, modifiers: Modifiers, key: Key) {
        self.harness.key_press_modifiers(modifiers, key);
        self.settle();
    }

    pub fn key(&mut self, key: Key) {
        self.press(Modifiers::NONE, key);
    }

    /// Replaces the text of a field.
    #[track_caller]
    pub fn fill(&mut self, name: &str, text: &str) {
        let is_field = |node: &egui_kittest::Node<'_>| {
            matches!(node.accesskit_node().role(), Role::TextInput | Role::MultilineTextInput | Role::PasswordInput)
        };
        self.harness.query_all_by_label(name).rfind(is_field).unwrap().focus();
        self.settle();
        self.press(Modifiers::COMMAND, Key::A);
        self.type_text(text);
    }

    pub fn type_text(&mut self, text: &str) {
        self.harness.event(egui::Event::Text(text.into()));
        self.settle();
    }

    #[track_caller]
    pub fn enter(&mut self, name: &str, text: &str) {
        self.fill(name, text);
        self.key(Key::Enter);
    }

    pub fn run(&mut self, command: Command) {
        self.app().run(command);
        self.settle();
    }

    /// Presses Ctrl+C, and returns what reaches the clipboard.
    pub fn copy(&mut self) -> String {
        self.harness.event(egui::Event::Copy);
        let started = Instant::now();
        loop {
            self.harness.step();
            for command in &self.harness.output().platform_output.commands {
                if let egui::OutputCommand::CopyText(text) = command {
                    return text.clone();
                }
            }
            assert!(started.elapsed() < TIMEOUT, "nothing was copied");
        }
    }
}
