//! Cells that are typed over and rows that are marked for deletion. Nothing here writes: the edits gather for one plan.

use std::ops::Range;
use std::sync::Arc;

use deltaglass_core::words;
use deltaglass_query::sql::edit::handmade::{self, HandEdits, RowAddress, RowEdit, check_count};
use egui::{Button, Key, Margin, Rect, TextEdit, Ui, UiBuilder};

use super::columns::face_of;
use super::selection::CellRange;
use super::sheet::{CELL_LIMIT, CellBlock, CellText, Sheet};
use super::{Grid, Viewport};
use crate::jobs::{Job, Jobs, finished};
use crate::widgets::focus_all;

#[derive(Default)]
pub struct Editing {
    /// This is `None` in a grid whose rows are not a table's own. The error says why they cannot be edited now.
    pub access: Option<Result<(), &'static str>>,
    pub edits: HandEdits,
    /// Why the last attempt at an edit came to nothing.
    pub problem: Option<String>,
    typing: Option<Typing>,
    deleting: Option<Job<Vec<RowAddress>>>,
}

struct Typing {
    sheet: Arc<Sheet>,
    address: RowAddress,
    row: u64,
    column: usize,
    /// The cell's value in the table.
    stored: Option<String>,
    /// The text that the field began with.
    shown: String,
    text: String,
    is_new: bool,
}

impl Editing {
    pub fn is_deleted(&self, block: &CellBlock, row: u64) -> bool {
        block.address(row).and_then(|address| self.edits.get(address)) == Some(&RowEdit::Deleted)
    }

    /// Returns the cell with the value that was typed into it, if any was.
    pub fn edited(&self, block: &CellBlock, row: u64, column: usize) -> Option<CellText> {
        let Some(RowEdit::Cells(cells)) = self.edits.get(block.address(row)?) else { return None };
        let value = cells.get(&block.sheet.names[column])?.clone();
        Some(CellText { value, before: Some(block.cell(row, column)?.value.clone()) })
    }

