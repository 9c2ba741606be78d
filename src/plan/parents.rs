//! The target as a child: rows without a parent, and links that can only be set once their parents exist.

use itertools::Itertools;

use super::{Op, Step, convert::show, sync::Sync};
use crate::{
    catalog::{Column, ForeignKey, Rule, TableName},
    dialect::Can,
    job::{Field, Job},
    render::{Assignment, Join, Select, Sql, Touched, Write, all_of, any_of, case},
    spec::{Mode, OnReferenced},
};

/// Conditions that hold when the row `child` points at the row `parent`.
pub fn linked(sql: &Sql, key: &ForeignKey, child: &str, parent: &str) -> Vec<String> {
    key.columns
        .iter()
        .zip(&key.referenced)
        .map(|(own, referenced)| format!("{} = {}", sql.column(parent, referenced), sql.column(child, own)))
        .collect()
}

/// The late keys that the engine would find broken halfway through the writes.
pub fn fragile_keys<'a>(sql: &Sql, job: &'a Job) -> impl Iterator<Item = &'a ForeignKey> + use<'a> {
    let is_checked_early = sql.dialect.can(Can::ChecksKeysRowByRow) || job.spec.commit_every.is_some();
    job.place.late_keys.iter().filter(move |key| !job.key.is_empty() && (key.child != key.parent || is_checked_early))
}

