//! `on_referenced: keep`: the leaving rows that have to stay, because something still needs them.

use itertools::Itertools;

use super::{Op, Step, parents::linked, reach::Fate, sync::Sync};
use crate::{
    schema::TableName,
    emit::{Join, Select, any_of},
    spec::OnReferenced,
};

impl Sync<'_> {
    /// Conditions, any of which holds when deleting the row `alias` of the last table in `path` would be blocked.
    fn holds(&self, path: &[&TableName], alias: &str) -> Vec<String> {
        let sql = self.sql;
        let child = format!("c{}", path.len());
        let mut reasons = Vec::new();
        for key in self.keys_to(path[path.len() - 1]) {
            let link = linked(sql, key, &child, alias);
            let children = Select::from(self.table_as(self.table_of(&key.child), &child))
                .filter(link.clone())
                .filter(self.stays(key, &child));
            match self.fate(key) {
                Fate::Blocks => reasons.push(sql.exists(children)),
                Fate::Deleted if !path.contains(&&key.child) => {
                    let below = self.holds(&[path, &[&key.child]].concat(), &child);
                    reasons.extend((!below.is_empty()).then(|| sql.exists(children.filter([any_of(&below)]))));
                }
                _ => {}
            }
            // A child that this run writes needs its parent as much as one that is there.
            for other in self
                .planner
                .syncs()
                .iter()
                .filter(|other| path.len() == 1 && other.job.writes_to(&key.child) && other.applies(Op::Insert))
            {
                let Some(fields) = other.link_fields(key) else { continue };
                let arriving = other
                    .staged_rows(&child, &[Op::Insert, Op::Update, Op::Revive])
                    .filter(|_| self.fate(key) == Fate::Blocks);
                reasons.push(
                    sql.exists(
                        arriving
                            .unwrap_or_else(|| other.for_lookup(other.offered(&child, &[]), &child, fields.into_iter()))
                            .filter(link.clone()),
                    ),
                );
            }
        }
        reasons
    }

    pub fn find_kept(&self) -> Vec<Step> {
        let (sql, job, table) = (self.sql, self.job, self.job.table());
        let mut steps = Vec::new();
        if job.spec.on_referenced != OnReferenced::Keep
            || !self.removes_rows()
            || job.is_sharded()
            || job.key.is_empty()
        {
            return steps;
        }
        let upward: Vec<_> = self
            .keys_to(&table.name)
            .into_iter()
            .filter(|key| key.child == table.name && self.fate(key) != Fate::Detached)
            .collect();
        let links = upward.iter().flat_map(|key| &key.columns).filter_map(|name| table.column(name));
        let columns: Vec<_> =
            job.key_fields().map(|field| &field.column).chain(links).unique_by(|column| &column.name).collect();
        let held = |reason| {
            sql.select(
                &self
                    .leaving_rows()
                    .filter([reason])
                    .distinct()
                    .columns(sql.columns("t", columns.iter().map(|column| &column.name))),
            )
        };
        let seeds: Vec<_> = self.holds(&[&table.name], "t").into_iter().map(held).collect();
        if seeds.is_empty() {
            return steps;
        }
        let mut query = sql.union("UNION", &seeds);
        if !upward.is_empty() {
            // A row that stays holds its own parent in turn.
            let on = any_of(&upward.iter().map(|key| crate::emit::all_of(&linked(sql, key, "c", "t"))).collect_vec());
            let next = Select::from(sql.aliased("rowsync_tree", "c"))
                .join(Join::inner(self.target("t"), vec![on]))
                .filter(self.is_leaving("t"));
            query = self.closure(&query, &columns, next, "t");
        }
        let kept = self.stash(
            "kept",
            format!("Find the rows of {} that stay because they are referenced", self.target_label()),
            &columns,
            &query,
            &mut steps,
        );
        self.kept.set(kept).expect("found once");
        steps.extend(self.tally(Op::Kept).map(|step| step.needs(&[Op::Delete])));
        steps
    }
}
