//! What each form of `ALTER TABLE` does to a draft, and how Spark names it in the log.

use deltaglass_core::model::Zone;
use deltaglass_core::model::definition::{CONSTRAINTS, constraint_name};
use deltaglass_core::model::field_keys::{COMMENT, DECLARED_TYPE, DEFAULT, GENERATION, IDENTITY_STEP, TYPE_CHANGES};
use deltaglass_core::model::same_name;
use deltaglass_core::model::schema::{ColumnMapping, unknown_name};
use deltaglass_core::{ErrorKind, Result, bail};
use deltaglass_query::rows::Filter;
use deltaglass_sql::expr::spark::edit_tree::{Alteration, FieldChange, FieldPosition, NewColumn};
use deltaglass_sql::sql_text;
use itertools::Itertools;
use serde_json::{Value, json};

use super::{Draft, fields};
use crate::write::CommitInfo;

const MAPPING_ADVICE: &str = "First run ALTER TABLE … SET TBLPROPERTIES ('delta.columnMapping.mode' = 'name').";

impl Draft {
    pub fn alter(&mut self, alteration: &Alteration) -> Result<CommitInfo> {
        let (operation, parameters) = match alteration {
            Alteration::AddColumns(columns) => {
                let added: Vec<Value> = columns.iter().map(|column| self.add_column(column)).try_collect()?;
                ("ADD COLUMNS", json!({ "columns": added }))
            }
            Alteration::DropColumns { paths, if_exists } => {
                paths.iter().try_for_each(|path| self.drop_column(path, *if_exists))?;
                ("DROP COLUMNS", json!({ "columns": paths.iter().map(|path| path.join(".")).collect_vec() }))
            }
            Alteration::RenameColumn { path, to } => {
                let renamed = self.rename_column(path, to)?;
                ("RENAME COLUMN", json!({ "oldColumnPath": path.join("."), "newColumnPath": renamed.join(".") }))
            }
            Alteration::ChangeColumn { path, change } => ("CHANGE COLUMN", self.change_column(path, change)?),
            Alteration::AddConstraint { name, condition } => {
                self.add_constraint(name, condition)?;
                ("ADD CONSTRAINT", json!({ "name": name, "expr": condition }))
            }
            Alteration::DropConstraint { name, if_exists } => {
                let condition = self.drop_constraint(name, *if_exists)?;
                ("DROP CONSTRAINT", json!({ "name": name, "existed": condition.is_some(), "expr": condition }))
            }
            Alteration::SetProperties(properties) => {
                ("SET TBLPROPERTIES", json!({ "properties": self.set_properties(properties)? }))
            }
            Alteration::UnsetProperties { keys, if_exists } => {
                keys.iter().try_for_each(|key| self.unset_property(key, *if_exists))?;
                ("UNSET TBLPROPERTIES", json!({ "properties": keys, "ifExists": if_exists }))
            }
        };
        Ok(CommitInfo { operation, parameters, metrics: json!({}) })
    }

    /// Returns the fields beside the one at `path`, and its position among them.
    fn find(&mut self, path: &[String]) -> Result<(&mut Vec<Value>, usize)> {
        let (parent, name) = path.split_at(path.len().saturating_sub(1));
        let siblings = fields::children(&mut self.fields, parent)?;
        let at = fields::position(siblings, &name.concat())?;
        Ok((siblings, at))
    }

    fn require_mapping(&self, verb: &str) -> Result<()> {
        if self.definition()?.schema()?.mapping == ColumnMapping::None {
            bail!(Invalid, "only a table with column mapping can {verb} a column.", hint = "{MAPPING_ADVICE}");
        }
        Ok(())
    }

