//! The SQL tab: an editor over a grid.

use deltalake::datafusion::sql::sqlparser::keywords::ALL_KEYWORDS;
use egui::text::{LayoutJob, TextFormat};
use egui::{Key, Margin, Modifiers, ScrollArea, Stroke, TextBuffer, TextEdit, Ui};

use super::{TabContext, TabSpec};
use crate::delta::TextPosition;
use crate::ui::Scene;
use crate::ui::theme::{Face, Palette, colors};
use crate::ui::widgets::controls::{callout, empty, filled_button, on_the_left, on_the_right, padded, row};
use crate::ui::widgets::ink::ink;
use crate::ui::widgets::waiting::loaded;
use crate::words::{self, count};

pub const SPEC: TabSpec = TabSpec { show, compares: false };

fn show(ui: &mut Ui, TabContext { session, settings, grid, folder }: TabContext<'_>, scene: &mut Scene) {
    let cursor = &session.cursor;
    let tab = &mut session.tabs.sql;
    let palette = colors(ui);
    let mut runs = ui.input_mut(|input| input.consume_key(Modifiers::COMMAND, Key::Enter));
    let load = tab.load(cursor, folder);
    session.shown = load.as_ref().and_then(|load| Some(load.current()?.sheet.clone()));
    let is_unedited = tab.submitted.as_ref().is_some_and(|submission| submission.text == tab.text);
    let fault = match load.as_ref().and_then(|load| load.answer.as_ref()) {
        Some(Err(error)) if is_unedited => error.position,
        _ => None,
    };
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
            if ui.add(filled_button(ui, "Run", palette.link)).on_hover_text(format!("{key}+Enter")).clicked() {
                runs = true;
            }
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
                    on_the_left(ui, |ui| ink(&text, Face::Body, palette.dim).line(ui));
                }
                None => {
                    if let Some(TextPosition { line, column }) = fault {
                        let text = format!("See line {line}, column {column}.");
                        on_the_left(ui, |ui| ink(&text, Face::Body, palette.removed).line(ui));
                    }
                }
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
        for warning in &answer.warnings {
            padded(ui, |ui| callout(ui, palette.warning, warning));
        }
        grid.show(ui, &answer.sheet, &cursor.jobs, None, scene);
    });
}

/// Colours text that may not parse yet, and underlines the token at `fault`.
fn highlight(text: &str, fault: Option<TextPosition>, palette: &Palette) -> LayoutJob {
    let fault = fault.map(|TextPosition { line, column }| {
        let start: usize = text.split_inclusive('\n').take((line as usize).saturating_sub(1)).map(str::len).sum();
        start + text[start..].chars().take((column as usize).saturating_sub(1)).map(char::len_utf8).sum::<usize>()
    });
    let mut job = LayoutJob::default();
    let mut at = 0;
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
            format.underline = Stroke::new(2.0, palette.removed);
            format.background = palette.removed.gamma_multiply(0.2);
        }
        job.append(&rest[..length], 0.0, format);
        at += length;
    }
    if text.is_empty() {
        job.append("", 0.0, TextFormat::simple(Face::Mono.font(), palette.text));
    }
    job
}
