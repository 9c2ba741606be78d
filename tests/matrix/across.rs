//! Every edge value goes to each engine, into the table that `create` makes, and from there back into its own type.
//! It has to return exactly, or be rejected on the way there. The snapshots list those that are.

use itertools::Itertools;

use super::{Matrix, columns_of};
use crate::support::{Database, ENGINES, chosen, spec};

fn mirror(from: &Database, to: &Database, tables: &str) -> Result<rowsync::Report, String> {
    let keys = "mode: mirror, create: true, reject: {into: rejects, max: 1000}";
    let spec = spec(&format!("syncs: [{{source_url: '{}', {tables}, {keys}}}]", from.url));
    rowsync::run(&spec, &to.options()).map_err(|error| error.to_string())
}

/// The values that did not arrive, and the faults.
fn round_trip(matrix: &Matrix, here: &'static str) -> Result<(Vec<String>, Vec<String>), String> {
    let (far, copy) = (&matrix.database, Database::new(here));
    let name = |id: usize| format!("{} {}", matrix.types[matrix.samples[id].column], matrix.samples[id].literal);
    mirror(far, &copy, "source: s, target: t")?;
    let mut faults = Vec::from_iter(
        mirror(far, &copy, "source: s, target: t")?.has_changes().then(|| "a repeat has changes".into()),
    );
    far.execute("DELETE FROM back");
    mirror(&copy, far, "source: t, target: back")?;
    let [sent, returned] = ["s", "back"].map(|table| matrix.read(table, |sample| (sample.column, sample.column)));
    let arrived =
        copy.query("SELECT id FROM t").into_iter().flatten().flatten().map(|id| id.parse().unwrap()).collect_vec();
    for id in arrived.iter().filter(|id| returned.get(id) != sent.get(id)) {
        faults.push(format!("{} returns as {:?}", name(*id), returned.get(id).map(|stored| &stored.exact)));
    }
    Ok((sent.keys().filter(|id| !arrived.contains(id)).map(|id| name(*id)).collect(), faults))
}

#[test]
fn each_value_arrives_exactly_or_is_rejected() {
    let mut faults = Vec::new();
    for far in ENGINES.into_iter().filter(|_| chosen(&ENGINES) == ENGINES) {
        let (matrix, mut rejected) = (Matrix::new(far), String::new());
        matrix
            .database
            .execute(&format!("CREATE TABLE back (id int PRIMARY KEY, {})", columns_of(matrix.types.iter())));
        for here in ENGINES {
            let (missing, found) = round_trip(&matrix, here).unwrap_or_else(|error| (Vec::new(), vec![error]));
            rejected.extend(missing.iter().map(|value| format!("{here}: {value}\n")));
            faults.extend(found.iter().map(|fault| format!("{far} to {here}: {fault}")));
        }
        insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(format!("rejected from {far}"), rejected);
        });
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
