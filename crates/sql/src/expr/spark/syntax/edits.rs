//! `INSERT`, `UPDATE`, `DELETE` and `MERGE`.

use deltaglass_core::{Error, Result, error};

use super::edit_tree::{
    Action, Assignment, Insert, InsertedColumns, Merge, MergeAction, MergeClause, Statement, Target, Written,
};
use super::tokens::Parser;
use crate::expr::spark::session;

impl Parser {
    pub fn edit(&mut self) -> Result<Statement> {
        let with = self.after("WITH", Self::definitions)?.unwrap_or_default();
        let (target, action) = match self.take_any(&["INSERT", "UPDATE", "DELETE", "MERGE"]) {
            Some("INSERT") => self.insert()?,
            Some("UPDATE") => self.update()?,
            Some("DELETE") => self.delete()?,
            Some(_) => self.merge()?,
            None if with.is_empty() && self.take("CREATE") => self.create()?,
            None if with.is_empty() && self.take("ALTER") => self.alter()?,
            None => return Err(self.not_an_edit()),
        };
        let text = self.text_since(0);
        let is_ended = self.sees(";");
        while self.take(";") {}
        if is_ended && !self.is_at_end(0) {
            return Err(self.here(error!(Invalid, "give exactly one statement, since each has a plan of its own.")));
        }
        Ok(Statement { text, target, action, zone: session::zone(), with })
    }

    fn not_an_edit(&self) -> Error {
        let error = error!(Invalid, "an edit is an INSERT, UPDATE, DELETE, MERGE, CREATE TABLE or ALTER TABLE.");
        let verb = self.peek(0).to_lowercase();
        let hint = match verb.as_str() {
            "select" | "describe" | "show" | "explain" => "Use sql to read.".into(),
            "truncate" => "DELETE FROM, with no condition, empties a table.".into(),
            "vacuum" | "optimize" | "restore" => format!("Use {verb} for that."),
            "drop" => "deltaglass never deletes a table.".into(),
            _ => "Write one such as `UPDATE t SET amount = 0 WHERE id = 7`.".to_owned(),
        };
        self.here(error.with_hint(hint))
    }

    /// Refuses a part of Spark's grammar for statements.
    pub fn unsupported_clause(&self, what: &str) -> Error {
        self.unsupported(what).with_hint("Write the statement without it, or run it in Spark.")
    }

    pub fn target(&mut self) -> Result<Target> {
        let start = self.start();
        let name = self.dotted_name()?;
        let travels = ["@", "VERSION AS OF", "TIMESTAMP AS OF"].iter().any(|words| self.sees(words));
        if travels {
            let error = error!(Invalid, "only the latest version can be changed.", hint = "Leave the version out.");
            return Err(self.here(error));
        }
        Ok(Target { name, alias: None, span: start..self.taken_end() })
    }

    fn aliased_target(&mut self) -> Result<Target> {
        let target = self.target()?;
        let alias = if self.sees("SET") { None } else { self.alias()? };
        Ok(Target { alias, ..target })
    }

    pub fn written(&mut self) -> Result<Written> {
        let start = self.start();
        let expr = self.expression()?;
        Ok(Written { text: self.text_since(start), expr })
    }

    fn assignments(&mut self) -> Result<Vec<Assignment>> {
        self.list(|parser| {
            let path = parser.dotted_name()?;
            parser.expect("=")?;
            Ok(Assignment { path, value: parser.expression()? })
        })
    }

    fn update(&mut self) -> Result<(Target, Action)> {
        let target = self.aliased_target()?;
        self.expect("SET")?;
        let assignments = self.assignments()?;
        Ok((target, Action::Update { assignments, filter: self.after("WHERE", Self::written)? }))
    }

    fn delete(&mut self) -> Result<(Target, Action)> {
        self.expect("FROM")?;
        let target = self.aliased_target()?;
        Ok((target, Action::Delete { filter: self.after("WHERE", Self::written)? }))
    }

