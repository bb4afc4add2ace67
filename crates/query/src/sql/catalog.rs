//! Supplies the SQL planner with the tables that a query names.

use deltaglass_core::model::{At, same_name, time};
use deltaglass_core::{Result, bail};
use deltaglass_sql::expr::spark::{Catalog, CatalogTable, Listing, ListingTopic, Recursion};

use super::finder::{DEFAULT_NAMESPACE, TableResolver, take_version};
use super::provider::FILE_COLUMN;
use super::{describe, json_files, produced, recursion, show};
use crate::diff::Feed;

impl Catalog for TableResolver<'_> {
    fn rows(&mut self, table: &[String], at: Option<At>) -> Result<CatalogTable> {
        if let [format, path] = table
            && same_name(format, "json")
            && path.contains(['/', '\\', '.'])
        {
            if at.is_some() {
                bail!(Invalid, "files of JSON have no versions.");
            }
            self.scope.allow_path(path)?;
            return json_files::table(path, &self.scope.config, self.progress);
        }
        let mut name = table.to_vec();
        let version = take_version(&mut name).map(At::Version);
        if version.is_some() && at.is_some() {
            bail!(Invalid, "give a table only one version or time.");
        }
        let (table, commit_index) = self.find(&name, at.or(version).is_some())?;
        let provider = self.provider(&table, commit_index, at.or(version))?;
        Ok(CatalogTable {
            schema: Some(provider.schema.clone()),
            provider: self.offer(provider.with_row_tracking().with_file_column()),
            file_column: Some(FILE_COLUMN),
        })
    }

    fn changes(&mut self, table: &[String], mut from: At, to: At) -> Result<CatalogTable> {
        let (table, commit_index) = self.find(table, true)?;
        // A feed starts with the first commit at or after a time.
        if let At::Time(start) = from {
            let Some(first) = table.index.commits.iter().find(|commit| commit.time >= start) else {
                bail!(Invalid, "{} is after the table's last commit.", time::readable(start));
            };
            from = At::Version(first.version);
        }
        let first = self.snapshot(&table, commit_index, Some(from))?;
        let last = self.snapshot(&table, commit_index, Some(to).filter(|to| *to != At::Latest))?;
        let feed = Feed::through(&first, &last)?;
        let progress = self.progress.clone();
        Ok(CatalogTable {
            provider: produced::table(feed.schema.clone(), move |visit| feed.stream(&progress, visit))?,
            schema: Some(last.readable_schema()?),
            file_column: None,
        })
    }

    fn listing(&mut self, listing: &Listing) -> Result<CatalogTable> {
        let (name, topic) = match listing {
            Listing::Schemas => {
                let [_, own] = self.namespace();
                return CatalogTable::of_batch(show::schemas(&self.names()?, &own)?);
            }
            Listing::Tables { pattern } => {
                return CatalogTable::of_batch(show::tables(self.names()?, pattern.as_deref())?);
            }
            Listing::Of { table, topic } => (table, topic),
        };
        let (table, commit_index) = self.find(name, matches!(topic, ListingTopic::History))?;
        CatalogTable::of_batch(match topic {
            ListingTopic::History => describe::history_batch(&table)?,
            ListingTopic::Detail => describe::detail_batch(&table.snapshot(commit_index)?)?,
            ListingTopic::Columns { is_extended } => show::description(&table.snapshot(commit_index)?, *is_extended)?,
            ListingTopic::Column { path } => show::column(&table.snapshot(commit_index)?, path)?,
            ListingTopic::ColumnNames => show::columns(&table.snapshot(commit_index)?)?,
            ListingTopic::Partitions => show::partitions(&table.snapshot(commit_index)?)?,
            ListingTopic::Properties { key } => show::properties(&table.snapshot(commit_index)?, key.as_deref())?,
        })
    }

    fn namespace(&mut self) -> [String; 2] {
        let folder = self.scope.catalog_folder();
        [0, 1].map(|at| {
            folder.as_ref().and_then(|own| own.parts().get(at).cloned()).unwrap_or(DEFAULT_NAMESPACE[at].into())
        })
    }

    fn recursion(&mut self, recursion: Recursion) -> Result<CatalogTable> {
        let progress = self.progress.clone();
        let config = self.scope.config.clone();
        let schema = recursion.level.schema();
        let provider = produced::table(schema, move |visit| recursion::stream(&recursion, &config, &progress, visit))?;
        Ok(CatalogTable { provider, schema: None, file_column: None })
    }
}
