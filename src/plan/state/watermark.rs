//! The watermark: read from `rowsync_state` before the comparison, and stored with the rows.
//! All of it is SQL, so a printed script keeps its own mark.
//!
//! A number does not tell how old it is. So the greatest one read first waits in a second row, and becomes
//! the mark only in a run that starts when every row below it has had its time to commit.

use std::time::Duration;

use super::{
    fingerprint,
    row::{self, FORMAT, STATE, has_table, table_name},
};
use crate::{
    bind::Watermark,
    plan::{
        Op, Step,
        changes::Changes,
        source::{Detail, OWN, Reads, S, mark_variable},
        values::sent,
    },
    schema::{Kind, find_column},
    spec::Mode,
    sql::*,
};

/// The watermark of one shard of a source.
#[derive(Clone, Copy)]
struct Mark<'a> {
    changes: Changes<'a>,
    spec: &'a Watermark,
    shard: usize,
}

fn marks(changes: Changes<'_>) -> impl Iterator<Item = Mark<'_>> {
    let shards = move |spec| (0..changes.sync.source.shard_count()).map(move |shard| Mark { changes, spec, shard });
    changes.sync.watermark.iter().flat_map(shards)
}

/// The rows `STATE` that belong to this sync, if it has a watermark.
pub fn state_rows(changes: Changes) -> Option<Select> {
    changes.sync.watermark.as_ref()?;
    let ids = marks(changes).flat_map(|mark| [Some(mark.id()), mark.spec.delay.map(|_| mark.waiting_id())]).flatten();
    Some(table_name(changes).aliased(STATE).rows().filter([STATE.own("id").is_in(ids)]))
}

/// The stored mark as people write it. Of several shards, the one that is furthest behind.
pub fn current(changes: Changes) -> Option<Select> {
    let first = marks(changes).next().filter(|mark| has_table(mark.changes))?;
    let own = STATE.own("id").is_in(marks(changes).map(Mark::id));
    let least = match first.spec.is_time || changes.sync.source.shard_count() > 1 {
        true => changes.cx.spell.show.of([&call("MIN", [first.stored()])]),
        false => call("MIN", [STATE.own("mark")]),
    };
    Some(table_name(changes).aliased(STATE).rows().filter([own]).column(least))
}

fn assign(purpose: &str, variable: Variable, query: Select) -> Step {
    Step::execute(purpose, Statement::Assign(variable, query))
}

impl Mark<'_> {
    fn variable(self, role: &str) -> Variable {
        mark_variable(role, self.spec, self.changes.index, self.shard)
    }

    fn value(self, role: &str) -> Expr {
        Expr::from(&self.variable(role))
    }

    fn id(self) -> Expr {
        fingerprint::mark_id(self.changes.sync, self.shard, self.changes.cx.dialect)
    }

    fn waiting_id(self) -> Expr {
        message![self.id(), " next"]
    }

    fn row(self, id: Expr) -> Select {
        row::find(self.changes, id)
    }

    fn mapping(self) -> Expr {
        text(fingerprint::mapping(self.changes.sync, self.spec, self.changes.cx.dialect))
    }

    fn ago(self, period: Duration) -> Expr {
        self.changes.cx.spell.subtract_seconds.of([&self.changes.cx.now, &number(period.as_secs())])
    }

    /// The value below all others, from which a full read starts.
    fn beginning(self) -> Expr {
        let spell = self.changes.cx.spell;
        match self.spec.column.kind {
            Kind::Int { min, .. } => number(min),
            _ if self.spec.is_time => spell.earliest_time.of([]),
            _ => spell.lowest_number.of([]),
        }
    }

    fn reads_everything(self) -> Expr {
        self.value("since").at_most(self.beginning())
    }

    /// The mark of the row `STATE`, in the watermark's type.
    fn stored(self) -> Expr {
        let (spell, mark) = (self.changes.cx.spell, STATE.own("mark"));
        match self.spec.column.kind {
            Kind::DateTime { zoned: true, .. } => spell.zoned_from_mark.of([&mark]),
            _ if self.spec.is_time => spell.time_from_mark.of([&mark]),
            Kind::Float { .. } => spell.to_double.of([&mark]),
            Kind::Int { .. } => spell.to_decimal.of([&mark, &number(0)]),
            _ => spell.to_decimal.of([&mark, &number(25)]),
        }
    }

    fn as_text(self, value: &Expr) -> Expr {
        let spell = self.changes.cx.spell;
        match self.spec.column.kind {
            Kind::DateTime { zoned: true, .. } => spell.zoned_to_mark.of([value]),
            _ if self.spec.is_time => spell.time_to_mark.of([value]),
            _ => spell.to_text.of([value]),
        }
    }

    /// Holds if `value` can be a mark, where some numbers cannot.
    fn is_finite(self, value: &Expr) -> Option<Expr> {
        let is_fractional = matches!(self.spec.column.kind, Kind::Decimal { .. } | Kind::Float { .. });
        self.changes.cx.spell.is_finite.as_ref().filter(|_| is_fractional).map(|is_finite| is_finite.of([value]))
    }

    /// The stored mark, less the lookback.
    fn start(self) -> Expr {
        let (spell, stored, lookback) = (self.changes.cx.spell, self.stored(), self.spec.lookback);
        let earlier = spell.subtract_seconds.of([&stored, &number(lookback)]);
        match &self.spec.column.kind {
            Kind::DateTime { zoned: true, .. } => spell.zoned_start.of([&STATE.own("mark"), &number(lookback)]),
            Kind::Date => spell.to_date.of([&earlier]),
            _ if self.spec.is_time => earlier,
            // A float's text is rounded, perhaps upwards.
            Kind::Float { .. } => {
                stored.minus(call("ABS", [stored.clone()]).times(number("1e-5"))).minus(number(lookback))
            }
            _ if lookback == 0.0 => stored,
            Kind::Int { .. } => stored.minus(number(lookback.ceil())),
            _ => stored.minus(number(lookback)),
        }
    }

    fn find_start(self) -> Step {
        let is_trusted = [
            STATE.own("format_version").equals(FORMAT),
            STATE.own("mapping").equals(self.mapping()),
            self.changes.target.current_rows().exists(),
        ];
        let is_fresh = self.spec.full_refresh_every.map(|every| STATE.own("refreshed_at").above(self.ago(every)));
        let resumed = self
            .row(self.id())
            .column(self.start())
            .filter(is_trusted)
            .filter(is_fresh)
            .filter(self.is_finite(&self.stored()));
        let may_resume = has_table(self.changes) && !self.changes.cx.settings.full_refresh;
        let since = if may_resume { resumed.scalar().or_else(self.beginning()) } else { self.beginning() };
        assign(
            "Start at the watermark, or at the beginning if there is none to trust",
            self.variable("since"),
            Select::value(since),
        )
    }

    /// Taken before the rows are read, so that it cannot pass a row that the comparison did not see.
    fn note_next(self) -> Step {
        let (cx, value) = (self.changes.cx, OWN.column(&self.spec.column.name));
        let is_past = self.spec.is_time.then(|| cx.spell.is_past.of([&value, &cx.now]));
        let read = self.changes.source.shard_rows(self.shard).filter([value.at_least(self.value("since"))]);
        let greatest = read.filter(is_past).filter(self.is_finite(&value)).column(call("MAX", [value]));
        assign("Note the next watermark", self.variable("next"), greatest)
    }

    /// Keeps the next mark from passing any of the rows `S`, so that they are read again.
    fn hold_at(self, purpose: &str, rows: Select) -> Step {
        let (shards, next, mark) = (&self.changes.sync.source.shards, self.value("next"), S.own("rowsync_mark"));
        let is_own = (shards.len() > 1).then(|| S.own("rowsync_origin").equals(shards[self.shard].label.as_str()));
        let earliest = rows.filter(is_own).filter([mark.below(&next)]).column(call("MIN", [mark]).or_else(next));
        assign(purpose, self.variable("next"), earliest)
    }

    fn make_room(self, id: Expr) -> Step {
        let source = self.changes.sync.source.shards.get(self.shard).map_or("query", |shard| &shard.label);
        row::make_room(self.changes, "Make room for the watermark", id, source)
    }

    /// `branches` give the new mark, where the old one does not stay.
    fn store(self, branches: Vec<(Expr, Expr)>) -> Step {
        let refreshed_at =
            case([(self.reads_everything(), self.changes.cx.now.clone())], Some(STATE.own("refreshed_at")));
        let set = [
            ("format_version", number(FORMAT)),
            ("mapping", self.mapping()),
            ("mark", case(branches, Some(STATE.own("mark")))),
            ("refreshed_at", refreshed_at),
        ];
        let update = row::update(self.changes, self.row(self.id()), set);
        Step::record("Store the watermark, to commit with the rows", update)
    }

    fn advance_at_once(self) -> Vec<Step> {
        let next = self.value("next");
        let moves = any([self.reads_everything(), next.above(self.stored())]);
        vec![self.make_room(self.id()), self.store(vec![(moves, self.as_text(&next))])]
    }

    fn advance_after(self, delay: Duration) -> Vec<Step> {
        let (next, settled) = (self.value("next"), self.value("settled"));
        let has_waited = STATE.own("refreshed_at").at_most(self.ago(delay));
        let waited = self.row(self.waiting_id()).filter([has_waited.clone()]).column(self.stored());
        let is_void = all([self.reads_everything(), next.at_least(self.stored()).not_true()]);
        let branches = vec![
            (settled.below(&next), self.as_text(&settled)),
            (settled.at_least(&next), self.as_text(&next)),
            (is_void, null()),
        ];
        let is_free = any([has_waited, next.at_least(self.stored()).not_true()]);
        let waiting = [
            ("format_version", number(FORMAT)),
            ("mark", self.as_text(&next)),
            ("refreshed_at", self.changes.cx.now.clone()),
        ];
        let wait = row::update(self.changes, self.row(self.waiting_id()).filter([is_free]), waiting);
        vec![
            assign(
                "Take the number that has waited for late commits",
                self.variable("settled"),
                Select::value(waited.scalar()),
            ),
            self.make_room(self.id()),
            self.store(branches),
            self.make_room(self.waiting_id()),
            Step::record("Let the next watermark wait for late commits", wait),
        ]
    }
}

