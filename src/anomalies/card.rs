//! Draws one anomaly: what looks wrong, beside the usual range, with what can be done about it.

use deltaglass_anomalies::{Anomaly, Kind, Report, Undo};
use deltaglass_core::words;
use deltaglass_table::Address;
use deltaglass_table::settings::Dismissal;
use egui::{Align, Rect, Role, Sense, Stroke, StrokeKind, Ui, WidgetInfo, vec2};

use super::{chart, plan_undo, show_evidence};
use crate::app::Command;
use crate::shell::Scene;
use crate::widgets::focus::one_stop;
use crate::widgets::{CONTROL_HEIGHT, Face, Ink, card, colors, hotspot, ink};

/// The width of *Show*, the undo and *It's fine*, and of the gaps between them.
const BUTTONS: [f32; 3] = [58.0, 92.0, 72.0];
const GAP: f32 = 6.0;
const BUTTONS_WIDTH: f32 = BUTTONS[0] + BUTTONS[1] + BUTTONS[2] + 2.0 * GAP;
/// A lower card has two lines instead of three.
const TALL: f32 = 76.0;

/// An anomaly of a lakehouse, which may have spread to other tables.
pub struct Card<'a> {
    pub table: &'a Address,
    pub name: &'a str,
    pub anomaly: &'a Anomaly,
    pub spread: Option<String>,
    pub dismissals: Vec<Dismissal>,
}

/// Returns a text such as `v68 to now · Dec 27 · etl-sensors`.
fn circumstances(anomaly: &Anomaly, scene: &Scene) -> String {
    let writer = anomaly.writer.as_ref().map(|writer| format!(" · {}", words::clipped(writer, 40))).unwrap_or_default();
    format!("{} · {}{writer}", anomaly.span(), scene.clock.day(anomaly.time))
}

/// Draws a card whose text wraps, for a table's own views.
pub fn stacked(ui: &mut Ui, table: &Address, report: &Report, anomaly: &Anomaly, scene: &mut Scene) {
    let palette = colors(ui);
    let chart_id = ui.make_persistent_id("chart");
    card(ui, palette.line, |ui| {
        let whole = ui.available_rect_before_wrap();
        let is_wide = whole.width() > 560.0;
        let text_width = if is_wide { whole.width() - BUTTONS_WIDTH - 24.0 } else { whole.width() };
        ui.vertical(|ui| {
            ui.set_width(text_width);
            ui.spacing_mut().item_spacing.y = 3.0;
            ink("● ", Face::Tiny, palette.removed)
                .and(&circumstances(anomaly, scene), Face::Small, palette.dim)
                .line(ui);
            ink(&anomaly.headline, Face::Body, palette.text).selectable(ui);
            ink(&anomaly.detail, Face::Small, palette.dim).selectable(ui);
        });
        let size = vec2(BUTTONS_WIDTH.min(whole.width()), 44.0 + CONTROL_HEIGHT);
        let place = match is_wide {
            true => Rect::from_min_size(whole.right_top() - vec2(size.x, 0.0), size),
            false => ui.allocate_space(size).1,
        };
        ui.expand_to_include_rect(place);
        chart::show(ui, chart_id, place.with_max_y(place.top() + 36.0), &anomaly.chart);
        let dismissals = vec![report.dismissal(anomaly)];
        let own = Card { table, name: "", anomaly, spread: None, dismissals };
        one_stop(ui, "buttons", || own.buttons(ui, place.with_min_y(place.bottom() - CONTROL_HEIGHT), scene));
    });
}

impl Card<'_> {
    /// Draws the card as a row of a list.
    pub fn show(&self, ui: &Ui, rect: Rect, is_chosen: bool, scene: &mut Scene) {
        let palette = colors(ui);
        let edge = Stroke::new(1.0, if is_chosen { palette.link } else { palette.line });
        ui.painter().rect(rect, 8, palette.panel, edge, StrokeKind::Inside);
        let id = ui.make_persistent_id((self.name, self.anomaly.version(), &self.anomaly.headline));
        let summary =
            format!("{} {} {}", self.name, self.anomaly.summary(), self.spread.as_deref().unwrap_or_default());
        ui.interact(rect, id, Sense::hover())
            .widget_info(|| WidgetInfo::labeled(Role::Label, true, summary.trim_end()));

        let inner = rect.shrink2(vec2(16.0, (rect.height() * 0.14).min(13.0)));
        let (rest, buttons) = inner.split_left_right_at_x(inner.right() - BUTTONS_WIDTH);
        let (text, drawn) = rest.split_left_right_at_x(rest.right() - (rest.width() * 0.22).min(260.0));
        self.text(ui, text.with_min_x(text.left() + 18.0), rect.height() >= TALL, scene);
        let drawn = Rect::from_center_size(drawn.center(), vec2(drawn.width() - 36.0, drawn.height().min(52.0)));
        chart::show(ui, id.with("chart"), drawn, &self.anomaly.chart);
        self.buttons(ui, Rect::from_center_size(buttons.center(), vec2(buttons.width(), CONTROL_HEIGHT)), scene);
    }

    fn text(&self, ui: &Ui, rect: Rect, is_tall: bool, scene: &Scene) {
        let palette = colors(ui);
        let name = ink(&format!("{}   ", self.name), Face::Bold, palette.text);
        let headline = ink(&self.anomaly.headline, Face::Body, palette.text);
        let circumstances = ink(&format!("{}   ", circumstances(self.anomaly, scene)), Face::Small, palette.dim);
        let spread = self.spread.as_ref().map(|spread| format!("{spread} ")).unwrap_or_default();
        let detail = ink(&spread, Face::Small, palette.link).and(&self.anomaly.detail, Face::Small, palette.dim);
        let lines: Vec<Ink> = match is_tall {
            true => vec![name.followed_by(circumstances), headline, detail],
            false => vec![name.followed_by(headline), circumstances.followed_by(detail)],
        };
        let height = rect.height() / lines.len() as f32;
        ui.painter().circle_filled(rect.left_top() + vec2(-14.0, height / 2.0), 4.0, palette.removed);
        for (at, line) in lines.into_iter().enumerate() {
            let place = Rect::from_min_size(rect.min + vec2(0.0, height * at as f32), vec2(rect.width(), height));
            line.paint_whole(ui, place, Align::Min);
        }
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