    /// Says why a cell cannot be typed into, if it cannot.
    fn refusal(&self, block: &CellBlock, row: u64, column: usize) -> Option<&'static str> {
        let schema = block.sheet.snapshot.as_ref().and_then(|snapshot| snapshot.definition.schema().ok());
        // The grid has only the start of a long text, and a field has one line.
        let is_partial = |text: &String| text.chars().count() >= CELL_LIMIT || text.contains(words::is_control);
        match (self.access, block.cell(row, column).zip(block.address(row)), schema) {
            (Some(Err(reason)), ..) => Some(reason),
            (Some(Ok(())), Some((cell, _)), Some(schema)) => match handmade::refusal(&schema.columns[column]) {
                None if self.is_deleted(block, row) => Some("This row is marked for deletion."),
                None if cell.value.as_ref().is_some_and(is_partial) => Some("A long text is edited in the SQL view."),
                refusal => refusal,
            },
            _ => Some("These rows cannot be edited."),
        }
    }

    /// Starts typing into a cell. Returns false, and notes the reason, if that is not possible.
    pub(super) fn begin(&mut self, block: &CellBlock, row: u64, column: usize) -> bool {
        self.problem = self.refusal(block, row, column).map(String::from);
        let (None, Some(address), Some(cell)) = (&self.problem, block.address(row), block.cell(row, column)) else {
            return false;
        };
        let shown = self.edited(block, row, column).map_or(cell.value.clone(), |cell| cell.value).unwrap_or_default();
        let (sheet, address, stored) = (block.sheet.clone(), address.clone(), cell.value.clone());
        self.typing = Some(Typing { sheet, address, row, column, stored, text: shown.clone(), shown, is_new: true });
        true
    }

    /// A cell that has its `stored` value again is no longer edited.
    fn set(&mut self, address: &RowAddress, column: &str, value: Option<String>, stored: &Option<String>) {
        let mut cells = match self.edits.remove(address) {
            Some(RowEdit::Cells(cells)) => cells,
            _ => Default::default(),
        };
        cells.remove(column);
        cells.extend((value != *stored).then(|| (column.to_owned(), value)));
        if !cells.is_empty() {
            self.add(vec![address.clone()], RowEdit::Cells(cells));
        }
    }

    fn add(&mut self, addresses: Vec<RowAddress>, edit: RowEdit) {
        let more = addresses.iter().filter(|address| !self.edits.contains_key(address)).count();
        match check_count((self.edits.len() + more) as u64) {
            Ok(()) => self.edits.extend(addresses.into_iter().map(|address| (address, edit.clone()))),
            Err(error) => self.problem = Some(words::sentence(&error.to_string())),
        }
    }

    fn delete(&mut self, sheet: &Arc<Sheet>, rows: Range<u64>, jobs: &Jobs) {
        self.problem = self.access.and_then(|access| access.err()).map(String::from);
        if self.access == Some(Ok(())) {
            let sheet = sheet.clone();
            self.deleting = Some(jobs.start(move |progress| {
                check_count(rows.end - rows.start)?;
                sheet.addresses(rows, progress)
            }));
        }
    }

    pub(super) fn poll(&mut self) {
        match finished(&mut self.deleting) {
            Some(Ok(addresses)) => self.add(addresses, RowEdit::Deleted),
            Some(Err(error)) => self.problem = Some(words::sentence(&error.to_string())),
            None => {}
        }
    }

    pub(super) fn follow_keys(&mut self, ui: &Ui, block: &CellBlock, range: &CellRange, column: usize, jobs: &Jobs) {
        let is_pressed = |key| self.access.is_some() && ui.input(|input| input.key_pressed(key));
        if is_pressed(Key::F2) {
            self.begin(block, range.head.row, column);
        } else if is_pressed(Key::Delete) || is_pressed(Key::Backspace) {
            self.delete(&block.sheet, range.rows(), jobs);
        }
    }

    /// Draws the entries of a cell's menu. With several cells selected, the first two mean the one with the outline.
    pub(super) fn menu(&mut self, ui: &mut Ui, block: &CellBlock, range: &CellRange, column: usize, jobs: &Jobs) {
        let Some(access) = self.access else { return };
        let row = range.head.row;
        let entry = |ui: &mut Ui, label: &str, key: &str, refusal: Option<&str>| {
            let button = ui.add_enabled(refusal.is_none(), Button::new(label).shortcut_text(key));
            button.on_disabled_hover_text(refusal.unwrap_or_default()).clicked()
        };
        ui.separator();
        let refusal = self.refusal(block, row, column);
        if entry(ui, "Edit the cell", "F2", refusal) {
            self.begin(block, row, column);
        }
        if entry(ui, "Set to null", "", refusal)
            && let (Some(address), Some(cell)) = (block.address(row), block.cell(row, column))
        {
            self.set(address, &block.sheet.names[column], None, &cell.value);
        }
        let rows = range.rows();
        if entry(ui, &format!("Delete {}", words::count(rows.end - rows.start, "row")), "Del", access.err()) {
            self.delete(&block.sheet, rows.clone(), jobs);
        }
        let loaded = rows.start.max(block.first_row)..rows.end.min(block.first_row + block.addresses.len() as u64);
        let selected = Vec::from_iter(loaded.filter_map(|row| block.address(row)));
        if selected.iter().any(|address| self.edits.contains_key(address)) && ui.button("Discard these edits").clicked()
        {
            self.edits.retain(|address, _| !selected.contains(&address));
        }
    }
}

impl Grid {
    /// Draws the field over the cell that is being typed into. Escape drops the text, and leaving the field keeps it.
    pub(super) fn typed_cell(&mut self, ui: &mut Ui, sheet: &Arc<Sheet>, viewport: &Viewport) {
        let Some(mut typing) = self.editing.typing.take() else { return };
        let data_type = typing.sheet.schema.field(typing.column).data_type().clone();
        let at = viewport.visible().find(|&at| viewport.layout.order[at] == typing.column);
        let band = self.scroll.place(typing.row, viewport.area);
        if let Some(at) = at.filter(|_| Arc::ptr_eq(sheet, &typing.sheet) && band.intersects(viewport.area.rect)) {
            let cell = viewport.column(at, band).1;
            let width = cell.width().max(160.0).min(band.right() - cell.left());
            let rect = Rect::from_min_size(cell.min, [width, cell.height()].into());
            let mut inner = ui.new_child(UiBuilder::new().id_salt("typed cell").max_rect(rect));
            let field = TextEdit::singleline(&mut typing.text).font(face_of(&data_type).font()).desired_width(width);
            let field = inner.put(rect, field.margin(Margin::symmetric(8, 4))).accessible_name("The cell's new value");
            if std::mem::take(&mut typing.is_new) {
                focus_all(&field);
            }
            if field.has_focus() {
                self.editing.typing = Some(typing);
                return;
            }
            self.wants_focus = ui.input(|input| input.key_pressed(Key::Enter) || input.key_pressed(Key::Escape));
            ui.ctx().request_repaint();
        }
        if typing.text != typing.shown && !ui.input(|input| input.key_pressed(Key::Escape)) {
            // Only a text can be empty.
            let is_null = typing.text.trim().is_empty() && !data_type.is_string();
            let Typing { sheet, address, column, stored, text, .. } = typing;
            self.editing.set(&address, &sheet.names[column], (!is_null).then_some(text), &stored);
        }
    }
}
