//! Draws the card above every view of a table that is broken, or that is plain Parquet, with the way forward.

use deltaglass_core::ErrorKind;
use deltaglass_core::words::{self, count};
use deltaglass_table::store::Purpose;
use deltaglass_table::table::availability::VersionState;
use egui::Ui;

use crate::app::{App, Command};
use crate::operations::Operation;
use crate::session::{Cursor, Session};
use crate::shell::Scene;
use crate::widgets::{Face, card, colors, command_button, dim, ink, link, padded, wrapped_row};

pub fn show(ui: &mut Ui, session: &Session, app: &App, scene: &mut Scene) {
    let (cursor, palette) = (&session.cursor, colors(ui));
    let store = &cursor.table.store;
    let repair = ("Repair…", Operation::Repair);
    let (color, lines, (label, operation)) = match store.purpose() {
        Some(Purpose::Parquet { address, .. }) => {
            let lead = "This is plain Parquet. It can be read, and has no history.".to_owned();
            let action = if address == store.root() {
                ("Convert to Delta…", Operation::Convert)
            } else {
                ("Clone…", Operation::Clone)
            };
            (palette.link, [lead].into_iter().chain(store.warnings.all()).collect(), action)
        }
        Some(_) => (palette.warning, store.warnings.all(), repair),
        None if let Some(problem) = problem(cursor).filter(|_| !session.is_preview()) => {
            (palette.removed, vec![problem], repair)
        }
        None => return,
    };
    padded(ui, |ui| {
        card(ui, color.gamma_multiply(0.7), |ui| {
            for line in lines.iter().take(3) {
                ink(line, Face::Body, palette.text).wrap(ui);
            }
            wrapped_row(ui, |ui| {
                command_button(ui, label, Command::Maintain(operation), app, scene);
                let is_unreadable = cursor.state(cursor.table.last_index()) != VersionState::Readable;
                if is_unreadable && link(ui, "Read the rows that remain").clicked() {
                    scene.run(Command::ReadRemains);
                }
                if is_unreadable && cursor.state(cursor.commit_index) == VersionState::Readable {
                    dim(ui, &format!("You are looking at version {}, which is sound.", cursor.version()));
                }
            });
        });
    });
}

/// Says what is wrong with the latest version or with the log, as far as that shows without opening a data file.
fn problem(cursor: &Cursor) -> Option<String> {
    let table = &cursor.table;
    let (last, version) = (table.last_index(), table.latest_version());
    let is_damage = |kind| matches!(kind, ErrorKind::Missing | ErrorKind::Corrupt);
    // The table's own folder is in the title bar, and would only push the cause out of sight.
    let short = |message: &str| {
        message.replace(
            &format!("{}{}", table.root(), if table.store.is_remote() { '/' } else { std::path::MAIN_SEPARATOR }),
            "",
        )
    };
    if let Err(cause) = &table.commit(last).definition {
        return is_damage(cause.kind).then(|| format!("Version {version} cannot be read: {}", short(&cause.message)));
    }
    if cursor.state(last) == VersionState::DataMissing {
        let missing = cursor.availability.missing.keys().filter(|&&id| table.index.lives[id].died().is_none());
        return Some(format!("Version {version} cannot be read: it lacks {}.", count(missing.count(), "file")));
    }
    let (_, fault) = table.index.faults.iter().rfind(|(_, fault)| is_damage(fault.kind))?;
    Some(words::sentence(&short(&fault.message)))
}
