//! Writes seeded random histories by hand, and keeps a model of their rows.

use deltaglass_table::log::deletion_vector::MAGIC;
use fastrand::Rng;
use itertools::Itertools;
use roaring::RoaringTreemap;
use serde_json::{Value, json};

use super::*;

/// The cells are `id`, `part`, `amount`, `label` and `late`. The last is null until its column is added.
pub type Row = [Option<i64>; 5];
pub const LATE: usize = 4;
const PART: usize = 1;
const AMOUNT: usize = 2;
const TYPES: [&str; 5] = ["long", "string", "long", "string", "long"];

#[derive(Debug, Clone, Copy)]
pub struct Features {
    pub partitions: bool,
    pub vectors: bool,
    pub mapping: bool,
    pub feed: bool,
}

struct LiveFile {
    add: Value,
    rows: Vec<Row>,
    hidden: RoaringTreemap,
}

pub struct History {
    pub fixture: Fixture,
    pub features: Features,
    /// The rows of each version.
    pub versions: Vec<Vec<Row>>,
    /// The columns' names at each version.
    pub names: Vec<Vec<&'static str>>,
    pub random: Rng,
    /// In such a history no two rows share the first column, and the others look more like a key than it does.
    is_awkward: bool,
    files: Vec<LiveFile>,
    next_id: i64,
    written: usize,
}

/// Formats a row as [`lines_of`] does.
pub fn line(row: &[Option<i64>]) -> String {
    let cell = |(at, value): (usize, &Option<i64>)| match value {
        Some(value) if TYPES[at] == "string" => format!("s {value}"),
        value => value.map(|value| value.to_string()).unwrap_or_default(),
    };
    row.iter().enumerate().map(cell).join(",")
}

impl History {
    /// The seed's lowest four bits choose the features.
    pub fn new(seed: u64, commits: usize) -> Self {
        Self::of(seed, commits, false)
    }

    /// Builds a history whose names and values mislead a guess at its key.
    pub fn awkward(seed: u64, commits: usize) -> Self {
        Self::of(seed, commits, true)
    }

    fn of(seed: u64, commits: usize, is_awkward: bool) -> Self {
        let names =
            if is_awkward { ["ticket", "part", "plan_id", "ownerKey"] } else { ["id", "part", "amount", "label"] };
        let [partitions, vectors, mapping, feed] = [0, 1, 2, 3].map(|bit| seed >> bit & 1 == 1);
        let mut history = Self {
            fixture: Fixture::empty(),
            features: Features { partitions, vectors, mapping, feed },
            versions: vec![Vec::new()],
            names: vec![names.to_vec()],
            is_awkward,
            random: Rng::with_seed(seed),
            files: Vec::new(),
            next_id: 0,
            written: 0,
        };
        let reader = [(vectors, "deletionVectors"), (mapping, "columnMapping")];
        let reader = reader.into_iter().filter(|(is_on, _)| *is_on).map(|(_, name)| name).collect_vec();
        history.fixture.commit([protocol(&reader, &["changeDataFeed"]), history.metadata()]);
        for _ in 0..commits {
            history.write_something();
        }
        history
    }

    pub fn latest_names(&self) -> &[&'static str] {
        self.names.last().unwrap()
    }

    fn stored_name(&self, column: usize) -> String {
        if self.features.mapping { format!("col-{}", column + 1) } else { self.latest_names()[column].into() }
    }

    fn metadata(&self) -> Value {
        let Features { partitions, mapping, feed, .. } = self.features;
        let column = |(at, name): (usize, &&str)| {
            if mapping { mapped(name, TYPES[at], at as u64 + 1) } else { field(name, TYPES[at]) }
        };
        let mut properties = json!({ "delta.enableChangeDataFeed": feed.to_string() });
        if mapping {
            properties["delta.columnMapping.mode"] = "name".into();
            properties["delta.columnMapping.maxColumnId"] = self.latest_names().len().to_string().into();
        }
        let columns = self.latest_names().iter().enumerate().map(column).collect();
        metadata(columns, if partitions { &["part"] } else { &[] }, properties)
    }

    fn value(&mut self) -> Option<i64> {
        Some(self.random.i64(0..if self.is_awkward { 40 } else { 5 })).filter(|value| *value > 0)
    }

    pub fn write_something(&mut self) {
        self.names.push(self.latest_names().to_vec());
        let version = self.versions.len();
        let width = self.latest_names().len();
        let (modulus, remainder) = (self.random.i64(2..if self.is_awkward { 12 } else { 5 }), self.random.i64(0..2));
        let is_hit = move |row: &Row| row[0].unwrap_or(0) % modulus == remainder;
        let mut actions = match if version <= 2 { 0 } else { self.random.u32(..14) } {
            0..3 => {
                let rows = (0..self.random.usize(2..7)).map(|_| self.new_row(width)).collect_vec();
                self.add(rows, true)
            }
            // A batch is loaded again, in part with other values.
            3 if !self.is_awkward => {
                let mut rows = self.versions[version - 1].iter().copied().filter(is_hit).take(3).collect_vec();
                if let Some(row) = rows.first_mut() {
                    row[AMOUNT] = self.value();
                }
                self.add(rows, true)
            }
            3..9 => {
                let (column, value) = (self.random.usize(1..width), self.value());
                self.change(is_hit, |mut row| {
                    row[column] = value;
                    Some(row)
                })
            }
            9 | 10 => self.change(is_hit, |_| None),
            // Deleted rows of an earlier version are inserted again.
            11 => {
                let earlier = self.versions[self.random.usize(..version)].clone();
                let now = &self.versions[version - 1];
                let gone =
                    earlier.into_iter().filter(|row| now.iter().all(|live| live[0] != row[0])).take(3).collect_vec();
                self.add(gone, true)
            }
            12 => self.compact(),
            _ => {
                let names = self.names.last_mut().unwrap();
                if width == LATE {
                    names.push("late");
                } else if self.features.mapping {
                    names[AMOUNT] = if names[AMOUNT] == "amount" { "total" } else { "amount" };
                }
                vec![self.metadata()]
            }
        };
        actions.insert(0, info("WRITE", days_ago(1) + version as i64));
        self.fixture.commit(actions);
        self.versions.push(self.files.iter().flat_map(LiveFile::live).collect());
    }

