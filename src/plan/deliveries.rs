//! The queries and work tables that bring the rows of a file or of another server.

use std::rc::Rc;

use itertools::Itertools;

use super::{
    Comparison, Delivery, Digests, GIVEN_ROWS, Op, SALT, Split, Way,
    changes::Changes,
    source::{OWN, own_rows},
    state::watermark,
    tables,
    target::T,
    values::{digested, sent},
};
use crate::{
    bind::{Field, LINE, Landing, Outside, Source},
    dialect::{Can, Dialect},
    schema::{Column, Table},
    sql::*,
};

const ROWS_PER_PAGE: u64 = 20_000;

fn is_bare(outside: &Outside, shard: usize) -> bool {
    let source = &outside.source;
    source.masks.is_empty() && source.shards.get(shard).is_some_and(|shard| !shard.table.is_view)
}

/// The columns of the source after its filter and masks, for the server to describe.
pub fn masked_rows(source: &Source) -> Select {
    own_rows(source, 0, None)
        .columns(source.columns.iter().map(|column| OWN.column(&column.name).named(Name::new(&column.name))))
}

fn digests(dialect: &Dialect, rows: Select, key: Vec<Expr>, parts: Vec<Expr>) -> Option<Digests> {
    let digest = dialect.spell.short_digest.as_ref()?.of([&list([word(SALT)].into_iter().chain(parts))]);
    Some(Digests { rows: Select { order_by: key.clone(), ..rows.columns(key.clone()).column(digest) }, key })
}

fn comparison(changes: Changes, landing: &Landing) -> Option<Comparison> {
    let (sync, outside, here) = (changes.sync, &landing.outside, changes.cx.dialect);
    let origin = |field: &Field| Some(&landing.landed(field)?.from);
    let compared = landing.digested.as_ref()?.iter().map(|&at| &sync.fields[at]);
    let pairs: Vec<[&Column; 2]> =
        compared.map(|field| Some([origin(field)?, &field.column])).collect::<Option<_>>()?;
    let key: Vec<_> = sync.key_fields().map(|field| origin(field).cloned()).collect::<Option<_>>()?;
    let of_source = |&[from, to]: &[&Column; 2]| {
        digested(&outside.dialect, &OWN.column(&from.name), [from, to], is_bare(outside, 0))
    };
    let of_target = |&[from, to]: &[&Column; 2]| digested(here, &T.column(&to.name), [to, from], true);
    let source_key = OWN.columns(key.iter().map(|column| &column.name));
    Some(Comparison {
        source: digests(
            &outside.dialect,
            own_rows(&outside.source, 0, None),
            source_key,
            pairs.iter().flat_map(of_source).collect(),
        )?,
        target: digests(
            here,
            changes.target.current_rows(),
            T.columns(sync.key_names()),
            pairs.iter().flat_map(of_target).collect(),
        )?,
        key: Split { table: sync.table().reference(), columns: key, rows: ROWS_PER_PAGE },
        tells_gone: sync.op.is_some(),
        distrusts_empty: changes.applies(Op::Delete)
            && sync.spec.min_source_rows.is_none()
            && !changes.cx.settings.allow_mass_delete,
        doubts_gone: !sync.dedupe.is_empty(),
    })
}

/// With masks, the rows pass through them inside the INSERT, so that no table holds what they hide.
fn from_file(changes: Changes, landing: &Landing, work: &Table) -> Way {
    let source = &landing.outside.source;
    let is_landed = |name: &String| landing.columns.iter().any(|column| column.from.name == *name);
    if landing.outside.lands_unfiltered() {
        return Way::File {
            cells: source.columns.iter().positions(|column| is_landed(&column.name)).collect(),
            masking: None,
        };
    }
    let is_given = |Column { name, .. }: &Column| is_landed(name) || source.fragments().any(|sql| sql.mentions(name));
    let mut rows = own_rows(source, 0, Some(Rows::Query(Query::Given(word(GIVEN_ROWS)))));
    if let Some(Relation { rows: Rows::Query(Query::Select(masked)), .. }) = &mut rows.from {
        let masked = Rc::make_mut(masked);
        masked.columns.retain(|output| output.name.as_ref().is_some_and(|name| is_landed(&name.text.to_string())));
        masked.columns.push(OWN.own(LINE).into());
    }
    let value = |column: &Column| match source.mask_of(&column.name) {
        Some(_) => Assignment::new(&column.name, changes.cx.spell.to_text.of([&OWN.column(&column.name)])),
        None => Assignment::new(&column.name, OWN.column(&column.name)),
    };
    let insert = Insert::new(&work.name, work.columns.iter().map(value), rows);
    Way::File {
        cells: source.columns.iter().positions(is_given).collect(),
        masking: Some(Statement::Write(insert.into())),
    }
}

fn way(changes: Changes, landing: &Landing, shard: usize) -> Way {
    if landing.outside.is_file {
        return from_file(changes, landing, &changes.sync.source.shards[shard].table);
    }
    let mark = changes.sync.watermark.as_ref().map(|mark| &mark.column.name);
    let mark = landing.columns.iter().map(|column| &column.from).find(|column| Some(&column.name) == mark);
    match (comparison(changes, landing), watermark::first_to_send(changes, shard).zip(mark)) {
        (Some(comparison), _) => Way::Differences(comparison.into()),
        (_, Some((start, mark))) => Way::Since { start, value: OWN.column(&mark.name), of: mark.clone() },
        _ => Way::Whole,
    }
}

/// One for each shard of the sync's source, if that is not on the target's server.
pub fn of(changes: Changes) -> Vec<Delivery> {
    let (cx, source) = (changes.cx, &changes.sync.source);
    let Some(landing @ Landing { outside, columns, .. }) = &source.landing else { return Vec::new() };
    let (lifetime, drop) = match cx.can(Can::ParallelConnections) {
        true => (Lifetime::Work, &cx.spell.drop_table),
        false => (Lifetime::Temporary, &cx.spell.drop_temporary_table),
    };
    let delivery = |(at, work): (usize, &Table)| {
        let drop = Statement::Command(drop.of([&table(&work.name)]));
        let create = tables::create(cx, work, lifetime, work.primary_key().is_none());
        let values = columns.iter().map(|column| &column.from);
        let values = values.map(|from| sent(&outside.dialect, &OWN.column(&from.name), from, is_bare(outside, at)));
        Delivery {
            sync: changes.index,
            outside: outside.clone(),
            table: work.clone(),
            columns: columns.clone(),
            create: [vec![drop.clone()], create].concat(),
            analyze: tables::analyze(cx, &work.name, &work.columns.iter().map(|column| &*column.name).collect_vec())
                .map(|step| step.statement()),
            drop,
            // A sync of constants still needs a row for each of the source's.
            rows: own_rows(&outside.source, at, None).columns(values.pad_using(1, |_| number(1))),
            way: way(changes, landing, at),
        }
    };
    source.shards.iter().map(|shard| &*shard.table).enumerate().map(delivery).collect()
}
