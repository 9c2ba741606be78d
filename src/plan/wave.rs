//! The order of steps. In a wave, every sync is compared and guarded first. Then parents are written before
//! children, and children are deleted before parents.

use itertools::Itertools;

use super::{
    Action, Context, Frame, Op, Step,
    changes::{ChangeSet, Changes, scan},
    copies, digests, guards, inspect, locks, measures,
    references::{self, Reach},
    source::Source,
    state::{
        backup::Backups,
        capture::{self, Log},
        counts, log, rejects, watermark,
    },
    values::embed_plain,
    writes,
};
use crate::{
    bind::Hook,
    error::{At, Result},
    spec::Mode,
};

/// The syncs that have something to do in one wave, as indexes.
#[derive(Clone, Default)]
struct Wave {
    /// Their sources are copied now, though they may start later.
    copied: Vec<usize>,
    starting: Vec<usize>,
    /// Children first.
    deleting: Vec<usize>,
    ending: Vec<usize>,
}

/// What the phases have handed back so far, for each sync.
struct Schedule<'a, 's> {
    cx: &'a Context<'a>,
    sets: &'s mut [ChangeSet<'a>],
    backups: &'s [Backups<'a>],
    reaches: Vec<Reach>,
}

pub fn hook_steps(key: &str, hooks: &[Hook]) -> Vec<Step> {
    let step = |hook: &Hook| {
        Step::new(format!("The spec's {key}"), Action::Hook { sql: embed_plain(&hook.sql), verb: hook.verb.clone() })
    };
    hooks.iter().map(step).collect()
}

