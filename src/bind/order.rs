//! The order of syncs: parents before children, and otherwise as the spec has them.

use petgraph::{
    algo::has_path_connecting,
    graph::{DiGraph, NodeIndex},
};

use super::BoundSync;
use crate::schema::{Catalog, ForeignKey, TableName};

/// Sorts the jobs and gives each its place.
pub fn arrange(jobs: Vec<BoundSync>, catalog: &Catalog) -> Vec<BoundSync> {
    let order = sorted(&jobs, catalog);
    let mut unplaced: Vec<_> = jobs.into_iter().map(Some).collect();
    let mut jobs: Vec<_> = order.into_iter().filter_map(|at| unplaced[at].take()).collect();
    let reaches: Vec<_> = jobs.iter().map(|job| reach(job, catalog)).collect();

    let mut wave_start = 0;
    for at in 1..jobs.len() {
        let has_hooks = |job: &BoundSync| !job.pre_sql.is_empty() || !job.post_sql.is_empty();
        let reads_cascade = |from: usize, to: usize| jobs[to].reads.iter().any(|table| reaches[from].contains(table));
        let clashes = |earlier: usize| {
            has_hooks(&jobs[earlier])
                || has_hooks(&jobs[at])
                || must_follow(&jobs[earlier], &jobs[at])
                || may_read(&jobs[at], &jobs[earlier])
                || jobs[earlier].reads_view
                || reads_cascade(earlier, at)
                || reads_cascade(at, earlier)
        };
        // Late deletes happen in the wave of the last child, and a reader must see them too.
        let awaits_deletes = (0..at).any(|parent| {
            reads_from(&jobs[at], &jobs[parent])
                && jobs[wave_start..at].iter().any(|child| is_reached(child, &reaches[parent]))
        });
        let is_updated_by = |earlier: usize| updates_children(&jobs[earlier], &jobs[at], catalog);
        let starts_wave = (wave_start..at).any(|earlier| clashes(earlier) || is_updated_by(earlier)) || awaits_deletes;
        let depends = (0..at).any(|earlier| {
            has_hooks(&jobs[earlier])
                || may_read(&jobs[at], &jobs[earlier])
                || share_target(&jobs[earlier], &jobs[at])
                || reads_cascade(earlier, at)
                || is_updated_by(earlier)
        });
        jobs[at].place.wave = jobs[at - 1].place.wave + usize::from(starts_wave);
        jobs[at].place.depends_on_earlier = depends;
        wave_start = if starts_wave { at } else { wave_start };
    }

    for at in 0..jobs.len() {
        let job = &jobs[at];
        let is_written_from_here = |table: &TableName| jobs[at..].iter().any(|other| other.writes_to(table));
        let late_keys: Vec<_> = catalog
            .references_from(&job.table().name)
            .filter(|key| !job.is_sharded() && is_written_from_here(&key.parent))
            .cloned()
            .collect();
        let children: Vec<_> = jobs.iter().filter(|other| is_reached(other, &reaches[at])).collect();
        let deletes_late = !children.is_empty() && !job.key.is_empty();
        let late_parents = jobs[at..]
            .iter()
            .filter(|other| late_keys.iter().any(|key| key.parent != key.child && other.writes_to(&key.parent)));
        let awaited =
            children.into_iter().filter(|other| deletes_late && !share_target(job, other)).chain(late_parents);
        let last_wave = awaited.map(|other| other.place.wave).fold(job.place.wave, usize::max);
        let place = &mut jobs[at].place;
        (place.late_keys, place.deletes_late, place.last_wave) = (late_keys, deletes_late, last_wave);
    }
    jobs
}

fn is_reached(job: &BoundSync, reach: &[TableName]) -> bool {
    reach.iter().any(|table| job.writes_to(table))
}

