//! Gives a statement's names for local tables a meaning on the cluster. Every other name is left to Spark.

use std::ops::Range;
use std::sync::Arc;

use deltaglass_core::model::same_name;
use deltaglass_core::{ErrorKind, Progress, Result, Version, bail};
use deltaglass_query::sql::{QueryScope, TableResolver, take_version};
use deltaglass_sql::expr::spark::edit_tree::{Action, Statement};
use deltaglass_sql::sql_text::references::{Reference, TableUse, references};
use deltaglass_sql::sql_text::{self, quoted_name};
use deltaglass_table::unity::CatalogName;
use deltaglass_table::{Snapshot, Store, Table};

use crate::{spark_name, spark_name_of};

#[derive(Clone, Default)]
pub struct Bound {
    pub text: String,
    /// Statements that choose the catalog, and make a temporary view of each plain name. A `WITH` then hides one as it
    /// should.
    pub set_up: Vec<String>,
    /// The tables that Spark must be checked to know by the same id.
    pub tables: Vec<Arc<Table>>,
}

pub fn bind(text: &str, scope: &QueryScope, progress: &Progress) -> Result<Bound> {
    bind_around(text, 0..0, scope, progress)
}

/// Binds a statement that changes the table in `store`.
pub fn bind_edit(statement: &Statement, store: &Store, scope: &QueryScope, progress: &Progress) -> Result<Bound> {
    let Statement { target, action, .. } = statement;
    let mut text = statement.text.clone();
    let mut name = spark_name_of(store);
    match action {
        Action::Create(create) => {
            create.missing_format_at.into_iter().for_each(|at| text.insert_str(at, " USING delta"))
        }
        Action::Insert(_) | Action::Alter(_) => {}
        _ if target.alias.is_some() => {}
        _ => name += &format!(" AS {}", sql_text::name(target.name.last().map_or("t", String::as_str))),
    }
    text.replace_range(target.span.clone(), &name);
    bind_around(&text, target.span.start..target.span.start + name.len(), scope, progress)
}

/// Leaves the name in the `bound` span as it is.
fn bind_around(text: &str, bound_span: Range<usize>, scope: &QueryScope, progress: &Progress) -> Result<Bound> {
    let mut finder = TableResolver::new(scope, progress);
    let mut bound = Bound { text: text.to_owned(), ..Bound::default() };
    if let Some(folder) = scope.catalog_folder().filter(|folder| !folder.parts().is_empty()) {
        // Databricks takes a lone name after `USE` for a schema.
        let verb = if folder.parts().len() == 1 { "SET CATALOG" } else { "USE" };
        bound.set_up.push(format!("{verb} {}", sql_text::dotted_name(folder.parts())));
    }
    // Replacing from the end keeps the earlier spans valid.
    for mut reference in references(text).into_iter().rev().filter(|found| !bound_span.contains(&found.span.start)) {
        let version = take_version(&mut reference.parts);
        if let Some((name, at)) = scope.unopened.as_ref().filter(|(name, _)| means(&reference.parts, name)) {
            require_describable(&reference, at.is_none())?;
            bound.refer(&reference, version, &sql_text::dotted_name(name.parts()), *at);
            continue;
        }
        let Some(snapshot) = find(&reference.parts, scope, &mut finder)? else { continue };
        require_describable(&reference, snapshot.commit_index == snapshot.table.last_index())?;
        bound.refer(&reference, version, &spark_name(&snapshot.table), Some(snapshot.version()));
        bound.require(&snapshot);
    }
    Ok(bound)
}

fn require_describable(reference: &Reference, is_latest: bool) -> Result<()> {
    if reference.used == (TableUse::Listing { is_history: false }) && !is_latest {
        bail!(Invalid, "Spark describes only the latest version.", hint = "Select that one, or run this here.");
    }
    Ok(())
}

/// Whether a query's name is `t`, or leads to this table from its schema.
fn means(parts: &[String], table: &CatalogName) -> bool {
    let named = table.parent().and_then(|schema| schema.resolve(parts));
    same_name(&parts.join("."), "t") || named.is_some_and(|name| name.to_lowercase() == table.to_lowercase())
}

/// Returns `None` for a name that Spark should look up itself.
fn find(parts: &[String], scope: &QueryScope, finder: &mut TableResolver<'_>) -> Result<Option<Snapshot>> {
    let is_path = matches!(parts, [format, _] if same_name(format, "delta"));
    if let Some(folder) = scope.catalog_folder().filter(|_| scope.open_called(&parts.join(".")).is_none()) {
        // The cluster knows the catalog's other tables by the same names, and its views too.
        let named = folder.resolve(parts).map(|name| name.to_lowercase());
        let open = scope.open.as_ref().filter(|(table, _)| {
            named.is_some() && table.store.catalog_name().map(|name| name.to_lowercase()) == named
        });
        return open.map(|(table, commit_index)| table.snapshot(*commit_index)).transpose();
    }
    match finder.find(parts, false) {
        Ok((table, commit_index)) => table.snapshot(commit_index).map(Some),
        Err(error) if is_path || error.kind == ErrorKind::Invalid => Ok(None),
        Err(error) => Err(error),
    }
}

impl Bound {
    /// `version` is from `orders@v12`, and `selected` is what a plain name means. Spark knows the table as `name`.
    fn refer(&mut self, reference: &Reference, version: Option<Version>, name: &str, selected: Option<Version>) {
        let travel = version.or(selected).map_or(String::new(), |version| format!(" VERSION AS OF {version}"));
        let rows = format!("{name}{travel}");
        let last = reference.parts.last().map_or("", String::as_str);
        let alias = |is_needed: bool| if is_needed { format!(" AS {}", quoted_name(last)) } else { String::new() };
        let span = reference.span.clone();
        match (&reference.used, version) {
            (TableUse::Rows { .. }, None) if reference.parts.len() == 1 => self.add_view(last, &rows),
            (TableUse::Rows { needs_alias }, _) => self.text.replace_range(span, &(rows + &alias(*needs_alias))),
            (TableUse::TimeTravel { end, needs_alias }, _) => {
                self.text.insert_str(*end, &alias(*needs_alias));
                self.text.replace_range(span, name);
            }
            (TableUse::Listing { .. }, _) => self.text.replace_range(span, name),
            (TableUse::Changes, _) => self.text.replace_range(span, &sql_text::text(name)),
        }
    }

    fn add_view(&mut self, name: &str, rows: &str) {
        let view =
            format!("CREATE OR REPLACE TEMPORARY VIEW {} AS SELECT * FROM {rows}", quoted_name(&name.to_lowercase()));
        if !self.set_up.contains(&view) {
            self.set_up.push(view);
        }
    }

    fn require(&mut self, snapshot: &Snapshot) {
        if self.tables.iter().all(|known| known.root() != snapshot.table.root()) {
            self.tables.push(snapshot.table.clone());
        }
    }
}