    fn insert(&mut self) -> Result<(Target, Action)> {
        self.refuse_schema_evolution()?;
        let Some(mode) = self.take_any(&["INTO", "OVERWRITE"]) else { return Err(self.expected("INTO or OVERWRITE")) };
        self.take("TABLE");
        let target = self.target()?;
        let partition = self.after("PARTITION", |parser| parser.bracketed_list(Self::partition_value))?;
        let lists_columns = self.sees("(") && (self.sees_at(2, ",") || self.sees_at(2, ")"));
        let columns = match lists_columns {
            true => InsertedColumns::Listed(self.bracketed_list(Self::name)?),
            false if self.take("BY NAME") => InsertedColumns::ByName,
            false => InsertedColumns::ByPosition,
        };
        let replaced = if mode == "INTO" { self.after("REPLACE WHERE", Self::written)? } else { None };
        if self.sees("REPLACE") {
            return Err(self.unsupported_clause(&format!("REPLACE {}", self.peek(1).to_uppercase())));
        }
        let overwrites = mode == "OVERWRITE" || replaced.is_some();
        let partition = partition.unwrap_or_default();
        Ok((
            target,
            Action::Insert(Box::new(Insert { overwrites, replaced, partition, columns, query: self.query()? })),
        ))
    }

    fn partition_value(&mut self) -> Result<(String, Option<Written>)> {
        Ok((self.name()?, self.after("=", Self::written)?))
    }

    fn refuse_schema_evolution(&self) -> Result<()> {
        if self.sees("WITH SCHEMA EVOLUTION") {
            let error = self.unsupported("WITH SCHEMA EVOLUTION");
            return Err(error.with_hint("Add the new columns with ALTER TABLE first."));
        }
        Ok(())
    }

    fn merge(&mut self) -> Result<(Target, Action)> {
        self.refuse_schema_evolution()?;
        self.expect("INTO")?;
        let target = self.aliased_target()?;
        self.expect("USING")?;
        let source = self.relation()?;
        self.expect("ON")?;
        let on = self.written()?;
        if !self.sees("WHEN") {
            return Err(self.expected("WHEN MATCHED, or WHEN NOT MATCHED"));
        }
        let matched = self.clauses(&["WHEN MATCHED"], Self::update_or_delete)?;
        let not_matched = self.clauses(&["WHEN NOT MATCHED BY TARGET", "WHEN NOT MATCHED"], Self::merge_insert)?;
        let not_matched_by_source = self.clauses(&["WHEN NOT MATCHED BY SOURCE"], Self::update_or_delete)?;
        if self.sees("WHEN") {
            let error =
                error!(Invalid, "a merge's clauses come in order: MATCHED, NOT MATCHED, NOT MATCHED BY SOURCE.");
            return Err(self.here(error));
        }
        Ok((target, Action::Merge(Box::new(Merge { on, matched, not_matched, not_matched_by_source, source }))))
    }

    /// Parses the clauses of one kind, which any of the `openings` starts.
    fn clauses(
        &mut self,
        openings: &[&'static str],
        action: fn(&mut Self) -> Result<MergeAction>,
    ) -> Result<Vec<MergeClause>> {
        let mut clauses: Vec<MergeClause> = Vec::new();
        let starts_clause = |parser: &Self, opening: &str| {
            let length = opening.split(' ').count();
            parser.sees(opening) && (parser.sees_at(length, "AND") || parser.sees_at(length, "THEN"))
        };
        while let Some(opening) = openings.iter().find(|opening| starts_clause(self, opening)) {
            if clauses.last().is_some_and(|last| last.condition.is_none()) {
                return Err(self.here(error!(Invalid, "only the last {opening} clause may lack a condition.")));
            }
            self.take(opening);
            let condition = self.after("AND", Self::written)?;
            self.expect("THEN")?;
            clauses.push(MergeClause { condition, action: action(self)? });
        }
        Ok(clauses)
    }

    fn update_or_delete(&mut self) -> Result<MergeAction> {
        match self.take_any(&["DELETE", "UPDATE SET *", "UPDATE SET"]) {
            Some("DELETE") => Ok(MergeAction::Delete),
            Some("UPDATE SET *") => Ok(MergeAction::Update(None)),
            Some(_) => Ok(MergeAction::Update(Some(self.assignments()?))),
            None => Err(self.expected("UPDATE SET, or DELETE")),
        }
    }

    fn merge_insert(&mut self) -> Result<MergeAction> {
        self.expect("INSERT")?;
        if self.take("*") {
            return Ok(MergeAction::Insert(None));
        }
        let paths = self.bracketed_list(Self::dotted_name)?;
        self.expect("VALUES")?;
        let values = self.bracketed_list(Self::expression)?;
        if paths.len() != values.len() {
            let (columns, values) = (paths.len(), values.len());
            return Err(self.here(error!(Invalid, "INSERT names {columns} columns, and gives {values} values.")));
        }
        let assignments = paths.into_iter().zip(values).map(|(path, value)| Assignment { path, value });
        Ok(MergeAction::Insert(Some(assignments.collect())))
    }
}
