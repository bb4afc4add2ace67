//! Kernels that look into JSON without building its tree, and that write flat structs as JSON.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use deltaglass_core::Result;

use super::batch::{Text, written};
use super::json_walk::Walk;
use super::texts::to_text;
use super::{Shortcut, from_json, literal_text, shortcut};
use crate::expr::spark::functions::json::{PathStep, parse_path};
use crate::expr::spark::kernel::Call;
use crate::expr::spark::values::Type;
use crate::expr::spark::values::json::{is_natural_number, plain_string, quoted, write_quoted};

pub fn find(name: &str, call: &Call, result: &Type) -> Option<Shortcut> {
    match (name, &call.kinds()[..]) {
        ("get_json_object", _) => along(&literal_text(call, 1)?, |key, wanted| key == wanted),
        (":", [Type::String, _]) => along(&literal_text(call, 1)?, str::eq_ignore_ascii_case),
        ("from_json", [_, _]) if from_json::is_simple(result) => shortcut(from_json::structs),
        ("to_json", [Type::Struct(members)]) => {
            let is_simple = |kind: &Type| matches!(kind, Type::String | Type::Int | Type::Long);
            members.iter().all(|member| is_simple(&member.kind)).then_some(())?;
            write_struct(members.iter().map(|member| (quoted(&member.name) + ":", member.kind.clone())).collect())
        }
        _ => None,
    }
}

fn along(path: &str, is_same: fn(&str, &str) -> bool) -> Option<Shortcut> {
    let path = parse_path(path).filter(|path| !path.iter().any(PathStep::is_each))?;
    to_text(move |text, out| match Walk::new(text, is_same).along(&path)? {
        None => Some(Text::Null),
        Some(word) if is_natural_number(word) || word == "true" || word == "false" => written(word, out),
        Some(other) => written(plain_string(other)?, out),
    })
}

/// Each field comes with the text that starts it.
fn write_struct(members: Vec<(String, Type)>) -> Option<Shortcut> {
    shortcut(move |batch| {
        let structs = batch.column(0)?;
        let fields = members.iter().zip(structs.as_struct().columns());
        let writers = fields.map(|((start, kind), field)| Ok((start, field.nulls(), writer(field, kind)?)));
        let writers = writers.collect::<Result<Vec<_>>>()?;
        batch.texts(|row, out| {
            let mut separator = "";
            out.push('{');
            for (start, _, write) in
                writers.iter().filter(|(_, nulls, _)| nulls.is_none_or(|nulls| nulls.is_valid(row)))
            {
                out.extend([separator, start]);
                write(row, out);
                separator = ",";
            }
            written("}", out)
        })
    })
}

type WriteRow = Box<dyn Fn(usize, &mut String)>;

fn writer(field: &ArrayRef, kind: &Type) -> Result<WriteRow> {
    let texts = cast(field, &DataType::Utf8)?.as_string::<i32>().clone();
    Ok(match kind {
        Type::String => Box::new(move |row, out| write_quoted(texts.value(row), out)),
        _ => Box::new(move |row, out| out.push_str(texts.value(row))),
    })
}
