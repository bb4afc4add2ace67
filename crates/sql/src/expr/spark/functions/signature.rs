//! What a function takes and gives, written as `lpad(string, int, string = ' ') string`.
//!
//! A `|` separates its names. A parameter is a type, or one of `any`, `array`, `map`, `numeric`, `integral` and
//! `datetime`. After it, `= 1` is a default, `?` makes it optional, and `...` stands for any number of them.

use deltaglass_core::{Error, Result};

use crate::expr::spark::syntax::{self, ExprKind};
use crate::expr::spark::term::Term;
use crate::expr::spark::values::{Type, coercion};

#[derive(Clone, Copy)]
pub struct Signature {
    names: &'static str,
    parameters: &'static str,
    result: &'static str,
}

impl Signature {
    pub fn new(text: &'static str) -> Self {
        let (names, rest) = text.split_once('(').unwrap_or((text, ""));
        let (parameters, result) = rest.rsplit_once(')').unwrap_or((rest, ""));
        Self { names, parameters, result }
    }

    pub fn names(&self) -> Vec<&'static str> {
        if self.names.starts_with('|') { vec![self.names] } else { self.names.split('|').collect() }
    }

    pub fn usage(&self, name: &str) -> String {
        format!("{name}({})", self.parameters)
    }

    pub fn result(&self) -> Result<Type> {
        syntax::schema(self.result)
    }

    fn parameters(&self) -> Vec<&'static str> {
        self.parameters.split(", ").filter(|parameter| !parameter.is_empty()).collect()
    }

    pub fn takes(&self, count: usize) -> bool {
        let parameters = self.parameters();
        let required = parameters.iter().filter(|parameter| !parameter.contains(['?', '=', '.'])).count();
        count >= required && (count <= parameters.len() || self.parameters.ends_with("..."))
    }

    pub fn defaults(&self, given: usize) -> Vec<&'static str> {
        self.parameters().into_iter().skip(given).map_while(|parameter| Some(parameter.split_once(" = ")?.1)).collect()
    }

    /// The types that the arguments must be cast to, if this overload takes them.
    pub fn wanted(&self, found: &[Type]) -> Option<Vec<Type>> {
        if !self.takes(found.len()) {
            return None;
        }
        let parameters = self.parameters();
        let parameter = |at: usize| parameters.get(at).or(parameters.last()).copied();
        found.iter().enumerate().map(|(at, found)| accept(parameter(at)?, found)).collect()
    }

    pub fn complete(&self, arguments: Vec<Term>, wanted: &[Type]) -> Result<Vec<Term>> {
        let cast = arguments.into_iter().zip(wanted).map(|(argument, wanted)| argument.cast(wanted));
        let mut complete = cast.collect::<Result<Vec<Term>>>()?;
        for default in self.defaults(complete.len()) {
            let ExprKind::Literal(value, kind) = syntax::condition(default)?.form else {
                return Err(Error::internal(format_args!("the default {default} is not a literal")));
            };
            complete.push(Term::literal(value, kind)?);
        }
        Ok(complete)
    }
}

fn accept(parameter: &str, found: &Type) -> Option<Type> {
    let wanted = match (parameter.split([' ', '?', '.']).next()?, found) {
        ("any", _) | ("array", Type::Array(_)) | ("map", Type::Map(..)) => return Some(found.clone()),
        ("numeric", _) if found.is_numeric() => return Some(found.clone()),
        ("integral", _) if found.is_integral() => return Some(found.clone()),
        ("datetime", _) if found.is_timestamp() => return Some(found.clone()),
        ("array", Type::Null) => Type::array(Type::Null),
        ("map", Type::Null) => Type::map(Type::String, Type::Null),
        ("numeric", Type::Null | Type::String) => Type::Double,
        ("integral", Type::Null) => Type::Int,
        ("datetime", _) => Type::Timestamp,
        ("array" | "map" | "numeric" | "integral", _) => return None,
        // A string would become a variant that holds it, where its JSON was meant.
        ("variant", Type::String) => return None,
        ("boolean", _) => Type::Boolean,
        ("string", _) => Type::String,
        (name, _) => syntax::schema(name).ok()?,
    };
    coercion::is_implicit(found, &wanted).then_some(wanted)
}
