//! The session's time zone, which decides what a time without a zone means.
//!
//! Nearly every cast may need it, so it is kept per thread while SQL is planned and while a function runs, as Spark
//! keeps its own settings.

use std::cell::Cell;

use deltaglass_core::Result;
use deltaglass_core::model::Zone;

use super::values::{Type, overflow};

thread_local! {
    static ZONE: Cell<Zone> = const { Cell::new(Zone::UTC) };
}

/// Sets the earlier zone again, even after a panic.
struct Restore(Zone);

impl Drop for Restore {
    fn drop(&mut self) {
        ZONE.set(self.0);
    }
}

pub fn within<T>(zone: Zone, work: impl FnOnce() -> T) -> T {
    let _restore = Restore(ZONE.replace(zone));
    work()
}

pub fn zone() -> Zone {
    ZONE.get()
}

pub fn is_utc() -> bool {
    zone() == Zone::UTC
}

/// The zone on whose clock a value of this type is read. Only a `timestamp` is an instant.
pub fn zone_of(kind: &Type) -> Zone {
    if *kind == Type::Timestamp { zone() } else { Zone::UTC }
}

/// Converts an instant to the session's clock.
pub fn local(instant: i64) -> Result<i64> {
    zone().to_local(instant).ok_or_else(|| overflow(&Type::Timestamp))
}
