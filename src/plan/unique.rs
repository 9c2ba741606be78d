//! Unique indexes other than the key: values that move between rows, and rows that conflict.

use itertools::Itertools;

use super::{Op, Step, numbers::number_range, source::one_if, sync::Sync, writes::Destination};
use crate::{
    schema::{Index, Kind},
    dialect::Can,
    bind::Field,
    emit::{Assignment, Join, Select, Write, all_of, any_of, case},
};

impl<'a> Sync<'a> {
    /// Unique indexes on which two rows with different keys can clash.
    fn other_unique_indexes(&self) -> impl Iterator<Item = &'a Index> + use<'a> {
        let key = self.job.key_names();
        self.job
            .table()
            .unique_indexes()
            .filter(move |index| key.is_empty() || !key.iter().all(|name| index.columns.iter().any(|own| own == name)))
    }

    /// The fields of each such index, where the source decides all of its values.
    pub fn other_unique_keys(&self) -> Vec<Vec<&'a Field>> {
        self.other_unique_indexes()
            .filter(|index| !index.partial)
            .filter_map(|index| index.columns.iter().map(|name| self.job.field(name)).collect())
            .collect()
    }

    /// Whether a unique index remains that rowsync can neither check nor rule out.
    pub fn has_opaque_unique_index(&self) -> bool {
        let is_numbered = |name: &String| {
            self.job.field(name).is_none() && self.job.table().column(name).is_some_and(|column| column.numbered)
        };
        self.other_unique_indexes().filter(|index| !index.columns.iter().any(is_numbered)).count()
            > self.other_unique_keys().len()
    }

    /// The rows `a` and `b` have the same values in `fields`, and not the same key.
    pub fn clash(&self, fields: &[&Field], a: &str, b: &str) -> Vec<String> {
        let same = fields
            .iter()
            .map(|field| format!("{} = {}", self.sql.column(b, field.name()), self.sql.column(a, field.name())));
        same.chain((!self.job.key.is_empty()).then(|| self.not_true(&self.same_key(a, b)))).collect()
    }

    /// For `overwrite`: whether a source row claims a unique value of the target row `alias`.
    pub fn is_displaced(&self, alias: &str) -> String {
        let claimed = |fields: Vec<&Field>| {
            self.sql.exists(
                self.for_lookup(self.offered("s", &[]), "s", fields.iter().copied())
                    .filter(self.clash(&fields, alias, "s")),
            )
        };
        any_of(&self.other_unique_keys().into_iter().map(claimed).collect_vec())
    }

    /// For `append`: the rows that conflict neither with the target nor with a source row before them.
    pub fn without_conflicts(&self, alias: &str, seen: &[usize]) -> Select {
        let (sql, job) = (self.sql, self.job);
        let keys = self.other_unique_keys();
        let is_free = |fields: &Vec<&Field>| {
            sql.not_exists(Select::from(self.target("u")).filter(self.clash(fields, alias, "u")))
        };
        let mut rows = self.accepted(alias, seen).filter(keys.iter().map(is_free));
        for fields in keys
            .iter()
            .filter(|fields| self.can(Can::WindowFunctions) && !self.is_source_unique_on(fields.iter().copied()))
        {
            let values = sql.columns(alias, fields.iter().map(|field| field.name()));
            let is_known = (!job.key.is_empty())
                .then(|| one_if(sql.exists(Select::from(self.target("u")).filter(self.same_key(alias, "u")))));
            let is_ordered = |field: &&Field| {
                job.is_key(field)
                    || job.key.is_empty() && !matches!(field.column.kind, Kind::Other | Kind::Json | Kind::Lob)
            };
            let order = is_known
                .into_iter()
                .chain(sql.columns(alias, job.fields.iter().filter(is_ordered).map(Field::name)))
                .join(", ");
            let has_null = any_of(&values.iter().map(|value| format!("{value} IS NULL")).collect_vec());
            let turn = case(
                &[(has_null, "1".into())],
                Some(&format!("ROW_NUMBER() OVER (PARTITION BY {} ORDER BY {order})", values.join(", "))),
            );
            let ranked = rows
                .columns(sql.columns(alias, job.fields.iter().map(Field::name)))
                .column(format!("{turn} AS rowsync_turn"));
            rows = Select::from(sql.derived(&sql.select(&ranked), alias)).filter([format!("{alias}.rowsync_turn = 1")]);
        }
        rows
    }

    /// The values of `fields` that several of the rows `s` share.
    pub fn rivals(&self, rows: Select, fields: &[&Field]) -> Select {
        let values = self.sql.columns("s", fields.iter().map(|field| field.name()));
        let rows = rows.filter(values.iter().map(|value| format!("{value} IS NOT NULL")));
        Select { group_by: values, having: Some("COUNT(*) > 1".into()), ..rows }
    }

    /// Choosing among new rows that conflict with each other takes a window function.
    pub fn rival_guards(&self) -> Vec<Step> {
        let feature = "skipping source rows that conflict with each other";
        let Some(lack) = self
            .sql
            .dialect
            .require(Can::WindowFunctions, feature)
            .err()
            .filter(|_| self.job.mode == crate::spec::Mode::Append)
        else {
            return Vec::new();
        };
        let guard = |fields: Vec<&Field>| {
            let names = fields.iter().map(|field| field.name()).join(", ");
            let message = self.refusal(&[&format!("duplicate {names}: {lack}")], &[]);
            self.guard(
                format!("Refuse new rows with the same {names}"),
                self.rivals(self.changed(&[Op::Insert]), &fields),
                &message,
            )
            .needs(&[Op::Insert])
        };
        self.other_unique_keys()
            .into_iter()
            .filter(|fields| !self.is_source_unique_on(fields.iter().copied()))
            .map(guard)
            .collect()
    }

    /// Engines check a unique index row by row, so a value that another row takes over is first moved out of the way.
    pub fn parking(&self, to: Destination) -> Vec<Step> {
        let job = self.job;
        let leaves_late = job.place.deletes_late && self.applies(Op::Delete);
        if job.key.is_empty()
            || job.mode == crate::spec::Mode::History
            || !(self.applies(Op::Update) || self.applies(Op::Revive) || leaves_late)
        {
            return Vec::new();
        }
        let park = |index: &Index| {
            let fields: Vec<_> = index.columns.iter().filter_map(|name| job.field(name)).collect();
            let (field, spare) = fields
                .iter()
                .filter(|field| self.can_park(field))
                .sorted_by_key(|field| field.column.not_null)
                .find_map(|field| Some((*field, self.spare_value(to, field)?)))?;
            Some(self.park(to, &fields, field, spare, leaves_late))
        };
        self.other_unique_indexes().filter_map(park).collect()
    }

    fn can_park(&self, field: &Field) -> bool {
        let (catalog, table, name) = (self.planner.catalog, &self.job.table().name, &field.column.name);
        let is_link = field.column.not_null && catalog.references_from(table).any(|key| key.columns.contains(name));
        let bounds_scope = self.job.target.scope.as_ref().is_some_and(|scope| scope.mentions(name));
        field.updated && !self.job.is_key(field) && !is_link && !bounds_scope && !field.column.numbered
    }

    /// Children follow a referenced value through its spare one, but would not find their way back from NULL.
    fn parks_on_null(&self, field: &Field) -> bool {
        !field.column.not_null
            && !self.keys_to(&self.job.table().name).iter().any(|key| key.referenced.contains(&field.column.name))
    }

    /// A value that no row has or will have, for the row numbered `r.rowsync_n`.
    fn spare_value(&self, to: Destination, field: &Field) -> Option<String> {
        let (sql, column) = (self.sql, &field.column);
        let extreme = |function: &str| {
            let of = |rows: Select, alias| {
                sql.select(&rows.column(format!("{function}({}) AS v", sql.column(alias, field.name()))))
            };
            let both = [
                of(Select::from(self.table_as(to.table, "t")), "t"),
                of(self.incoming("s", &[Op::Insert, Op::Revive, Op::Update, Op::Move, Op::Return]), "s"),
            ];
            sql.scalar(
                &Select::from(sql.derived(&sql.union("UNION ALL", &both), "e")).column(format!("{function}(e.v)")),
            )
        };
        let text = |room: Option<u64>| {
            sql.message(&[if room.is_none_or(|room| room >= 20) { "~rowsync~" } else { "~" }], &["r.rowsync_n".into()])
        };
        Some(match &column.kind {
            _ if self.parks_on_null(field) => self.null_of(column),
            Kind::Text { chars, .. } => text(*chars),
            Kind::Binary { bytes, .. } => sql.dialect.convert("to_bytes", &[&text(*bytes)]),
            kind if kind.is_dated() => sql.spell("add_days", &[&extreme("MAX"), "r.rowsync_n"]),
            kind if kind.is_number() => match number_range(kind) {
                Some((_, highest)) => case(
                    &[(
                        format!("{} <= {highest} - r.rowsync_n", extreme("MAX")),
                        format!("{} + r.rowsync_n", extreme("MAX")),
                    )],
                    Some(&format!("{} - r.rowsync_n", extreme("MIN"))),
                ),
                None => format!("{} + r.rowsync_n", extreme("MAX")),
            },
            _ if column.declared == "uuid" => sql.dialect.try_spell("spare_uuid", &[])?,
            _ => return None,
        })
    }

    fn park(&self, to: Destination, fields: &[&Field], field: &Field, spare: String, leaves_late: bool) -> Step {
        let (sql, job) = (self.sql, self.job);
        let changes_value =
            [self.same_key("t", "m"), vec![any_of(&self.differences(fields.iter().copied(), "m", "t"))]].concat();
        let is_rewritten = self.work.get().is_none().then(|| self.is_rewritten("m", "t"));
        let rewritten = [Op::Update, Op::Revive].into_iter().filter(|op| self.applies(*op)).collect_vec();
        let moves = (!rewritten.is_empty())
            .then(|| sql.exists(self.incoming_by_key("m", &rewritten).filter(changes_value).filter(is_rewritten)));
        let gives_way = any_of(
            &moves.into_iter().chain(leaves_late.then(|| format!("({})", all_of(&self.is_leaving("t"))))).collect_vec(),
        );
        let wanted = self
            .incoming("s", &[Op::Insert, Op::Revive, Op::Update, Op::Move, Op::Return])
            .filter(to.is_in("rowsync_shard"));
        let holders =
            wanted.join(Join::inner(self.table_as(to.table, "t"), self.clash(fields, "s", "t"))).filter([gives_way]);
        let mut holders = sql.select(&holders.distinct().columns(sql.columns("t", job.key_names())));
        let mut value = spare;
        if !self.parks_on_null(field) {
            let number = if self.can(Can::WindowFunctions) { "row_number" } else { "row_counter" };
            let numbered = sql.stored(
                &Select::from(sql.derived(&holders, "h"))
                    .column("h.*")
                    .column(format!("{} AS rowsync_n", sql.spell(number, &[]))),
            );
            holders = sql.stored(
                &Select::from(sql.derived(&numbered, "r")).column("r.*").column(format!("{value} AS rowsync_spare")),
            );
            value = "s.rowsync_spare".into();
        }
        let rows = self.driven(to.table, Some(sql.derived(&holders, "s")), Vec::new());
        let purpose =
            format!("Free the values of {}.{} that other rows take over", sql.label(&to.table.name), field.name());
        self.write(
            purpose,
            to.table,
            Write::Update { rows, set: vec![Assignment { column: sql.name(field.name()), value }] },
        )
        .needs(&[Op::Update, Op::Revive, Op::Delete])
    }
}
