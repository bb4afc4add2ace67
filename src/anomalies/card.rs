//! Draws one anomaly: what looks wrong, beside the usual range, with what can be done about it.

use deltaglass_anomalies::{Anomaly, Kind, Report, Undo};
use deltaglass_core::words;
use deltaglass_table::Address;
use deltaglass_table::settings::Dismissal;
use egui::{Align, Rect, Stroke, StrokeKind, Ui, vec2};

use super::{chart, plan_undo, show_evidence};
use crate::app::Command;
use crate::shell::Scene;
use crate::widgets::focus::one_stop;
use crate::widgets::{CONTROL_HEIGHT, Face, card, colors, hotspot, ink};

/// The width of *Show*, the undo and *It's fine*, and of the gaps between them.
const BUTTONS: [f32; 3] = [58.0, 92.0, 72.0];
const GAP: f32 = 6.0;
const BUTTONS_WIDTH: f32 = BUTTONS[0] + BUTTONS[1] + BUTTONS[2] + 2.0 * GAP;
const CHART_HEIGHT: f32 = 36.0;
/// From the first width, the chart and the buttons stand beside the text. From the second, they stand in a row.
const WIDE: f32 = 560.0;
const VERY_WIDE: f32 = 1000.0;

pub struct Card<'a> {
    pub table: &'a Address,
    /// The name is empty in the table's own views.
    pub name: &'a str,
    pub anomaly: &'a Anomaly,
    /// The other tables of a lakehouse that the anomaly has reached.
    pub spread: Option<String>,
    pub dismissals: Vec<Dismissal>,
}

impl<'a> Card<'a> {
    pub fn own(table: &'a Address, report: &Report, anomaly: &'a Anomaly) -> Self {
        Self { table, name: "", anomaly, spread: None, dismissals: vec![report.dismissal(anomaly)] }
    }

    /// The text wraps, so that none of it is cut. Returns whether the pointer is on the card.
    pub fn show(&self, ui: &mut Ui, is_chosen: bool, scene: &mut Scene) -> bool {
        let chart_id = ui.make_persistent_id("chart");
        let place = card(ui, if is_chosen { colors(ui).link } else { colors(ui).line }, |ui| {
            let whole = ui.available_rect_before_wrap();
            let size = match whole.width() {
                VERY_WIDE.. => vec2(1.8 * BUTTONS_WIDTH, CHART_HEIGHT),
                width => vec2(BUTTONS_WIDTH.min(width), CHART_HEIGHT + 8.0 + CONTROL_HEIGHT),
            };
            let is_wide = whole.width() >= WIDE;
            ui.vertical(|ui| {
                ui.set_width(if is_wide { whole.width() - size.x - 24.0 } else { whole.width() });
                self.text(ui, scene);
            });
            let beside = Rect::from_min_size(whole.right_top() - vec2(size.x, 0.0), size);
            let side = if is_wide { beside } else { ui.allocate_space(size).1 };
            ui.expand_to_include_rect(side);
            let (drawn, buttons) = if whole.width() >= VERY_WIDE {
                let (drawn, buttons) = side.split_left_right_at_x(side.right() - BUTTONS_WIDTH);
                let margin = (CHART_HEIGHT - CONTROL_HEIGHT) / 2.0;
                (drawn.with_max_x(drawn.right() - 20.0), buttons.shrink2(vec2(0.0, margin)))
            } else {
                (side.with_max_y(side.top() + CHART_HEIGHT), side.with_min_y(side.bottom() - CONTROL_HEIGHT))
            };
            chart::show(ui, chart_id, drawn, &self.anomaly.chart);
            one_stop(ui, "buttons", || self.buttons(ui, buttons, scene));
            ui.min_rect()
        });
        ui.rect_contains_pointer(place.expand(10.0))
    }

    fn text(&self, ui: &mut Ui, scene: &Scene) {
        let (palette, anomaly) = (colors(ui), self.anomaly);
        let writer = anomaly.writer.as_ref().map(|writer| format!(" · {}", words::clipped(writer, 40)));
        let when = format!("{} · {}{}", anomaly.span(), scene.clock.day(anomaly.time), writer.unwrap_or_default());
        let dot = ink("● ", Face::Tiny, palette.removed);
        ui.spacing_mut().item_spacing.y = 3.0;
        if self.name.is_empty() {
            dot.and(&when, Face::Small, palette.dim).line(ui);
            ink(&anomaly.headline, Face::Body, palette.text).selectable(ui);
            ink(&anomaly.detail, Face::Small, palette.dim).selectable(ui);
            return;
        }
        let name = dot.and(&format!("{}   ", self.name), Face::Bold, palette.text);
        name.and(&anomaly.headline, Face::Body, palette.text).selectable(ui);
        let spread = self.spread.as_ref().map(|spread| format!("{spread} ")).unwrap_or_default();
        ink(&format!("{when}   "), Face::Small, palette.dim)
            .and(&spread, Face::Small, palette.link)
            .and(&anomaly.detail, Face::Small, palette.dim)
            .selectable(ui);
    }

    fn buttons(&self, ui: &Ui, rect: Rect, scene: &mut Scene) {
        let Self { table, anomaly, .. } = *self;
        let undo = anomaly.undo.filter(|_| !scene.is_read_only).map(|undo| {
            let label = match undo {
                Undo::Restore(_) => "Restore…",
                Undo::Revert { .. } if anomaly.kind == Kind::Emptied => "Bring back…",
                Undo::Revert { .. } => "Revert…",
            };
            (label, plan_undo(table, undo))
        });
        let dismiss = ("It's fine", Command::Dismiss(self.dismissals.clone()));
        let scale = rect.width() / BUTTONS_WIDTH;
        let mut left = rect.left();
        for (button, width) in
            [Some(("Show", show_evidence(table, anomaly))), undo, Some(dismiss)].into_iter().zip(BUTTONS)
        {
            let place = Rect::from_x_y_ranges(left..=left + width * scale, rect.y_range());
            left += (width + GAP) * scale;
            let Some((label, command)) = button else { continue };
            if self.button(ui, label, place) {
                scene.run(command);
            }
        }
    }

    fn button(&self, ui: &Ui, label: &str, place: Rect) -> bool {
        let palette = colors(ui);
        let name = format!("{label}: {} {}", self.name, self.anomaly.span()).replace("  ", " ");
        let background = ui.painter().add(egui::Shape::Noop);
        let response = hotspot(ui, (&name, &self.anomaly.headline), place, &name, false);
        let fill = if response.hovered() { palette.hovered } else { palette.raised };
        let edge = Stroke::new(1.0, palette.hovered);
        ui.painter().set(background, egui::epaint::RectShape::new(place, 6, fill, edge, StrokeKind::Inside));
        ink(label, Face::Small, palette.text).paint(ui.painter(), place, Align::Center);
        response.clicked()
    }
}
