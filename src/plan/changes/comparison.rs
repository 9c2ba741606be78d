//! The join that finds new and changed rows.

use super::Changes;
use crate::{
    bind::Field,
    dialect::Can,
    plan::{
        Op,
        source::S,
        target::T,
        values::{embed_beside_ours, null_of},
    },
    schema::{Column, Kind},
    spec::Mode,
    sql::*,
};

/// How the two sides of a comparison are joined.
#[derive(Clone, Copy, Default)]
pub struct Tuning {
    /// Hide the key's index, so that the server hashes instead of looking each row up.
    pub hashed: bool,
    /// Read one key range at a time.
    pub ranged: bool,
}

/// The rows `S` that need a change, each beside its row `T`, and the expression for the op.
pub struct Comparison {
    pub rows: Select,
    pub op: Expr,
    /// Holds when the target has no row of this key.
    pub is_new: Expr,
}

impl<'a> Changes<'a> {
    /// The position of the row `S` among the target's shards.
    fn shard(self) -> Option<Expr> {
        Some(embed_beside_ours(self.sync.target.shard_by.as_ref()?, |name| S.column(name)))
    }

    fn is_a_shard(self, position: &Expr) -> Expr {
        let last = number(self.sync.target.tables.len() - 1);
        all([position.between(0, last), position.equals(call("ROUND", [position.clone()]))])
    }

    /// `op`, unless writing it would put the row outside `target.where`.
    fn op_within_scope(self, op: Op) -> Expr {
        let sync = self.sync;
        let Some(scope) = sync.target.scope.as_ref().filter(|_| self.finds(Op::LandsOutside) && self.applies(op))
        else {
            return op.literal();
        };
        let is_insert = op == Op::Insert || sync.mode == Mode::History;
        let tracked = self.target.tracked(if is_insert { Op::Insert } else { op });
        let default = |column: &Column| match column.constant_default().filter(|_| column.default.is_some()) {
            Some(default) => word(format!("({default})")),
            None => null_of(self.cx.dialect, column),
        };
        let written = |name: &str| match (sync.field(name), tracked.iter().find(|item| *item.column.text == *name)) {
            (Some(field), _) if is_insert || op != Op::Update || field.updated => S.column(name),
            (_, Some(item)) => item.value.clone(),
            _ if is_insert => sync.table().column(name).map_or_else(null, default),
            _ => T.column(name),
        };
        case([(embed_beside_ours(scope, written), op.literal())], Some(Op::LandsOutside.literal()))
    }

    /// Whether `same_key_by_hash` is both needed for a hash join, and exact.
    pub(super) fn can_force_hash_join(self) -> bool {
        let hashes = |field: &Field| {
            !self.source.can_match_null(field)
                && self.source.plain_column(field).is_some()
                && !field.column.kind.is_zoned()
                && !matches!(field.column.kind, Kind::Enum(_) | Kind::Set(_) | Kind::Bit | Kind::Year)
        };
        self.cx.can(Can::NeedsHashJoinHint) && self.sync.key_fields().all(hashes)
    }

    /// The server would use an index on part of the key for each row, however few values that has.
    fn has_misleading_index(self) -> bool {
        let key = self.sync.key_names();
        let mut leading = self.sync.table().indexes.iter().filter_map(|index| index.columns.first());
        self.target_leads() && leading.any(|name| key.contains(&name.as_str()))
    }

    /// Key conditions that no index serves.
    pub(super) fn same_key_by_hash(self, outer: RowId, inner: RowId) -> Vec<Expr> {
        let spell = self.cx.spell;
        let same = |field: &Field| {
            let hide = if matches!(field.column.kind, Kind::Int { .. }) {
                &spell.hide_number_index
            } else {
                &spell.hide_index
            };
            hide.of([&inner.column(field.name())]).equals(hide.of([&outer.column(field.name())]))
        };
        self.sync.key_fields().map(same).collect()
    }

    /// A `LEFT JOIN` from the rows `S` to `target` as `T`, and the condition that holds when there is no match.
    pub fn join_target(self, target: Relation) -> (Join, Expr) {
        let sync = self.sync;
        let filled_key = sync.key_fields().find(|field| !self.source.can_match_null(field)).map(|field| &field.column);
        let marker = filled_key.or_else(|| sync.table().columns.iter().find(|column| column.not_null));
        let is_hashed = self.has_misleading_index() && self.can_force_hash_join();
        let same_key = if is_hashed { self.same_key_by_hash(S, T) } else { self.source.same_key(S, T) };
        let on = [same_key, self.target.is_open(T)].concat();
        // Without an index or a hash join, only a stored copy gets an index of its own.
        // The same servers need one to make a constant marker NULL.
        let needs_copy = !self.cx.can(Can::HashJoins) && (marker.is_none() || !self.target.is_indexed())
            || self.has_misleading_index() && !is_hashed;
        match marker {
            Some(marker) if !needs_copy => (Join::left(target, on), self.source.is_absent(T, marker)),
            _ => {
                let rows = target.rows().column(T.star()).column(number(1).called("rowsync_found"));
                (Join::left(Select { is_stored: needs_copy, ..rows }.aliased(T), on), T.own("rowsync_found").is_null())
            }
        }
    }

