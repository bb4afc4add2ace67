//! Shortens a column of cards until it fits its room, starting with the cards that matter least.

pub const HEADER: f32 = 28.0;
pub const LINE: f32 = 20.0;
pub const GAP: f32 = 8.0;
const FOOT: f32 = 6.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Importance {
    /// The version does not need it.
    Past,
    Needed,
    /// The version's own commit is about it.
    Current,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Card {
    pub importance: Importance,
    /// The lines under its header, or `None` once the card is left out.
    pub lines: Option<usize>,
}

/// Each cut leaves the cards of one importance at most so many lines.
const CUTS: [(Importance, Option<usize>); 15] = {
    use Importance::*;
    [
        (Past, Some(2)),
        (Needed, Some(5)),
        (Past, Some(0)),
        (Needed, Some(3)),
        (Current, Some(6)),
        (Past, None),
        (Needed, Some(1)),
        (Current, Some(4)),
        (Needed, Some(0)),
        (Needed, None),
        (Current, Some(3)),
        (Current, Some(2)),
        (Current, Some(1)),
        (Current, Some(0)),
        (Current, None),
    ]
};

pub fn card_height(lines: usize) -> f32 {
    if lines == 0 { HEADER } else { HEADER + lines as f32 * LINE + FOOT }
}

/// `has_fold` says that a line is needed for the count of other cards, even if none of these is left out.
pub fn fit(cards: &mut [Card], room: f32, has_fold: bool) {
    let fits = |cards: &[Card]| {
        let fold = if has_fold || cards.iter().any(|card| card.lines.is_none()) { LINE + GAP } else { 0.0 };
        cards.iter().filter_map(|card| card.lines).map(|lines| card_height(lines) + GAP).sum::<f32>() + fold - GAP
            <= room
    };
    for (importance, most) in CUTS {
        for at in 0..cards.len() {
            if fits(cards) {
                return;
            }
            if cards[at].importance == importance {
                cards[at].lines = cards[at].lines.min(most);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_past_gives_way_first_and_a_column_never_overflows() {
        let whole = [Importance::Past, Importance::Needed, Importance::Current]
            .map(|importance| Card { importance, lines: Some(2) });
        let fitted = |room| {
            let mut cards = whole;
            fit(&mut cards, room, false);
            cards.map(|card| card.lines)
        };
        assert_eq!(fitted(240.0), [Some(2); 3]);
        assert_eq!(fitted(200.0), [Some(0), Some(2), Some(2)]);
        assert_eq!(fitted(105.0), [None, None, Some(2)]);
        assert_eq!(fitted(10.0), [None; 3]);
    }
}
