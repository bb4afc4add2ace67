//! The types that Spark infers for JSON, and for the variants that are parsed from it.

use deltaglass_core::{Result, bail};
use itertools::Itertools;

use super::Library;
use super::aggregates::Aggregation;
use super::format_options::FormatOptions;
use crate::expr::spark::kernel::Call;
use crate::expr::spark::term::Term;
use crate::expr::spark::values::json::{Grammar, Json, Shape};
use crate::expr::spark::values::{Member, Type, decimals, variants};

pub fn add(library: &mut Library) {
    library.build("schema_of_json(string, any?)", schema_of_json);
    library.define("schema_of_variant<json>(string) string", |row| of_variants([row[0].text()]));
    library.aggregate("schema_of_variant_agg<json>(string)", |call| {
        let texts = Aggregation { is_distinct: true, ..call.clone() }.collected(&call.args[0])?;
        Ok(Call::new(&call.name, vec![texts])
            .rows(Type::String, |row| of_variants(row[0].items().iter().map(|own| own.text()))))
    });
    library.build("schema_of_variant|schema_of_variant_agg(any)", |call| {
        bail!(
            Unsupported,
            "{} is supported only directly on parse_json(…), since a variant is held as JSON here.",
            call.name,
            hint = "parse_json(to_json(…)) gives the types that JSON has."
        )
    });
}

fn schema_of_json(call: Call) -> Result<Term> {
    let options = FormatOptions::of(&call, 1, &["primitivesAsString"])?;
    let text = call.constant(0)?;
    let Some(json) = Json::parse(text.text(), Grammar::Rows) else {
        bail!(Invalid, "schema_of_json takes valid JSON.")
    };
    let mut kind = inferred(&json);
    if options.flag("primitivesAsString", false)? {
        kind = kind.replaced(|kind| (!kind.is_nested()).then_some(Type::String));
    }
    let empty = Type::Struct(Vec::new());
    let kind = match &kind {
        Type::Struct(_) => settled(&kind).unwrap_or(empty),
        Type::Array(element) if matches!(**element, Type::Struct(_)) => Type::array(settled(element).unwrap_or(empty)),
        _ => settled(&kind).unwrap_or(Type::String),
    };
    Term::literal(sql_name(&kind, "STRUCT"), Type::String)
}

pub fn inferred(json: &Json<'_>) -> Type {
    let of_leaf = |json: &Json<'_>| match &json.shape {
        Shape::Text(text) if text.is_empty() => Type::Null,
        Shape::Number if !json.is_integer() => Type::Double,
        _ => variants::leaf_type(json),
    };
    of_tree(json, of_leaf, &Type::String)
}

fn of_variants<'a>(texts: impl IntoIterator<Item = &'a str>) -> Result<String> {
    let mut kind = Type::Null;
    for text in texts {
        variants::of_json(text)?;
        kind = merged(kind, of_tree(&variants::read(text)?, variants::leaf_type, &Type::Variant), &Type::Variant);
    }
    Ok(sql_name(&kind, "OBJECT"))
}

/// `mixed` is the type of values that have none in common.
fn of_tree(json: &Json<'_>, of_leaf: fn(&Json<'_>) -> Type, mixed: &Type) -> Type {
    match &json.shape {
        Shape::Array(items) => {
            Type::array(items.iter().fold(Type::Null, |kind, item| merged(kind, of_tree(item, of_leaf, mixed), mixed)))
        }
        Shape::Object(members) => {
            let members = members.iter().map(|(key, item)| Member::new(key.as_ref(), of_tree(item, of_leaf, mixed)));
            struct_of(members.collect(), mixed)
        }
        _ => of_leaf(json),
    }
}

/// Sorts the fields by name, and merges those of one name.
fn struct_of(mut members: Vec<Member>, mixed: &Type) -> Type {
    members.sort_by(|left, right| left.name.encode_utf16().cmp(right.name.encode_utf16()));
    let mut fields: Vec<Member> = Vec::new();
    for Member { name, kind } in members {
        let earlier = fields.pop_if(|last| last.name == name).map_or(Type::Null, |last| last.kind);
        fields.push(Member::new(name, merged(earlier, kind, mixed)));
    }
    Type::Struct(fields)
}

pub fn merged(left: Type, right: Type, mixed: &Type) -> Type {
    match (left, right) {
        (left, right) if left == right => left,
        (Type::Null, other) | (other, Type::Null) => other,
        (Type::Struct(own), Type::Struct(others)) => struct_of([own, others].concat(), mixed),
        (Type::Array(own), Type::Array(other)) => Type::array(merged(*own, *other, mixed)),
        (left, right) if left.is_numeric() && right.is_numeric() => {
            let is_exact =
                |wide: &Type| decimals::scale_of(wide) == decimals::scale_of(&left).max(decimals::scale_of(&right));
            decimals::wider(&left, &right).filter(is_exact).unwrap_or(Type::Double)
        }
        _ => mixed.clone(),
    }
}

/// Makes strings of the values that were always null, and leaves out the structs that have no fields.
pub fn settled(kind: &Type) -> Option<Type> {
    Some(match kind {
        Type::Null => Type::String,
        Type::Array(element) => Type::array(settled(element)?),
        Type::Struct(members) => {
            let kept = members.iter().filter(|own| !own.name.is_empty());
            let kept = kept.filter_map(|own| Some(Member::new(&own.name, settled(&own.kind)?))).collect_vec();
            (!kept.is_empty()).then_some(Type::Struct(kept))?
        }
        other => other.clone(),
    })
}

/// Writes a type as it stands in SQL, with `keyword` for a struct.
pub fn sql_name(kind: &Type, keyword: &str) -> String {
    match kind {
        Type::Array(element) => format!("ARRAY<{}>", sql_name(element, keyword)),
        Type::Struct(members) => {
            let field = |Member { name, kind }: &Member| {
                let is_word = name.starts_with(|first: char| !first.is_ascii_digit())
                    && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
                let name = if is_word { name.clone() } else { crate::sql_text::quoted_name(name) };
                format!("{name}: {}", sql_name(kind, keyword))
            };
            format!("{keyword}<{}>", members.iter().map(field).join(", "))
        }
        other => other.to_string().to_uppercase(),
    }
}
