//! What a reviewer needs to know before reading a script.

use itertools::Itertools;

use super::Printer;
use crate::sql::comment_text;
use crate::{schema::Origin, spec::Strategy};

const WIDTH: usize = 120;
const RIGHTS: [&str; 4] = ["SELECT", "INSERT", "UPDATE", "DELETE"];

impl Printer<'_> {
    pub(super) fn header(&self) -> String {
        let (sql, plan) = (self.sql, self.plan);
        let dialect = &sql.dialect;
        let version = dialect
            .version
            .as_ref()
            .map_or(format!("{} or later", dialect.oldest), |version| version.split(['.', '-', ' ']).take(2).join("."));
        let mut lines = vec![(
            "rowsync",
            format!("spec {} (sha256 {}) for {} {version}", self.spec.stem(), self.spec.hash(), dialect.title),
        )];
        for sync in &plan.syncs {
            let staged = if sync.strategy == Strategy::Staged {
                format!(". Staged, because {}", sync.reason)
            } else {
                String::new()
            };
            lines.push(("Changes", format!("{}{staged}", sync.summary)));
        }
        let is_target = |table: &&_| plan.targets.contains(table);
        let (targets, children): (Vec<_>, Vec<_>) =
            plan.body.iter().filter_map(|step| step.changes.as_ref()).unique().partition(is_target);
        let label = |tables: &[&_]| abridge(tables.iter().map(|table| sql.label(table)).collect());
        lines.extend(
            (!children.is_empty())
                .then(|| ("Changes", format!("rows of {} whose parents are deleted", label(&children)))),
        );

        let by_table = plan.rights.iter().chunk_by(|(table, _)| table);
        let rights = by_table.into_iter().map(|(table, rights)| {
            let rights = rights
                .map(|(_, right)| *right)
                .sorted_by_key(|right| RIGHTS.iter().position(|known| known == right))
                .join(", ");
            (
                rights,
                if table.name == "*" {
                    format!("the schema {}", if sql.is_implied(table) { "" } else { &table.schema }).trim().to_owned()
                } else {
                    sql.label(table)
                },
            )
        });
        let grouped = rights.into_group_map().into_iter().sorted();
        lines.push(("Rights", grouped.map(|(rights, tables)| format!("{rights} on {}", abridge(tables))).join(". ")));
        let until = if self.transaction { "until the commit" } else { "until the host commits" };
        let rows = dialect
            .try_spell("locked_scope", &[])
            .unwrap_or_else(|| format!("the changed rows of {}", label(&targets)));
        let is_direct = plan.syncs.iter().any(|sync| sync.strategy == Strategy::Direct);
        let rows = [Some(rows), dialect.try_spell("locked_by_direct_writes", &[]).filter(|_| is_direct)]
            .into_iter()
            .flatten()
            .join(" and ");
        lines.push((
            "Locks",
            format!(
                "{rows}, {until}{}",
                if plan.lock.attempts.is_empty() { "" } else { ". A second run on the same target is refused" }
            ),
        ));
        if self.origin == Origin::Spec {
            let unchecked = "no catalog was given, so no index is assumed, and these are left to the server: that tables and columns exist, \
                             that values fit and how they round, collations, other unique indexes, foreign keys, generated columns and sequences";
            lines.push(("Unchecked", unchecked.into()));
        }
        lines.into_iter().map(|(title, text)| comment(&format!("{title}: {text}"))).join("\n")
    }
}

fn abridge(names: Vec<String>) -> String {
    const LISTED: usize = 12;
    if names.len() > LISTED {
        format!("{} and {} more", names[..LISTED].join(", "), names.len() - LISTED)
    } else {
        names.join(", ")
    }
}

pub fn comment(text: &str) -> String {
    textwrap::fill(&comment_text(text), textwrap::Options::new(WIDTH).initial_indent("-- ").subsequent_indent("--   "))
}
