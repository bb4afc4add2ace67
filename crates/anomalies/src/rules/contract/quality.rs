//! Turns one `quality` check of a data contract into a rule in SQL.

use deltaglass_core::model::{FieldPath, Schema};
use deltaglass_core::{Result, bail, error};
use deltaglass_sql::sql_text;
use itertools::Itertools;
use serde::Deserialize;

use super::sql_of;

/// Every value is read as text, so that `007` and `NO` stay as they were written.
type Values = Vec<Option<String>>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Quality {
    #[serde(rename = "type")]
    kind: Option<String>,
    /// Version 3.0 of the standard calls this `rule`, and has the arguments beside it.
    #[serde(alias = "rule")]
    metric: Option<String>,
    arguments: Option<Arguments>,
    valid_values: Option<Values>,
    pattern: Option<String>,
    query: Option<String>,
    unit: Option<String>,
    must_be: Option<String>,
    must_not_be: Option<String>,
    must_be_greater_than: Option<String>,
    must_be_greater_or_equal_to: Option<String>,
    must_be_less_than: Option<String>,
    must_be_less_or_equal_to: Option<String>,
    must_be_between: Option<[String; 2]>,
    must_not_be_between: Option<[String; 2]>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Arguments {
    missing_values: Option<Values>,
    valid_values: Option<Values>,
    pattern: Option<String>,
    properties: Option<Vec<String>>,
}

pub enum Check {
    Rule(String),
    /// The cause is the end of a sentence.
    LeftOut(String),
}

enum Metric {
    /// The metric counts the rows that fail this condition.
    RowsUnless(String),
    Aggregate(String),
}

impl Quality {
    /// `field` is `None` for a check of the whole table.
    pub fn check(&self, field: Option<&FieldPath>, schema: &Schema) -> Result<Check> {
        let metric = match (self.kind.as_deref(), &self.metric, &self.query) {
            (Some("sql") | None, None, Some(query)) | (Some("sql"), _, Some(query)) => {
                return self.of_query(query, field);
            }
            (Some("sql"), ..) => bail!(Invalid, "a check of type `sql` has no `query`."),
            (Some("library") | None, Some(metric), _) => metric,
            (Some("library"), ..) => bail!(Invalid, "a check of type `library` has no `metric`."),
            (kind, ..) => {
                return Ok(Check::LeftOut(format!("a check of type `{}` cannot be run.", kind.unwrap_or("text"))));
            }
        };
        let Some(counted) = self.metric(metric, field, schema)? else {
            return Ok(Check::LeftOut(format!("the metric `{metric}` is not in the standard's library.")));
        };
        // In version 3.0, this rule needs no operator.
        let allows_none =
            self.must_be.as_deref() == Some("0") || metric == "validValues" && self.comparison("").is_err();
        let measure = match counted {
            Metric::RowsUnless(condition) if allows_none => return Ok(Check::Rule(condition)),
            Metric::RowsUnless(condition) => format!("count_if(NOT ({condition}))"),
            Metric::Aggregate(measure) => measure,
        };
        let measure = match self.unit.as_deref() {
            None | Some("rows") => measure,
            Some("percent") => format!("100 * ({measure}) / nullif(count(*), 0)"),
            Some(unit) => bail!(Invalid, "the unit `{unit}` is not known.", hint = "Write `rows` or `percent`."),
        };
        Ok(Check::Rule(self.comparison(&measure)?))
    }

    fn of_query(&self, query: &str, field: Option<&FieldPath>) -> Result<Check> {
        let column = field.map(sql_of);
        let mut query = query.to_owned();
        for (name, value) in [
            ("object", Some("t")),
            ("table", Some("t")),
            ("property", column.as_deref()),
            ("column", column.as_deref()),
        ] {
            if let Some(value) = value {
                query = query.replace(&format!("${{{name}}}"), value).replace(&format!("{{{name}}}"), value);
            }
        }
        let query = sql_text::bare(&query);
        let comparison = self.comparison("value")?;
        Ok(Check::Rule(format!("SELECT {comparison} FROM ({}) AS answer(value)", query.trim_end_matches(';'))))
    }

    fn metric(&self, metric: &str, field: Option<&FieldPath>, schema: &Schema) -> Result<Option<Metric>> {
        let arguments = self.arguments.as_ref();
        let own =
            || field.ok_or_else(|| error!(Invalid, "`{metric}` needs a column.", hint = "Put it under a property."));
        Ok(Some(match metric {
            "rowCount" => Metric::Aggregate("count(*)".into()),
            "nullValues" => Metric::RowsUnless(format!("{} IS NOT NULL", sql_of(own()?))),
            "missingValues" => {
                let usual = vec![None, Some(String::new())];
                let missing = arguments.and_then(|arguments| arguments.missing_values.as_ref()).unwrap_or(&usual);
                let nulls =
                    missing.contains(&None).then(|| own().map(|field| format!("{} IS NOT NULL", sql_of(field))));
                let others = among(own()?, missing).map(|condition| format!("NOT {condition}"));
                Metric::RowsUnless(nulls.transpose()?.into_iter().chain(others).reduce(both).unwrap_or("true".into()))
            }
            "invalidValues" | "validValues" => {
                let field = own()?;
                let valid =
                    arguments.and_then(|arguments| arguments.valid_values.as_ref()).or(self.valid_values.as_ref());
                let pattern = arguments.and_then(|arguments| arguments.pattern.as_ref()).or(self.pattern.as_ref());
                let listed = valid.map(|valid| among(field, valid).unwrap_or(format!("{} IS NULL", sql_of(field))));
                let matching = pattern.map(|pattern| format!("{} RLIKE {}", sql_of(field), sql_text::text(pattern)));
                let condition = listed.into_iter().chain(matching).reduce(both);
                Metric::RowsUnless(
                    condition.ok_or_else(|| error!(Invalid, "`{metric}` has no `validValues` or `pattern`."))?,
                )
            }
            "duplicateValues" | "duplicateCount" => {
                let names = match arguments.and_then(|arguments| arguments.properties.as_ref()) {
                    Some(names) => {
                        names.iter().map(|name| Ok(sql_of(&FieldPath::parse(name, schema)?))).collect::<Result<_>>()?
                    }
                    None => vec![sql_of(own()?)],
                };
                let filled = names.iter().map(|name| format!("{name} IS NOT NULL")).join(" AND ");
                Metric::Aggregate(format!("count_if({filled}) - count(DISTINCT {})", names.join(", ")))
            }
            _ => return Ok(None),
        }))
    }

    fn comparison(&self, measure: &str) -> Result<String> {
        let operators = [
            ("=", &self.must_be),
            ("<>", &self.must_not_be),
            (">", &self.must_be_greater_than),
            (">=", &self.must_be_greater_or_equal_to),
            ("<", &self.must_be_less_than),
            ("<=", &self.must_be_less_or_equal_to),
        ];
        let mut parts = Vec::new();
        for (operator, bound) in operators {
            if let Some(bound) = bound {
                parts.push(format!("{measure} {operator} {}", literal(bound)?));
            }
        }
        // The standard says that a range leaves out both its ends.
        if let Some([low, high]) = &self.must_be_between {
            parts.push(format!("{measure} > {} AND {measure} < {}", literal(low)?, literal(high)?));
        }
        if let Some([low, high]) = &self.must_not_be_between {
            parts.push(format!("({measure} <= {} OR {measure} >= {})", literal(low)?, literal(high)?));
        }
        parts.into_iter().reduce(both).ok_or_else(|| {
            error!(
                Invalid,
                "the check has no operator.",
                hint = "Add one, such as `mustBe: 0` or `mustBeLessThan: 10`."
            )
        })
    }
}

fn both(first: String, second: String) -> String {
    format!("{first} AND {second}")
}

fn is_number(text: &str) -> bool {
    text.parse::<f64>().is_ok_and(f64::is_finite)
}

fn literal(text: &str) -> Result<&str> {
    if is_number(text) || ["true", "false"].contains(&&*text.to_lowercase()) {
        return Ok(text);
    }
    bail!(
        Invalid,
        "`{text}` is not a number.",
        hint = "Write it like 1000 or 0.5, and a percentage with `unit: percent`."
    )
}

/// Returns a condition for the listed values, leaving out null and any that the column cannot hold.
fn among(field: &FieldPath, values: &Values) -> Option<String> {
    let is_numeric = field.leaf().kind.arrow().is_numeric();
    let literal = |value: &String| match is_numeric {
        true => is_number(value).then(|| value.clone()),
        false => Some(sql_text::text(value)),
    };
    let list = values.iter().flatten().filter_map(literal).join(", ");
    let name = sql_of(field);
    let is_text = field.leaf().kind.arrow().is_string();
    let compared = if is_numeric || is_text { name } else { format!("CAST({name} AS STRING)") };
    (!list.is_empty()).then(|| format!("{compared} IN ({list})"))
}
