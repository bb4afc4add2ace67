//! The Storage tab, with the doctor.

use egui::{Align, Color32, ScrollArea, Sense, Stroke, Ui, pos2, vec2};

use crate::app::Command;
use crate::app::overview::Bar;
use crate::app::session::Session;
use crate::app::storage::{Usage, reach};
use crate::delta::doctor::{Finding, Fix, Severity};
use crate::delta::maintain::Operation;
use crate::delta::storage::Class;
use crate::delta::time;
use crate::ui::Scene;
use crate::ui::theme::{Face, Palette, colors};
use crate::ui::widgets::charts::{class_color, stack, storage_bar, treemap};
use crate::ui::widgets::controls::{card, link, padded, version_link};
use crate::ui::widgets::ink::{dim, headline, ink, section};
use crate::ui::widgets::waiting::renewed;
use crate::words::{self, count};

pub fn severity_color(severity: Severity, palette: &Palette) -> Color32 {
    [palette.removed, palette.warning, palette.link][severity as usize]
}

pub fn show(ui: &mut Ui, session: &mut Session, scene: &mut Scene) {
    let (usage, findings) = (session.storage.usage(&session.cursor), session.storage.findings(&session.cursor));
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        padded(ui, |ui| {
            renewed(ui, scene, usage, |ui, scene, usage| {
                headline(ui, &usage.headline);
                time_travel(ui, session, usage, scene);
                ui.add_space(4.0);
                storage_bar(ui, &usage.shares);
                legend(ui, usage, scene);
                section(ui, "By partition");
                plots(ui, usage);
            });
            ui.add_space(4.0);
            ui.spacing_mut().item_spacing.x = 32.0;
            ui.columns_const(|[left, right]| {
                growth(left, "Size by version", session, |bar| Some(bar.size?.0), words::bytes);
                growth(right, "Files by version", session, |bar| Some(bar.size?.1), words::number);
            });
            section(ui, "Doctor");
            ui.push_id("doctor", |ui| renewed(ui, scene, findings, |ui, scene, findings| doctor(ui, findings, scene)));
            ui.add_space(16.0);
        });
    });
}

fn time_travel(ui: &mut Ui, session: &Session, usage: &Usage, scene: &mut Scene) {
    let (cursor, id) = (&session.cursor, ui.make_persistent_id("reach"));
    // Finding it walks the history, so it is kept for as long as these figures are.
    let key = (std::ptr::from_ref(usage).addr(), std::sync::Arc::as_ptr(&cursor.availability).addr());
    let known = ui.data(|data| data.get_temp::<((usize, usize), Option<usize>)>(id)).filter(|(known, _)| *known == key);
    let oldest = known.map_or_else(|| reach(cursor), |(_, oldest)| oldest);
    ui.data_mut(|data| data.insert_temp(id, (key, oldest)));
    let Some(step) = oldest else { return drop(dim(ui, "The latest version cannot be read. The doctor says why.")) };
    ui.horizontal_wrapped(|ui| {
        let at = cursor.table.commit(step).time;
        ui.spacing_mut().item_spacing.x = 4.0;
        dim(ui, &format!("Time travel reaches back {}, to", words::span(time::now().saturating_sub(at))));
        version_link(ui, &cursor.table, step, "", scene);
        dim(ui, &format!("of {}.", scene.clock.full(at)));
    });
}

fn legend(ui: &mut Ui, usage: &Usage, scene: &mut Scene) {
    let palette = colors(ui);
    ui.horizontal_wrapped(|ui| {
        ui.spacing_mut().item_spacing.x = 18.0;
        for (class, (files, bytes)) in Class::ALL.into_iter().zip(usage.shares).filter(|(_, (files, _))| *files > 0) {
            ink("■ ", Face::Small, class_color(class, palette))
                .and(&words::capitalized(class.name()), Face::Small, palette.text)
                .and(&format!(" {}, {}", words::bytes(bytes), count(files, "file")), Face::Small, palette.dim)
                .word(ui);
        }
        let spare =
            [Class::Expired, Class::NeverCommitted, Class::TimeTravel].map(|class| usage.shares[class as usize].0);
        if spare != [0; 3] && link(ui, "Plan a vacuum…").clicked() {
            scene.run(Command::Maintain(Operation::Vacuum));
        }
    });
}

