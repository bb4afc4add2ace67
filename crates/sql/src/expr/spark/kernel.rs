//! Runs one of our functions inside DataFusion: on whole columns, or row by row.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use datafusion::common::{self, ScalarValue};
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use deltaglass_core::model::Zone;
use deltaglass_core::{ErrorKind, Result, bail};
use itertools::Itertools;

use super::kernels::{self, Batch, Nulls};
use super::session;
use super::term::Term;
use super::values::columns::{column_of, values_of};
use super::values::{Type, Value};

/// The most that one function may produce for one batch of rows.
const MAX_BYTES: usize = 1 << 30;

/// A function's name and its arguments, on the way to becoming a [`Term`].
pub struct Call {
    pub name: String,
    pub args: Vec<Term>,
}

/// What a function gives for a row: a value, or a `Result` if it can fail.
pub trait RowResult {
    const MAY_FAIL: bool;

    fn into_result(self) -> Result<Value>;
}

impl<T: Into<Value>> RowResult for T {
    const MAY_FAIL: bool = false;

    fn into_result(self) -> Result<Value> {
        Ok(self.into())
    }
}

impl<T: Into<Value>> RowResult for Result<T> {
    const MAY_FAIL: bool = true;

    fn into_result(self) -> Result<Value> {
        self.map(Into::into)
    }
}

type OnRow = Box<dyn Fn(&[Value]) -> Result<Value> + Send + Sync>;
type OnColumns = Box<dyn Fn(&[ColumnarValue], usize) -> Result<ArrayRef> + Send + Sync>;

impl Call {
    pub fn new(name: &str, args: Vec<Term>) -> Self {
        Self { name: name.into(), args }
    }

    pub fn kind(&self, at: usize) -> Type {
        self.args.get(at).map_or(Type::Null, |argument| argument.kind.clone())
    }

    pub fn kinds(&self) -> Vec<Type> {
        self.args.iter().map(|argument| argument.kind.clone()).collect()
    }

    pub fn cast(&mut self, at: usize, to: &Type) -> Result<()> {
        let argument = self.args.remove(at).cast(to)?;
        self.args.insert(at, argument);
        Ok(())
    }

    pub fn constant(&self, at: usize) -> Result<Value> {
        self.args[at].required_constant(&format!("argument {} of {}", at + 1, self.name))
    }

    /// A function called `try_…` gives null for invalid values.
    pub fn is_try(&self) -> bool {
        self.name.starts_with("try_")
    }

    /// Runs `body` on each row. A null among the arguments makes the result null.
    pub fn rows<R: RowResult>(self, result: Type, body: impl Fn(&[Value]) -> R + Send + Sync + 'static) -> Term {
        let strict = move |row: &[Value]| match row.iter().any(Value::is_null) {
            true => Ok(Value::Null),
            false => body(row).into_result(),
        };
        self.row_by_row(result, R::MAY_FAIL, Nulls::GiveNull, Box::new(strict))
    }

    pub fn rows_with_nulls<R: RowResult>(
        self,
        result: Type,
        body: impl Fn(&[Value]) -> R + Send + Sync + 'static,
    ) -> Term {
        self.row_by_row(result, R::MAY_FAIL, Nulls::AreValues, Box::new(move |row| body(row).into_result()))
    }

    fn row_by_row(self, result: Type, may_fail: bool, nulls: Nulls, body: OnRow) -> Term {
        let is_try = self.is_try();
        let kind = result.clone();
        let fitted = move |row: &[Value]| match body(row).and_then(|value| value.fitted(&kind)) {
            Err(error) if is_try && error.kind == ErrorKind::Invalid => Ok(Value::Null),
            outcome => outcome,
        };
        // A call on literals is folded at once. If that fails, the error waits for a row that needs the value.
        if let Some(row) = self.args.iter().map(Term::as_literal).collect::<Option<Vec<Value>>>()
            && let Ok(literal) = fitted(&row).and_then(|value| Term::literal(value, result.clone()))
        {
            return literal;
        }
        let shortcut = kernels::find(&self, &result);
        let kind = result.clone();
        let run = move |args: &[ColumnarValue], rows: usize| {
            let batch = Batch { args, rows, nulls, result: &kind, reference: &fitted };
            shortcut.as_ref().map_or_else(|| batch.row_by_row(), |shortcut| shortcut(&batch))
        };
        self.kernel(result, may_fail && !is_try, Vec::new(), Box::new(run))
    }

    /// Draws a new value for each row.
    pub fn volatile(mut self, result: Type, draw: impl Fn() -> Value + Send + Sync + 'static) -> Result<Term> {
        // DataFusion takes no call without arguments from us.
        self.args.push(Term::null(Type::Int)?);
        let data_type = result.arrow();
        let run = move |_: &[ColumnarValue], rows: usize| {
            let values = each_row(&[], rows, |_| Ok(draw()))?;
            column_of(&Vec::from_iter(&values), &data_type)
        };
        Ok(self.into_term(result, false, Vec::new(), Box::new(run), Volatility::Volatile))
    }

