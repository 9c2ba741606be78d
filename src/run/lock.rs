//! Keeps other runs off the targets.

use std::time::{Duration, Instant};

use super::Runner;
use crate::{
    error::{Error, ErrorKind, Result},
    plan::REFUSAL_PREFIX,
    sql::{Select, number},
};

/// A server frees the lock of a closed connection a moment later, not at once.
const GRACE: Duration = Duration::from_secs(1);

impl Runner<'_> {
    pub(super) async fn lock(&mut self) -> Result<()> {
        let (control, lock, printer) = (self.control, &self.program.lock, self.control.printer);
        let spell = &printer.dialect.spell;
        if let Some(patience) = spell.wait_for_writers.as_ref().filter(|_| !control.wait.is_zero()) {
            self.main.execute(&printer.expr(&patience.of([&number(control.wait.as_millis())]))).await?;
        }
        for statement in &lock.setup {
            match self.main.execute(&printer.statement(statement)).await {
                Err(error) if error.has_code_in(&printer.dialect.errors.denied) => {
                    self.warnings.push(format!(
                        "this run holds no lock against other runs, because it may not use rowsync_lock: {error}"
                    ));
                    return Ok(());
                }
                outcome => outcome?,
            }
        }
        let mut attempts = &lock.attempts;
        if lock.is_transactional {
            let begin = spell.begin_holding.as_ref().unwrap_or(&spell.begin).text();
            match control.connect(self.program).await {
                Ok(holder) => self.lock_holder.insert(holder).begin(begin).await?,
                Err(error) if lock.session_attempts.is_empty() => return Err(error),
                Err(_) => attempts = &lock.session_attempts,
            }
        }
        let holder = self.lock_holder.as_mut().unwrap_or(self.main);
        let deadline = Instant::now() + control.wait.max(GRACE);
        for attempt in attempts {
            let (query, words) =
                (printer.select(&attempt.query()), printer.select(&Select::value(attempt.refusal.clone())));
            while let Some(busy) = match holder.fetch_one(&query).await {
                Err(error) if error.has_code_in(&printer.dialect.errors.locked) => holder.fetch_one(&words).await?,
                busy => busy?,
            } {
                let busy = busy.trim_start_matches(REFUSAL_PREFIX);
                if Instant::now() >= deadline {
                    return Err(Error::new(ErrorKind::Busy, busy).help("try again, or pass --wait 10m"));
                }
                control.show(&format!("Waiting: {busy}"));
                control.sleep(Duration::from_millis(100)).await?;
            }
        }
        Ok(())
    }

    /// By hand, so that the next run need not wait. If this fails, the lock still ends with the connection.
    pub(super) async fn unlock(&mut self) {
        let printer = self.control.printer;
        if let Some(holder) = &mut self.lock_holder {
            let _ = holder.end(printer.dialect.spell.rollback.text()).await;
        }
        let releases: Vec<_> = self.program.lock.release.iter().map(|release| printer.statement(release)).collect();
        if !releases.is_empty() {
            let _ = self.main.execute(&releases.join(";\n")).await;
        }
    }
}
