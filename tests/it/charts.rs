//! Tests the chart that a query's result gives.

use deltaglass_core::Result;
use deltaglass_core::model::civil::{DAY_MICROS, HOUR_MICROS};
use deltaglass_query::chart::{Axis, Chart, Kind, ticks};
use deltaglass_query::sql::{Query, QueryScope};
use itertools::Itertools;

use crate::support::*;

/// Returns the kinds that are offered, and the chart of the chosen or the first.
fn chart(query: &str, chosen: Option<Kind>) -> (Vec<Kind>, Result<Chart>) {
    on_a_large_stack(|| {
        let query = Query::start(query, &QueryScope::new(config()), &quiet()).unwrap();
        let schema = query.schema.clone();
        let kinds = Kind::all_for(&schema);
        let kind = chosen.or(kinds.first().copied()).unwrap_or(Kind::Bars);
        (kinds, Chart::new(&query.spool().unwrap(), &schema, kind, &quiet()))
    })
}

fn heights(chart: &Chart) -> Vec<(&str, Vec<Option<f64>>)> {
    chart.series.iter().map(|series| (&*series.name, series.points.iter().map(|point| point.y).collect())).collect()
}

#[test]
fn the_columns_types_choose_the_kinds() {
    use Kind::*;
    for (columns, kinds) in [
        ("'a', 1", vec![Bars, Histogram]),
        ("current_date(), 'a', 1.5", vec![Lines, Bars, Histogram]),
        ("1, 2D", vec![Lines, Bars, Histogram]),
        ("1", vec![Histogram]),
        ("'a', array(1)", vec![]),
    ] {
        assert_eq!(chart(&format!("SELECT {columns}"), None).0, kinds, "{columns}");
    }
}

#[test]
fn bars_keep_the_rows_order_and_count_what_they_cannot_draw() {
    let bars =
        chart("SELECT * FROM VALUES ('b', -2D), (NULL, 'NaN'::double), ('a', NULL) AS v(name, n)", None).1.unwrap();
    assert_eq!(bars.axis, Axis::Labels(vec!["b".into(), "null".into(), "a".into()]));
    assert_eq!(
        (heights(&bars), &*bars.title, bars.left_out),
        (vec![("n", vec![Some(-2.0), None, None])], "n by name", 2)
    );
    let error = chart("SELECT id::string, id FROM range(201)", None).1.unwrap_err();
    assert_has(&error.to_string(), &["at most 200 rows", "has 201"]);
}

#[test]
fn lines_are_sorted_by_time_and_split_by_label() {
    let query = "SELECT DATE '1970-01-09' - int(id) AS day, id % 2 = 0 AS even, id FROM range(4)";
    let lines = chart(query, None).1.unwrap();
    assert_eq!(heights(&lines), [("false", vec![Some(3.0), Some(1.0)]), ("true", vec![Some(2.0), Some(0.0)])]);
    assert_eq!(lines.series[0].points[0].x, 5.0 * DAY_MICROS as f64);
    assert_has(
        &chart("SELECT now(), id::string, id FROM range(9)", None).1.unwrap_err().to_string(),
        &["at most 8 series"],
    );
}

#[test]
fn a_histogram_counts_every_finite_value_once() {
    let tenths = chart("SELECT id / 10 FROM range(41)", None).1.unwrap();
    assert_eq!((&tenths.axis, &heights(&tenths)[0].1), (&Axis::Bins(0.1), &vec![Some(1.0); 41]));
    for values in ["7, 7, 7", "-1.7e308, 0, 1.7e308", "1e-320, 0, 2e-320", "9007199254740993, 9007199254740995, 1"] {
        let drawn = chart(&format!("SELECT explode(array({values}, NULL))"), None).1.unwrap();
        assert_eq!((heights(&drawn)[0].1.iter().flatten().sum::<f64>(), drawn.left_out), (3.0, 1), "{values}");
    }
}

#[test]
fn ticks_are_round_and_exact() {
    let labels = |ticks: Vec<ticks::Tick>| ticks.into_iter().map(|(_, label)| label).join(" ");
    assert_eq!(labels(ticks::of_numbers([0.0, 3000.0], 3.0, 0.0)), "0 1K 2K 3K");
    assert_eq!(labels(ticks::of_numbers([2024.0, 2026.0], 9.0, 1.0)), "2,024 2,025 2,026");
    let times = |hours: f64, count: f64| labels(ticks::of_times([0.0, hours * HOUR_MICROS as f64], count, false));
    assert_eq!(times(24.0, 2.0), "1970-01-01 12:00 1970-01-02");
    assert_eq!(times(24.0 * 200.0, 3.0), "1970-01 1970-04 1970-07");
    assert_eq!(times(24.0 * 1500.0, 3.0), "1970 1972 1974");
}
