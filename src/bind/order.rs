//! The order of syncs: parents before children, and otherwise as the spec has them.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use petgraph::{
    algo::{has_path_connecting, kosaraju_scc},
    graphmap::DiGraphMap,
};

use super::{BoundSync, Fate, Hook, Place};
use crate::schema::{Catalog, ForeignKey, TableName};

/// Which syncs write and read each table, as ascending indexes.
struct Uses<'a> {
    syncs: &'a [BoundSync],
    catalog: &'a Catalog,
    writers: HashMap<&'a TableName, Vec<usize>>,
    readers: HashMap<&'a TableName, Vec<usize>>,
}

/// What a run of syncs has done to the tables.
#[derive(Default)]
struct Effects<'a> {
    written: HashSet<&'a TableName>,
    read: HashSet<&'a TableName>,
    /// Changed by a foreign key's action on a delete, and on an update.
    cascaded: HashSet<&'a TableName>,
    updated: HashSet<&'a TableName>,
    /// Changed by a trigger, perhaps, or by its rejects and its log.
    triggered: HashSet<&'a TableName>,
    has_hooks: bool,
    reads_view: bool,
    /// The names behind its views, if they are known.
    indirect: Option<&'a HashSet<String>>,
    has_writing_triggers: bool,
}

/// Sorts the syncs and gives each its place. `first_hooks` go before those of the first.
pub fn arrange(syncs: Vec<BoundSync>, first_hooks: Vec<Hook>, catalog: &Catalog) -> Vec<BoundSync> {
    let order = Uses::new(&syncs, catalog).sorted();
    let mut unplaced: Vec<_> = syncs.into_iter().map(Some).collect();
    let mut syncs: Vec<_> = order.into_iter().filter_map(|at| unplaced[at].take()).collect();
    if let Some(first) = syncs.first_mut() {
        first.pre_sql.splice(..0, first_hooks);
    }
    let waves = Uses::new(&syncs, catalog).waves();
    syncs.iter_mut().zip(waves).for_each(|(sync, place)| sync.place = place);
    let late_parts = Uses::new(&syncs, catalog).late_parts();
    for (sync, late) in syncs.iter_mut().zip(late_parts) {
        (sync.place.late_keys, sync.place.deletes_late, sync.place.last_wave) = late;
    }
    syncs
}

fn targets(sync: &BoundSync) -> impl Iterator<Item = &TableName> + Clone {
    sync.target.tables.iter().map(|table| &table.name)
}

impl<'a> Effects<'a> {
    fn add(&mut self, other: &Self) {
        self.written.extend(&other.written);
        self.read.extend(&other.read);
        self.cascaded.extend(&other.cascaded);
        self.updated.extend(&other.updated);
        self.triggered.extend(&other.triggered);
        self.has_hooks |= other.has_hooks;
        self.reads_view |= other.reads_view;
        self.has_writing_triggers |= other.has_writing_triggers;
    }

    fn change_sources_of(&self, later: &Self) -> bool {
        let changed = [&self.written, &self.cascaded, &self.updated, &self.triggered];
        let is_behind_view =
            |table: &&TableName| later.indirect.is_none_or(|names| names.contains(&table.name.to_lowercase()));
        changed.iter().any(|changed| !changed.is_disjoint(&later.read))
            || later.reads_view && (self.has_writing_triggers || changed.into_iter().flatten().any(is_behind_view))
    }

    /// Whether these can change what `later` finds.
    fn bear_on(&self, later: &Self) -> bool {
        let changes_targets =
            [&self.written, &self.updated, &self.triggered].iter().any(|changed| !changed.is_disjoint(&later.written));
        self.has_hooks || self.change_sources_of(later) || changes_targets
    }
}

impl<'a> Uses<'a> {
    fn new(syncs: &'a [BoundSync], catalog: &'a Catalog) -> Self {
        let writers = syncs.iter().enumerate().flat_map(|(at, sync)| targets(sync).map(move |table| (table, at)));
        let readers = syncs.iter().enumerate().flat_map(|(at, sync)| sync.reads.iter().map(move |table| (table, at)));
        Self { syncs, catalog, writers: writers.into_group_map(), readers: readers.into_group_map() }
    }

    fn writers(&self, table: &TableName) -> &[usize] {
        self.writers.get(table).map_or(&[], Vec::as_slice)
    }

