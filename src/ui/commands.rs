//! The one list of commands behind the menus, the palette, the shortcuts and their sheet.

use egui::{Context, FocusDirection, Key, KeyboardShortcut, Modifiers};

use crate::app::{App, Command, Picture, Tab};
use crate::delta::maintain::Operation;
use crate::settings::Theme;

pub const MENUS: [&str; 5] = ["File", "Go", "View", "Table", "Help"];

pub struct Entry {
    pub menu: &'static str,
    pub label: String,
    pub shortcut: Option<KeyboardShortcut>,
    pub command: Command,
}

pub fn entries() -> Vec<Entry> {
    use Command::*;
    let chord = |modifiers| move |key| Some(KeyboardShortcut::new(modifiers, key));
    let (bare, control, alt) = (chord(Modifiers::NONE), chord(Modifiers::COMMAND), chord(Modifiers::ALT));
    let entry =
        |(menu, label, shortcut, command): (_, &str, _, _)| Entry { menu, label: label.into(), shortcut, command };
    let digits = [Key::Num1, Key::Num2, Key::Num3, Key::Num4, Key::Num5, Key::Num6, Key::Num7];
    let tabs = Tab::ALL
        .into_iter()
        .zip(digits)
        .map(|(tab, key)| entry(("View", &format!("Show {}", tab.name()), bare(key), Show(tab))));
    let before_tabs = [
        ("File", "Open a table…", control(Key::O), AskForPath),
        ("File", "Open the demo", None, OpenDemo),
        ("File", "Export rows…", control(Key::E), Export),
        ("File", "Copy as code…", None, CopyCode),
        ("File", "Save the timeline as PNG…", None, SavePicture(Picture::Timeline)),
        ("File", "Save the file diff as PNG…", None, SavePicture(Picture::Files)),
        ("File", "Close the table", control(Key::W), Close),
        ("File", "Quit", control(Key::Q), Quit),
        ("Go", "Back", alt(Key::ArrowLeft), Back),
        ("Go", "Forward", alt(Key::ArrowRight), Forward),
        ("Go", "Older version", bare(Key::ArrowLeft), Older),
        ("Go", "Newer version", bare(Key::ArrowRight), Newer),
        ("Go", "First version", bare(Key::Home), First),
        ("Go", "Latest version", bare(Key::End), Latest),
        ("Go", "Go to a version or time…", control(Key::G), AskForVersion),
        ("Go", "Compare others with this version", bare(Key::B), PinBase),
        ("Go", "Compare with the previous version", bare(Key::P), CompareWith(None)),
    ];
    let after_tabs = [
        ("View", "Time on the timeline's axis", bare(Key::T), ToggleTimeAxis),
        ("View", "Mark commits that break a stream", None, ToggleStreamBreaks),
        ("View", "Commit times in local time", None, ToggleLocalTime),
        ("View", "Dark theme", None, SetTheme(Theme::Dark)),
        ("View", "Light theme", None, SetTheme(Theme::Light)),
        ("View", "System theme", None, SetTheme(Theme::System)),
        ("Table", "Restore this version…", None, Maintain(Operation::Restore)),
        ("Table", "Optimize the table…", None, Maintain(Operation::Optimize)),
        ("Table", "Vacuum the table…", None, Maintain(Operation::Vacuum)),
        ("Table", "Change the retention…", None, Maintain(Operation::Retention)),
        ("Table", "Reload", bare(Key::F5), Refresh),
        ("Table", "Read-only mode", None, ToggleReadOnly),
        ("Help", "Lessons", control(Key::L), Learn),
        ("Help", "Next step of the lesson", bare(Key::N), GoOnLearning),
        ("Help", "All commands…", control(Key::K), Palette),
        ("Help", "Keyboard shortcuts", bare(Key::F1), Shortcuts),
    ];
    before_tabs.map(entry).into_iter().chain(tabs).chain(after_tabs.map(entry)).collect()
}

impl Entry {
    /// The label, with a tick if it names a switch that is on.
    pub fn caption(&self, app: &App) -> String {
        let is_on = match self.command {
            Command::SetTheme(theme) => app.settings.theme == theme,
            Command::ToggleTimeAxis => app.time_axis,
            Command::ToggleStreamBreaks => app.settings.mark_stream_breaks,
            Command::ToggleLocalTime => app.settings.local_time,
            Command::ToggleReadOnly => app.is_read_only(),
            _ => false,
        };
        format!("{}{}", self.label, if is_on { "  ✓" } else { "" })
    }

    pub fn keys(&self, context: &Context) -> String {
        self.shortcut.map(|shortcut| context.format_shortcut(&shortcut)).unwrap_or_default()
    }
}

/// Runs the commands that keys and dropped files stand for.
pub(super) fn read_input(context: &Context, app: &mut App) {
    if let Some(path) =
        context.input(|input| Some(input.raw.dropped_files.first()?.path().to_string_lossy().into_owned()))
    {
        app.run(Command::Open(path));
    }
    if context.input(|input| input.events.is_empty()) || app.dialog.is_some() || context.any_popup_open() {
        return;
    }
    let is_typing = context.text_edit_focused();
    for entry in entries() {
        let Some(shortcut) = entry.shortcut else { continue };
        // Shift with an arrow belongs to the grid. Digits need Shift on some keyboards.
        let is_arrow = matches!(shortcut.logical_key, Key::ArrowLeft | Key::ArrowRight);
        let is_for_text =
            is_typing && !shortcut.modifiers.command && !matches!(shortcut.logical_key, Key::F1 | Key::F5);
        if is_for_text || is_arrow && context.input(|input| input.modifiers.shift) {
            continue;
        }
        for _ in 0..context.input_mut(|input| input.count_and_consume_key(shortcut.modifiers, shortcut.logical_key)) {
            context.memory_mut(|memory| memory.move_focus(FocusDirection::None));
            app.run(entry.command.clone());
        }
    }
}
