//! Takes a picture of one part of the window.

use std::collections::HashMap;
use std::sync::Arc;

use egui::{ColorImage, Context, Rect, ScreenshotCallback, ViewportCommand};
use parking_lot::Mutex;

use crate::app::{App, Picture};

/// The capture waits this many frames, so that the menu has gone and the view has been drawn.
const DELAY_FRAMES: u8 = 12;

type Taken = (Picture, Option<image::RgbaImage>);

#[derive(Default)]
pub struct Capture {
    wanted: Option<(Picture, u8)>,
    taken: Arc<Mutex<Option<Taken>>>,
}

impl Capture {
    pub fn request(&mut self, picture: Picture) {
        self.wanted = Some((picture, DELAY_FRAMES));
    }

    pub fn advance(&mut self, context: &Context, places: &HashMap<Picture, Rect>, app: &mut App) {
        if let Some((picture, image)) = self.taken.lock().take() {
            app.offer_picture(picture, image);
            context.request_repaint();
        }
        let Some((picture, frames)) = self.wanted.take() else { return };
        context.request_repaint();
        match (frames.checked_sub(1), places.get(&picture)) {
            (Some(left), _) => self.wanted = Some((picture, left)),
            (None, None) => app.offer_picture(picture, None),
            (None, Some(&place)) => {
                let taken = self.taken.clone();
                let waker = context.clone();
                let pixels = place * context.pixels_per_point();
                context.send_viewport_cmd(ViewportCommand::Screenshot(ScreenshotCallback::new(move |screen| {
                    *taken.lock() = Some((picture, crop(&screen, pixels)));
                    waker.request_repaint();
                })));
            }
        }
    }
}

fn crop(screen: &ColorImage, part: Rect) -> Option<image::RgbaImage> {
    let opaque = screen.pixels().iter().flat_map(|pixel| pixel.to_opaque().to_array()).collect();
    let whole = image::RgbaImage::from_raw(screen.width() as u32, screen.height() as u32, opaque)?;
    let [x, y, width, height] = [part.min.x, part.min.y, part.width(), part.height()].map(|pixels| pixels as u32);
    Some(image::imageops::crop_imm(&whole, x, y, width, height).to_image())
}
