//! Nulls, a changed spelling, and one value in place of many.

use deltaglass_query::usual::{Scale, Tolerance, median};

use super::series::{Odd, of_rows};
use super::{ColumnHistory, Entry};
use crate::figures::{Family, Figure};
use crate::{Anomaly, Evidence, Kind, Unit};

const NULLS: Tolerance = Tolerance::new(Scale::Share, [0.2, 0.01]).with_widths(2.0).certain_at(1.0);
/// Where a column often has nulls, they come and go with the events that it records, such as cancellations.
const FAMILIAR_NULLS: f64 = 0.25;
/// A kind of value that has been seen before moves with the mix of the rows.
const FAMILIAR_VALUES: f64 = 0.4;
/// A few such values, as on a day of fog or of frost, are no fault.
const STRAY_VALUES: f64 = 6.5;
const LENGTH: Tolerance = Tolerance::new(Scale::Amount, [1.2, 1.2]);
const COMMONEST: Tolerance = Tolerance::new(Scale::Share, [0.4, 0.08]).with_widths(2.5);

/// A kind of value whose share is judged.
struct ShareSign {
    figure: Figure,
    least: f64,
    adjective: &'static str,
    /// The condition that finds such rows, with `{}` for the column.
    condition: &'static str,
}

const SHARES: [ShareSign; 8] = [
    ShareSign {
        figure: Figure::LowerCase,
        least: 0.02,
        adjective: "in lower case",
        condition: "{} <> upper({}) AND {} = lower({})",
    },
    ShareSign {
        figure: Figure::UpperCase,
        least: 0.02,
        adjective: "in upper case",
        condition: "{} <> lower({}) AND {} = upper({})",
    },
    ShareSign {
        figure: Figure::Padded,
        least: 0.02,
        adjective: "padded with spaces",
        condition: r"{} RLIKE '^\\s|\\s$'",
    },
    ShareSign { figure: Figure::Empty, least: 0.02, adjective: "empty", condition: "{} = ''" },
    ShareSign {
        figure: Figure::NotAscii,
        least: 0.08,
        adjective: "not plain ASCII",
        condition: "length({}) <> octet_length({})",
    },
    ShareSign {
        figure: Figure::NotFinite,
        least: 0.01,
        adjective: "NaN or infinite",
        condition: "abs({}) >= double('inf')",
    },
    ShareSign { figure: Figure::Negatives, least: 0.03, adjective: "negative", condition: "{} < 0" },
    ShareSign { figure: Figure::Zeros, least: 0.05, adjective: "zero", condition: "{} = 0" },
];
const FRACTIONS: ShareSign =
    ShareSign { figure: Figure::Fractions, least: 0.3, adjective: "a fraction", condition: "{} % 1 <> 0" };

/// The signs come in the order in which they explain a fault best.
pub fn find(column: &ColumnHistory<'_>) -> Vec<Anomaly> {
    let mut found = nulls(column);
    if !column.labels_its_load() {
        found.extend(SHARES.iter().flat_map(|sign| shares(column, sign)));
        found.extend(commonest(column));
        found.extend(lengths(column));
    }
    found
}

/// A changed unit makes fractions too, and explains more, so this sign comes after that one.
pub fn fractions(column: &ColumnHistory<'_>) -> impl Iterator<Item = Anomaly> {
    shares(column, &FRACTIONS).into_iter().map(|anomaly| Anomaly { is_strong: false, ..anomaly })
}

fn share_detail(odd: &Odd<'_>) -> String {
    match odd.run.usual.ends {
        [_, 0.0] => format!("That never happened {}.", odd.peers("load")),
        [1.0, _] => format!("It was so in every row {}.", odd.peers("load")),
        _ => format!("The share was {} {}.", odd.usual_range(), odd.peers("load")),
    }
}

fn share_state(odd: &Odd<'_>, adjective: &str) -> String {
    let only = if odd.is_above() || odd.value() == 0.0 { "" } else { "only " };
    format!("{adjective} in {only}{}", of_rows(odd.value()))
}

