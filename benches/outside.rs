//! Scenarios whose source is on another server or in a file, and their rivals.

use std::{
    io::Write,
    process::{Command, Stdio},
    time::Instant,
};

use itertools::Itertools;

use super::{Bench, support::Database, timed};

const FILE: &str = "feed.csv";

/// What a server of the MySQL family has sent and received.
fn traffic(db: &Database) -> u64 {
    let counters = db.query("SHOW GLOBAL STATUS WHERE variable_name IN ('Bytes_sent', 'Bytes_received')");
    counters.iter().map(|row| row[1].as_ref().unwrap().parse::<u64>().unwrap()).sum()
}

impl Bench<'_> {
    /// Gives the other server or the file the same rows as `s`.
    pub fn prepare_outside(&self) {
        if let Some(far) = &self.far {
            far.execute(&self.render_for(far, "{{ tables() }}"));
            far.execute(if far.engine == "postgres" { "VACUUM ANALYZE" } else { "ANALYZE TABLE s, t" });
        }
        if self.scenario.source.contains(FILE) {
            let mut file = std::io::BufWriter::new(std::fs::File::create(self.db.folder.path().join(FILE)).unwrap());
            writeln!(file, "{}", self.render("{{ names | join(',') }}")).unwrap();
            for row in self.db.query("SELECT * FROM s ORDER BY id") {
                writeln!(file, "{}", row.into_iter().map(Option::unwrap_or_default).join(",")).unwrap();
            }
        }
    }

    /// The time, and as a note the bytes that both servers have exchanged with their clients.
    pub fn counting_bytes(&self, work: impl FnOnce() -> f64) -> (f64, String) {
        let both = || self.far.iter().chain([&self.db]).map(traffic).sum::<u64>();
        let (before, seconds) = (both(), work());
        (seconds, format!("{} MB", (both() - before) / 1_000_000))
    }

    /// The note is the size of the dump.
    pub fn by_dump(&self) -> (f64, String) {
        let far = self.far.as_ref().unwrap();
        let (before, started) = (traffic(far), Instant::now());
        let mut dump = far.mysql_tool("mysqldump");
        dump.args(["--single-transaction", "--set-gtid-purged=OFF", "--column-statistics=0", "t"]);
        let mut dump = dump.stdout(Stdio::piped()).spawn().unwrap();
        timed(self.db.mysql_tool("mysql").stdin(dump.stdout.take().unwrap()));
        assert!(dump.wait().unwrap().success());
        (started.elapsed().as_secs_f64(), format!("{} MB", (traffic(far) - before) / 1_000_000))
    }

    /// The engine's own loader into a typed staging table, and then the rival's SQL.
    pub fn by_loader(&self) -> f64 {
        let (db, path) = (&self.db, self.db.folder.path().join(FILE).display().to_string());
        let mut client: Command = db.native_client(true);
        let load = if db.engine == "postgres" {
            format!("\\copy staging from '{path}' with (format csv, header)\nanalyze staging;")
        } else {
            db.execute("SET GLOBAL local_infile = 1");
            client.arg("--local-infile");
            let columns = self.render("{{ columns }}").replace("note", "@note");
            format!(
                "load data local infile '{path}' into table staging fields terminated by ',' ignore 1 lines ({columns}) set note = nullif(@note, '');"
            )
        };
        let sql = self.render(&self.scenario.rivals["loader"]);
        let script = db.file("script.sql", format!("truncate table staging;\n{load}\nBEGIN;\n{sql}\nCOMMIT;"));
        timed(client.stdin(std::fs::File::open(script).unwrap())).0
    }
}
