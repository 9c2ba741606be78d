//! What a reviewer and the log are told besides the counts.

use itertools::Itertools;

use super::{
    Action, Fact, Op, Step,
    changes::{Changes, Tuning},
    source::S,
    state::watermark,
    target::T,
};
use crate::sql::*;

pub fn mark(changes: Changes) -> Option<Step> {
    let mark = watermark::current(changes).filter(|_| !changes.cx.is_printed())?;
    Some(Step::new("Read the watermark", Action::Measure(Fact::Watermark, mark)))
}

fn changed_columns(changes: Changes) -> Option<Step> {
    let fields = changes.sync.fields.iter().filter(|field| field.updated && !changes.sync.is_key(field)).collect_vec();
    let ops = Some(changes.applied_of(&[Op::Update, Op::Move])).filter(|ops| !ops.is_empty() && !fields.is_empty())?;
    let comparison = changes.comparison(Tuning::default());
    let differences = changes.source.differences(fields.iter().copied(), S, T);
    let counts = differences.into_iter().map(|differs| call("COUNT", [case([(differs, number(1))], None)]));
    let rows = comparison.rows.filter([comparison.op.is_in(ops.iter().map(|op| op.literal()))]).columns(counts);
    let names = fields.iter().map(|field| field.name().to_owned()).collect();
    Some(Step::new("Count the changes of each column", Action::Measure(Fact::ChangedColumns(names), rows)).needs(&ops))
}

pub fn for_review(changes: Changes) -> Vec<Step> {
    if !changes.cx.settings.measures {
        return Vec::new();
    }
    let whole = Action::Measure(Fact::TargetRows, changes.target.current_rows().column(count_all()));
    [Some(Step::new("Count the rows of the target", whole)), changed_columns(changes)].into_iter().flatten().collect()
}
