//! A program of guards and one write, as one statement.

use itertools::Itertools;

use super::Script;
use crate::{
    plan::{Action, REFUSAL_PREFIX, Step},
    sql::{RowId, Statement, call, message},
};

impl Script<'_> {
    pub(super) fn single(&self) -> String {
        let (spell, program, row) = (&self.printer.dialect.spell, self.program, RowId::fresh("guard"));
        let inline = |step: &Step| {
            let Action::Guard(guard) = &step.action else { return None };
            // A write may read its own table only through a derived table that the server has stored.
            let refusal = guard.query().limit(1).nested(row).column(call("MIN", [row.own("refusal")])).scalar();
            Some(spell.inline_guard.as_ref()?.of([&refusal, &message![REFUSAL_PREFIX, step.purpose.as_str()]]))
        };
        let own_hint = spell.single_hint.iter().map(|hint| hint.text().to_owned());
        let hints = own_hint.chain(program.syncs.iter().flat_map(|sync| sync.hints.clone())).collect_vec();
        let writes = program.body.iter().flat_map(Step::writes).map(|write| {
            let guarded = Statement::Write(write.only_where(program.body.iter().filter_map(inline)));
            self.printer.printing().hints(&hints).statement(&guarded)
        });
        spell.single_prefix.iter().map(|prefix| prefix.text().to_owned()).chain(writes).join("\n")
    }
}
