//! The one list of commands behind the menus, the palette, the shortcuts and their sheet.

use deltaglass_table::settings::Theme;
use egui::{Context, FocusDirection, Key, KeyboardShortcut, Modifiers};
use strum::{IntoStaticStr, VariantArray};

use crate::app::{App, Command, Picture, ZoomChange};
use crate::lessons::LessonAction;
use crate::operations::Operation;
use crate::views::View;
use crate::views::health::HealthPage;
use crate::widgets::focus;

#[derive(Debug, Clone, Copy, PartialEq, Eq, VariantArray, IntoStaticStr)]
pub enum Menu {
    File,
    Go,
    View,
    Table,
    #[strum(serialize = "SQL")]
    Sql,
    Help,
}

pub struct MenuEntry {
    pub label: String,
    pub shortcut: Option<KeyboardShortcut>,
    pub command: Command,
}

pub fn entries() -> Vec<MenuEntry> {
    Menu::VARIANTS.iter().flat_map(|menu| menu.entries()).collect()
}

impl Menu {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn entries(self) -> Vec<MenuEntry> {
        use Command::*;
        let bare = |key| Some(KeyboardShortcut::new(Modifiers::NONE, key));
        let control = |key| Some(KeyboardShortcut::new(Modifiers::COMMAND, key));
        let alt = |key| Some(KeyboardShortcut::new(Modifiers::ALT, key));
        let tab_with = |modifiers| Some(KeyboardShortcut::new(modifiers, Key::Tab));
        let mut entries = Vec::new();
        let mut add =
            |label: &str, shortcut, command| entries.push(MenuEntry { label: label.into(), shortcut, command });
        match self {
            Self::File => {
                add("Open a table…", control(Key::O), AskForPath);
                add("Connect to a bucket…", None, Connect(None));
                add("Connect to a Unity Catalog…", None, AskForCatalog);
                add("Open the demo", None, OpenDemo);
                add("Export rows…", control(Key::E), Export);
                add("Report on this commit…", None, Report);
                add("Copy as code…", None, CopyCode);
                add("Save the timeline as PNG…", None, SavePicture(Picture::Timeline));
                add("Save the file diff as PNG…", None, SavePicture(Picture::Files));
                add("Save the chart as PNG…", None, SavePicture(Picture::Chart));
                add("Clear the cache", None, ClearCache);
                add("Close the table", control(Key::W), Close);
                add("Close the other tables", None, CloseOtherTables);
                add("Quit", control(Key::Q), Quit);
            }
            Self::Go => {
                add("Back", alt(Key::ArrowLeft), Back);
                add("Forward", alt(Key::ArrowRight), Forward);
                add("All tables of the folder", alt(Key::ArrowUp), ShowLakehouse);
                // This comes before "Next table", whose shortcut would also match with Shift held.
                add("Previous table", tab_with(Modifiers::CTRL | Modifiers::SHIFT), PreviousTable);
                add("Next table", tab_with(Modifiers::CTRL), NextTable);
                // This comes before "Find a value", for the same reason.
                let with_shift = KeyboardShortcut::new(Modifiers::COMMAND | Modifiers::SHIFT, Key::F);
                add("Find everywhere…", Some(with_shift), FindEverywhere);
                add("Find a value…", control(Key::F), Find);
                add("Older version", bare(Key::ArrowLeft), Older);
                add("Newer version", bare(Key::ArrowRight), Newer);
                add("First version", bare(Key::Home), First);
                add("Latest version", bare(Key::End), Latest);
                add("Go to a version or time…", control(Key::G), AskForVersion);
                add("Compare others with this version", bare(Key::B), PinBase);
                add("Compare with the previous version", bare(Key::P), CompareWith(None));
                add("Compare with another table…", None, CompareWithTable);
            }
            Self::View => {
                for (at, &view) in View::VARIANTS.iter().enumerate() {
                    let digit = Key::from_name(&(at + 1).to_string());
                    add(&format!("Show {}", view.name()), digit.and_then(bare), Show(view));
                }
                add("Show the changed files", bare(Key::F), ShowDiff { shows_files: true });
                add("Show the storage", None, ShowHealth(HealthPage::Storage));
                add("Show the partitions", None, ShowHealth(HealthPage::Partitions));
                add("Show what a lookup reads", None, ShowHealth(HealthPage::Lookups));
                add("History panel", control(Key::B), ToggleHistory);
                add("Inspector panel", control(Key::I), ToggleInspector);
                add("Time on the timeline's axis", bare(Key::T), ToggleTimeAxis);
                add("Mark commits that break a stream", None, ToggleStreamBreaks);
                add("Commit times in local time", None, ToggleLocalTime);
                add("Zoom in", control(Key::Plus), Zoom(ZoomChange::In));
                add("Zoom out", control(Key::Minus), Zoom(ZoomChange::Out));
                add("Zoom to 100%", control(Key::Num0), Zoom(ZoomChange::Reset));
                add("Dark theme", None, SetTheme(Theme::Dark));
                add("Light theme", None, SetTheme(Theme::Light));
                add("System theme", None, SetTheme(Theme::System));
            }
            Self::Table => {
                for &operation in Operation::VARIANTS {
                    add(operation.spec().menu_label, None, Maintain(operation));
                }
                add("Delete rows…", None, DraftDelete);
                add("Add a rule…", None, AskForRule(Vec::new()));
                add("Reload", bare(Key::F5), Refresh);
                add("Ignore the files' statistics", None, ToggleStatistics);
                add("Allow writing to this bucket", None, ToggleWrites);
                add("Read-only mode", None, ToggleReadOnly);
            }
            Self::Sql => {
                add("Run the query on Spark", None, QueryOnSpark);
                add("Spark cluster…", None, AskForCluster);
                add("Time zone for SQL…", None, AskForTimeZone);
                add("Memory for queries…", None, AskForQueryMemory);
            }
            Self::Help => {
                add("Lessons", control(Key::L), Learn);
                add("Next step of the lesson", bare(Key::N), Lesson(LessonAction::Continue));
                add("Open a lesson file…", None, AskForLesson);
                add("Present the lessons", bare(Key::F9), Present);
                add("All commands…", control(Key::K), Palette);
                add("Keyboard shortcuts", bare(Key::F1), Shortcuts);
            }
        }
        entries
    }
}

