//! The target as a parent: what its deletes and updates mean for the rows that reference it.

use indexmap::IndexMap;
use itertools::Itertools;

use super::{
    Action, Intent, Op, Step,
    convert::show,
    guards::{exceeds, past_delete_limit},
    parents::linked,
    sync::Sync,
};
use crate::{
    catalog::{Column, ForeignKey, Rule, Table, TableName},
    dialect::Can,
    render::{Assignment, Join, Select, Write, any_of, parenthesized},
    spec::OnReferenced,
};

/// What becomes of a child whose parent is deleted.
#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Blocks,
    Deleted,
    Detached,
}

/// A table in which rows are deleted, because they leave the target or because their parents go.
pub struct Reached<'a> {
    table: &'a Table,
    /// Columns that pick out the doomed rows.
    identity: Vec<&'a Column>,
    /// A relation with those columns and the referenced ones.
    doomed: String,
    /// Some of the rows go by a cascade.
    is_cascaded: bool,
}

impl<'a> Sync<'a> {
    pub fn removes_rows(&self) -> bool {
        self.job.removes_rows() && self.applies(Op::Delete)
    }

    pub fn keys_to(&self, table: &TableName) -> Vec<&'a ForeignKey> {
        self.planner.catalog.references_to(table).collect()
    }

    pub fn table_of(&self, name: &TableName) -> &'a Table {
        &self.planner.catalog.tables[name]
    }

    pub fn fate(&self, key: &ForeignKey) -> Fate {
        fate(self.job.spec.on_referenced, key, self.table_of(&key.child))
    }

    /// Conditions that the row `alias` of the key's child table still points at its parent after the other syncs.
    pub fn stays(&self, key: &ForeignKey, alias: &str) -> Vec<String> {
        let writers = self.planner.syncs().iter().filter(|other| other.job.writes_to(&key.child));
        writers
            .flat_map(|other| {
                let leaves = other.removes_rows().then(|| other.not_true(&other.is_leaving(alias)));
                let fields: Vec<_> = key
                    .columns
                    .iter()
                    .filter_map(|name| other.job.field(name))
                    .filter(|field| field.updated && !other.job.is_key(field))
                    .collect();
                let moves = (!fields.is_empty()
                    && other.applies(Op::Update)
                    && other.job.mode != crate::spec::Mode::History)
                    .then(|| {
                        let rows =
                            other.incoming_by_key("m", &[Op::Update, Op::Revive]).filter(other.same_key(alias, "m"));
                        let is_rewritten = (other.work.get().is_none() && !fields.iter().all(|field| field.compared))
                            .then(|| other.is_rewritten("m", alias));
                        self.sql.not_exists(
                            rows.filter([any_of(&other.differences(fields.into_iter(), "m", alias))])
                                .filter(is_rewritten),
                        )
                    });
                leaves.into_iter().chain(moves)
            })
            .collect()
    }

    /// The rows `c` that will still point at a row of `parents`.
    fn children(&self, key: &ForeignKey, parents: &str) -> Select {
        let join = Join::inner(self.table_as(self.table_of(&key.child), "c"), linked(self.sql, key, "c", "p"));
        Select::from(self.sql.aliased(parents, "p")).join(join).filter(self.stays(key, "c"))
    }

    /// The tables that deletes cascade into, each after the parents that lead to it.
    pub fn cascade_order(&self) -> Vec<&'a Table> {
        fn visit<'a>(sync: &Sync<'a>, table: &'a Table, seen: &mut Vec<&'a TableName>, finished: &mut Vec<&'a Table>) {
            seen.push(&table.name);
            for key in sync.keys_to(&table.name) {
                if sync.fate(key) == Fate::Deleted && !seen.contains(&&key.child) {
                    visit(sync, sync.table_of(&key.child), seen, finished);
                }
            }
            finished.push(table);
        }
        let mut finished = Vec::new();
        visit(self, self.job.table(), &mut Vec::new(), &mut finished);
        finished.reverse();
        finished
    }

    /// The rows `c` of a table that go.
    fn doomed_rows(&self, reached: &Reached) -> Select {
        Select::from(self.sql.aliased(&reached.doomed, "d"))
            .join(Join::inner(self.table_as(reached.table, "c"), self.same_values(&reached.identity, "d", "c")))
    }

    /// The rows `c` that the deletes remove or detach, by table.
    pub fn reached_rows(&self) -> Vec<(&'a TableName, Select)> {
        let reach = self.reach.borrow();
        let deleted = reach
            .iter()
            .filter(|reached| reached.is_cascaded)
            .map(|reached| (&reached.table.name, self.doomed_rows(reached)));
        let keys =
            reach.iter().flat_map(|parent| self.keys_to(&parent.table.name).into_iter().map(move |key| (key, parent)));
        deleted
            .chain(
                keys.filter(|(key, _)| self.fate(key) == Fate::Detached)
                    .map(|(key, parent)| (&key.child, self.children(key, &parent.doomed))),
            )
            .collect()
    }

    fn is_spared(&self, reach: &[Reached], table: &TableName) -> Option<String> {
        let reached = reach.iter().find(|reached| reached.table.name == *table && reached.is_cascaded)?;
        Some(self.sql.not_exists(Select::from(self.sql.aliased(&reached.doomed, "d")).filter(self.same_values(
            &reached.identity,
            "d",
            "c",
        ))))
    }

    fn identity(&self, table: &'a Table) -> Option<Vec<&'a Column>> {
        let declared = table.identity().map(|names| names.iter().filter_map(|name| table.column(name)).collect());
        declared.or_else(|| Some(vec![self.planner.row_id.as_ref().filter(|_| !table.planned)?]))
    }

    /// The chains of cascading keys that lead from `table` back to it.
    fn loops(&self, table: &'a Table, earlier: &[Reached]) -> Vec<Vec<&'a ForeignKey>> {
        const MOST_CHAINS: usize = 1000;
        let (mut loops, mut chains) = (Vec::new(), vec![Vec::<&ForeignKey>::new()]);
        for _ in 0..MOST_CHAINS {
            let Some(chain) = chains.pop() else { break };
            for key in self
                .keys_to(chain.last().map_or(&table.name, |key| &key.child))
                .into_iter()
                .filter(|key| self.fate(key) == Fate::Deleted)
            {
                if key.child == table.name {
                    loops.push([&chain[..], &[key]].concat());
                } else if chain.iter().all(|passed| passed.child != key.child)
                    && earlier.iter().all(|reached| reached.table.name != key.child)
                {
                    chains.push([&chain[..], &[key]].concat());
                }
            }
        }
        loops
    }

    /// The rows `c` of `table` to which any of `loops` leads from the rows of `rowsync_tree`.
    fn once_around(&self, table: &Table, loops: &[Vec<&ForeignKey>]) -> Select {
        let sql = self.sql;
        let joins = |chain: &Vec<&ForeignKey>| {
            let alias = |at: usize| {
                if at == 0 {
                    "p".into()
                } else if at == chain.len() {
                    "c".into()
                } else {
                    format!("c{at}")
                }
            };
            let join = |(at, key): (usize, &&ForeignKey)| {
                Join::inner(
                    self.table_as(self.table_of(&key.child), &alias(at + 1)),
                    [linked(sql, key, &alias(at + 1), &alias(at)), self.stays(key, &alias(at + 1))].concat(),
                )
            };
            chain.iter().enumerate().map(join).collect_vec()
        };
        let tree = Select::from(sql.aliased("rowsync_tree", "p"));
        if let [only] = loops {
            return Select { joins: joins(only), ..tree };
        }
        let leads_there = |chain| match &joins(chain)[..] {
            [first, middle @ .., last] => sql.exists(
                Select { joins: middle.to_vec(), ..Select::from(first.relation.clone()) }
                    .filter([first.on.clone(), last.on.clone()].concat()),
            ),
            direct => crate::render::all_of(&direct[0].on),
        };
        tree.join(Join::inner(self.table_as(table, "c"), vec![any_of(&loops.iter().map(leads_there).collect_vec())]))
    }

    /// Finds the rows of `table` that go, given those of the tables before it.
    fn doom(&self, table: &'a Table, earlier: &[Reached<'a>], steps: &mut Vec<Step>) -> Reached<'a> {
        let sql = self.sql;
        let cascades: Vec<_> =
            self.planner.catalog.references_from(&table.name).filter(|key| self.fate(key) == Fate::Deleted).collect();
        let from_earlier: Vec<_> = cascades
            .iter()
            .filter_map(|key| Some((*key, earlier.iter().find(|reached| reached.table.name == key.parent)?)))
            .collect();
        let loops = self.loops(table, earlier);
        let links = cascades
            .iter()
            .flat_map(|key| &key.columns)
            .chain(self.keys_to(&table.name).into_iter().flat_map(|key| &key.referenced));
        let identity =
            self.identity(table).unwrap_or_else(|| links.unique().filter_map(|name| table.column(name)).collect());
        let referenced =
            self.keys_to(&table.name).into_iter().flat_map(|key| &key.referenced).filter_map(|name| table.column(name));
        let columns: Vec<_> = identity.iter().copied().chain(referenced).unique_by(|column| &column.name).collect();
        let pick = |rows: Select, alias| {
            sql.select(&rows.distinct().columns(sql.columns(alias, columns.iter().map(|column| &column.name))))
        };

        let own = earlier.is_empty().then(|| pick(self.leaving_rows(), "t"));
        let mut query = sql.union(
            "UNION",
            &own.into_iter()
                .chain(from_earlier.iter().map(|(key, parent)| pick(self.children(key, &parent.doomed), "c")))
                .collect_vec(),
        );
        let doomed = if loops.is_empty() {
            parenthesized(&query)
        } else {
            query = self.closure(&query, &columns, self.once_around(table, &loops), "c");
            self.stash(
                "reach",
                format!("Find the rows of {} that the deletes reach", sql.label(&table.name)),
                &columns,
                &query,
                steps,
            )
        };
        Reached { table, identity, doomed, is_cascaded: !from_earlier.is_empty() || !loops.is_empty() }
    }

    /// The rows of `seeds`, and all that `next` leads to from `rowsync_tree`, as `alias`.
    pub fn closure(&self, seeds: &str, columns: &[&Column], mut next: Select, alias: &str) -> String {
        let sql = self.sql;
        let names: Vec<_> = columns.iter().map(|column| &column.name).collect();
        let mut operator = "UNION";
        if !self.can(Can::RecursiveUnion) {
            // Only through a seed can a chain come back to itself.
            let is_seed =
                names.iter().map(|name| sql.spell("same_key", &[&sql.column("seed", name), &sql.column(alias, name)]));
            next = next.filter([sql.not_exists(Select::from(sql.derived(seeds, "seed")).filter(is_seed))]);
            operator = "UNION ALL";
        }
        let first = sql.select(&Select::from(sql.derived(seeds, "e")).column("e.*"));
        let tree = sql.union(operator, &[first, sql.select(&next.columns(sql.columns(alias, &names)))]);
        self.planner.recursive(
            "rowsync_tree",
            &sql.names(&names).join(", "),
            &tree,
            &Select::from("rowsync_tree".to_owned()).distinct().column("*"),
        )
    }

    /// Follows the deletes through the foreign keys: refuses what is blocked, and counts and limits the rest.
    pub fn reference_guards(&self) -> Vec<Step> {
        let mut steps = Vec::new();
        if self.job.is_sharded() {
            return self.shard_reference_guards();
        }
        if !self.removes_rows() || self.keys_to(&self.job.table().name).is_empty() {
            return steps;
        }
        let mut reach = Vec::new();
        for table in self.cascade_order() {
            let reached = self.doom(table, &reach, &mut steps);
            reach.push(reached);
        }
        let mut detached = IndexMap::<_, Vec<_>>::new();
        for (at, parent) in reach.iter().enumerate() {
            for key in self.keys_to(&parent.table.name) {
                let closes_cycle = reach[..at].iter().any(|earlier| earlier.table.name == key.child);
                let children = self.children(key, &parent.doomed).filter(self.is_spared(&reach, &key.child));
                match self.fate(key) {
                    Fate::Deleted if !closes_cycle => {}
                    Fate::Detached => detached.entry(&key.child).or_default().push(children),
                    Fate::Blocks if at == 0 && self.kept.get().is_some() => {}
                    _ => steps.push(self.blocked_guard(key, children)),
                }
            }
        }
        for (table, children) in detached {
            // A row that loses two links is one row.
            let columns = self
                .identity(self.table_of(table))
                .map(|identity| self.sql.columns("c", identity.iter().map(|column| &column.name)));
            let operator = if columns.is_some() { "UNION" } else { "UNION ALL" };
            let queries = children
                .into_iter()
                .map(|rows| self.sql.select(&rows.columns(columns.clone().unwrap_or(vec!["1 AS n".into()]))))
                .collect_vec();
            steps.extend(self.count_reach(
                table,
                Select::from(self.sql.derived(&self.sql.union(operator, &queries), "c")),
                false,
            ));
        }
        for reached in reach.iter().filter(|reached| reached.is_cascaded) {
            let counted_before = self
                .planner
                .syncs()
                .iter()
                .filter_map(|other| other.is_spared(&other.reach.borrow(), &reached.table.name));
            let is_own = (reached.table.name == self.job.table().name).then(|| self.not_true(&self.is_leaving("c")));
            let rows = self.doomed_rows(reached);
            steps.extend(self.count_reach(
                &reached.table.name,
                rows.clone().filter(is_own).filter(counted_before),
                true,
            ));
            steps.extend(self.cascade_guard(reached.table, rows));
        }
        self.reach.replace(reach);
        steps
    }

    /// Nothing follows a row out of a shard, so one that is referenced can neither go nor move.
    fn shard_reference_guards(&self) -> Vec<Step> {
        let ops = self.removes_rows().then_some(Op::Delete).into_iter().chain(self.moves()).collect_vec();
        let guard = |to: super::writes::Destination, key: &ForeignKey| {
            let leaving = self.staged_rows("s", &ops).map(|rows| rows.filter(to.is_in("rowsync_from")));
            let rows = leaving?.join(Join::inner(self.table_as(to.table, "t"), self.same_key("s", "t")));
            let parents = parenthesized(&self.sql.select(&rows.columns(self.sql.columns("t", &key.referenced))));
            Some(self.blocked_guard(key, self.children(key, &parents)).needs(&ops))
        };
        let keys = self
            .destinations()
            .filter(|_| !ops.is_empty())
            .flat_map(|to| self.keys_to(&to.table.name).into_iter().map(move |key| (to, key)));
        keys.filter_map(|(to, key)| guard(to, key)).collect()
    }

    fn count_reach(&self, table: &TableName, rows: Select, deletes: bool) -> Option<Step> {
        let action =
            Action::Reach { sql: self.sql.select(&rows.column("COUNT(*)")), table: self.sql.label(table), deletes };
        (self.planner.settings.intent != Intent::Print)
            .then(|| self.step("Count the rows that the deletes reach", action).needs(&[Op::Delete]))
    }

    fn blocked_guard(&self, key: &ForeignKey, children: Select) -> Step {
        let (sql, child) = (self.sql, self.sql.label(&key.child));
        let shown = key.columns.iter().map(|name| {
            show(sql, &sql.column("c", name), self.table_of(&key.child).column(name).expect("keys are settled"))
        });
        let value = sql.concat(&Itertools::intersperse(shown, "'/'".into()).collect_vec());
        let summary = children
            .column("COUNT(*) AS n")
            .column(format!("MIN({value}) AS first_key"))
            .column(format!("MAX({value}) AS last_key"));
        let advice = match (self.job.spec.on_referenced, self.fate(key)) {
            _ if self.job.is_sharded() => "Deletes and moves in shards do not cascade",
            (_, Fate::Deleted) => "A cascade does not follow one cycle of tables inside another",
            (OnReferenced::Never, _) => "They are newer than the run, so it cannot be undone",
            (OnReferenced::SetNull, _) => "The column is NOT NULL, so on_referenced cannot clear it",
            _ => "Set on_referenced to keep, cascade or set_null",
        };
        let pieces = [
            &format!("{child} references rows that would be deleted (count "),
            &format!(", {} from ", key.columns.join("/")),
            " to ",
            &format!("). {advice}"),
        ];
        let message = self.refusal(&pieces, &["c.n".into(), "c.first_key".into(), "c.last_key".into()]);
        self.guard(
            format!("Refuse to delete a row that {child} references"),
            Select::from(sql.derived(&sql.select(&summary), "c")).filter(["c.n > 0".into()]),
            &message,
        )
        .needs(&[Op::Delete])
    }

    fn cascade_guard(&self, table: &Table, rows: Select) -> Option<Step> {
        let (sql, name) = (self.sql, self.sql.label(&table.name));
        let limit =
            self.planner.jobs.iter().find(|job| job.writes_to(&table.name)).and_then(|job| job.spec.max_deletes);
        let counted = Select::from(sql.derived(&sql.select(&rows.column("COUNT(*) AS n")), "c"));
        let too_many = exceeds(limit, "c.n", &sql.count(Select::from(sql.table(&table.name))));
        let message = self.refusal(
            &["", &format!(" rows of {name} would go with their parents, {}", past_delete_limit(limit))],
            &["c.n".into()],
        );
        (!self.planner.settings.allow_mass_delete).then(|| {
            self.guard(format!("Refuse a mass delete in {name}"), counted.filter([too_many]), &message)
                .needs(&[Op::Delete])
        })
    }

    /// Detaches and deletes the children that the engine would not, from the deepest table up.
    pub fn cascade(&self) -> Vec<Step> {
        let (sql, reach) = (self.sql, self.reach.borrow());
        let mut steps = Vec::new();
        let mut clear = |purpose: String, key: &ForeignKey, driver: Join| {
            let table = self.table_of(&key.child);
            let ends = key.columns.iter().filter(|name| table.column(name).is_some_and(|column| !column.not_null));
            let set: Vec<_> = ends.map(|name| Assignment { column: sql.name(name), value: "NULL".into() }).collect();
            steps.extend((!set.is_empty()).then(|| {
                self.write(
                    purpose,
                    table,
                    Write::Update { rows: self.touched(table, "c", Some(driver), Vec::new()), set },
                )
                .needs(&[Op::Delete])
            }));
        };
        for (at, parent) in reach.iter().enumerate() {
            for key in self.keys_to(&parent.table.name) {
                let child = sql.label(&key.child);
                let doomed_child = reach[..=at].iter().find(|reached| reached.table.name == key.child);
                match (self.fate(key), doomed_child) {
                    (Fate::Detached, _) if key.on_delete.forbids() => {
                        clear(
                            format!("Detach the rows of {child} from parents that go"),
                            key,
                            Join::inner(sql.aliased(&parent.doomed, "p"), linked(sql, key, "c", "p")),
                        );
                    }
                    (Fate::Detached, _) | (_, None) => {}
                    // Without an identity, the links are all that picks the rows out.
                    (_, Some(doomed)) if self.identity(doomed.table).is_none() => {}
                    (_, Some(doomed)) if doomed.is_cascaded || key.child != key.parent => {
                        clear(
                            format!("Unlink the rows of {child} that go"),
                            key,
                            Join::inner(sql.aliased(&doomed.doomed, "d"), self.same_values(&doomed.identity, "d", "c")),
                        );
                    }
                    _ => {}
                }
            }
        }
        for reached in reach.iter().rev().filter(|reached| reached.is_cascaded) {
            // The engine's own cascade will do, unless a key forbids it or the chain may be too long for it.
            const NATIVE_DEPTH: usize = 10;
            let needs_help = |key: &ForeignKey| {
                (key.on_delete != Rule::Cascade || self.planner.follows_cycles(self.job))
                    && reach.iter().any(|other| other.table.name == key.parent)
            };
            if reach.len() > NATIVE_DEPTH || self.planner.catalog.references_from(&reached.table.name).any(needs_help) {
                let driver =
                    Join::inner(sql.aliased(&reached.doomed, "d"), self.same_values(&reached.identity, "d", "c"));
                let write =
                    Write::Delete { rows: self.touched(reached.table, "c", Some(driver), Vec::new()), order_by: None };
                steps.push(
                    self.write(
                        format!("Delete the rows of {} whose parents go", sql.label(&reached.table.name)),
                        reached.table,
                        write,
                    )
                    .needs(&[Op::Delete]),
                );
            }
        }
        steps
    }

    /// A referenced value can change only where the key's ON UPDATE allows it.
    pub fn referenced_change_guards(&self) -> Vec<Step> {
        let (sql, job) = (self.sql, self.job);
        let keys = self.keys_to(&job.table().name).into_iter().filter(|key| {
            key.on_update.forbids() && self.applies(Op::Update) && job.mode != crate::spec::Mode::History
        });
        keys.filter_map(|key| {
            let fields: Vec<_> =
                key.referenced.iter().filter_map(|name| job.field(name)).filter(|field| field.updated).collect();
            let (child, name) = (sql.label(&key.child), fields.first()?.name());
            let changes =
                [self.same_key("s", "t"), vec![any_of(&self.differences(fields.into_iter(), "s", "t"))]].concat();
            let is_referenced = sql
                .exists(Select::from(self.table_as(self.table_of(&key.child), "c")).filter(linked(sql, key, "c", "t")));
            let rows = self
                .changed(&[Op::Update, Op::Revive])
                .join(Join::inner(self.target("t"), changes))
                .filter([is_referenced]);
            let message = self.refusal(
                &[
                    &format!("{name} would change in a row that {child} references ("),
                    "), and that key has no ON UPDATE CASCADE",
                ],
                &[self.show_key("s")],
            );
            Some(
                self.guard(format!("Refuse to change a value that {child} references"), rows, &message)
                    .needs(&[Op::Update, Op::Revive]),
            )
        })
        .collect()
    }
}

pub fn fate(policy: OnReferenced, key: &ForeignKey, child: &Table) -> Fate {
    let is_nullable = key.columns.iter().any(|name| child.column(name).is_some_and(|column| !column.not_null));
    match (key.on_delete, policy) {
        (_, OnReferenced::Never) => Fate::Blocks,
        (Rule::Cascade, _) => Fate::Deleted,
        (Rule::Detach, _) => Fate::Detached,
        (_, OnReferenced::Cascade) => Fate::Deleted,
        (_, OnReferenced::SetNull) if is_nullable => Fate::Detached,
        _ => Fate::Blocks,
    }
}
