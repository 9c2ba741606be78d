//! What a reviewer needs to know before reading a script.

use itertools::Itertools;

use super::{Format, Printer, Script, layout::comment};
use crate::{
    dialect::Can,
    plan::{Instant, Program, Step},
    schema::Origin,
    spec::Strategy,
    sql::TableName,
};

const UNCHECKED: &str = "no catalog was given, so no index is assumed, and these are left to the server: that tables and \
    columns exist and stay as they are, that values fit and how they round, collations, other unique indexes, foreign keys, generated columns \
    and sequences";

const GIVEN_UP: &str = "a transaction, a lock and one instant. Each statement commits by itself, so stop at the first error, \
    and keep the sources quiet. Nothing notices changed tables, and no watermark, capture or log is read or written. \
    Unique values cannot swap. Send it as UTF-8, right after the queries of --format checks";

/// What the application will have to wait for.
pub fn locks(program: &Program, printer: &Printer, until: &str) -> String {
    let locked = &printer.dialect.locked_rows;
    let is_direct = program.syncs.iter().any(|sync| sync.strategy == Strategy::Direct);
    let tables = program.body.iter().flat_map(Step::writes).map(|write| write.table().label(&printer.home)).unique();
    let changed =
        locked.instead.clone().unwrap_or_else(|| format!("the changed rows of {}", abridge(tables.collect())));
    let rows = [changed].into_iter().chain(locked.by_direct_writes.clone().filter(|_| is_direct)).join(" and ");
    let others = if program.lock.attempts.is_empty() { "" } else { ". A second run on the same target is refused" };
    format!("{rows}, {until}{others}")
}

fn abridge(names: Vec<String>) -> String {
    const LISTED: usize = 12;
    if names.len() > LISTED {
        format!("{} and {} more", names[..LISTED].join(", "), names.len() - LISTED)
    } else {
        names.join(", ")
    }
}

impl Script<'_> {
    fn labels(&self, tables: &[&TableName]) -> String {
        abridge(tables.iter().map(|table| table.label(&self.printer.home)).collect())
    }

    fn title(&self) -> String {
        let dialect = &self.printer.dialect;
        let release = |version: &String| version.split(['.', '-', ' ']).take(2).join(".");
        let version = dialect.version.as_ref().map_or(format!("{} or later", dialect.oldest), release);
        format!("spec {} (sha256 {}) for {} {version}", self.spec.stem(), self.spec.hash(), dialect.title)
    }

    fn rights(&self) -> String {
        let (program, home) = (self.program, &self.printer.home);
        let by_table = program.rights.iter().chunk_by(|(table, _)| table);
        let on_tables =
            by_table.into_iter().map(|(table, rights)| (rights.map(|(_, right)| right).join(", "), table.label(home)));
        let schema_label = |schema: &String| {
            if schema.is_empty() || schema == home { "the schema".into() } else { format!("the schema {schema}") }
        };
        let by_schema =
            program.creates.iter().map(|(schema, creation)| (schema_label(schema), creation)).into_group_map();
        let on_schemas = by_schema.into_iter().sorted().map(|(schema, creations)| {
            let rights = creations.iter().flat_map(|creation| creation.rights(&self.printer.dialect.spell).split(", "));
            (rights.unique().join(", "), schema)
        });
        let sequences = program.sequences.iter().map(|schema| format!("the sequences of {}", schema_label(schema)));
        let on_sequences = sequences.map(|sequences| ("USAGE, UPDATE".into(), sequences));
        let on_routines = (self.format == Format::Procedure).then(|| ("EXECUTE".into(), "what this creates".into()));
        let all = on_tables.chain(on_schemas).chain(on_sequences).chain(on_routines);
        let grouped = all.into_group_map().into_iter().sorted();
        grouped.map(|(rights, objects)| format!("{rights} on {}", objects.join(", "))).join(". ")
    }

    fn lack_of_instant(&self) -> String {
        let remedy = match self.printer.dialect.can(Can::StableReads) {
            true => "unless the caller's transaction is REPEATABLE READ",
            false if self.printer.dialect.can(Can::Variables) && self.transaction => {
                "unless this is printed with --one-instant"
            }
            false => "so keep them quiet meanwhile",
        };
        format!("the sources are not read at one instant, {remedy}")
    }

    fn use_of_checks(&self) -> Vec<(&'static str, String)> {
        let mut lines = vec![("Checks", "each query returns no row when all is well, and changes nothing".into())];
        let inexact =
            self.program.syncs.iter().filter(|sync| !sync.is_exact).map(|sync| sync.name.clone()).collect_vec();
        if !inexact.is_empty() {
            lines.push(("Omits", format!("syncs that depend on earlier ones: {}", abridge(inexact))));
        }
        lines
    }

    /// `outline` has a line for each step that changes rows.
    pub(super) fn header(&self, outline: &[String]) -> String {
        let (changes, mut terms) = match self.format {
            Format::Checks => (self.use_of_checks(), Vec::new()),
            _ => (self.changes(), self.terms()),
        };
        terms.extend((self.origin == Origin::Spec).then(|| ("Unchecked", UNCHECKED.into())));
        let titled = |(title, text): (&str, String)| comment(&format!("{title}: {text}"));
        let opening = [("rowsync", self.title())].into_iter().chain(changes).map(titled);
        let outline = outline.iter().map(|step| comment(&format!("  {step}")));
        opening.chain(outline).chain(terms.into_iter().map(titled)).join("\n")
    }

    fn changes(&self) -> Vec<(&'static str, String)> {
        let (program, mut lines) = (self.program, Vec::new());
        for sync in &program.syncs {
            let staged = (sync.strategy == Strategy::Staged).then(|| format!(". Staged, because {}", sync.reason));
            lines.push(("Changes", format!("{}{}", sync.description, staged.unwrap_or_default())));
        }
        let all_targets: std::collections::HashSet<_> = program.targets.iter().collect();
        let changed = program.body.iter().flat_map(Step::writes).map(|write| write.table()).unique();
        let children = changed.filter(|table| !all_targets.contains(table)).collect_vec();
        if !children.is_empty() {
            lines.push(("Changes", format!("rows of {} whose parents are deleted", self.labels(&children))));
        }
        lines
    }

    /// What running it takes, and what it does not promise.
    fn terms(&self) -> Vec<(&'static str, String)> {
        let (program, mut lines) = (self.program, Vec::new());
        for sync in program.syncs.iter().filter(|sync| !sync.triggers.is_empty()) {
            lines.push(("Triggers", format!("{} fires {}", sync.name, sync.triggers.join(", "))));
        }
        lines.push(("Rights", self.rights()));
        if program.syncs.iter().any(|sync| sync.has_capture) {
            let rights = self.printer.render_capture("rights", minijinja::context! {});
            let needs = ["it fails until `rowsync capture install` has run", &rights];
            lines.push(("Capture", needs.into_iter().filter(|need| !need.is_empty()).join(", and ")));
        }
        if self.format == Format::Plain {
            lines.push(("Given up", GIVEN_UP.into()));
            return lines;
        }
        let until = if self.transaction { "until the commit" } else { "until the host commits" };
        lines.push(("Locks", locks(program, self.printer, until)));
        lines.extend((program.instant == Instant::Lacking).then(|| ("Instant", self.lack_of_instant())));
        let notices_changes = self.printer.dialect.catalog.is_some() || self.origin == Origin::Spec;
        lines.extend((!notices_changes).then(|| ("Unchecked", "that the tables are still as they were".into())));
        lines
    }
}
