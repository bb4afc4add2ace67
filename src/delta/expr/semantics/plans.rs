//! The two passes for one step of a query's plan: its expressions, and what it compares without any.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field};
use deltalake::datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use deltalake::datafusion::common::{DFSchema, NullEquality, Result};
use deltalake::datafusion::functions_window::row_number::row_number;
use deltalake::datafusion::logical_expr::expr_rewriter::NamePreserver;
use deltalake::datafusion::logical_expr::utils::merge_schema;
use deltalake::datafusion::logical_expr::{
    Distinct, Expr, ExprFunctionExt, ExprSchemable, Join, JoinType, LogicalPlan, LogicalPlanBuilder, Projection,
    RecursiveQuery, Union, Values, ident,
};
use deltalake::datafusion::optimizer::analyzer::type_coercion::TypeCoercionRewriter;

use super::exact::{self, make_canonical};
use super::{aggregates, each_child, typing};

pub fn typed(plan: LogicalPlan) -> Result<LogicalPlan> {
    let input = input_of(&plan)?;
    let mut plan = with_expressions(plan, |expression| typing::rewrite(expression, &input))?;
    match &mut plan {
        LogicalPlan::Filter(filter) => {
            filter.predicate = filter.predicate.clone().cast_to(&DataType::Boolean, &input)?
        }
        LogicalPlan::Join(join) => unify_keys(join)?,
        LogicalPlan::Union(union) => unify_inputs(union)?,
        LogicalPlan::Values(values) => retype_values(values)?,
        LogicalPlan::RecursiveQuery(query) => keep_work_types(query)?,
        _ => {}
    }
    TypeCoercionRewriter::new(&input).coerce_plan(plan)?.recompute_schema()
}

pub fn exact(plan: LogicalPlan) -> Result<LogicalPlan> {
    let input = input_of(&plan)?;
    let mut plan = with_expressions(plan, |expression| exact::rewrite(expression, &input))?;
    match &mut plan {
        LogicalPlan::Aggregate(aggregate) => {
            for key in &mut aggregate.group_expr {
                super::replace(key, |key| keeping_name(key, &mut |key| exact::canonical(key, &input)))?;
            }
        }
        LogicalPlan::Sort(sort) => {
            for key in &mut sort.expr {
                make_canonical(&mut key.expr, &input)?;
            }
        }
        LogicalPlan::Distinct(Distinct::All(rows)) => {
            *rows = Arc::new(with_canonical_floats(LogicalPlan::clone(rows))?)
        }
        LogicalPlan::Distinct(Distinct::On(distinct)) => {
            let order = distinct.sort_expr.iter_mut().flatten().map(|key| &mut key.expr);
            for key in distinct.on_expr.iter_mut().chain(order) {
                super::replace(key, |key| exact::canonical(key.unalias(), &input))?;
            }
        }
        LogicalPlan::RecursiveQuery(query) if query.is_distinct => {
            for term in [&mut query.static_term, &mut query.recursive_term] {
                *term = Arc::new(with_canonical_floats(LogicalPlan::clone(term))?);
            }
        }
        LogicalPlan::Join(join) => {
            for (left, right) in &mut join.on {
                make_canonical(left, join.left.schema())?;
                make_canonical(right, join.right.schema())?;
            }
        }
        _ => {}
    }
    match plan.recompute_schema()? {
        LogicalPlan::Join(join) if keeps_duplicates(&join) => counting_duplicates(join),
        plan => aggregates::with_detours(plan, &input),
    }
}

fn input_of(plan: &LogicalPlan) -> Result<DFSchema> {
    match plan {
        LogicalPlan::TableScan(scan) => {
            DFSchema::try_from_qualified_schema(scan.table_name.clone(), &scan.source.schema())
        }
        _ => Ok(merge_schema(&plan.inputs())),
    }
}

fn with_expressions(plan: LogicalPlan, mut rewrite: impl FnMut(Expr) -> Result<Expr>) -> Result<LogicalPlan> {
    // It takes only bare columns.
    if matches!(plan, LogicalPlan::Unnest(_)) {
        return Ok(plan);
    }
    let names_columns = matches!(
        plan,
        LogicalPlan::Projection(_) | LogicalPlan::Aggregate(_) | LogicalPlan::Window(_) | LogicalPlan::Distinct(_)
    );
    let rewritten = plan.map_expressions(|expression| {
        let rewritten = if names_columns { keeping_name(expression, &mut rewrite) } else { rewrite(expression) };
        rewritten.map(Transformed::yes)
    });
    Ok(rewritten?.data)
}

/// Later steps find a column by its name, which is the text of its expression.
fn keeping_name(expression: Expr, rewrite: &mut dyn FnMut(Expr) -> Result<Expr>) -> Result<Expr> {
    if matches!(expression, Expr::GroupingSet(_)) {
        return each_child(expression, |key| keeping_name(key, rewrite));
    }
    let name = NamePreserver::new_for_projection().save(&expression);
    Ok(name.restore(rewrite(expression)?))
}

/// The same rows with each column rewritten, under its old name.
pub fn with_columns(plan: LogicalPlan, mut rewrite: impl FnMut(usize, Expr) -> Result<Expr>) -> Result<LogicalPlan> {
    let mut columns = Vec::new();
    for (at, column) in plan.schema().columns().into_iter().enumerate() {
        columns.push(keeping_name(Expr::Column(column), &mut |column| rewrite(at, column))?);
    }
    if columns.iter().all(|column| matches!(column, Expr::Column(_))) {
        return Ok(plan);
    }
    Ok(LogicalPlan::Projection(Projection::try_new(columns, Arc::new(plan))?))
}

