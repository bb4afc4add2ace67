//! Draws a lesson's racing writers: an arrow for each, from the version that it read to the one that it wanted.

use deltaglass_learn::sandbox::Attempt;
use egui::{Align, Rect, Role, Sense, Stroke, Ui, WidgetInfo, pos2, vec2};

use super::layout::Axis;
use crate::widgets::{Face, colors, ink};

const LANE: f32 = 22.0;

pub fn show(ui: &Ui, rect: Rect, axis: &Axis<'_>, attempts: &[Attempt]) {
    let palette = colors(ui);
    let painter = ui.painter();
    let x_of = |version| axis.table.index.index_of_version(version).map(|commit_index| axis.x_of(commit_index));
    let right =
        attempts.iter().filter_map(|attempt| x_of(attempt.wrote.unwrap_or(attempt.read + 1))).fold(0.0, f32::max);
    for (lane, attempt) in attempts.iter().enumerate() {
        let wanted = attempt.read + 1;
        let (Some(from), Some(lost), Some(to)) =
            (x_of(attempt.read), x_of(wanted), x_of(attempt.wrote.unwrap_or(wanted)))
        else {
            continue;
        };
        let y = rect.top() + LANE * (lane as f32 + 0.4);
        let color = if attempt.wrote.is_some() { palette.text } else { palette.removed };
        painter.hline(from..=to, y, Stroke::new(1.5, color));
        painter.circle(pos2(from, y), 3.5, palette.panel, Stroke::new(1.5, color));
        if attempt.wrote.is_some() {
            painter.circle_filled(pos2(to, y), 4.5, color);
        }
        if attempt.wrote != Some(wanted) {
            painter.circle(pos2(lost, y), 8.0, palette.panel, Stroke::new(1.0, palette.removed));
            let mark = Rect::from_center_size(pos2(lost, y), vec2(16.0, 16.0));
            ink("×", Face::Bold, palette.removed).paint(painter, mark, Align::Center);
        }
        let place = Rect::from_x_y_ranges(right + 22.0..=rect.right(), y - 8.0..=y + 8.0);
        let sentence = attempt.sentence();
        let taken = ink(&sentence, Face::Small, color).paint(painter, place, Align::Min);
        let label = ui.interact(taken, ui.make_persistent_id(("attempt", lane)), Sense::hover());
        label.widget_info(|| WidgetInfo::labeled(Role::Label, true, &sentence));
    }
}
