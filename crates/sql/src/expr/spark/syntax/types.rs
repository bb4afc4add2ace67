//! The names of types.

use deltaglass_core::{Result, error};

use super::tokens::Parser;
use crate::expr::spark::values::collations::collated;
use crate::expr::spark::values::decimals::MAX_PRECISION;
use crate::expr::spark::values::{Member, Type, Unit, intervals};

impl Parser {
    pub fn data_type(&mut self) -> Result<Type> {
        let position = self.position();
        let name = self.name()?.to_lowercase();
        Ok(match name.as_str() {
            "void" => Type::Null,
            "boolean" => Type::Boolean,
            "tinyint" | "byte" => Type::Byte,
            "smallint" | "short" => Type::Short,
            "int" | "integer" => Type::Int,
            "bigint" | "long" => Type::Long,
            "float" | "real" => Type::Float,
            "double" => Type::Double,
            "decimal" | "dec" | "numeric" => self.decimal_type()?,
            "string" if self.take("COLLATE") => {
                collated(&self.collation_name()?).map_err(|error| error.at(position))?
            }
            "string" => Type::String,
            // A cast to these types neither pads nor truncates.
            "char" | "character" | "varchar" => {
                self.bracketed(Self::small_number)?;
                Type::String
            }
            "binary" => Type::Binary,
            "date" => Type::Date,
            "timestamp" if self.take("WITHOUT TIME ZONE") => Type::TimestampNtz,
            "timestamp" | "timestamp_ltz" => Type::Timestamp,
            "timestamp_ntz" => Type::TimestampNtz,
            "time" => match if self.sees("(") { self.bracketed(Self::small_number)? } else { 6 } {
                decimals @ ..=6 => Type::Time(decimals as u8),
                _ => return Err(error!(Invalid, "a time has at most 6 decimals.").at(position)),
            },
            "interval" if self.word(0).and_then(intervals::named).is_none() => Type::CalendarInterval,
            "interval" => self.interval_type()?,
            "variant" => Type::Variant,
            "array" => Type::array(self.in_angles(Self::data_type)?),
            "map" => self.in_angles(|parser| {
                let key = parser.data_type()?;
                parser.expect(",")?;
                Ok(Type::map(key, parser.data_type()?))
            })?,
            "struct" if self.take("<>") => Type::Struct(Vec::new()),
            "struct" => Type::Struct(self.in_angles(Self::members)?),
            _ => return Err(error!(Unsupported, "the type `{name}` is not supported.").at(position)),
        })
    }

    /// A collation's name may follow `system.builtin`.
    pub fn collation_name(&mut self) -> Result<String> {
        Ok(self.dotted_name()?.pop().unwrap_or_default())
    }

    pub fn in_angles<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("<")?;
        let found = self.nested(inside)?;
        self.expect(">")?;
        Ok(found)
    }

    pub fn members(&mut self) -> Result<Vec<Member>> {
        self.list(|parser| {
            let name = parser.name()?;
            parser.take(":");
            let kind = parser.data_type()?;
            parser.take("NOT NULL");
            parser.after("COMMENT", Self::string)?;
            Ok(Member { name, kind })
        })
    }

    pub fn small_number(&mut self) -> Result<u32> {
        let number = self.peek(0).parse().map_err(|_| self.expected("a whole number"))?;
        self.advance();
        Ok(number)
    }

    fn decimal_type(&mut self) -> Result<Type> {
        let numbers = if self.sees("(") { self.bracketed_list(Self::small_number)? } else { vec![10] };
        let precision = numbers[0];
        let scale = numbers.get(1).copied().unwrap_or(0);
        if numbers.len() > 2 || scale > precision || !(1..=MAX_PRECISION.into()).contains(&precision) {
            return Err(
                self.here(error!(Invalid, "a decimal has 1 to {MAX_PRECISION} digits, and no more after its point."))
            );
        }
        Ok(Type::Decimal(precision as u8, scale as u8))
    }

    /// Parses units such as `DAY`, or `DAY TO SECOND`.
    pub fn interval_type(&mut self) -> Result<Type> {
        let first = self.unit()?;
        let last = self.after("TO", Self::unit)?.unwrap_or(first);
        if last < first || (first <= Unit::Month && last > Unit::Month) {
            return Err(self.here(error!(Invalid, "an interval cannot run from {first} to {last}.")));
        }
        Ok(Type::Interval(first, last))
    }

    fn unit(&mut self) -> Result<Unit> {
        let named =
            self.word(0).and_then(intervals::named).filter(|(unit, length)| intervals::length(*unit) == *length);
        let (unit, _) = named.ok_or_else(|| self.expected("a unit from YEAR to SECOND"))?;
        self.advance();
        Ok(unit)
    }
}