    /// `lambdas` are the bodies that `run` holds, which tell one call from another.
    pub fn kernel(self, result: Type, may_fail: bool, lambdas: Vec<Expr>, run: OnColumns) -> Term {
        self.into_term(result, may_fail, lambdas, run, Volatility::Immutable)
    }

    fn into_term(
        self,
        result: Type,
        may_fail: bool,
        lambdas: Vec<Expr>,
        run: OnColumns,
        volatility: Volatility,
    ) -> Term {
        let kinds = self.kinds();
        // The prefix hides the call from optimizer rules that match the names of DataFusion's functions.
        let mut name = format!("spark_{}", self.name);
        // The optimizer takes calls of one name on the same arguments for the same call.
        if !lambdas.is_empty() {
            name += &format!("<{}>", lambdas.iter().join("; "));
        }
        let identity = Identity { name, kinds, result: result.clone(), lambdas, zone: session::zone() };
        let kernel = Kernel { identity, may_fail, run, signature: Signature::user_defined(volatility) };
        let arguments = self.args.into_iter().map(|argument| argument.expr).collect();
        Term::new(ScalarUDF::new_from_impl(kernel).call(arguments), result)
    }
}

pub fn each_row(
    arguments: &[ColumnarValue],
    rows: usize,
    mut body: impl FnMut(&[Value]) -> Result<Value>,
) -> Result<Vec<Value>> {
    let mut row = vec![Value::Null; arguments.len()];
    let mut columns = Vec::new();
    for (at, argument) in arguments.iter().enumerate() {
        match argument {
            ColumnarValue::Scalar(constant) => row[at] = values_of(&constant.to_array()?)?.remove(0),
            ColumnarValue::Array(column) => columns.push((at, values_of(column)?.into_iter())),
        }
    }
    let mut results = Vec::with_capacity(rows);
    let mut bytes = 0;
    for _ in 0..rows {
        for (at, values) in &mut columns {
            row[*at] = values.next().unwrap_or_default();
        }
        let result = body(&row)?;
        bytes += result.byte_size();
        check_bytes(bytes)?;
        results.push(result);
    }
    Ok(results)
}

pub fn check_bytes(bytes: usize) -> Result<()> {
    if bytes > MAX_BYTES {
        bail!(OverLimit, "a function would make over 1 GiB of values at once, which is deltaglass's limit.");
    }
    Ok(())
}

pub fn may_fail(expression: &Expr) -> bool {
    let Expr::ScalarFunction(call) = expression else { return false };
    call.func.inner().downcast_ref::<Kernel>().is_some_and(|kernel| kernel.may_fail)
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Identity {
    name: String,
    kinds: Vec<Type>,
    result: Type,
    lambdas: Vec<Expr>,
    zone: Zone,
}

struct Kernel {
    identity: Identity,
    may_fail: bool,
    run: OnColumns,
    signature: Signature,
}

impl fmt::Debug for Kernel {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.identity.fmt(out)
    }
}

impl PartialEq for Kernel {
    fn eq(&self, other: &Self) -> bool {
        self.identity == other.identity
    }
}

impl Eq for Kernel {}

impl Hash for Kernel {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity.hash(state);
    }
}

impl ScalarUDFImpl for Kernel {
    fn name(&self) -> &str {
        &self.identity.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn coerce_types(&self, arguments: &[DataType]) -> common::Result<Vec<DataType>> {
        Ok(arguments.to_vec())
    }

    fn return_type(&self, _: &[DataType]) -> common::Result<DataType> {
        Ok(self.identity.result.arrow())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> common::Result<ColumnarValue> {
        let run = |rows: usize| session::within(self.identity.zone, || (self.run)(&call.args, rows));
        let is_constant = self.signature.volatility == Volatility::Immutable
            && call.args.iter().all(|argument| matches!(argument, ColumnarValue::Scalar(_)));
        if is_constant && call.number_rows > 0 {
            return Ok(ColumnarValue::Scalar(ScalarValue::try_from_array(&run(1)?, 0)?));
        }
        Ok(ColumnarValue::Array(run(call.number_rows)?))
    }
}

/// A pattern or a path that is compiled once if it is a constant, and otherwise for each row.
pub struct Prepared<T> {
    constant: Option<Arc<T>>,
    prepare: fn(&str) -> Result<T>,
}

impl<T> Prepared<T> {
    pub fn new(text: &Term, prepare: fn(&str) -> Result<T>) -> Result<Self> {
        let constant = text.constant()?.filter(|text| !text.is_null());
        Ok(Self { constant: constant.map(|text| prepare(text.text())).transpose()?.map(Arc::new), prepare })
    }

    pub fn get(&self, text: &Value) -> Result<Arc<T>> {
        match &self.constant {
            Some(prepared) => Ok(prepared.clone()),
            None => (self.prepare)(text.text()).map(Arc::new),
        }
    }
}
