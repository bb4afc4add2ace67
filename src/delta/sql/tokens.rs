//! Rewrites Spark's syntax into DataFusion's, token by token, so that errors keep their place.
//!
//! Time travel and `DESCRIBE` become a last part of the table's name that starts with [`MARK`].

use deltalake::datafusion::sql::sqlparser::ast;
use deltalake::datafusion::sql::sqlparser::dialect::GenericDialect;
use deltalake::datafusion::sql::sqlparser::keywords::Keyword;
use deltalake::datafusion::sql::sqlparser::parser::{Parser, ParserError};
use deltalake::datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};
use hashbrown::HashMap;

use super::errors;
use crate::delta::schema::Column;
use crate::delta::{Error, Result, bail, time};

pub const MARK: char = '\0';
pub const MAX_TOKENS: usize = 20_000;

pub type Tokens = Vec<TokenWithSpan>;

pub fn read(text: &str) -> Result<Tokens> {
    let text = text.trim_start_matches('\u{feff}');
    let mut tokens = Tokenizer::new(&GenericDialect, text).tokenize_with_location().map_err(ParserError::from)?;
    tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
    if tokens.len() > MAX_TOKENS {
        bail!("the SQL has more than {MAX_TOKENS} words and symbols, which is deltaglass's limit.");
    }
    Ok(tokens)
}

pub fn column_names(columns: &[Column]) -> Vec<String> {
    columns
        .iter()
        .flat_map(|column| [vec![column.name.clone()], column_names(column.kind.children())])
        .flatten()
        .collect()
}

/// Gives every name one spelling: a column's own, or else the first in the query.
pub fn respell(tokens: &mut Tokens, columns: &[String]) {
    let mut spellings: HashMap<String, String> =
        columns.iter().rev().map(|name| (name.to_lowercase(), name.clone())).collect();
    for token in tokens {
        if let Token::Word(word) = &mut token.token
            && !word.value.starts_with(MARK)
            && !word.value.contains(['/', '\\'])
            && !columns.contains(&word.value)
        {
            word.value = spellings.entry(word.value.to_lowercase()).or_insert_with(|| word.value.clone()).clone();
        }
    }
}

fn is_word(token: Option<&TokenWithSpan>, wanted: &str) -> bool {
    matches!(token.map(|token| &token.token), Some(Token::Word(word)) if word.quote_style.is_none() && word.value.eq_ignore_ascii_case(wanted))
}

/// How many tokens a dotted name takes.
fn name_length(tokens: &[TokenWithSpan]) -> usize {
    let fits = |(at, token): &(usize, &TokenWithSpan)| {
        matches!((at % 2, &token.token), (0, Token::Word(_)) | (1, Token::Period))
    };
    tokens.iter().enumerate().take_while(fits).count()
}

pub fn translate(tokens: &[TokenWithSpan]) -> Result<Tokens> {
    let (mut out, mut rest) = (Tokens::new(), tokens);
    while let Some(first) = rest.first() {
        let made = |token: Token| TokenWithSpan::new(token, first.span);
        let marker = |text: &str| [made(Token::Period), made(Token::make_word(&format!("{MARK}{text}"), Some('`')))];
        let word = |at: usize, wanted: &[&str]| wanted.iter().any(|wanted| is_word(rest.get(at), wanted));
        let clause = usize::from(word(0, &["for"]));
        let starts_statement = out.last().is_none_or(|last| last.token == Token::LParen);

        if word(clause, &["version", "timestamp", "system_version", "system_time"])
            && word(clause + 1, &["as"])
            && word(clause + 2, &["of"])
        {
            let is_version = word(clause, &["version", "system_version"]);
            let at = clause + 3 + usize::from(word(clause + 3, &["timestamp", "date"]));
            let wanted = match rest.get(at).map(|token| &token.token) {
                Some(Token::Number(text, _) | Token::SingleQuotedString(text)) if is_version => {
                    text.parse::<u64>().ok().map(|version| format!("v{version}"))
                }
                Some(Token::SingleQuotedString(text)) => Some(time::rfc3339(time::parse(text)?)),
                _ => None,
            };
            let position = Some((first.span.start.line, first.span.start.column));
            let usage =
                Error { position, ..Error::new("write VERSION AS OF 12, or TIMESTAMP AS OF '2026-03-01 14:30:00'.") };
            out.extend(marker(&wanted.ok_or(usage)?));
            rest = &rest[at + 1..];
        } else if starts_statement && word(0, &["describe", "desc"]) && name_length(&rest[1..]) > 0 {
            let kind =
                ["history", "detail", "table"].into_iter().find(|kind| word(1, &[kind]) && name_length(&rest[2..]) > 0);
            let name = &rest[1 + usize::from(kind.is_some())..];
            let (name, after) = name.split_at(name_length(name));
            out.extend([Token::make_keyword("SELECT"), Token::Mul, Token::make_keyword("FROM")].map(made));
            out.extend(name.iter().cloned().chain(marker(kind.unwrap_or("table"))));
            rest = after;
        } else {
            out.push(first.clone());
            rest = &rest[1..];
        }
    }
    Ok(out)
}

pub fn expression(tokens: Tokens) -> Result<ast::Expr> {
    let mut parser = Parser::new(&GenericDialect).with_tokens_with_locations(tokens);
    let _ = parser.parse_keyword(Keyword::WHERE);
    let expression = parser.parse_expr()?;
    parser.expect_token(&Token::EOF)?;
    Ok(expression)
}

pub fn statement(tokens: Tokens) -> Result<ast::Statement> {
    const WRITES: [&str; 13] = [
        "insert", "update", "delete", "merge", "create", "drop", "alter", "copy", "truncate", "set", "vacuum",
        "optimize", "restore",
    ];
    if WRITES.iter().any(|verb| is_word(tokens.first(), verb)) {
        return Err(errors::read_only());
    }
    let statements = Parser::new(&GenericDialect).with_tokens_with_locations(tokens).parse_statements()?;
    match <[ast::Statement; 1]>::try_from(statements) {
        Ok([statement @ (ast::Statement::Query(_) | ast::Statement::Explain { .. })]) => Ok(statement),
        Ok(_) => Err(errors::read_only()),
        Err(_) => bail!("give exactly one query, such as `SELECT * FROM t LIMIT 10`."),
    }
}

/// A name as Spark SQL quotes it.
pub fn quoted_name(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

pub fn quoted_text(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}
