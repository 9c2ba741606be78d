//! The change set: each row that differs, with its op. Guards, counts and writes all read it,
//! from the work table once that is filled, and else from the query that would fill it.

use itertools::Itertools;

use super::{Op, sync::Sync};
use crate::{
    bind::Field,
    dialect::Can,
    emit::{Join, Select, all_of, any_of, case},
    schema::Kind,
    spec::Mode,
};

/// How the two sides of a comparison meet.
#[derive(Clone, Copy, Default)]
pub struct Tuning {
    /// Hide the key's index, so that the server hashes instead of looking each row up.
    pub hashed: bool,
    /// Leave holes for a key range.
    pub ranged: bool,
}

/// `FROM s LEFT JOIN t WHERE` the row needs a change, and the expression for its op.
pub struct Comparison {
    pub rows: Select,
    pub op: String,
    /// Holds when the target has no row of this key.
    pub is_new: String,
}

impl Sync<'_> {
    /// The position of the row `s` among the target's shards.
    fn shard_of(&self) -> Option<String> {
        Some(self.job.target.shard_by.as_ref()?.print(|name, _| self.sql.column("s", name), None))
    }

    fn has_shard(&self) -> Option<String> {
        let shard = self.shard_of()?;
        Some(format!("{shard} BETWEEN 0 AND {} AND {shard} = ROUND({shard})", self.job.target.tables.len() - 1))
    }

    /// Whether every column in `target.where` has a value that is known before the row is written.
    pub fn can_foresee_scope(&self) -> bool {
        self.job.target.scope.iter().flat_map(|scope| scope.columns()).all(|name| {
            self.job.field(name).is_some()
                || self
                    .job
                    .table()
                    .column(name)
                    .is_some_and(|column| !column.generated && !column.numbered && column.kind != Kind::Unknown)
        })
    }

    /// `op`, unless writing it would put the row outside `target.where`.
    fn op_within_scope(&self, op: Op) -> String {
        let Some(scope) = self.job.target.scope.as_ref().filter(|_| self.finds(Op::LandsOutside) && self.applies(op))
        else {
            return op.literal();
        };
        let is_insert = op == Op::Insert || self.job.mode == Mode::History;
        let tracked = self.tracked(if is_insert { Op::Insert } else { op });
        let value = |name: &str| match (self.job.field(name), tracked.iter().find(|(column, _)| column.name == name)) {
            (Some(field), _) if is_insert || op != Op::Update || field.updated => self.sql.column("s", name),
            (_, Some((_, value))) => value.clone(),
            _ if is_insert => self
                .job
                .table()
                .column(name)
                .map(|column| {
                    column
                        .default
                        .as_ref()
                        .and_then(|default| default.sql())
                        .map_or(self.null_of(column), |default| format!("({default})"))
                })
                .unwrap_or_default(),
            _ => self.sql.column("t", name),
        };
        case(&[(scope.print(|name, _| value(name), None), op.literal())], Some(&Op::LandsOutside.literal()))
    }

    /// The key conditions of a join, tuned.
    fn meeting(&self, tuning: Tuning, outer: &str, inner: &str) -> Vec<String> {
        let hide = |field: &Field, alias| {
            let spelling =
                if matches!(field.column.kind, Kind::Int { .. }) { "hide_number_index" } else { "hide_index" };
            self.sql.spell(spelling, &[&self.sql.column(alias, field.name())])
        };
        let keys = self.job.key_fields().zip(self.same_key(outer, inner)).map(|(field, plain)| match tuning.hashed {
            true => format!("{} = {}", hide(field, inner), hide(field, outer)),
            false => plain,
        });
        keys.collect()
    }

    /// Compares the offered rows with the target.
    pub fn comparison(&self, tuning: Tuning) -> Comparison {
        let rows = self.with_source_range(tuning.ranged, || self.offered("s", &[]));
        let no_shard = self.has_shard().map(|valid| (self.not_true(&[valid]), Op::NoShard.literal()));
        if self.job.key.is_empty() {
            return Comparison {
                rows,
                op: case(&Vec::from_iter(no_shard), Some(&self.op_within_scope(Op::Insert))),
                is_new: self.sql.spell("always", &[]),
            };
        }
        let (mut join, is_new) = self.join_target(self.target("t"));
        join.on = [self.meeting(tuning, "s", "t"), self.is_open("t")].concat();
        join.on.extend((tuning.ranged && self.splits_both_sides()).then(|| self.target_range()));
        let (op, reasons) = self.classify(Vec::from_iter(no_shard), &is_new);
        Comparison { rows: rows.join(join).filter([any_of(&reasons)]), op, is_new }
    }

    /// The op of a pair of rows that differ, and the ways in which they can.
    fn classify(&self, mut branches: Vec<(String, String)>, is_new: &str) -> (String, Vec<String>) {
        branches.push((is_new.to_owned(), self.op_within_scope(Op::Insert)));
        branches.extend(
            self.finds(Op::HeldOutside).then(|| (self.not_true(&self.in_scope("t")), Op::HeldOutside.literal())),
        );
        if let Some(shard) = self.shard_of().filter(|_| self.finds(Op::Move)) {
            let returns = self.finds(Op::Return).then(|| (self.is_dead("t"), self.op_within_scope(Op::Return)));
            branches.push((
                format!("t.rowsync_shard <> {shard}"),
                case(&Vec::from_iter(returns), Some(&self.op_within_scope(Op::Move))),
            ));
        }
        branches.extend(self.finds(Op::Revive).then(|| (self.is_dead("t"), self.op_within_scope(Op::Revive))));
        let mut reasons: Vec<_> = branches.iter().map(|(condition, _)| condition.clone()).collect();
        let otherwise = match self.finds(Op::Update) {
            true => {
                reasons.extend(self.differs("s", "t"));
                self.op_within_scope(Op::Update)
            }
            false => branches.pop().expect("there is a branch for inserts").1,
        };
        (case(&branches, Some(&otherwise)), reasons)
    }

    /// Finds inserts, updates and deletes in one pass, where the engine and the sync allow it.
    pub fn full_comparison(&self, tuning: Tuning) -> Option<Comparison> {
        let (sql, job) = (self.sql, self.job);
        let offered = self.with_source_range(tuning.ranged, || self.offered("s", &[]));
        let is_simple = job.deletes_missing()
            && job.watermark.is_none()
            && job.reject.is_none()
            && !job.is_sharded()
            && (self.splits_both_sides() || !tuning.ranged);
        if !(self.can(Can::FullJoin)
            && is_simple
            && !job.key.is_empty()
            && job.key_fields().all(|field| field.column.not_null))
        {
            return None;
        }
        let side = |rows: Select, alias: &str| match rows {
            rows if rows.conditions.is_empty() => rows.from,
            rows => sql.derived(&sql.select(&rows.column(format!("{alias}.*"))), alias),
        };
        let range = tuning.ranged.then(|| self.target_range());
        let target = side(Select::from(self.target("t")).filter(self.is_open("t")).filter(range), "t");
        let [is_gone, is_new] = ["s", "t"].map(|alias| format!("{} IS NULL", sql.column(alias, job.key_names()[0])));
        let (op, mut reasons) = self.classify(vec![(is_gone.clone(), Op::Delete.literal())], &is_new);
        let leaves = [self.in_scope("t"), self.is_live("t")].concat();
        let condition = match leaves.is_empty() {
            true => any_of(&reasons),
            false => {
                reasons.remove(0);
                any_of(&[
                    all_of(&[vec![is_gone], leaves].concat()),
                    all_of(&[format!("{} IS NOT NULL", sql.column("s", job.key_names()[0])), any_of(&reasons)]),
                ])
            }
        };
        let join = Join { keyword: "FULL JOIN", ..Join::inner(target, self.same_key("s", "t")) };
        Some(Comparison { rows: Select::from(side(offered, "s")).join(join).filter([condition]), op, is_new })
    }

    /// The columns of the work table that only a sharded target has, with their values.
    pub fn shard_columns(&self) -> Vec<(String, String)> {
        let Some(shard) = self.shard_of() else { return Vec::new() };
        let position = case(&Vec::from_iter(self.has_shard().map(|valid| (valid, shard))), None);
        let carried = self
            .carried_columns()
            .into_iter()
            .map(|column| (self.sql.name(&column.name), self.sql.column("t", &column.name)));
        let former = (!self.job.key.is_empty()).then(|| ("rowsync_from".into(), "t.rowsync_shard".into()));
        [("rowsync_shard".into(), position)].into_iter().chain(former).chain(carried).collect()
    }

    /// What a row takes along to another shard, though the source does not supply it.
    pub fn carried_columns(&self) -> Vec<&crate::schema::Column> {
        let columns = self.job.table().columns.iter().filter(|_| self.finds(Op::Move));
        columns
            .filter(|column| !column.generated && !column.numbered && self.job.field(&column.name).is_none())
            .collect()
    }

    /// The rows `s` of a change feed that ask for a delete.
    pub fn requested_deletes(&self) -> Select {
        self.accepted("s", &[]).filter(["s.rowsync_deletes = 1".into()])
    }

    /// Those rows, each with the target row `t` that it names.
    pub fn rows_asked_to_go(&self) -> Select {
        self.for_joining(self.requested_deletes()).join(Join::inner(self.target("t"), self.same_key("s", "t")))
    }

    /// Conditions on the source, which hold when the target row `alias` is to be deleted.
    fn source_drops(&self, alias: &str) -> Vec<String> {
        let (sql, job) = (self.sql, self.job);
        let lacks_key = || sql.not_exists(Select::from(self.source_keys("s")).filter(self.same_key(alias, "s")));
        match job.mode {
            _ if job.key.is_empty() => Vec::new(),
            Mode::Changes => {
                let deletes = self.requested_deletes();
                vec![sql.exists(self.for_lookup(deletes, "s", job.key_fields()).filter(self.same_key(alias, "s")))]
            }
            Mode::Overwrite => vec![self.is_displaced(alias), lacks_key()],
            _ => self.refresh_is_due().into_iter().chain([lacks_key()]).collect(),
        }
    }

    /// The target rows `t` that are to be deleted, found from the tables themselves.
    pub fn missing_rows(&self, tuning: Tuning) -> Select {
        let rows = self.current_rows().filter(tuning.ranged.then(|| self.target_range()));
        let job = self.job;
        match job.key_fields().find(|field| !self.can_match_null(field)) {
            _ if job.mode == Mode::Changes => self.rows_asked_to_go().filter(self.is_current("t")),
            Some(marker) if job.mode != Mode::Overwrite && (tuning.hashed || tuning.ranged) => {
                let keys = self.with_source_range(tuning.ranged && self.splits_both_sides(), || self.source_keys("s"));
                let join = Join::left(keys, self.meeting(tuning, "t", "s"));
                rows.join(join)
                    .filter(self.refresh_is_due())
                    .filter([format!("{} IS NULL", self.sql.column("s", marker.name()))])
            }
            _ => rows.filter(self.source_drops("t")),
        }
    }

    pub fn is_not_kept(&self, alias: &str) -> Option<String> {
        self.kept.get().map(|kept| {
            self.sql.not_exists(Select::from(self.sql.aliased(kept, "k")).filter(self.same_key(alias, "k")))
        })
    }

    /// The rows of the work table that have one of `ops`.
    pub fn staged_rows(&self, alias: &str, ops: &[Op]) -> Option<Select> {
        Some(Select::from(self.sql.aliased(self.work.get()?, alias)).filter([self.has_op(alias, ops)]))
    }

    /// Conditions that hold when the target row `alias` is about to be deleted.
    pub fn is_leaving(&self, alias: &str) -> Vec<String> {
        let listed = match self.staged_rows("w", &[Op::Delete]).filter(|_| !self.job.key.is_empty()) {
            Some(rows) => vec![self.sql.exists(rows.filter(self.same_key(alias, "w")))],
            None => self.source_drops(alias),
        };
        let conditions: Vec<_> =
            self.is_current(alias).into_iter().chain(listed).chain(self.is_not_kept(alias)).collect();
        if conditions.is_empty() { vec![self.sql.spell("always", &[])] } else { conditions }
    }

    /// The same rows as `t`, for a statement that starts from them.
    pub fn leaving_rows(&self) -> Select {
        let rows = match self.staged_rows("s", &[Op::Delete]).filter(|_| !self.job.key.is_empty()) {
            Some(rows) => {
                rows.join(Join::inner(self.target("t"), self.same_key("s", "t"))).filter(self.is_current("t"))
            }
            None => self.missing_rows(Tuning::default()),
        };
        rows.filter(self.is_not_kept("t"))
    }

    /// What picks the leaving rows in an UPDATE or DELETE of `t`: a relation `s`, if any, and conditions.
    pub fn leaving_writes(&self, ops: &[Op]) -> (Option<String>, Vec<String>) {
        let (sql, job) = (self.sql, self.job);
        let rows = match self.staged_rows("s", ops).filter(|_| !job.key.is_empty()) {
            // A key may have returned to the source since the scan. With an index, looking again costs little.
            Some(rows)
                if self.looks_for_missing()
                    && self.is_source_indexed_on(job.key_fields())
                    && !job.is_sharded()
                    && !job.reads.iter().any(|table| job.writes_to(table)) =>
            {
                rows.filter([sql.not_exists(Select::from(self.source_keys("n")).filter(self.same_key("t", "n")))])
            }
            Some(rows) => rows,
            None if job.mode == Mode::Changes => self.for_joining(self.requested_deletes()),
            None => Select::default().filter(self.source_drops("t")),
        };
        let conditions = rows.conditions.into_iter().chain(self.is_current("t")).chain(self.is_not_kept("t")).collect();
        (Some(rows.from).filter(|from| !from.is_empty()), conditions)
    }

    /// The rows `alias` that may be written: those of the work table with one of `ops`, or else all that are offered.
    pub fn incoming(&self, alias: &str, ops: &[Op]) -> Select {
        self.staged_rows(alias, ops).unwrap_or_else(|| self.offered(alias, &[]))
    }

    /// `incoming`, for looking up by key.
    pub fn incoming_by_key(&self, alias: &str, ops: &[Op]) -> Select {
        self.staged_rows(alias, ops)
            .unwrap_or_else(|| self.for_lookup(self.offered(alias, &[]), alias, self.job.key_fields()))
    }

    /// The fields and the op of each new or changed row.
    pub fn changed_query(&self, comparison: &Comparison) -> Select {
        let fields = self.sql.columns("s", self.job.fields.iter().map(Field::name));
        comparison.rows.clone().column(format!("{} AS rowsync_op", comparison.op)).columns(fields)
    }

    /// Exactly the rows `s` that have one of `ops`.
    pub fn changed(&self, ops: &[Op]) -> Select {
        self.staged_rows("s", ops).unwrap_or_else(|| {
            let query = self.sql.select(&self.changed_query(&self.comparison(Tuning::default())));
            Select::from(self.sql.derived(&query, "s")).filter([self.has_op("s", ops)])
        })
    }

    /// A query for the number of rows with `op`.
    pub fn count_of(&self, op: Op) -> Select {
        let rows = match (op, self.staged_rows("s", &[op])) {
            (Op::Kept, _) => Select::from(self.sql.aliased(self.kept.get().expect("counted only once known"), "k"))
                .join(Join::inner(self.target("t"), self.same_key("k", "t")))
                .filter(self.is_current("t")),
            (Op::Offered, _) => self.accepted("s", &[]),
            (Op::Rejected, _) => {
                self.rejected(super::source::Detail::Reason).expect("counted only if rows can be rejected").0
            }
            (Op::Delete, None) => self.missing_rows(Tuning::default()),
            (Op::Delete, _) if self.job.key.is_empty() => self.current_rows(),
            (_, Some(rows)) => rows,
            (_, None) => self.changed(&[op]),
        };
        rows.column("COUNT(*) AS n")
    }

    /// A query whose `n` is the signed sum of counts.
    pub fn sum_of(&self, counted: &[(Op, i64)]) -> Select {
        match counted {
            [(only, 1)] => self.count_of(*only),
            _ => {
                let term = |(at, (op, sign)): (usize, &(Op, i64))| {
                    format!(
                        "{}{}",
                        if *sign < 0 {
                            "- "
                        } else if at > 0 {
                            "+ "
                        } else {
                            ""
                        },
                        self.sql.scalar(&self.count_of(*op))
                    )
                };
                Select::default().column(format!("{} AS n", counted.iter().enumerate().map(term).join(" ")))
            }
        }
    }
}