impl MenuEntry {
    /// The label, with a tick if it names a switch that is on.
    pub fn caption(&self, app: &App) -> String {
        let is_on = match self.command {
            Command::SetTheme(theme) => app.settings.theme == theme,
            Command::ToggleWrites => app.bucket().is_some_and(|bucket| bucket.allows_writes()),
            Command::ToggleHistory => !app.settings.history_folded,
            Command::ToggleInspector => !app.settings.inspector_folded,
            Command::ToggleTimeAxis => app.time_axis,
            Command::ToggleStreamBreaks => app.settings.mark_stream_breaks,
            Command::ToggleLocalTime => app.settings.local_time,
            Command::ToggleStatistics => {
                app.session.as_ref().is_some_and(|session| !session.cursor.table.store.trusts_statistics())
            }
            Command::Present => app.is_presenting,
            Command::ToggleReadOnly => app.is_read_only(),
            _ => false,
        };
        format!("{}{}", self.label, if is_on { "  ✓" } else { "" })
    }

    pub fn synonyms(&self) -> &'static str {
        use Command::*;
        match self.command {
            Maintain(operation) => operation.spec().synonyms,
            AskForVersion => "time travel date jump as of",
            AskForRule(_) => "check test expectation contract quality",
            Find => "search grep",
            FindEverywhere => "search erase forget person gdpr trace",
            Export => "save download csv parquet json",
            Refresh => "refresh",
            CompareWith(_) | CompareWithTable | PinBase => "diff",
            Show(view) => view.spec().synonyms,
            ShowDiff { .. } => "diff parquet",
            ShowHealth(HealthPage::Storage) => "size bytes disk",
            ShowHealth(_) => "layout skipping",
            DraftDelete => "remove",
            Connect(_) => "s3 azure gcs cloud",
            ToggleHistory | ToggleInspector => "fold hide collapse sidebar",
            NextTable | PreviousTable | Close | CloseOtherTables => "tab",
            Learn => "learn tutorial help",
            Present => "projector slides teach class",
            Zoom(_) => "larger smaller text font size scale",
            Quit => "exit",
            _ => "",
        }
    }

    pub fn keys(&self, context: &Context) -> String {
        self.shortcut.map(|shortcut| context.format_shortcut(&shortcut)).unwrap_or_default()
    }
}

/// Runs the commands that keys and dropped files stand for.
pub fn read_input(context: &Context, app: &mut App) {
    let dropped = context.input(|input| Some(input.raw.dropped_files.first()?.path().to_string_lossy().into_owned()));
    if let Some(path) = dropped {
        app.run(Command::Open(path));
    }
    if context.input(|input| input.events.is_empty()) || app.dialog.is_some() || context.any_popup_open() {
        return;
    }
    let is_typing = context.text_edit_focused();
    for entry in entries() {
        let Some(shortcut) = entry.shortcut else { continue };
        let KeyboardShortcut { modifiers, logical_key: key } = shortcut;
        let is_for_text =
            is_typing && !modifiers.command && !modifiers.ctrl && !matches!(key, Key::F1 | Key::F5 | Key::F9);
        let is_step = modifiers.is_none() && matches!(key, Key::ArrowLeft | Key::ArrowRight | Key::Home | Key::End);
        if is_for_text || is_step && focus::are_arrows_taken(context) {
            continue;
        }
        for _ in 0..context.input_mut(|input| input.count_and_consume_key(modifiers, key)) {
            context.memory_mut(|memory| memory.move_focus(FocusDirection::None));
            app.run(entry.command.clone());
        }
    }
}
