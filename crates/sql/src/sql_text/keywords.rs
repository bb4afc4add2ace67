//! The words that give a query its shape. Spark's own list would also take `name`, `id` and `status`.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Keyword {
    /// The keyword starts a query, or the name of a `LATERAL VIEW`.
    Query,
    /// The keyword starts a clause that follows `FROM`.
    Clause,
    /// The keyword belongs to a `FROM` clause.
    From,
    Other,
}

/// The commonest words come first, since the editor offers them in this order.
const KEYWORDS: [(Keyword, &str); 9] = [
    (Keyword::Query, "SELECT"),
    (Keyword::From, "FROM JOIN ON USING LEFT RIGHT INNER FULL CROSS"),
    (Keyword::Clause, "WHERE GROUP ORDER LIMIT HAVING UNION"),
    (
        Keyword::Other,
        "AND OR NOT AS BY OUTER DISTINCT ALL ANY IN IS NULL TRUE FALSE LIKE ILIKE RLIKE BETWEEN EXISTS CASE WHEN THEN \
         ELSE END CAST DESC ASC NULLS OVER PARTITION FILTER ROWS RANGE UNBOUNDED PRECEDING FOLLOWING INTERVAL DIV OF",
    ),
    (Keyword::Query, "WITH VALUES VIEW"),
    (Keyword::Other, "EXPLAIN ANALYZE DESCRIBE HISTORY DETAIL EXTENDED SHOW TABLE TABLES PARTITIONS TBLPROPERTIES"),
    (Keyword::Other, "INSERT UPDATE DELETE MERGE CREATE ALTER SET MATCHED"),
    (Keyword::Clause, "INTERSECT EXCEPT MINUS OFFSET WINDOW QUALIFY SORT CLUSTER DISTRIBUTE"),
    (Keyword::From, "SEMI ANTI NATURAL LATERAL PIVOT UNPIVOT TABLESAMPLE FOR INTO"),
];

impl Keyword {
    pub fn of(word: &str) -> Option<Self> {
        let has_word = |words: &str| words.split(' ').any(|keyword| keyword.eq_ignore_ascii_case(word));
        KEYWORDS.iter().find(|(_, words)| has_word(words)).map(|(kind, _)| *kind)
    }
}

pub fn is_keyword(word: &str) -> bool {
    Keyword::of(word).is_some()
}

pub fn keywords() -> impl Iterator<Item = &'static str> {
    KEYWORDS.iter().flat_map(|(_, words)| words.split(' '))
}
