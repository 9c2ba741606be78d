//! CSV files as people really save them: each loads as a clean one does, or is refused by its cause and line.

mod support;

use std::io::Write;

use support::{Database, ENGINES, chosen, pipe, stderr, stdout};

const CLEAN: &str = "id,name,note\n1,Zoë,\"a, \"\"b\"\"\"\n2,\"\",\n3,x,\"two\nlines\"\n";
const TABLE: &str = "create table t (id int primary key, name varchar(9), note varchar(20));
    insert into t values (2, 'old', 'old'), (9, 'gone', null)";

fn spec(options: &str) -> String {
    format!("syncs: [{{source: {{file: feed.csv, {options}}}, target: t, mode: mirror}}]")
}

fn outcome(db: &Database, command: &str, spec: &str) -> (Option<i32>, String) {
    let output = db.rowsync(command, spec).arg("--json").output().unwrap();
    (output.status.code(), stdout(&output))
}

fn clean_rows() -> support::Rows {
    let rows = [
        [Some("1"), Some("Zoë"), Some("a, \"b\"")],
        [Some("2"), Some(""), None],
        [Some("3"), Some("x"), Some("two\nlines")],
    ];
    rows.map(|row| row.map(|cell| cell.map(str::to_owned)).to_vec()).to_vec()
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn a_file_as_people_save_it_loads_as_a_clean_one() {
    let with_ends = |end: &str| CLEAN.replace('\n', end).replace(&format!("two{end}"), "two\n").into_bytes();
    let with_delimiter =
        |delimiter: &str| CLEAN.replace(',', delimiter).replace(&format!("a{delimiter}"), "a,").into_bytes();
    let files: [(Vec<u8>, &str); 13] = [
        (CLEAN.into(), ""),
        (format!("\u{feff}{CLEAN}").into(), ""),
        (with_ends("\r\n"), ""),
        (with_ends("\r"), ""),
        (with_ends("\n\n,,\n  \n"), ""),
        (with_ends(",,\n"), ""),
        (CLEAN.replace("id,name,note", "ID, Name ,\"NOTE\"").into(), ""),
        (with_delimiter(";"), "delimiter: ';'"),
        (with_delimiter("\t"), "delimiter: \"\\t\""),
        (format!("Sales, \"May\r\n\r\n{CLEAN}").into(), "skip_rows: 2"),
        (CLEAN.split_once('\n').unwrap().1.into(), "header: false"),
        (CLEAN.chars().map(|c| c as u8).collect(), "encoding: windows-1252"),
        (utf16(CLEAN), ""),
    ];
    for engine in chosen(&ENGINES) {
        let db = Database::with(engine, TABLE);
        for (bytes, options) in &files {
            db.execute("delete from t;\ninsert into t values (2, 'old', 'old'), (9, 'gone', null)");
            db.file("feed.csv", bytes);
            let (code, said) = outcome(&db, "run", &spec(options));
            assert_eq!(
                (code, db.rows_of("t")),
                (Some(0), clean_rows()),
                "{engine}, {:?}: {said}",
                String::from_utf8_lossy(bytes)
            );
        }
        assert_eq!(db.work_tables(), [""; 0]);
    }
}

#[test]
fn a_broken_file_changes_nothing_and_is_told_by_its_line() {
    let files: [(&[u8], &str); 12] = [
        (b"id,name,note\n1,a,b\n2,\"b", "line 3: a quote is not closed"),
        (b"id,name,note\n1,a,b\n2,b,\"c\n3,d,e\n", "line 3: a quote is not closed"),
        (b"id,name,note\n1,a,\"x\ny\"\r\n2,\"5\" pipe\",c\n", "line 4: a quote is not closed, or text follows"),
        (b"id,name,note\n1,a,b\n\n2,b\n", "line 4: it has 2 cells"),
        (b"id,name,note\n1,a,b\n2,b,c,d\n", "line 3: it has 4 cells"),
        (b"id,name,note\n1,a,b\n2,b,c", "final_newline"),
        (b"id,name,note\n1,a,b\n2,Zo\xeb,c\n", "line 3: it is not text in UTF-8"),
        (b"id,name,note\n1,a,b\nx,b,c\n", "line 3: id"),
        (b"id;name;note\n1;a;b\n", "delimiter: \\\";\\\""),
        (b"Sales,,\nid,name,note\n1,a,b\n", "skip_rows"),
        (b"id,name,note\n", "the source is empty"),
        (b"", "has no rows"),
    ];
    for engine in chosen(&ENGINES) {
        let db = Database::with(engine, TABLE);
        let before = db.contents();
        for ((bytes, words), command) in itertools::iproduct!(files, ["plan", "run"]) {
            db.file("feed.csv", bytes);
            let (code, said) = outcome(&db, command, &spec(""));
            assert!(matches!(code, Some(2 | 3)) && said.contains(words), "{engine}, {words}: {code:?} {said}");
            assert_eq!((db.contents(), db.work_tables()), (before.clone(), vec![]));
        }
    }
}

#[test]
fn no_cut_of_a_file_inside_a_line_deletes_a_row() {
    let db = Database::with("sqlite", "create table t (id int primary key, name text, note text)");
    let text = "id,name,note\n1,a,first\n2,\"b\",\"say \"\"hi\"\"\"\n3,c,third\n";
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(text.as_bytes()).unwrap();
    for (name, whole) in [("feed.csv.gz", packed.finish().unwrap()), ("feed.csv", text.into())] {
        let spec = spec("").replace("feed.csv", name);
        for length in (0..=whole.len())
            .rev()
            .filter(|&length| length == whole.len() || name.ends_with("gz") || !whole[..length].ends_with(b"\n"))
        {
            db.file(name, &whole[..length]);
            let (code, said) = outcome(&db, "run", &spec);
            assert!(length < whole.len() || code == Some(0), "{said}");
            assert_eq!(db.value("select count(*) from t"), "3", "{name} cut at {length}");
        }
    }
}

#[test]
fn standard_input_is_masked_filtered_rejected_by_line_and_undone() {
    let spec = "syncs: [{source: {file: '-', where: \"name <> 'skip'\"}, target: t, mode: upsert, backup: true,
        mask: {name: 'substr(name, 1, 1)'}, reject: {into: rejects, max: 1}}]";
    for engine in chosen(&ENGINES) {
        let db = Database::with(engine, TABLE);
        let before = db.rows_of("t");
        let many: String = (10..510).map(|id| format!("{id},secret,it's; \\ ${{rows}}\n")).collect();
        let output = pipe(&mut db.rowsync("run", spec), &format!("id,name,note\n1,skip,\nx,secret,\n{many}"));
        assert!(output.status.success(), "{engine}: {}", stderr(&output));
        assert_eq!(
            db.query("select distinct name, note from t where id > 9"),
            [[Some("s".to_owned()), Some("it's; \\ ${rows}".into())]]
        );
        assert_eq!(db.value("select count(*) from t"), "502");
        let rejected =
            db.query("select reason, row_data from rejects").concat().into_iter().flatten().collect::<String>();
        assert!(rejected.starts_with("line 3: id") && !rejected.contains("secret"), "{rejected}");
        let (code, said) = outcome(&db, "undo", spec);
        assert_eq!((code, db.rows_of("t")), (Some(0), before), "{engine}: {said}");
    }
}