    fn add_column(&mut self, NewColumn { parent, field, position }: &NewColumn) -> Result<Value> {
        let mut field = field.clone();
        let name = [&parent[..], &[fields::name(&field).to_owned()]].concat().join(".");
        let has = |key: &&str| !field["metadata"][key].is_null();
        if field["nullable"] == false || [DEFAULT, GENERATION, IDENTITY_STEP].iter().any(has) {
            bail!(
                Invalid,
                "{name} is null in today's rows, so it cannot be added as NOT NULL, generated or with a default.",
                hint = "Add it plainly, fill it with UPDATE, and then use ALTER COLUMN."
            );
        }
        fields::declare_lengths(&mut field);
        if !parent.is_empty() && !field["metadata"][DECLARED_TYPE].is_null() {
            self.leave_to_spark("add a char or varchar inside a struct");
        }
        let logged = json!({ "column": logged_field(&name, &field), "position": position.as_ref().map(position_text) });
        let siblings = fields::children(&mut self.fields, parent)?;
        let at = position.as_ref().map_or(Ok(siblings.len()), |position| place_among(siblings, position))?;
        siblings.insert(at, field);
        Ok(logged)
    }

    fn drop_column(&mut self, path: &[String], if_exists: bool) -> Result<()> {
        self.require_mapping("drop")?;
        match self.find(path) {
            Ok((siblings, at)) => drop(siblings.remove(at)),
            Err(error) if if_exists && error.kind == ErrorKind::Invalid => return Ok(()),
            Err(error) => return Err(error),
        }
        self.follow_in_statistics(path, None)
    }

    /// Returns the new path.
    fn rename_column(&mut self, path: &[String], to: &str) -> Result<Vec<String>> {
        self.require_mapping("rename")?;
        let (siblings, at) = self.find(path)?;
        siblings[at]["name"] = to.into();
        for column in self.partition_columns.iter_mut().filter(|column| path.len() == 1 && same_name(column, &path[0]))
        {
            *column = to.into();
        }
        let renamed = [&path[..path.len() - 1], &[to.to_owned()]].concat();
        self.follow_in_statistics(path, Some(&renamed))?;
        Ok(renamed)
    }

    fn change_column(&mut self, path: &[String], change: &FieldChange) -> Result<Value> {
        let name = path.join(".");
        let may_widen = self.definition()?.is_on("delta.enableTypeWidening");
        let is_partition = path.len() == 1 && self.partition_columns.iter().any(|own| same_name(own, &path[0]));
        let (siblings, mut at) = self.find(path)?;
        let field = &mut siblings[at];
        let mut position = None;
        match change {
            FieldChange::Comment(text) => fields::annotate(field, COMMENT, Some(text.as_str().into())),
            FieldChange::Nullable(is_nullable) => field["nullable"] = (*is_nullable).into(),
            FieldChange::Default(_) if path.len() > 1 => bail!(Invalid, "only a whole column can have a default."),
            FieldChange::Default(text) => fields::annotate(field, DEFAULT, text.as_deref().map(Value::from)),
            FieldChange::Type(kind) => retype(field, kind, may_widen, &name)?,
            FieldChange::Position(wanted) => {
                let field = siblings.remove(at);
                at = place_among(siblings, wanted)?;
                siblings.insert(at, field);
                position = Some(position_text(wanted));
            }
        }
        let logged = json!({ "column": logged_field(&name, &siblings[at]), "position": position });
        if is_partition && matches!(change, FieldChange::Type(kind) if kind == "timestamp_ntz") {
            self.leave_to_spark("turn a partition column's dates into timestamps");
        }
        Ok(logged)
    }

    fn constraint_key(&self, name: &str) -> Option<String> {
        self.properties.keys().find(|key| constraint_name(key).is_some_and(|own| same_name(own, name))).cloned()
    }

    fn add_constraint(&mut self, name: &str, condition: &str) -> Result<()> {
        if self.constraint_key(name).is_some() {
            bail!(
                Invalid,
                "the table already has a constraint {name}.",
                hint = "Drop it first, or choose another name."
            );
        }
        // Unlike a condition from the log, one that is typed may not have a column's name in double quotes.
        let filter = Filter::parse(condition, &*self.definition()?.readable_schema()?, Zone::UTC)?;
        if filter.expression.is_volatile() || sql_text::reads_the_clock(condition) {
            bail!(Invalid, "a constraint must give the same answer for a row each time, and this one would not.");
        }
        self.properties.insert(format!("{CONSTRAINTS}{}", name.to_lowercase()), condition.into());
        Ok(())
    }

