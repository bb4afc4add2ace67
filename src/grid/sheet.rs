//! Rows for a grid, and the text of the part that is on screen.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use deltaglass_core::model::ColumnType;
use deltaglass_core::model::text::{Cells, Nulls};
use deltaglass_core::types::type_name;
use deltaglass_core::{Progress, Result, bail, words};
use deltaglass_query::diff::{ChangeView, Changes};
use deltaglass_query::rows::export::delimited;
use deltaglass_query::rows::{Mark, Pager, RowSource};
use deltaglass_query::sql::edit::handmade::RowAddress;
use deltaglass_table::Snapshot;
use hashbrown::HashSet;

use crate::jobs::{Jobs, Load, Same, Task};

/// A cell shows this many characters. Copy and export give them all.
pub const CELL_LIMIT: usize = 200;
const COPY_LIMIT: u64 = 1_000_000;

pub struct Sheet {
    pub source: Arc<dyn RowSource>,
    pub schema: SchemaRef,
    pub rows: u64,
    /// The columns' names, numbered where a query repeats one.
    pub names: Vec<String>,
    /// The text under each column's name in the header.
    pub captions: Vec<String>,
    /// Whether each column is a variant, whose values are read as JSON text.
    pub variants: Vec<bool>,
    /// The version that the rows belong to, unless a query made them.
    pub snapshot: Option<Snapshot>,
    /// The pager knows which file each row is from.
    pub pager: Option<Arc<Pager>>,
    pub key: Vec<String>,
    /// The columns from left to right.
    pub order: Vec<usize>,
    /// Whether the columns are exactly a version's, so that their headers open a profile.
    pub has_profiles: bool,
}

impl Sheet {
    pub fn new(source: Arc<dyn RowSource>, snapshot: Option<&Snapshot>, key: Vec<String>) -> Self {
        let schema = source.schema();
        let own = snapshot.and_then(|snapshot| snapshot.definition.schema().ok());
        let caption = |(at, field): (usize, &arrow::datatypes::FieldRef)| {
            let column = own.as_ref().and_then(|own| own.columns.get(at));
            let role = match column {
                _ if key.contains(field.name()) => " · key",
                Some(column) if column.is_partition => " · partition",
                _ => "",
            };
            column.map_or_else(|| type_name(field.data_type()), |column| column.kind.to_string()) + role
        };
        let captions = schema.fields().iter().enumerate().map(caption).collect();
        let columns = own.iter().flat_map(|own| &own.columns);
        let variants = columns.map(|column| matches!(column.kind, ColumnType::Variant)).collect();
        let names = unique_names(&schema);
        Self {
            rows: source.count(),
            order: (0..names.len()).collect(),
            has_profiles: snapshot.is_some(),
            snapshot: snapshot.cloned(),
            pager: None,
            source,
            schema,
            names,
            captions,
            variants,
            key,
        }
    }

    /// The changed columns come first.
    pub fn of_changes(view: ChangeView, changes: &Changes, snapshot: Option<&Snapshot>) -> Self {
        let sheet = Self::new(Arc::new(view), snapshot, changes.key_names());
        Self { order: changes.column_order(), has_profiles: false, ..sheet }
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|own| own == name)
    }

    pub fn is_variant(&self, column: usize) -> bool {
        self.variants.get(column) == Some(&true)
    }

    /// Says where each of some rows is stored. It gives nothing unless the rows are a version's own.
    pub fn addresses(&self, rows: Range<u64>, progress: &Progress) -> Result<Vec<RowAddress>> {
        let Some(snapshot) = &self.snapshot else { return Ok(Vec::new()) };
        let places = self.source.places(rows, progress)?.into_iter();
        Ok(places.map(|place| (snapshot.file(place.file).path.clone(), place.position)).collect())
    }

    /// Returns the cells as tab-separated text, for a spreadsheet.
    pub fn copy(&self, rows: Range<u64>, columns: &[usize], progress: &Progress) -> Result<String> {
        if (rows.end - rows.start).saturating_mul(columns.len() as u64) > COPY_LIMIT {
            let limit = words::number(COPY_LIMIT);
            bail!(OverLimit, "a copy holds at most {limit} cells.", hint = "Select fewer, or use Export.");
        }
        let mut text = delimited(&self.source.page(rows, columns, progress)?.batch, '\t', true)?;
        text.pop();
        Ok(text)
    }
}

