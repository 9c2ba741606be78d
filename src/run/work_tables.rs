//! Makes and drops the work tables, out of the sight of replicas where the account may see to that.

use super::{Control, Runner};
use crate::{
    db::Connection,
    error::Result,
    plan::{Action, Step},
    sql::{RowId, number, table},
};

impl Control<'_> {
    pub async fn pause_log(&self, connection: &mut Connection) -> Result<()> {
        let Some(pause) = &self.printer.dialect.spell.pause_log else { return Ok(()) };
        connection.execute(pause.text()).await
    }
}

impl Runner<'_> {
    /// Whether work tables are written only before the transaction, inside which the log cannot pause.
    fn may_hide_work_tables(&self) -> bool {
        let (early, late) = self.program.body.split_at(self.program.steps_before_transaction(self.workers_allowed));
        let is_plain =
            |step: &Step| step.writes().is_empty() && !matches!(step.action, Action::Record(_) | Action::Hook { .. });
        let writes_work_table =
            |step: &Step| step.written_table().is_some_and(|table| self.program.visible_work_tables.contains(table));
        self.control.printer.dialect.spell.pause_log.is_some()
            && !self.program.visible_work_tables.is_empty()
            && early.iter().all(is_plain)
            && !late.iter().any(writes_work_table)
            && !self.program.loads_in_ranges()
    }

    /// The log then stays paused until `resume_log`.
    pub(super) async fn make_work_tables(&mut self) -> Result<()> {
        let program = self.program;
        // Without the right to pause it, they are logged like any table.
        self.is_unlogged = self.may_hide_work_tables() && self.control.pause_log(self.main).await.is_ok();
        self.steps(&program.work_setup).await?;
        self.has_work_tables = true;
        Ok(())
    }

    pub(super) async fn resume_log(&mut self) -> Result<()> {
        match self.control.printer.dialect.spell.resume_log.as_ref().filter(|_| self.is_unlogged) {
            Some(resume) => self.main.execute(resume.text()).await,
            None => Ok(()),
        }
    }

    /// Drops the targets that a dry run has made. One with rows is another run's, which was quicker.
    pub(super) async fn unmake_targets(&mut self) -> Result<()> {
        let printer = self.control.printer;
        for target in &self.program.made_for_now {
            let any_row = target.aliased(RowId::fresh("t")).rows().column(number(1)).limit(1);
            if self.main.fetch(&printer.select(&any_row)).await.is_ok_and(|rows| rows.is_empty()) {
                self.main.execute(&printer.expr(&printer.dialect.spell.drop_table.of([&table(target)]))).await?;
            }
        }
        Ok(())
    }

    pub(super) async fn clean_up(&mut self) {
        let mut outcomes = vec![self.resume_log().await];
        if self.is_unlogged {
            outcomes.push(self.control.pause_log(self.main).await);
        }
        for statement in &self.program.cleanup {
            outcomes.push(self.main.execute(&self.control.printer.statement(statement)).await);
        }
        outcomes.push(self.resume_log().await);
        (self.is_unlogged, self.has_work_tables) = (false, false);
        let failure = outcomes.into_iter().find_map(Result::err);
        self.warnings.extend(failure.map(|error| format!("a work table is left for the next run to clear: {error}")));
    }
}
