//! The modal dialogs, of which one is open at a time, and the forms that save a file or copy code.

mod code;
pub mod draw;
pub mod memory;
pub mod rule;
mod save;
pub mod search;
pub mod zone;

use std::path::Path;
use std::sync::Arc;

use deltaglass_core::model::At;
use deltaglass_core::{Error, bail};
use deltaglass_maintain::spark::code::{Language, Request};
use deltaglass_query::report::Report;
use deltaglass_query::rows::export::{self, Format};
use deltaglass_table::discovery::location;

use crate::app::App;
use crate::connections::bucket::ConnectForm;
use crate::connections::catalog::CatalogForm;
use crate::grid::export::Export;
use crate::jobs::{Job, Jobs, Load, Task, finished};
use crate::lake::Lake;
use crate::lake::batch::BatchForm;
use crate::operations::Maintenance;
use crate::session::{Cursor, Session};
use crate::views::View;
use memory::MemoryForm;
use rule::RuleForm;
use search::SearchForm;

pub enum Dialog {
    Open,
    Connect(Box<ConnectForm>),
    Catalog(Box<CatalogForm>),
    Cluster { runs_query: bool },
    GoTo(String),
    Palette { search: String, chosen: usize },
    Shortcuts,
    Maintain(Box<Maintenance>),
    MaintainFolder(Box<BatchForm>),
    Save(SaveForm),
    Code(CodeForm),
    Memory(MemoryForm),
    TimeZone(String),
    Rule(Box<RuleForm>),
    Search(Box<SearchForm>),
}

impl Dialog {
    pub fn has_written(&self) -> bool {
        matches!(self, Self::Maintain(maintenance) if matches!(maintenance.outcome, Some(Ok(_))))
    }

    /// A dialog cannot be closed while it is writing.
    pub fn is_writing(&self) -> bool {
        match self {
            Self::Maintain(maintenance) => maintenance.applying.is_some(),
            Self::MaintainFolder(form) => form.applying.is_some(),
            Self::Save(form) => form.saving.is_some(),
            _ => false,
        }
    }
}

#[derive(Clone)]
pub enum Payload {
    Rows(Export),
    Picture(Arc<image::RgbaImage>),
    Report(Arc<Report>),
}

pub struct ExportFormat {
    pub format: Format,
    pub name: &'static str,
    extension: &'static str,
}

pub const FORMATS: [ExportFormat; 5] = [
    ExportFormat { format: Format::Spreadsheet, name: "CSV for spreadsheets", extension: "csv" },
    ExportFormat { format: Format::Csv, name: "Plain CSV", extension: "csv" },
    ExportFormat { format: Format::Jsonl, name: "JSON Lines", extension: "jsonl" },
    ExportFormat { format: Format::Parquet, name: "Parquet", extension: "parquet" },
    ExportFormat { format: Format::Arrow, name: "Arrow", extension: "arrows" },
];

pub struct SaveForm {
    pub payload: Payload,
    pub format: Format,
    pub path: String,
    pub replace: bool,
    pub error: Option<Error>,
    pub saving: Option<Job<String>>,
    picking: Option<Job<Option<String>>>,
}

impl SaveForm {
    pub fn new(payload: Payload, name: &str) -> Self {
        let extension = match payload {
            Payload::Rows(_) => "csv",
            Payload::Picture(_) => "png",
            Payload::Report(_) => "html",
        };
        let path = format!("~/{name}.{extension}");
        Self { payload, format: Format::Spreadsheet, path, replace: false, error: None, saving: None, picking: None }
    }

    pub fn choose(&mut self, choice: &ExportFormat) {
        self.format = choice.format;
        self.set_extension(choice.extension);
    }

    pub fn set_extension(&mut self, extension: &str) {
        self.path = Path::new(&self.path).with_extension(extension).to_string_lossy().into();
    }

