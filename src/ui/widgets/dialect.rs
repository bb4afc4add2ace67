//! The switch between the two dialects of SQL.

use egui::{Align, Stroke, StrokeKind, Ui, vec2};

use super::focus::one_stop;
use super::ink::ink;
use super::list::{cells, hotspot};
use crate::delta::expr::Dialect;
use crate::ui::theme::{Face, colors};

const WIDTHS: [f32; 2] = [54.0, 86.0];
const RIM: f32 = 2.0;

pub fn switch(ui: &mut Ui, current: &mut Dialect) {
    let palette = colors(ui);
    let (_, rect) = ui.allocate_space(vec2(WIDTHS[0] + WIDTHS[1] + 2.0 * RIM, 26.0));
    ui.painter().rect(rect, 7, palette.background, Stroke::new(1.0, palette.hovered), StrokeKind::Inside);
    one_stop(ui, "dialect", || {
        for (dialect, cell) in [Dialect::Spark, Dialect::DataFusion].into_iter().zip(cells(rect.shrink(RIM), WIDTHS)) {
            let cell = cell.expand2(vec2(6.0, 0.0));
            let is_chosen = *current == dialect;
            if is_chosen {
                ui.painter().rect_filled(cell, 5, palette.selected);
            }
            let response = hotspot(ui, dialect, cell, &format!("{} dialect", dialect.name()), is_chosen);
            let color = match (is_chosen, response.hovered()) {
                (true, _) => palette.link,
                (false, true) => palette.text,
                (false, false) => palette.dim,
            };
            ink(dialect.name(), Face::Small, color).paint(ui.painter(), cell, Align::Center);
            let hint = match dialect {
                Dialect::Spark => "Queries and filters mean what they mean in Spark 4",
                Dialect::DataFusion => "Queries and filters are DataFusion's SQL, the command line's default",
            };
            if response.on_hover_text(hint).clicked() {
                *current = dialect;
                ui.ctx().request_repaint();
            }
        }
    });
}
