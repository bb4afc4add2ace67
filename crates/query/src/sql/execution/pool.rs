//! Decides when a node of a query's plan has to spill.
//!
//! DataFusion's own pools also refuse the memory that a node needs in order to spill, and the query then fails.

use std::fmt;

use datafusion::common::{DataFusionError, Result};
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryLimit, MemoryPool, MemoryReservation};
use parking_lot::Mutex;

/// A grouping keeps its keys in one array, and an array holds at most 2 GiB of text.
const GROUPING_BYTES: usize = (2 << 30) - (64 << 20);
/// However many nodes share the budget, each may have at least one part in this many.
const MAX_SHARES: usize = 16;

#[derive(Debug)]
pub struct Pool {
    budget: usize,
    held: Mutex<Held>,
}

#[derive(Debug, Default)]
struct Held {
    total: usize,
    /// The bytes held by the nodes that are [`MemoryUse::Unspillable`].
    unspillable: usize,
    spilling_nodes: usize,
}

#[derive(PartialEq, Eq)]
enum MemoryUse {
    Spillable,
    /// Batches on their way to another node, each of which can go by way of the disk.
    Queued,
    /// A merge holds a few batches, or rows that a sort has already been granted.
    Merging,
    Unspillable,
}

impl MemoryUse {
    fn of(consumer: &MemoryConsumer) -> Self {
        match consumer {
            _ if consumer.can_spill() && consumer.name().contains("Repartition") => Self::Queued,
            _ if consumer.can_spill() => Self::Spillable,
            _ if consumer.name().contains("Merge") => Self::Merging,
            _ => Self::Unspillable,
        }
    }
}

impl Pool {
    pub fn new(budget: usize) -> Self {
        Self { budget, held: Mutex::default() }
    }

    fn allows(&self, reservation: &MemoryReservation, more: usize) -> bool {
        let held = self.held.lock();
        let wanted = reservation.size() + more;
        match MemoryUse::of(reservation.consumer()) {
            MemoryUse::Merging => true,
            MemoryUse::Queued => held.total + more <= self.budget / 2,
            // The limit is half, since a hash join copies its rows once it has them all.
            MemoryUse::Unspillable => held.unspillable + more <= self.budget / 2,
            // Spilling would free nothing.
            MemoryUse::Spillable if reservation.size() == 0 => true,
            MemoryUse::Spillable if wanted > GROUPING_BYTES && reservation.consumer().name().contains("Aggregate") => {
                false
            }
            MemoryUse::Spillable => {
                let share = self.budget / (2 * held.spilling_nodes).clamp(2, MAX_SHARES);
                wanted <= share || held.total + more <= self.budget
            }
        }
    }
}

impl MemoryPool for Pool {
    fn name(&self) -> &str {
        "budget"
    }

    fn register(&self, consumer: &MemoryConsumer) {
        self.held.lock().spilling_nodes += usize::from(MemoryUse::of(consumer) == MemoryUse::Spillable);
    }

    fn unregister(&self, consumer: &MemoryConsumer) {
        self.held.lock().spilling_nodes -= usize::from(MemoryUse::of(consumer) == MemoryUse::Spillable);
    }

    fn grow(&self, reservation: &MemoryReservation, more: usize) {
        let mut held = self.held.lock();
        held.total += more;
        if MemoryUse::of(reservation.consumer()) == MemoryUse::Unspillable {
            held.unspillable += more;
        }
    }

    fn shrink(&self, reservation: &MemoryReservation, less: usize) {
        let mut held = self.held.lock();
        held.total -= less;
        if MemoryUse::of(reservation.consumer()) == MemoryUse::Unspillable {
            held.unspillable -= less;
        }
    }

    fn try_grow(&self, reservation: &MemoryReservation, more: usize) -> Result<()> {
        if !self.allows(reservation, more) {
            let node = reservation.consumer().name();
            return Err(DataFusionError::ResourcesExhausted(format!("{node} needs {more} more bytes of {self}")));
        }
        self.grow(reservation, more);
        Ok(())
    }

    fn reserved(&self) -> usize {
        self.held.lock().total
    }

    fn memory_limit(&self) -> MemoryLimit {
        MemoryLimit::Finite(self.budget)
    }
}

impl fmt::Display for Pool {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "a budget of {} bytes", self.budget)
    }
}
