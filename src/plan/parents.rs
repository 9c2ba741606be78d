//! The target as a child: links that can be set only once their parents exist, or must be cleared before they go.

use itertools::Itertools;

use super::{Op, Step, sync::Sync};
use crate::{
    schema::{Column, ForeignKey, Rule},
    dialect::Can,
    bind::{Field, BoundSync},
    emit::{Assignment, Join, Select, Sql, Touched, Write, all_of, any_of, case},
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
pub fn fragile_keys<'a>(sql: &Sql, job: &'a BoundSync) -> impl Iterator<Item = &'a ForeignKey> + use<'a> {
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
        let rows = self.driven(table, Some(inserted.from), conditions);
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
        let rows = self.driven(table, relation, conditions);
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
        let rows = self.driven(table, relation, [conditions, linked(sql, key, "t", "t")].concat());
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