/// Whether an ON UPDATE action can change rows of `child`'s target when `parent` updates its own.
fn updates_children(parent: &BoundSync, child: &BoundSync, catalog: &Catalog) -> bool {
    let is_updated = |name: &String| parent.field(name).is_some_and(|field| field.updated && !parent.is_key(field));
    catalog
        .references_to(&parent.table().name)
        .any(|key| child.writes_to(&key.child) && !key.on_update.forbids() && key.referenced.iter().any(is_updated))
}

fn reads_from(reader: &BoundSync, writer: &BoundSync) -> bool {
    reader.reads.iter().any(|table| writer.writes_to(table))
}

fn may_read(reader: &BoundSync, writer: &BoundSync) -> bool {
    reader.reads_view || reads_from(reader, writer)
}

fn share_target(a: &BoundSync, b: &BoundSync) -> bool {
    a.target.tables.iter().any(|table| b.writes_to(&table.name))
}

fn must_follow(earlier: &BoundSync, later: &BoundSync) -> bool {
    reads_from(later, earlier) || reads_from(earlier, later) || share_target(earlier, later)
}

/// The tables that a job's deletes can reach through foreign keys.
fn reach(job: &BoundSync, catalog: &Catalog) -> Vec<TableName> {
    let mut reached: Vec<TableName> = Vec::new();
    let mut pending: Vec<_> =
        job.target.tables.iter().filter(|_| job.removes_rows()).map(|table| &table.name).collect();
    while let Some(parent) = pending.pop() {
        for key in catalog.references_to(parent) {
            if !reached.contains(&key.child) {
                reached.push(key.child.clone());
                pending.push(&key.child);
            }
        }
    }
    reached
}

/// Constraints are added by priority, and one that would close a cycle is left out:
/// NOT NULL foreign keys, then nullable ones, then the spec's order between syncs that share a table,
/// then a sync that reads a parent after the children that its deletes wait for.
fn sorted(jobs: &[BoundSync], catalog: &Catalog) -> Vec<usize> {
    let is_nullable = |key: &ForeignKey| {
        key.columns.iter().any(|name| catalog.tables[&key.child].column(name).is_some_and(|column| !column.not_null))
    };
    let writers = |table: &TableName| (0..jobs.len()).filter(|&at| jobs[at].writes_to(table)).collect::<Vec<_>>();
    let mut keys: Vec<_> = catalog.foreign_keys.iter().filter(|key| key.child != key.parent).collect();
    keys.sort_by_key(|key| is_nullable(key));
    let by_key = keys.into_iter().flat_map(|key| itertools::iproduct!(writers(&key.parent), writers(&key.child)));
    let by_spec = (0..jobs.len())
        .flat_map(|later| (0..later).map(move |earlier| (earlier, later)))
        .filter(|&(earlier, later)| must_follow(&jobs[earlier], &jobs[later]));

    let mut graph = DiGraph::<(), ()>::new();
    let nodes: Vec<_> = jobs.iter().map(|_| graph.add_node(())).collect();
    let readers = by_spec.clone().filter(|&(parent, reader)| reads_from(&jobs[reader], &jobs[parent]));
    let by_late_deletes = readers.flat_map(|(parent, reader)| {
        reach(&jobs[parent], catalog).iter().flat_map(writers).map(|child| (child, reader)).collect::<Vec<_>>()
    });
    for (before, after) in by_key.chain(by_spec).chain(by_late_deletes) {
        if !has_path_connecting(&graph, nodes[after], nodes[before], None) {
            graph.update_edge(nodes[before], nodes[after], ());
        }
    }
    let mut order = Vec::new();
    for node in nodes {
        place_after_parents(&graph, node, &mut order);
    }
    order
}

fn place_after_parents(graph: &DiGraph<(), ()>, node: NodeIndex, order: &mut Vec<usize>) {
    if !order.contains(&node.index()) {
        let mut parents: Vec<_> = graph.neighbors_directed(node, petgraph::Incoming).collect();
        parents.sort();
        parents.into_iter().for_each(|parent| place_after_parents(graph, parent, order));
        order.push(node.index());
    }
}
