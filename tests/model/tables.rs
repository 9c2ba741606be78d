//! A draw as SQL and as a spec.

use itertools::Itertools;

use crate::draw::{A, Draw, GONE, SourceRow, is_odd};

fn literals(values: &[Option<String>]) -> String {
    let literal = |value: &String| format!("'{}'", value.replace('\'', "''"));
    values.iter().map(|value| value.as_ref().map_or("null".into(), literal)).join(", ")
}

fn trigger(engine: &str, table: &str) -> String {
    let head = |when| format!("create trigger {table}_b {when} insert on {table} for each row");
    match engine {
        "sqlite" => format!("{} begin update {table} set b = 'trg' where rowid = new.rowid; end;", head("after")),
        "postgres" => format!(
            "create function set_{table}() returns trigger language plpgsql as $$ begin new.b = 'trg'; return new; end $$;
             {} execute function set_{table}();",
            head("before")
        ),
        _ => format!("{} set new.b = 'trg';", head("before")),
    }
}

impl Draw {
    fn key_columns(&self) -> String {
        ["k1", "k2"][..self.key_length].join(", ")
    }

    fn source_tables(&self) -> &'static [&'static str] {
        if self.has_source_shards { &["s0", "s1"] } else { &["s"] }
    }

    pub fn target_tables(&self) -> &'static [&'static str] {
        if self.has_target_shards { &["t0", "t1"] } else { &["t"] }
    }

    /// The writes that lead to the source from its `earlier` rows, each of which has a version of its own.
    pub fn change_source(&self, earlier: &[SourceRow]) -> String {
        let tables = self.source_tables();
        let insert = |SourceRow { row, version, op }: &SourceRow| {
            let table = tables[version % tables.len()];
            format!("insert into {table} values ({}, {version}, '{op}');", literals(&row[..GONE]))
        };
        let delete = |SourceRow { version, .. }: &SourceRow| {
            format!("delete from {} where version = {version};", tables[version % tables.len()])
        };
        let lacks = |rows: &[SourceRow], row: &SourceRow| rows.iter().all(|other| other.version != row.version);
        let deletes = earlier.iter().filter(|row| lacks(&self.source, row)).map(delete);
        deletes.chain(self.source.iter().filter(|row| lacks(earlier, row)).map(insert)).join("\n")
    }

    fn create_target(&self, table: &str) -> String {
        let not_null = |is_required| if is_required { "not null" } else { "" };
        let (key_rule, a_rule) = (not_null(self.is_indexed), not_null(self.is_unique));
        let constraints = [
            (self.is_indexed, format!(", primary key ({})", self.key_columns())),
            (self.is_unique, ", unique (a)".into()),
            (self.has_parents, ", foreign key (a) references parent (id)".into()),
        ];
        let constraints = constraints.into_iter().filter(|(is_drawn, _)| *is_drawn).map(|(_, sql)| sql).join("");
        format!(
            "create table {table} (k1 int {key_rule}, k2 int {key_rule}, region varchar(2), a int {a_rule}, \
             b varchar(3), gone int not null default 0{constraints});"
        )
    }

    pub fn setup(&self, engine: &str) -> String {
        let (key, targets, [key_type, a_type]) = (self.key_columns(), self.target_tables(), self.source_types);
        let mut sql = Vec::new();
        if self.has_parents {
            sql.push("create table parent (id int primary key);".into());
            sql.push(format!("insert into parent values ({});", (0..11).join("), (")));
        }
        for table in self.source_tables() {
            sql.push(format!(
                "create table {table} (k1 {key_type}, k2 int, region varchar(2), a {a_type}, b varchar(20), \
                 version int, op varchar(9));"
            ));
        }
        sql.extend(targets.iter().map(|table| self.create_target(table)));
        for row in &self.target {
            let table = targets[usize::from(is_odd(&row[A])) % targets.len()];
            sql.push(format!("insert into {table} values ({});", literals(row)));
        }
        if self.on_referenced.is_some() {
            sql.push(format!("create table child (k1 int, k2 int, foreign key ({key}) references t ({key}));"));
            sql.extend(self.children.iter().map(|row| format!("insert into child values ({});", literals(&row[..2]))));
        }
        sql.extend(targets.iter().filter(|_| self.has_trigger).map(|table| trigger(engine, table)));
        sql.push(self.change_source(&[]));
        sql.join("\n")
    }

    pub fn spec(&self) -> String {
        let filter = if self.is_scoped { ", where: \"region = 'eu'\"" } else { "" };
        let source = if self.has_source_shards { "tables: 's{0..1}'" } else { "table: s" };
        let target =
            if self.has_target_shards { "tables: 't{0..1}', shard_by: 'coalesce(a, 0) % 2'" } else { "table: t" };
        let keys = [
            (self.is_soft, "track: {deleted_flag: gone}".to_owned()),
            (self.mode == "history", "track: {is_current: {column: gone, yes: 0, no: 1}}".into()),
            (self.dedupes, "dedupe: version desc".into()),
            (self.rejects, "reject: {into: rejects, max: 100%}".into()),
            (self.has_backup, "backup: true".into()),
            (self.updates_only_a, "update_columns: a".into()),
            (self.apply.is_some(), format!("apply: {:?}", self.apply.clone().unwrap_or_default())),
            (self.has_watermark, "watermark: {column: version, lookback: 0}".into()),
            (self.has_capture, "capture: true".into()),
            (self.on_referenced.is_some(), format!("on_referenced: {}", self.on_referenced.unwrap_or_default())),
        ];
        let keys = keys.into_iter().filter(|(is_set, _)| *is_set).map(|(_, key)| format!(", {key}")).join("");
        let (mode, key) = (self.mode, self.key_columns());
        format!(
            "syncs: [{{source: {{{source}{filter}}}, target: {{{target}{filter}}}, mode: {mode}, key: [{key}], \
             exclude: [version, op]{keys}}}]"
        )
    }
}
