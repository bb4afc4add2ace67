//! `SET TIME ZONE` before a statement.

use deltaglass_core::model::Zone;
use deltaglass_core::{Result, bail};

use crate::sql_text::lexer::{Class, Lexeme, non_blank};

/// Returns the zone that the text's first statements set, or else `zone`, and the text with spaces in their place.
pub fn take_zone(text: &str, mut zone: Zone) -> Result<(Zone, String)> {
    let text = text.trim_start_matches('\u{feff}');
    let lexemes = non_blank(text);
    let mut end = 0;
    for statement in lexemes.split_inclusive(|lexeme| lexeme.text == ";") {
        let Some(last) = statement.last() else { break };
        let Some(value) = zone_value(&statement[..statement.len() - usize::from(last.text == ";")]) else { break };
        zone = zone_of(value)?;
        end = last.span().end;
    }
    if end > 0 && non_blank(&text[end..]).is_empty() {
        bail!(
            Invalid,
            "SET TIME ZONE holds only for the statement that follows it, and there is none.",
            hint = "Put a semicolon and the statement after it. For all statements, use --time-zone or the settings."
        );
    }
    // The rest keeps its lines and columns, for errors.
    let blank = text[..end].chars().map(|letter| if letter == '\n' { letter } else { ' ' });
    Ok((zone, blank.chain(text[end..].chars()).collect()))
}

/// Returns what follows the words that set the zone, if the statement starts with them.
fn zone_value<'a, 'b>(statement: &'a [Lexeme<'b>]) -> Option<&'a [Lexeme<'b>]> {
    ["SET TIME ZONE", "SET spark . sql . session . timeZone =", "SET timezone ="].into_iter().find_map(|start| {
        let (words, value) = statement.split_at_checked(start.split(' ').count())?;
        words.iter().zip(start.split(' ')).all(|(word, wanted)| word.is_among(wanted)).then_some(value)
    })
}

fn zone_of(value: &[Lexeme<'_>]) -> Result<Zone> {
    match value {
        [only] if only.class == Class::Text => Zone::parse(&super::string(only.text)?),
        [first, ..] if first.is_among("LOCAL INTERVAL") => bail!(
            Unsupported,
            "SET TIME ZONE {} is not supported.",
            first.text.to_uppercase(),
            hint = "Write 'Europe/Oslo' or '+02:00'."
        ),
        _ => Zone::parse(&value.iter().map(|part| part.text).collect::<String>()),
    }
}
