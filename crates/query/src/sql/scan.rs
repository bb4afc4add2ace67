//! The plan node that reads a table. It reads only the wanted columns, from the files that can match.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow::array::{AsArray, BinaryArray, BinaryViewArray, RecordBatch};
use arrow::datatypes::{DataType, SchemaRef};
use datafusion::common::Result as Planned;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::utils::conjunction;
use datafusion::physical_expr::EquivalenceProperties;
use datafusion::physical_plan::coop::make_cooperative;
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType, SchedulingType};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PhysicalExpr, PlanProperties,
};
use deltaglass_core::{Error, Result, catch_panic};
use deltaglass_sql::expr::spark::edits::PLACE_COLUMN;
use deltaglass_table::FileId;
use deltaglass_table::table::availability::require_on_disk;
use futures::{TryStreamExt, future, stream};
use itertools::Itertools;

use super::execution::JoinFilter;
use super::file_column::{self, FILE_COLUMN};
use crate::rows::pieces::{self, Piece};
use crate::rows::scan::{PieceRows, Scan};
use crate::rows::{FileReader, Filter, batch_of, places};

/// Under a limit of at most this, one core has the rows before others could help.
const SMALL_LIMIT: usize = 100_000;

/// A scan that is planned without touching the files, and runs once it has its [`Work`]. Each morsel is a partition.
#[derive(Clone)]
pub struct ScanExec {
    pub scan: Scan,
    pub work: Option<Arc<Work>>,
    /// The conditions that joins set while the query runs.
    pub join_filters: Vec<JoinFilter>,
    /// The scan with those conditions, which is made when the first row is wanted.
    narrowed: Arc<OnceLock<Result<Scan>>>,
    /// A later node enforces the limit.
    limit: Option<usize>,
    properties: Arc<PlanProperties>,
}

pub struct Work {
    pub pieces: Vec<Piece>,
    pub morsels: Vec<Range<usize>>,
}

impl ScanExec {
    pub fn new(scan: Scan, output: SchemaRef, limit: Option<usize>) -> Self {
        let properties = PlanProperties::new(
            EquivalenceProperties::new(output),
            Partitioning::UnknownPartitioning(1),
            EmissionType::Incremental,
            Boundedness::Bounded,
        );
        let properties = Arc::new(properties.with_scheduling_type(SchedulingType::Cooperative));
        Self { scan, work: None, join_filters: Vec::new(), narrowed: Arc::default(), limit, properties }
    }

    /// Looks for the files, and leaves out those that cannot match.
    pub fn prepared(&self) -> Result<Self> {
        let mut scan = self.scan.clone();
        let snapshot = &scan.snapshot;
        let files: Vec<FileId> = snapshot.file_ids().collect();
        let skip = || match &scan.filter {
            Some(filter) => filter.skip(&snapshot.table, &scan.schema, files, &scan.progress).map(|files| files.kept),
            None => Ok(files),
        };
        let (on_disk, kept) = rayon::join(|| require_on_disk(snapshot, snapshot.files(), &scan.progress), skip);
        on_disk?;
        let pieces = pieces::of_files(snapshot, &kept?);
        let mut morsels = pieces::morsels(snapshot, &pieces);
        scan.filter.take_if(|filter| filter.is_settled_by_partitions(&scan.schema));
        let is_brief = scan.filter.is_none() && self.limit.is_some_and(|limit| limit <= SMALL_LIMIT);
        if is_brief || morsels.is_empty() {
            morsels = Vec::from([0..pieces.len(); 1]);
        }
        scan.progress.begin("Reading files", pieces.len() as u64);
        Ok(self.with_work(scan, Work { pieces, morsels }))
    }

    /// `output` has views of bytes in place of text.
    pub fn giving_views(&self, output: SchemaRef) -> Self {
        let properties = PlanProperties::clone(&self.properties).with_eq_properties(EquivalenceProperties::new(output));
        Self { scan: Scan { gives_views: true, ..self.scan.clone() }, properties: Arc::new(properties), ..self.clone() }
    }

    pub fn with_work(&self, scan: Scan, work: Work) -> Self {
        let filled = work.pieces.iter().filter(|piece| !piece.rows.is_empty());
        scan.snapshot.table.expect(filled.map(|piece| piece.file), &scan.progress);
        let partitions = Partitioning::UnknownPartitioning(work.morsels.len());
        let properties = Arc::new(PlanProperties::clone(&self.properties).with_partitioning(partitions));
        Self { scan, work: Some(Arc::new(work)), properties, ..self.clone() }
    }

