//! One thing that looks wrong: what it is, where to see it, and how to take it back.

use deltaglass_core::model::Quantity;
use deltaglass_core::{Version, words};
use strum::IntoStaticStr;

/// Where one commit shows several kinds, the earlier kind is more often the cause of the later.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Emptied,
    Repeated,
    Schema,
    Volume,
    Nulls,
    Values,
    Rule,
    Late,
}

impl Kind {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Anomaly {
    pub kind: Kind,
    /// The odd commits of one run, ascending. A late job has its last commit before the silence.
    pub versions: Vec<Version>,
    /// The time of the first of them.
    pub time: i64,
    pub writer: Option<String>,
    pub columns: Vec<String>,
    pub headline: String,
    /// Sentences on what is usual, and on where the odd rows lie.
    pub detail: String,
    /// A condition, such as `region = 'APAC'`, for the group that holds the odd rows.
    pub group: Option<String>,
    pub is_ongoing: bool,
    /// Whether a revert or a restore has taken it back.
    pub is_undone: bool,
    pub chart: Chart,
    pub evidence: Evidence,
    pub undo: Option<Undo>,
    /// Whether a wrong number of rows could not explain it.
    pub(crate) is_strong: bool,
}

/// Where the user can see it. A condition may be empty.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Evidence {
    Changes(String),
    /// Every row that the commit changed is odd.
    AllChanges,
    Rows(String),
    Schema,
    Commit,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Undo {
    Revert {
        first: Version,
        last: Version,
    },
    /// Restores this version, since a revert cannot bring a column back.
    Restore(Version),
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Chart {
    pub title: String,
    pub unit: Unit,
    pub bars: Vec<Bar>,
    pub usual: Option<[f64; 2]>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Bar {
    pub version: Version,
    pub value: f64,
    pub is_odd: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Unit {
    #[default]
    Count,
    Share,
    Number,
    Duration,
}

impl Anomaly {
    /// `versions` must not be empty.
    pub(crate) fn new(kind: Kind, versions: Vec<Version>, headline: String) -> Self {
        Self {
            kind,
            versions,
            time: 0,
            writer: None,
            columns: Vec::new(),
            headline,
            detail: String::new(),
            group: None,
            is_ongoing: false,
            is_undone: false,
            chart: Chart::default(),
            evidence: Evidence::Changes(String::new()),
            undo: None,
            is_strong: true,
        }
    }

    pub fn version(&self) -> Version {
        self.versions[0]
    }

    pub fn through(&self) -> Version {
        self.versions[self.versions.len() - 1]
    }

    pub fn has(&self, version: Version) -> bool {
        self.versions.binary_search(&version).is_ok()
    }

    /// Whether the commit is to blame. A rule stays broken through innocent commits, and a late job's last is sound.
    pub fn blames(&self, version: Version) -> bool {
        match self.kind {
            Kind::Rule => version == self.version(),
            Kind::Late => false,
            _ => self.has(version),
        }
    }

    pub fn summary(&self) -> String {
        format!("{} {}", self.headline, self.detail).trim_end().into()
    }

    /// Returns a text such as `v12`, `v12 to v14` or `v12 to now`.
    pub fn span(&self) -> String {
        match (self.version(), self.through()) {
            (first, _) if self.kind == Kind::Late => format!("after v{first}"),
            (first, _) if self.is_ongoing => format!("v{first} to now"),
            (first, last) if first == last => format!("v{first}"),
            (first, last) => format!("v{first} to v{last}"),
        }
    }

    pub(crate) fn add_detail(&mut self, sentence: &str) {
        self.detail = format!("{} {sentence}", self.detail).trim().into();
    }
}

impl Chart {
    /// Keeps the bars around the first odd one.
    pub(crate) fn around(title: &str, unit: Unit, first_odd: usize, count: usize, bar: impl Fn(usize) -> Bar) -> Self {
        const BARS: usize = 21;
        const BEFORE: usize = 14;
        let end = (first_odd.saturating_sub(BEFORE) + BARS).min(count);
        Self { title: title.into(), unit, bars: (end.saturating_sub(BARS)..end).map(bar).collect(), usual: None }
    }
}

impl Unit {
    pub fn format(self, value: f64) -> String {
        match self {
            Self::Count => words::number(value.round() as u64),
            Self::Share => words::percent(value),
            Self::Number => Quantity::rounded(value),
            Self::Duration if value < 0.0 => format!("minus {}", words::span(-value as i64)),
            Self::Duration => words::span(value as i64),
        }
    }

    /// Formats a range as `2,300 to 2,700`, or as one value if its ends read the same.
    pub fn format_range(self, ends: [f64; 2]) -> String {
        let [low, high] = ends.map(|end| self.format(end));
        if low == high { low } else { format!("{low} to {high}") }
    }
}
