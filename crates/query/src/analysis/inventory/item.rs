//! One file in a table's folder, and whether the table still needs it.

use std::fmt;

use deltaglass_core::words;
use deltaglass_table::{FileId, Totals};
use strum::VariantArray;

/// A file's role. A later variant is a stronger reason to keep the file, and wins.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// The file looks like data, but no commit names it.
    Unnamed,
    ChangeData,
    Removed,
    /// Another table or a manifest names the file, or a repair may need it.
    Withheld,
    Live,
    Log,
    /// The file is hidden, is a link, belongs to another table, or is not data at all.
    Foreign,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, VariantArray)]
pub enum Class {
    Live,
    TimeTravel,
    Expired,
    NeverCommitted,
    ChangeData,
    Withheld,
    Log,
    Other,
}

impl Class {
    pub fn name(self) -> &'static str {
        match self {
            Self::Live => "live",
            Self::TimeTravel => "needed for time travel",
            Self::Expired => "expired",
            Self::NeverCommitted => "never committed",
            Self::ChangeData => "change data",
            Self::Withheld => "held back from vacuum",
            Self::Log => "log",
            Self::Other => "other",
        }
    }
}

#[derive(Debug, Clone)]
pub struct Item {
    pub path: String,
    pub size: u64,
    pub role: Role,
    /// The later of the file's modification time and its removal time.
    pub last_used: i64,
    pub modified: i64,
    /// The time in the file's newest `remove` action, which is all that Spark considers.
    pub deleted_at: Option<i64>,
    pub file: Option<FileId>,
}

impl Item {
    pub fn can_expire(&self) -> bool {
        self.role < Role::Withheld
    }

    pub fn has_expired(&self, cutoff: i64) -> bool {
        self.can_expire() && self.last_used < cutoff
    }

    pub fn class(&self, cutoff: i64) -> Class {
        match self.role {
            Role::Live => Class::Live,
            Role::Removed | Role::ChangeData if self.last_used < cutoff => Class::Expired,
            Role::Removed => Class::TimeTravel,
            Role::ChangeData => Class::ChangeData,
            Role::Unnamed => Class::NeverCommitted,
            Role::Withheld => Class::Withheld,
            Role::Log => Class::Log,
            Role::Foreign => Class::Other,
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Amount {
    pub files: u64,
    pub bytes: u64,
}

impl Amount {
    pub fn add_file(&mut self, size: u64) {
        self.files += 1;
        self.bytes += size;
    }

    pub fn plus(self, other: Self) -> Self {
        Self { files: self.files.saturating_add(other.files), bytes: self.bytes.saturating_add(other.bytes) }
    }
}

impl From<Totals> for Amount {
    fn from(totals: Totals) -> Self {
        Self { files: totals.files, bytes: totals.bytes() }
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}, {}", words::count(self.files, "file"), words::bytes(self.bytes))
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct SizeByClass([Amount; Class::VARIANTS.len()]);

impl SizeByClass {
    pub fn only(class: Class, amount: Amount) -> Self {
        let mut shares = Self::default();
        shares.0[class as usize] = amount;
        shares
    }

    pub fn add_file(&mut self, class: Class, size: u64) {
        self.0[class as usize].add_file(size);
    }

    pub fn merge(&mut self, other: &Self) {
        for (own, other) in self.0.iter_mut().zip(other.0) {
            *own = own.plus(other);
        }
    }

    pub fn of(&self, class: Class) -> Amount {
        self.0[class as usize]
    }

    pub fn bytes(&self) -> u64 {
        self.0.iter().map(|amount| amount.bytes).fold(0, u64::saturating_add)
    }

    pub fn present(&self) -> impl Iterator<Item = (Class, Amount)> {
        Class::VARIANTS.iter().copied().zip(self.0).filter(|(_, amount)| amount.files > 0)
    }
}
