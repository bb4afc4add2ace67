//! What a `FROM` clause can name.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringArray};
use arrow::datatypes::{DataType, Field, Schema};
use datafusion::common::{Column, TableReference};
use datafusion::datasource::provider_as_source;
use datafusion::functions_table::generate_series::{GenSeriesArgs, GenerateSeriesTable};
use datafusion::logical_expr::{Expr, LogicalPlanBuilder};
use deltaglass_core::model::At;
use deltaglass_core::{Result, bail, error};
use hashbrown::HashMap;
use itertools::{Itertools, izip};

use super::rows::{Attribute, Rows, Visibility};
use super::scope::NameScope;
use super::{Planner, unique};
use crate::expr::spark::functions::conditions::refuse_mixed_strings;
use crate::expr::spark::functions::library;
use crate::expr::spark::functions::structs::{nth_field, struct_of};
use crate::expr::spark::syntax::{self, CallExpr, ExprKind, Query, Relation, TableExpr};
use crate::expr::spark::term::{Term, unified};
use crate::expr::spark::values::columns::column_of;
use crate::expr::spark::values::{Type, Value};
use crate::expr::spark::{self, Catalog};

const MAX_RELATIONS: usize = 2000;
/// A column whose name starts with this is a further field of `_metadata`.
pub const METADATA_PREFIX: &str = "\0metadata ";

