//! DataFusion labels a call by another name, such as `ifnull` for `nvl`, with the text of its arguments.
//! That text doubles with each call around it, so deep calls get their function's own name.

use std::convert::Infallible;
use std::ops::ControlFlow;

use deltalake::datafusion::logical_expr::registry::FunctionRegistry;
use deltalake::datafusion::sql::sqlparser::ast::{Expr, Ident, ObjectName, VisitMut, VisitorMut};

/// Up to this many calls inside each other keep their spelling, which shows in a column's name.
const KEPT: usize = 8;

pub fn resolve(sql: &mut impl VisitMut) {
    let ControlFlow::Continue(()) = sql.visit(&mut Resolver { calls: 0 });
}

struct Resolver {
    /// Around the current expression.
    calls: usize,
}

impl VisitorMut for Resolver {
    type Break = Infallible;

    fn pre_visit_expr(&mut self, expression: &mut Expr) -> ControlFlow<Infallible> {
        if let Expr::Function(call) = expression {
            self.calls += 1;
            if self.calls > KEPT
                && let Ok(function) = super::planner().udf(&call.name.to_string().to_lowercase())
            {
                call.name = ObjectName::from(vec![Ident::new(function.name())]);
            }
        }
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, expression: &mut Expr) -> ControlFlow<Infallible> {
        if let Expr::Function(_) = expression {
            self.calls -= 1;
        }
        ControlFlow::Continue(())
    }
}