/// Whether another server can keep back the rows before the mark, because nothing here needs them, and because
/// the mark can be read before the transaction.
fn filters_at_source(changes: Changes) -> bool {
    let (sync, source) = (changes.sync, changes.source);
    let Some((landing, mark)) = sync.source.landing.as_ref().zip(sync.watermark.as_ref()) else { return false };
    let far = find_column(&landing.outside.source.columns, &mark.column.name).filter(|column| column.strict);
    far.is_some_and(|far| far.kind.is_dated() || matches!(far.kind, Kind::Int { .. } | Kind::Decimal { .. }))
        && matches!(source.reads, Reads::Since { and_absent: false, .. })
        && !source.ranks_unread_rows()
        && !matches!(sync.mode, Mode::Mirror | Mode::History)
        && sync.spec.min_source_rows.is_none_or(|least| least == 0)
        && sync.pre_sql.is_empty()
        && !sync.place.depends_on_earlier
        && !sync.place.source_waits
}

/// The steps of `open` that have to come before the rows land.
pub fn open_early(changes: Changes) -> Vec<Step> {
    if filters_at_source(changes) { find_starts(changes) } else { Vec::new() }
}

/// After `open_early`: the value from which another server is to send the rows of `shard`, or no row for all of them.
pub fn first_to_send(changes: Changes, shard: usize) -> Option<Select> {
    let mark = marks(changes).nth(shard).filter(|_| filters_at_source(changes))?;
    let needs_all = any([mark.reads_everything()].into_iter().chain(changes.refresh_is_due()));
    let since = sent(changes.cx.dialect, &mark.value("since"), &mark.spec.column, true);
    Some(Select::when([needs_all.negated()]).column(since))
}