/// The steps of all syncs. Afterwards, `sets` tell where each one's rows were stored.
pub fn steps<'a>(
    cx: &'a Context<'a>,
    frame: &Frame,
    sets: &mut [ChangeSet<'a>],
    backups: &[Backups<'a>],
) -> Result<Vec<Step>> {
    let mut waves = vec![Wave::default(); cx.syncs.last().map_or(0, |sync| sync.place.wave + 1)];
    for (index, place) in cx.syncs.iter().map(|sync| &sync.place).enumerate() {
        waves[place.wave].starting.push(index);
        waves[if place.deletes_late { place.last_wave } else { place.wave }].deleting.push(index);
        waves[place.last_wave].ending.push(index);
    }
    waves.iter_mut().for_each(|wave| wave.deleting.reverse());
    for index in 0..sets.len() {
        copies::wave_of(Changes::of(cx, sets, index)).into_iter().for_each(|wave| waves[wave].copied.push(index));
    }
    let reaches = sets.iter().map(|_| Reach::default()).collect();
    let unstored = Changes::unstored(cx, if cx.settings.takes_digests { sets } else { &[] });
    let mut schedule = Schedule { cx, sets, backups, reaches };
    let mut steps = digests::of_inputs(cx);
    for wave in &waves {
        let hooks = wave.starting.iter().filter(|_| !cx.only_reads()).map(|&index| &cx.syncs[index].pre_sql);
        steps.extend(hooks.flat_map(|hooks| hook_steps("pre_sql", hooks)));
        steps.extend(schedule.each(&wave.starting, |changes| {
            let own = frame.before_source.iter().filter(|(source, _)| changes.sync.reads.contains(source));
            own.flat_map(|(_, steps)| steps.clone()).collect_vec()
        }));
        steps.extend(schedule.copy(&wave.copied));
        steps.extend(wave.starting.iter().flat_map(|&index| schedule.claim(index)));
        steps.extend(wave.starting.iter().flat_map(|&index| schedule.compare(index)));
        for &index in &wave.deleting {
            steps.extend(schedule.follow_deletes(index)?);
        }
        steps.extend(schedule.each(&wave.starting, |changes| {
            [guards::incoming::all_of(changes), references::update_guards(changes)].concat()
        }));
        steps.extend(schedule.each(if cx.settings.takes_digests { &wave.starting } else { &[] }, |changes| {
            let tables = changes.sync.target.tables.iter();
            let locks = tables.filter_map(|table| locks::hold_listed(changes, table, &changes.applied()));
            let own = digests::of_changes(Changes::of(cx, &unstored, changes.index));
            locks.chain(own).chain(digests::of_children(changes, &schedule.reaches[changes.index])).collect_vec()
        }));
        if cx.only_reads() {
            steps.extend(schedule.each(&wave.ending, |changes| {
                let facts = measures::mark(changes).into_iter().chain(capture::report(changes)).collect();
                [inspect::steps(changes), measures::for_review(changes), facts].concat()
            }));
        } else {
            steps.extend(schedule.write(wave));
        }
    }
    if !cx.only_reads() {
        steps.extend(writes::fire_deferred_triggers(cx));
        steps.extend(schedule.each(&(0..cx.syncs.len()).collect_vec(), guards::settled::after_triggers));
    }
    Ok(steps)
}

fn owned(steps: impl IntoIterator<Item = Step>, sync: usize) -> Vec<Step> {
    steps.into_iter().map(|step| step.of_sync(sync)).collect()
}

/// Which of its deletes are kept is not known in its first wave.
fn ends_later(changes: Changes) -> bool {
    changes.sync.place.last_wave > changes.sync.place.wave
        && changes.store.changes.is_some()
        && !changes.sync.key.is_empty()
}

impl Schedule<'_, '_> {
    fn changes(&self, index: usize) -> Changes<'_> {
        Changes::of(self.cx, self.sets, index)
    }

    fn each<I: IntoIterator<Item = Step>>(&self, syncs: &[usize], phase: impl Fn(Changes) -> I) -> Vec<Step> {
        syncs.iter().flat_map(|&index| owned(phase(self.changes(index)), index)).collect()
    }

    fn copy(&mut self, syncs: &[usize]) -> Vec<Step> {
        let marks = self.each(syncs, watermark::open);
        let doubts = self.each(syncs, |changes| Log::written(changes).map(Log::before_copy).unwrap_or_default());
        let copy = |changes: Changes| {
            let log = Log::written(changes).filter(|log| log.narrows());
            let reads = log.map(Log::reads_beside_claim);
            let (fillings, copy) =
                Source { reads: reads.as_ref().unwrap_or(changes.source.reads), ..changes.source }.copy();
            (log.map(Log::filling).into_iter().chain(fillings).collect_vec(), copy)
        };
        let (fillings, copies): (Vec<_>, Vec<_>) = syncs.iter().map(|&index| copy(self.changes(index))).unzip();
        syncs.iter().zip(copies).for_each(|(&index, copy)| self.sets[index].copy = Some(copy));
        [marks, doubts, copies::steps(self.cx, &fillings.into_iter().flatten().collect_vec())].concat()
    }

    /// A copy of the source has made its claim already.
    fn claim(&mut self, index: usize) -> Vec<Step> {
        let changes = self.changes(index);
        let Some(log) = Log::written(changes) else { return Vec::new() };
        let mut steps =
            if changes.source.copy.is_none() { [log.open(), vec![log.claim()]].concat() } else { Vec::new() };
        if let Some((more, reads)) = log.complete_claim() {
            steps.extend(more);
            self.sets[index].reads = reads;
        }
        owned(steps, index)
    }

    fn compare(&mut self, index: usize) -> Vec<Step> {
        let changes = self.changes(index);
        let marks = if changes.source.copy.is_none() { watermark::open(changes) } else { Vec::new() };
        let before = [marks, guards::source::rows(changes)].concat();
        let (found, store) = scan(changes);
        self.sets[index].store = store;
        let after = [guards::source::size, guards::source::whole_file].map(|guard| guard(self.changes(index)));
        owned(before.into_iter().chain(found).chain(after.into_iter().flatten()), index)
    }

    fn follow_deletes(&mut self, index: usize) -> Result<Vec<Step>> {
        let mut steps = Vec::new();
        if let Some((step, kept)) = references::find_kept(self.changes(index)).at(&self.cx.syncs[index].path)? {
            self.sets[index].store.kept = Some(kept);
            steps.extend(
                step.into_iter().chain(self.changes(index).tally(Op::Kept).map(|tally| tally.needs(&[Op::Delete]))),
            );
        }
        let changes = self.changes(index);
        let (stored, reach) = Reach::find(changes);
        // A locked parent gets no new child that the stored reach, and so the counts and the backup, would lack.
        let needs_lock = !stored.is_empty();
        steps.extend(locks::hold_listed(changes, changes.sync.table(), &[Op::Delete]).filter(|_| needs_lock));
        steps.extend(
            [guards::deletes::before(changes), stored, references::delete_guards(changes, &reach, &self.reaches)]
                .concat(),
        );
        self.reaches[index] = reach;
        Ok(owned(steps, index))
    }

    fn deletes(&self, changes: Changes) -> Vec<Step> {
        let (reach, backups) = (&self.reaches[changes.index], &self.backups[changes.index]);
        let recheck = guards::deletes::after(changes).filter(|_| changes.sync.mode != Mode::Reload);
        let (cascade, deletes) = (references::cascade(changes, reach), writes::deletes(changes));
        let images = if self.cx.is_batched { backups.before_cascade(changes, reach) } else { Vec::new() };
        if !self.cx.is_batched || cascade.is_empty() && images.is_empty() {
            return [cascade, deletes, Vec::from_iter(recheck)].concat();
        }
        // Children go in one commit with their parents, and with their images.
        let deletes = deletes.into_iter().map(|step| Step { batch: None, ..step }).collect();
        let lock = locks::hold_listed(changes, changes.sync.table(), &[Op::Delete]).filter(|_| !images.is_empty());
        [Vec::from_iter(lock), images, cascade, deletes, backups.after_cascade(changes), Vec::from_iter(recheck)]
            .concat()
    }

    /// How many of `syncs` the first one is in a cycle of NOT NULL keys with, itself included, or 0.
    fn cycle_length(&self, syncs: &[usize]) -> usize {
        let (mut length, mut seen) = (0, 0);
        while seen < length.max(1) {
            let keys = writes::required_cycle_keys(self.changes(syncs[seen]));
            let parents = keys.into_iter().flat_map(|key| self.cx.writers(&key.parent));
            length = parents.filter_map(|parent| Some(syncs.binary_search(parent).ok()? + 1)).fold(length, usize::max);
            seen += 1;
        }
        length
    }

    /// The inserts and updates of `syncs`, after those deletes that need not wait, and the proofs of their links.
    fn upserts(&self, mut syncs: &[usize]) -> (Vec<Step>, Vec<Step>) {
        let (mut steps, mut proofs) = (Vec::new(), Vec::new());
        while !syncs.is_empty() {
            let cycle = self.cycle_length(syncs);
            let (group, rest) = syncs.split_at(cycle.max(1));
            steps.extend(self.each(group, writes::before_moves));
            steps.extend(self.each(group, |changes| {
                if changes.sync.place.deletes_late { Vec::new() } else { self.deletes(changes) }
            }));
            if cycle == 0 {
                steps.extend(self.each(group, |changes| writes::upserts(changes, true).in_order()));
            } else {
                let apart = group
                    .iter()
                    .map(|&index| self.changes(index))
                    .map(|changes| (changes, writes::upserts(changes, false)));
                let (written, to_prove) = writes::with_checks_put_off(apart.collect());
                steps.extend(written);
                proofs.extend(to_prove);
            }
            syncs = rest;
        }
        (steps, proofs)
    }

    fn finish(&self, index: usize) -> Vec<Step> {
        let changes = self.changes(index);
        let recheck = guards::deletes::after(changes).filter(|_| changes.sync.mode == Mode::Reload);
        let backups = &self.backups[index];
        let images = if self.cx.is_batched { Vec::new() } else { backups.after(changes, &changes.applied()) };
        let proofs = [guards::written::all_of(changes), Vec::from_iter(guards::settled::after_doubt(changes))].concat();
        let late_counts = counts::take(changes).filter(|_| ends_later(changes));
        let facts = measures::mark(changes).into_iter().chain(capture::report(changes)).chain(late_counts).collect();
        let claimed = Log::written(changes).map(Log::close).unwrap_or_default();
        let records =
            [proofs, images, backups.prune(), watermark::advance(changes), claimed, facts, log::finish(changes)]
                .concat();
        let hooks = hook_steps("post_sql", &changes.sync.post_sql);
        [owned(recheck.into_iter().chain(records), index), hooks, owned(guards::asserted::all_of(changes), index)]
            .concat()
    }

    fn write(&self, Wave { starting, deleting, ending, .. }: &Wave) -> Vec<Step> {
        let (upserts, proofs) = self.upserts(starting);
        let in_one_commit = |syncs| if self.cx.is_batched { &[][..] } else { syncs };
        let phases = [
            self.each(starting, watermark::hold_at_rejects),
            self.each(deleting, watermark::hold_at_kept),
            self.each(starting, capture::note_rejects),
            self.each(deleting, capture::note_kept),
            self.each(deleting, |changes| capture::note_detached(changes, &self.reaches[changes.index])),
            self.each(starting, |changes| counts::take(changes).filter(|_| !ends_later(changes))),
            self.each(starting, rejects::set_aside),
            self.each(starting, |changes| self.backups[changes.index].open(changes)),
            self.each(in_one_commit(starting), |changes| {
                self.backups[changes.index].before(changes, &changes.applied())
            }),
            self.each(in_one_commit(deleting), |changes| {
                self.backups[changes.index].before_cascade(changes, &self.reaches[changes.index])
            }),
            self.each(starting, watermark::suspend),
            self.each(starting, capture::suspend),
            upserts,
            self.each(ending, writes::late_writes),
            self.each(deleting, writes::before_deletes),
            self.each(
                deleting,
                |changes| if changes.sync.place.deletes_late { self.deletes(changes) } else { Vec::new() },
            ),
            proofs,
            ending.iter().flat_map(|&index| self.finish(index)).collect_vec(),
        ];
        let with_images = |step: Step| match step.sync.filter(|_| self.cx.is_batched) {
            Some(index) => owned(self.backups[index].around(self.changes(index), step), index),
            None => vec![step],
        };
        phases.into_iter().flatten().flat_map(with_images).collect()
    }
}
