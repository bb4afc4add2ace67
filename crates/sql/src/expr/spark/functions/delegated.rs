//! The functions of DataFusion's Spark crate that give Spark's answers, behind Spark's signatures.

use std::sync::{Arc, LazyLock};

use datafusion::logical_expr::ScalarUDF;
use deltaglass_core::Error;

use super::Library;
use super::signature::Signature;
use crate::expr::spark::kernel::Call;
use crate::expr::spark::term::Term;
use crate::expr::spark::values::Type;

/// The Spark crate knows each function by the first of its names.
const OF_SPARK: [&str; 19] = [
    "bin(bigint) string",
    "bit_get|getbit(integral, int) tinyint",
    "crc32(binary) bigint",
    "csc(double) double",
    "expm1(double) double",
    "factorial(int) bigint",
    "hex(bigint) string",
    "hex(binary) string",
    "hex(string) string",
    "hypot(double, double) double",
    "luhn_check(string) boolean",
    "rint(double) double",
    "sec(double) double",
    "sha1|sha(binary) string",
    "soundex(string) string",
    "try_url_decode(string) string",
    "unhex(string) binary",
    "url_decode(string) string",
    "url_encode(string) string",
];

pub fn add(library: &mut Library) {
    static FUNCTIONS: LazyLock<Vec<Arc<ScalarUDF>>> = LazyLock::new(datafusion_spark::all_default_scalar_functions);
    for text in OF_SPARK {
        library.build(text, move |call| {
            let signature = Signature::new(text);
            let function = FUNCTIONS.iter().find(|function| function.name() == signature.names()[0]);
            let function = function.ok_or_else(|| Error::internal(format_args!("{text} is missing")))?;
            Ok(delegate(function, call, signature.result()?))
        });
    }
}

fn delegate(function: &ScalarUDF, call: Call, result: Type) -> Term {
    Term::with_layout_cast(function.call(call.args.into_iter().map(|argument| argument.expr).collect()), result)
}
