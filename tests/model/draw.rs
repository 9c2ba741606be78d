//! Tables, rows and a spec, drawn from a seed.

use fastrand::Rng;

/// The columns k1, k2, region, a, b and gone, as text.
pub type Row = [Option<String>; 6];
pub const REGION: usize = 2;
pub const A: usize = 3;
pub const B: usize = 4;
pub const GONE: usize = 5;
pub const TOO_LONG: &str = "too long";
/// The one value of `a` that the table of parents lacks.
pub const ORPHAN: &str = "11";

#[derive(Clone, Debug)]
pub struct SourceRow {
    pub row: Row,
    pub version: usize,
    pub op: &'static str,
}

#[derive(Clone, Debug, Default)]
pub struct Draw {
    pub mode: &'static str,
    pub key_length: usize,
    /// The target has a primary key; otherwise keys can be NULL.
    pub is_indexed: bool,
    /// `a` has a unique index.
    pub is_unique: bool,
    pub is_soft: bool,
    pub is_scoped: bool,
    pub dedupes: bool,
    pub rejects: bool,
    pub has_backup: bool,
    pub updates_only_a: bool,
    pub apply: Option<Vec<&'static str>>,
    pub has_watermark: bool,
    pub has_capture: bool,
    pub has_source_shards: bool,
    /// Two, by whether `a` is odd.
    pub has_target_shards: bool,
    /// `a` references another table.
    pub has_parents: bool,
    /// What becomes of the child that each row with an even `k1` has.
    pub on_referenced: Option<&'static str>,
    /// An insert trigger overwrites `b`.
    pub has_trigger: bool,
    /// The source's types for `k1` and `a`.
    pub source_types: [&'static str; 2],
    pub source: Vec<SourceRow>,
    pub target: Vec<Row>,
    pub children: Vec<Row>,
}

fn one_in(random: &mut Rng, odds: u8) -> bool {
    random.u8(..odds) == 0
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

pub fn is_odd(value: &Option<String>) -> bool {
    value.as_ref().is_some_and(|number| number.parse::<u8>().unwrap() % 2 == 1)
}

impl Draw {
    pub fn new(random: &mut Rng) -> Self {
        let mut draw = Self::of_features(random);
        for version in 0..random.usize(..12) {
            draw.offer(random, version);
        }
        for _ in 0..random.usize(..12) {
            let mut row = draw.row(random);
            let twin = draw.source.iter().find(|other| draw.key(&other.row) == draw.key(&row) && random.bool());
            if let Some(twin) = twin.filter(|twin| !draw.is_bad(&twin.row)) {
                row[..GONE].clone_from_slice(&twin.row[..GONE]);
            }
            let has_room = |other: &Row| draw.key(other) != draw.key(&row) && draw.is_free(other, &row);
            if draw.target.iter().all(has_room) && !draw.is_bad(&row) {
                draw.target.push(row);
            }
        }
        let has_child = |row: &&Row| draw.on_referenced.is_some() && !is_odd(&row[0]);
        draw.children = draw.target.iter().filter(has_child).cloned().collect();
        draw
    }

    fn of_features(random: &mut Rng) -> Self {
        const MODES: [&str; 9] =
            ["mirror", "mirror", "mirror", "upsert", "append", "overwrite", "reload", "changes", "history"];
        const TYPES: [&str; 5] = ["bigint", "int", "decimal(9,2)", "varchar(9)", "double precision"];
        let mode = pick(random, &MODES);
        let is_any = |modes: &str| modes.split(' ').any(|listed| listed == mode);
        let operations = ["insert", "update", "delete"];
        let mut draw = Self {
            mode,
            key_length: random.usize(1..=2),
            is_indexed: mode != "history" && !one_in(random, 3),
            is_soft: is_any("mirror changes") && random.bool(),
            is_scoped: one_in(random, 3),
            dedupes: random.bool(),
            rejects: one_in(random, 3),
            has_backup: mode != "history" && one_in(random, 3),
            updates_only_a: is_any("mirror upsert append changes") && one_in(random, 5),
            apply: one_in(random, 6).then(|| operations.into_iter().filter(|_| !one_in(random, 3)).collect()),
            has_source_shards: one_in(random, 4),
            has_parents: one_in(random, 4),
            source_types: [pick(random, &TYPES), pick(random, &TYPES)],
            ..Self::default()
        };
        let follows_whole = !(draw.is_soft || draw.is_scoped || draw.rejects || draw.apply.is_some());
        // Unique values can move freely only when every row of the target follows the source.
        draw.is_unique = is_any("mirror reload overwrite") && follows_whole && !draw.has_parents && random.bool();
        let is_one_table = mode == "history" || draw.is_unique || draw.apply.is_some();
        draw.has_target_shards = !is_one_table && one_in(random, 5);
        draw.has_watermark = mode != "reload" && draw.apply.is_none() && one_in(random, 3);
        draw.has_trigger = !draw.has_backup && one_in(random, 5);
        let can_be_referenced = draw.is_indexed && !draw.has_target_shards && is_any("mirror reload changes");
        draw.has_capture = mode != "reload" && !draw.has_watermark && random.bool();
        if draw.has_capture {
            draw.source_types[0] = pick(random, &TYPES[..2]);
        }
        draw.on_referenced =
            (can_be_referenced && !draw.is_unique && random.bool()).then(|| pick(random, &["fail", "keep", "cascade"]));
        draw
    }

    /// Adds a drawn row to the source, unless it would clash more often than a run should be refused.
    fn offer(&mut self, random: &mut Rng, version: usize) {
        let mut row = self.row(random);
        row[GONE] = None;
        if one_in(random, if self.rejects { 5 } else { 60 }) {
            row[B] = Some(TOO_LONG.into());
        }
        let has_room = |other: &SourceRow| {
            (self.key(&other.row) != self.key(&row) || self.dedupes) && self.is_free(&other.row, &row)
        };
        if self.source.iter().all(has_room) || one_in(random, 30) && !self.is_unique && !self.has_watermark {
            self.source.push(SourceRow { row, version, op: pick(random, &["I", "U", "D", "identical"]) });
        }
    }

    /// The next night: some keys have left the source, and newer rows have come.
    pub fn advance(&mut self, random: &mut Rng) {
        let leaving = [self.row(random), self.row(random), self.row(random)];
        let stays = |source: &SourceRow| leaving.iter().all(|row| self.key(row) != self.key(&source.row));
        self.source = self.source.iter().filter(|source| stays(source)).cloned().collect();
        for version in 100..100 + random.usize(..6) {
            self.offer(random, version);
        }
    }

    fn row(&self, random: &mut Rng) -> Row {
        let mut number = |below: u8, is_nullable: bool| {
            Some(random.u8(..below)).filter(|&n| n > 0 || !is_nullable).map(|n| n.to_string())
        };
        let k1 = number(if self.key_length == 1 { 10 } else { 4 }, !self.is_indexed);
        let k2 = number(3, !self.is_indexed);
        let a = number(if self.has_parents && !self.rejects { 11 } else { 12 }, !self.is_unique);
        let b = pick(random, &[None, Some(""), Some("a"), Some("A"), Some("a "), Some("á"), Some("'"), Some("🍐")]);
        let region = if k1.as_deref() == Some("1") || one_in(random, 40) { "us" } else { "eu" };
        let can_be_gone = self.is_soft || ["history", "overwrite", "reload"].contains(&self.mode);
        let gone = if can_be_gone && one_in(random, 4) { "1" } else { "0" };
        [k1, k2, Some(region.into()), a, b.map(str::to_owned), Some(gone.into())]
    }

    pub fn key<'a>(&self, row: &'a Row) -> &'a [Option<String>] {
        &row[..self.key_length]
    }

    pub fn is_bad(&self, row: &Row) -> bool {
        row[B].as_deref() == Some(TOO_LONG) || self.has_parents && row[A].as_deref() == Some(ORPHAN)
    }

    pub fn is_free(&self, a: &Row, b: &Row) -> bool {
        !self.is_unique || a[A] != b[A]
    }
}
