//! Type coercion and implicit casts, by Spark's ANSI rules.

use deltaglass_core::{Result, bail, error};

use super::{Member, Type, decimals};

pub fn wider(left: &Type, right: &Type) -> Option<Type> {
    use Type::*;
    match (left, right) {
        _ if left == right => Some(left.clone()),
        (Null, other) | (other, Null) => Some(other.clone()),
        (Nanos { has_zone }, other) | (other, Nanos { has_zone }) => match other {
            Timestamp | Nanos { .. } => Some(Nanos { has_zone: true }),
            String | Date | TimestampNtz => Some(Nanos { has_zone: *has_zone }),
            _ => None,
        },
        (Collated(own), Collated(other)) => own.with(*other).map(Collated),
        (String, other @ (Collated(_) | Time(_))) | (other @ (Collated(_) | Time(_)), String) => Some(other.clone()),
        (Time(own), Time(other)) => Some(Time(*own.max(other))),
        (String, other) | (other, String) if other.is_integral() => Some(Long),
        (String, other) | (other, String) if other.is_numeric() => Some(Double),
        (String, other @ (Boolean | Binary | Date | Timestamp | TimestampNtz))
        | (other @ (Boolean | Binary | Date | Timestamp | TimestampNtz), String) => Some(other.clone()),
        _ if left.is_integral() && right.is_integral() => {
            [Long, Int, Short].into_iter().find(|kind| kind == left || kind == right)
        }
        (Float | Double, other) | (other, Float | Double) if other.is_numeric() => Some(Double),
        _ if left.is_numeric() && right.is_numeric() => decimals::wider(left, right),
        _ if left.is_datetime() && right.is_datetime() => {
            [Timestamp, TimestampNtz].into_iter().find(|kind| kind == left || kind == right)
        }
        (Interval(first, last), Interval(other_first, other_last)) if left.is_in_months() == right.is_in_months() => {
            Some(Interval(*first.min(other_first), *last.max(other_last)))
        }
        (Array(_), Array(_)) => Some(Type::array(wider(&left.element(), &right.element())?)),
        (Map(..), Map(..)) => {
            Some(Type::map(wider(&left.key(), &right.key())?, wider(&left.element(), &right.element())?))
        }
        (Struct(members), Struct(others)) if members.len() == others.len() => {
            let widen = |(own, other): (&Member, &Member)| Some(Member::new(&own.name, wider(&own.kind, &other.kind)?));
            Some(Struct(members.iter().zip(others).map(widen).collect::<Option<_>>()?))
        }
        _ => None,
    }
}

pub fn common<'a>(kinds: impl IntoIterator<Item = &'a Type>) -> Result<Type> {
    let mut common = Type::Null;
    for kind in kinds {
        common = wider(&common, kind).ok_or_else(|| {
            error!(Invalid, "the types {common} and {kind} do not go together.", hint = "Cast one to the other.")
        })?;
    }
    Ok(common)
}

/// Whether a function that wants one type takes an argument of another.
pub fn is_implicit(found: &Type, wanted: &Type) -> bool {
    match (found, wanted) {
        (Type::Null, _) => true,
        (Type::Array(found), Type::Array(wanted)) => is_implicit(found, wanted),
        _ if found.is_nested() || wanted.is_nested() => found == wanted,
        (Type::String, _) | (_, Type::String) => true,
        (Type::Time(_), Type::Time(_)) | (Type::Collated(_), _) => true,
        (Type::Interval(..), Type::Interval(..)) => found.is_in_months() == wanted.is_in_months(),
        _ => {
            found == wanted
                || (found.is_numeric() && wanted.is_numeric())
                || (found.is_datetime() && wanted.is_datetime())
        }
    }
}

pub fn require_computable(kind: &Type) -> Result<()> {
    if let Some(opaque) = kind.find(|kind| matches!(kind, Type::Opaque(..))) {
        bail!(
            Unsupported,
            "a value of type {opaque} can be selected, but not compared or computed with.",
            hint = "CAST(… AS STRING) gives its plain text, which compares byte by byte."
        );
    }
    Ok(())
}

/// Refuses a type that cannot be compared, sorted or grouped.
pub fn require_ordered(kind: &Type) -> Result<()> {
    require_computable(kind)?;
    if let Some(collated) = kind.find(|kind| matches!(kind, Type::Collated(_))) {
        bail!(
            Unsupported,
            "values of type {collated} cannot be compared here.",
            hint = "CAST(… AS STRING) gives its plain text, which compares byte by byte."
        );
    }
    if let Some(unordered) = kind.find(|kind| matches!(kind, Type::Map(..) | Type::Variant | Type::CalendarInterval)) {
        bail!(
            Unsupported,
            "values of type {unordered} cannot be compared, sorted or grouped.",
            hint = "Cast them to a string, or to the type that they hold."
        );
    }
    Ok(())
}
