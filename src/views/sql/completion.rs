//! Suggests what could be typed at the caret.

use std::ops::Range;

use deltaglass_core::model::{Column, same_name};
use deltaglass_sql::sql_text::lexer::{Class, Lexeme, lexemes};
use deltaglass_sql::sql_text::references::{Reference, references};
use deltaglass_sql::sql_text::{self, is_keyword};
use itertools::Itertools;

use super::vocabulary::Vocabulary;

const MAX_SUGGESTIONS: usize = 200;
const BEFORE_TABLE: [&str; 9] =
    ["from", "join", "describe", "table", "history", "detail", "extended", "partitions", "tblproperties"];
/// Phrases are offered whole, since their first words mean nothing alone.
const PHRASES: [&str; 5] = ["GROUP BY", "ORDER BY", "PARTITION BY", "VERSION AS OF", "TIMESTAMP AS OF"];
/// The keywords that can follow a comma, a bracket or an operator.
const OPENERS: &str = "CASE CAST NOT NULL TRUE FALSE DISTINCT INTERVAL EXISTS SELECT WITH PARTITION ORDER WHERE";
/// These functions are listed before the hundreds of others.
const COMMON_FUNCTIONS: &str = "count sum avg min max coalesce concat round lower upper length substring date_format date_trunc \
    to_date year month explode row_number";

/// Suggestions are listed in the order of these variants.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum SuggestionKind {
    Table,
    Column,
    Keyword,
    Function,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Suggestion {
    pub kind: SuggestionKind,
    pub label: String,
    /// A column's type, or the name of the role.
    pub note: String,
}

pub struct Completion {
    /// The bytes that a suggestion replaces.
    pub span: Range<usize>,
    /// The text in `span`, without quotes.
    pub typed: String,
    pub suggestions: Vec<Suggestion>,
}

impl Completion {
    /// Whether there is something to add, so that the list is worth opening automatically.
    pub fn is_helpful(&self, text: &str) -> bool {
        let is_whole = self.suggestions.iter().any(|suggestion| same_name(&suggestion.label, &self.typed));
        let has_begun = !self.span.is_empty() || text[..self.span.start].ends_with('.');
        has_begun && !is_whole
    }

    /// Inserts the suggestion, and returns the byte offset where the caret belongs.
    pub fn accept(&self, suggestion: &Suggestion, text: &mut String) -> usize {
        let label = &suggestion.label;
        let has_bracket = text[self.span.end..].starts_with('(');
        let (before_caret, after_caret) = match suggestion.kind {
            SuggestionKind::Table => (label.split('.').map(sql_text::name).join("."), ""),
            SuggestionKind::Column => (sql_text::name(label), ""),
            SuggestionKind::Function if !has_bracket => (format!("{label}("), ")"),
            SuggestionKind::Function => (label.clone(), ""),
            SuggestionKind::Keyword => (format!("{label} "), ""),
        };
        text.replace_range(self.span.clone(), &format!("{before_caret}{after_caret}"));
        self.span.start + before_caret.len()
    }
}

/// `caret` is a byte offset. Returns `None` where nothing fits, as in a string or a comment.
pub fn complete(text: &str, caret: usize, vocabulary: &Vocabulary) -> Option<Completion> {
    let mut before = lexemes(text.get(..caret)?);
    if before.last().is_some_and(|last| last.class == Class::Number || (last.is_open && last.name().is_none())) {
        return None;
    }
    let word = before.pop_if(|last| last.name().is_some());
    let mut span = word.map_or(caret..caret, |word| word.span());
    let mut typed = word.and_then(|word| word.name()).unwrap_or_default();
    // The rest of the word is replaced too, except in an unclosed quote, which runs to the end of the query.
    let whole = lexemes(text).into_iter().find(|lexeme| Some(lexeme.start) == word.map(|word| word.start));
    span.end = whole.filter(|whole| !whole.is_open).map_or(caret, |whole| whole.span().end);

    let mut qualifiers = Vec::new();
    let mut path_start = span.start;
    while let [.., name, dot] = before[..]
        && dot.text == "."
        && let Some(qualifier) = name.name()
    {
        qualifiers.insert(0, qualifier);
        path_start = name.start;
        before.truncate(before.len() - 2);
    }
    before.retain(|lexeme| !lexeme.is_blank());

    let mut suggestions = if precedes_table(&before) {
        span.start = path_start;
        typed = qualifiers.into_iter().chain([typed]).join(".");
        tables(vocabulary)
    } else if qualifiers.is_empty() && before.last().is_some_and(|last| last.is_word("as")) {
        Vec::new()
    } else if qualifiers.is_empty() && expects_keyword(&before) {
        keywords()
    } else {
        values(&qualifiers, &references(text), vocabulary)
    };
    if before.last().is_some_and(|last| last.class == Class::Symbol) && !expects_keyword(&before) {
        let is_opener = |label: &str| OPENERS.split(' ').any(|word| label.split(' ').next() == Some(word));
        suggestions.retain(|suggestion| suggestion.kind != SuggestionKind::Keyword || is_opener(&suggestion.label));
    }
    let wanted = typed.to_lowercase();
    suggestions.retain(|suggestion| distance(suggestion, &wanted).is_some());
    suggestions.sort_by_cached_key(|suggestion| (distance(suggestion, &wanted), suggestion.kind));
    let suggestions = suggestions.into_iter().unique_by(|found| (found.label.clone(), found.kind as u8));
    let suggestions = suggestions.take(MAX_SUGGESTIONS).collect_vec();
    (!suggestions.is_empty()).then_some(Completion { span, typed, suggestions })
}