fn nulls(column: &ColumnHistory<'_>) -> Vec<Anomaly> {
    let series = column.null_shares();
    let typical = series.quantile(0.5);
    let least_rise = if typical > 0.0 { FAMILIAR_NULLS.min(0.8 * (1.0 - typical)) } else { NULLS.least[1] };
    let anomaly = |odd: &Odd<'_>| {
        let field = column.entry(odd.load()).field;
        let condition = format!("{} IS {}NULL", field.sql, if odd.is_above() { "" } else { "NOT " });
        let anomaly = odd.state(Kind::Nulls, &field.name, &share_state(odd, "null"), share_detail(odd));
        Anomaly { evidence: Evidence::Changes(condition), ..anomaly }
    };
    // A column that starts to be filled, after it was added or was broken, is good news.
    let is_first_use = |odd: &&Odd<'_>| odd.run.usual.ends[0] == 1.0;
    let runs = series.odd_runs(&Tolerance { least: [NULLS.least[0], least_rise], ..NULLS });
    runs.iter().filter(|odd| !is_first_use(odd)).map(anomaly).collect()
}

fn shares(column: &ColumnHistory<'_>, sign: &ShareSign) -> Vec<Anomaly> {
    let series = column.of_figure(&format!("Share that is {} of", sign.adjective), Unit::Share, sign.figure);
    let is_familiar = |odd: &Odd<'_>| odd.run.usual.ends[1] > 0.0 && odd.run.usual.ends[0] < 1.0;
    let is_large = |odd: &Odd<'_>| !is_familiar(odd) || (odd.value() - odd.run.usual.typical).abs() > FAMILIAR_VALUES;
    let rows = median(series.points.iter().map(|point| point.rows));
    let floor = (STRAY_VALUES / rows).min(0.25);
    let tolerance = Tolerance { floor, ..Tolerance::new(Scale::Share, [sign.least; 2]).with_widths(1.5) };
    let anomaly = |odd: &Odd<'_>| {
        let field = column.entry(odd.load()).field;
        let condition = sign.condition.replace("{}", &field.sql);
        let condition = if odd.is_above() { condition } else { format!("NOT ({condition})") };
        let anomaly = odd.state(Kind::Values, &field.name, &share_state(odd, sign.adjective), share_detail(odd));
        Anomaly { evidence: Evidence::Changes(condition), is_strong: !is_familiar(odd), ..anomaly }
    };
    series.odd_runs(&tolerance).iter().filter(|odd| is_large(odd)).map(anomaly).collect()
}

fn commonest(column: &ColumnHistory<'_>) -> Vec<Anomaly> {
    // In a handful of values, the commonest has a large share whatever it is.
    let share = |entry: &Entry<'_>| entry.figures.get(Figure::Commonest).filter(|_| entry.figures.values >= 20.0);
    let series = column.series("Share of the commonest", Unit::Share, share);
    let anomaly = |odd: &Odd<'_>| {
        let Entry { field, figures, .. } = column.entry(odd.load());
        let value = figures.commonest.as_ref().filter(|_| odd.is_above())?;
        let shown = if field.family == Family::Text { format!("'{value}'") } else { value.clone() };
        let detail = format!("The commonest value had {} {}.", odd.usual_range(), odd.peers("load"));
        let anomaly = odd.state(Kind::Values, &field.name, &format!("{shown} in {}", of_rows(odd.value())), detail);
        Some(Anomaly { evidence: Evidence::Changes(field.is_among(&[value])), is_strong: odd.value() > 0.9, ..anomaly })
    };
    series.odd_runs(&COMMONEST).iter().filter_map(anomaly).collect()
}

fn lengths(column: &ColumnHistory<'_>) -> Vec<Anomaly> {
    let series = column.of_figure("Mean length of", Unit::Number, Figure::MeanLength);
    let anomaly = |odd: &Odd<'_>| {
        let was = format!("{} characters long on average", Unit::Number.format(odd.value()));
        let detail = format!("That was {} {}.", odd.usual_range(), odd.peers("load"));
        Anomaly { is_strong: false, ..odd.state(Kind::Values, &column.entry(odd.load()).field.name, &was, detail) }
    };
    series.odd_runs(&LENGTH).iter().map(anomaly).collect()
}
