//! Results as text for people and as JSON.

use std::io::{IsTerminal, Write};

use comfy_table::{CellAlignment, ContentArrangement, Table, presets};
use console::style;
use itertools::Itertools;
use miette::{GraphicalReportHandler, GraphicalTheme};
use rowsync::{Error, Report, RowChange, SyncReport};
use serde_json::{Value, json};

/// A reader that has left is no error, but a full disk is: a cut script must not pass for a whole one.
pub fn print(text: &str) {
    let mut stdout = std::io::stdout();
    if let Err(error) = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush())
        && error.kind() != std::io::ErrorKind::BrokenPipe
    {
        print_aside(&format!("cannot write the output: {error}\n"));
        std::process::exit(1);
    }
}

pub fn print_aside(text: &str) {
    // There is nowhere left to report a failure of standard error.
    let _ = std::io::stderr().write_all(text.as_bytes());
}

pub fn print_json(value: &Value) {
    print(&format!("{value}\n"));
}

pub fn warn(warning: &str) {
    print_aside(&format!("{} {}\n", style("warning:").yellow().for_stderr(), printable(warning)));
}

pub fn print_error(error: &Error) {
    let theme =
        if console::colors_enabled_stderr() { GraphicalTheme::unicode() } else { GraphicalTheme::unicode_nocolor() };
    let width = console::Term::stderr().size_checked().map_or(100, |(_, columns)| usize::from(columns));
    let handler =
        GraphicalReportHandler::new_themed(theme).with_width(width).with_wrap_lines(std::io::stderr().is_terminal());
    for error in [error].into_iter().chain(error.others()) {
        let mut text = String::new();
        if handler.render_report(&mut text, error).is_err() {
            text = format!("{error}\n");
        }
        print_aside(&text);
    }
}

fn with_status(mut status: Value, body: Value) -> Value {
    if let (Some(status), Value::Object(body)) = (status.as_object_mut(), body) {
        status.extend(body);
    }
    status
}

pub fn success(body: &impl serde::Serialize) -> Value {
    with_status(json!({"status": "ok"}), json!(body))
}

pub fn failure(error: &Error, body: Value) -> Value {
    let others: Vec<_> =
        error.others().iter().map(|other| json!({"error": other.message, "help": other.help})).collect();
    with_status(
        json!({"status": error.kind, "error": error.message, "help": error.help, "other_errors": others, "syncs": []}),
        body,
    )
}

/// Values come from tables, and must not steer the terminal.
pub fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_debug().to_string() } else { c.to_string() }).collect()
}

pub fn table(header: impl IntoIterator<Item = String>) -> Table {
    let mut table = Table::new();
    table
        .load_style(presets::UTF8_FULL_CONDENSED)
        .set_content_arrangement(ContentArrangement::Dynamic)
        .set_header(header.into_iter().collect_vec());
    table
}

pub fn checked(syncs: &[String], warnings: &[String]) -> String {
    let syncs = syncs.iter().map(|summary| format!("{} {summary}\n", style("ok").green()));
    syncs.chain(warnings.iter().map(|warning| format!("{} {warning}\n", style("warning:").yellow()))).collect()
}

fn counts(sync: &SyncReport) -> [u64; 6] {
    [sync.inserted, sync.updated, sync.deleted, sync.skipped, sync.rejected, sync.cascaded]
}

/// A row for each sync that has something to tell, one for the others, and their totals.
fn summary(syncs: &[SyncReport], has_run: bool) -> Table {
    let titles = if has_run {
        ["inserted", "updated", "deleted", "skipped", "rejected", "cascaded"]
    } else {
        ["insert", "update", "delete", "skip", "reject", "cascade"]
    };
    let shown = (0..titles.len()).filter(|&at| at < 3 || syncs.iter().any(|sync| counts(sync)[at] > 0)).collect_vec();
    let mut summary = table(
        ["sync"]
            .into_iter()
            .chain(shown.iter().map(|&at| titles[at]))
            .chain(["seconds", "strategy"])
            .map(str::to_owned),
    );
    let mut add = |name: String, syncs: &[&SyncReport], strategy: String| {
        let about = if syncs.iter().all(|sync| sync.exact) { "" } else { "~" };
        let sums = shown.iter().map(|&at| format!("{about}{}", syncs.iter().map(|sync| counts(sync)[at]).sum::<u64>()));
        let seconds = format!("{:.2}", syncs.iter().map(|sync| sync.seconds).sum::<f64>());
        summary.add_row([name].into_iter().chain(sums).chain([seconds, strategy]).collect_vec());
    };
    let quiet = Some(syncs.iter().filter(|sync| sync.is_quiet()).collect_vec()).filter(|quiet| quiet.len() > 1);
    for sync in syncs.iter().filter(|sync| quiet.is_none() || !sync.is_quiet()) {
        add(sync.name.clone(), &[sync], format!("{:?}: {}", sync.strategy, sync.strategy_reason).to_lowercase());
    }
    if let Some(quiet) = &quiet {
        add(format!("{} unchanged", quiet.len()), quiet, String::new());
    }
    if syncs.len() > quiet.map_or(1, |quiet| quiet.len()) {
        add("total".into(), &syncs.iter().collect_vec(), String::new());
    }
    summary
        .column_iter_mut()
        .skip(1)
        .take(shown.len() + 1)
        .for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    summary
}

pub fn report(report: &Report, has_run: bool) -> String {
    let mut text = format!("{}\n", summary(&report.syncs, has_run));
    if report.dry_run {
        text.push_str("This was a dry run: everything is rolled back\n");
    }
    if report.syncs.iter().any(|sync| !sync.exact) {
        text.push_str(match report.dry_run {
            true => "~ depends on a hook that was left out\n",
            false => "~ depends on pre_sql or an earlier sync, which a plan does not run. `run --dry-run` does\n",
        });
    }
    for sync in &report.syncs {
        let reasons = sync.full_comparison.iter();
        text.extend(reasons.map(|reason| format!("{}: a full comparison, because {reason}\n", sync.name)));
        text.extend(sync.cascades.iter().map(|cascade| {
            format!(
                "{}: {} rows of {} {} {}\n",
                sync.name,
                cascade.rows,
                cascade.table,
                if has_run { "were" } else { "would be" },
                cascade.action
            )
        }));
        if !sync.rows.is_empty() {
            text.push_str(&format!("\n{}\n{}\n", style(&sync.name).bold(), sample(&sync.rows)));
        }
        for explained in &sync.explained {
            text.push_str(&format!(
                "\n{}\n  {}\n",
                style(format!("{}: {}", sync.name, explained.step)).bold(),
                explained.plan.join("\n  ")
            ));
        }
    }
    text
}

fn sample(rows: &[RowChange]) -> Table {
    let mut sample = table([String::new()].into_iter().chain(rows[0].columns.iter().map(|value| value.column.clone())));
    let show = |value: &Option<String>| match value.as_deref() {
        None => "NULL".into(),
        Some(text) if text.is_empty() || text == "NULL" || text.trim() != text => format!("'{}'", printable(text)),
        Some(text) => printable(text),
    };
    for row in rows {
        let cells = row.columns.iter().map(|value| match (row.change, show(&value.old), show(&value.new)) {
            ("insert" | "refuse", _, new) => style(new).green().to_string(),
            ("delete", old, _) => style(old).red().to_string(),
            (_, old, new) if old == new => old,
            (_, old, new) => format!("{} → {}", style(old).red(), style(new).green()),
        });
        sample.add_row([row.change.to_owned()].into_iter().chain(cells).collect_vec());
    }
    sample
}
