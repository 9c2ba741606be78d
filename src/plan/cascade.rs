//! The writes that remove or detach children before their parents go.

use super::reach::Fate;
use super::{Op, Step, parents::linked, sync::Sync};
use crate::{
    schema::{ForeignKey, Rule},
    emit::{Assignment, Join, Write},
};

impl Sync<'_> {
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
}