    fn new_row(&mut self, width: usize) -> Row {
        self.next_id += 1;
        let mut row = [Some(self.next_id), self.value(), self.value(), self.value(), self.value()];
        row[width..].fill(None);
        row
    }

    fn add(&mut self, rows: Vec<Row>, data_change: bool) -> Vec<Value> {
        let is_partitioned = self.features.partitions;
        let part_of = |row: &Row| row[PART].filter(|_| is_partitioned);
        let stored = (0..self.latest_names().len()).filter(|&at| at != PART || !is_partitioned).collect_vec();
        let columns = stored.iter().map(|&at| format!("{} {}", self.stored_name(at), TYPES[at])).join(", ");
        let mut actions = Vec::new();
        for (part, rows) in rows.into_iter().into_group_map_by(part_of).into_iter().sorted() {
            let cells = |row: &Row| {
                line(row).split(',').enumerate().filter(|(at, _)| stored.contains(at)).map(|cell| cell.1).join(",")
            };
            self.written += 1;
            let mut add =
                self.fixture.add(&format!("{}.parquet", self.written), &columns, &rows.iter().map(cells).join("\n"));
            let (least, most) = rows.iter().map(|row| row[0]).minmax().into_option().unwrap();
            let nulls = rows.iter().filter(|row| row[AMOUNT].is_none()).count();
            let [id, amount] = [0, AMOUNT].map(|at| self.stored_name(at));
            let stats = json!({
                "numRecords": rows.len(), "minValues": { &id: least }, "maxValues": { &id: most },
                "nullCount": { amount: nulls },
            });
            add["add"]["stats"] = stats.to_string().into();
            add["add"]["dataChange"] = data_change.into();
            if is_partitioned {
                add["add"]["partitionValues"] = json!({ self.stored_name(PART): part.map(|part| format!("s {part}")) });
            }
            actions.push(add.clone());
            self.files.push(LiveFile { add, rows, hidden: RoaringTreemap::new() });
        }
        actions
    }

    /// Replaces or deletes the rows that are hit, by a rewrite or by a deletion vector.
    fn change(&mut self, is_hit: impl Fn(&Row) -> bool, replace: impl Fn(Row) -> Option<Row>) -> Vec<Value> {
        let uses_vectors = self.features.vectors && self.random.u32(..4) > 0;
        let mut actions = Vec::new();
        let mut written = Vec::new();
        for mut file in std::mem::take(&mut self.files) {
            if !file.live().any(|row| is_hit(&row)) {
                self.files.push(file);
                continue;
            }
            actions.push(file.removal(true));
            written.extend(file.live().filter(&is_hit).filter_map(&replace));
            if uses_vectors {
                file.hidden.extend(file.rows.iter().positions(&is_hit).map(|at| at as u64));
                actions.push(file.with_vector());
                self.files.push(file);
            } else {
                written.extend(file.live().filter(|row| !is_hit(row)));
            }
        }
        [actions, self.add(written, true)].concat()
    }

    fn compact(&mut self) -> Vec<Value> {
        let files = std::mem::take(&mut self.files);
        let removals = files.iter().map(|file| file.removal(false)).collect_vec();
        [removals, self.add(files.iter().flat_map(LiveFile::live).collect(), false)].concat()
    }
}

impl LiveFile {
    fn live(&self) -> impl Iterator<Item = Row> {
        self.rows.iter().zip(0..).filter(|(_, at)| !self.hidden.contains(*at)).map(|(row, _)| *row)
    }

    fn removal(&self, data_change: bool) -> Value {
        let mut fields = self.add["add"].clone();
        fields["dataChange"] = data_change.into();
        fields["deletionTimestamp"] = days_ago(1).into();
        fields.as_object_mut().unwrap().retain(|key, _| key != "stats" && key != "modificationTime");
        json!({ "remove": fields })
    }

    fn with_vector(&mut self) -> Value {
        let mut content = MAGIC.to_le_bytes().to_vec();
        self.hidden.serialize_into(&mut content).unwrap();
        let size = content.len();
        content.resize(size.next_multiple_of(4), 0);
        self.add["add"]["dataChange"] = true.into();
        self.add["add"]["deletionVector"] = json!({
            "storageType": "i", "pathOrInlineDv": z85::encode(content), "sizeInBytes": size,
            "cardinality": self.hidden.len(),
        });
        self.add.clone()
    }
}
