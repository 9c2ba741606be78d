//! Compares the digests of two servers, a page of keys at a time, and sends the rows that differ.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
};

use futures_util::future::try_join;
use itertools::Itertools;

use super::{SourceServer, outbox::Outbox};
use crate::{
    db::{Cell, Connection},
    emit::Printer,
    error::{Error, ErrorKind, Result},
    plan::{Bounds, Comparison, Digests, SALT},
    schema::{Column, Kind},
    sql::{Expr, Node, Select, number, text, word},
};

/// Longer lists can make a server give up on the index.
const KEYS_PER_QUERY: usize = 1000;

/// The values of a key's columns, each after its length.
type Key = Vec<u8>;
/// NULL, for a row too long to digest, equals nothing.
type Digest = Option<[u8; 16]>;

#[derive(Default)]
struct Page {
    digests: HashMap<Key, Digest>,
    /// Unless it is the table's last page.
    last: Option<Key>,
    bytes: usize,
}

fn parts(mut key: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let (length, rest) = key.split_first_chunk()?;
        let part;
        (part, key) = rest.split_at(u32::from_le_bytes(*length) as usize);
        Some(part)
    })
}

struct Comparer<'a> {
    comparison: &'a Comparison,
    /// As a literal.
    salt: String,
}

impl Comparer<'_> {
    fn literals(&self, key: &Key, printer: &Printer) -> Result<Vec<Expr>> {
        let literal = |(part, column): (&[u8], &Column)| match (
            &column.kind,
            &printer.dialect.spell.bytes_literal,
            str::from_utf8(part),
        ) {
            (Kind::Binary { .. }, Some(of_hex), _) => {
                Ok(of_hex.of([&word(part.iter().map(|byte| format!("{byte:02X}")).join(""))]))
            }
            (Kind::Int { .. }, _, Ok(digits)) if digits.parse::<i128>().is_ok() => Ok(number(digits)),
            (.., Ok(part)) => Ok(text(part)),
            _ => {
                Err(Error::new(ErrorKind::Failed, format!("a value of the key column `{}` is not UTF-8", column.name)))
            }
        };
        parts(key).zip(&self.comparison.key.columns).map(literal).collect()
    }

    fn within(&self, [after, through]: [Option<&Key>; 2], key: &[Expr], printer: &Printer) -> Result<Expr> {
        let bound = |key: Option<&Key>| key.map(|key| self.literals(key, printer)).transpose();
        Ok(self.comparison.key.within(
            &Bounds { after: bound(after)?, through: bound(through)? },
            key,
            &printer.dialect,
        ))
    }

    async fn page(
        &self,
        (connection, printer): (&mut Connection, &Printer),
        side: &Digests,
        range: [Option<&Key>; 2],
        most: u64,
    ) -> Result<Page> {
        let rows = side.rows.clone().filter([self.within(range, &side.key, printer)?]).limit(most);
        let mut page = Page { digests: HashMap::with_capacity(self.comparison.key.rows as usize), ..Page::default() };
        let mut count = 0;
        let add = async |cells: &mut [Cell<'_>]| {
            let mut values = cells.iter_mut().map(|cell| std::mem::take(cell).into_bytes());
            let mut key = Key::with_capacity(16);
            for part in values.by_ref().take(side.key.len()).map(Option::unwrap_or_default) {
                key.extend((part.len() as u32).to_le_bytes());
                key.extend(part.iter());
            }
            let digest: Digest = values.next().flatten().and_then(|digest| digest[..].try_into().ok());
            count += 1;
            page.bytes += key.len() + size_of::<Digest>();
            page.last = (count == most).then(|| key.clone());
            page.digests.insert(key, digest);
            Ok(())
        };
        connection.stream(&printer.select(&rows).replacen(SALT, &self.salt, 1), add).await?;
        Ok(page)
    }

    async fn source_page(&self, source: &mut SourceServer, after: Option<&Key>) -> Result<Page> {
        let (comparison, server) = (self.comparison, (&mut source.connection, &source.printer));
        let page = self.page(server, &comparison.source, [after, None], comparison.key.rows).await;
        page.map_err(|error| source.blame(error))
    }

    /// Returns how many rows the source has of these keys.
    async fn send_rows(&self, keys: &[Key], source: &mut SourceServer, outbox: &mut Outbox<'_>) -> Result<u64> {
        let as_one =
            |mut values: Vec<Expr>| if values.len() == 1 { values.remove(0) } else { Node::Row(values).into() };
        let mut sent = 0;
        for keys in keys.chunks(KEYS_PER_QUERY) {
            let listed: Vec<_> =
                keys.iter().map(|key| self.literals(key, &source.printer).map(as_one)).try_collect()?;
            let rows = outbox.delivery.rows.clone().filter([as_one(self.comparison.source.key.clone()).is_in(listed)]);
            sent += source.send(&rows, outbox).await?;
        }
        Ok(sent)
    }

    async fn send_gone(&self, keys: &[Key], source: &mut SourceServer, outbox: &mut Outbox<'_>) -> Result<()> {
        let (delivery, columns) = (outbox.delivery, &self.comparison.key.columns);
        for key in keys {
            let part_for = |name: &String| parts(key).zip(columns).find(|(_, column)| column.name == *name);
            let cell = |name| part_for(name).map_or(Cell::Null, |(part, _)| Cell::Text(part.into()));
            outbox
                .add_with_op(&mut delivery.columns.iter().map(|column| cell(&column.from.name)).collect_vec(), "D")
                .await?;
        }
        self.send_rows(if self.comparison.doubts_gone { keys } else { &[] }, source, outbox).await.map(drop)
    }

    /// `page` has the keys that differ, of the `compared` rows that come `after` a key.
    async fn send_differing(
        &self,
        page: &Page,
        compared: usize,
        after: Option<&Key>,
        source: &mut SourceServer,
        outbox: &mut Outbox<'_>,
    ) -> Result<()> {
        let sent = if page.digests.len() * 2 > compared {
            let range = self.within([after, page.last.as_ref()], &self.comparison.source.key, &source.printer)?;
            let rows: Select = outbox.delivery.rows.clone().filter([range]);
            source.send(&rows, outbox).await?
        } else {
            self.send_rows(&page.digests.keys().cloned().sorted().collect_vec(), source, outbox).await?
        };
        match sent < page.digests.len() as u64 {
            true => Err(Error::new(ErrorKind::Failed, "the source did not send each row whose key it had listed")),
            false => Ok(()),
        }
    }
}

