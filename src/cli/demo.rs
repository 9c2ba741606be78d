//! Shows the tour.

use std::path::Path;

use console::style;
use rowsync::{Result, demo};

use super::output::{self, print};

pub fn show(folder: &Path, json: bool) -> Result<()> {
    let tour = demo::tour(folder)?;
    if json {
        output::print_json(&output::success(&tour.run));
        return Ok(());
    }
    let mut rows = tour.rows.into_iter();
    let mut fruit = output::table(rows.next().unwrap_or_default());
    fruit.add_rows(rows);
    let file = tour.spec_file.display();
    let sections = [
        (format!("$ rowsync plan {file} --rows 10"), output::report(&tour.plan, false)),
        (format!("$ rowsync run {file}"), output::report(&tour.run, true)),
        ("The table fruit now:".into(), format!("{fruit}\n")),
    ];
    sections.iter().for_each(|(title, text)| print(&format!("{}\n{text}\n", style(title).bold().cyan())));
    print(&format!("The spec:            {file}\n"));
    print(&format!("Its SQL, for review: {}\n", tour.script_file.display()));
    print(&format!("The plan as a page:  {}\n\n", tour.page_file.display()));
    print(&format!("Change fruit_feed in {}, then try `rowsync plan {file} --rows 10`.\n", tour.database.display()));
    Ok(())
}
