//! Maps as the keys of a grouping.

use itertools::Itertools;

use crate::expr::spark::kernel::Call;
use crate::expr::spark::term::Term;
use crate::expr::spark::values::{Member, Type, Value};

pub fn has_map(kind: &Type) -> bool {
    kind.find(|part| matches!(part, Type::Map(..))).is_some()
}

/// Turns each map, at any depth, into an array of its entries in the order of their keys. Equal maps then look alike.
pub fn with_sorted_entries(term: Term) -> Term {
    fn as_entries(kind: &Type) -> Option<Type> {
        let Type::Map(key, value) = kind else { return None };
        let members = [("key", key), ("value", value)].map(|(name, own)| Member::new(name, own.replaced(as_entries)));
        Some(Type::array(Type::Struct(members.into())))
    }
    fn sorted(value: &Value) -> Value {
        match value {
            Value::List(items) => items.iter().map(sorted).collect(),
            Value::Map(entries) => {
                entries.iter().map(|(key, value)| Value::List(vec![sorted(key), sorted(value)])).sorted().collect()
            }
            other => other.clone(),
        }
    }
    if !has_map(&term.kind) {
        return term;
    }
    let kind = term.kind.replaced(as_entries);
    Call::new("sorted_entries", vec![term]).rows(kind, |row| sorted(&row[0]))
}
