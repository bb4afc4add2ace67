//! Divides a lesson's Markdown into headings, paragraphs, list items and fenced code.

pub struct Piece {
    /// Lines count from 1.
    pub line: usize,
    pub kind: PieceKind,
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PieceKind {
    Title,
    Heading,
    Paragraph,
    Item,
    /// The words after the opening fence, in lower case.
    Code(Vec<String>),
    UnclosedCode,
}

pub fn pieces(text: &str) -> Vec<Piece> {
    let mut pieces: Vec<Piece> = Vec::new();
    let mut lines = text.lines().map(str::trim_end).zip(1..);
    let mut is_open = false;
    while let Some((whole, line)) = lines.next() {
        let text = whole.trim_start();
        let (kind, text) = if let Some(fence) = ["```", "~~~"].into_iter().find(|fence| text.starts_with(fence)) {
            let info = text.trim_start_matches(['`', '~']).to_lowercase();
            let mut code = Vec::new();
            let is_closed = lines.any(|(inner, _)| {
                code.push(inner.strip_prefix(&whole[..whole.len() - text.len()]).unwrap_or(inner));
                inner.trim_start().starts_with(fence)
            });
            code.pop();
            let words = info.split_whitespace().map(String::from).collect();
            (if is_closed { PieceKind::Code(words) } else { PieceKind::UnclosedCode }, code.join("\n"))
        } else if text.starts_with('#') {
            let kind = if text.starts_with("##") { PieceKind::Heading } else { PieceKind::Title };
            (kind, text.trim_matches('#').trim().into())
        } else if let Some(item) = item(text) {
            (PieceKind::Item, item.into())
        } else if text.is_empty() {
            is_open = false;
            continue;
        } else if let Some(last) = pieces.last_mut().filter(|_| is_open && label(text).is_none()) {
            last.text = format!("{} {text}", last.text);
            continue;
        } else {
            (PieceKind::Paragraph, text.into())
        };
        is_open = matches!(kind, PieceKind::Paragraph | PieceKind::Item);
        pieces.push(Piece { line, kind, text });
    }
    pieces
}

fn item(line: &str) -> Option<&str> {
    let (marker, rest) = line.split_once(char::is_whitespace)?;
    ["-", "*", "+", "•"].contains(&marker).then(|| rest.trim_start())
}

/// Splits `Guess: …` or `Hint: …`, also in bold, into the label in lower case and the text.
pub fn label(paragraph: &str) -> Option<(String, &str)> {
    let (label, rest) = paragraph.split_once(':')?;
    let label = label.trim_matches(['*', ' ']).to_lowercase();
    ["guess", "hint"].contains(&&*label).then(|| (label, rest.trim_start_matches('*').trim()))
}