#[test]
fn a_file_makes_its_target_and_is_held_to_a_saved_plan() {
    let spec = "syncs: [{source: {file: feed.csv, encoding: gbk}, target: t, mode: mirror, key: id, create: true, map: {id: {type: int}}}]";
    for engine in chosen(&ENGINES) {
        let db = Database::new(engine);
        let (plan, run) = (db.folder.path().join("plan.json"), || {
            db.rowsync("run", spec).arg("--plan").arg(db.folder.path().join("plan.json")).output()
        });
        db.file("feed.csv", b"id,name\n1,\xc0\xe6\n");
        assert!(db.rowsync("plan", spec).arg("--out").arg(&plan).output().unwrap().status.success());
        db.file("feed.csv", b"id,name\n1,pear\n");
        assert_eq!(run().unwrap().status.code(), Some(3), "{engine}");
        db.execute("drop table if exists t");
        db.file("feed.csv", b"id,name\n1,\xc0\xe6\n");
        let output = run().unwrap();
        assert_eq!(
            (stderr(&output), db.value("select name from t where id = 1")),
            (String::new(), "梨".into()),
            "{engine}"
        );
        let (code, said) = outcome(&db, "sql", spec);
        assert!(code == Some(2) && said.contains("land the rows"), "{said}");
    }
}

/// A file is read twice, and lands in the types that its values allow. Standard input lands as text.
#[test]
fn a_file_gives_the_rows_that_standard_input_gives() {
    let columns = "id int primary key, n smallint, d decimal(6,2), w decimal(4,0), f double precision, day date, at datetime, v varchar(3) not null";
    let text = "id,n,d,w,f,day,at,v
1,007,1.005,9999,0.1,2024-02-29,2024-01-01 10:00:00.5,007
2,-0,-9999.994,-5,-3,1000-01-01,9999-12-31 23:59:59,\"\"
3,40000,1,1,1,,,a
4,1,9999.995,1,1,,,a
5,1,1,10000,1,,,a
6,1,1,1,1,,,abcd
7,1,1,1,1,,,
8,,,,0.30000000000000004,,2024-03-31 02:30:00,äöü
";
    for engine in chosen(&ENGINES) {
        let [from_file, from_input] = ["feed.csv", "-"].map(|name| {
            let db = Database::with(engine, &format!("create table t ({columns})"));
            db.file("feed.csv", text);
            let spec = format!(
                "syncs: [{{source: {{file: '{name}'}}, target: t, mode: mirror, reject: {{into: rejects, max: 9}}}}]"
            );
            let output = pipe(&mut db.rowsync("run", &spec), text);
            assert!(output.status.success(), "{engine}: {}", stderr(&output));
            (db.rows_of("t"), db.query("select substr(reason, 1, 9) from rejects order by 1"))
        });
        assert!(from_file == from_input && from_file.0.len() >= 3, "{engine}: {from_file:?}\n{from_input:?}");
    }
}

#[test]
fn dedupe_sorts_cells_by_what_they_mean() {
    let spec = |order: &str| {
        let day = "map: {day: {type: date, format: '%d.%m.%Y'}}, new_columns: ignore";
        format!("syncs: [{{source: {{file: feed.csv}}, target: t, mode: upsert, {day}, dedupe: {order} desc}}]")
    };
    for (engine, order) in itertools::iproduct!(chosen(&ENGINES), ["seq", "day", "stamp"]) {
        let db = Database::with(engine, "create table t (id int primary key, v varchar(9), day date)");
        db.file(
            "feed.csv",
            "seq,stamp,day,id,v\n10,2024-02-01T00:00,01.02.2024,1,new\n9,2024-01-31T00:00,31.01.2024,1,old\n",
        );
        let (code, said) = outcome(&db, "run", &spec(order));
        assert_eq!((code, db.value("select max(v) from t")), (Some(0), "new".into()), "{engine}, {order}: {said}");
    }
}
