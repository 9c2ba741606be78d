//! What a run should do, worked out in memory from the manual.

use std::collections::BTreeSet;

use itertools::Itertools;

use crate::draw::{A, Draw, GONE, REGION, Row, SourceRow};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counts {
    pub inserted: u64,
    pub updated: u64,
    pub deleted: u64,
    pub skipped: u64,
    pub rejected: u64,
}

pub struct Outcome<'a> {
    draw: &'a Draw,
    pub rows: Vec<Row>,
    pub children: Vec<Row>,
    pub counts: Counts,
    /// Positions in `rows`.
    leaving: BTreeSet<usize>,
}

impl Draw {
    fn in_scope(&self, row: &Row) -> bool {
        !self.is_scoped || row[REGION].as_deref() == Some("eu")
    }

    fn marks_deletes(&self) -> bool {
        self.is_soft || self.mode == "history"
    }

    fn is_live(&self, row: &Row) -> bool {
        !self.marks_deletes() || row[GONE].as_deref() == Some("0")
    }

    fn applies(&self, operation: &str) -> bool {
        self.apply.as_ref().is_none_or(|operations| operations.contains(&operation))
    }

    /// `None` if a guard refuses the run.
    pub fn expected(&self) -> Option<Outcome<'_>> {
        let is_ignored = |source: &SourceRow| self.mode == "changes" && source.op == "identical";
        let read = self.source.iter().filter(|source| self.in_scope(&source.row) && !is_ignored(source)).collect_vec();
        let winners = read.iter().rev().unique_by(|source| self.key(&source.row)).collect_vec();
        let is_current = |row: &Row| self.in_scope(row) && self.is_live(row);
        let deletes_missing = ["mirror", "reload", "history"].contains(&self.mode);
        let would_empty =
            deletes_missing && self.applies("delete") && read.is_empty() && self.target.iter().any(is_current);
        if would_empty || winners.len() < read.len() && !self.dedupes {
            return None;
        }
        let (rows, children) = (self.target.clone(), self.children.clone());
        let mut outcome = Outcome { draw: self, rows, children, counts: Counts::default(), leaving: BTreeSet::new() };
        winners.iter().try_for_each(|source| outcome.take_in(source))?;
        let is_displaced = |row| self.mode == "overwrite" && winners.iter().any(|other| !self.is_free(&other.row, row));
        let is_missing = |row: &Row| is_current(row) && read.iter().all(|other| self.key(&other.row) != self.key(row));
        let missing = self.target.iter().positions(|row| is_missing(row) && (deletes_missing || is_displaced(row)));
        outcome.leaving.extend(missing);
        outcome.leaving.clone().into_iter().rev().try_for_each(|at| outcome.delete(at))?;
        outcome.rows.sort();
        Some(outcome)
    }
}

impl Outcome<'_> {
    /// Counts a change, and says whether it is written.
    fn writes(&mut self, operation: &str) -> bool {
        let (is_applied, counts) = (self.draw.applies(operation), &mut self.counts);
        *match operation {
            _ if !is_applied => &mut counts.skipped,
            "insert" => &mut counts.inserted,
            "update" => &mut counts.updated,
            _ => &mut counts.deleted,
        } += 1;
        is_applied
    }

    fn take_in(&mut self, SourceRow { row, op, .. }: &SourceRow) -> Option<()> {
        let draw = self.draw;
        let is_match =
            |other: &Row| draw.key(other) == draw.key(row) && (draw.mode != "history" || draw.is_live(other));
        let is_delete = draw.mode == "changes" && *op == "D";
        let mut whole = row.clone();
        whole[GONE] = Some("0".into());
        match self.rows.iter().position(is_match) {
            _ if draw.is_bad(row) && !is_delete => self.counts.rejected += draw.rejects.then_some(1)?,
            Some(at) if !draw.in_scope(&self.rows[at]) => return None,
            Some(at) if is_delete => self.leaving.extend(draw.is_live(&self.rows[at]).then_some(at)),
            None if is_delete => {}
            None if self.writes("insert") => self.rows.push(whole),
            None => {}
            Some(_) if draw.mode == "append" => self.counts.skipped += 1,
            Some(at) if draw.is_live(&self.rows[at]) => self.update(at, whole),
            Some(at) if self.writes("insert") => self.rows[at] = whole,
            Some(_) => {}
        }
        Some(())
    }

    fn update(&mut self, at: usize, mut new: Row) {
        if self.draw.updates_only_a {
            let a = new[A].take();
            new = self.rows[at].clone();
            new[A] = a;
        }
        if new == self.rows[at] || !self.writes("update") {
            return;
        }
        if self.draw.mode == "history" {
            self.rows[at][GONE] = Some("1".into());
            self.rows.push(new);
        } else {
            self.rows[at] = new;
        }
    }

    fn delete(&mut self, at: usize) -> Option<()> {
        let (draw, row) = (self.draw, self.rows[at].clone());
        let is_child = |child: &Row| draw.key(child) == draw.key(&row);
        let is_referenced = !draw.is_soft && draw.applies("delete") && self.children.iter().any(is_child);
        match draw.on_referenced.filter(|_| is_referenced) {
            Some("fail") => return None,
            Some("keep") => self.counts.skipped += 1,
            _ if !self.writes("delete") => {}
            _ if draw.marks_deletes() => self.rows[at][GONE] = Some("1".into()),
            _ => {
                self.rows.remove(at);
                self.children.retain(|child| !is_child(child));
            }
        }
        Some(())
    }
}
