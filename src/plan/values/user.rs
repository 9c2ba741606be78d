//! The user's SQL as part of the tree.

use crate::{
    bind::{Fragment, Piece},
    sql::{Expr, Node, UserPiece, UserSql, null},
};

fn build(fragment: &Fragment, column: impl Fn(&str) -> Expr, shard: &Expr, reserved: Vec<String>) -> Expr {
    if let Some(name) = fragment.as_column() {
        return column(name);
    }
    let piece = |piece: &Piece| match piece {
        Piece::Text(text) => UserPiece::Text(text.clone()),
        Piece::Column { name, qualified: false } => UserPiece::Value(column(name)),
        Piece::Column { name, qualified: true } => UserPiece::Nested(column(name)),
        Piece::Shard => UserPiece::Nested(shard.clone()),
        Piece::Parameter(name) => UserPiece::Value(Node::Parameter(name.clone()).into()),
    };
    Node::User(UserSql { pieces: fragment.pieces().iter().map(piece).collect(), is_atom: fragment.is_atom, reserved })
        .into()
}

/// For a place where its table stands alone and under its own name, as it would by hand.
pub fn embed(fragment: &Fragment, column: impl Fn(&str) -> Expr, shard: &Expr) -> Expr {
    build(fragment, column, shard, Vec::new())
}

/// For a place among rowsync's aliases, none of which may then be a name that its subqueries use.
pub fn embed_beside_ours(fragment: &Fragment, column: impl Fn(&str) -> Expr) -> Expr {
    let is_nested = |piece: &Piece| matches!(piece, Piece::Column { qualified: true, .. });
    let reserved = if fragment.pieces().iter().any(is_nested) { fragment.words.clone() } else { Vec::new() };
    build(fragment, column, &null(), reserved)
}

/// A query or a statement, which has no table but those that it names.
pub fn embed_plain(fragment: &Fragment) -> Expr {
    embed(fragment, |_| null(), &null())
}