fn unique_names(schema: &SchemaRef) -> Vec<String> {
    let mut taken = HashSet::new();
    let mut names = Vec::new();
    for (at, field) in schema.fields().iter().enumerate() {
        let mut name = field.name().clone();
        while !taken.insert(name.clone()) {
            name += &format!(" (column {})", at + 1);
        }
        names.push(name);
    }
    names
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CellText {
    /// A null is `None`.
    pub value: Option<String>,
    /// The value before an update that changed it.
    pub before: Option<Option<String>>,
}

/// Some rows and columns of a sheet, as text.
pub struct CellBlock {
    pub sheet: Arc<Sheet>,
    pub first_row: u64,
    pub marks: Vec<Option<Mark>>,
    pub addresses: Vec<RowAddress>,
    pub columns: Vec<(usize, Vec<CellText>)>,
}

impl CellBlock {
    pub fn read(
        sheet: Arc<Sheet>,
        rows: Range<u64>,
        columns: &[usize],
        limit: usize,
        progress: &Progress,
    ) -> Result<Self> {
        let page = sheet.source.page(rows.clone(), columns, progress)?;
        let texts = |batch: &RecordBatch, at: usize| -> Result<Vec<Option<String>>> {
            let cells = Cells::new(batch.column(at), Nulls::Written)?;
            (0..batch.num_rows()).map(|row| cells.text(row)).collect()
        };
        let short = |text: Option<String>| text.map(|text| words::clipped(&text, limit).into_owned());
        let column = |(at, &index): (usize, &usize)| {
            let mut old = page.before.as_ref().map(|before| texts(before, at)).transpose()?.into_iter().flatten();
            let cell = |value: Option<String>| match old.next().filter(|old| *old != value) {
                // The change must not be in the part that is cut off.
                Some(old) if limit <= CELL_LIMIT => {
                    let [before, value] = words::differing_parts([old, value], limit);
                    CellText { before: Some(before), value }
                }
                old => CellText { before: old.map(short), value: short(value) },
            };
            Ok((index, texts(&page.batch, at)?.into_iter().map(cell).collect()))
        };
        let columns = columns.iter().enumerate().map(column).collect::<Result<_>>()?;
        let addresses = sheet.addresses(rows.clone(), progress)?;
        Ok(Self { sheet, first_row: rows.start, marks: page.marks, addresses, columns })
    }

    pub fn cell(&self, row: u64, column: usize) -> Option<&CellText> {
        self.columns.iter().find(|(index, _)| *index == column)?.1.get(row.checked_sub(self.first_row)? as usize)
    }

    pub fn address(&self, row: u64) -> Option<&RowAddress> {
        self.addresses.get(row.checked_sub(self.first_row)? as usize)
    }

    pub fn mark(&self, row: u64) -> Option<Mark> {
        *self.marks.get(row.checked_sub(self.first_row)? as usize)?
    }
}

type Wanted = (Same<Sheet>, Range<u64>, Vec<usize>);

#[derive(Default)]
pub struct CellBlocks(Task<Wanted, CellBlock>);

impl CellBlocks {
    /// Reads whole blocks around the rows, so that most scrolling needs no new read.
    pub fn load(&mut self, jobs: &Jobs, sheet: &Arc<Sheet>, rows: Range<u64>, columns: Vec<usize>) -> Load<CellBlock> {
        const BLOCK: u64 = 64;
        let end = (rows.end / BLOCK).saturating_add(2).saturating_mul(BLOCK).min(sheet.rows);
        let rows = ((rows.start / BLOCK).saturating_sub(1) * BLOCK).min(end)..end;
        self.0.get(jobs, (Same(sheet.clone()), rows, columns), |(Same(sheet), rows, columns), progress| {
            CellBlock::read(sheet, rows, &columns, CELL_LIMIT, progress)
        })
    }
}