fn plots(ui: &mut Ui, usage: &Usage) {
    let ((rect, response), palette) =
        (ui.allocate_exact_size(vec2(ui.available_width(), 150.0), Sense::hover()), colors(ui));
    let totals: Vec<u64> = usage.plots.iter().map(|(_, sizes)| sizes.iter().sum()).collect();
    for (((label, sizes), total), plot) in usage.plots.iter().zip(&totals).zip(treemap(rect, &totals)) {
        let (plot, parts) = (
            plot.shrink(1.5),
            Class::ALL.map(|class| (sizes[class as usize], class_color(class, palette).gamma_multiply(0.42))),
        );
        stack(ui.painter(), plot, &parts, 0.0);
        if plot.width() > 56.0 && plot.height() > 20.0 {
            let line = plot.shrink2(vec2(6.0, 0.0)).with_max_y(plot.top() + 22.0);
            ink(label, Face::MonoSmall, palette.text)
                .and(&format!("  {}", words::bytes(*total)), Face::Tiny, palette.text)
                .paint(ui.painter(), line, Align::Min);
        }
        if response.hover_pos().is_some_and(|pointer| plot.contains(pointer)) {
            let parts = Class::ALL
                .into_iter()
                .zip(sizes)
                .filter(|(_, size)| **size > 0)
                .map(|(class, size)| format!("\n{} {}", words::bytes(*size), class.name()));
            response
                .clone()
                .on_hover_text_at_pointer(words::printable(label).into_owned() + &parts.collect::<String>());
        }
    }
}

/// Samples one version per few pixels.
fn growth(ui: &mut Ui, title: &str, session: &Session, value: fn(&Bar) -> Option<u64>, format: fn(u64) -> String) {
    section(ui, title);
    let ((_, rect), palette, bars) =
        (ui.allocate_space(vec2(ui.available_width(), 84.0)), colors(ui), &session.overview.bars);
    let (samples, last) = (bars.len().min(rect.width() as usize / 3 + 2), bars.len().saturating_sub(1));
    let steps = (0..samples).map(|sample| sample * last / (samples - 1).max(1));
    let values: Vec<(usize, u64)> = steps.filter_map(|step| Some((step, value(&bars[step])?))).collect();
    let most = values.iter().map(|(_, value)| *value).max().unwrap_or(0).max(1);
    let point = |step: usize, value: u64| {
        pos2(
            rect.left() + rect.width() * step as f32 / last.max(1) as f32,
            rect.bottom() - (rect.height() - 22.0) * (value as f32 / most as f32).min(1.0),
        )
    };
    ui.painter().hline(rect.x_range(), rect.bottom(), Stroke::new(1.0, palette.line));
    ui.painter()
        .line(values.iter().map(|&(step, value)| point(step, value)).collect(), Stroke::new(1.5, palette.added));
    if let Some(now) = bars.get(session.cursor.step).and_then(value) {
        ui.painter().circle_filled(point(session.cursor.step, now), 3.5, palette.link);
        ink(&format!("v{}: {}", session.cursor.version(), format(now)), Face::Small, palette.link)
            .and(&format!("   peak {}", format(most.max(now))), Face::Small, palette.dim)
            .paint(ui.painter(), rect.with_max_y(rect.top() + 14.0), Align::Min);
    }
}

fn doctor(ui: &mut Ui, findings: &[Finding], scene: &mut Scene) {
    let palette = colors(ui);
    if findings.is_empty() {
        ink("✓ Nothing is wrong.", Face::Body, palette.added).wrap(ui);
    }
    for finding in findings.iter().take(50) {
        let color = severity_color(finding.severity, palette);
        card(ui, color.gamma_multiply(0.5), |ui| {
            ink(&words::capitalized(finding.severity.name()), Face::Bold, color)
                .and("  ", Face::Body, color)
                .and(&finding.message, Face::Body, palette.text)
                .selectable(ui);
            let fix = finding.fix.map(|fix| match fix {
                Fix::Optimize => ("Plan an optimize…", Operation::Optimize),
                Fix::Retention => ("Set the retention…", Operation::Retention),
            });
            scene.commands.extend(
                fix.filter(|(label, _)| ui.button(*label).clicked()).map(|(_, operation)| Command::Maintain(operation)),
            );
        });
    }
}
