//! Draws a column's profile.

use deltaglass_core::words::{self, count};
use deltaglass_query::diff::key::looks_like_label;
use egui::{Align, Ui, vec2};

use crate::session::Session;
use crate::shell::Scene;
use crate::widgets::charts::histogram;
use crate::widgets::{Face, Ink, cells, colors, dim, fact, ink, loaded, section, tint};

pub fn show(ui: &mut Ui, session: &mut Session, name: &str, scene: &mut Scene) {
    let palette = colors(ui);
    let filter = session.views.rows.condition();
    super::draw::title(ui, ink(name, Face::Bold, palette.text), scene);
    let which = if filter.is_none() { "All" } else { "The filtered" };
    dim(ui, &format!("{which} rows of v{}", session.cursor.version()));
    loaded(ui, scene, &session.inspector.profile(&session.cursor, name, filter), |ui, _, profile| {
        fact(ui, "Rows", &words::number(profile.rows));
        fact(ui, "Nulls", &words::number(profile.nulls));
        fact(ui, "Distinct", &profile.distinct.map_or("not counted".into(), words::number));
        let ends = [&profile.min, &profile.max].map(|end| end.as_ref().map_or("none", |end| &end.text));
        if profile.distinct.is_some() {
            fact(ui, "Minimum", ends[0]);
            fact(ui, "Maximum", ends[1]);
        }
        if let Some(median) = &profile.median {
            fact(ui, "Median", &median.text);
        }
        if let Some((sum, mean)) = profile.sum.zip(profile.mean()).filter(|_| !looks_like_label(name)) {
            fact(ui, "Sum", &sum.to_string());
            fact(ui, "Mean", &mean.to_string());
        }
        if !profile.histogram.is_empty() {
            section(ui, "Histogram");
            return histogram(ui, &profile.histogram, palette.link, ends, |bin| count(profile.histogram[bin], "row"));
        }
        let Some((_, most)) = profile.top.first() else { return };
        section(ui, "Top values");
        for (value, rows) in &profile.top {
            let (_, rect) = ui.allocate_space(vec2(ui.available_width(), 20.0));
            let bar = rect.with_max_x(rect.left() + rect.width() * *rows as f32 / *most as f32);
            ui.painter().rect_filled(bar, 3, tint(palette.link));
            let [name, number] = cells(rect, [-1.0, 84.0]);
            let label =
                Ink::default().value(Some(&words::clipped(&value.text, 80)), Face::Small, palette.text, palette);
            label.paint(ui.painter(), name, Align::Min);
            ink(&words::number(*rows), Face::MonoSmall, palette.dim).paint(ui.painter(), number, Align::Max);
        }
    });
}
