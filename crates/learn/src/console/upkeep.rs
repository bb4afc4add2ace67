//! The statements of Spark SQL that are neither queries nor edits: `OPTIMIZE`, `VACUUM`, `RESTORE`, `SET` and the like.

use std::sync::LazyLock;

use deltaglass_core::model::At;
use deltaglass_core::model::file_size::parse_size;
use deltaglass_core::model::time::HOUR;
use deltaglass_core::{Error, Progress, Result, bail, error, fixed_regex, words};
use deltaglass_maintain::optimize::{self, Optimize};
use deltaglass_maintain::restore::Restore;
use deltaglass_maintain::vacuum::{self, Vacuum};
use deltaglass_maintain::{Consents, Plan};
use deltaglass_sql::sql_text;
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::{Console, NamedTable, Reply};

const RETENTION_CHECK: &str = "spark.databricks.delta.retentionDurationCheck.enabled";
const MAX_FILE_SIZE: &str = "spark.databricks.delta.optimize.maxFileSize";

static FORMS: LazyLock<[Regex; 6]> = LazyLock::new(|| {
    [
        r"OPTIMIZE\s+(\S+)(?:\s+WHERE\s+(.+?))?(?:\s+ZORDER\s+BY\s*\(?([^()]+)\)?)?",
        r"VACUUM\s+(\S+)(?:\s+RETAIN\s+(\d{1,6}(?:\.\d+)?)\s+HOURS)?(\s+DRY\s+RUN)?",
        r#"RESTORE\s+(?:TABLE\s+)?(\S+)\s+(?:TO\s+)?(?:VERSION\s+AS\s+OF\s+(\d+)|TIMESTAMP\s+AS\s+OF\s+['"](.+)['"])"#,
        r"SET\s+(\S+?)\s*=\s*(\S+)",
        r"DROP\s+TABLE\s+(IF\s+EXISTS\s+)?(\S+)",
        r"CREATE\s+(?:DATABASE|SCHEMA)\s+(?:IF\s+NOT\s+EXISTS\s+)?([a-z]\w*)",
    ]
    .map(|form| fixed_regex(&format!("(?is)^{form}$")))
});

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settings {
    allows_short_retention: bool,
    max_file_size: Option<u64>,
}

pub enum Upkeep {
    Optimize { table: String, filter: Option<String>, zorder: Vec<String> },
    Vacuum { table: String, retention: Option<i64>, is_dry_run: bool },
    Restore { table: String, to: At },
    Set { key: String, value: String },
    DropTable { table: String, if_exists: bool },
    CreateDatabase(String),
}

impl Upkeep {
    pub fn parse(statement: &str) -> Result<Self> {
        let text = sql_text::bare(statement);
        let found = FORMS.iter().enumerate().find_map(|(form, pattern)| Some((form, pattern.captures(&text)?)));
        let (form, found) = found.ok_or_else(|| error!(Invalid, "the SQL does not parse."))?;
        let part = |at: usize| found.get(at).map(|part| part.as_str().to_owned());
        let first = part(1).unwrap_or_default();
        Ok(match form {
            0 => {
                let columns = part(3).unwrap_or_default();
                let zorder = columns.split_terminator(',').map(|name| name.trim().to_owned()).collect();
                Self::Optimize { table: first, filter: part(2), zorder }
            }
            1 => {
                let retention = part(2).and_then(|hours| hours.parse().ok()).map(|hours: f64| hours * HOUR as f64);
                Self::Vacuum { table: first, retention: retention.map(|own| own as i64), is_dry_run: part(3).is_some() }
            }
            2 => Self::Restore { table: first, to: part(2).or(part(3)).unwrap_or_default().parse()? },
            3 => Self::Set { key: first, value: part(2).unwrap_or_default() },
            4 => Self::DropTable { table: part(2).unwrap_or_default(), if_exists: !first.is_empty() },
            _ => Self::CreateDatabase(first),
        })
    }
}

