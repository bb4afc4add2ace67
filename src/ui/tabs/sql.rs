//! The SQL tab: an editor over a grid.

use std::path::PathBuf;

use deltalake::datafusion::sql::sqlparser::keywords::ALL_KEYWORDS;
use egui::text::{LayoutJob, TextFormat};
use egui::{Key, Margin, Modifiers, ScrollArea, Stroke, TextBuffer, TextEdit, Ui};

use crate::app::session::Session;
use crate::settings::Settings;
use crate::ui::Scene;
use crate::ui::grid::Grid;
use crate::ui::theme::{Face, Palette, colors};
use crate::ui::widgets::controls::{callout, empty, filled_button, on_the_left, on_the_right, padded, row};
use crate::ui::widgets::ink::ink;
use crate::ui::widgets::waiting::loaded;
use crate::words::{self, count};

pub fn show(
    ui: &mut Ui,
    session: &mut Session,
    folder: Option<PathBuf>,
    settings: &mut Settings,
    grid: &mut Grid,
    scene: &mut Scene,
) {
    let (cursor, tab, palette) = (&session.cursor, &mut session.sql, colors(ui));
    let mut runs = ui.input_mut(|input| input.consume_key(Modifiers::COMMAND, Key::Enter));
    let load = tab.load(cursor, folder);
    session.shown = load.as_ref().and_then(|load| Some(load.current()?.sheet.clone()));
    let is_unedited = tab.submitted.as_ref().is_some_and(|(text, _)| *text == tab.text);
    let fault = load.as_ref().filter(|_| is_unedited).and_then(|load| load.answer.as_ref()?.as_ref().err()?.position);
    padded(ui, |ui| {
        let mut layouter = |ui: &Ui, text: &dyn TextBuffer, width: f32| {
            let mut job = highlight(text.as_str(), fault, palette);
            job.wrap.max_width = width;
            ui.painter().layout_job(job)
        };
        ScrollArea::vertical().max_height((ui.available_height() * 0.35).max(60.0)).show(ui, |ui| {
            let editor =
                TextEdit::multiline(&mut tab.text).id_salt("query").font(Face::Mono.font()).margin(Margin::same(10));
            ui.add(editor.desired_rows(5).desired_width(f32::INFINITY).layouter(&mut layouter))
                .accessible_name("Query");
        });
        row(ui, |ui| {
            let key = ui.ctx().format_modifiers(Modifiers::COMMAND);
            runs |= ui.add(filled_button(ui, "Run", palette.link)).on_hover_text(format!("{key}+Enter")).clicked();
            ui.add_enabled_ui(!settings.queries.is_empty(), |ui| {
                ui.menu_button("Earlier ▾", |ui| {
                    for query in &settings.queries {
                        let line = query.split_whitespace().collect::<Vec<_>>().join(" ");
                        if ui
                            .button(egui::WidgetText::from(ink(&words::clipped(&line, 70), Face::Mono, palette.text)))
                            .clicked()
                        {
                            tab.text.clone_from(query);
                        }
                    }
                });
            });
            on_the_right(ui, |ui| match load.as_ref().and_then(|load| load.latest()) {
                Some(answer) => {
                    grid.tools(ui, &answer.sheet, scene);
                    let text = format!(
                        "{} at v{}, in {} ms",
                        count(answer.sheet.rows, "row"),
                        answer.version,
                        answer.took.as_millis()
                    );
                    on_the_left(ui, |ui| drop(ink(&text, Face::Body, palette.dim).line(ui)));
                }
                None => fault.into_iter().for_each(|(line, column)| {
                    on_the_left(ui, |ui| {
                        ink(&format!("See line {line}, column {column}."), Face::Body, palette.removed).line(ui)
                    });
                }),
            });
        });
    });
    if runs {
        tab.submit(settings);
        ui.ctx().request_repaint();
    }
    let Some(load) = load else {
        let advice = "The table goes by t and by its name, at the selected version. Try t VERSION AS OF 0, \
                      t TIMESTAMP AS OF '…' or DESCRIBE HISTORY t. A query can only read.";
        return empty(ui, "Write a query, then run it.", advice);
    };
    loaded(ui, scene, &load, |ui, scene, answer| {
        answer.warnings.iter().for_each(|warning| padded(ui, |ui| callout(ui, palette.warning, warning)));
        grid.show(ui, &answer.sheet, &cursor.jobs, None, scene);
    });
}

/// Colours text that may not parse yet, and underlines the token at `fault`.
fn highlight(text: &str, fault: Option<(u64, u64)>, palette: &Palette) -> LayoutJob {
    let fault = fault.map(|(line, column)| {
        let start: usize = text.split_inclusive('\n').take((line as usize).saturating_sub(1)).map(str::len).sum();
        start + text[start..].chars().take((column as usize).saturating_sub(1)).map(char::len_utf8).sum::<usize>()
    });
    let (mut job, mut at) = (LayoutJob::default(), 0);
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        let until = |end: char| rest[1..].find(end).map_or(rest.len(), |found| found + 2);
        let word = rest.find(|letter| !is_word(letter)).unwrap_or(rest.len());
        let (length, color) = match first {
            '\'' => (until('\''), palette.added),
            '"' | '`' => (until(first), palette.text),
            '-' if rest.starts_with("--") => (until('\n'), palette.dim),
            '0'..='9' => (word, palette.warning),
            _ if word == 0 => (first.len_utf8(), palette.dim),
            _ if ALL_KEYWORDS.binary_search(&&*rest[..word].to_uppercase()).is_ok() => (word, palette.link),
            _ => (word, palette.text),
        };
        let mut format = TextFormat::simple(Face::Mono.font(), color);
        if fault.is_some_and(|fault| (at..at + length).contains(&fault)) {
            (format.underline, format.background) =
                (Stroke::new(2.0, palette.removed), palette.removed.gamma_multiply(0.2));
        }
        job.append(&rest[..length], 0.0, format);
        at += length;
    }
    if text.is_empty() {
        job.append("", 0.0, TextFormat::simple(Face::Mono.font(), palette.text));
    }
    job
}