    /// The tables below a sync's target, whose rows its deletes may have to wait for.
    fn descendants(&self, sync: &'a BoundSync) -> Vec<&'a TableName> {
        let keys = &self.catalog.foreign_keys;
        let children =
            targets(sync).filter(|_| sync.removes_rows()).flat_map(|table| keys.to(table)).map(|key| &key.child);
        keys.descend(children, |_| true)
    }

    /// The other tables that the spec uses and that the target's triggers name.
    fn triggered(&self, sync: &'a BoundSync) -> Vec<&'a TableName> {
        let triggers = sync.target.tables.iter().flat_map(|table| &table.triggers).collect_vec();
        let used = (!triggers.is_empty())
            .then(|| self.writers.keys().chain(self.readers.keys()))
            .into_iter()
            .flatten()
            .copied();
        used.filter(|table| !sync.writes_to(table) && triggers.iter().any(|trigger| trigger.changes_table(&table.name)))
            .sorted()
            .collect()
    }

    fn effects(&self, sync: &'a BoundSync) -> Effects<'a> {
        let keys = &self.catalog.foreign_keys;
        let fate = |key: &ForeignKey| sync.fate(key, self.catalog);
        let deleted = keys.descend(targets(sync).filter(|_| sync.removes_rows()), |key| fate(key) == Fate::Deleted);
        let acting = deleted.into_iter().flat_map(|table| keys.to(table)).filter(|key| fate(key) != Fate::Blocks);
        let is_updated = |name: &String| sync.field(name).is_some_and(|field| field.updated && !sync.is_key(field));
        let following =
            keys.to(&sync.table().name).filter(|key| !key.on_update.forbids() && key.referenced.iter().any(is_updated));
        let records = sync
            .reject
            .iter()
            .map(|reject| &reject.into)
            .chain(&sync.log)
            .filter(|table| self.readers.contains_key(table));
        let calls = sync.table().triggers.iter().any(|trigger| trigger.calls);
        let by_calls = calls.then(|| self.readers.keys().copied()).into_iter().flatten();
        Effects {
            written: targets(sync).collect(),
            read: sync.reads.iter().collect(),
            cascaded: acting.map(|key| &key.child).collect(),
            updated: following.map(|key| &key.child).collect(),
            triggered: self.triggered(sync).into_iter().chain(records).chain(by_calls).collect(),
            indirect: sync.indirect_names.as_ref(),
            has_writing_triggers: sync
                .table()
                .triggers
                .iter()
                .any(|trigger| trigger.calls || !trigger.writes.is_empty()),
            has_hooks: !sync.pre_sql.is_empty() || !sync.post_sql.is_empty(),
            reads_view: sync.reads_view,
        }
    }

    /// For each sync, its wave and whether earlier ones bear on it.
    fn waves(&self) -> Vec<Place> {
        let mut follows_hook = false;
        let (mut earlier, mut in_wave, mut wave) = (Effects::default(), Effects::default(), 0);
        let mut place = |(at, sync): (usize, &'a BoundSync)| {
            let own = self.effects(sync);
            // Late deletes happen in the wave of the last child, and a reader must see them too.
            let parents = sync.reads.iter().flat_map(|table| self.writers(table)).filter(|&&parent| parent < at);
            let awaits_deletes = parents
                .flat_map(|&parent| self.descendants(&self.syncs[parent]))
                .any(|table| in_wave.written.contains(table));
            let is_read_before =
                [&own.written, &own.cascaded].iter().any(|changed| !changed.is_disjoint(&in_wave.read));
            if at > 0
                && (in_wave.bear_on(&own) || own.has_hooks || in_wave.reads_view || is_read_before || awaits_deletes)
            {
                (in_wave, wave) = (Effects::default(), wave + 1);
            }
            let depends_on_earlier = earlier.bear_on(&own);
            // The first sync's pre_sql comes before anything is read.
            follows_hook |= at > 0 && !sync.pre_sql.is_empty();
            let source_waits = follows_hook || earlier.change_sources_of(&own);
            follows_hook |= !sync.post_sql.is_empty();
            earlier.add(&own);
            in_wave.add(&own);
            Place { wave, depends_on_earlier, source_waits, ..Place::default() }
        };
        self.syncs.iter().enumerate().map(&mut place).collect()
    }

    /// For each sync: its late keys, whether its deletes wait, and the wave in which it ends.
    fn late_parts(&self) -> Vec<(Vec<ForeignKey>, bool, usize)> {
        let keys = &self.catalog.foreign_keys;
        let latest_first = self.syncs.iter().rev().flat_map(|sync| targets(sync).map(|table| (table, sync.place.wave)));
        let last_wave_below = keys.label_ancestors(latest_first);
        let late_part = |(at, sync): (usize, &BoundSync)| {
            let is_late = |key: &&ForeignKey| {
                !sync.is_sharded() && self.writers(&key.parent).last().is_some_and(|&last| last >= at)
            };
            let late_keys = keys.of(&sync.table().name).filter(is_late).cloned().collect_vec();
            let children = targets(sync).filter_map(|table| last_wave_below.get(table).copied()).max();
            let is_own_parent = targets(sync).flat_map(|table| keys.to(table)).any(|key| key.child == key.parent);
            let deletes_late = sync.removes_rows() && !sync.key.is_empty() && (children.is_some() || is_own_parent);
            let parents =
                late_keys.iter().filter(|key| key.parent != key.child).flat_map(|key| self.writers(&key.parent));
            let awaited = parents.map(|&parent| self.syncs[parent].place.wave).chain(children.filter(|_| deletes_late));
            let last_wave = awaited.fold(sync.place.wave, usize::max);
            (late_keys, deletes_late, last_wave)
        };
        self.syncs.iter().enumerate().map(late_part).collect()
    }

    /// Pairs of syncs of which the first should come first, from the most pressing: NOT NULL foreign keys,
    /// nullable ones, a table that triggers fill, the spec's order between syncs that share a table,
    /// and a sync that reads a parent after the children that its deletes wait for.
    fn constraints(&self) -> Vec<(usize, usize)> {
        let keys = self
            .catalog
            .foreign_keys
            .iter()
            .filter(|key| key.child != key.parent)
            .sorted_by_key(|key| key.is_clearable(self.catalog));
        let by_key = keys.flat_map(|key| {
            self.writers(&key.parent).iter().copied().cartesian_product(self.writers(&key.child).iter().copied())
        });
        let (mut by_trigger, mut by_spec, mut by_deletes) = (Vec::new(), Vec::new(), Vec::new());
        for (at, sync) in self.syncs.iter().enumerate() {
            let is_earlier = |other: &usize| *other < at;
            by_trigger.extend(
                self.triggered(sync).into_iter().flat_map(|table| self.writers(table)).map(|&filled| (at, filled)),
            );
            let read = sync.reads.iter().flat_map(|table| self.writers(table)).copied().filter(is_earlier);
            let users = targets(sync)
                .flat_map(|table| self.writers(table).iter().chain(self.readers.get(table).into_iter().flatten()));
            by_spec.extend(
                read.clone().chain(users.copied().filter(is_earlier)).sorted().dedup().map(|earlier| (earlier, at)),
            );
            let children =
                read.flat_map(|parent| self.descendants(&self.syncs[parent])).flat_map(|table| self.writers(table));
            by_deletes.extend(children.map(|&child| (child, at)));
        }
        by_key.chain(by_trigger).chain(by_spec).chain(by_deletes).collect()
    }

    /// Syncs in a cycle stay together, and there a constraint that would close the cycle is left out.
    fn sorted(&self) -> Vec<usize> {
        let (constraints, count) = (self.constraints(), self.syncs.len());
        // A group goes by its first sync.
        let mut group_of = (0..count).collect_vec();
        for cycle in kosaraju_scc(&DiGraphMap::<usize, ()>::from_edges(&constraints)) {
            let first = cycle.iter().copied().min().unwrap_or_default();
            cycle.into_iter().for_each(|sync| group_of[sync] = first);
        }
        let (mut between_groups, mut in_groups) = (Vec::new(), DiGraphMap::<usize, ()>::new());
        for (before, after) in constraints {
            if group_of[before] != group_of[after] {
                between_groups.push((group_of[before], group_of[after]));
            } else if !has_path_connecting(&in_groups, after, before, None) {
                in_groups.add_edge(before, after, ());
            }
        }
        let within = in_order(count, in_groups.all_edges().map(|(before, after, ())| (before, after)));
        let mut members = within.into_iter().into_group_map_by(|&sync| group_of[sync]);
        in_order(count, between_groups).into_iter().filter_map(|group| members.remove(&group)).flatten().collect()
    }
}

/// The numbers below `count`, ascending unless a pair says that its first comes before its second.
fn in_order(count: usize, pairs: impl IntoIterator<Item = (usize, usize)>) -> Vec<usize> {
    let mut predecessors = vec![Vec::new(); count];
    pairs.into_iter().for_each(|(before, after)| predecessors[after].push(before));
    predecessors.iter_mut().for_each(|earlier| earlier.sort_by(|a, b| b.cmp(a)));
    let (mut order, mut is_placed) = (Vec::new(), vec![false; count]);
    let mut pending = (0..count).rev().collect_vec();
    while let Some(&next) = pending.last() {
        if let Some(earlier) = predecessors[next].pop() {
            pending.push(earlier);
        } else {
            pending.pop();
            order.extend((!std::mem::replace(&mut is_placed[next], true)).then_some(next));
        }
    }
    order
}
