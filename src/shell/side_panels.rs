//! The panels on either side. Their widths are the user's alone, so a narrow window squeezes them only while it is
//! narrow.

use egui::{CursorIcon, Rect, Role, Sense, Stroke, Ui, UiBuilder, WidgetInfo};

use crate::widgets::colors;

const MIN_WIDTH: f32 = 200.0;
/// A panel can always have this share of the window, and more while both leave the centre this wide.
const SHARE: f32 = 0.26;
const CENTRE: f32 = 600.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Left,
    Right,
}

pub struct SidePanel {
    side: Side,
    pub rect: Rect,
    max_width: f32,
}

impl SidePanel {
    /// Cuts the panel off `rest`, which is what is left of `whole`.
    pub fn take(side: Side, width: f32, whole: Rect, rest: &mut Rect) -> Self {
        let max_width = (whole.width() * SHARE).max((whole.width() - CENTRE) / 2.0).max(MIN_WIDTH);
        let width = width.clamp(MIN_WIDTH, max_width).round();
        let rect;
        match side {
            Side::Left => (rect, *rest) = rest.split_left_right_at_x(rest.left() + width),
            Side::Right => (*rest, rect) = rest.split_left_right_at_x(rest.right() - width),
        }
        Self { side, rect, max_width }
    }

    pub fn show(&self, ui: &mut Ui, name: &str, add: impl FnOnce(&mut Ui)) {
        ui.painter().rect_filled(self.rect, 0, colors(ui).panel);
        within(ui, name, self.rect, add);
    }

    /// Call this last, so that the edge lies over both its neighbours.
    pub fn edge(&self, ui: &Ui, name: &str, width: &mut f32) {
        let x = if self.side == Side::Left { self.rect.right() } else { self.rect.left() };
        let grip = Rect::from_x_y_ranges(x - 2.0..=x + 3.0, self.rect.y_range());
        let response = ui.interact(grip, ui.make_persistent_id((name, "edge")), Sense::DRAG);
        let response = response.on_hover_and_drag_cursor(CursorIcon::ResizeColumn);
        response.widget_info(|| WidgetInfo::labeled(Role::Splitter, true, format!("Width of the {name}")));
        if let Some(pointer) = response.interact_pointer_pos().filter(|_| response.drag_delta().x != 0.0) {
            let outer =
                if self.side == Side::Left { pointer.x - self.rect.left() } else { self.rect.right() - pointer.x };
            *width = outer.clamp(MIN_WIDTH, self.max_width).round();
            ui.ctx().request_repaint();
        }
        let color = if response.hovered() || response.dragged() { colors(ui).link } else { colors(ui).line };
        ui.painter().vline(x, self.rect.y_range(), Stroke::new(1.0, color));
    }
}

/// Draws inside `rect`. What is too large is clipped, and pushes nothing aside.
pub fn within(ui: &mut Ui, name: &str, rect: Rect, add: impl FnOnce(&mut Ui)) {
    let mut inner = ui.new_child(UiBuilder::new().scope_id(ui.make_persistent_id(name)).max_rect(rect));
    inner.shrink_clip_rect(rect);
    add(&mut inner);
}
