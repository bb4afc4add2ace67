//! Rewrites Spark's syntax into DataFusion's, token by token, so that errors keep their place.
//!
//! Time travel and `DESCRIBE` become a last part of the table's name that starts with [`MARK`].

use deltalake::datafusion::sql::sqlparser::ast;
use deltalake::datafusion::sql::sqlparser::dialect::GenericDialect;
use deltalake::datafusion::sql::sqlparser::keywords::Keyword;
use deltalake::datafusion::sql::sqlparser::parser::{Parser, ParserError};
use deltalake::datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};
use hashbrown::{HashMap, HashSet};

use super::{aliases, errors, syntax};
use crate::delta::model::schema::Column;
use crate::delta::model::time;
use crate::delta::{Error, Result, bail, error};
use crate::words;

pub const MARK: char = '\0';
pub const MAX_TOKENS: usize = 20_000;
pub const WRITES: [&str; 13] = [
    "insert", "update", "delete", "merge", "create", "drop", "alter", "copy", "truncate", "set", "vacuum", "optimize",
    "restore",
];

pub type Tokens = Vec<TokenWithSpan>;

pub fn read(text: &str) -> Result<Tokens> {
    let text = text.trim_start_matches('\u{feff}');
    let mut tokens = Tokenizer::new(&GenericDialect, text).tokenize_with_location().map_err(ParserError::from)?;
    tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
    check_length(tokens.len())?;
    let mut respelled = Tokens::new();
    for token in tokens {
        let replacement = if let Token::Number(text, _) = &token.token { number(text) } else { None };
        match replacement {
            Some(parts) => respelled.extend(parts.into_iter().map(|part| TokenWithSpan::new(part, token.span))),
            None => respelled.push(token),
        }
    }
    Ok(respelled)
}

pub fn check_length(tokens: usize) -> Result<()> {
    if tokens > MAX_TOKENS {
        bail!(OverLimit, "the SQL has more than {MAX_TOKENS} words and symbols, which is deltaglass's limit.");
    }
    Ok(())
}

/// How the tables of a query spell their columns and fields.
#[derive(Default)]
pub struct Names {
    exact: HashSet<String>,
    /// By the name in lower case. `None` where one table has it in two spellings, so that only those will do.
    spellings: HashMap<String, Option<String>>,
}

impl Names {
    pub fn add_columns(&mut self, columns: &[Column]) {
        self.add(columns.iter().map(|column| &column.name));
        for column in columns {
            self.add_columns(column.kind.children());
        }
    }

    pub fn add<'a>(&mut self, siblings: impl Iterator<Item = &'a String>) {
        let mut seen = HashSet::new();
        for name in siblings {
            let spelling = self.spellings.entry(name.to_lowercase()).or_insert_with(|| Some(name.clone()));
            if !seen.insert(name.to_lowercase()) {
                *spelling = None;
            }
            self.exact.insert(name.clone());
        }
    }
}

/// Gives every name one spelling: a column's own, or else the first in the query.
pub fn respell(tokens: &mut Tokens, names: &Names) {
    let mut spellings = names.spellings.clone();
    for token in tokens {
        if let Token::Word(word) = &mut token.token
            && !word.value.starts_with(MARK)
            && !word.value.contains(['/', '\\'])
            && !names.exact.contains(&word.value)
            && let Some(spelling) = spellings.entry(word.value.to_lowercase()).or_insert(Some(word.value.clone()))
        {
            word.value = spelling.clone();
        }
    }
}

/// A number with an exponent, or with more digits than a decimal has, as tokens that DataFusion reads right.
fn number(text: &str) -> Option<Vec<Token>> {
    const DIGITS: usize = 38;
    let is_double = |text: &str| text.trim_start_matches(['0', '.']).len() > DIGITS + 1 || text.len() > DIGITS + 2;
    match words::without_exponent(text) {
        Some(plain) if plain == text && text.len() <= 2 * DIGITS => None,
        Some(plain) if !is_double(&plain) => Some(vec![Token::Number(plain, false)]),
        _ => {
            let cast = [Token::SingleQuotedString(text.into()), Token::DoubleColon, Token::make_keyword("DOUBLE")];
            Some([Token::LParen].into_iter().chain(cast).chain([Token::RParen]).collect())
        }
    }
}

fn is_word(token: Option<&TokenWithSpan>, wanted: &str) -> bool {
    let Some(Token::Word(word)) = token.map(|token| &token.token) else { return false };
    word.quote_style.is_none() && word.value.eq_ignore_ascii_case(wanted)
}

/// How many tokens a dotted name takes.
fn name_length(tokens: &[TokenWithSpan]) -> usize {
    let fits = |(at, token): &(usize, &TokenWithSpan)| {
        matches!((at % 2, &token.token), (0, Token::Word(_)) | (1, Token::Period))
    };
    tokens.iter().enumerate().take_while(fits).count()
}

pub fn translate(tokens: &[TokenWithSpan]) -> Result<Tokens> {
    let mut out = Tokens::new();
    let mut rest = tokens;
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
            let position = Some(first.span.start.into());
            let usage = Error {
                position,
                ..error!(Invalid, "write VERSION AS OF 12, or TIMESTAMP AS OF '2026-03-01 14:30:00'.")
            };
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
    let mut expression = parser.parse_expr()?;
    parser.expect_token(&Token::EOF)?;
    syntax::check(&expression)?;
    aliases::resolve(&mut expression);
    Ok(expression)
}

pub fn statement(tokens: Tokens) -> Result<ast::Statement> {
    if WRITES.iter().any(|verb| is_word(tokens.first(), verb)) {
        return Err(errors::read_only());
    }
    let statements = Parser::new(&GenericDialect).with_tokens_with_locations(tokens).parse_statements()?;
    match <[ast::Statement; 1]>::try_from(statements) {
        Ok([mut statement @ (ast::Statement::Query(_) | ast::Statement::Explain { .. })]) => {
            syntax::check(&statement)?;
            aliases::resolve(&mut statement);
            Ok(statement)
        }
        Ok(_) => Err(errors::read_only()),
        Err(_) => Err(errors::not_one_query()),
    }
}

/// A name as Spark SQL quotes it.
pub fn quoted_name(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}