/// Sets where each shard's rows are read from, and notes the next mark.
pub fn open(changes: Changes) -> Vec<Step> {
    let starts = if filters_at_source(changes) { Vec::new() } else { find_starts(changes) };
    starts.into_iter().chain(marks(changes).filter(|_| !changes.cx.only_reads()).map(Mark::note_next)).collect()
}

fn find_starts(changes: Changes) -> Vec<Step> {
    let is_due = marks(changes).next().zip(changes.refresh_variable()).map(|(mark, variable)| {
        let every = mark.spec.full_refresh_every.filter(|_| has_table(mark.changes));
        let is_stale = every
            .map(|every| mark.row(mark.id()).filter([STATE.own("refreshed_at").at_most(mark.ago(every))]).exists());
        assign(
            "See whether a full refresh is due",
            variable,
            Select::value(is_stale.map_or(number(0), |is_stale| is_stale.as_flag())),
        )
    });
    is_due.into_iter().chain(marks(changes).map(Mark::find_start)).collect()
}

/// Holds each mark at the first row that was rejected.
pub fn hold_at_rejects(changes: Changes) -> Vec<Step> {
    let hold = |mark: Mark| {
        let (rejected, _) = changes.rejected(Detail::Everything)?;
        Some(mark.hold_at("Hold the watermark at the first rejected row", rejected).needs(&[Op::Rejected]))
    };
    marks(changes).filter_map(hold).collect()
}

/// Holds each mark at the first delete of a feed that `on_referenced: keep` has called off.
pub fn hold_at_kept(changes: Changes) -> Vec<Step> {
    let hold = |mark: Mark| {
        let is_kept = changes.is_not_kept(S).filter(|_| changes.sync.mode == Mode::Changes)?.negated();
        let deletes = changes.source.rows(S, Detail::Mark).filter([S.own("rowsync_deletes").equals(1), is_kept]);
        Some(mark.hold_at("Hold the watermark at the first delete that is kept", deletes).needs(&[Op::Kept]))
    };
    marks(changes).filter_map(hold).collect()
}

/// A full read that commits in batches may die half way, and then the old mark must not be trusted.
pub fn suspend(changes: Changes) -> Vec<Step> {
    let suspend = |mark: Mark| {
        let rows = mark.row(mark.id()).filter([mark.reads_everything()]);
        Step::record(
            "Set the old watermark aside until this full read ends",
            row::update(changes, rows, [("mapping", null())]),
        )
    };
    marks(changes).filter(|_| changes.cx.is_batched).map(suspend).collect()
}

pub fn advance(changes: Changes) -> Vec<Step> {
    marks(changes)
        .filter(|mark| has_table(mark.changes))
        .flat_map(|mark| mark.spec.delay.map_or_else(|| mark.advance_at_once(), |delay| mark.advance_after(delay)))
        .collect()
}
