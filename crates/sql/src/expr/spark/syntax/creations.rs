//! `CREATE TABLE`.

use std::collections::BTreeMap;

use deltaglass_core::{Result, error};

use super::edit_tree::{Action, Create, Target};
use super::tokens::Parser;

impl Parser {
    pub fn create(&mut self) -> Result<(Target, Action)> {
        let or_replace = self.take("OR REPLACE");
        self.take("EXTERNAL");
        if !self.take("TABLE") {
            return Err(self.unsupported_clause(&format!("CREATE {}", self.peek(0).to_uppercase())));
        }
        let mut create = Create { or_replace, if_not_exists: self.take("IF NOT EXISTS"), ..Create::default() };
        let target = self.target()?;
        if let Some(copy) = ["LIKE", "SHALLOW CLONE", "DEEP CLONE", "CLONE"].iter().find(|words| self.sees(words)) {
            return Err(self.unsupported(copy).with_hint("Write CREATE TABLE … AS SELECT * FROM the other table."));
        }
        if self.sees("(") && !self.sees_at(1, "SELECT") {
            create.fields = self.bracketed_list(Self::table_field)?;
        }
        create.missing_format_at = (!self.sees("USING")).then(|| self.taken_end());
        if self.take("USING") && !self.take("DELTA") {
            return Err(self.here(error!(Unsupported, "only Delta tables can be made.", hint = "Write USING delta.")));
        }
        while self.table_clause(&mut create)? {}
        if self.take("AS") || !(self.is_at_end(0) || self.sees(";")) {
            create.query = Some(self.query()?);
        }
        if create.fields.is_empty() == create.query.is_none() {
            return Err(self.here(error!(Invalid, "a new table takes either a list of columns, or AS and a query.")));
        }
        Ok((target, Action::Create(Box::new(create))))
    }

    fn table_field(&mut self) -> Result<serde_json::Value> {
        if self.sees("PRIMARY KEY") || self.sees("CHECK (") || (self.sees("CONSTRAINT") && self.sees_at(2, "CHECK")) {
            let error = self.unsupported("a constraint inside CREATE TABLE");
            return Err(error.with_hint("Add a CHECK with ALTER TABLE … ADD CONSTRAINT afterwards."));
        }
        let name = self.name()?;
        self.field(&name)
    }

    /// Returns whether there was a clause.
    fn table_clause(&mut self, create: &mut Create) -> Result<bool> {
        match self.take_any(&["PARTITIONED BY", "CLUSTER BY", "COMMENT", "LOCATION", "TBLPROPERTIES"]) {
            Some("PARTITIONED BY") => {
                create.partition_by = self.bracketed_list(|parser| parser.partition_column(&mut create.fields))?
            }
            Some("CLUSTER BY") => create.cluster_by = self.bracketed_list(Self::dotted_name)?,
            Some("COMMENT") => create.comment = Some(self.string()?),
            Some("LOCATION") => create.location = Some(self.string()?),
            Some(_) => create.properties = self.properties()?,
            None if self.sees("OPTIONS") || self.sees("CLUSTERED") => {
                return Err(self.unsupported_clause(&self.peek(0).to_uppercase()));
            }
            None => return Ok(false),
        }
        Ok(true)
    }

    /// A partition column that has a type is one more column of the table.
    fn partition_column(&mut self, fields: &mut Vec<serde_json::Value>) -> Result<String> {
        let name = self.name()?;
        if self.sees("(") {
            let error = self.unsupported("a partition by a function");
            return Err(error.with_hint("Partition by a generated column."));
        }
        if self.sees_name(0) {
            fields.push(self.field(&name)?);
        }
        Ok(name)
    }

    pub fn property_key(&mut self) -> Result<String> {
        if self.sees_string(0) { self.string() } else { Ok(self.dotted_name()?.join(".")) }
    }

    pub fn properties(&mut self) -> Result<BTreeMap<String, String>> {
        let mut properties = BTreeMap::new();
        self.bracketed_list(|parser| {
            let key = parser.property_key()?;
            parser.take("=");
            let value = match parser.take_any(&["true", "false"]) {
                Some(truth) => truth.to_owned(),
                None if parser.peek(0).parse::<f64>().is_ok_and(f64::is_finite) => parser.advance(),
                None => parser.string()?,
            };
            match properties.insert(key.clone(), value) {
                Some(_) => Err(parser.here(error!(Invalid, "the property {key} is given twice."))),
                None => Ok(()),
            }
        })?;
        Ok(properties)
    }
}
