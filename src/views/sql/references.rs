//! The tables that a query reads, found in text that may not parse yet.

use deltaglass_core::model::schema::same_name;
use deltaglass_sql::sql_text::is_keyword;
use deltaglass_sql::sql_text::lexer::{Lexeme, non_blank};
use itertools::Itertools;

pub struct Reference {
    /// With its folders, joined by dots.
    pub table: String,
    alias: Option<String>,
}

impl Reference {
    pub fn goes_by(&self, name: &str) -> bool {
        let own_name = self.table.rsplit('.').next().unwrap_or_default();
        same_name(self.alias.as_deref().unwrap_or(own_name), name)
    }
}

/// The tables after `FROM` and `JOIN`.
pub fn table_references(text: &str) -> Vec<Reference> {
    let words = non_blank(text);
    let starts = words.iter().positions(|word| word.is_word("from") || word.is_word("join"));
    starts.filter_map(|at| reference(&words[at + 1..])).collect()
}

fn reference(words: &[Lexeme<'_>]) -> Option<Reference> {
    let (first, mut rest) = words.split_first()?;
    let mut table = first.name()?;
    while let [dot, part, after @ ..] = rest
        && dot.text == "."
    {
        table = format!("{table}.{}", part.name()?);
        rest = after;
    }
    // `VERSION AS OF 12`
    if let [_, _, of, _, after @ ..] = rest
        && of.is_word("of")
    {
        rest = after;
    }
    let alias = rest.iter().find(|word| !word.is_word("as")).filter(|word| !is_keyword(word.text));
    Some(Reference { table, alias: alias.and_then(Lexeme::name) })
}
