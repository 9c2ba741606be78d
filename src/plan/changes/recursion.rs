//! Recursive queries, for chains of rows.

use crate::{dialect::Can, plan::Context, sql::*};

/// What a recursive query calls the rows that it has found so far.
pub const TREE: &str = "rowsync_tree";

/// The rows of `TREE`, given its columns and its two halves.
pub fn recursive(columns: Vec<Name>, query: Query, distinct: bool) -> Query {
    let id = RowId::fresh("r");
    let body = Select { distinct, ..Rows::Common(TREE.into()).aliased(id).rows().column(id.star()) };
    Query::With {
        is_recursive: true,
        tables: vec![CommonTable { name: TREE.into(), columns, query }],
        body: body.into(),
    }
}

/// The rows of `seeds`, and all rows `found` that `next` leads to from `TREE`.
pub fn closure(cx: &Context, seeds: Query, columns: &[&str], next: Select, found: RowId) -> Query {
    let seed = RowId::fresh("seed");
    let first = seeds.clone().rows(seed).column(seed.star());
    let next = next.columns(found.columns(columns));
    let tree = if cx.can(Can::RecursiveUnion) {
        Query::union([first, next])
    } else {
        // Only through a seed can a chain come back to itself.
        let is_seed = columns.iter().map(|name| cx.spell.same_key.of([&seed.column(name), &found.column(name)]));
        Query::union_all([first, next.filter([seeds.rows(seed).filter(is_seed).not_exists()])])
    };
    recursive(Name::all(columns), tree, true)
}