/// Returns the number of the source's rows.
pub async fn send(
    comparison: &Comparison,
    source: &mut SourceServer,
    target: &mut Connection,
    outbox: &mut Outbox<'_>,
) -> Result<u64> {
    let (printer, random) = (outbox.control.printer, RandomState::new());
    let comparer = Comparer { comparison, salt: format!("'{:x}'", random.hash_one(SALT)) };
    let (mut page, mut after, mut rows) = (comparer.source_page(source, None).await?, None, 0);
    loop {
        let (compared, mut next, mut target_after) = (page.digests.len(), None, after.clone());
        loop {
            // The source digests its next page meanwhile.
            let ahead = async {
                match page.last.as_ref().filter(|_| next.is_none()) {
                    Some(last) => comparer.source_page(source, Some(last)).await.map(Some),
                    None => Ok(None),
                }
            };
            let range = [target_after.as_ref(), page.last.as_ref()];
            let (ahead, stored) =
                try_join(ahead, comparer.page((target, printer), &comparison.target, range, comparison.key.rows * 2))
                    .await?;
            next = next.or(ahead);
            outbox.bytes += stored.bytes;
            let mut gone = Vec::new();
            for (key, digest) in stored.digests {
                match page.digests.get(&key) {
                    Some(own) if own.is_some() && *own == digest => drop(page.digests.remove(&key)),
                    None if comparison.tells_gone => gone.push(key),
                    _ => {}
                }
            }
            if comparison.distrusts_empty && rows == 0 && compared == 0 && !gone.is_empty() {
                return Err(Error::new(ErrorKind::Refused, "the source is empty: see min_source_rows"));
            }
            comparer.send_gone(&gone, source, outbox).await?;
            target_after = stored.last;
            if target_after.is_none() || target_after == page.last {
                break;
            }
        }
        comparer.send_differing(&page, compared, after.as_ref(), source, outbox).await?;
        rows += compared as u64;
        outbox.bytes += page.bytes;
        outbox.show_progress("Comparing", rows)?;
        let Some(next) = next else { return Ok(rows) };
        after = std::mem::replace(&mut page, next).last;
    }
}
