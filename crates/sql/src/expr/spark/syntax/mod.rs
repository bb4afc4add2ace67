//! Spark SQL's grammar.
//!
//! DataFusion's parser binds `||`, `DIV` and `IS DISTINCT FROM` otherwise than Spark's, and takes `user` for a
//! function, so we have our own.

mod alterations;
mod calls;
mod columns;
mod creations;
pub mod edit_tree;
mod edits;
mod expressions;
mod identifiers;
mod literals;
mod named_arguments;
mod pipes;
mod queries;
mod relations;
mod settings;
mod statements;
mod tokens;
mod tree;
mod types;

pub use settings::take_zone;
pub use tree::*;

use deltaglass_core::Result;
use deltaglass_core::model::Zone;

use super::session;
use super::values::Type;
use tokens::Parser;

pub fn statement(text: &str) -> Result<Statement> {
    Parser::read_all(text, Parser::statement)
}

/// `zone` holds unless the text sets its own.
pub fn edit(text: &str, zone: Zone) -> Result<edit_tree::Statement> {
    let (zone, text) = take_zone(text, zone)?;
    session::within(zone, || Parser::read_all(&text, Parser::edit))
}

/// A leading `WHERE` is skipped.
pub fn condition(text: &str) -> Result<Expr> {
    Parser::read_all(text, |parser| {
        parser.take("WHERE");
        parser.expression()
    })
}

/// Parses a type such as `array<int>`, or the fields of a struct, as in `a INT, b STRING`.
pub fn schema(text: &str) -> Result<Type> {
    Parser::read_all(text, Parser::data_type).or_else(|_| Parser::read_all(text, Parser::members).map(Type::Struct))
}

/// Returns the text that a string literal stands for.
pub fn string(literal: &str) -> Result<String> {
    Parser::read_all(literal, Parser::string)
}

pub fn table_name(text: &str) -> Result<Vec<String>> {
    Parser::read_all(text, Parser::dotted_name)
}