    fn narrowed(&self) -> Result<&Scan> {
        let narrow = || {
            let Some(of_joins) = conjunction(self.join_filters.iter().filter_map(|filter| filter.get().cloned()))
            else {
                return Ok(self.scan.clone());
            };
            let condition =
                self.scan.filter.iter().fold(of_joins, |condition, own| condition.and(own.expression.clone()));
            Ok(Scan { filter: Some(Arc::new(Filter::new(condition, &self.scan.schema)?)), ..self.scan.clone() })
        };
        self.narrowed.get_or_init(narrow).as_ref().map_err(Error::clone)
    }
}

struct MorselReader {
    exec: ScanExec,
    work: Arc<Work>,
    left: Range<usize>,
    current: Option<PieceRows>,
    output: SchemaRef,
}

impl MorselReader {
    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        loop {
            if let Some(found) = &mut self.current {
                if let Some(batch) = found.next() {
                    let file = self.work.pieces[self.left.start - 1].file;
                    return as_output(batch?, file, &found.reader, &self.output).map(Some);
                }
                self.current = None;
                self.exec.scan.progress.advance(1)?;
            }
            let Some(piece) = self.left.next().map(|at| &self.work.pieces[at]) else { return Ok(None) };
            if !piece.rows.is_empty() {
                self.current = Some(self.exec.narrowed()?.read(piece)?);
            }
        }
    }
}

/// Turns the positions, where the scan gives them, into the file column and the place column.
fn as_output(batch: RecordBatch, file: FileId, reader: &FileReader, output: &SchemaRef) -> Result<RecordBatch> {
    let (_, mut columns, rows) = batch.into_parts();
    let names = output.fields().iter().map(|field| field.name().as_str());
    let derived = names.enumerate().filter(|(_, name)| [FILE_COLUMN, PLACE_COLUMN].contains(name)).collect_vec();
    if let Some(positions) = columns.pop_if(|_| !derived.is_empty()) {
        for (at, name) in derived {
            let values = if name == FILE_COLUMN {
                file_column::values(reader, &positions, output.field(at))
            } else {
                places::packed(file, &positions)
            };
            columns.insert(at, values?);
        }
    }
    // Text comes as views only where the file stores it, and no filter has read it.
    for (column, field) in columns.iter_mut().zip(output.fields()) {
        if *field.data_type() == DataType::BinaryView && *column.data_type() == DataType::Utf8 {
            *column = Arc::new(BinaryViewArray::from(&BinaryArray::from(column.as_string::<i32>().clone())));
        }
    }
    batch_of(output.clone(), columns, rows)
}

impl ExecutionPlan for ScanExec {
    fn name(&self) -> &str {
        "ScanExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        Vec::new()
    }

    fn with_new_children(self: Arc<Self>, _: Vec<Arc<dyn ExecutionPlan>>) -> Planned<Arc<dyn ExecutionPlan>> {
        Ok(self)
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Planned<TreeNodeRecursion>,
    ) -> Planned<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn execute(&self, partition: usize, _: Arc<TaskContext>) -> Planned<SendableRecordBatchStream> {
        let work = self.work.clone().ok_or_else(|| Error::internal("a scan ran before it had its files."))?;
        let left = work.morsels[partition].clone();
        let mut reading = MorselReader { exec: self.clone(), work, left, current: None, output: self.schema() };
        let batches = std::iter::from_fn(move || catch_panic(|| reading.next_batch()).transpose());
        let batches = stream::iter(batches).err_into();
        // Empty batches let other tasks have their turn, during a long search.
        let batches = make_cooperative(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches)));
        let batches = batches.try_filter(|batch| future::ready(batch.num_rows() > 0));
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches)))
    }
}

impl fmt::Debug for ScanExec {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fmt_as(DisplayFormatType::Default, out)
    }
}

impl DisplayAs for ScanExec {
    fn fmt_as(&self, format: DisplayFormatType, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Scan { snapshot, schema, columns, filter, .. } = &self.scan;
        let names = columns.iter().map(|&column| &schema.columns[column].name).join(", ");
        let mut details = vec![
            format!("table={}", snapshot.table.name()),
            format!("version={}", snapshot.version()),
            format!("columns=[{names}]"),
        ];
        details.extend(filter.as_ref().map(|filter| format!("filter={}", filter.expression)));
        match format {
            DisplayFormatType::TreeRender => write!(out, "{}", details.join("\n")),
            _ => write!(out, "ScanExec: {}", details.join(", ")),
        }
    }
}