impl<'a> Sync<'a> {
    pub fn link_fields(&self, key: &ForeignKey) -> Option<Vec<&'a Field>> {
        key.columns.iter().map(|name| self.job.field(name)).collect()
    }

    /// The columns of `key` that can be NULL for a while.
    fn loose_ends(&self, key: &ForeignKey) -> Vec<&'a Column> {
        let is_key = |name: &str| self.job.key_names().contains(&name);
        key.columns
            .iter()
            .filter_map(|name| self.job.table().column(name))
            .filter(|column| !column.not_null && !is_key(&column.name))
            .collect()
    }

    /// The syncs that have yet to finish writing `table`.
    fn pending_writers(&self, table: &TableName) -> Vec<&'a Sync<'a>> {
        let is_pending = |other: &&Sync| self.planner.only_reads() || other.job.place.last_wave >= self.job.place.wave;
        self.planner.syncs().iter().filter(|other| other.job.writes_to(table)).filter(is_pending).collect()
    }

    /// Whether the parent of the row `alias` is in its table now, and stays there.
    fn has_lasting_parent(&self, key: &ForeignKey, alias: &str, seen: &[usize]) -> String {
        let (sql, parent) = (self.sql, format!("p{}", seen.len()));
        let writers = self.pending_writers(&key.parent).into_iter();
        // The deletes of a change feed depend on which of its rows are rejected, which is the very question here.
        let can_tell = |other: &Sync| {
            other.work.get().is_some()
                || other.job.reject.is_none()
                || !matches!(other.job.mode, Mode::Changes | Mode::Overwrite)
        };
        let leaving = writers.filter(|other| {
            other.removes_rows() && other.job.spec.on_referenced != OnReferenced::Keep && can_tell(other)
        });
        let stays = leaving.map(|other| other.not_true(&other.is_leaving(&parent)));
        sql.exists(
            Select::from(sql.aliased(&sql.table(&key.parent), &parent))
                .filter(linked(sql, key, alias, &parent))
                .filter(stays),
        )
    }

    /// Whether the parent that the row `alias` points at will be there when the run ends.
    /// Within one table, `whole_chain` also looks at whether that parent is rejected.
    fn will_have_parent(&self, key: &ForeignKey, alias: &str, seen: &[usize], whole_chain: bool) -> String {
        let (sql, parent) = (self.sql, format!("p{}", seen.len()));
        let link = linked(sql, key, alias, &parent);
        let arrives =
            self.pending_writers(&key.parent).into_iter().filter(|other| other.applies(Op::Insert)).filter_map(
                |other| {
                    let referenced: Vec<_> =
                        key.referenced.iter().map(|name| other.job.field(name)).collect::<Option<_>>()?;
                    if let Some(staged) = other.staged_rows(&parent, &[Op::Insert, Op::Update, Op::Revive]) {
                        return Some(sql.exists(staged.filter(link.clone())));
                    }
                    let is_offered = sql.exists(
                        other
                            .for_lookup(other.offered(&parent, seen), &parent, referenced.iter().copied())
                            .filter(link.clone()),
                    );
                    let follows_chain = whole_chain
                        && other.index == self.index
                        && self.job.reject.is_some()
                        && self.can(Can::RecursiveQueries);
                    let is_rejected = follows_chain.then(|| {
                        Select::from(sql.derived(&self.rejected_ancestors(key, &referenced, seen), &parent))
                            .filter(link.clone())
                    });
                    Some(all_of(
                        &[is_offered].into_iter().chain(is_rejected.map(|rows| sql.not_exists(rows))).collect_vec(),
                    ))
                },
            );
        any_of(&[self.has_lasting_parent(key, alias, seen)].into_iter().chain(arrives).collect_vec())
    }

    /// The referenced values of the source rows that lack a parent, and of all rows that hang from them.
    fn rejected_ancestors(&self, key: &ForeignKey, referenced: &[&Field], seen: &[usize]) -> String {
        let sql = self.sql;
        let is_orphan = self.parent_checks("o", seen, false).into_iter().map(|(condition, _)| condition).collect_vec();
        let seeds = sql
            .select(&self.offered("o", seen).filter([any_of(&is_orphan)]).columns(sql.columns("o", &key.referenced)));
        let children = self.offered("o", seen).filter([format!("NOT {}", self.has_lasting_parent(key, "o", seen))]);
        let next = children.join(Join::inner(sql.aliased("rowsync_tree", "e"), linked(sql, key, "o", "e")));
        self.closure(&seeds, &referenced.iter().map(|field| &field.column).collect_vec(), next, "o")
    }

    /// For each foreign key of the target: a condition that the row `alias` has no parent, and that in words.
    pub fn orphan_reasons(&self, alias: &str, seen: &[usize]) -> Vec<(String, String)> {
        if seen.contains(&self.index) {
            Vec::new()
        } else {
            self.parent_checks(alias, &[seen, &[self.index]].concat(), true)
        }
    }

    fn parent_checks(&self, alias: &str, seen: &[usize], whole_chain: bool) -> Vec<(String, String)> {
        let sql = self.sql;
        let keys = self.planner.catalog.references_from(&self.job.table().name);
        keys.filter_map(|key| {
            let fields = self.link_fields(key)?;
            let values = sql.columns(alias, &key.columns);
            let is_set = values.iter().map(|value| format!("{value} IS NOT NULL"));
            let is_upsert = self
                .job
                .op
                .iter()
                .filter(|_| self.job.reject.is_some())
                .map(|_| format!("{alias}.rowsync_deletes = 0"));
            let condition = all_of(
                &is_set
                    .chain(is_upsert)
                    .chain([format!("NOT {}", self.will_have_parent(key, alias, seen, whole_chain))])
                    .collect_vec(),
            );
            let shown = values
                .iter()
                .zip(fields)
                .map(|(value, field)| show(sql, value, &Column { not_null: true, ..field.column.clone() }))
                .collect_vec();
            let (first, last) =
                (format!("{} ", key.columns.join(", ")), format!(" has no parent in {}", sql.label(&key.parent)));
            let pieces = [first.as_str()]
                .into_iter()
                .chain(std::iter::repeat_n(", ", shown.len() - 1))
                .chain([last.as_str()])
                .collect_vec();
            Some((condition, sql.message(&pieces, &shown)))
        })
        .collect()
    }

    pub fn orphan_guard(&self) -> Option<Step> {
        let ops = [Op::Insert, Op::Revive, Op::Update].into_iter().filter(|op| self.applies(*op)).collect_vec();
        let reasons =
            if self.job.reject.is_none() && !ops.is_empty() { self.orphan_reasons("s", &[]) } else { Vec::new() };
        if reasons.is_empty() {
            return None;
        }
        // A cascade would remove an unchanged row that the source still has, and the next run could not put it back.
        let takes_children_along = |key: &ForeignKey| {
            self.planner.syncs().iter().any(|other| {
                other.job.writes_to(&key.parent)
                    && other.removes_rows()
                    && (!key.on_delete.forbids()
                        || matches!(other.job.spec.on_referenced, OnReferenced::Cascade | OnReferenced::SetNull))
            })
        };
        let checks_all = self.planner.catalog.references_from(&self.job.table().name).any(takes_children_along)
            && self.job.op.is_none()
            && self.applies(Op::Insert);
        let rows = if checks_all { self.offered("s", &[]) } else { self.changed(&ops) };
        let judged = rows
            .columns(self.sql.columns("s", self.job.key_names()))
            .column(format!("{} AS rowsync_reason", case(&reasons, None)));
        let orphans = Select::from(self.sql.derived(&self.sql.select(&judged), "s"))
            .filter(["s.rowsync_reason IS NOT NULL".into()]);
        let message = self.refusal(
            &["", " (row with ", "). Correct it, or set reject"],
            &["s.rowsync_reason".into(), self.show_key("s")],
        );
        Some(self.guard("Refuse a row without a parent", orphans, &message).needs(if checks_all { &[] } else { &ops }))
    }

    /// A table that references itself by a NOT NULL column is written in order of depth instead.
    fn depth_key(&self) -> Option<&'a ForeignKey> {
        fragile_keys(self.sql, self.job)
            .find(|key| key.child == key.parent && self.loose_ends(key).is_empty() && self.can(Can::RecursiveQueries))
    }

    pub fn orders_by_depth(&self) -> bool {
        self.depth_key().is_some()
    }

    /// A query for the referenced columns of `rows` with `rowsync_depth`, which counts the ancestors among `rows`.
    fn depths(&self, key: &ForeignKey, rows: impl Fn(&str) -> Select) -> String {
        let sql = self.sql;
        let names = sql.names(&key.referenced).join(", ");
        let is_own_parent = |alias| all_of(&linked(sql, key, alias, alias));
        let has_parent = sql.exists(rows("p").filter(linked(sql, key, "c", "p")));
        let roots = rows("c")
            .columns(sql.columns("c", &key.referenced))
            .column("0")
            .filter([any_of(&[is_own_parent("c"), format!("NOT {has_parent}")])]);
        let children = rows("c")
            .join(Join::inner("rowsync_tree AS p", linked(sql, key, "c", "p")))
            .filter([format!("NOT ({})", is_own_parent("c"))]);
        let tree = sql.union(
            "UNION ALL",
            &[
                sql.select(&roots),
                sql.select(&children.columns(sql.columns("c", &key.referenced)).column("p.rowsync_depth + 1")),
            ],
        );
        self.planner.recursive(
            "rowsync_tree",
            &format!("{names}, rowsync_depth"),
            &tree,
            &Select::from("rowsync_tree".to_owned()).column("*"),
        )
    }

    /// Makes an insert of the rows `s` safe for keys whose parents may not be there yet.
    pub fn parents_first(&self, rows: &mut Select, values: &mut [Assignment]) {
        let sql = self.sql;
        for (at, key) in fragile_keys(sql, self.job)
            .filter(|key| self.link_fields(key).is_some() && !self.loose_ends(key).is_empty())
            .enumerate()
        {
            let parent = format!("p{}", at + 1);
            rows.joins.push(Join::left(sql.aliased(&sql.table(&key.parent), &parent), linked(sql, key, "s", &parent)));
            let is_there = format!("{} IS NOT NULL", sql.column(&parent, &key.referenced[0]));
            for item in values
                .iter_mut()
                .filter(|item| self.loose_ends(key).iter().any(|column| sql.name(&column.name) == item.column))
            {
                item.value = case(&[(is_there.clone(), item.value.clone())], None);
            }
        }
        if let Some(key) = self.depth_key().filter(|key| {
            self.link_fields(key).is_some() && key.referenced.iter().all(|name| self.job.field(name).is_some())
        }) {
            let same_row = key
                .referenced
                .iter()
                .map(|name| format!("{} = {}", sql.column("d", name), sql.column("s", name)))
                .collect();
            rows.joins.push(Join::left(
                sql.derived(&self.depths(key, |alias| self.incoming(alias, &[Op::Insert])), "d"),
                same_row,
            ));
            rows.order_by.push("d.rowsync_depth".into());
        }
    }

    /// Sets the links that the insert had to leave NULL.
    pub fn link(&self) -> Option<Step> {
        let (job, table) = (self.job, self.job.table());
        let ends = fragile_keys(self.sql, job)
            .filter(|key| self.link_fields(key).is_some())
            .flat_map(|key| self.loose_ends(key));
        let fields: Vec<_> =
            ends.filter_map(|column| job.field(&column.name)).unique_by(|field| field.name()).collect();
        let opened = &self.inserting_ops();
        let inserted = self.staged_rows("s", opened).filter(|_| !fields.is_empty() && self.applies(Op::Insert))?;
        // Assigning a column keeps its ON UPDATE from moving it.
        let stamped = table.columns.iter().filter(|column| column.stamped).map(|column| Assignment {
            column: self.sql.name(&column.name),
            value: self.sql.column("t", &column.name),
        });
        let set = fields.iter().map(|field| self.copy(field)).chain(stamped).collect();
        let conditions =
            [inserted.conditions, self.is_open("t"), vec![any_of(&self.differences(fields.into_iter(), "s", "t"))]]
                .concat();
        let rows = self.touched(table, "t", Some(self.driver(inserted.from)), conditions);
        Some(
            self.write(
                format!("Link the new rows of {} to their new parents", self.target_label()),
                table,
                Write::Update { rows, set },
            )
            .needs(opened),
        )
    }

    /// Clears the links of leaving rows, so that they can go in any order.
    pub fn unlink(&self) -> Option<Step> {
        let (job, table) = (self.job, self.job.table());
        let is_immediate = |key: &&ForeignKey| key.on_delete == Rule::Restrict && self.can(Can::FlexibleTypes);
        let keys = fragile_keys(self.sql, job).chain(job.place.late_keys.iter().filter(is_immediate));
        let ends: Vec<_> = keys.flat_map(|key| self.loose_ends(key)).unique_by(|column| &column.name).collect();
        if ends.is_empty() || !self.removes_rows() || !job.place.deletes_late {
            return None;
        }
        let (relation, mut conditions) = self.leaving_writes(&[Op::Delete]);
        conditions.push(any_of(
            &ends.iter().map(|column| format!("{} IS NOT NULL", self.sql.column("t", &column.name))).collect_vec(),
        ));
        let rows = self.touched(table, "t", relation.map(|relation| self.driver(relation)), conditions);
        let set = ends
            .iter()
            .map(|column| Assignment { column: self.sql.name(&column.name), value: "NULL".into() })
            .collect();
        Some(
            self.write(
                format!("Unlink the rows that leave {}", self.target_label()),
                table,
                Write::Update { rows, set },
            )
            .needs(&[Op::Delete]),
        )
    }

    /// An engine that checks row by row cannot delete a row that is its own parent, so that is first given another.
    pub fn uproot(&self) -> Option<Step> {
        let (sql, table) = (self.sql, self.job.table());
        let key = self.depth_key().filter(|_| self.can(Can::ChecksKeysRowByRow) && self.removes_rows())?;
        let staying = Select {
            order_by: sql.columns("c", &key.referenced),
            ..Select::from(self.table_as(table, "c")).filter([self.not_true(&self.is_leaving("c"))]).limit(1)
        };
        let other = |(own, referenced): (&String, &String)| {
            let value = sql.scalar(
                &Select::from(sql.derived(&sql.select(&staying.clone().column(sql.column("c", referenced))), "p"))
                    .column(sql.column("p", referenced)),
            );
            Assignment { column: sql.name(own), value: format!("COALESCE({value}, {})", sql.column("t", own)) }
        };
        let set =
            key.columns.iter().zip(&key.referenced).filter(|(own, referenced)| own != referenced).map(other).collect();
        let (relation, conditions) = self.leaving_writes(&[Op::Delete]);
        let rows = self.touched(
            table,
            "t",
            relation.map(|relation| self.driver(relation)),
            [conditions, linked(sql, key, "t", "t")].concat(),
        );
        Some(
            self.write(
                format!("Give the roots that leave {} another parent", self.target_label()),
                table,
                Write::Update { rows, set },
            )
            .needs(&[Op::Delete]),
        )
    }

    /// Deletes `rows`, the deepest first where links cannot be cleared.
    pub fn children_first(&self, rows: Touched) -> Write {
        let sql = self.sql;
        let Some(key) = self.depth_key().filter(|_| self.can(Can::ChecksKeysRowByRow)) else {
            return Write::Delete { rows, order_by: None };
        };
        let columns = key.columns.iter().chain(&key.referenced).unique();
        let leaving = sql.select(&self.leaving_rows().distinct().columns(sql.columns("t", columns)));
        let depths = sql.derived(&self.depths(key, |alias| Select::from(sql.derived(&leaving, alias))), "d");
        let same_row =
            key.referenced.iter().map(|name| format!("{} = {}", sql.column("d", name), sql.column(&rows.table, name)));
        let found = Select::from(depths).filter(same_row);
        let order_by = Some(format!("{} DESC", sql.scalar(&found.clone().column("d.rowsync_depth"))));
        Write::Delete { rows: Touched { driver: None, conditions: vec![sql.exists(found)], ..rows }, order_by }
    }
}
