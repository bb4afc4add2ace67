//! The size of the window's type, which the user changes and a presentation enlarges.

use egui::{Context, Vec2, gui_zoom, vec2};

use crate::app::ZoomChange;

/// A presentation is laid out for this many points, which is 1280×720 at 150%, and is scaled to fill the window.
const SLIDE: Vec2 = vec2(1280.0 / 1.5, 720.0 / 1.5);

#[derive(Default)]
pub struct WindowZoom {
    presenting: Option<Presenting>,
}

struct Presenting {
    zoom_before: f32,
    /// The window's size, at 100%, for which the zoom was last set.
    fitted_to: Vec2,
}

pub fn change(context: &Context, change: ZoomChange) {
    match change {
        ZoomChange::In => gui_zoom::zoom_in(context),
        ZoomChange::Out => gui_zoom::zoom_out(context),
        ZoomChange::Reset => context.set_zoom_factor(1.0),
    }
}

impl WindowZoom {
    pub fn present(&mut self, context: &Context, is_presenting: bool) {
        if is_presenting {
            self.presenting = Some(Presenting { zoom_before: context.zoom_factor(), fitted_to: Vec2::ZERO });
        } else if let Some(presenting) = self.presenting.take() {
            context.set_zoom_factor(presenting.zoom_before);
        }
    }

    /// Fits a presentation to the window again after that has moved to a projector.
    pub fn follow_size(&mut self, context: &Context) {
        let Some(presenting) = &mut self.presenting else { return };
        let size = context.content_rect().size() * context.zoom_factor();
        // A change of the zoom alone moves the size by its rounding.
        if (size - presenting.fitted_to).length() > 8.0 {
            presenting.fitted_to = size;
            context.set_zoom_factor(((size / SLIDE).min_elem() * 20.0).round().max(20.0) / 20.0);
        }
    }
}
