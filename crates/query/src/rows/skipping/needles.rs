//! Rules out a batch whose text lacks what a `LIKE` needs. One search of all its bytes beats a search of each value.

use arrow::array::{AsArray, RecordBatch};
use datafusion::logical_expr::Expr;
use datafusion::logical_expr::utils::split_conjunction;
use deltaglass_sql::expr::semantics::functions::as_written;
use memchr::memmem::Finder;

/// Text that a column holds in every row that passes.
pub struct Needle {
    column: String,
    finder: Finder<'static>,
}

impl Needle {
    pub fn all_of(condition: &Expr) -> Vec<Self> {
        split_conjunction(condition).into_iter().filter_map(Self::of).collect()
    }

    fn of(condition: &Expr) -> Option<Self> {
        let Expr::Like(like) = as_written(condition) else { return None };
        let Expr::Column(column) = as_written(&like.expr) else { return None };
        let pattern = like.pattern.as_literal()?.try_as_str()??;
        if like.negated || like.case_insensitive || pattern.contains(like.escape_char.unwrap_or('\\')) {
            return None;
        }
        let longest = pattern.split(['%', '_', '\\']).max_by_key(|part| part.len())?;
        Some(Self { column: column.name.clone(), finder: Finder::new(longest).into_owned() })
    }

    pub fn is_absent(&self, batch: &RecordBatch) -> bool {
        let texts = batch.column_by_name(&self.column).and_then(|column| column.as_string_opt::<i32>());
        texts.is_some_and(|texts| self.finder.find(texts.value_data()).is_none())
    }
}
