//! What functions do with collated text.

use deltaglass_core::{Result, bail};

use super::Library;
use crate::expr::spark::term::Term;
use crate::expr::spark::values::Type;
use crate::expr::spark::values::coercion::common;
use crate::expr::spark::values::collations::{Collation, collated};

/// These functions compare by a collation's keys themselves, or only hand their arguments on.
const AWARE: &str = "= < <= > >= <=> equal_null between in when if case coalesce nvl ifnull nvl2 nullif isnull \
    isnotnull typeof struct named_struct array collate collation";
/// These do the same in any collation, which their result keeps.
const INDIFFERENT: &str = "lower lcase upper ucase length len char_length character_length octet_length bit_length \
    substring substr left right concat || concat_ws repeat reverse lpad rpad md5 sha1 sha sha2 hex base64 ascii";
/// These search one key in the other.
const SEARCHING: [&str; 3] = ["contains", "startswith", "endswith"];

pub fn add(library: &mut Library) {
    library.build("collate(string, string)", |mut call| {
        let kind = collated(call.constant(1)?.text())?;
        call.args.remove(0).cast(&kind)
    });
    library.build("collation(any)", |call| match call.kind(0) {
        Type::Collated(collation) => Term::literal(format!("SYSTEM.BUILTIN.{collation}"), Type::String),
        Type::String => Term::literal("SYSTEM.BUILTIN.UTF8_BINARY", Type::String),
        other => bail!(Invalid, "collation takes a string, not {other}."),
    });
}

fn is_collated(term: &Term) -> bool {
    matches!(term.kind, Type::Collated(_))
}

fn is_listed(name: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == name)
}

/// Whether the call must go through [`call`].
pub fn matters(name: &str, args: &[Term]) -> bool {
    args.iter().any(is_collated) && !is_listed(name, AWARE)
}

pub fn call(name: &str, args: Vec<Term>) -> Result<Term> {
    let kind = common(args.iter().filter(|argument| is_collated(argument)).map(|argument| &argument.kind))?;
    let keeps_spaces = matches!(kind, Type::Collated(Collation { ignores_trailing_spaces: false, .. }));
    if SEARCHING.contains(&name) && keeps_spaces {
        let keys = args.into_iter().map(|argument| argument.cast(&kind)?.into_key());
        return super::call(name, keys.collect::<Result<_>>()?);
    }
    if !is_listed(name, INDIFFERENT) {
        bail!(
            Unsupported,
            "`{name}` is not supported on {kind}.",
            hint = "CAST(… AS STRING) gives its plain text, which compares byte by byte."
        );
    }
    let plain = args.into_iter().map(|own| if is_collated(&own) { own.cast(&Type::String) } else { Ok(own) });
    let result = super::call(name, plain.collect::<Result<_>>()?)?;
    if result.kind == Type::String { result.cast(&kind) } else { Ok(result) }
}
