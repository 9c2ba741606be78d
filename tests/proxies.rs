//! Real servers behind PgBouncer, and behind a relay that acts as OBProxy or an older OceanBase does.

#[path = "support/running.rs"]
mod running;
mod support;

use std::{
    io::{Read, Write},
    net::{TcpListener, TcpStream},
    os::unix::{fs::PermissionsExt, net::UnixStream},
    process::{Child, Command},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
};

use rowsync::{Options, SqlOptions};
use running::*;
use support::{Client, Database, chosen, pipe, spec};

const MIRROR: &str = "syncs: [{source: s, target: t, mode: mirror}]";
const QUERY: u8 = 3;

fn at(url: &str) -> Options {
    Options { url: Some(url.into()), ..Options::default() }
}

/// What the relay does besides passing packets on.
#[derive(Clone, Copy, Default)]
struct Habits {
    /// It sends a SET of its own before each of the client's.
    syncs_variables: bool,
    /// KILL reaches another proxy.
    loses_kills: bool,
    /// Words in the server's answers, each with another of the same length.
    rewrites: &'static [(&'static str, &'static str)],
}

struct Relay {
    port: u16,
    sent: Arc<Mutex<String>>,
}

fn read_packet(from: &mut impl Read) -> std::io::Result<Vec<u8>> {
    let mut packet = vec![0; 4];
    from.read_exact(&mut packet)?;
    packet.resize(4 + u32::from_le_bytes([packet[0], packet[1], packet[2], 0]) as usize, 0);
    from.read_exact(&mut packet[4..]).map(|()| packet)
}

fn query_packet(sql: &str) -> Vec<u8> {
    [&(sql.len() as u32 + 1).to_le_bytes()[..], &[QUERY], sql.as_bytes()].concat()
}

fn answer(mut server: UnixStream, mut client: TcpStream, habits: Habits, is_own: &AtomicBool) -> std::io::Result<()> {
    loop {
        let mut packet = read_packet(&mut server)?;
        for (word, other) in habits.rewrites {
            while let Some(at) = packet.windows(word.len()).position(|bytes| bytes == word.as_bytes()) {
                packet[at..at + word.len()].copy_from_slice(other.as_bytes());
            }
        }
        if !is_own.swap(false, Ordering::SeqCst) {
            client.write_all(&packet)?;
        }
    }
}

fn ask(
    mut client: TcpStream,
    mut server: &UnixStream,
    habits: Habits,
    is_own: &AtomicBool,
    sent: &Mutex<String>,
) -> std::io::Result<()> {
    loop {
        let packet = read_packet(&mut client)?;
        let sql = String::from_utf8_lossy(packet.get(5..).filter(|_| packet[3..5] == [0, QUERY]).unwrap_or_default());
        sent.lock().unwrap().push_str(&sql);
        if habits.syncs_variables && sql.starts_with("SET @") {
            is_own.store(true, Ordering::SeqCst);
            server.write_all(&query_packet("SET @proxy = 1"))?;
            while is_own.load(Ordering::SeqCst) {
                std::thread::yield_now();
            }
        }
        server.write_all(&if habits.loses_kills && sql.starts_with("KILL") {
            query_packet("DO 0")
        } else {
            packet.clone()
        })?;
    }
}

