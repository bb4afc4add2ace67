//! Animates a step between versions: cards that stay glide to their new places, and new ones fade in.

use std::collections::HashMap;
use std::sync::Arc;

use deltaglass_query::analysis::anatomy::Anatomy;
use egui::{Rect, Ui, emath::easing};

use super::layout::Layout;

const SECONDS: f64 = 0.45;

#[derive(Default)]
pub struct Motion {
    shown: Option<Arc<Anatomy>>,
    since: f64,
    /// Each card's place when the step began, and in the last frame, by its file's path.
    from: HashMap<String, Rect>,
    last: HashMap<String, Rect>,
}

impl Motion {
    /// Moves the cards to where they are at this moment, and returns how far the step has come, from 0 to 1.
    pub fn apply(&mut self, ui: &Ui, anatomy: &Arc<Anatomy>, layout: &mut Layout) -> f32 {
        let now = ui.input(|input| input.time);
        if !self.shown.as_ref().is_some_and(|shown| Arc::ptr_eq(shown, anatomy)) {
            let is_same = self.shown.as_ref().is_some_and(|shown| paths(shown).eq(paths(anatomy)));
            if !is_same {
                self.since = now;
                self.from = std::mem::take(&mut self.last);
            }
            self.shown = Some(anatomy.clone());
        }
        let time = ((now - self.since) / SECONDS).clamp(0.0, 1.0) as f32;
        if time < 1.0 {
            ui.ctx().request_repaint();
        }
        let eased = easing::cubic_out(time);
        let log = layout.log.iter_mut().map(|place| (&*anatomy.log[place.card].path, place));
        let files = layout.files.iter_mut().map(|place| (&*anatomy.files[place.card].file.path, place));
        self.last.clear();
        for (path, place) in log.chain(files) {
            match self.from.get(path) {
                Some(from) => {
                    let from = Rect::from_x_y_ranges(place.rect.x_range(), from.y_range());
                    place.rect = from.lerp_towards(&place.rect, eased);
                }
                // While a scrub keeps the cards coming, they are never wholly invisible.
                None => place.opacity = 0.3 + 0.7 * eased,
            }
            self.last.insert(path.into(), place.rect);
        }
        eased
    }
}

fn paths(anatomy: &Anatomy) -> impl Iterator<Item = &str> {
    anatomy.log.iter().map(|card| &*card.path).chain(anatomy.files.iter().map(|card| &*card.file.path))
}
