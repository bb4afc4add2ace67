//! Spark's functions. One that is not listed here is refused by name.

pub mod aggregates;
pub mod arithmetic;
mod arrays;
mod binary;
mod calendar;
mod closures;
mod collations;
pub mod conditions;
mod csv;
mod date_parsing;
pub mod date_patterns;
mod dates;
mod delegated;
mod encodings;
mod extreme_rows;
mod extremes;
mod format_options;
mod format_string;
pub mod from_json;
pub mod generators;
mod hashes;
mod histogram;
mod hyperloglog;
pub mod json;
pub mod json_files;
mod json_schemas;
pub mod lambdas;
mod like;
mod math;
mod moments;
mod number_patterns;
mod one_group;
mod percentiles;
pub mod random;
pub mod regexes;
mod sequences;
mod sets;
pub mod signature;
mod statistics;
pub mod structs;
pub mod text;
mod theta;
mod time_constructors;
mod time_of_day;
pub mod timestamps;
mod to_json;
mod totals;
mod vectors;
pub mod windows;
mod xml;

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use deltaglass_core::{Error, Result, bail, error, words};
use itertools::Itertools;

use super::kernel::{Call, RowResult};
use super::term::Term;
use super::values::coercion::require_computable;
use super::values::{Type, Value};
use aggregates::Aggregation;
use signature::Signature;

/// These functions do not look into their arguments, which may therefore be of any type.
const ACCEPT_ANY_TYPE: [&str; 8] = ["isnull", "isnotnull", "typeof", "struct", "named_struct", "size", "[]", "count"];
/// These functions only compare or pass on their arguments, which is all that a time in nanoseconds allows.
const ACCEPT_NANOS: &str = "= < <= > >= <=> equal_null between in when if case coalesce nvl ifnull nvl2 nullif greatest \
    least min max min_by max_by first first_value any_value last last_value lag lead nth_value collect_list array_agg \
    collect_set approx_count_distinct grouping grouping_id array element_at explode explode_outer inline";

type Build = Arc<dyn Fn(Call) -> Result<Term> + Send + Sync>;

#[derive(Clone)]
enum Implementation {
    Scalar(Build),
    /// An aggregate or a window function.
    Aggregate(fn(Aggregation) -> Result<Term>),
    Generator(fn(Call) -> Result<generators::Generated>),
}

#[derive(Default)]
pub struct Library {
    /// Each name's overloads, in the order in which they are tried.
    overloads: BTreeMap<&'static str, Vec<(Signature, Implementation)>>,
}

pub fn library() -> &'static Library {
    static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
        let mut library = Library::default();
        for add in [
            aggregates::add,
            arithmetic::add,
            arrays::add,
            collations::add,
            csv::add,
            extremes::add,
            histogram::add,
            json_schemas::add,
            number_patterns::add,
            percentiles::add,
            random::add,
            time_constructors::add,
            time_of_day::add,
            theta::add,
            to_json::add,
            totals::add,
            vectors::add,
            xml::add,
            delegated::add,
            conditions::add,
            dates::add,
            encodings::add,
            hyperloglog::add,
            format_string::add,
            from_json::add,
            generators::add,
            hashes::add,
            json::add,
            like::add,
            math::add,
            regexes::add,
            statistics::add,
            structs::add,
            text::add,
            timestamps::add,
            windows::add,
            // A string must find its own overload first.
            binary::add,
        ] {
            add(&mut library);
        }
        library
    });
    &LIBRARY
}

pub fn call(name: &str, args: Vec<Term>) -> Result<Term> {
    if collations::matters(name, &args) {
        return collations::call(name, args);
    }
    match library().choose(name, args)? {
        (call, Implementation::Scalar(build)) => build(call),
        _ => Err(Error::internal(format_args!("{name} is not a scalar function"))),
    }
}

impl Library {
    fn insert(&mut self, text: &'static str, body: &Implementation) {
        let signature = Signature::new(text);
        for name in signature.names() {
            self.overloads.entry(name).or_default().push((signature, body.clone()));
        }
    }

    /// Adds a function that computes its own result type. See [`Signature`] for the text.
    fn build(&mut self, signature: &'static str, build: impl Fn(Call) -> Result<Term> + Send + Sync + 'static) {
        self.insert(signature, &Implementation::Scalar(Arc::new(build)));
    }

