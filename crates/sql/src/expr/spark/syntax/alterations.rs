//! `ALTER TABLE`, for columns, constraints and properties.

use deltaglass_core::Result;

use super::edit_tree::{Action, Alteration, FieldChange, FieldPosition, NewColumn, Target};
use super::tokens::Parser;

impl Parser {
    pub fn alter(&mut self) -> Result<(Target, Action)> {
        self.expect("TABLE")?;
        Ok((self.target()?, Action::Alter(self.alteration()?)))
    }

    fn alteration(&mut self) -> Result<Alteration> {
        if self.take_any(&["ADD COLUMNS", "ADD COLUMN"]).is_some() {
            return Ok(Alteration::AddColumns(self.list_in_optional_brackets(Self::new_column)?));
        }
        if self.take_any(&["DROP COLUMNS", "DROP COLUMN"]).is_some() {
            let if_exists = self.take("IF EXISTS");
            return Ok(Alteration::DropColumns {
                paths: self.list_in_optional_brackets(Self::dotted_name)?,
                if_exists,
            });
        }
        if self.take("RENAME COLUMN") {
            let path = self.dotted_name()?;
            self.expect("TO")?;
            return Ok(Alteration::RenameColumn { path, to: self.name()? });
        }
        if self.take_any(&["ALTER", "CHANGE"]).is_some() {
            self.take("COLUMN");
            return Ok(Alteration::ChangeColumn { path: self.dotted_name()?, change: self.field_change()? });
        }
        if self.take("ADD CONSTRAINT") {
            let name = self.name()?;
            self.expect("CHECK")?;
            return Ok(Alteration::AddConstraint { name, condition: self.bracketed(Self::written)?.text });
        }
        if self.take("DROP CONSTRAINT") {
            let if_exists = self.take("IF EXISTS");
            return Ok(Alteration::DropConstraint { name: self.name()?, if_exists });
        }
        if self.take("SET TBLPROPERTIES") {
            return Ok(Alteration::SetProperties(self.properties()?));
        }
        if self.take("UNSET TBLPROPERTIES") {
            let if_exists = self.take("IF EXISTS");
            return Ok(Alteration::UnsetProperties { keys: self.bracketed_list(Self::property_key)?, if_exists });
        }
        let others = ["RENAME TO", "DROP FEATURE", "CLUSTER BY", "REPLACE COLUMNS", "SET LOCATION"];
        Err(match others.iter().find(|words| self.sees(words)) {
            Some(words) => self.unsupported(&format!("ALTER TABLE … {words}")).with_hint("Run it in Spark."),
            None => self.expected("ADD, DROP, RENAME or ALTER COLUMN, ADD or DROP CONSTRAINT, or SET TBLPROPERTIES"),
        })
    }

    fn list_in_optional_brackets<T>(&mut self, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if self.sees("(") { self.bracketed_list(item) } else { self.list(item) }
    }

    fn new_column(&mut self) -> Result<NewColumn> {
        let mut parent = self.dotted_name()?;
        let name = parent.pop().unwrap_or_default();
        Ok(NewColumn { parent, field: self.field(&name)?, position: self.field_position()? })
    }

    fn field_position(&mut self) -> Result<Option<FieldPosition>> {
        if self.take("FIRST") {
            return Ok(Some(FieldPosition::First));
        }
        Ok(self.after("AFTER", Self::name)?.map(FieldPosition::After))
    }

    fn field_change(&mut self) -> Result<FieldChange> {
        if let Some(position) = self.field_position()? {
            return Ok(FieldChange::Position(position));
        }
        let changes = ["TYPE", "COMMENT", "SET NOT NULL", "DROP NOT NULL", "SET DEFAULT", "DROP DEFAULT"];
        Ok(match self.take_any(&changes) {
            Some("TYPE") => FieldChange::Type(self.logged_type()?),
            Some("COMMENT") => FieldChange::Comment(self.string()?),
            Some("SET NOT NULL") => FieldChange::Nullable(false),
            Some("DROP NOT NULL") => FieldChange::Nullable(true),
            Some("SET DEFAULT") => FieldChange::Default(Some(self.default_value()?)),
            Some(_) => FieldChange::Default(None),
            None if self.sees("SYNC IDENTITY") => {
                return Err(self.unsupported("SYNC IDENTITY").with_hint("Run it in Spark."));
            }
            None => return Err(self.expected("TYPE, COMMENT, FIRST, AFTER, or SET or DROP with NOT NULL or DEFAULT")),
        })
    }
}