    /// Compares the offered rows with the target.
    pub fn comparison(self, tuning: Tuning) -> Comparison {
        let rows = self.in_ranges_if(tuning.ranged).offered(S);
        let no_shard = self.shard().map(|position| (self.is_a_shard(&position).not_true(), Op::NoShard.literal()));
        if self.sync.key.is_empty() {
            return Comparison { rows, op: case(no_shard, Some(self.op_within_scope(Op::Insert))), is_new: all([]) };
        }
        let (mut join, is_new) = self.join_target(self.target.aliased(T));
        if tuning.hashed {
            join.on = [self.same_key_by_hash(S, T), self.target.is_open(T)].concat();
        }
        join.on.extend((tuning.ranged && self.splits_both_sides()).then(|| self.target_in_range()));
        let (op, reasons) = self.classify(Vec::from_iter(no_shard), &is_new);
        let looks_up = self.source.noted_keys().is_some() && self.target.is_indexed();
        let rows = if looks_up { self.cx.looking_up(rows, T) } else { rows };
        Comparison { rows: rows.join(join).filter([any(reasons)]), op, is_new }
    }

    /// The op of a pair of rows that differ, and the ways in which they can.
    fn classify(self, mut branches: Vec<(Expr, Expr)>, is_new: &Expr) -> (Expr, Vec<Expr>) {
        let if_found = |op| self.finds(op).then(|| (self.target.is_soft_deleted(T), self.op_within_scope(op)));
        branches.push((is_new.clone(), self.op_within_scope(Op::Insert)));
        if self.finds(Op::HeldOutside) {
            branches.push((all(self.target.in_scope(T)).not_true(), Op::HeldOutside.literal()));
        }
        if let Some(shard) = self.shard().filter(|_| self.finds(Op::Move)) {
            let op = case(if_found(Op::ReviveElsewhere), Some(self.op_within_scope(Op::Move)));
            branches.push((T.own("rowsync_shard").unequals(shard), op));
        }
        branches.extend(if_found(Op::Revive));
        let mut reasons: Vec<_> = branches.iter().map(|(condition, _)| condition.clone()).collect();
        let otherwise = if self.finds(Op::Update) {
            reasons.extend(self.source.differs(S, T));
            Some(self.op_within_scope(Op::Update))
        } else {
            branches.pop().map(|(_, op)| op)
        };
        (case(branches, otherwise), reasons)
    }

    /// Finds inserts, updates and deletes in one pass, where the engine and the sync allow it.
    pub(super) fn full_comparison(self, tuning: Tuning) -> Option<Comparison> {
        let sync = self.sync;
        let reads_all = sync.watermark.is_none() && sync.narrowing_capture().is_none();
        let reads_both_whole = sync.deletes_missing() && reads_all && sync.reject.is_none() && !sync.is_sharded();
        let is_joinable =
            sync.key_fields().all(|field| field.column.not_null) && (self.splits_both_sides() || !tuning.ranged);
        let key = sync.key_fields().next().filter(|_| self.cx.can(Can::FullJoin) && reads_both_whole && is_joinable)?;
        let side = |rows: Select, id: RowId| match rows.from.clone() {
            Some(relation) if rows.conditions.is_empty() => relation,
            _ => rows.column(id.star()).aliased(id),
        };
        let source = side(self.in_ranges_if(tuning.ranged).offered(S), S);
        let in_range = tuning.ranged.then(|| self.target_in_range());
        let target = side(self.target.aliased(T).rows().filter(self.target.is_open(T)).filter(in_range), T);
        let (is_gone, is_new) = (self.source.is_absent(S, &key.column), self.source.is_absent(T, &key.column));
        let (op, mut reasons) = self.classify(vec![(is_gone.clone(), Op::Delete.literal())], &is_new);
        let may_leave = [self.target.in_scope(T), self.target.is_live(T)].concat();
        if !may_leave.is_empty() {
            let is_changed = all([S.column(key.name()).is_not_null(), any(reasons.split_off(1))]);
            reasons = vec![all([is_gone].into_iter().chain(may_leave)), is_changed];
        }
        let join = Join { kind: JoinKind::Full, relation: target, on: self.source.same_key(S, T) };
        Some(Comparison { rows: source.rows().join(join).filter([any(reasons)]), op, is_new })
    }

    /// The columns of the work table that only a sharded target has, with their values.
    pub(super) fn shard_columns(self) -> Vec<Assignment> {
        let Some(shard) = self.shard() else { return Vec::new() };
        let position = Assignment::own("rowsync_shard", case([(self.is_a_shard(&shard), shard)], None));
        let former = (!self.sync.key.is_empty()).then(|| Assignment::own("rowsync_from", T.own("rowsync_shard")));
        let carried = self.carried_columns().map(|column| Assignment::new(&column.name, T.column(&column.name)));
        [position].into_iter().chain(former).chain(carried).collect()
    }

    /// What a row takes along to another shard, though the source does not supply it.
    pub fn carried_columns(self) -> impl Iterator<Item = &'a Column> {
        let is_carried =
            move |column: &&Column| !column.generated && !column.numbered && self.sync.field(&column.name).is_none();
        self.sync.table().columns.iter().filter(move |column| self.finds(Op::Move) && is_carried(column))
    }
}
