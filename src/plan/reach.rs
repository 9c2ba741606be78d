//! The rows that deletes reach through foreign keys, table by table.

use super::{Op, Step, parents::linked, sync::Sync};
use crate::{
    schema::{Column, ForeignKey, Rule, Table, TableName},
    dialect::Can,
    emit::{Join, Select, any_of, parenthesized},
    spec::OnReferenced,
};
use itertools::Itertools;

/// What becomes of a child whose parent is deleted.
#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Blocks,
    Deleted,
    Detached,
}

/// A table in which rows are deleted, because they leave the target or because their parents go.
pub struct Reached<'a> {
    pub table: &'a Table,
    /// Columns that pick out the doomed rows.
    pub identity: Vec<&'a Column>,
    /// A relation with those columns and the referenced ones.
    pub doomed: String,
    /// Some of the rows go by a cascade.
    pub is_cascaded: bool,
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

impl<'a> Sync<'a> {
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
    pub(super) fn children(&self, key: &ForeignKey, parents: &str) -> Select {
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
    pub(super) fn doomed_rows(&self, reached: &Reached) -> Select {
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

    pub(super) fn is_spared(&self, reach: &[Reached], table: &TableName) -> Option<String> {
        let reached = reach.iter().find(|reached| reached.table.name == *table && reached.is_cascaded)?;
        Some(self.sql.not_exists(Select::from(self.sql.aliased(&reached.doomed, "d")).filter(self.same_values(
            &reached.identity,
            "d",
            "c",
        ))))
    }

    pub(super) fn identity(&self, table: &'a Table) -> Option<Vec<&'a Column>> {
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
            direct => crate::emit::all_of(&direct[0].on),
        };
        tree.join(Join::inner(self.table_as(table, "c"), vec![any_of(&loops.iter().map(leads_there).collect_vec())]))
    }

    /// Finds the rows of `table` that go, given those of the tables before it.
    pub(super) fn doom(&self, table: &'a Table, earlier: &[Reached<'a>], steps: &mut Vec<Step>) -> Reached<'a> {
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
}