impl Relay {
    fn start(db: &Database, habits: Habits) -> Self {
        let (listener, socket) =
            (TcpListener::bind("127.0.0.1:0").unwrap(), db.url.split_once("socket=").unwrap().1.to_owned());
        let relay = Self { port: listener.local_addr().unwrap().port(), sent: Arc::default() };
        let sent = relay.sent.clone();
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                client.set_nodelay(true).unwrap();
                let (server, is_own, sent) =
                    (UnixStream::connect(&socket).unwrap(), Arc::new(AtomicBool::new(false)), sent.clone());
                let back = (server.try_clone().unwrap(), client.try_clone().unwrap(), is_own.clone());
                std::thread::spawn(move || answer(back.0, back.1, habits, &back.2));
                std::thread::spawn(move || {
                    (ask(client, &server, habits, &is_own, &sent), server.shutdown(std::net::Shutdown::Both))
                });
            }
        });
        relay
    }

    fn url(&self, db: &Database) -> String {
        format!("mysql://root@127.0.0.1:{}/{}?ssl-mode=disabled", self.port, db.name)
    }

    fn force(&self, db: &Database, script: &str) {
        let port = self.port.to_string();
        pipe(
            Command::new("mysql").args([
                "--no-defaults",
                "--force",
                "--ssl-mode=DISABLED",
                "-uroot",
                "-h127.0.0.1",
                "-P",
                &port,
                &db.name,
            ]),
            script,
        );
    }
}

#[test]
fn a_write_that_fails_behind_a_proxy_does_not_count_as_done() {
    for (engine, strategy) in itertools::iproduct!(chosen(&["oceanbase"]), ["direct", "staged"]) {
        let db = drifted(engine, 30);
        db.execute("alter table t add constraint small check (v < 100);\nupdate s set v = 100 where id = 3");
        let text = format!("syncs: [{{source: s, target: t, mode: mirror, strategy: {strategy}}}]");
        let script = rowsync::sql(&spec(&text), &db.options(), &SqlOptions::default()).unwrap();
        let (relay, before) = (Relay::start(&db, Habits { syncs_variables: true, ..Habits::default() }), db.contents());
        relay.force(&db, &script);
        assert_eq!(db.contents(), before, "{strategy}");
        db.execute("update s set v = 3 where id = 3");
        relay.force(&db, &script);
        assert_eq!(db.rows_of("t"), db.rows_of("s"), "{strategy}");
    }
}

#[test]
fn a_signal_ends_a_run_whose_kill_goes_astray() {
    for engine in chosen(&["oceanbase"]) {
        let db = drifted(engine, 30);
        let (relay, before) = (Relay::start(&db, Habits { loses_kills: true, ..Habits::default() }), db.contents());
        let holder = hold_row(&db);
        let run = start(
            db.rowsync("run", "syncs: [{source: s, target: t, mode: mirror, strategy: staged}]")
                .args(["--url", &relay.url(&db)]),
        );
        wait_until_stuck(&db);
        assert!(Command::new("kill").args(["-INT", &run.id().to_string()]).status().unwrap().success());
        let (code, message) = exit_of(&run.wait_with_output().unwrap());
        assert!(code == Some(1) && message.contains("interrupted"), "{code:?} {message}");
        holder.query("ROLLBACK");
        assert_eq!(db.contents(), before);
    }
}

#[test]
fn an_older_release_gets_the_lock_that_it_knows_and_is_understood() {
    let habits = Habits { rewrites: &[("4.3.5.3", "4.2.1.8"), ("SET NULL", "SET_NULL")], ..Habits::default() };
    for engine in chosen(&["oceanbase"]) {
        let db = drifted(engine, 30);
        db.execute(
            "create table child (id int primary key, p int, foreign key (p) references t (id) on delete set null);
            insert into child values (1, 31)",
        );
        let (relay, text) = (
            Relay::start(&db, habits),
            "syncs: [{source: s, target: t, mode: mirror, on_referenced: cascade, strategy: staged}]",
        );
        let holder = hold_row(&db);
        let first = start(db.rowsync("run", text).args(["--url", &relay.url(&db)]));
        wait_until_stuck(&db);
        assert_eq!(rowsync::run(&spec(text), &at(&relay.url(&db))).unwrap_err().kind, rowsync::ErrorKind::Busy);
        holder.query("ROLLBACK");
        assert_eq!(exit_of(&first.wait_with_output().unwrap()).0, Some(0));
        assert_eq!(db.query("select p from child"), [[None]]);
        let sent = relay.sent.lock().unwrap();
        assert!(sent.contains("FOR UPDATE NOWAIT") && !sent.contains("SKIP LOCKED"));
    }
}

