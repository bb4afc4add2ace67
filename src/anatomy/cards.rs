//! Paints the anatomy's cards: a log file with its actions, a data file with its rows, and the table.

use deltaglass_core::words::{self, count};
use deltaglass_query::analysis::anatomy::{Anatomy, FileCard, FileRow, FileState, LineKind, LogFileKind, RowTag};
use egui::epaint::RoundedRect;
use egui::epaint::tessellator::path::rounded_rectangle;
use egui::{Align, Color32, Painter, Rect, Shape, Stroke, StrokeKind, vec2};

use super::layout::{Layout, Place, header, table_line};
use super::links::{Lit, line_color};
use crate::widgets::{Face, Ink, Palette, ink};

const PADDING: f32 = 11.0;
const TAG_WIDTH: f32 = 58.0;
const LETTER_WIDTH: f32 = 6.6;

pub struct Cards<'a> {
    pub painter: &'a Painter,
    pub palette: &'static Palette,
    pub anatomy: &'a Anatomy,
    pub layout: &'a Layout,
    pub lit: &'a Lit,
    pub files_read: Option<&'a [String]>,
}

fn inner(rect: Rect) -> Rect {
    rect.shrink2(vec2(PADDING, 0.0))
}

impl Cards<'_> {
    pub fn paint(&self) {
        let shares = self.column_shares();
        let mut table = format!("THE TABLE AT VERSION {}", self.anatomy.version);
        let columns = self.anatomy.columns.len() + self.anatomy.other_columns;
        if shares.len() < columns {
            table = format!("{} OF {columns} COLUMNS, AT V{}", shares.len(), self.anatomy.version);
        }
        for (caption, rect) in ["THE LOG", "DATA FILES ON DISK", &table].into_iter().zip(self.layout.captions) {
            ink(caption, Face::Tiny, self.palette.dim).paint(self.painter, rect, Align::Min);
        }
        self.layout.log.iter().for_each(|place| self.log_file(place));
        self.layout.files.iter().for_each(|place| self.data_file(place, &shares));
        self.table(&shares);
        for fold in &self.layout.folds {
            ink(&fold.text, Face::Small, self.palette.dim).paint(self.painter, inner(fold.rect), Align::Min);
        }
    }

    /// Divides a card's width among the columns by the length of their values, so that all cards line up.
    fn column_shares(&self) -> Vec<f32> {
        let rows = || self.anatomy.files.iter().flat_map(|card| &card.rows);
        let length = |(at, name): (usize, &String)| {
            let texts = rows().filter_map(|row| row.cells.get(at)?.text.as_ref()).chain([name]);
            texts.map(|text| text.chars().count()).max().unwrap_or(0).clamp(4, 16) as f32 + 1.5
        };
        let mut lengths: Vec<f32> = self.anatomy.columns.iter().enumerate().map(length).collect();
        // One column that can be read is better than two that are cut.
        while lengths.len() > 2 && lengths.iter().sum::<f32>() * LETTER_WIDTH > inner(self.layout.table).width() {
            lengths.pop();
        }
        lengths.iter().map(|length| length / lengths.iter().sum::<f32>()).collect()
    }

    /// Returns a painter for the card's content.
    fn frame(&self, rect: Rect, opacity: f32, fill: Color32, edge: Color32, is_dashed: bool) -> Painter {
        let mut painter = self.painter.with_clip_rect(rect.expand(1.5).intersect(self.painter.clip_rect()));
        painter.multiply_opacity(opacity);
        let stroke = Stroke::new(1.0, edge);
        painter.rect(rect, 7, fill, if is_dashed { Stroke::NONE } else { stroke }, StrokeKind::Inside);
        if is_dashed {
            let mut outline = Vec::new();
            rounded_rectangle(&mut outline, RoundedRect::new(rect.shrink(0.5), 7.0));
            outline.extend(outline.first().copied());
            painter.extend(Shape::dashed_line(&outline, stroke, 5.0, 4.0));
        }
        painter
    }

    fn light(&self, painter: &Painter, line: Rect) {
        painter.rect_filled(line.shrink2(vec2(3.0, 0.0)), 4, self.palette.selected);
    }

    fn log_file(&self, place: &Place) {
        let (palette, card) = (self.palette, &self.anatomy.log[place.card]);
        let is_current = card.commit_index == Some(self.anatomy.commit_index);
        let (fill, edge, color) = match card.kind {
            LogFileKind::Lost => (palette.background, palette.removed, palette.removed),
            LogFileKind::Checkpoint => (palette.panel, palette.warning, palette.warning),
            LogFileKind::Commit if is_current => (palette.panel, palette.link, palette.text),
            LogFileKind::Commit => (palette.panel, palette.line, palette.text),
        };
        let opacity = place.opacity * if card.is_read || is_current { 1.0 } else { 0.5 };
        let painter = self.frame(place.rect, opacity, fill, edge, card.kind == LogFileKind::Lost);
        let mut name = ink(&card.name, Face::Mono, color);
        if place.lines < card.lines.len() && card.kind == LogFileKind::Commit {
            for (sign, files, color) in [('+', card.adds, palette.added), ('−', card.removes, palette.removed)] {
                if files > 0 {
                    name = name.and(&format!(" {sign}{}", words::number(files)), Face::Small, color);
                }
            }
        }
        let title = inner(header(place.rect));
        let taken = name.paint(&painter, title, Align::Min);
        let title_color = if card.kind == LogFileKind::Lost { palette.removed } else { palette.dim };
        ink(&card.title, Face::Small, title_color).paint(&painter, title.with_min_x(taken.right() + 8.0), Align::Max);
        for (at, action) in card.lines.iter().enumerate() {
            let Some(rect) = place.line(at) else { break };
            if self.lit.has_action(action, self.anatomy) {
                self.light(&painter, rect);
            }
            let sign = match action.kind {
                LineKind::Add | LineKind::ChangeData => "+ ",
                LineKind::Remove => "− ",
                LineKind::Other => "  ",
            };
            let text = format!("{sign}{}", action.text);
            ink(&text, Face::Mono, line_color(action.kind, palette)).paint(&painter, inner(rect), Align::Min);
        }
    }

    /// Returns the words in a file's header, their colour, and whether its edge has that colour too.
    fn file_label(&self, card: &FileCard, is_narrow: bool) -> (&'static str, Color32, bool) {
        let palette = self.palette;
        let is_read = self.files_read.map(|read| read.iter().any(|path| **path == *card.file.path));
        let name = card.state.name();
        match card.state {
            state if state.is_live() && is_read == Some(true) => ("read", palette.link, true),
            state if state.is_live() && is_read == Some(false) => ("skipped", palette.dim, false),
            FileState::New | FileState::AddedAgain => (name, palette.added, true),
            FileState::Removed if is_narrow => ("removed", palette.removed, card.is_touched),
            FileState::Removed => (name, palette.removed, card.is_touched),
            FileState::Missing => (name, palette.removed, true),
            FileState::ChangeData => (name, palette.change_data, true),
            FileState::Unnamed | FileState::Unknown => (name, palette.warning, true),
            FileState::Live | FileState::Vacuumed | FileState::Gone => (name, palette.dim, false),
        }
    }

    fn data_file(&self, place: &Place, shares: &[f32]) {
        let (palette, card) = (self.palette, &self.anatomy.files[place.card]);
        let shown_rows = place.shown_rows(card);
        let rows = card.row_count.filter(|&rows| rows > shown_rows as u64 && !card.state.is_absent());
        let (label, color, has_edge) =
            self.file_label(card, place.rect.width() < if rows.is_some() { 280.0 } else { 220.0 });
        let edge = match self.lit.files.contains(&place.card) {
            true => palette.link,
            false if has_edge => color,
            false if card.state.is_live() => palette.line,
            false => palette.bar,
        };
        let fill = if card.state.is_absent() { palette.background } else { palette.panel };
        let is_dashed = !card.state.is_live() && card.state != FileState::ChangeData;
        let painter = self.frame(place.rect, place.opacity, fill, edge, is_dashed);
        let counts = card.state.is_live() && label != "skipped" || card.state == FileState::ChangeData;
        let text = if counts { palette.text } else { palette.dim };
        let title = inner(header(place.rect));
        let taken = ink(label, Face::Small, color).paint(&painter, title, Align::Max);
        let is_crowded = (rows.is_some() || label.len() > 12) && place.rect.width() < 250.0;
        let mut name =
            ink(if is_crowded { card.name.trim_end_matches(".parquet") } else { &card.name }, Face::Mono, text);
        if card.state.is_absent() {
            name = name.struck();
        }
        if let Some(rows) = rows {
            name = name.and(&format!("  {}", count(rows, "row")), Face::Small, palette.dim);
        }
        name.paint(&painter, title.with_max_x(taken.left() - 6.0), Align::Min);
        if let Some((caption, rect)) = card.caption.as_ref().zip(place.line(0)) {
            ink(caption, Face::Small, palette.rearranged).paint(&painter, inner(rect), Align::Min);
        }
        let has_tags = self.anatomy.files.iter().flat_map(|card| &card.rows).any(|row| row.tag.is_some());
        for (at, row) in card.rows.iter().enumerate() {
            let Some(rect) = place.row(card, at) else { continue };
            if self.lit.has_row(place.card, at) && self.lit.row.is_some() {
                self.light(&painter, rect);
            }
            let cells = inner(rect).with_max_x(inner(rect).right() - if has_tags { TAG_WIDTH } else { 0.0 });
            self.row(&painter, row, cells, shares, text, false);
            if let Some(tag) = &row.tag {
                ink(tag.name(), Face::Small, self.tag_color(tag)).paint(&painter, inner(rect), Align::Max);
            }
        }
    }

    fn tag_color(&self, tag: &RowTag) -> Color32 {
        match tag {
            RowTag::Copied => self.palette.dim,
            RowTag::Changed => self.palette.warning,
            RowTag::Inserted => self.palette.added,
            RowTag::Hidden => self.palette.removed,
            RowTag::Change(_) => self.palette.change_data,
        }
    }

    /// A file shows nothing for a column that it lacks, where the table shows null.
    fn row(&self, painter: &Painter, row: &FileRow, rect: Rect, shares: &[f32], color: Color32, is_in_table: bool) {
        let is_hidden = row.tag == Some(RowTag::Hidden);
        for (cell, place) in
            row.cells.iter().zip(columns(rect, shares)).filter(|(cell, _)| cell.is_stored || is_in_table)
        {
            let color = match cell.is_changed {
                true => self.palette.warning,
                false if is_hidden => self.palette.dim,
                false => color,
            };
            Ink::default().value(cell.text.as_deref(), Face::Small, color, self.palette).paint(
                painter,
                place,
                Align::Min,
            );
        }
        if is_hidden {
            painter.hline(rect.x_range(), rect.center().y, Stroke::new(1.0, self.palette.removed));
        }
    }

    fn table(&self, shares: &[f32]) {
        let (palette, anatomy, rect) = (self.palette, self.anatomy, self.layout.table);
        if let Some(trouble) = &anatomy.trouble {
            let painter = self.frame(rect, 1.0, palette.background, palette.removed, true);
            let text = words::printable(&words::clipped(trouble, 300)).into_owned();
            let galley = painter.layout(text, Face::Small.font(), palette.text, inner(rect).width());
            return painter.galley(rect.min + vec2(PADDING, 9.0), galley, palette.text);
        }
        let painter = self.frame(rect, 1.0, palette.panel, palette.line, false);
        for (name, place) in anatomy.columns.iter().zip(columns(inner(header(rect)), shares)) {
            ink(name, Face::Bold, palette.text).paint(&painter, place, Align::Min);
        }
        painter.hline(rect.x_range(), header(rect).bottom(), Stroke::new(1.0, palette.line));
        for (at, &(file, row)) in self.layout.table_rows.iter().enumerate() {
            let place = table_line(rect, at);
            if self.lit.has_row(file, row) {
                self.light(&painter, place);
            }
            self.row(&painter, &anatomy.files[file].rows[row], inner(place), shares, palette.text, true);
        }
    }
}

fn columns(row: Rect, shares: &[f32]) -> impl Iterator<Item = Rect> {
    shares.iter().scan(row.left(), move |left, share| {
        let start = std::mem::replace(left, *left + row.width() * share);
        Some(Rect::from_x_y_ranges(start..=*left - 5.0, row.y_range()))
    })
}
