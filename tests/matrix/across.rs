//! Every edge value goes to each engine, into the table that `create` makes, and from there back into its own type.
//! It has to return exactly, or be rejected. The snapshots list those that are, and the few that are spelled otherwise.

use itertools::Itertools;

use super::{Matrix, columns_of, has_match};
use crate::support::{Database, ENGINES, chosen, spec};

/// A server gives each column one type, a decimal its full scale, and JSON its own spaces.
const MAY_BE_RESPELLED: &str = "^(sqlite to [^s]|postgres to (mysql|mariadb|oceanbase): (numeric|json) )";

fn mirror(from: &Database, to: &Database, tables: &str) -> rowsync::Report {
    let keys = "mode: mirror, create: true, reject: {into: rejects, max: 1000}";
    let spec = spec(&format!("syncs: [{{source_url: '{}', {tables}, {keys}}}]", from.url));
    rowsync::run(&spec, &to.options()).unwrap_or_else(|error| panic!("{} to {}: {error}", from.engine, to.engine))
}

/// A line for each value that does not return as it was.
fn round_trip(matrix: &Matrix, here: &'static str) -> Vec<String> {
    let far = &matrix.database;
    let copy = Database::with(here, matrix.before.as_deref().filter(|_| here == far.engine).unwrap_or_default());
    mirror(far, &copy, "source: s, target: t");
    assert!(!mirror(far, &copy, "source: s, target: t").has_changes(), "{} to {here} never settles", far.engine);
    far.execute("DELETE FROM back");
    mirror(&copy, far, "source: t, target: back");
    let [sent, returned] = ["s", "back"].map(|table| matrix.read(table, |sample| (sample.column, sample.column)));
    let arrived = copy.query("SELECT id FROM t").into_iter().flatten().flatten().collect_vec();
    let line = |id: &usize| {
        let (sample, fate) = match returned.get(id) {
            Some(stored) => (&matrix.samples[*id], format!("returns as {}", stored.exact.as_deref().unwrap_or("NULL"))),
            None if arrived.contains(&id.to_string()) => (&matrix.samples[*id], "is rejected on the way back".into()),
            None => (&matrix.samples[*id], "is rejected".into()),
        };
        format!("{} to {here}: {} {} {fate}", far.engine, matrix.types[sample.column], sample.literal)
    };
    sent.keys().filter(|id| returned.get(id) != sent.get(id)).map(line).collect()
}

#[test]
fn each_value_arrives_exactly_or_is_rejected() {
    for far in ENGINES.into_iter().filter(|_| chosen(&ENGINES) == ENGINES) {
        let matrix = Matrix::new(far);
        matrix
            .database
            .execute(&format!("CREATE TABLE back (id int PRIMARY KEY, {})", columns_of(matrix.types.iter())));
        let lines = ENGINES.into_iter().flat_map(|here| round_trip(&matrix, here)).collect_vec();
        let is_changed = |line: &&String| line.contains(" returns as ") && !has_match(MAY_BE_RESPELLED, line);
        assert_eq!(lines.iter().filter(is_changed).collect_vec(), Vec::<&String>::new());
        insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(format!("from-{far}"), lines.join("\n"));
        });
    }
}