/// Returns 0 if the label starts with `wanted`, and 1 if a later part of a table's or a column's name does.
fn distance(suggestion: &Suggestion, wanted: &str) -> Option<u8> {
    let label = suggestion.label.to_lowercase();
    if label.starts_with(wanted) {
        return Some(0);
    }
    let mut later_parts = label.match_indices(['_', '.', ' ']).map(|(at, _)| &label[at + 1..]);
    (suggestion.kind <= SuggestionKind::Column && later_parts.any(|part| part.starts_with(wanted))).then_some(1)
}

fn precedes_table(before: &[Lexeme<'_>]) -> bool {
    match before {
        // No table follows the `FROM` of `IS DISTINCT FROM a` or `extract(year FROM a)`.
        [.., word, last] if word.is_word("distinct") && last.is_word("from") => false,
        [.., call, _, _, last] if call.is_word("extract") && last.is_word("from") => false,
        [.., last] => BEFORE_TABLE.iter().any(|word| last.is_word(word)),
        [] => false,
    }
}

/// A keyword is expected at the start, and after a value or a table, where a name would be a new alias.
fn expects_keyword(before: &[Lexeme<'_>]) -> bool {
    match before {
        [] => true,
        [.., previous, star] if star.text == "*" => previous.is_word("select") || [",", "."].contains(&previous.text),
        [.., last] if last.class == Class::Word => !is_keyword(last.text),
        [.., last] => last.class != Class::Symbol || [")", "]"].contains(&last.text),
    }
}

fn tables(vocabulary: &Vocabulary) -> Vec<Suggestion> {
    let mut suggestions = Vec::new();
    for table in &vocabulary.tables {
        let note = if table.is_open { "the open table" } else { "table" };
        suggestions.push(Suggestion { kind: SuggestionKind::Table, label: table.name.clone(), note: note.into() });
    }
    suggestions
}

fn keywords() -> Vec<Suggestion> {
    let starts_phrase = |word: &&str| PHRASES.iter().any(|phrase| phrase.split(' ').next() == Some(word));
    let words = PHRASES.into_iter().chain(sql_text::keywords().filter(|word| !starts_phrase(word)));
    words.map(|word| Suggestion { kind: SuggestionKind::Keyword, label: word.into(), note: "keyword".into() }).collect()
}

/// After `a.b.`, the qualifiers are `a` and `b`: a table or its alias, and structs.
fn values(qualifiers: &[String], references: &[Reference], vocabulary: &Vocabulary) -> Vec<Suggestion> {
    let named = qualifiers.first().and_then(|first| references.iter().find(|reference| reference.is_named(first)));
    let (sources, structs) = match named {
        Some(reference) => (std::slice::from_ref(reference), &qualifiers[1..]),
        None => (references, qualifiers),
    };
    let is_read = |name: &str| sources.iter().any(|source| same_name(&source.table(), name));
    let mut tables = vocabulary.tables.iter().filter(|table| is_read(&table.name)).collect_vec();
    // The select list is typed before `FROM`, so the open table is assumed.
    if tables.is_empty() {
        tables.extend(vocabulary.tables.first());
    }
    let schemas = tables.into_iter().filter_map(|table| table.schema.as_ref());
    let mut columns: Vec<&Column> = schemas.flat_map(|schema| &schema.columns).collect();
    for name in structs {
        columns.retain(|column| same_name(&column.name, name));
        columns = columns.into_iter().flat_map(|column| column.kind.children()).collect();
    }
    let of_column = |column: &Column| Suggestion {
        kind: SuggestionKind::Column,
        label: column.name.clone(),
        note: column.kind.to_string(),
    };
    let mut suggestions = columns.into_iter().map(of_column).collect_vec();
    if qualifiers.is_empty() {
        let of_function =
            |name: &String| Suggestion { kind: SuggestionKind::Function, label: name.clone(), note: "function".into() };
        let rank = |name: &&String| {
            (COMMON_FUNCTIONS.split(' ').position(|common| common == *name).unwrap_or(usize::MAX), name.len())
        };
        suggestions.extend(vocabulary.functions.iter().sorted_by_cached_key(rank).map(of_function));
        suggestions.extend(keywords());
    }
    suggestions
}