    /// Adds a function of one row, whose result is null if an argument is.
    fn define<R: RowResult + 'static>(&mut self, signature: &'static str, body: fn(&[Value]) -> R) {
        self.build(signature, move |call| Ok(call.rows(Signature::new(signature).result()?, body)));
    }

    fn define_with_nulls<R: RowResult + 'static>(&mut self, signature: &'static str, body: fn(&[Value]) -> R) {
        self.build(signature, move |call| Ok(call.rows_with_nulls(Signature::new(signature).result()?, body)));
    }

    fn aggregate(&mut self, signature: &'static str, build: fn(Aggregation) -> Result<Term>) {
        self.insert(signature, &Implementation::Aggregate(build));
    }

    fn generator(&mut self, signature: &'static str, build: fn(Call) -> Result<generators::Generated>) {
        self.insert(signature, &Implementation::Generator(build));
    }

    fn body(&self, name: &str) -> Option<&Implementation> {
        Some(&self.overloads.get(name)?.first()?.1)
    }

    pub fn is_aggregate(&self, name: &str) -> bool {
        matches!(self.body(name), Some(Implementation::Aggregate(_)))
    }

    pub fn is_generator(&self, name: &str) -> bool {
        matches!(self.body(name), Some(Implementation::Generator(_)))
    }

    pub fn require(&self, name: &str) -> Result<()> {
        if self.overloads.contains_key(name) || lambdas::NAMES.contains(&name) || name == "window" {
            return Ok(());
        }
        // A name that is far from all of ours is more likely one of Spark's than a slip.
        let is_close = |near: &&str| strsim::damerau_levenshtein(name, near) <= (name.len() / 4).max(1);
        let hint = match words::nearest(name, self.names()).filter(is_close) {
            Some(near) => format!("Did you mean `{near}`?"),
            None => "The manual's page on SQL lists what it lacks.".into(),
        };
        Err(error!(Unsupported, "the Spark dialect has no function `{name}`.").with_hint(hint))
    }

    /// Lists the functions, without the operators.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        let is_word = |name: &&str| name.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
        self.overloads.keys().copied().filter(is_word).chain(lambdas::NAMES).chain(["window"])
    }

    /// The SQL text of the defaults for the arguments after the first `given`.
    pub fn defaults(&self, name: &str, given: usize) -> Vec<&'static str> {
        let form = self.overloads.get(name).into_iter().flatten().find(|(signature, _)| signature.takes(given));
        form.map(|(signature, _)| signature.defaults(given)).unwrap_or_default()
    }

    /// Picks the overload that takes the arguments as they are, or else the first that takes them converted.
    fn choose(&self, name: &str, args: Vec<Term>) -> Result<(Call, &Implementation)> {
        self.require(name)?;
        if !ACCEPT_ANY_TYPE.contains(&name) {
            args.iter().try_for_each(|argument| require_computable(&argument.kind))?;
            let has_nanos = |argument: &Term| argument.kind.find(Type::is_in_nanos).is_some();
            if args.iter().any(has_nanos) && !ACCEPT_NANOS.split(' ').contains(name) {
                bail!(
                    Unsupported,
                    "`{name}` does not take a time in nanoseconds.",
                    hint = "CAST(… AS TIMESTAMP) cuts it to microseconds, and CAST(… AS STRING) gives its text."
                );
            }
        }
        let overloads = self.overloads.get(name).map_or(&[][..], Vec::as_slice);
        let found: Vec<Type> = args.iter().map(|argument| argument.kind.clone()).collect();
        let fitting =
            overloads.iter().filter_map(|(signature, body)| Some((signature.wanted(&found)?, signature, body)));
        let Some((wanted, signature, body)) = fitting.min_by_key(|(wanted, ..)| *wanted != found) else {
            let given = found.iter().join(", ");
            let usage = overloads.iter().map(|(signature, _)| signature.usage(name)).join(" or ");
            let hint = if usage.is_empty() {
                "It needs a lambda, such as `x -> x + 1`.".into()
            } else {
                format!("Write {usage}.")
            };
            return Err(error!(Invalid, "{name} does not take ({given}).").with_hint(hint));
        };
        Ok((Call::new(name, signature.complete(args, &wanted)?), body))
    }
}
