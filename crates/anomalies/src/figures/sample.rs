//! Takes in a commit's rows: every one for the nulls, bounds and sketches, and a random sample for the rest.

use arrow::array::{Array, ArrayRef, BooleanArray, RecordBatch};
use arrow::compute::{concat_batches, filter_record_batch};
use deltaglass_core::Result;
use deltaglass_query::diff::fingerprint;
use deltaglass_query::usual::range;

use super::sketch::Sketcher;
use super::{Batch, ColumnFigures, Family, Figure, Layout, column};

const SAMPLE_ROWS: usize = 20_000;
const SAMPLE_CELLS: usize = 500_000;
const SAMPLE_BYTES: usize = 32 << 20;
/// A column with more duplicates than this is no key, so its sketch is not kept.
const MAX_KEY_DUPLICATES: f64 = 0.05;

struct Running {
    nulls: usize,
    bounds: [f64; 2],
    sketcher: Option<Sketcher>,
}

pub struct Sampler<'a> {
    layout: &'a Layout,
    pub rows: usize,
    fields: Vec<Running>,
    whole_rows: Sketcher,
    /// The chance that a row is kept.
    chance: f64,
    random: fastrand::Rng,
    kept: Vec<RecordBatch>,
    kept_bytes: usize,
}

impl<'a> Sampler<'a> {
    pub fn new(layout: &'a Layout, expected_rows: u64) -> Self {
        let wanted = SAMPLE_ROWS.min(SAMPLE_CELLS / layout.fields.len().max(1));
        let running = |family| Running {
            nulls: 0,
            bounds: range([]),
            sketcher: matches!(family, Family::Whole | Family::Text).then(Sketcher::new),
        };
        Self {
            layout,
            rows: 0,
            fields: layout.fields.iter().map(|field| running(field.family)).collect(),
            whole_rows: Sketcher::new(),
            chance: wanted as f64 / expected_rows as f64,
            random: fastrand::Rng::with_seed(1),
            kept: Vec::new(),
            kept_bytes: 0,
        }
    }

    /// The batch has the layout's columns.
    pub fn add(&mut self, batch: RecordBatch) -> Result<()> {
        self.rows += batch.num_rows();
        for (field, running) in self.layout.fields.iter().zip(&mut self.fields) {
            running.add(&field.path.values(batch.column(field.place))?)?;
        }
        for fingerprint in fingerprint::of_rows(batch.columns(), batch.num_rows())? {
            self.whole_rows.add(fingerprint);
        }
        if self.kept_bytes < SAMPLE_BYTES {
            let is_kept = Vec::from_iter((0..batch.num_rows()).map(|_| self.random.f64() < self.chance));
            let kept = filter_record_batch(&batch, &BooleanArray::from(is_kept))?;
            self.kept_bytes += kept.get_array_memory_size();
            self.kept.push(kept);
        }
        Ok(())
    }

    /// Returns `None` if there were no rows.
    pub fn sample(&self) -> Result<Option<RecordBatch>> {
        Ok(self.kept.first().map(|first| concat_batches(first.schema_ref(), &self.kept)).transpose()?)
    }

    /// `rows` counts the commit's rows, which may be more than were read.
    pub fn finish(self, rows: u64) -> Result<Batch> {
        let mut batch = Batch { rows: rows as f64, ..Batch::default() };
        let Some(sample) = self.sample()? else { return Ok(batch) };
        for (field, running) in self.layout.fields.iter().zip(self.fields) {
            let mut figures = ColumnFigures::default();
            figures.set(Figure::Nulls, running.nulls as f64 / self.rows as f64);
            figures.set(Figure::Min, running.bounds[0]);
            figures.set(Figure::Max, running.bounds[1]);
            if let Some(sketcher) = running.sketcher {
                add_sketch(sketcher, &mut figures);
            }
            column::describe(&field.path.values(sample.column(field.place))?, field.family, &mut figures)?;
            batch.columns.push(figures);
        }
        batch.whole_rows.values = sample.num_rows() as f64;
        add_sketch(self.whole_rows, &mut batch.whole_rows);
        Ok(batch)
    }
}

impl Running {
    fn add(&mut self, values: &ArrayRef) -> Result<()> {
        self.nulls += values.logical_null_count();
        if let Some(numbers) = column::numbers(values)? {
            let [low, high] = range(numbers.iter().flatten().filter(|number| number.is_finite()));
            self.bounds = [low.min(self.bounds[0]), high.max(self.bounds[1])];
        }
        if let Some(sketcher) = &mut self.sketcher {
            let nulls = values.nulls();
            for (row, fingerprint) in
                fingerprint::of_rows(std::slice::from_ref(values), values.len())?.into_iter().enumerate()
            {
                if nulls.is_none_or(|nulls| nulls.is_valid(row)) {
                    sketcher.add(fingerprint);
                }
            }
        }
        Ok(())
    }
}

fn add_sketch(sketcher: Sketcher, figures: &mut ColumnFigures) {
    let (sketch, duplicates) = sketcher.finish();
    figures.set(Figure::Duplicates, duplicates);
    figures.sketch = (duplicates <= MAX_KEY_DUPLICATES).then_some(sketch);
}
