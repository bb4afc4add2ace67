//! Where each card and each line of the anatomy goes.

use deltaglass_core::words::count;
use deltaglass_query::analysis::anatomy::{Anatomy, FileCard, FileState, LogFileKind, RowTag};
use egui::{Pos2, Rangef, Rect, pos2, vec2};

use super::fitting::{Card, GAP, HEADER, Importance, LINE, card_height, fit};

const CAPTION: f32 = 22.0;
const MAX_COLUMN: f32 = 380.0;

#[derive(Clone, Copy)]
pub struct Place {
    /// The card's position in its list of the anatomy.
    pub card: usize,
    pub rect: Rect,
    pub lines: usize,
    /// A data file that is cut short skips these rows, to show one that the commit is about.
    pub skipped_rows: usize,
    /// This is below 1 while the card fades in.
    pub opacity: f32,
}

pub struct Fold {
    pub rect: Rect,
    pub text: String,
}

pub struct Layout {
    /// The places of the three columns' captions.
    pub captions: [Rect; 3],
    pub log: Vec<Place>,
    pub files: Vec<Place>,
    pub folds: Vec<Fold>,
    pub table: Rect,
    /// For each of the table's rows that shows, its file and its row there.
    pub table_rows: Vec<(usize, usize)>,
}

pub fn header(card: Rect) -> Rect {
    card.with_max_y(card.top() + HEADER)
}

fn line(card: Rect, at: usize) -> Rect {
    Rect::from_min_size(pos2(card.left(), card.top() + HEADER + at as f32 * LINE), vec2(card.width(), LINE))
}

/// The table's header has a rule under it, and so its rows start a little lower.
pub fn table_line(table: Rect, at: usize) -> Rect {
    line(table, at).translate(vec2(0.0, 3.0))
}

fn caption_lines(card: &FileCard) -> usize {
    usize::from(card.caption.is_some())
}

impl Place {
    /// Where a link to a line starts. The lines that have been cut start at the card's foot.
    pub fn anchor(&self, line: Option<Rect>) -> Pos2 {
        let foot = if self.lines == 0 { self.rect.right_center() } else { self.rect.right_bottom() - vec2(0.0, 6.0) };
        line.map_or(foot, |line| line.right_center())
    }

    pub fn line(&self, at: usize) -> Option<Rect> {
        (at < self.lines).then(|| line(self.rect, at))
    }

    /// The line on which a data file's row stands, if it shows.
    pub fn row(&self, card: &FileCard, row: usize) -> Option<Rect> {
        self.line(row.checked_sub(self.skipped_rows)? + caption_lines(card))
    }

    pub fn shown_rows(&self, card: &FileCard) -> usize {
        self.lines.saturating_sub(caption_lines(card))
    }
}

impl Layout {
    pub fn of(anatomy: &Anatomy, room: Rect) -> Self {
        let gap = (room.width() * 0.07).clamp(24.0, 90.0);
        let width = ((room.width() - 2.0 * gap) / 3.0).clamp(1.0, MAX_COLUMN);
        // The log's lines are short, so in a narrow picture it gives some room to the rows.
        let given = (250.0 - width * 0.6).clamp(0.0, width * 0.16);
        let mut left = room.left();
        let columns = [width - given, width + given, width].map(|width| {
            let column = Rect::from_x_y_ranges(left..=left + width, room.top() + CAPTION..=room.bottom());
            left += width + gap;
            column
        });
        let captions = columns.map(|column| Rect::from_x_y_ranges(column.x_range(), room.top()..=column.top() - 6.0));
        let mut layout = Self {
            captions,
            log: Vec::new(),
            files: Vec::new(),
            folds: Vec::new(),
            table: columns[2],
            table_rows: Vec::new(),
        };
        layout.place_log(anatomy, columns[0]);
        layout.place_files(anatomy, columns[1]);
        layout.place_table(anatomy, columns[2]);
        layout
    }

    pub fn file(&self, card: usize) -> Option<&Place> {
        self.files.iter().find(|place| place.card == card)
    }

    fn place_log(&mut self, anatomy: &Anatomy, column: Rect) {
        let mut cards = Vec::new();
        for card in &anatomy.log {
            let importance = match card.kind {
                LogFileKind::Commit if !card.is_read && card.commit_index != Some(anatomy.commit_index) => {
                    Importance::Past
                }
                LogFileKind::Commit if card.commit_index != Some(anatomy.commit_index) => Importance::Needed,
                _ => Importance::Current,
            };
            cards.push(Card { importance, lines: Some(card.lines.len()) });
        }
        fit(&mut cards, column.height(), anatomy.other_commits > 0);
        let left_out = anatomy.log.iter().zip(&cards).filter(|(_, fitted)| fitted.lines.is_none());
        let others =
            anatomy.other_commits + left_out.filter(|(card, _)| card.kind == LogFileKind::Commit).count() as u64;
        let mut top = column.top();
        if others > 0 {
            self.fold(column.x_range(), top, count(others, "earlier commit"));
            top += LINE + GAP;
        }
        self.log = stack(&cards, column.x_range(), top);
    }

