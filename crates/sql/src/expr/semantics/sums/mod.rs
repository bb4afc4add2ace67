//! Sums that DataFusion would get wrong.

mod checked;
mod in_order;

pub use checked::checked_sum;
pub use in_order::{SUM_IN_ORDER, sum_in_order};
