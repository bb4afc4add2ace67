//! Times the real window's layout and tessellation, without a display.

use std::hint::black_box;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use arrow::array::{ArrayRef, Int64Array, RecordBatch};
use deltaglass::app::opening::PathAnswer;
use deltaglass::app::{App, Command, Launch};
use deltaglass::lake::Lake;
use deltaglass::session::Session;
use deltaglass::shell::Window;
use deltaglass::views::View;
use deltaglass::views::health::HealthPage;
use deltaglass_core::{Error, Progress, Result, block_on};
use deltaglass_query::analysis::anatomy::Anatomy;
use deltaglass_table::settings::Home;
use deltaglass_table::{CommitIndex, Config, Settings};
use deltalake::DeltaTable;
use egui::{Context, Event, RawInput, Rect, pos2, vec2};
use strum::VariantArray;
use url::Url;

use crate::{TABLES, median, percentile};

const FRAME: Duration = Duration::from_millis(16);
const FRAMES: usize = 150;

struct Screen {
    context: Context,
    window: Window,
    opened: Instant,
    _home: tempfile::TempDir,
}

impl Screen {
    fn open(table: &Path) -> Result<Self> {
        Self::launch(table, false)
    }

    fn launch(table: &Path, is_demo: bool) -> Result<Self> {
        let home = tempfile::tempdir()?;
        let context = Context::default();
        let opened = Instant::now();
        let open = Some(table.to_string_lossy().into());
        let launch = Launch {
            config: Config::default(),
            home: Home(home.path().into()),
            open,
            at: Default::default(),
            read_only: true,
            is_demo,
            time_zone: None,
        };
        let window = Window::new(&context, launch, Ok((Settings::default(), None)));
        Ok(Self { context, window, opened, _home: home })
    }

    /// Draws a frame, waits until the next is due, and returns the time that drawing took.
    fn frame(&mut self, events: Vec<Event>) -> Duration {
        let input = RawInput {
            screen_rect: Some(Rect::from_min_size(pos2(0.0, 0.0), vec2(1440.0, 900.0))),
            time: Some(self.opened.elapsed().as_secs_f64()),
            events,
            ..RawInput::default()
        };
        let start = Instant::now();
        let mut output = self.context.run_ui(input, |ui| self.window.draw(ui));
        black_box(self.context.tessellate(output.shapes, output.pixels_per_point));
        let cost = start.elapsed();
        output.textures_delta.clear();
        std::thread::sleep(FRAME.saturating_sub(cost));
        cost
    }

    /// Draws frames until the open table passes `test`, and returns the time since launch.
    fn until(&mut self, test: impl Fn(&Session) -> bool) -> Result<Duration> {
        self.until_app(|app| app.session.as_ref().is_some_and(&test))
    }

    fn until_app(&mut self, test: impl Fn(&App) -> bool) -> Result<Duration> {
        loop {
            let drawn = self.opened.elapsed() + self.frame(Vec::new());
            match (&self.window.app.notice, &self.window.app.path_answer) {
                (Some(notice), _) => return Err(Error::internal(&notice.text)),
                (_, Some(PathAnswer::Failure(error))) => return Err(error.clone()),
                _ if test(&self.window.app) => return Ok(drawn),
                _ => {}
            }
        }
    }

    fn settle(&mut self) {
        let mut idle_frames = 0;
        while idle_frames < 3 {
            self.frame(Vec::new());
            idle_frames = if self.window.app.jobs.are_idle() { idle_frames + 1 } else { 0 };
        }
    }
}

fn is_loaded(session: &Session) -> bool {
    !session.is_preview() && session.overview.bars.len() == session.cursor.table.commit_count()
}

pub fn launch(tables: &Path) -> Result<()> {
    for name in TABLES {
        let mut first = Vec::new();
        let mut whole = Vec::new();
        for _ in 0..5 {
            let mut screen = Screen::open(&tables.join(name))?;
            first.push(screen.until(|session| !session.overview.bars.is_empty())?);
            whole.push(if screen.window.app.session.as_ref().is_some_and(is_loaded) {
                first[first.len() - 1]
            } else {
                screen.until(is_loaded)?
            });
            screen.settle();
        }
        println!("launch {name}: first timeline {:.0?}, whole {:.0?}", percentile(first, 50), percentile(whole, 50));
    }
    Ok(())
}

/// Times a first run of the demo, until the lakehouse is on screen and until its anomalies are.
pub fn demo(_: &Path) -> Result<()> {
    let mut open = Vec::new();
    let mut judged = Vec::new();
    for _ in 0..5 {
        let folder = tempfile::tempdir()?;
        let mut screen = Screen::launch(folder.path(), true)?;
        open.push(screen.until_app(|app| app.lake.is_some())?);
        judged.push(
            screen
                .until_app(|app| matches!(&app.lake, Some(Lake::Folder(tree)) if tree.watch.has_finished_a_round()))?,
        );
        screen.settle();
    }
    println!("demo: open {:.0?}, with all its anomalies {:.0?}", percentile(open, 50), percentile(judged, 50));
    Ok(())
}

/// Every view, with each page of those that have several.
fn pages() -> Vec<(&'static str, Command)> {
    let plain = View::VARIANTS.iter().filter(|view| ![View::Changes, View::Health].contains(view));
    let diffs =
        [("Changes", false), ("Files", true)].map(|(name, shows_files)| (name, Command::ShowDiff { shows_files }));
    let health = HealthPage::VARIANTS.iter().map(|&page| (page.into(), Command::ShowHealth(page)));
    plain.map(|&view| (view.name(), Command::Show(view))).chain(diffs).chain(health).collect()
}

