//! What a reviewer needs to know before reading a script.

use itertools::Itertools;

use super::{Script, layout::comment};
use crate::{
    dialect::Can,
    plan::{Instant, Step},
    schema::Origin,
    spec::Strategy,
    sql::TableName,
};

const UNCHECKED: &str = "no catalog was given, so no index is assumed, and these are left to the server: that tables and \
    columns exist and stay as they are, that values fit and how they round, collations, other unique indexes, foreign keys, generated columns \
    and sequences";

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
            (creations.iter().flat_map(|creation| creation.rights()).unique().join(", "), schema)
        });
        let grouped = on_tables.chain(on_schemas).into_group_map().into_iter().sorted();
        grouped.map(|(rights, objects)| format!("{rights} on {}", abridge(objects))).join(". ")
    }

    fn locks(&self, targets: &[&TableName]) -> String {
        let (program, locked) = (self.program, &self.printer.dialect.locked_rows);
        let is_direct = program.syncs.iter().any(|sync| sync.strategy == Strategy::Direct);
        let changed = locked.instead.clone().unwrap_or_else(|| format!("the changed rows of {}", self.labels(targets)));
        let rows = [changed].into_iter().chain(locked.by_direct_writes.clone().filter(|_| is_direct)).join(" and ");
        let until = if self.transaction { "until the commit" } else { "until the host commits" };
        let others = if program.lock.attempts.is_empty() { "" } else { ". A second run on the same target is refused" };
        format!("{rows}, {until}{others}")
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

    pub(super) fn header(&self) -> String {
        let program = self.program;
        let mut lines = vec![("rowsync", self.title())];
        for sync in &program.syncs {
            let staged = (sync.strategy == Strategy::Staged).then(|| format!(". Staged, because {}", sync.reason));
            lines.push(("Changes", format!("{}{}", sync.description, staged.unwrap_or_default())));
        }
        let all_targets: std::collections::HashSet<_> = program.targets.iter().collect();
        let changed = program.body.iter().flat_map(Step::writes).map(|write| write.table()).unique();
        let (targets, children): (Vec<_>, Vec<_>) = changed.partition(|table| all_targets.contains(table));
        if !children.is_empty() {
            lines.push(("Changes", format!("rows of {} whose parents are deleted", self.labels(&children))));
        }
        for sync in program.syncs.iter().filter(|sync| !sync.triggers.is_empty()) {
            lines.push(("Triggers", format!("{} fires {}", sync.name, sync.triggers.join(", "))));
        }
        lines.extend([("Rights", self.rights()), ("Locks", self.locks(&targets))]);
        lines.extend((program.instant == Instant::Lacking).then(|| ("Instant", self.lack_of_instant())));
        let notices_changes = self.printer.dialect.catalog.is_some() || self.origin == Origin::Spec;
        lines.extend((!notices_changes).then(|| ("Unchecked", "that the tables are still as they were".into())));
        lines.extend((self.origin == Origin::Spec).then(|| ("Unchecked", UNCHECKED.into())));
        lines.into_iter().map(|(title, text)| comment(&format!("{title}: {text}"))).join("\n")
    }
}