struct PgBouncer(Child, String);

impl PgBouncer {
    /// It pools by transaction, and hands its server connections out in turns.
    fn start(db: &Database) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let (name, server, users) = (&db.name, db.value("SHOW port"), db.file("users.txt", "\"postgres\" \"\""));
        let settings = format!(
            "[databases]\n{name} = host=127.0.0.1 port={server}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =
auth_type = trust\nauth_file = {}\npool_mode = transaction\nserver_round_robin = 1\n",
            users.display()
        );
        std::fs::set_permissions(db.folder.path(), std::fs::Permissions::from_mode(0o755)).unwrap();
        let is_root = support::stdout(&Command::new("id").arg("-u").output().unwrap()).trim() == "0";
        let child = start(
            Command::new("/usr/sbin/pgbouncer")
                .arg("--quiet")
                .args(is_root.then_some("--user=nobody"))
                .arg(db.file("pgbouncer.ini", settings)),
        );
        wait_until("PgBouncer listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        Self(child, format!("postgres://postgres@127.0.0.1:{port}/{name}"))
    }

    /// The answers of four server connections.
    fn ask_all(&self, query: &str) -> Vec<String> {
        let ask = || {
            support::stdout(&pipe(
                Command::new("psql").args(["-XAtq", &self.1]),
                &format!("BEGIN; SELECT FROM pg_sleep(0.3); {query}; COMMIT"),
            ))
        };
        std::thread::scope(|scope| {
            [(); 4].map(|()| scope.spawn(ask)).map(|answer| answer.join().unwrap().trim().to_owned()).into()
        })
    }
}

impl Drop for PgBouncer {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

#[test]
fn a_run_through_pgbouncer_is_right_and_leaves_nothing_in_the_pool() {
    const SESSION: &str = "SELECT current_setting('row_security'), current_setting('work_mem'), current_setting('lock_timeout'), \
        (SELECT count(*) FROM pg_class WHERE relnamespace = pg_my_temp_schema()), (SELECT count(*) FROM pg_prepared_statements), \
        (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid())";
    let jobs = [
        (30, "source: {query: select * from s}, strategy: staged, lock_timeout: 9s"),
        (30, "source: s, watermark: id, backup: true, commit_every: 4"),
        (45_000, "source: s"),
    ];
    for (engine, (rows, job)) in itertools::iproduct!(chosen(&["postgres"]), jobs) {
        let db = drifted(engine, rows);
        let pool = PgBouncer::start(&db);
        let before = pool.ask_all(SESSION);
        assert!(before[0].starts_with("on|"), "{before:?}");
        rowsync::run(&spec(&format!("syncs: [{{target: t, mode: mirror, {job}}}]")), &at(&pool.1))
            .unwrap_or_else(|error| panic!("{job}: {error}"));
        assert!(db.rows_of("t") == db.rows_of("s"), "{job}");
        assert_eq!(pool.ask_all(SESSION), before, "{job}");
    }
}

#[test]
fn a_run_through_pgbouncer_keeps_others_out_and_can_be_stopped() {
    for engine in chosen(&["postgres"]) {
        let db = drifted(engine, 30);
        let (pool, holder): (_, Client) = (PgBouncer::start(&db), hold_row(&db));
        pool.ask_all("SELECT 1");
        let run = start(db.rowsync("run", MIRROR).args(["--url", &pool.1, "--strategy", "staged"]));
        wait_until_stuck(&db);
        assert_eq!(rowsync::run(&spec(MIRROR), &at(&pool.1)).unwrap_err().kind, rowsync::ErrorKind::Busy);
        assert!(Command::new("kill").args(["-INT", &run.id().to_string()]).status().unwrap().success());
        assert_eq!(exit_of(&run.wait_with_output().unwrap()).0, Some(1));
        assert_eq!(busy_with(&db, WRITES), [""; 0]);
        holder.query("ROLLBACK");
    }
}