pub fn run(console: &mut Console, statement: &str, progress: &Progress) -> Result<Reply> {
    match Upkeep::parse(statement)? {
        Upkeep::Optimize { table, filter, zorder } => {
            let named = console.choose(&table, progress)?;
            let plan = plan_optimize(console, &named, filter, zorder, progress)?;
            commit(console, &named, &plan, progress)
        }
        Upkeep::Restore { table, to } => {
            let named = console.choose(&table, progress)?;
            commit(console, &named, &Restore::plan(&named.table, to, progress)?, progress)
        }
        Upkeep::Vacuum { table, retention, is_dry_run } => vacuum(console, &table, retention, is_dry_run, progress),
        Upkeep::Set { key, value } => set(&mut console.state.settings, &key, &value),
        Upkeep::DropTable { table, if_exists: true } if console.open(&table, progress).is_err() => {
            Ok(Reply::saying("There is no such table."))
        }
        Upkeep::DropTable { table, .. } => {
            let named = console.open(&table, progress)?;
            let root = console.inside(&named.relative_path().to_string_lossy())?;
            std::fs::remove_dir_all(&root).map_err(|cause| Error::io("delete", &root, &cause))?;
            console.state.file_order.remove(&named.name);
            Ok(Reply::saying(format!("Deleted the folder of {}, with its log and its data files.", named.name)))
        }
        Upkeep::CreateDatabase(name) => {
            Console::create_folder(&console.inside(&name)?)?;
            Ok(Reply::saying(format!("Made the folder {name}.")))
        }
    }
}

/// Applies a plan that ends in one commit.
fn commit(console: &mut Console, named: &NamedTable, plan: &dyn Plan, progress: &Progress) -> Result<Reply> {
    if !plan.has_work() && plan.open_question().is_none() {
        return Ok(Reply::saying(plan.summary().headline));
    }
    let outcome = plan.apply(Consents::ALL, progress)?;
    match outcome.version {
        Some(_) => console.tell_latest(&named.name, progress),
        None => Ok(Reply::saying(outcome.message)),
    }
}

pub fn plan_optimize(
    console: &Console,
    named: &NamedTable,
    filter: Option<String>,
    zorder: Vec<String>,
    progress: &Progress,
) -> Result<Optimize> {
    let options = optimize::Options { filter, zorder, target_size: console.state.settings.max_file_size };
    Optimize::plan(&named.table, &options, progress)
}

/// Refuses a short retention as Spark does.
pub fn plan_vacuum(
    console: &Console,
    named: &NamedTable,
    retention: Option<i64>,
    progress: &Progress,
) -> Result<Vacuum> {
    let plan = Vacuum::plan(&vacuum::inventory(&named.table, progress)?, retention, progress)?;
    if plan.is_forced() && !console.state.settings.allows_short_retention {
        bail!(
            Denied,
            "that is shorter than the table's retention of {}, so it could delete the files of a running write.",
            words::span(plan.table_retention),
            hint = "To allow it, first run SET {RETENTION_CHECK} = false"
        );
    }
    Ok(plan)
}

fn vacuum(
    console: &mut Console,
    table: &str,
    retention: Option<i64>,
    is_dry_run: bool,
    progress: &Progress,
) -> Result<Reply> {
    let named = console.choose(table, progress)?;
    let names = console.names(&named, progress)?;
    let plan = plan_vacuum(console, &named, retention, progress)?;
    let files = names.phrase(&Vec::from_iter(plan.to_delete.iter().map(|file| &file.path)));
    if !plan.has_work() {
        let retention = words::span(plan.retention);
        return Ok(Reply::saying(format!("Deleted nothing: no file has been unneeded for longer than {retention}.")));
    }
    if is_dry_run {
        return Ok(Reply::saying(format!("A vacuum would delete {files}.")));
    }
    plan.apply(Consents::ALL, progress)?;
    let mut sentence = format!("Deleted {files} from the disk");
    if !plan.lost.is_empty() {
        sentence += &format!(", so {} cannot be read any more", plan.lost_versions());
    }
    Ok(Reply::saying(sentence + "."))
}

fn set(settings: &mut Settings, key: &str, value: &str) -> Result<Reply> {
    if key == RETENTION_CHECK {
        let is_on: bool = value.to_lowercase().parse().map_err(|_| error!(Invalid, "write true or false."))?;
        settings.allows_short_retention = !is_on;
        return Ok(Reply::saying(format!("The retention check is {}.", if is_on { "on" } else { "off" })));
    }
    if key != MAX_FILE_SIZE {
        let hint = format!("It has {RETENTION_CHECK} and {MAX_FILE_SIZE}.");
        return Err(error!(Unsupported, "the console has no setting `{key}`.").with_hint(hint));
    }
    let size = parse_size(value)?;
    settings.max_file_size = Some(size);
    Ok(Reply::saying(format!("OPTIMIZE now aims at files of {}.", words::bytes(size))))
}
