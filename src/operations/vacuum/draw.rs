//! Draws what a vacuum deletes and keeps, as a bar and a table.

use std::sync::Arc;

use deltaglass_core::model::time;
use deltaglass_core::words::{self, count};
use deltaglass_maintain::vacuum::{Reason, Vacuum};
use deltaglass_maintain::{Plan, Summary};
use deltaglass_query::analysis::inventory::{Amount, Class, SizeByClass};
use deltaglass_table::{CommitIndex, Table};
use egui::{Align, Color32, Ui};
use egui_extras::Column;

use crate::operations::form::Preview;
use crate::widgets::charts::{class_color, storage_bar};
use crate::widgets::table::{number_cell, table, text_cell};
use crate::widgets::{Face, List, Palette, cells, colors, ink};

pub struct Deletions {
    pub plan: Arc<Vacuum>,
    pub shares: SizeByClass,
}

impl Preview for Deletions {
    fn figures(&self, ui: &mut Ui, _: &Summary) {
        deletions(ui, &self.plan, &self.shares);
    }

    fn lost_commits(&self, table: &Table) -> &[CommitIndex] {
        if self.plan.latest.table.lineage == table.lineage { &self.plan.lost } else { &[] }
    }
}

fn deletions(ui: &mut Ui, plan: &Vacuum, shares: &SizeByClass) {
    let palette = colors(ui);
    storage_bar(ui, shares);
    let columns = [Column::exact(192.0), Column::exact(88.0), Column::exact(72.0), Column::remainder().clip(true)];
    table(ui, "classes", &columns).body(|mut body| {
        for (class, amount) in shares.present() {
            body.row(24.0, |mut row| {
                let swatch = ink("■ ", Face::Body, class_color(class, palette));
                text_cell(&mut row, swatch.and(&words::capitalized(class.name()), Face::Body, palette.text));
                number_cell(&mut row, ink(&count(amount.files, "file"), Face::Body, palette.text));
                number_cell(&mut row, ink(&words::bytes(amount.bytes), Face::Body, palette.text));
                let (outcome, color) = outcome_of(class, amount, plan, palette);
                row.col(|ui| {
                    ui.add_space(14.0);
                    ink(&outcome, Face::Body, color).line(ui);
                });
            });
        }
    });
    if plan.has_work() {
        let header = egui::CollapsingHeader::new(format!("List the {}", count(plan.to_delete.len(), "file")))
            .id_salt("to_delete");
        header.show_unindented(ui, |ui| files_to_delete(ui, plan));
    }
}

fn outcome_of(class: Class, amount: Amount, plan: &Vacuum, palette: &Palette) -> (String, Color32) {
    match (class, plan.next_expiry) {
        (Class::Expired, _) => ("Delete".into(), palette.removed),
        (Class::NeverCommitted, _) => {
            match plan.to_delete.iter().filter(|file| file.reason == Reason::NeverCommitted).count() as u64 {
                0 => ("Keep: a writer may still commit them".into(), palette.dim),
                to_delete if to_delete == amount.files => ("Delete".into(), palette.removed),
                to_delete => (format!("Delete {to_delete}; the rest are too new"), palette.removed),
            }
        }
        (Class::TimeTravel, Some(at)) => {
            (format!("Keep; the next expires in {}", words::span(at.saturating_sub(time::now()))), palette.dim)
        }
        _ => ("Keep".into(), palette.dim),
    }
}

fn files_to_delete(ui: &mut Ui, plan: &Vacuum) {
    let palette = colors(ui);
    List::new("to_delete", plan.to_delete.len(), 20.0).show(ui, 150.0, |ui, at, rect| {
        let file = &plan.to_delete[at];
        let [path, reason, size] = cells(rect, [-1.0, 80.0, 70.0]);
        let color = if file.reason == Reason::Expired { palette.text } else { palette.warning };
        ink(&file.path, Face::MonoSmall, color).paint_whole(ui, path, Align::Min);
        ink(file.reason.name(), Face::Small, palette.dim).paint(ui.painter(), reason, Align::Min);
        ink(&words::bytes(file.size), Face::Small, palette.dim).paint(ui.painter(), size, Align::Min);
    });
}
