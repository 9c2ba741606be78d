//! The formats whose statements need no session: `single`, `plain` and `checks`.

use itertools::Itertools;

use super::{
    Script,
    layout::{comment, fold},
};
use crate::{
    dialect::Can,
    plan::{Action, Step},
};

impl Script<'_> {
    fn with_hints(&self, step: &Step, own: Option<&str>) -> String {
        let hints = own.map(str::to_owned).into_iter().chain(self.program.hints(step).to_vec()).collect_vec();
        fold(&self.printer.printing().hints(&hints).statement(&step.statement()), &self.printer.dialect.lexicon)
    }

    pub(super) fn single(&self) -> String {
        let spell = &self.printer.dialect.spell;
        let hint = spell.single_hint.as_ref().map(|hint| hint.text());
        let writes = self.program.body.iter().map(|step| self.with_hints(step, hint));
        spell.single_prefix.iter().map(|prefix| prefix.text().to_owned()).chain(writes).join("\n")
    }

    /// Each of `steps` under its comment, and those comments.
    fn listed<'s>(&self, steps: impl Iterator<Item = &'s Step>, hint: Option<&str>) -> (String, Vec<String>) {
        let steps = steps.zip(1..).map(|(step, number)| (self.comment(step, number), self.with_hints(step, hint)));
        let steps = steps.collect_vec();
        let text = steps.iter().map(|(title, sql)| format!("\n{}\n{sql};\n", comment(title))).join("");
        (text, steps.into_iter().map(|(title, _)| title).collect())
    }

    pub(super) fn plain(&self) -> String {
        let dialect = &self.printer.dialect;
        // A hint that sets the session's mode is more than review platforms allow.
        let hint = dialect.spell.single_hint.as_ref().filter(|_| !dialect.can(Can::SingleStatementKeepsZero));
        let (text, outline) = self.listed(self.program.body.iter(), hint.map(|hint| hint.text()));
        format!("{}\n{text}", self.header(&outline))
    }

    pub(super) fn checks(&self) -> String {
        let is_foreseeable = |step: &&Step| step.sync.is_none_or(|sync| self.program.syncs[sync].is_exact);
        let guards =
            self.program.body.iter().filter(|step| matches!(step.action, Action::Guard(_))).filter(is_foreseeable);
        format!("{}\n{}", self.header(&[]), self.listed(guards, None).0)
    }
}