impl Planner<'_> {
    pub fn relation(&mut self, relation: &Relation, outer: Option<&Rows>) -> Result<Rows> {
        self.relations += 1;
        if self.relations > MAX_RELATIONS {
            bail!(
                OverLimit,
                "with each WITH written out, the query reads over {MAX_RELATIONS} tables, which is deltaglass's limit."
            );
        }
        let named = self.source(&relation.source, outer).and_then(|rows| match &relation.alias {
            Some(alias) => rows.named(alias),
            None => Ok(rows),
        });
        named.map_err(|error| error.at(relation.position))
    }

    pub fn catalog(&mut self) -> Result<&mut dyn Catalog> {
        match &mut self.catalog {
            Some(catalog) => Ok(*catalog),
            None => {
                bail!(Unsupported, "a table cannot be read here.", hint = "Use a whole query, or a merge's source.")
            }
        }
    }

    fn source(&mut self, source: &TableExpr, outer: Option<&Rows>) -> Result<Rows> {
        match source {
            TableExpr::Table(table) => {
                if let [name] = &table[..]
                    && let Some(rows) = self.cte_table(name)?
                {
                    return Ok(rows);
                }
                let source = self.catalog()?.rows(table, None)?;
                self.scan(source, table)
            }
            TableExpr::TimeTravel { table, to, is_version } => {
                let at = self.version_or_time(to, Some(*is_version))?;
                let source = self.catalog()?.rows(table, Some(at))?;
                self.scan(source, table)
            }
            TableExpr::Listing(listing) => {
                let source = self.catalog()?.listing(listing)?;
                self.scan(source, &[])
            }
            TableExpr::Description(query) => self.description(query),
            TableExpr::Query(query) => self.query(query, outer),
            TableExpr::Values(rows) => self.values(rows, outer),
            TableExpr::Function(call) => self.table_function(call, outer),
            TableExpr::Join(join) => self.join(join, outer),
            TableExpr::LateralView { input, generator, alias, is_outer } => {
                let input = self.relation(input, outer)?;
                let ExprKind::Call(call) = &generator.form else {
                    bail!(Invalid, "LATERAL takes a generator, such as explode.")
                };
                self.lateral_view(input, call, alias, *is_outer, outer).map_err(|error| error.at(generator.position))
            }
            TableExpr::Pivot(pivot) => self.pivot(pivot, outer),
            TableExpr::Unpivot(unpivot) => self.unpivot(unpivot, outer),
        }
    }

    pub fn scan(&mut self, source: spark::CatalogTable, table: &[String]) -> Result<Rows> {
        let mut qualifier = table.to_vec();
        if let Some(last) = qualifier.last_mut() {
            last.truncate(last.rfind("@v").unwrap_or(last.len()));
        }
        let reference =
            TableReference::bare(unique(qualifier.last().cloned().unwrap_or("rows".into()), &mut self.scans));
        let declared = source.schema.iter().flat_map(|schema| &schema.columns);
        let declared: HashMap<&str, _> = declared.map(|column| (column.name.as_str(), column)).collect();
        let mut attributes = Vec::new();
        let mut more_metadata = Vec::new();
        for field in source.provider.schema().fields() {
            let name = field.name().as_str();
            let column = Expr::Column(Column::new(Some(reference.clone()), name));
            let mut attribute = match declared.get(name) {
                Some(declared) => Attribute::of_column(declared, column)?,
                None => Attribute::new(name, Term::new(column, Type::of_arrow(field.data_type()))),
            };
            if let Some(field) = name.strip_prefix(METADATA_PREFIX) {
                more_metadata.push((field.to_owned(), attribute.term));
                continue;
            }
            if source.file_column == Some(name) {
                attribute.term = with_more_fields(attribute.term, std::mem::take(&mut more_metadata));
                attribute = Attribute { name: "_metadata".into(), visibility: Visibility::ByName, ..attribute };
            }
            attributes.push(Attribute { qualifier: qualifier.clone(), ..attribute });
        }
        let plan = LogicalPlanBuilder::scan(reference, provider_as_source(source.provider), None)?.build()?;
        Ok(Rows::new(plan, attributes))
    }

    /// Where the syntax does not say which it is, a number is a version.
    fn version_or_time(&mut self, expression: &syntax::Expr, is_version: Option<bool>) -> Result<At> {
        let usage = error!(Invalid, "write a version such as 12, or a time such as '2026-03-01 14:30:00'.")
            .at(expression.position);
        let term = self.constant_term(expression)?;
        let is_version = is_version.unwrap_or(term.kind.is_integral());
        let has_right_type = if is_version { term.kind.is_integral() } else { term.kind.is_datetime() };
        if !has_right_type && term.kind != Type::String {
            return Err(usage);
        }
        match term.convert(if is_version { &Type::Long } else { &Type::Timestamp }, true)?.constant()? {
            Some(Value::Int(version @ 0..)) if is_version => Ok(At::Version(version.cast_unsigned())),
            Some(Value::Int(micros)) if !is_version => Ok(At::Time(micros.div_euclid(1000))),
            _ => Err(usage),
        }
    }

    fn description(&mut self, query: &Query) -> Result<Rows> {
        let columns = self.query(query, None)?.attributes;
        let texts = |text: fn(&Attribute) -> Option<String>| -> ArrayRef {
            Arc::new(StringArray::from_iter(columns.iter().map(text)))
        };
        let described = RecordBatch::try_from_iter_with_nullable([
            ("col_name", texts(|column| Some(column.name.clone())), true),
            ("data_type", texts(|column| Some(column.term.kind.to_string())), true),
            ("comment", texts(|_| None), true),
        ]);
        self.scan(spark::CatalogTable::of_batch(described?)?, &[])
    }

    fn values(&mut self, rows: &[Vec<syntax::Expr>], outer: Option<&Rows>) -> Result<Rows> {
        if !rows.iter().map(Vec::len).all_equal() {
            bail!(Invalid, "the rows of VALUES differ in length.");
        }
        let unit = Rows::unit()?;
        let mut kinds = Vec::new();
        let mut columns = Vec::new();
        for at in 0..rows[0].len() {
            let terms: Vec<Term> =
                rows.iter().map(|row| self.row_term(unnamed(&row[at]), NameScope::of(&unit, outer))).try_collect()?;
            if terms.iter().any(|term| term.expr.contains_outer()) {
                bail!(Unsupported, "VALUES cannot read an outer query's columns.", hint = "Write SELECT in its place.");
            }
            refuse_mixed_strings(&terms, "a column of VALUES")?;
            let terms = unified(terms)?;
            let values: Vec<Value> =
                terms.iter().map(|term| term.required_constant("each of the VALUES")).try_collect()?;
            let kind = terms[0].kind.clone();
            columns.push((format!("col{}", at + 1), column_of(&Vec::from_iter(&values), &kind.arrow())?, true));
            kinds.push(kind);
        }
        let mut table =
            self.scan(spark::CatalogTable::of_batch(RecordBatch::try_from_iter_with_nullable(columns)?)?, &[])?;
        for (attribute, kind, first) in izip!(&mut table.attributes, kinds, &rows[0]) {
            attribute.term.kind = kind;
            if let ExprKind::Named(_, name) = &first.form {
                attribute.name = name.clone();
            }
        }
        Ok(table)
    }

    fn table_function(&mut self, call: &CallExpr, outer: Option<&Rows>) -> Result<Rows> {
        match (call.name.as_str(), call.arguments.len()) {
            (name, _) if library().is_generator(name) => {
                self.lateral_view(Rows::unit()?, call, &Default::default(), false, outer)
            }
            ("range", 1..=4) => self.range(call, outer),
            ("range", _) => bail!(Invalid, "write range(end), or range(start, end, step)."),
            ("table_changes" | "table_changes_by_path", 2 | 3) => self.changes(call),
            ("table_changes" | "table_changes_by_path", _) => {
                bail!(Invalid, "write table_changes('orders', 3), or add a last version.")
            }
            (name, _) => bail!(Unsupported, "the Spark dialect has no table function `{name}`."),
        }
    }

    fn changes(&mut self, call: &CallExpr) -> Result<Rows> {
        let name = self.constant_term(&call.arguments[0])?.required_constant("the table's name")?;
        let table = match call.name.as_str() {
            "table_changes" => syntax::table_name(name.text())?,
            _ => vec!["delta".into(), name.text().into()],
        };
        let from = self.version_or_time(&call.arguments[1], None)?;
        let to = call.arguments.get(2).map(|to| self.version_or_time(to, None)).transpose()?;
        let source = self.catalog()?.changes(&table, from, to.unwrap_or(At::Latest))?;
        self.scan(source, &table)
    }

    fn range(&mut self, call: &CallExpr, outer: Option<&Rows>) -> Result<Rows> {
        let mut numbers = Vec::new();
        for argument in &call.arguments {
            match self.row_term(argument, NameScope::of(&Rows::unit()?, outer))?.cast(&Type::Long)?.constant()? {
                Some(Value::Int(number)) => numbers.push(number),
                _ => bail!(
                    Invalid,
                    "range takes whole numbers that are constants.",
                    hint = "explode(sequence(…)) also takes columns."
                ),
            }
        }
        let (start, end) = if let [end] = numbers[..] { (0, end) } else { (numbers[0], numbers[1]) };
        let step = numbers.get(2).copied().unwrap_or(1);
        if step == 0 {
            bail!(Invalid, "the step of a range cannot be 0.");
        }
        let schema = Arc::new(Schema::new(vec![Field::new("id", DataType::Int64, false)]));
        let bounds = GenSeriesArgs::Int64Args { start, end, step, include_end: false, name: "range" };
        let provider = Arc::new(GenerateSeriesTable::new(schema, bounds));
        self.scan(spark::CatalogTable { provider, schema: None, file_column: None }, &[])
    }
}

fn unnamed(value: &syntax::Expr) -> &syntax::Expr {
    if let ExprKind::Named(inner, _) = &value.form { inner } else { value }
}

fn with_more_fields(whole: Term, more: Vec<(String, Term)>) -> Term {
    if more.is_empty() {
        return whole;
    }
    let own = whole.kind.members().iter().enumerate().map(|(at, own)| (own.name.clone(), nth_field(whole.clone(), at)));
    let (names, fields) = own.chain(more).unzip();
    struct_of(names, fields)
}
