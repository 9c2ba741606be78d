//! Maps the command line to the library, and its outcomes to text and exit codes.

mod args;
mod demo;
mod output;
mod progress;
mod status;

use std::{io::Write, sync::Arc};

use args::{CaptureAction, Cli, Command, Generated, OnSpec};
use clap::{CommandFactory, Parser};
use clap_complete::Shell;
use output::{print, print_json};
use progress::Spinner;
use rowsync::{Options, Report, Result, Spec};
use serde_json::json;
use signal_hook::consts::{SIGINT, SIGTERM};

const NEEDS_A_LOOK: u8 = 4;

pub fn main() -> u8 {
    let Cli { command, json, verbose } = Cli::parse();
    if verbose {
        env_logger::Builder::new()
            .filter_module("rowsync", log::LevelFilter::Debug)
            .format(|line, record| writeln!(line, "{}", record.args()))
            .init();
    }
    execute(command, json).unwrap_or_else(|error| {
        if json {
            print_json(&output::failure(&error, json!({})));
        }
        output::print_error(&error);
        error.kind.exit_code()
    })
}

fn execute(command: Command, json: bool) -> Result<u8> {
    match command {
        Command::Demo { dir } => demo::show(&dir, json)?,
        Command::Init { source, target, mode, url, source_url } => print_text(
            "spec",
            &rowsync::init_from(source_url.as_deref(), url.as_deref(), &source, &target, mode)?,
            json,
        ),
        Command::Check { on, offline } => {
            let findings = rowsync::check(&Spec::load(&on.spec)?, &on.options, &offline)?;
            if json {
                print_json(&output::success(&findings))
            } else {
                print(&output::checked(&findings.syncs, &findings.warnings))
            }
        }
        Command::Sql { on, printing } => {
            print_text("sql", &rowsync::sql(&Spec::load(&on.spec)?, &on.options, &printing)?, json)
        }
        Command::Plan { on, shown, exit_code } => {
            let report = attended(on, |spec, options| rowsync::plan(spec, options, &shown))?;
            let code = print_report(&report, false, json);
            let saved = shown.out.iter().filter(|_| code == 0);
            saved.chain(&shown.html).for_each(|file| output::print_aside(&format!("Wrote {}\n", file.display())));
            return Ok(if code == 0 && exit_code && report.has_changes() { NEEDS_A_LOOK } else { code });
        }
        Command::Run { on, way } => {
            let report = attended(on, |spec, options| rowsync::run_with(spec, options, &way))?;
            return Ok(print_report(&report, !way.dry_run, json));
        }
        Command::Status { on, max_age } => {
            let found = rowsync::status(&Spec::load(&on.spec)?, &on.options, max_age)?;
            if json {
                print_json(&output::success(&found))
            } else {
                print(&status::describe(&found))
            }
            found.warnings.iter().for_each(|warning| output::warn(warning));
            return Ok(if found.is_well() { 0 } else { NEEDS_A_LOOK });
        }
        Command::Undo(on) => return Ok(print_report(&attended(on, rowsync::undo)?, true, json)),
        Command::Capture { action, on, way } => {
            let carry_out = match action {
                CaptureAction::Install => rowsync::capture_install,
                CaptureAction::Remove => rowsync::capture_remove,
            };
            let change = carry_out(&Spec::load(&on.spec)?, &on.options, &way)?;
            match &change.sql {
                _ if json => print_json(&output::success(&change)),
                Some(sql) => print(sql),
                None => print(&output::checked(&change.syncs, &change.warnings)),
            }
        }
        Command::Generate { what } => print(&generate(what)),
    }
    Ok(0)
}

fn print_text(key: &str, text: &str, json: bool) {
    if json { print_json(&json!({"status": "ok", key: text})) } else { print(text) }
}

fn print_report(report: &Report, has_run: bool, json: bool) -> u8 {
    match (&report.refusal, json) {
        (None, true) => print_json(&output::success(report)),
        (Some(refusal), true) => print_json(&output::failure(refusal, json!(report))),
        (_, false) => print(&output::report(report, has_run)),
    }
    report.warnings.iter().for_each(|warning| output::warn(warning));
    report.refusal.iter().for_each(output::print_error);
    report.refusal.as_ref().map_or(0, |refusal| refusal.kind.exit_code())
}

/// Shows progress, and turns the first signal into a clean stop. A second one ends the process.
fn attended(on: OnSpec, work: impl FnOnce(&Spec, &Options) -> Result<Report>) -> Result<Report> {
    let spec = Spec::load(&on.spec)?;
    let spinner = Arc::new(Spinner::new());
    let shown = spinner.clone();
    let options = Options { progress: Some(Arc::new(move |message| shown.show(message))), ..on.options };
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_default(signal, options.stop.clone())
            .and_then(|_| signal_hook::flag::register(signal, options.stop.clone()))
            .expect("these signals can be caught");
    }
    let outcome = work(&spec, &options);
    spinner.finish();
    outcome
}

fn generate(what: Generated) -> String {
    let mut text = Vec::new();
    let mut complete = |shell| clap_complete::generate(shell, &mut Cli::command(), "rowsync", &mut text);
    match what {
        Generated::Bash => complete(Shell::Bash),
        Generated::Zsh => complete(Shell::Zsh),
        Generated::Fish => complete(Shell::Fish),
        Generated::Powershell => complete(Shell::PowerShell),
        Generated::Man => man_page(&mut text).expect("memory can be written"),
        Generated::Schema => return Spec::json_schema(),
    }
    String::from_utf8_lossy(&text).into_owned()
}

/// One page, with a section for each command.
fn man_page(page: &mut Vec<u8>) -> std::io::Result<()> {
    let mut command = Cli::command().disable_help_subcommand(true);
    command.build();
    let whole = clap_mangen::Man::new(command.clone());
    whole.render_title(page)?;
    whole.render_name_section(page)?;
    whole.render_synopsis_section(page)?;
    for subcommand in command.get_subcommands() {
        let mut options = Vec::new();
        clap_mangen::Man::new(subcommand.clone()).render_options_section(&mut options)?;
        let heading = format!(
            ".SH \"ROWSYNC {}\"\n{}",
            subcommand.get_name().to_uppercase(),
            subcommand.get_about().unwrap_or_default()
        );
        page.extend(String::from_utf8_lossy(&options).replace(".SH OPTIONS", &heading).bytes());
    }
    whole.render_extra_section(page)
}
