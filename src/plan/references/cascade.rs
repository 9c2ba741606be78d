//! The writes that remove or detach children before their parents go.

use super::reach::{CHILD, Reach, Reached, identity};
use crate::{
    plan::{
        Context, Op, Step,
        changes::Changes,
        links::{Cascade, Fate, linked},
        target::touched,
    },
    schema::{ForeignKey, Rule},
    sql::{Assignment, Join, RowId, null},
};

/// The longest chain of tables that every engine cascades by itself.
const NATIVE_DEPTH: usize = 10;

fn clear_link(cx: &Context, purpose: String, key: &ForeignKey, picked_by: Join) -> Option<Step> {
    let table = cx.table(&key.child);
    let clearable = key.columns.iter().filter(|name| table.column(name).is_some_and(|column| !column.refuses_null));
    let set: Vec<_> = clearable.map(|name| Assignment::new(name, null())).collect();
    (!set.is_empty()).then(|| Step::write(purpose, touched(table, CHILD, Some(picked_by), Vec::new()).update(set)))
}

/// Detaches the children that stay, and unlinks those that go where a cycle would block them.
fn clear_links(changes: Changes, reach: &Reach) -> Vec<Step> {
    let (cx, parent) = (changes.cx, RowId::fresh("p"));
    let clear = |(key, at): (&ForeignKey, usize)| {
        let child = cx.label(&key.child);
        if changes.sync.fate(key, cx.catalog) == Fate::Detached {
            let parents = key
                .on_delete
                .forbids()
                .then(|| Join::inner(reach.0[at].deleted.aliased(parent), linked(key, CHILD, parent)))?;
            return clear_link(cx, format!("Detach the rows of {child} from parents that go"), key, parents);
        }
        let above = reach.0[..=at].iter().find(|reached| reached.table == key.child)?;
        // Without an identity, the links are all that picks the rows out.
        identity(cx, cx.table(&above.table)).filter(|_| above.is_cascaded || key.child != key.parent)?;
        clear_link(cx, format!("Unlink the rows of {child} that go"), key, above.picking(cx))
    };
    reach.keys(cx).filter_map(clear).collect()
}

/// Detaches and deletes the children that the engine would not, from the deepest table up.
pub fn cascade(changes: Changes, reach: &Reach) -> Vec<Step> {
    let cx = changes.cx;
    let tables = Cascade::of(cx, changes.sync);
    let is_beyond_engine = reach.0.len() > NATIVE_DEPTH || tables.is_cyclic();
    let needs_help = |reached: &&Reached| {
        let is_not_native = |key: &ForeignKey| key.on_delete != Rule::Cascade && tables.position(&key.parent).is_some();
        reached.is_cascaded && (is_beyond_engine || cx.catalog.foreign_keys.of(&reached.table).any(is_not_native))
    };
    let delete = |reached: &Reached| {
        let rows = touched(cx.table(&reached.table), CHILD, Some(reached.picking(cx)), Vec::new());
        Step::write(format!("Delete the rows of {} whose parents go", cx.label(&reached.table)), rows.delete())
    };
    let steps = clear_links(changes, reach).into_iter().chain(reach.0.iter().rev().filter(needs_help).map(delete));
    steps.map(|step| step.needs(&[Op::Delete])).collect()
}
