//! Arguments by name, as in `mask(text, digitChar => '0')`. Only a few of Spark's functions take them.

use deltaglass_core::{Result, bail, error};

use super::Expr;
use super::tokens::Parser;

/// A parameter may have a default after its `=`.
const PARAMETERS: [(&str, &str); 3] = [
    ("mask", "str upperChar='X' lowerChar='x' digitChar='n' otherChar=NULL"),
    ("explode explode_outer posexplode posexplode_outer", "collection"),
    ("inline inline_outer variant_explode variant_explode_outer", "input"),
];

impl Parser {
    /// Returns a call's arguments in the order of its function's parameters.
    pub(super) fn arguments(&mut self, function: &str) -> Result<Vec<Expr>> {
        let mut arguments = Vec::new();
        while !self.sees_at(1, "=>") {
            arguments.push(self.argument()?);
            if !self.take(",") {
                return Ok(arguments);
            }
        }
        let Some((_, parameters)) = PARAMETERS.iter().find(|(names, _)| names.split(' ').any(|own| own == function))
        else {
            return Err(self.unsupported(&format!("an argument by name for {function}")));
        };
        let mut named = self.list(|parser| {
            let name = parser.name()?;
            parser.expect("=>")?;
            Ok((name, parser.expression()?))
        })?;
        for parameter in parameters.split(' ').skip(arguments.len()) {
            let (name, default) = parameter.split_once('=').unwrap_or((parameter, ""));
            arguments.push(match named.iter().position(|(given, _)| given.eq_ignore_ascii_case(name)) {
                Some(at) => named.remove(at).1,
                None if default.is_empty() => bail!(Invalid, "{function} needs its argument `{name}`."),
                None => super::condition(default)?,
            });
        }
        match named.first() {
            Some((name, value)) => {
                Err(error!(Invalid, "{function} has no parameter `{name}` left to fill.").at(value.position))
            }
            None => Ok(arguments),
        }
    }
}