pub fn frames(tables: &Path) -> Result<()> {
    for name in TABLES {
        let mut screen = Screen::open(&tables.join(name))?;
        screen.until(is_loaded)?;
        let mut costs = Vec::new();
        for (page, command) in pages() {
            costs.push(format!("{page} {:.1?}", percentile(scrub_and_scroll(&mut screen, command), 99)));
        }
        costs.push(format!("search and whole row {:.1?}", percentile(search_rows(&mut screen), 99)));
        println!("frames {name}, 99th percentile: {}", costs.join(", "));
    }
    Ok(())
}

/// Steps the Log view's picture through the versions of 100,000 files, while the pointer moves over its cards.
pub fn anatomy(tables: &Path) -> Result<()> {
    let mut screen = Screen::open(&tables.join("many-files"))?;
    screen.until(is_loaded)?;
    screen.window.app.run(Command::Show(View::Log));
    screen.settle();
    let mut costs = Vec::new();
    for frame in 0..4 * FRAMES {
        // This leaves time for each picture to arrive, and to be animated.
        if frame % 12 == 0 {
            screen.window.app.run(Command::Older);
        }
        let pointer = pos2(340.0 + (frame * 7 % 760) as f32, 420.0 + (frame * 3 % 400) as f32);
        costs.push(screen.frame(vec![Event::PointerMoved(pointer)]));
    }
    let Some(cursor) = screen.window.app.session.as_ref().map(|session| &session.cursor) else { return Ok(()) };
    let (table, progress) = (&cursor.table, Progress::default());
    let build = || Anatomy::of(table, table.last_index(), &cursor.availability, &[], &progress).map(drop);
    println!("anatomy: frame {:.1?} at the 99th percentile, built in {:.0?}", percentile(costs, 99), median(9, build)?);
    Ok(())
}

fn write_two_commits(root: &Path) -> Result<()> {
    let url = Url::from_directory_path(root).map_err(|()| Error::internal("The temporary folder has no URL."))?;
    let rows = RecordBatch::try_from_iter([("id", Arc::new(Int64Array::from(vec![1, 2])) as ArrayRef)])?;
    let writes = async { DeltaTable::try_from_url(url).await?.write([rows.clone()]).await?.write([rows]).await };
    block_on(writes).map(drop).map_err(|cause| Error::internal(cause.to_string()))
}

/// Times opening and scrolling a folder of 1,000 tables, each of two commits.
pub fn lakehouse(_: &Path) -> Result<()> {
    const COPIES: usize = 1000;
    let lake = tempfile::tempdir()?;
    let model = tempfile::tempdir()?;
    write_two_commits(model.path())?;
    for at in 0..COPIES {
        let root = lake.path().join(format!("schema{}/table{at}", at % 20));
        for folder in ["", "_delta_log"] {
            std::fs::create_dir_all(root.join(folder))?;
            for file in std::fs::read_dir(model.path().join(folder))?.flatten().filter(|file| file.path().is_file()) {
                std::fs::copy(file.path(), root.join(folder).join(file.file_name()))?;
            }
        }
    }
    let mut screen = Screen::open(lake.path())?;
    let mut costs = Vec::new();
    let mut listed = None;
    while listed.is_none() || !screen.window.app.jobs.are_idle() {
        costs.push(screen.frame(Vec::new()));
        listed = listed.or(screen.window.app.lake.is_some().then(|| screen.opened.elapsed()));
    }
    let filled = screen.opened.elapsed();
    costs.extend((0..FRAMES).map(|_| screen.frame(scrolling())));
    println!(
        "lakehouse: listed {:.0?}, filled {filled:.0?}, frame {:.1?}",
        listed.unwrap_or_default(),
        percentile(costs, 99)
    );
    Ok(())
}

/// Scrubs from the first version to the latest, then scrolls the view down and sideways.
fn scrub_and_scroll(screen: &mut Screen, show: Command) -> Vec<Duration> {
    let app = &mut screen.window.app;
    app.run(show);
    if let Some(session) = &mut app.session {
        session.views.sql.submit(&mut app.settings);
    }
    let last = app.session.as_ref().map_or(0, |session| session.cursor.table.last_index().position());
    screen.settle();
    let mut costs = Vec::new();
    for frame in 1..=FRAMES {
        screen.window.app.run(Command::Scrub(CommitIndex::at(last * frame / FRAMES)));
        costs.push(screen.frame(Vec::new()));
    }
    screen.settle();
    costs.extend((0..FRAMES).map(|_| screen.frame(scrolling())));
    costs
}

/// Steps through a search's matches, with each one's whole row in the inspector.
fn search_rows(screen: &mut Screen) -> Vec<Duration> {
    for command in [Command::Show(View::Rows), Command::Find, Command::InspectRow] {
        screen.window.app.run(command);
        screen.settle();
    }
    screen.frame(vec![Event::Text("42".into())]);
    screen.settle();
    let modifiers = egui::Modifiers::NONE;
    let enter = |pressed| Event::Key { key: egui::Key::Enter, physical_key: None, pressed, repeat: false, modifiers };
    let events = |frame: usize| if frame.is_multiple_of(4) { vec![enter(true), enter(false)] } else { Vec::new() };
    (0..2 * FRAMES).map(|frame| screen.frame(events(frame))).collect()
}

fn scrolling() -> Vec<Event> {
    let wheel = Event::MouseWheel {
        unit: egui::MouseWheelUnit::Point,
        delta: vec2(-40.0, -120.0),
        phase: egui::TouchPhase::Move,
        source: egui::MouseWheelSource::Unknown,
        modifiers: egui::Modifiers::NONE,
    };
    vec![Event::PointerMoved(pos2(720.0, 760.0)), wheel]
}
