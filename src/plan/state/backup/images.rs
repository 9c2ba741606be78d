//! Copies rows into the backups, around the writes that change them.

use super::{AFTER, BEFORE, Backup, Backups, NEW, this_run};
use crate::{
    plan::{
        Op, Step,
        changes::Changes,
        locks,
        references::{CHILD, Reach, cleared_by_updates},
        source::S,
        target::T,
    },
    sql::*,
};

impl Backup<'_> {
    /// Holds when the row `id` has one of `images`.
    fn has(&self, changes: Changes, id: RowId, images: &[&str]) -> Expr {
        let earlier = RowId::fresh("b");
        self.images(earlier, images).filter(self.same_row(changes.cx, earlier, id)).exists()
    }

    fn copy(&self, changes: Changes, image: &str, rows: Select, id: RowId) -> Step {
        // A row that an earlier batch added was not there before the run.
        let rivals: &[_] = if image == BEFORE && changes.cx.is_batched { &[BEFORE, NEW] } else { &[BEFORE] };
        let is_first = (image != AFTER && !self.key.is_empty()).then(|| self.has(changes, id, rivals).negated());
        let own = [Assignment::own("rowsync_run", this_run()), Assignment::own("rowsync_image", text(image))];
        let stored = self.stored_columns().map(|column| Assignment::new(&column.name, id.column(&column.name)));
        let when = if image == BEFORE { "before" } else { "after" };
        let purpose = format!("Back up the rows of {} as they are {when} the change", changes.cx.label(&self.of.name));
        Step::record(purpose, Insert::new(&self.table.name, own.into_iter().chain(stored), rows.filter(is_first)))
    }

    /// The rows `T` of a target table that have a key of the changes with `ops`.
    fn changed_rows(&self, changes: Changes, ops: &[Op]) -> Select {
        let keys = changes.incoming(S, ops).distinct().columns(S.columns(changes.sync.key_names())).nested(S);
        keys.join(Join::inner(self.of.aliased(T), changes.by_keys_of(ops).source.same_key(S, T)))
            .filter(changes.target.still_in_scope(T))
    }

    /// Gives an after image to each row that has only a before image, and is still there.
    fn copy_survivors(&self, changes: Changes) -> Option<Step> {
        let before = RowId::fresh("b");
        let keys = before.columns(self.key.iter().map(|column| &column.name));
        let keys = (!self.key.is_empty()).then(|| self.images(before, &[BEFORE]).distinct().columns(keys))?;
        let rows = keys.nested(before).join(Join::inner(self.of.aliased(T), self.same_row(changes.cx, before, T)));
        let in_scope = if self.is_crowded { changes.target.still_in_scope(T) } else { Vec::new() };
        let lacks_one = changes.cx.is_batched.then(|| self.has(changes, T, &[AFTER]).negated());
        Some(self.copy(changes, AFTER, rows.filter(in_scope).filter(lacks_one), T))
    }

    /// An earlier write may have left a row as it was, and the application may have written it since.
    fn discard_untouched(&self, changes: Changes, rows: Select) -> Step {
        let (before, after) = (RowId::fresh("b"), RowId::fresh("a"));
        let same = [self.same_row(changes.cx, before, after), vec![self.equals(changes.cx, before, after)]].concat();
        let of_image = |id: RowId, image, on| {
            Join::inner(self.table.aliased(id), [self.images(id, &[image]).conditions, on].concat())
        };
        let untouched = rows
            .join(of_image(before, BEFORE, self.same_row(changes.cx, before, T)))
            .join(of_image(after, AFTER, same));
        self.discard(changes, "Forget the rows that this run has not changed yet", &[BEFORE], untouched.stored())
    }

    /// Deletes the `images` of `rows`, which are those of `changed_rows`.
    fn discard(&self, changes: Changes, purpose: &str, images: &[&str], rows: Select) -> Step {
        let image = RowId::known("b");
        let driver = Join::inner(rows.column(T.star()).aliased(T), self.same_row(changes.cx, image, T));
        let conditions = self.images(image, images).conditions;
        let touched = Touched::matching(&self.table.name, image, conditions);
        Step::record(
            purpose,
            Touched { driver: Some(driver), identity: vec![Name::own("rowsync_n")], ..touched }.delete(),
        )
    }
}

