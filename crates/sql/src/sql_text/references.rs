//! Finds the tables that Spark SQL names. It reads only the words, since the editor's text may be unfinished, and
//! a cluster's grammar is wider than ours.

use std::ops::Range;

use deltaglass_core::model::same_name;

use super::lexer::{Class, Lexeme, non_blank};
use super::{Keyword, is_keyword};
use crate::expr::spark;

const LISTING_WORDS: &str = "DESCRIBE DESC SHOW TABLE HISTORY DETAIL EXTENDED FORMATTED PARTITIONS TBLPROPERTIES \
    COLUMNS CREATE IN FROM";

#[derive(Debug, PartialEq, Eq)]
pub struct Reference {
    /// The last part may end with a version, such as `@v12`.
    pub parts: Vec<String>,
    /// The span is in bytes.
    pub span: Range<usize>,
    pub used: TableUse,
    alias: Option<String>,
}

impl Reference {
    /// The table's name with its folders, joined by dots, and without a version.
    pub fn table(&self) -> String {
        self.parts.join(".").split('@').next().unwrap_or_default().to_owned()
    }

    /// Whether `name` can qualify one of the table's columns.
    pub fn is_named(&self, name: &str) -> bool {
        let table = self.table();
        let own_name = table.rsplit('.').next().unwrap_or_default();
        same_name(self.alias.as_deref().unwrap_or(own_name), name)
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum TableUse {
    /// The table is read plainly. `needs_alias` says that it has no alias and could be given one.
    Rows { needs_alias: bool },
    /// The table is followed by `VERSION AS OF` or the like, which reaches to `end`.
    TimeTravel { end: usize, needs_alias: bool },
    /// The table is the subject of `DESCRIBE` or `SHOW`.
    Listing { is_history: bool },
    /// The table is named in the string that `table_changes` takes.
    Changes,
}

/// The state of the scan inside one pair of brackets.
#[derive(Default, Clone, Copy)]
struct BracketState {
    /// Outside a query, a `FROM` belongs to a function such as `extract`.
    is_query: bool,
    is_in_from: bool,
}

/// Lists the references in the order of the text.
pub fn references(text: &str) -> Vec<Reference> {
    let words = non_blank(text);
    if let Some(listed) = listed(&words) {
        return vec![listed];
    }
    let mut found = Vec::new();
    let mut outer = Vec::new();
    let mut level = BracketState { is_query: true, is_in_from: false };
    let mut expects_table = false;
    for (at, word) in words.iter().enumerate() {
        let follows = |list: &str| at > 0 && words[at - 1].is_among(list);
        if std::mem::take(&mut expects_table) {
            if word.text == "(" {
                outer.push(level);
                level = BracketState { is_query: true, is_in_from: true };
                expects_table = true;
                continue;
            }
            found.extend(relation(&words[at..], !follows("TABLE")));
        }
        match word.text {
            "(" => outer.push(std::mem::take(&mut level)),
            ")" => level = outer.pop().unwrap_or_default(),
            "," => expects_table = level.is_in_from,
            // While a column is being typed, as in `SELECT o. FROM orders o`, a space follows the dot.
            _ if follows(".") && words[at - 1].span().end == word.start => {}
            ">" if follows("|") => level.is_in_from = false,
            // A column in a join's condition may be called `offset` or `cluster`.
            _ if level.is_in_from && is_operand(&words, at) => {}
            _ if matches!(Keyword::of(word.text), Some(Keyword::Query | Keyword::Clause)) => {
                level = BracketState { is_query: true, is_in_from: false }
            }
            _ if word.is_among("JOIN TABLE INTO") || (at == 0 && word.is_word("update")) => expects_table = true,
            // After a join, brackets follow the word.
            _ if word.is_word("using") && words[..at].iter().any(|earlier| earlier.is_word("merge")) => {
                expects_table = words.get(at + 1).is_some_and(|next| next.text != "(")
            }
            _ if word.is_word("from")
                && !follows("DISTINCT")
                && (level.is_query || follows("(") || !has_closing_bracket(&words[at..])) =>
            {
                level = BracketState { is_query: true, is_in_from: true };
                expects_table = true;
            }
            _ => {}
        }
    }
    found
}

/// Whether a bracket that opened before these words is closed among them.
fn has_closing_bracket(words: &[Lexeme<'_>]) -> bool {
    let mut depth = 0;
    for word in words {
        match word.text {
            ")" if depth == 0 => return true,
            ")" => depth -= 1,
            "(" => depth += 1,
            _ => {}
        }
    }
    false
}

fn is_operand(words: &[Lexeme<'_>], at: usize) -> bool {
    let operators = "= == <> != < <= > >= <=> << + - * / % | || ON AND OR NOT BETWEEN LIKE WHEN THEN ELSE";
    at > 0 && words[at - 1].is_among(operators) && !words[at].is_among("FROM JOIN SELECT")
}

fn listed(words: &[Lexeme<'_>]) -> Option<Reference> {
    words.first().filter(|first| first.is_among("DESCRIBE DESC SHOW"))?;
    words.get(1).filter(|second| !second.is_among("QUERY SELECT WITH FUNCTION FUNCTIONS TABLES"))?;
    let last = words.iter().rposition(|word| word.text != ";")?;
    // A table may be called `history`.
    let start = words.iter().position(|word| !word.is_among(LISTING_WORDS)).map_or(last, |start| start.min(last));
    let (parts, length) = dotted_name(&words[start..])?;
    let used = TableUse::Listing { is_history: words[..start].iter().any(|word| word.is_word("history")) };
    Some(Reference { parts, span: words[start].start..words[start + length - 1].span().end, used, alias: None })
}

/// Returns the parts of the name, and the number of lexemes that it takes.
fn dotted_name(words: &[Lexeme<'_>]) -> Option<(Vec<String>, usize)> {
    let mut parts = vec![words.first()?.name()?];
    let mut length = 1;
    while let [joint, part, ..] = &words[length..] {
        match joint.text {
            "." => parts.push(part.name()?),
            "@" => *parts.last_mut()? += &format!("@{}", part.text),
            _ => break,
        }
        length += 2;
    }
    Some((parts, length))
}

fn relation(words: &[Lexeme<'_>], may_have_alias: bool) -> Option<Reference> {
    if let [function, open, table, ..] = words
        && function.is_word("table_changes")
        && open.text == "("
        && table.class == Class::Text
    {
        let parts = spark::table_name(table.text.get(1..table.text.len() - 1)?).ok()?;
        return Some(Reference { parts, span: table.span(), used: TableUse::Changes, alias: None });
    }
    let (parts, length) = dotted_name(words).filter(|_| !words[0].is_among("SELECT WITH FROM VALUES LATERAL TABLE"))?;
    let rest = &words[length..];
    // Spark's grammar puts an alias after `TABLESAMPLE`.
    let needs_alias = |after: &[Lexeme<'_>]| {
        may_have_alias && alias(after).is_none() && !after.first().is_some_and(|next| next.is_among("AS TABLESAMPLE"))
    };
    let travel = if rest.first().is_some_and(|first| first.is_word("for")) { &rest[1..] } else { rest };
    let (used, after) = match travel {
        [open, ..] if open.text == "(" => return None,
        [_, as_, of, to, after @ ..] if as_.is_word("as") && of.is_word("of") => {
            // Only after a literal is it plain where an alias would go.
            let is_literal = matches!(to.class, Class::Number | Class::Text)
                && after.first().is_none_or(|next| next.name().is_some() || [")", ",", ";"].contains(&next.text));
            (TableUse::TimeTravel { end: to.span().end, needs_alias: is_literal && needs_alias(after) }, after)
        }
        _ => (TableUse::Rows { needs_alias: needs_alias(rest) }, rest),
    };
    Some(Reference { parts, span: words[0].start..words[length - 1].span().end, used, alias: alias(after) })
}

fn alias(words: &[Lexeme<'_>]) -> Option<String> {
    match words {
        [first, name, ..] if first.is_word("as") => name.name(),
        [name, ..] if !is_keyword(name.text) => name.name(),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(text: &str) -> Vec<&str> {
        references(text).into_iter().map(|reference| &text[reference.span]).collect()
    }

    #[test]
    fn tables_are_told_from_columns() {
        let text = "WITH w AS (SELECT a, b.c FROM x.`y z`, u) SELECT extract(year FROM d), e IS DISTINCT FROM f, \
            s.from FROM (t JOIN w USING (a, b)), range(3), (SELECT g, h FROM v@v2) q LATERAL VIEW explode(i) j AS k, l \
            WHERE m IN (TABLE n) ORDER BY o, p";
        assert_eq!(named(text), ["x.`y z`", "u", "t", "w", "v@v2", "n"]);
        assert_eq!(named("FROM a JOIN b ON offset = x || cluster, t |> SELECT c, d"), ["a", "b", "t"]);
        assert_eq!(named("FROM t SELECT a, 'FROM x'"), ["t"]);
        assert_eq!(named("SELECT * FROM table_changes('a.b', 1)"), ["'a.b'"]);
        assert_eq!(named("DESC HISTORY a.b LIMIT 1"), ["a.b"]);
        assert_eq!(named("MERGE INTO a USING b ON x = y WHEN MATCHED THEN UPDATE SET x = 1, z = 2"), ["a", "b"]);
        assert_eq!(named("UPDATE a SET x = (SELECT max(x) FROM b), z = 2"), ["a", "b"]);
        assert_eq!(named("DESCRIBE history;"), ["history"]);
    }

    #[test]
    fn a_query_that_is_still_being_typed_names_its_tables() {
        for text in ["SELECT o. FROM a.b@v1 o", "SELECT sum(o. FROM a.b VERSION AS OF 1 AS o"] {
            let found = references(text).remove(0);
            assert_eq!((found.table().as_str(), found.is_named("O"), found.is_named("b")), ("a.b", true, false));
        }
    }

    #[test]
    fn an_alias_is_added_only_where_there_is_none() {
        let used = |text: &str| references(text).remove(0).used;
        assert_eq!(used("FROM a.b x"), TableUse::Rows { needs_alias: false });
        assert_eq!(used("FROM a.b WHERE c"), TableUse::Rows { needs_alias: true });
        assert_eq!(used("FROM t FOR VERSION AS OF 1 JOIN u"), TableUse::TimeTravel { end: 26, needs_alias: true });
        assert_eq!(used("FROM t VERSION AS OF 1 AS o"), TableUse::TimeTravel { end: 22, needs_alias: false });
    }
}
