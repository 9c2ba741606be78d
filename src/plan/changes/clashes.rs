//! Unique indexes other than the key, and the rows that meet on them.

use itertools::Itertools;

use super::{Changes, TREE, closure};
use crate::{
    bind::Field,
    dialect::Can,
    plan::source::S,
    schema::{Index, Kind},
    spec::Mode,
    sql::*,
};

/// The copied columns of a unique index.
pub struct UniqueKey<'a> {
    pub fields: Vec<&'a Field>,
    /// Two NULLs clash as well.
    pub nulls_equal: bool,
}

impl<'a> UniqueKey<'a> {
    pub fn fields(&self) -> impl Iterator<Item = &'a Field> + '_ {
        self.fields.iter().copied()
    }

    pub fn names(&self) -> String {
        self.fields().map(Field::name).join(", ")
    }

    fn values(&self, row: RowId) -> Vec<Expr> {
        row.columns(self.fields().map(Field::name))
    }

    /// The values that several of the rows `S` share.
    pub fn shared_by(&self, rows: Select) -> Select {
        let are_set = self.values(S).into_iter().filter(|_| !self.nulls_equal).map(|value| value.is_not_null());
        rows.filter(are_set).repeated(self.values(S))
    }
}

impl<'a> Changes<'a> {
    /// Unique indexes on which two rows with different keys can clash.
    pub fn other_unique_indexes(self) -> impl Iterator<Item = &'a Index> {
        let key = self.sync.key_names();
        let holds_key =
            move |index: &Index| !key.is_empty() && key.iter().all(|name| index.columns.iter().any(|own| own == name));
        self.sync.table().unique_indexes().filter(move |index| !holds_key(index))
    }

    /// Those of them whose values the source decides.
    pub fn unique_keys(self) -> Vec<UniqueKey<'a>> {
        let key = |index: &Index| {
            Some(UniqueKey { fields: self.sync.fields_named(&index.columns)?, nulls_equal: index.nulls_equal })
        };
        self.other_unique_indexes().filter(|index| !index.partial).filter_map(key).collect()
    }

    /// Whether a unique index remains that rowsync can neither check nor rule out.
    pub fn has_opaque_unique_index(self) -> bool {
        let sync = self.sync;
        let is_numbered = |name: &String| {
            sync.field(name).is_none() && sync.table().column(name).is_some_and(|column| column.numbered)
        };
        self.other_unique_indexes().filter(|index| !index.columns.iter().any(is_numbered)).count()
            > self.unique_keys().len()
    }

    fn same_values(self, unique: &UniqueKey, a: RowId, b: RowId) -> Vec<Expr> {
        let same =
            |(a, b): (Expr, Expr)| if unique.nulls_equal { self.cx.spell.same_key.of([&b, &a]) } else { b.equals(a) };
        let same_instant =
            |field: &Field| self.source.value(field).is_same_instant(&b.column(field.name()), &a.column(field.name()));
        let same_values = unique.values(a).into_iter().zip(unique.values(b)).map(same);
        same_values.chain(unique.fields().filter_map(same_instant)).collect()
    }

    /// The rows `a` and `b` have the same unique values, and not the same key.
    pub fn clash(self, unique: &UniqueKey, a: RowId, b: RowId) -> Vec<Expr> {
        let is_other = (!self.sync.key.is_empty()).then(|| all(self.source.same_key(a, b)).not_true());
        self.same_values(unique, a, b).into_iter().chain(is_other).collect()
    }

    pub fn can_source_repeat(self, unique: &UniqueKey) -> bool {
        !self.source.is_unique_on(unique.fields())
    }

    /// Whether a source row with another key has the unique values of `row`.
    fn is_claimed(self, unique: &UniqueKey, row: RowId) -> Expr {
        let rival = RowId::fresh("s");
        self.source
            .for_lookup(self.offered(rival), rival, unique.fields())
            .filter(self.clash(unique, row, rival))
            .exists()
    }

    /// For `overwrite`: whether a source row claims a unique value of the target's `row`.
    pub(super) fn is_displaced(self, row: RowId) -> Expr {
        any(self.unique_keys().iter().map(|unique| self.is_claimed(unique, row)))
    }

    /// The unique keys on which a written row is bad if it clashes. `append` skips such a row instead.
    pub fn guarded_unique_keys(self) -> Vec<UniqueKey<'a>> {
        let sync = self.sync;
        let is_written = |unique: &UniqueKey| unique.fields().all(|field| field.updated || sync.is_key(field));
        self.unique_keys()
            .into_iter()
            .filter(|unique| is_written(unique) && sync.mode != Mode::Append && !sync.is_sharded())
            .collect()
    }

    /// Holds when the incoming `row` wants a unique value that another row of the target keeps, with that in words.
    pub fn is_taken(self, unique: &UniqueKey, row: RowId) -> (Expr, Expr) {
        let holder = RowId::fresh("u");
        let movable = unique.fields().filter(|field| !self.sync.is_key(field)).collect_vec();
        let gives_way =
            self.removes_rows().then(|| self.is_leaving(holder)).into_iter().chain(self.will_change(holder, &movable));
        let holders = self.target.aliased(holder).rows().filter(self.clash(unique, row, holder));
        let is_taken = holders.filter(gives_way.map(|gives_way| gives_way.not_true())).exists();
        (is_taken, message!["duplicate value: another row keeps ", self.source.show(unique.fields(), row)])
    }

    /// Of source rows that share a value, one that has it already is good.
    fn is_contested(self, unique: &UniqueKey, row: RowId) -> Option<(Expr, Expr)> {
        (self.can_source_repeat(unique) && !self.sync.key.is_empty()).then(|| {
            let own = RowId::fresh("u");
            let stored = self.target.aliased(own).rows().filter(self.source.same_key(row, own));
            let lacks_it = stored.filter(self.same_values(unique, row, own)).not_exists();
            let reason = message!["duplicate value: another source row has ", self.source.show(unique.fields(), row)];
            (all([self.is_claimed(unique, row), lacks_it]), reason)
        })
    }

    fn direct_clashes(self, row: RowId) -> Vec<(Expr, Expr)> {
        let of = |unique: &UniqueKey| [self.is_taken(unique, row)].into_iter().chain(self.is_contested(unique, row));
        self.guarded_unique_keys().iter().flat_map(of).collect()
    }

    /// A rejected row keeps its old value, so a row that wants that is rejected too, and so on down the line.
    fn is_held_by_rejected(self, unique: &UniqueKey, row: RowId) -> Option<(Expr, Expr)> {
        if !self.cx.can(Can::RecursiveQueries) || self.rewriting_ops().is_empty() {
            return None;
        }
        let (bad, holder, next) = (RowId::fresh("e"), RowId::fresh("u"), RowId::fresh("o"));
        let key = self.sync.key_names();
        let faults = self.orphan_reasons(next).into_iter().chain(self.direct_clashes(next));
        let seeds =
            self.offered(next).filter([any(faults.map(|(is_faulty, _)| is_faulty))]).columns(next.columns(&key));
        let holders = Join::inner(self.target.aliased(holder), self.clash(unique, next, holder));
        let rejected = Join::inner(Rows::Common(TREE.into()).aliased(bad), self.source.same_key(holder, bad));
        let line = closure(self.cx, seeds.into(), &key, self.offered(next).join(holders).join(rejected), next);
        let is_rejected = line.rows(bad).filter(self.source.same_key(holder, bad)).exists();
        let held = self.target.aliased(holder).rows().filter(self.clash(unique, row, holder)).filter([is_rejected]);
        Some((
            held.exists(),
            message!["duplicate value: a rejected row keeps ", self.source.show(unique.fields(), row)],
        ))
    }

    /// The ways in which the incoming `row` can clash, when `reject` sets bad rows aside.
    pub(super) fn clash_reasons(self, row: RowId) -> Vec<(Expr, Expr)> {
        let keys = self.guarded_unique_keys();
        self.direct_clashes(row)
            .into_iter()
            .chain(keys.iter().filter_map(|unique| self.is_held_by_rejected(unique, row)))
            .collect()
    }

    /// For `append`: the rows that conflict neither with the target nor with a source row before them.
    pub(super) fn without_conflicts(self, id: RowId) -> Select {
        let (sync, holder, keys) = (self.sync, RowId::fresh("u"), self.unique_keys());
        let held = |conditions: Vec<Expr>| self.target.aliased(holder).rows().filter(conditions);
        let mut rows =
            self.accepted(id).filter(keys.iter().map(|unique| held(self.clash(unique, id, holder)).not_exists()));
        for unique in keys.iter().filter(|unique| self.cx.can(Can::WindowFunctions) && self.can_source_repeat(unique)) {
            let is_known = (!sync.key.is_empty()).then(|| held(self.source.same_key(id, holder)).exists().as_flag());
            let is_ordered = |field: &&Field| {
                sync.is_key(field)
                    || sync.key.is_empty()
                        && !matches!(field.column.kind, Kind::Other | Kind::Collection | Kind::Json | Kind::Lob)
            };
            let order = is_known
                .into_iter()
                .chain(id.columns(sync.fields.iter().filter(is_ordered).map(Field::name)))
                .collect();
            let has_null = (!unique.nulls_equal).then(|| (any(unique.values(id).iter().map(Expr::is_null)), number(1)));
            let turn = case(
                has_null,
                Some(window(
                    call("ROW_NUMBER", []),
                    self.source.partition(unique.fields().zip(unique.values(id))),
                    order,
                )),
            );
            let ranked =
                rows.columns(id.columns(sync.fields.iter().map(Field::name))).column(turn.called("rowsync_turn"));
            rows = ranked.nested(id).filter([id.own("rowsync_turn").equals(1)]);
        }
        rows
    }
}