pub fn with_types(plan: LogicalPlan, types: &[DataType]) -> Result<LogicalPlan> {
    let schema = plan.schema().clone();
    with_columns(plan, |at, column| match types.get(at) {
        Some(wanted) => column.cast_to(wanted, &schema),
        None => Ok(column),
    })
}

pub fn with_canonical_floats(plan: LogicalPlan) -> Result<LogicalPlan> {
    let schema = plan.schema().clone();
    with_columns(plan, |_, column| exact::canonical(column, &schema))
}

fn column_types(plan: &LogicalPlan) -> Vec<DataType> {
    plan.schema().fields().iter().map(|field| field.data_type().clone()).collect()
}

fn unify_keys(join: &mut Join) -> Result<()> {
    for (left, right) in &mut join.on {
        if let Some(wanted) =
            typing::unified(&[left.get_type(join.left.schema())?, right.get_type(join.right.schema())?])
        {
            *left = left.clone().cast_to(&wanted[0], join.left.schema())?;
            *right = right.clone().cast_to(&wanted[1], join.right.schema())?;
        }
    }
    Ok(())
}

fn unify_inputs(union: &mut Union) -> Result<()> {
    let mut types: Vec<Vec<DataType>> = union.inputs.iter().map(|input| column_types(input)).collect();
    for at in 0..types.iter().map(Vec::len).min().unwrap_or(0) {
        let found: Vec<DataType> = types.iter().map(|types| types[at].clone()).collect();
        // A union of text and anything else is text.
        if found.iter().any(DataType::is_string) {
            continue;
        }
        for (types, wanted) in types.iter_mut().zip(typing::unified(&found).unwrap_or_default()) {
            types[at] = wanted;
        }
    }
    for (input, types) in union.inputs.iter_mut().zip(types) {
        *input = Arc::new(with_types(LogicalPlan::clone(input), &types)?);
    }
    Ok(())
}

/// The planner gave `VALUES` its types before its expressions were rewritten.
fn retype_values(values: &mut Values) -> Result<()> {
    let no_input = DFSchema::empty();
    let mut fields = Vec::new();
    for (at, (relation, field)) in values.schema.iter().enumerate() {
        if values.values.len() > 1 {
            for row in &mut values.values {
                super::replace(&mut row[at], without_planners_cast)?;
            }
        }
        typing::unify(values.values.iter_mut().map(|row| &mut row[at]).collect(), &no_input)?;
        let mut field = Field::clone(field);
        if let Some(first) = values.values.first() {
            field.set_data_type(first[at].get_type(&no_input)?);
        }
        fields.push((relation.cloned(), Arc::new(field)));
    }
    values.schema = Arc::new(DFSchema::new_with_metadata(fields, Default::default())?);
    Ok(())
}

/// Beside a decimal, the planner casts a float to a decimal of this many places.
fn without_planners_cast(value: Expr) -> Result<Expr> {
    let Expr::Cast(cast) = &value else { return Ok(value) };
    match (cast.expr.get_type(&DFSchema::empty())?, cast.field.data_type()) {
        (DataType::Float32, DataType::Decimal128(_, 7..)) | (DataType::Float64, DataType::Decimal128(_, 15..)) => {
            Ok(*cast.expr.clone())
        }
        _ => Ok(value),
    }
}

/// A recursive query reads its own rows from a table whose types the planner has fixed.
fn keep_work_types(query: &mut RecursiveQuery) -> Result<()> {
    let mut types = column_types(&query.static_term);
    query.recursive_term.apply(|step| match step {
        LogicalPlan::TableScan(scan) if scan.table_name.table() == query.name => {
            types = column_types(step);
            Ok(TreeNodeRecursion::Stop)
        }
        _ => Ok(TreeNodeRecursion::Continue),
    })?;
    for term in [&mut query.static_term, &mut query.recursive_term] {
        *term = Arc::new(with_types(LogicalPlan::clone(term), &types)?);
    }
    Ok(())
}

/// Whether this is how the planner spells `EXCEPT ALL` or `INTERSECT ALL`.
fn keeps_duplicates(join: &Join) -> bool {
    matches!(join.join_type, JoinType::LeftSemi | JoinType::LeftAnti)
        && join.null_equality == NullEquality::NullEqualsNull
        && !matches!(*join.left, LogicalPlan::Distinct(_))
}

/// Numbers the copies of each row on both sides, so that one copy matches only one.
fn counting_duplicates(mut join: Join) -> Result<LogicalPlan> {
    const LEFT_COPY: &str = "\0left copy";
    const RIGHT_COPY: &str = "\0right copy";
    let numbered = |rows: &Arc<LogicalPlan>, keys: Vec<Expr>, name: &str| -> Result<Arc<LogicalPlan>> {
        let number = row_number().partition_by(keys).build()?.alias(name);
        Ok(Arc::new(LogicalPlanBuilder::from(rows.clone()).window([number])?.build()?))
    };
    let columns: Vec<Expr> = join.schema.columns().into_iter().map(Expr::Column).collect();
    let (left_keys, right_keys) = join.on.iter().cloned().unzip();
    join.left = numbered(&join.left, left_keys, LEFT_COPY)?;
    join.right = numbered(&join.right, right_keys, RIGHT_COPY)?;
    join.on.push((ident(LEFT_COPY), ident(RIGHT_COPY)));
    let joined = LogicalPlan::Join(join).recompute_schema()?;
    Ok(LogicalPlan::Projection(Projection::try_new(columns, Arc::new(joined))?))
}
