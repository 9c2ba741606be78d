//! Shows what a long run is doing: a spinner on a terminal, and else a line now and then.

use std::{
    io::IsTerminal,
    sync::Mutex,
    time::{Duration, Instant},
};

use indicatif::{ProgressBar, ProgressStyle};

const LINE_EVERY: Duration = Duration::from_secs(5);

pub enum Spinner {
    Terminal(ProgressBar),
    /// With the start, and the time of the last line.
    Log(Instant, Mutex<Instant>),
}

impl Spinner {
    pub fn new() -> Self {
        if !std::io::stderr().is_terminal() {
            return Self::Log(Instant::now(), Mutex::new(Instant::now()));
        }
        let bar = ProgressBar::new_spinner().with_style(
            ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}").expect("the template is valid"),
        );
        bar.enable_steady_tick(Duration::from_millis(120));
        Self::Terminal(bar)
    }

    pub fn show(&self, message: &str) {
        match self {
            Self::Terminal(bar) => bar.set_message(message.to_owned()),
            Self::Log(start, last) => {
                if let Some(mut last) = last.lock().ok().filter(|last| last.elapsed() >= LINE_EVERY) {
                    *last = Instant::now();
                    super::output::print_aside(&format!("[{}s] {message}\n", start.elapsed().as_secs()));
                }
            }
        }
    }

    pub fn finish(&self) {
        if let Self::Terminal(bar) = self {
            bar.finish_and_clear();
        }
    }
}
