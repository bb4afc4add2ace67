//! The value that is searched for. Text matches anywhere inside a value, in any letter case. Other types must be equal.

use arrow::array::{Array, ArrayRef, AsArray, Scalar, StringArray};
use arrow::buffer::BooleanBuffer;
use arrow::compute::cast;
use arrow::compute::kernels::cmp::eq;
use arrow::datatypes::DataType;
use deltaglass_core::model::{Column, ColumnType};
use deltaglass_core::{Result, bail, error};
use deltaglass_sql::sql_text;
use deltaglass_table::plain::statistics::PREFIX_LENGTH;
use memchr::memmem::Finder;
use percent_encoding::percent_decode_str;
use regex::bytes::{Regex, RegexBuilder};

use crate::rows::strict_cast;

pub struct Needle {
    pub text: String,
    anywhere: Regex,
    /// The text in lower case, if it is ASCII.
    ascii: Option<Finder<'static>>,
    /// The start of a long text, which is all that statistics keep of it.
    start: Regex,
    /// In the log, every value is text. There a number must stand alone, or any size and any time would match.
    in_log: Regex,
}

impl Needle {
    pub fn new(text: &str) -> Result<Self> {
        let text = text.trim();
        if text.is_empty() {
            bail!(Invalid, "there is no value to find.");
        }
        let pattern = |pattern: String| {
            let built = RegexBuilder::new(&pattern).case_insensitive(true).build();
            built.map_err(|_| error!(OverLimit, "the value is too long to search for.", hint = "Give a part of it."))
        };
        let escaped = regex::escape(text);
        let is_number = text.parse::<f64>().is_ok_and(f64::is_finite);
        Ok(Self {
            text: text.into(),
            ascii: text.is_ascii().then(|| Finder::new(&text.to_ascii_lowercase()).into_owned()),
            start: pattern(regex::escape(&text.chars().take(PREFIX_LENGTH).collect::<String>()))?,
            in_log: pattern(if is_number {
                format!(r"(^|[^\w.#]){escaped}[LSYD]?($|[^\w.])")
            } else {
                escaped.clone()
            })?,
            anywhere: pattern(escaped)?,
        })
    }

    fn is_in_value(&self, bytes: &[u8]) -> bool {
        // This is over ten times as quick as a pattern that ignores the letter case.
        match self.ascii.as_ref().filter(|_| bytes.is_ascii()) {
            Some(finder) => finder.find(&bytes.to_ascii_lowercase()).is_some(),
            None => self.anywhere.is_match(bytes),
        }
    }

    pub(super) fn is_in_log_text(&self, text: &str) -> bool {
        self.in_log.is_match(text.as_bytes())
    }

    pub(super) fn is_in_bytes(&self, bytes: &[u8]) -> bool {
        self.in_log.is_match(bytes)
    }

    pub(super) fn is_in_bound(&self, bound: &str) -> bool {
        self.is_in_log_text(bound) || self.text.chars().count() > PREFIX_LENGTH && self.start.is_match(bound.as_bytes())
    }

    /// Only a folder's `name=value` counts, since a file's own name is random.
    pub(super) fn is_in_folders_of(&self, path: &str) -> bool {
        let folders = deltaglass_table::store::folder_of(path).split('/');
        let mut values = folders.filter_map(|folder| Some(folder.split_once('=')?.1));
        values.any(|value| {
            self.is_in_log_text(value) || self.is_in_log_text(&percent_decode_str(value).decode_utf8_lossy())
        })
    }

    /// Returns the value as this type, unless it is none.
    fn as_type(&self, data_type: &DataType) -> Option<ArrayRef> {
        let is_comparable = data_type.is_numeric() || data_type.is_temporal();
        // Arrow would read a number as a count of days or seconds.
        let is_misread = data_type.is_temporal() && !self.text.contains(['-', ':']);
        let text = Some(StringArray::from(vec![&*self.text])).filter(|_| is_comparable && !is_misread)?;
        strict_cast(&text, data_type).ok()
    }

    /// Whether a column that is stored as this type can hold the value.
    pub(super) fn fits(&self, data_type: &DataType) -> bool {
        match data_type {
            DataType::Struct(fields) => fields.iter().any(|field| self.fits(field.data_type())),
            DataType::List(inner) | DataType::Map(inner, _) => self.fits(inner.data_type()),
            DataType::Utf8 | DataType::Binary | DataType::FixedSizeBinary(_) => true,
            other => self.as_type(other).is_some(),
        }
    }

    /// Says for each row whether it holds the value, at any depth.
    pub(super) fn rows_in(&self, values: &ArrayRef) -> Result<BooleanBuffer> {
        let rows = values.len();
        let in_items = |items: &ArrayRef, offsets: &[i32]| -> Result<BooleanBuffer> {
            let found = self.rows_in(items)?;
            let has = |row: usize| (offsets[row]..offsets[row + 1]).any(|item| found.value(item as usize));
            Ok(BooleanBuffer::collect_bool(rows, has))
        };
        let found = match values.data_type() {
            DataType::Struct(_) => {
                let mut fields = values.as_struct().columns().iter();
                fields
                    .try_fold(BooleanBuffer::new_unset(rows), |all, field| self.rows_in(field).map(|own| &all | &own))?
            }
            DataType::List(_) => in_items(values.as_list::<i32>().values(), values.as_list::<i32>().value_offsets())?,
            DataType::Map(..) => {
                let entries: ArrayRef = std::sync::Arc::new(values.as_map().entries().clone());
                in_items(&entries, values.as_map().value_offsets())?
            }
            DataType::Utf8 | DataType::Binary | DataType::BinaryView | DataType::FixedSizeBinary(_) => {
                let bytes = cast(values, &DataType::Binary)?;
                let bytes = bytes.as_binary::<i32>();
                // One pass over all the bytes rules out most batches.
                let may_match = self.is_in_value(bytes.value_data());
                BooleanBuffer::collect_bool(rows, |row| may_match && self.is_in_value(bytes.value(row)))
            }
            other => match self.as_type(other) {
                Some(value) => eq(values, &Scalar::new(value))?.values().clone(),
                None => BooleanBuffer::new_unset(rows),
            },
        };
        Ok(values.logical_nulls().map_or(found.clone(), |nulls| &found & nulls.inner()))
    }

    /// Returns the SQL that is true for the rows that hold the value in this column.
    pub fn condition(&self, column: &Column) -> String {
        let name = sql_text::name(&column.name);
        let contains = |text: &str| format!("contains(lower({text}), {})", sql_text::text(&self.text.to_lowercase()));
        match &column.kind {
            ColumnType::Simple(DataType::Utf8) => contains(&name),
            ColumnType::Simple(number) if number.is_numeric() && self.as_type(number).is_some() => {
                format!("{name} = {}", self.text)
            }
            ColumnType::Simple(time) if time.is_temporal() => format!("{name} = {}", sql_text::text(&self.text)),
            _ => contains(&format!("CAST({name} AS STRING)")),
        }
    }
}
