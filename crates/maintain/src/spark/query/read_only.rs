//! Makes sure that a statement can only read.

use deltaglass_core::Result;
use deltaglass_sql::expr::errors;
use deltaglass_sql::sql_text::lexer::{Lexeme, non_blank};

const QUERIES: &str = "SELECT WITH FROM VALUES TABLE";
const LISTINGS: &str = "DESCRIBE DESC SHOW";
const EXPLAIN_MODES: &str = "EXTENDED CODEGEN COST FORMATTED";

/// Returns the statement to send, or refuses one that could write.
///
/// `WITH … INSERT` and `FROM … INSERT` start as queries do. In Spark's grammar only a query can start with a bracket,
/// so it is put in one, and nothing depends on our reading its comments and quotes as Spark does.
pub fn read_only_sql(text: &str) -> Result<String> {
    let mut words = non_blank(text);
    while words.pop_if(|last| last.text == ";").is_some() {}
    let end = words.last().ok_or_else(errors::not_one_query)?.span().end;
    if words.iter().any(|word| word.text == ";") {
        return Err(errors::not_one_query());
    }
    let (verb, query) = match &words[..] {
        [first, ..] if first.is_among(LISTINGS) => return Ok(text[first.start..end].into()),
        [first, mode, query @ ..] if first.is_word("explain") && mode.is_among(EXPLAIN_MODES) => {
            (format!("EXPLAIN {} ", mode.text), query)
        }
        [first, query @ ..] if first.is_word("explain") => ("EXPLAIN ".into(), query),
        query => (String::new(), query),
    };
    match query.first() {
        Some(first) if (first.is_among(QUERIES) || first.text == "(") && !writes(query) => {
            // Spark's line numbers then stay those of the text.
            let lines = "\n".repeat(text[..first.start].matches('\n').count());
            Ok(format!("{verb}({lines}{}\n)", &text[first.start..end]))
        }
        Some(_) => Err(errors::read_only()),
        None => Err(errors::not_one_query()),
    }
}

/// Detects common writes, only to give a plainer message than Spark's syntax error.
fn writes(query: &[Lexeme<'_>]) -> bool {
    let pairs = [("insert", "into"), ("insert", "overwrite"), ("merge", "into")];
    query.windows(2).any(|two| pairs.iter().any(|(verb, next)| two[0].is_word(verb) && two[1].is_word(next)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_cannot_write_is_sent() {
        assert_eq!(read_only_sql("-- why\nselect ';' -- end\n;;").unwrap(), "(\nselect ';'\n)");
        assert_eq!(read_only_sql("/* x */ explain Cost FROM t").unwrap(), "EXPLAIN Cost (FROM t\n)");
        assert_eq!(read_only_sql("/* x */ DESC HISTORY t;").unwrap(), "DESC HISTORY t");
        assert_eq!(
            read_only_sql("WITH a AS (SELECT 1) DELETE FROM t").unwrap(),
            "(WITH a AS (SELECT 1) DELETE FROM t\n)"
        );
        let writes =
            ["DROP TABLE t", "FROM t INSERT INTO u SELECT 1", "EXPLAIN VACUUM t", "BEGIN", "CALL p()", "USE x"];
        for text in writes {
            assert_eq!(read_only_sql(text), Err(errors::read_only()), "{text}");
        }
        for text in ["", ";", "SELECT 1; DROP TABLE t", "EXPLAIN"] {
            assert_eq!(read_only_sql(text), Err(errors::not_one_query()), "{text}");
        }
    }
}