    pub fn browse(&mut self, jobs: &Jobs) {
        let name = Path::new(&self.path).file_name().unwrap_or_default().to_string_lossy().into_owned();
        let pick = move || rfd::FileDialog::new().set_file_name(name).save_file();
        self.picking.get_or_insert_with(|| jobs.start(move |_| Ok(pick().map(|path| path.to_string_lossy().into()))));
    }

    pub fn save(&mut self, jobs: &Jobs) {
        let payload = self.payload.clone();
        let format = self.format;
        let typed = self.path.clone();
        let replace = self.replace;
        self.error = None;
        self.saving = Some(jobs.start(move |progress| {
            let path = location::typed_path(&typed)?;
            let shown = path.display();
            if path.exists() && !replace {
                bail!(Invalid, "{shown} already exists.", hint = "Choose another name, or allow replacing it.");
            }
            match payload {
                Payload::Rows(rows) => {
                    return Ok(format!("Saved {} in {shown}.", rows.write(format, &path, progress)?));
                }
                Payload::Report(report) => report.save(&path, progress)?,
                Payload::Picture(_) if export::extension(&path) != "png" => {
                    bail!(Invalid, "{shown} is not a name for a PNG picture.", hint = "End it with .png.")
                }
                Payload::Picture(image) => export::save(&path, |mut out| {
                    image.write_to(&mut out, image::ImageFormat::Png).map_err(|cause| Error::internal(cause))?;
                    Ok(std::io::Write::flush(&mut out)?)
                })?,
            }
            Ok(format!("Saved {shown}."))
        }));
    }
}

pub struct CodeForm {
    pub language: Language,
    pub request: Request,
    task: Task<(Language, Request), String>,
}

impl CodeForm {
    pub fn new(session: &Session) -> Self {
        let filter = session.views.rows.condition().filter(|_| session.view == View::Rows);
        let feed = session.view == View::Changes && session.views.changes.use_feed;
        let request = Request { at: At::Version(session.cursor.version()), stream: false, feed, filter };
        Self { language: Language::SparkSql, request, task: Task::default() }
    }

    pub fn load(&mut self, cursor: &Cursor) -> Load<String> {
        let table = cursor.table.clone();
        if !self.language.can_stream() {
            self.request.stream = false;
        }
        self.task.get(&cursor.jobs, (self.language, self.request.clone()), move |(language, request), progress| {
            deltaglass_maintain::spark::code::write(&table.whole(progress)?, &request, language)
        })
    }
}

impl App {
    pub fn poll_dialog(&mut self) {
        match &mut self.dialog {
            Some(Dialog::Maintain(maintenance)) => {
                let Some(outcome) = finished(&mut maintenance.applying) else { return };
                let mut reloads = false;
                if let Some(session) = self.session.as_mut().filter(|open| maintenance.has_changed(&open.cursor.table))
                {
                    if outcome.is_ok() && maintenance.form.is_by_hand() {
                        session.views.rows.edits.clear();
                    }
                    session.awaited = outcome.as_ref().ok().and_then(|outcome| outcome.version);
                    session.invalidate_files();
                    session.poll_log();
                    reloads = maintenance.has_changed_log_files();
                }
                maintenance.outcome = Some(outcome);
                if reloads {
                    self.reload_table();
                }
            }
            Some(Dialog::MaintainFolder(form)) => {
                if finished(&mut form.applying).is_some()
                    && let Some(Lake::Folder(tree)) = &mut self.lake
                {
                    tree.summarize(|listed| form.tables.contains(listed), &self.jobs);
                }
            }
            Some(Dialog::Save(form)) => {
                if let Some(Ok(Some(path))) = finished(&mut form.picking) {
                    // The system's dialog has already asked about replacing.
                    form.path = path;
                    form.replace = true;
                }
                match finished(&mut form.saving) {
                    Some(Ok(message)) => {
                        self.dialog = None;
                        self.show_notice(message);
                    }
                    Some(Err(error)) => form.error = Some(error),
                    None => {}
                }
            }
            _ => {}
        }
    }
}
