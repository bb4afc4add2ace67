//! Writes code for another tool that reads the selected version of a table.

use std::sync::Arc;

use deltaglass_core::model::definition::CHANGE_FEED;
use deltaglass_core::model::{At, time};
use deltaglass_core::{Result, Version, bail, words};
use deltaglass_query::analysis::stream::StreamOutcome;
use deltaglass_sql::sql_text::{self, quoted_name};
use deltaglass_table::unity::CatalogName;
use deltaglass_table::{CommitIndex, Snapshot, Table};
use itertools::Itertools;

use super::polars;
use crate::spark_job::{SUBSTITUTION, age_caveat, has_variable, set_statement};
use crate::{spark_location, spark_name};

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::VariantArray, strum::IntoStaticStr, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Language {
    SparkSql,
    Pyspark,
    Polars,
    Plumber,
}

impl Language {
    pub fn name(self) -> &'static str {
        match self {
            Self::SparkSql => "Spark SQL",
            Self::Pyspark => "PySpark",
            Self::Polars => "Polars",
            Self::Plumber => "Lakehouse Plumber",
        }
    }

    pub fn can_stream(self) -> bool {
        matches!(self, Self::Pyspark | Self::Plumber)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Request {
    /// The version to read, or where a feed starts.
    pub at: At,
    pub stream: bool,
    pub feed: bool,
    pub filter: Option<String>,
}

struct Reader<'a> {
    table: &'a Table,
    request: &'a Request,
    version: Version,
    options: Vec<(&'static str, String)>,
    /// The filter is in the language of the tool that the code is for.
    filter: Option<String>,
    /// The setting that has Spark read the filter's times as deltaglass does.
    zone: Option<(String, String)>,
    remark: Option<String>,
}

pub fn write(table: &Arc<Table>, request: &Request, language: Language) -> Result<String> {
    if request.stream && !language.can_stream() {
        bail!(
            Unsupported,
            "{} cannot read a table as a stream.",
            language.name(),
            hint = "Choose PySpark or Lakehouse Plumber."
        );
    }
    let found = table.find(request.at)?;
    let snapshot = table.snapshot(found.commit_index)?;
    let version = snapshot.version();
    let filter = request.filter.as_ref().map(|condition| translated(condition, &snapshot, language)).transpose()?;
    let zone = match &request.filter {
        Some(condition) => {
            sql_text::condition_zone_setting(condition, &*snapshot.definition.readable_schema()?, snapshot.time_zone())?
        }
        None => None,
    };
    let mut reader = Reader { table, request, version, options: Vec::new(), filter, zone, remark: None };
    match request.at {
        _ if request.feed => reader.start_feed(found.commit_index)?,
        _ if request.stream => reader.add_stream_option(),
        At::Latest => {}
        // Where Spark's clock would pick another version, only the number is right.
        At::Time(at) if found.warning.is_none() && at <= table.commit(table.last_index()).time => {
            reader.options.push(("timestampAsOf", time::rfc3339(at)));
        }
        _ => reader.options.push(("versionAsOf", version.to_string())),
    }
    if language != Language::Polars && !request.stream && !reader.options.is_empty() {
        reader.remark =
            table.index.index_of_version(reader.version).and_then(|commit_index| age_caveat(table, commit_index));
    }
    let comment = if language == Language::SparkSql { "--" } else { "#" };
    let body = match language {
        Language::SparkSql => reader.spark_sql(),
        Language::Pyspark => reader.pyspark(),
        Language::Polars => reader.polars()?,
        Language::Plumber => reader.plumber()?,
    };
    Ok(reader.remark.map(|remark| format!("{comment} {remark}\n")).unwrap_or_default() + &body)
}

fn translated(condition: &str, snapshot: &Snapshot, language: Language) -> Result<String> {
    let schema = snapshot.definition.readable_schema()?;
    match language {
        Language::Polars => polars::condition(condition, &schema, snapshot.time_zone()),
        _ => sql_text::for_spark(condition, &schema, snapshot.time_zone()),
    }
}

/// A string literal that Python and YAML read alike.
pub(super) fn literal(text: &str) -> String {
    words::escaped(&serde_json::Value::from(text).to_string()).into()
}

impl Reader<'_> {
    fn start_feed(&mut self, commit_index: CommitIndex) -> Result<()> {
        let has_feed = |commit_index: &CommitIndex| {
            self.table.commit(*commit_index).definition.as_ref().is_ok_and(|table| table.is_on(CHANGE_FEED))
        };
        let earliest = self.table.commit_indexes().rev().take_while(has_feed).last();
        let start = if self.request.at == At::Latest {
            earliest
        } else {
            earliest.filter(|&first| first <= commit_index).and(Some(commit_index))
        };
        let Some(start) = start else {
            bail!(
                Invalid,
                "{CHANGE_FEED} is not on from version {} to the latest, so there is no feed to read.",
                self.version
            );
        };
        self.version = self.table.version(start);
        self.options = vec![("readChangeFeed", "true".into()), ("startingVersion", self.version.to_string())];
        Ok(())
    }

    /// Adds the weakest option with which a stream would have got through the table's history.
    fn add_stream_option(&mut self) {
        let needs = [
            (StreamOutcome::NeedsSkipChangeCommits, "skipChangeCommits"),
            (StreamOutcome::NeedsIgnoreDeletes, "ignoreDeletes"),
        ];
        let latest = |(verdict, option)| {
            let mut commit_indexes = self.table.commit_indexes();
            Some((commit_indexes.rfind(|&at| StreamOutcome::of_files(self.table, at) == verdict)?, option))
        };
        if let Some((commit_index, option)) = needs.into_iter().find_map(latest) {
            self.options.push((option, "true".into()));
            let version = self.table.version(commit_index);
            self.remark = Some(format!("A commit like version {version} stops a stream without {option}."));
        }
    }

    fn path(&self) -> String {
        literal(&spark_location(&self.table.store))
    }

    /// `table_changes` and PySpark's `table` and `where` all hand their text to the parser, which substitutes.
    fn has_variable(&self) -> bool {
        has_variable(&spark_name(self.table)) || self.filter.as_deref().is_some_and(has_variable)
    }

    /// The session settings without which Spark would misread the code.
    fn settings(&self) -> Vec<(String, String)> {
        let substitution = self.has_variable().then(|| (SUBSTITUTION.into(), "false".into()));
        substitution.into_iter().chain(self.zone.clone()).collect()
    }

    fn spark_sql(&self) -> String {
        let name = spark_name(self.table);
        let source = match self.options.first() {
            None => name,
            Some(("readChangeFeed", _)) => {
                format!("table_changes({}, {})", sql_text::text(&name), self.version)
            }
            Some(("timestampAsOf", at)) => format!("{name} TIMESTAMP AS OF '{at}'"),
            Some(_) => format!("{name} VERSION AS OF {}", self.version),
        };
        let filter = self.filter.as_ref().map(|filter| format!("\nWHERE {filter}"));
        // The query comes last, since a notebook shows only the last statement's rows.
        let settings: String = self.settings().iter().map(|setting| set_statement(setting) + ";\n").collect();
        format!("{settings}SELECT * FROM {source}{};\n", filter.unwrap_or_default())
    }

    fn pyspark(&self) -> String {
        let mut code = String::new();
        for (key, value) in self.settings() {
            code += &format!("spark.conf.set(\"{key}\", \"{value}\")\n");
        }
        let read = if self.request.stream { "readStream" } else { "read" };
        code += &format!("df = (\n    spark.{read}.format(\"delta\")\n");
        code.extend(self.options.iter().map(|(name, value)| format!("    .option(\"{name}\", \"{value}\")\n")));
        code += &match self.table.store.catalog_name() {
            Some(_) => format!("    .table({})\n", literal(&spark_name(self.table))),
            None => format!("    .load({})\n", self.path()),
        };
        code.extend(self.filter.iter().map(|filter| format!("    .where({})\n", literal(filter))));
        code + ")\n"
    }

    fn polars(&self) -> Result<String> {
        let version = self.version;
        let filter = self.filter.as_ref().map(|filter| format!(".filter({filter})"));
        let filter = filter.unwrap_or_default();
        if self.table.store.follows_catalog() {
            bail!(Unsupported, "Polars cannot read a catalog-managed table.", hint = "Choose PySpark or Spark SQL.");
        }
        let name = self.table.store.catalog_name();
        let path = name.map_or_else(|| self.path(), |name| literal(&name.to_string()));
        let host = self.table.store.config.catalog.host().filter(|_| name.is_some());
        let if_plain = |option| if host.as_ref().is_some_and(|host| host.starts_with("http:")) { option } else { "" };
        if self.request.feed {
            let plain = if_plain(", storage_options={\"unity_allow_http_url\": \"true\"}");
            return Ok(format!(
                "import polars as pl\nfrom deltalake import DeltaTable\n\n\
                 df = pl.DataFrame(DeltaTable({path}{plain}).load_cdf(starting_version={version})){filter}\n"
            ));
        }
        let pinned = |key: &str| if self.options.is_empty() { String::new() } else { format!(", {key}={version}") };
        let Some((name, host)) = name.zip(host.as_ref()) else {
            let pin = pinned("version");
            return Ok(format!("import polars as pl\n\ndf = pl.scan_delta({path}{pin}){filter}.collect()\n"));
        };
        let plain = if_plain(", require_https=False");
        Ok(format!(
            "import os\n\nimport polars as pl\n\n\
             catalog = pl.Catalog({}, bearer_token=os.environ.get(\"DATABRICKS_TOKEN\"){plain})\n\
             df = catalog.scan_table({}{}){filter}.collect()\n",
            literal(host),
            name.parts().iter().map(|part| literal(part)).join(", "),
            pinned("delta_table_version")
        ))
    }

    fn plumber(&self) -> Result<String> {
        let folder = self.table.root().parent().and_then(|parent| parent.name()).unwrap_or("default".into());
        let (catalog, schema, remark) = match self.table.store.catalog_name().map(CatalogName::parts) {
            Some([catalog, schema, _]) => (&**catalog, &**schema, ""),
            _ => (
                "main",
                folder.trim_end_matches(".db"),
                "# Set `catalog` and `schema` to where the table is registered.\n",
            ),
        };
        let table = self.table.name();
        if let Some(text) =
            [catalog, schema, &table].into_iter().chain(self.filter.as_deref()).find(|text| text.contains('{'))
        {
            bail!(
                Unsupported,
                "Lakehouse Plumber would take the `{{` in `{text}` for a substitution.",
                hint = "Choose PySpark instead."
            );
        }
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
        let part = |name: &str| literal(&if name.chars().all(is_plain) { name.into() } else { quoted_name(name) });
        let id = table.replace(|letter| !is_plain(letter), "_");
        let mode = if self.request.stream { "stream" } else { "batch" };
        let mut extras = if self.options.is_empty() { String::new() } else { "      options:\n".into() };
        extras.extend(self.options.iter().map(|(name, value)| format!("        {name}: \"{value}\"\n")));
        extras.extend(self.filter.iter().map(|filter| format!("      where_clause: [{}]\n", literal(filter))));
        let settings =
            self.zone.as_ref().map(|(key, value)| format!("      spark_conf:\n        {key}: \"{value}\"\n"));
        Ok(format!(
            include_str!("flowgroup.yaml.in"),
            id = id,
            mode = mode,
            remark = remark,
            catalog = part(catalog),
            schema = part(schema),
            table = part(&table),
            extras = extras,
            settings = settings.unwrap_or_default(),
            once = if self.request.stream { "" } else { "    once: true\n" },
        ))
    }
}
