//! The Health view: what is wrong with the table, and then where its bytes are and how its files are laid out.

mod doctor;
mod layout;
mod problems;
mod storage;

use egui::Ui;
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};

use super::{OldSql, ViewContext, ViewSpec, ViewState};
use crate::app::Command;
use crate::session::Session;
use crate::shell::Scene;
use crate::widgets::{chip, padded, row};
use layout::LayoutPages;
use storage::StoragePage;

pub use doctor::severity_color;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize, VariantArray, IntoStaticStr)]
pub enum HealthPage {
    #[default]
    Problems,
    Storage,
    Partitions,
    Lookups,
}

#[derive(Default)]
pub struct HealthView {
    pub page: HealthPage,
    pub storage: StoragePage,
    layout: LayoutPages,
    /// Whether the anomalies that are undone or dismissed are listed.
    shows_closed: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Saved {
    health_page: HealthPage,
}

impl ViewState for HealthView {
    const SPEC: ViewSpec = ViewSpec {
        name: "Health",
        question: "Is anything wrong, slow or wasteful?",
        synonyms: "problems anomalies doctor wrong bad incident alert quality rules",
        compares: false,
        show,
    };
    type Saved = Saved;

    fn save(&self, _: &mut OldSql) -> Saved {
        Saved { health_page: self.page }
    }

    fn restore(&mut self, saved: &Saved, _: &OldSql) {
        self.page = saved.health_page;
    }

    fn after_reload(self) -> Self {
        Self { page: self.page, layout: self.layout.after_reload(), ..Self::default() }
    }
}

fn show(ui: &mut Ui, ViewContext { session, settings, .. }: ViewContext<'_>, scene: &mut Scene) {
    padded(ui, |ui| row(ui, |ui| pages(ui, session, scene)));
    let page = session.views.health.page;
    ui.push_id(page, |ui| match page {
        HealthPage::Problems => problems::show(ui, session, settings, scene),
        HealthPage::Storage => storage::draw::show(ui, session, scene),
        HealthPage::Partitions => layout::draw::partitions_page(ui, session, scene),
        HealthPage::Lookups => layout::draw::lookups_page(ui, session, scene),
    });
}

fn pages(ui: &mut Ui, session: &Session, scene: &mut Scene) {
    let open = session.views.health.page;
    let definition = session.cursor.table.commit(session.cursor.commit_index).definition.as_ref();
    let is_partitioned = definition.is_ok_and(|definition| !definition.metadata.partition_columns.is_empty());
    for &page in HealthPage::VARIANTS {
        let is_offered = page != HealthPage::Partitions || is_partitioned || page == open;
        if ui.push_id(page, |ui| is_offered && chip(ui, page.into(), page == open).clicked()).inner {
            scene.run(Command::ShowHealth(page));
        }
    }
}
