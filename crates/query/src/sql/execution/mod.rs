//! Runs a logical plan on every core, within the memory budget.
//!
//! DataFusion plans for one partition, which fixes the order of all rows. [`parallel`] then shares that plan among the
//! cores in ways that keep the order wherever it can show.

mod distinct;
pub mod driver;
mod in_order;
mod join;
mod join_filters;
mod packed_sort;
mod parallel;
mod pool;
mod shortcuts;
mod sizing;
mod spill;
mod text_key;
mod window;
mod window_kernels;

use std::sync::Arc;

use datafusion::common::config::ConfigNonZeroUsize;
use datafusion::execution::disk_manager::DiskManagerBuilder;
use datafusion::execution::runtime_env::{RuntimeEnv, RuntimeEnvBuilder};
use datafusion::execution::{SendableRecordBatchStream, SessionState, SessionStateBuilder};
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::execute_stream;
use deltaglass_core::{Error, Result, block_on};

use super::memory::Budget;
use super::optimizer;
use parallel::{Order, Rewriter};
use sizing::Sizing;

pub use distinct::has_distinct_calls;
pub use join_filters::JoinFilter;

const MERGED_RUNS: usize = 16;

pub fn runtime(budget: usize) -> Result<Arc<RuntimeEnv>> {
    let disk = DiskManagerBuilder::default()
        .with_temp_file_factory(Arc::new(spill::Spills))
        .with_max_spill_merge_fan_in(MERGED_RUNS);
    let pool = Arc::new(pool::Pool::new(budget));
    Ok(RuntimeEnvBuilder::new().with_memory_pool(pool).with_disk_manager_builder(disk).build_arc()?)
}

/// Whether memory has already proved too small for the plan.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Attempt {
    First,
    LowMemory,
}

pub fn start(mut state: SessionState, plan: &LogicalPlan, attempt: Attempt) -> Result<SendableRecordBatchStream> {
    let budget = state.config().get_extension::<Budget>().ok_or_else(|| Error::internal("a query has no budget."))?.0;
    if has_distinct_calls(plan) && (attempt == Attempt::LowMemory || sizing::may_outgrow(plan, budget)?) {
        state = SessionStateBuilder::new_from_existing(state).with_optimizer_rule(Arc::new(distinct::Split)).build();
    }
    let plan = optimizer::with_null_safe_keys(state.optimize(plan)?)?;
    let sizing = Sizing::of(&plan, budget)?;
    let options = &mut state.config_mut().options_mut().execution;
    options.batch_size = ConfigNonZeroUsize::try_new(sizing.batch_rows)?;
    // The pool never refuses a merge, so nothing need be set aside for one.
    options.sort_spill_reservation_bytes = 0;
    // The split calls are never null where the whole ones were not, but cannot say so.
    options.skip_physical_aggregate_schema_check = true;

    let serial = block_on(state.query_planner().create_physical_plan(&plan, &state))?;
    let has_room = !sizing::may_outgrow(&plan, budget)?;
    let rewriter = Rewriter { sizing, has_room, windows: window::Clauses::of(&plan)? };
    let parallel = in_order::gathered(rewriter.rewrite(join_filters::added(serial)?, Order::ObservedButForTies)?);
    block_on(async { Ok(execute_stream(parallel, state.task_ctx())?) })
}