    fn place_files(&mut self, anatomy: &Anatomy, column: Rect) {
        let mut cards = Vec::new();
        for card in &anatomy.files {
            let importance = match card.state {
                FileState::New | FileState::AddedAgain | FileState::Missing => Importance::Current,
                FileState::ChangeData | FileState::Unnamed => Importance::Current,
                FileState::Removed if card.is_touched && anatomy.files.len() <= 6 => Importance::Current,
                FileState::Live | FileState::Unknown => Importance::Needed,
                _ if card.is_touched => Importance::Needed,
                _ => Importance::Past,
            };
            cards.push(Card { importance, lines: Some(caption_lines(card) + card.rows.len()) });
        }
        fit(&mut cards, column.height(), anatomy.other_live_files + anatomy.other_removed_files > 0);
        let left_out = anatomy.files.iter().zip(&cards).filter(|(_, fitted)| fitted.lines.is_none());
        let (live, others): (Vec<_>, Vec<_>) = left_out.partition(|(card, _)| card.state.is_live());
        let live = anatomy.other_live_files + live.len() as u64;
        let others = anatomy.other_removed_files + others.len() as u64;
        let text = match (live, others) {
            (0, 0) => String::new(),
            (_, 0) => count(live, "more live file"),
            (0, _) => format!("{}, not live", count(others, "more file")),
            _ => format!("{}, {}", count(live, "more live file"), count(others, "other")),
        };
        let mut top = column.top();
        if !text.is_empty() || cards.is_empty() {
            self.fold(column.x_range(), top, if text.is_empty() { "No data file".into() } else { text });
            top += LINE + GAP;
        }
        self.files = stack(&cards, column.x_range(), top);
        for place in &mut self.files {
            let card = &anatomy.files[place.card];
            let telling = card.rows.iter().position(|row| !matches!(row.tag, None | Some(RowTag::Copied)));
            place.skipped_rows = telling.map_or(0, |at| (at + 1).saturating_sub(place.shown_rows(card)));
        }
    }

    fn place_table(&mut self, anatomy: &Anatomy, column: Rect) {
        if anatomy.trouble.is_some() {
            return self.table = column.with_max_y(column.top() + column.height().min(130.0));
        }
        for (file, card) in anatomy.files.iter().enumerate().filter(|(_, card)| card.state.is_live()) {
            let rows = card.rows.iter().enumerate().filter(|(_, row)| row.tag != Some(RowTag::Hidden));
            self.table_rows.extend(rows.map(|(row, _)| (file, row)));
        }
        let room = ((column.height() - card_height(1) - 3.0) / LINE).max(0.0) as usize + 1;
        let has_all = anatomy.rows == Some(self.table_rows.len() as u64);
        let is_whole = has_all && self.table_rows.len() <= room;
        if !has_all {
            // Of a large table, the rows that their files show are enough, or else the first of each file.
            let files = &self.files;
            let is_shown =
                |place: &Place, row| row == place.skipped_rows || place.row(&anatomy.files[place.card], row).is_some();
            self.table_rows.retain(|&(file, row)| files.iter().any(|place| place.card == file && is_shown(place, row)));
        }
        if !is_whole {
            // The newest rows stay, since they are the ones that the commit is about.
            self.table_rows.drain(..self.table_rows.len().saturating_sub(room - 1));
        }
        let shown = self.table_rows.len();
        let lines = shown + usize::from(!is_whole || shown == 0);
        self.table = column.with_max_y(column.top() + card_height(lines) + 3.0);
        let text = match anatomy.rows {
            Some(0) => "No rows".into(),
            Some(rows) if shown == 0 => count(rows, "row"),
            Some(rows) => count(rows.saturating_sub(shown as u64), "more row"),
            None => "The log does not count the rows".into(),
        };
        if lines > shown {
            self.folds.push(Fold { rect: table_line(self.table, shown), text });
        }
    }

    fn fold(&mut self, across: Rangef, top: f32, text: String) {
        self.folds.push(Fold { rect: Rect::from_x_y_ranges(across, top..=top + LINE), text });
    }
}

fn stack(cards: &[Card], across: Rangef, mut top: f32) -> Vec<Place> {
    let mut places = Vec::new();
    for (card, fitted) in cards.iter().enumerate() {
        let Some(lines) = fitted.lines else { continue };
        let rect = Rect::from_x_y_ranges(across, top..=top + card_height(lines));
        places.push(Place { card, rect, lines, skipped_rows: 0, opacity: 1.0 });
        top = rect.bottom() + GAP;
    }
    places
}
