//! Colours SQL that may not parse yet.

use deltaglass_core::{TextPosition, words};
use deltaglass_sql::sql_text::is_keyword;
use deltaglass_sql::sql_text::lexer::{Class, Lexeme, lexemes};
use egui::text::{LayoutJob, TextFormat};
use egui::{Color32, Stroke};

use crate::widgets::{Face, Ink, Palette};

pub const LINE_HEIGHT: f32 = 19.0;

/// Lays out the editor's text, and underlines the lexeme at `error_at`.
pub fn layout(text: &str, error_at: Option<TextPosition>, palette: &Palette) -> LayoutJob {
    let error_at = error_at.map(|TextPosition { line, column }| {
        let start: usize = text.split_inclusive('\n').take((line as usize).saturating_sub(1)).map(str::len).sum();
        start + text[start..].chars().take((column as usize).saturating_sub(1)).map(char::len_utf8).sum::<usize>()
    });
    let format = |color| TextFormat { line_height: Some(LINE_HEIGHT), ..TextFormat::simple(Face::Code.font(), color) };
    let mut job = LayoutJob::default();
    for lexeme in lexemes(text) {
        let mut format = format(color(&lexeme, text, palette));
        if error_at.is_some_and(|error_at| lexeme.span().contains(&error_at)) {
            format.underline = Stroke::new(2.0, palette.removed);
            format.background = palette.removed.gamma_multiply(0.2);
        }
        job.append(lexeme.text, 0.0, format);
    }
    if text.is_empty() {
        job.append("", 0.0, format(palette.text));
    }
    job
}

/// Adds at most `limit` characters of SQL to a line of text.
pub fn append_sql(mut line: Ink, sql: &str, limit: usize, palette: &Palette) -> Ink {
    let sql = words::clipped(sql, limit);
    for lexeme in lexemes(&sql) {
        let text = if lexeme.class == Class::Space { " " } else { lexeme.text };
        line = line.and(text, Face::Mono, color(&lexeme, &sql, palette));
    }
    line
}

fn color(lexeme: &Lexeme<'_>, sql: &str, palette: &Palette) -> Color32 {
    match lexeme.class {
        Class::Word if is_keyword(lexeme.text) => palette.link,
        Class::Word if starts_time_travel(&sql[lexeme.span().end..]) => palette.link,
        Class::Word if sql[lexeme.span().end..].starts_with('(') => palette.rearranged,
        Class::Word | Class::QuotedName | Class::Space => palette.text,
        Class::Text => palette.added,
        Class::Number => palette.warning,
        Class::Symbol | Class::Comment => palette.dim,
    }
}

/// `version` and `timestamp` are keywords only before `AS OF`, since they are also columns of the history.
fn starts_time_travel(rest: &str) -> bool {
    rest.get(..6).is_some_and(|next| next.eq_ignore_ascii_case(" as of"))
}
