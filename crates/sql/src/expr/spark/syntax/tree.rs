//! The syntax tree of a query, before its names and types are known.

use datafusion::common::JoinType;
use deltaglass_core::TextPosition;

use crate::expr::spark::values::{Type, Value};

pub struct Statement {
    pub query: Query,
    pub is_explain: bool,
    pub is_analyze: bool,
}

#[derive(Debug, Clone)]
pub struct Expr {
    pub form: ExprKind,
    pub position: TextPosition,
}

#[derive(Debug, Clone, PartialEq)]
pub enum ExprKind {
    Literal(Value, Type),
    /// A literal that had more than six decimals, and has lost those as in Spark.
    TruncatedTimestamp(Value, Type),
    /// Text in double quotes. Spark reads a string, and most other engines a column's name.
    DoubleQuoted(String),
    /// A column, perhaps after its table and before its fields.
    Name(Vec<String>),
    Field(Box<Expr>, String),
    Star {
        qualifier: Vec<String>,
        except: Vec<Vec<String>>,
    },
    /// A call of a function, or of an operator such as `+`, `in` or `[]`.
    Call(Box<CallExpr>),
    Cast {
        value: Box<Expr>,
        to: Type,
        is_try: bool,
    },
    Lambda {
        parameters: Vec<String>,
        body: Box<Expr>,
    },
    /// `value AS name`, in the arguments of `struct`.
    Named(Box<Expr>, String),
    Subquery(Box<Query>),
    Exists(Box<Query>),
    InSubquery(Box<Expr>, Box<Query>),
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct CallExpr {
    /// The name is in lower case.
    pub name: String,
    pub arguments: Vec<Expr>,
    pub is_distinct: bool,
    pub ignores_nulls: bool,
    pub within_group: Vec<SortKey>,
    pub filter: Option<Expr>,
    pub window: Option<Window>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct SortKey {
    pub value: Expr,
    pub is_ascending: bool,
    pub nulls_first: bool,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Window {
    /// The name refers to a window that the `WINDOW` clause defines.
    pub name: Option<String>,
    pub partition: Vec<Expr>,
    pub order: Vec<SortKey>,
    pub frame: Option<Frame>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Frame {
    pub is_range: bool,
    pub start: Bound,
    pub end: Bound,
}

/// An offset of `None` is unbounded.
#[derive(Debug, Clone, PartialEq)]
pub enum Bound {
    Preceding(Option<Expr>),
    CurrentRow,
    Following(Option<Expr>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Query {
    pub with: Vec<Cte>,
    pub body: QueryBody,
    pub order: Vec<SortKey>,
    pub limit: Option<Expr>,
    pub offset: Option<Expr>,
}

/// One table of a `WITH` clause.
#[derive(Debug, Clone, PartialEq)]
pub struct Cte {
    pub alias: Alias,
    pub query: Query,
    pub is_recursive: bool,
    pub max_levels: Option<usize>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum QueryBody {
    Select(Box<Select>),
    Nested(Box<Query>),
    Set { operator: SetOperator, keeps_duplicates: bool, left: Box<QueryBody>, right: Box<QueryBody> },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SetOperator {
    Union,
    Intersect,
    Except,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Select {
    pub is_distinct: bool,
    pub items: Vec<Item>,
    pub from: Option<Relation>,
    pub filter: Option<Expr>,
    pub grouping: Option<Grouping>,
    pub having: Option<Expr>,
    pub windows: Vec<(String, Window)>,
    pub qualify: Option<Expr>,
    pub pipe: Pipe,
}

/// How a step after `|>` differs from a plain `SELECT`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Pipe {
    #[default]
    No,
    /// The columns keep the names of their tables.
    Passes,
    /// As `Passes`, and the last item takes the place of the column that has its name.
    Replaces,
    /// It only filters, and the next step also sees the columns that `*` leaves out.
    Filters,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Item {
    pub value: Expr,
    /// A generator can take several names.
    pub names: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Grouping {
    All,
    Keys(Vec<Expr>),
    /// Each set lists positions in `keys`.
    Sets {
        keys: Vec<Expr>,
        sets: Vec<Vec<usize>>,
    },
}

#[derive(Debug, Clone)]
pub struct Relation {
    pub source: TableExpr,
    pub alias: Option<Alias>,
    pub position: TextPosition,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Alias {
    pub name: Option<String>,
    pub columns: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum TableExpr {
    Table(Vec<String>),
    TimeTravel {
        table: Vec<String>,
        to: Expr,
        is_version: bool,
    },
    Listing(Listing),
    /// The names and types of a query's columns.
    Description(Box<Query>),
    Query(Box<Query>),
    Values(Vec<Vec<Expr>>),
    Function(Box<CallExpr>),
    Join(Box<Join>),
    LateralView {
        input: Box<Relation>,
        generator: Expr,
        alias: Alias,
        is_outer: bool,
    },
    Pivot(Box<Pivot>),
    Unpivot(Box<Unpivot>),
}

/// The subject of a `SHOW` or a `DESCRIBE`.
#[derive(Debug, Clone, PartialEq)]
pub enum Listing {
    Schemas,
    Tables { pattern: Option<String> },
    Of { table: Vec<String>, topic: ListingTopic },
}

#[derive(Debug, Clone, PartialEq)]
pub enum ListingTopic {
    History,
    Detail,
    Columns { is_extended: bool },
    Column { path: Vec<String> },
    ColumnNames,
    Partitions,
    Properties { key: Option<String> },
}

#[derive(Debug, Clone, PartialEq)]
pub struct Join {
    pub left: Relation,
    pub right: Relation,
    pub kind: JoinType,
    pub condition: JoinCondition,
    /// Whether the right side may read the left side's columns.
    pub is_lateral: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum JoinCondition {
    None,
    On(Expr),
    Using(Vec<String>),
    Natural,
    /// Each left row is paired with the right rows that come first in this order.
    Nearest {
        count: usize,
        order: SortKey,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub struct Pivot {
    pub input: Relation,
    pub aggregates: Vec<Item>,
    pub column: Expr,
    pub values: Vec<Item>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Unpivot {
    pub input: Relation,
    pub value_names: Vec<String>,
    pub label_name: String,
    pub columns: Vec<Item>,
    pub keeps_nulls: bool,
}

/// Where two expressions stand in the text makes no difference.
impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        self.form == other.form
    }
}

impl PartialEq for Relation {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source && self.alias == other.alias
    }
}

impl Expr {
    pub fn int(number: i64, position: TextPosition) -> Self {
        Self { form: ExprKind::Literal(Value::Int(number), Type::Int), position }
    }

    pub fn call(name: &str, arguments: Vec<Expr>, position: TextPosition) -> Self {
        Self {
            form: ExprKind::Call(Box::new(CallExpr { name: name.into(), arguments, ..CallExpr::default() })),
            position,
        }
    }

    pub fn text(text: impl Into<String>, position: TextPosition) -> Self {
        Self { form: ExprKind::Literal(Value::Text(text.into()), Type::String), position }
    }
}

impl Select {
    /// Builds `SELECT * FROM relation`.
    pub fn all_of(relation: Relation) -> Self {
        let star = ExprKind::Star { qualifier: Vec::new(), except: Vec::new() };
        let items = vec![Item { value: Expr { form: star, position: relation.position }, names: Vec::new() }];
        Self { items, from: Some(relation), ..Self::default() }
    }
}

impl Query {
    pub fn of(select: Select) -> Self {
        Self::of_body(QueryBody::Select(Box::new(select)))
    }

    pub fn of_body(body: QueryBody) -> Self {
        Self { with: Vec::new(), body, order: Vec::new(), limit: None, offset: None }
    }
}

impl Relation {
    pub fn of(query: Query, position: TextPosition) -> Self {
        Self { source: TableExpr::Query(Box::new(query)), alias: None, position }
    }
}
