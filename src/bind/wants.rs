//! What the syncs need from a catalog. Errors are left for their binding to report.

use super::{Chosen, Reader, names::listed_tables, options::order_list, variable_use::expressions};
use crate::{
    schema::{Catalog, TableName, Wanted, WantedQuery},
    spec::{List, Text},
};

fn tables(
    table: Option<&Text>,
    tables: Option<&List<Text>>,
    reader: Reader,
) -> impl Iterator<Item = TableName> + use<> {
    listed_tables(table, tables, reader.variables).unwrap_or_default().into_iter().map(|(_, name)| name)
}

fn add_source(wanted: &mut Wanted, chosen: &Chosen, reader: Reader) {
    let Some(source) = &chosen.spec.source else { return };
    let listed = || tables(source.table.as_ref(), source.tables.as_ref(), reader);
    wanted.tables.extend(listed());
    wanted.captured.extend(listed().filter(|_| chosen.spec.enabled_capture().is_some()));
    wanted.has_calls |= source.query.iter().any(|text| text.contains('('));
    if let Some(Ok((query, _))) = source.query.as_ref().map(|query| reader.query(query, &Catalog::default())) {
        if query.parameters.is_empty() {
            let (key, sql) = (query.stored_text(reader.dialect), query.text(reader.dialect));
            wanted.queries.push(WantedQuery { key, sql });
        }
        wanted.tables.extend(query.tables);
    }
}

fn add_consulted(wanted: &mut Wanted, chosen: &Chosen, reader: Reader) {
    let own = expressions(chosen.spec).map(|(_, text)| text);
    let lists = chosen.spec.dedupe.iter().map(order_list);
    wanted.consulted.extend(lists.flat_map(|list| reader.tables(&list)));
    for text in own.chain(chosen.shared_masks.iter().map(|(_, text)| *text)) {
        wanted.has_calls |= text.contains('(');
        wanted.consulted.extend(reader.tables(text));
    }
}

/// On the server of the targets.
pub fn wanted(syncs: &[Chosen], reader: Reader) -> Wanted {
    let mut wanted = Wanted::default();
    for chosen @ Chosen { spec, .. } in syncs {
        if let Some(target) = &spec.target {
            wanted.tables.extend(tables(target.table.as_ref(), target.tables.as_ref(), reader));
        }
        if !spec.has_outside_source() {
            add_source(&mut wanted, chosen, reader);
        }
        add_consulted(&mut wanted, chosen, reader);
        let own = spec.reject.iter().map(|reject| &reject.into).chain(&spec.log);
        wanted.tables.extend(own.flat_map(|table| tables(Some(table), None, reader)));
    }
    wanted
}

/// On the server of their `source_url`.
pub fn wanted_outside(syncs: &[&mut Chosen], reader: Reader) -> Wanted {
    let mut wanted = Wanted::default();
    for chosen in syncs {
        add_source(&mut wanted, chosen, reader);
        add_consulted(&mut wanted, chosen, reader);
    }
    wanted
}
