//! The watermark: read from `rowsync_state` before the comparison, and stored with the rows.
//! All of it is SQL, so a printed script keeps its own mark.

use itertools::Itertools;

use super::{Action, Step, source::Detail, sync::Sync};
use crate::{
    bind::Watermark,
    emit::{Assignment, Select, Write, case},
    schema::{Index, Kind, TableName},
    spec::short_hash,
};

pub const STATE_TABLE: &str = "rowsync_state";
/// A row of another format is not trusted, so its sync reads everything.
const STATE_FORMAT: u32 = 1;

impl Sync<'_> {
    pub fn state_table(&self) -> TableName {
        self.job.table().name.sibling(STATE_TABLE)
    }

    fn mark_variable(&self, name: &str, shard: usize) -> (String, String) {
        let mark = self.job.watermark.as_ref().expect("only a watermark has these variables");
        let name = format!("{name}_{}_{}", self.index + 1, shard + 1);
        let declared = match &mark.column.kind {
            Kind::DateTime { zoned: true, .. } => "timestamptz",
            Kind::Date => "date",
            _ if mark.is_time => "timestamp",
            Kind::Int { .. } => "bigint",
            _ => "numeric",
        };
        (self.planner.variable(&name, declared), name)
    }

    /// The value below all others, from which a full read starts.
    fn beginning(&self, mark: &Watermark) -> String {
        match mark.column.kind {
            Kind::Int { min, .. } => min.to_string(),
            _ => self.sql.spell(if mark.is_time { "earliest_time" } else { "lowest_number" }, &[]),
        }
    }

    /// The condition for the rows of one shard that this run reads.
    pub fn in_window(&self, shard: usize) -> Option<String> {
        let column = &self.job.watermark.as_ref()?.column;
        let (name, (since, _)) = (self.sql.name(&column.name), self.mark_variable("since", shard));
        Some(if column.not_null {
            format!("{name} >= {since}")
        } else {
            format!("({name} >= {since} OR {name} IS NULL)")
        })
    }

    /// The condition under which an upsert deletes, when that depends on the day.
    pub fn refresh_is_due(&self) -> Option<String> {
        self.job
            .watermark
            .as_ref()
            .filter(|mark| mark.refresh_mirrors && !self.planner.settings.full_refresh)?
            .full_refresh_every?;
        Some(format!("{} = 1", self.planner.variable(&format!("refresh_{}", self.index + 1), "integer")))
    }

    /// One mark belongs to one sync, source shard and resolved filter.
    fn state_id(&self, shard: usize) -> String {
        let (sql, job) = (self.sql, self.job);
        let table = job.source.shards.get(shard).map(|shard| &shard.table.name);
        let source = table
            .map(|table| if table.schema == job.table().name.schema { table.name.clone() } else { table.to_string() });
        let fragments: Vec<_> = job.source.query.iter().chain(&job.source.filter).chain(&job.target.scope).collect();
        let identity = [job.name.clone(), job.table().name.name.clone()]
            .into_iter()
            .chain(source)
            .chain(fragments.iter().map(|fragment| fragment.stored_text(&sql.dialect)))
            .join("\n");
        let parameters: Vec<_> = fragments
            .iter()
            .flat_map(|fragment| &fragment.parameters)
            .map(|name| crate::sql::placeholder(name))
            .collect();
        let hash = short_hash(&identity, 32);
        let pieces: Vec<_> = (0..=parameters.len())
            .map(|at| format!("{}{}", if at == 0 { &hash } else { "" }, if at < parameters.len() { " " } else { "" }))
            .collect();
        sql.message(&pieces.iter().map(String::as_str).collect_vec(), &parameters)
    }

    /// Changes when old rows would now be written differently.
    fn mapping_hash(&self, mark: &Watermark) -> String {
        let job = self.job;
        let fields = job.fields.iter().map(|field| {
            let declared = field.read_as.as_ref().map(|declared| &declared.kind);
            format!(
                "{} {} {:?} {declared:?} {:?} {:?} {} {}",
                field.name(),
                field.value.stored_text(&self.sql.dialect),
                field.column.kind,
                field.length,
                field.format,
                field.compared,
                field.updated
            )
        });
        let dedupe =
            job.dedupe.iter().map(|term| format!("{} {}", term.value.stored_text(&self.sql.dialect), term.descending));
        let op = job.op.iter().map(|op| format!("{} {:?} {:?}", op.column.name, op.upsert, op.delete));
        let others = format!(
            "{} {:?} {} {:?} {}",
            job.mode,
            job.key_names(),
            mark.column.name,
            job.spec.apply,
            job.target.tables.len()
        );
        let shard_by = job.target.shard_by.iter().map(|by| by.stored_text(&self.sql.dialect));
        self.sql.text(&short_hash(&fields.chain(dedupe).chain(op).chain(shard_by).chain([others]).join("\n"), 32))
    }

    fn state_row(&self, shard: usize) -> Select {
        Select::from(self.sql.aliased(&self.sql.table(&self.state_table()), "m"))
            .filter([format!("m.id = {}", self.state_id(shard))])
    }

    fn mark_spelling(&self, mark: &Watermark, direction: &str) -> String {
        let zoned = format!("zoned_{direction}");
        if matches!(mark.column.kind, Kind::DateTime { zoned: true, .. }) && self.sql.dialect.spells(&zoned) {
            zoned
        } else {
            format!("time_{direction}")
        }
    }

    /// The mark of the state row `m`, in the watermark's type.
    fn stored_mark(&self, mark: &Watermark) -> String {
        match mark.column.kind {
            _ if mark.is_time => self.sql.spell(&self.mark_spelling(mark, "from_mark"), &["m.mark"]),
            Kind::Float { .. } => self.sql.spell("to_double", &["m.mark"]),
            Kind::Int { .. } => self.sql.spell("to_decimal", &["m.mark", "0"]),
            _ => self.sql.spell("to_decimal", &["m.mark", "25"]),
        }
    }

    /// The rows `m` of the state table that belong to this sync, if it has a watermark.
    pub fn state_rows(&self) -> Option<Select> {
        self.job.watermark.as_ref()?;
        let ids = (0..self.shard_count()).map(|shard| self.state_id(shard)).join(", ");
        Some(Select { conditions: vec![format!("m.id IN ({ids})")], ..self.state_row(0) })
    }

    pub fn ensure_state_table(&self) {
        let planner = self.planner;
        let columns = [
            ("id", "name_type"),
            ("format_version", "count_type"),
            ("sync_name", "name_type"),
            ("source_name", "name_type"),
            ("mapping", "name_type"),
            ("mark", "name_type"),
            ("refreshed_at", "time_type"),
        ];
        let mut state = planner.own_table(self.state_table(), &columns);
        state.columns[0].not_null = true;
        state.indexes.push(Index { columns: vec!["id".into()], unique: true, primary: true, ..Index::default() });
        planner.ensure_table("Make the table that keeps watermarks", &state, Vec::new());
    }

    /// Sets where each shard's window starts.
    pub fn open_window(&self) -> Vec<Step> {
        let Some(mark) = &self.job.watermark else { return Vec::new() };
        let (sql, planner) = (self.sql, self.planner);
        self.ensure_state_table();
        let has_state = !planner.only_reads() || planner.catalog.names.contains(&self.state_table());
        let stale_at = mark
            .full_refresh_every
            .map(|every| sql.spell("subtract_seconds", &[&planner.now(), &every.as_secs().to_string()]));
        let mut steps = Vec::new();
        if self.refresh_is_due().is_some() {
            let is_stale = stale_at
                .iter()
                .filter(|_| has_state)
                .map(|stale_at| sql.exists(self.state_row(0).filter([format!("m.refreshed_at <= {stale_at}")])));
            let is_due = case(&is_stale.map(|is_stale| (is_stale, "1".into())).collect_vec(), Some("0"));
            steps.push(self.assign(
                "See whether a full refresh is due",
                &format!("refresh_{}", self.index + 1),
                Select::value(is_due),
            ));
        }
        for shard in 0..self.shard_count() {
            let stored = self.stored_mark(mark);
            let start = match &mark.column.kind {
                kind if mark.is_time => {
                    let start = sql.spell("subtract_seconds", &[&stored, &mark.lookback.to_string()]);
                    if *kind == Kind::Date { sql.spell("to_date", &[&start]) } else { start }
                }
                // A float's text is rounded, perhaps upwards.
                Kind::Float { .. } => format!("{stored} - ABS({stored}) * 1e-5 - {}", mark.lookback),
                _ if mark.lookback == 0.0 => stored,
                Kind::Int { .. } => format!("{stored} - {}", mark.lookback.ceil()),
                _ => format!("{stored} - {}", mark.lookback),
            };
            let is_valid = [
                format!("m.format_version = {STATE_FORMAT}"),
                format!("m.mapping = {}", self.mapping_hash(mark)),
                sql.exists(self.current_rows()),
            ];
            let resumed = self
                .state_row(shard)
                .column(start)
                .filter(is_valid)
                .filter(stale_at.iter().map(|stale_at| format!("m.refreshed_at > {stale_at}")));
            let beginning = self.beginning(mark);
            let since = if has_state && !planner.settings.full_refresh {
                format!("COALESCE({}, {beginning})", sql.scalar(&resumed))
            } else {
                beginning
            };
            steps.push(self.assign(
                "Start at the watermark, or at the beginning if there is none to trust",
                &self.mark_variable("since", shard).1,
                Select::value(since),
            ));
        }
        // Taken before the rows are read, so that it cannot pass a row that the comparison did not see.
        for shard in (0..self.shard_count()).filter(|_| !planner.only_reads()) {
            let (name, (since, _)) = (sql.name(&mark.column.name), self.mark_variable("since", shard));
            let in_past = mark.is_time.then(|| {
                sql.dialect
                    .try_spell("is_past", &[&name, &planner.now()])
                    .unwrap_or_else(|| format!("{name} <= {}", planner.now()))
            });
            let greatest = self
                .shard_rows(shard)
                .column(format!("MAX({name})"))
                .filter([format!("{name} >= {since}")])
                .filter(in_past);
            steps.push(self.assign("Note the next watermark", &self.mark_variable("next", shard).1, greatest));
        }
        steps
    }

    /// Keeps each mark from passing a rejected row, so that the row is read again.
    pub fn hold_marks(&self) -> Vec<Step> {
        let Some((rejected, _)) =
            self.rejected(Detail::Everything).filter(|_| self.job.watermark.is_some() && !self.planner.only_reads())
        else {
            return Vec::new();
        };
        let hold = |shard: usize| {
            let (next, name) = self.mark_variable("next", shard);
            let origin = (self.shard_count() > 1)
                .then(|| format!("s.rowsync_origin = {}", self.sql.text(&self.job.source.shards[shard].label)));
            let earliest = rejected
                .clone()
                .column(format!("COALESCE(MIN(s.rowsync_mark), {next})"))
                .filter(origin)
                .filter([format!("s.rowsync_mark < {next}")]);
            self.assign("Hold the watermark at the first rejected row", &name, earliest).needs(&[super::Op::Rejected])
        };
        (0..self.shard_count()).map(hold).collect()
    }

    /// A full read that commits in batches may die half way, and then the old mark must not be trusted.
    pub fn suspend_marks(&self) -> Vec<Step> {
        let Some(mark) =
            self.job.watermark.as_ref().filter(|_| self.planner.jobs.iter().any(|job| job.spec.commit_every.is_some()))
        else {
            return Vec::new();
        };
        let suspend = |shard: usize| {
            let reads_everything = format!("{} = {}", self.mark_variable("since", shard).0, self.beginning(mark));
            let rows =
                self.own_rows(&self.state_table(), "m", self.state_row(shard).filter([reads_everything]).conditions);
            let set = vec![Assignment { column: "mapping".into(), value: "NULL".into() }];
            self.step(
                "Set the old watermark aside until this full read ends",
                Action::Write(Write::Update { rows, set }),
            )
        };
        (0..self.shard_count()).map(suspend).collect()
    }

    pub fn store_marks(&self) -> Vec<Step> {
        let Some(mark) = &self.job.watermark else { return Vec::new() };
        let (sql, table) = (self.sql, self.sql.table(&self.state_table()));
        let store = |shard: usize| {
            let source = self.job.source.shards.get(shard).map_or("query", |shard| &shard.label);
            let first = Select::default()
                .columns([self.state_id(shard), sql.text(&self.job.name), sql.text(source)])
                .filter([sql.not_exists(self.state_row(shard))]);
            let insert = Write::Insert {
                table: table.clone(),
                columns: ["id", "sync_name", "source_name"].map(str::to_owned).into(),
                overriding: None,
                rows: first,
            };
            let (since, next) = (self.mark_variable("since", shard).0, self.mark_variable("next", shard).0);
            let text =
                sql.spell(&if mark.is_time { self.mark_spelling(mark, "to_mark") } else { "to_text".into() }, &[&next]);
            let read_everything = format!("{since} = {}", self.beginning(mark));
            let has_advanced = format!("{next} > {}", self.stored_mark(mark));
            let set = [
                ("format_version", STATE_FORMAT.to_string()),
                ("mapping", self.mapping_hash(mark)),
                ("mark", case(&[(read_everything.clone(), text.clone()), (has_advanced, text)], Some("m.mark"))),
                ("refreshed_at", case(&[(read_everything, self.planner.now())], Some("m.refreshed_at"))),
            ];
            let rows = self.own_rows(&self.state_table(), "m", self.state_row(shard).conditions);
            let update = Write::Update {
                rows,
                set: set.map(|(column, value)| Assignment { column: column.into(), value }).into(),
            };
            [
                self.step("Make room for the watermark", Action::Write(insert)),
                self.step("Store the watermark, to commit with the rows", Action::Write(update)),
            ]
        };
        (0..self.shard_count()).flat_map(store).collect()
    }
}