impl<'a> Backups<'a> {
    fn of_target(&self) -> impl Iterator<Item = &Backup<'a>> {
        self.tables.iter().filter(|backup| self.sync.writes_to(&backup.of.name))
    }

    fn copy_children(&self, changes: Changes, children: Vec<(TableName, Select)>) -> Vec<Step> {
        let copy = |(table, rows): (TableName, Select)| {
            let backup = self.tables.iter().find(|backup| backup.of.name == table)?;
            let lock = locks::hold(self.cx, &table, rows.clone());
            Some(lock.into_iter().chain([backup.copy(changes, BEFORE, rows, CHILD)]))
        };
        children.into_iter().filter_map(copy).flatten().collect()
    }

    /// Keeps the rows that the changes with `ops` are about to write.
    pub fn before(&self, changes: Changes, ops: &[Op]) -> Vec<Step> {
        let mut steps = Vec::new();
        for backup in self.of_target() {
            let rows = || backup.changed_rows(changes, ops);
            steps.extend(locks::hold_listed(changes, backup.of, ops));
            steps.extend(self.cx.is_batched.then(|| backup.discard_untouched(changes, rows())));
            steps.push(backup.copy(changes, BEFORE, rows(), T));
            let purpose = "Forget how an earlier write of this run left these rows";
            steps.extend(self.cx.is_batched.then(|| backup.discard(changes, purpose, &[AFTER, NEW], rows())));
        }
        if !self.tables.is_empty() && ops.iter().any(|op| changes.rewriting_ops().contains(op)) {
            steps.extend(self.copy_children(changes, cleared_by_updates(changes)));
        }
        steps.into_iter().map(|step| step.needs(ops)).collect()
    }

    /// Keeps the same rows as they have become.
    pub fn after(&self, changes: Changes, ops: &[Op]) -> Vec<Step> {
        let mut steps = Vec::new();
        for backup in &self.tables {
            let (is_target, rows) = (self.sync.writes_to(&backup.of.name), || backup.changed_rows(changes, ops));
            if is_target && self.cx.is_batched {
                steps.push(backup.copy(changes, AFTER, rows().filter([backup.has(changes, T, &[BEFORE])]), T));
            } else if !self.cx.is_batched || backup.is_cleared_by_updates {
                steps.extend(backup.copy_survivors(changes));
            }
            steps.extend(is_target.then(|| backup.copy(changes, NEW, rows(), T)));
        }
        steps.into_iter().map(|step| step.needs(ops)).collect()
    }

    pub fn before_cascade(&self, changes: Changes, reach: &Reach) -> Vec<Step> {
        let children = if self.tables.is_empty() { Vec::new() } else { reach.changed_rows(changes) };
        self.copy_children(changes, children).into_iter().map(|step| step.needs(&[Op::Delete])).collect()
    }

    /// Where batches commit in between, the children that were detached get their images at once.
    pub fn after_cascade(&self, changes: Changes) -> Vec<Step> {
        self.tables.iter().filter_map(|backup| Some(backup.copy_survivors(changes)?.needs(&[Op::Delete]))).collect()
    }

    /// In a run of batches, each write has its own images, so that every commit can be undone.
    pub fn around(&self, changes: Changes, mut step: Step) -> Vec<Step> {
        if self.tables.is_empty() || !step.writes().iter().any(|write| self.sync.writes_to(write.table())) {
            return vec![step];
        }
        let ops =
            Some(changes.applied_of(&step.needs)).filter(|ops| !ops.is_empty()).unwrap_or_else(|| changes.applied());
        if let Some(batch) = &mut step.batch {
            (batch.before, batch.after) =
                (self.before(changes.in_one_batch(), &ops), self.after(changes.in_one_batch(), &ops));
            return vec![step];
        }
        [self.before(changes, &ops), vec![step], self.after(changes, &ops)].concat()
    }
}
