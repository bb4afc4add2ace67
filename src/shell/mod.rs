//! The native window and its frame: the top bar, the menus, the panels and the status line.

mod capture;
pub mod menus;
mod notice;
pub mod palette;
mod side_panels;
pub mod start;
mod status;
mod table_tabs;
mod top_bar;
mod workspace;
mod zoom;

use std::collections::HashMap;

use deltaglass_core::environment::has_display;
use deltaglass_core::signals::Signals;
use deltaglass_core::{Result, bail, error};
use deltaglass_table::Settings;
use deltaglass_table::settings::Theme;
use egui::{Context, Rect, Ui, ViewportBuilder, ViewportCommand, ViewportId};

use crate::allocator::PurgeControl;
use crate::app::{App, Command, Launch, Picture, WindowRequest};
use crate::dialogs;
use crate::jobs::Jobs;
use crate::operations::Operation;
use crate::widgets::clock::Clock;
use crate::widgets::theme;

const MIN_SIZE: [f32; 2] = [900.0, 600.0];

pub fn open_window(launch: Launch, signals: &Signals) -> Result<()> {
    const INSTEAD: &str = "In a terminal, use history, detail, files, diff, rows, trace, restore, revert or vacuum: \
                           `deltaglass --help` lists them all.";
    if !has_display() {
        bail!(Unavailable, "there is no display to open a window on.", hint = "{INSTEAD}");
    }
    let settings = Settings::read_or_set_aside(&launch.home);
    let size = settings.as_ref().map_or(Settings::default().window, |(settings, _)| settings.window);
    let viewport = ViewportBuilder::default()
        .with_app_id("deltaglass")
        .with_inner_size(egui::Vec2::from(size).clamp(MIN_SIZE.into(), egui::Vec2::splat(8192.0)))
        .with_min_inner_size(MIN_SIZE)
        .with_icon(eframe::icon_data::from_png_bytes(include_bytes!("../../assets/icon.png")).unwrap_or_default());
    let options = eframe::NativeOptions { viewport, renderer: eframe::Renderer::Glow, ..Default::default() };
    eframe::run_native(
        "deltaglass",
        options,
        Box::new(|creation| {
            let context = creation.egui_ctx.clone();
            signals.catch(move || context.send_viewport_cmd_to(ViewportId::ROOT, ViewportCommand::Close))?;
            Ok(Box::new(Window::new(&creation.egui_ctx, launch, settings)))
        }),
    )
    .map_err(|cause| error!(Unavailable, "cannot open a window: {cause}.", hint = "{INSTEAD}"))
}

/// What the views share during one frame.
pub struct Scene {
    pub commands: Vec<Command>,
    pub clock: Clock,
    /// Where each picture is on screen.
    pub pictures: HashMap<Picture, Rect>,
    /// Why the selected commit cannot be reverted.
    pub revert_refusal: Option<String>,
    pub is_read_only: bool,
    /// The bucket, or the table of a catalog, for which `ToggleWrites` allows writes.
    pub writing_scope: Option<String>,
    /// Whether the table has a known stream, or the user has asked about streams.
    pub minds_streams: bool,
    /// Whether a Spark cluster is named anywhere, so that buttons may offer it.
    pub has_cluster: bool,
    /// Whether the arrows move in a grid, and not along the timeline.
    pub grid_has_keys: bool,
}

impl Scene {
    pub fn run(&mut self, command: Command) {
        self.commands.push(command);
    }
}

pub struct Window {
    pub app: App,
    panels: workspace::PanelState,
    capture: capture::Capture,
    zoom: zoom::WindowZoom,
    purge_control: PurgeControl,
    title: String,
}

impl Window {
    pub fn new(context: &Context, launch: Launch, settings: Result<(Settings, Option<String>)>) -> Self {
        theme::install(context);
        let waker = context.clone();
        let jobs = Jobs::new(launch.config.clone(), move || waker.request_repaint());
        Self {
            app: App::new(launch, jobs, settings),
            panels: Default::default(),
            capture: Default::default(),
            zoom: Default::default(),
            purge_control: PurgeControl::default(),
            title: String::new(),
        }
    }

    pub fn draw(&mut self, ui: &mut Ui) {
        let app = &mut self.app;
        let context = ui.ctx().clone();
        context.set_theme(match app.settings.theme {
            Theme::System => egui::ThemePreference::System,
            Theme::Dark => egui::ThemePreference::Dark,
            Theme::Light => egui::ThemePreference::Light,
        });
        app.poll();
        if context.input(|input| input.events.contains(&egui::Event::WindowFocused(true))) {
            app.reread_settings();
        }
        menus::read_input(&context, app);
        let clock = Clock { is_local: app.settings.local_time };
        let revert_refusal = app.disabled_reason(&Command::Maintain(Operation::Revert));
        let mut scene = Scene {
            commands: Vec::new(),
            clock,
            pictures: HashMap::new(),
            revert_refusal,
            is_read_only: app.is_read_only(),
            writing_scope: app.session.as_ref().and_then(|session| session.cursor.table.store.writing_scope()),
            minds_streams: app.minds_streams(),
            has_cluster: app.session.is_some() && app.cluster.load(&app.jobs).latest().is_some(),
            grid_has_keys: false,
        };
        if app.is_presenting {
            workspace::show(ui, app, &mut self.panels, &mut scene);
        } else {
            top_bar::show(ui, app, &mut scene);
            let status_line = status::reserve(ui);
            workspace::show(ui, app, &mut self.panels, &mut scene);
            status::show(ui, status_line, app, &mut scene);
        }
        dialogs::draw::show(&context, app, &mut self.panels.plan_grid, &mut scene);
        notice::show(&context, app, &mut scene);
        if !scene.commands.is_empty() {
            context.request_repaint();
        }
        for command in scene.commands {
            app.run(command);
        }
        for request in std::mem::take(&mut app.requests) {
            match request {
                WindowRequest::Copy(text) => context.copy_text(text),
                WindowRequest::Capture(picture) => self.capture.request(picture),
                WindowRequest::Zoom(change) => zoom::change(&context, change),
                WindowRequest::Present(is_presenting) => self.zoom.present(&context, is_presenting),
                WindowRequest::Quit => context.send_viewport_cmd(ViewportCommand::Close),
            }
        }
        self.zoom.follow_size(&context);
        self.capture.advance(&context, &scene.pictures, app);
        app.jobs.end_frame();
        self.purge_control.follow(app.session.as_ref().map_or(0, |session| session.cursor.moves));
        self.sync_window(&context);
    }

    fn sync_window(&mut self, context: &Context) {
        let name = self.app.session.as_ref().map(|session| session.cursor.table.name());
        let title = name
            .map_or("deltaglass".into(), |name| format!("{} · deltaglass", deltaglass_core::words::printable(&name)));
        if title != self.title {
            self.title.clone_from(&title);
            context.send_viewport_cmd(ViewportCommand::Title(title));
        }
        if !context.input(|input| input.pointer.any_down()) {
            self.app.save();
        }
        // The size is saved on exit, and not at each step of a resize.
        self.panels.window = (context.content_rect().size() * context.zoom_factor()).round().into();
    }
}

impl eframe::App for Window {
    fn ui(&mut self, ui: &mut Ui, _: &mut eframe::Frame) {
        self.draw(ui);
    }

    fn on_exit(&mut self, _: Option<&eframe::glow::Context>) {
        self.app.settings.window = self.panels.window;
        self.app.shut_down();
    }
}
