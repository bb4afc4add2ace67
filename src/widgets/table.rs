//! A short table that is only read. Rows that can be clicked, or that may be very many, belong in a
//! [`List`](super::list::List).

use egui::{Align, Layout, Ui};
use egui_extras::{Column, TableBuilder, TableRow};

use super::controls::on_the_right;
use super::ink::Ink;

pub fn table<'a>(ui: &'a mut Ui, name: &str, columns: &[Column]) -> TableBuilder<'a> {
    let mut table =
        TableBuilder::new(ui).id_salt(name).vscroll(false).cell_layout(Layout::left_to_right(Align::Center));
    for &column in columns {
        table = table.column(column);
    }
    table
}

pub fn text_cell(row: &mut TableRow<'_, '_>, text: Ink) {
    row.col(|ui| {
        text.line(ui);
    });
}

pub fn number_cell(row: &mut TableRow<'_, '_>, text: Ink) {
    row.col(|ui| {
        on_the_right(ui, |ui| text.line(ui));
    });
}
