//! The setting for the time zone in which SQL reads its times.

pub mod draw;

use deltaglass_core::Result;
use deltaglass_core::model::Zone;

use crate::app::App;

/// An empty text means UTC.
pub fn typed_zone(text: &str) -> Result<Zone> {
    if text.trim().is_empty() { Ok(Zone::UTC) } else { text.parse() }
}

impl App {
    pub fn use_saved_time_zone(&mut self) {
        match typed_zone(&self.settings.time_zone) {
            Ok(zone) => self.jobs.config().options().time_zone = zone,
            Err(error) => self.show_error(&error.context("in the settings' time zone")),
        }
    }

    pub fn set_time_zone(&mut self, zone: Zone) {
        self.settings.time_zone = if zone == Zone::UTC { String::new() } else { zone.to_string() };
        self.jobs.config().options().time_zone = zone;
        self.dialog = None;
        let parked = self.tables.iter_mut().filter_map(|table| table.parked.as_mut());
        for session in parked.chain(&mut self.session) {
            session.forget_results();
        }
    }
}