    /// Returns the constraint's condition, if it existed.
    fn drop_constraint(&mut self, name: &str, if_exists: bool) -> Result<Option<String>> {
        match self.constraint_key(name) {
            Some(key) => Ok(self.properties.remove(&key)),
            None if if_exists => Ok(None),
            None => {
                Err(unknown_name("constraint", name, self.properties.keys().filter_map(|key| constraint_name(key))))
            }
        }
    }
}

fn place_among(siblings: &[Value], position: &FieldPosition) -> Result<usize> {
    match position {
        FieldPosition::First => Ok(0),
        FieldPosition::After(name) => Ok(fields::position(siblings, name)? + 1),
    }
}

fn position_text(position: &FieldPosition) -> String {
    match position {
        FieldPosition::First => "FIRST".into(),
        FieldPosition::After(name) => format!("AFTER {name}"),
    }
}

fn logged_field(name: &str, field: &Value) -> Value {
    let kind = field["type"].get("type").unwrap_or(&field["type"]);
    json!({ "name": name, "type": kind, "nullable": field["nullable"], "metadata": field["metadata"] })
}

/// Only a type that holds every value of the old one needs no rewrite.
fn retype(field: &mut Value, wanted: &Value, may_widen: bool, name: &str) -> Result<()> {
    let own = field["metadata"].get(DECLARED_TYPE).unwrap_or(&field["type"]).clone();
    if own == *wanted {
        return Ok(());
    }
    let (Some(from), Some(to)) = (own.as_str(), wanted.as_str()) else {
        bail!(Invalid, "the type of {name} cannot be changed as a whole.", hint = "Change its fields one by one.");
    };
    let lengths = [from, to].map(|kind| kind.split_once("char(")?.1.strip_suffix(')')?.parse::<u32>().ok());
    if lengths[0].is_some() && (to == "string" || (to.starts_with("varchar") && lengths[1] >= lengths[0])) {
        fields::annotate(field, DECLARED_TYPE, lengths[1].map(|_| to.into()));
        return Ok(());
    }
    if !widens(from, to) {
        bail!(
            Invalid,
            "{name} cannot change from {from} to {to}, since a type can only be widened.",
            hint = "Add a column of the new type, and fill it with UPDATE."
        );
    }
    if !may_widen {
        bail!(
            Invalid,
            "the table does not allow {name} to be widened.",
            hint = "First run ALTER TABLE … SET TBLPROPERTIES ('delta.enableTypeWidening' = 'true')."
        );
    }
    let mut changes = field["metadata"][TYPE_CHANGES].as_array().cloned().unwrap_or_default();
    changes.push(json!({ "fromType": from, "toType": to }));
    fields::annotate(field, TYPE_CHANGES, Some(changes.into()));
    field["type"] = wanted.clone();
    Ok(())
}

/// The changes that the protocol allows.
fn widens(from: &str, to: &str) -> bool {
    const INTEGERS: [&str; 4] = ["byte", "short", "integer", "long"];
    let rank = |kind: &str| INTEGERS.iter().position(|own| *own == kind);
    // This gives the digits before and after the point.
    let digits = |kind: &str| match kind {
        "byte" | "short" | "integer" => Some((10, 0)),
        "long" => Some((20, 0)),
        _ => {
            let (precision, scale) = kind.strip_prefix("decimal(")?.strip_suffix(')')?.split_once(',')?;
            let [precision, scale] = [precision, scale].map(|number| number.trim().parse::<i32>().ok());
            Some((precision? - scale?, scale?))
        }
    };
    match (from, to) {
        ("float" | "byte" | "short" | "integer", "double") | ("date", "timestamp_ntz") => true,
        _ if rank(to).is_some() => rank(from).is_some() && rank(from) < rank(to),
        _ => digits(from).zip(digits(to)).is_some_and(|(own, wide)| own.0 <= wide.0 && own.1 <= wide.1),
    }
}
