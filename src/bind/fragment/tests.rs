use super::*;
use crate::{
    error::Result,
    schema::{Catalog, Column, Kind},
    spec::{Document, Variables},
    sql::{
        lexer::{Lexer, Token},
        mutation::mutants,
        token_tree::nest,
    },
};

const TABLES: &str = "create table orders (id int, tid int, n int, day int, v varchar(9), at date, b blob);
                      create table tenants (tid int, mine int);";

struct Bench {
    dialect: Dialect,
    variables: Variables,
    catalog: Catalog,
}

impl Bench {
    fn new(dialect: &str) -> Self {
        let dialect = Dialect::load(dialect, None).unwrap();
        let given = [("x".to_owned(), "a;'\n".to_owned())];
        let variables = Variables::new(&Document::default(), &given, &["open".to_owned()]).unwrap();
        Self { catalog: Catalog::from_ddl("tables", TABLES, &dialect).unwrap(), dialect, variables }
    }

    fn reader(&self) -> Reader<'_> {
        Reader { dialect: &self.dialect, variables: &self.variables }
    }

    fn owner(&self, is_renamed: bool) -> Owner<'_> {
        Owner { name: "orders", columns: &self.catalog.tables[0].columns, open: false, has_shards: true, is_renamed }
    }

    fn read(&self, sql: &str, is_renamed: bool) -> Result<(Fragment, Column)> {
        self.reader().expression(sql, self.owner(is_renamed), &self.catalog)
    }

    /// With each column of the owner in angle brackets, or else the error.
    fn shown(&self, sql: &str, is_renamed: bool) -> String {
        match self.read(sql, is_renamed) {
            Ok((fragment, _)) => fragment.pieces().iter().map(marked).collect(),
            Err(error) => error.message,
        }
    }
}

fn marked(piece: &Piece) -> String {
    match piece {
        Piece::Text(text) => text.clone(),
        Piece::Column { name, .. } => format!("‹{name}›"),
        Piece::Shard => "NULL".into(),
        Piece::Parameter(name) => format!("${{{name}}}"),
    }
}

fn assert_marked(dialect: &str, is_renamed: bool, marked: &[&str]) {
    let bench = Bench::new(dialect);
    for expected in marked {
        let sql = expected.replace("«", "orders.").replace(['‹', '›', '»'], "");
        assert_eq!(bench.shown(&sql, is_renamed), expected.replace('«', "‹").replace('»', "›"));
    }
}

#[test]
fn a_word_is_a_column_only_as_an_operand() {
    let mysql = [
        "timestampdiff(day, ‹at›, now()) + ‹day› mod 2",
        "‹at› + interval ‹day› day - interval '1:2' hour_minute",
        "extract(year_month from ‹at›) div !‹n›",
        "trim(both from ‹v›) collate utf8mb4_bin not like binary ‹v› escape '|'",
        "convert(‹n›, unsigned integer) = convert(‹v› using latin1) xor cast(‹n› as char character set v)",
        "match (‹v›) against ('a' in natural language mode) and ‹n› member of ('[1]')",
        "sum(‹n›) over (partition by ‹day› order by «id» desc rows between unbounded preceding and current row)",
        "case ‹n› when ‹id› then date '2020-01-01' else @v end is not null",
    ];
    assert_marked("mysql", false, &mysql);
    let postgres = [
        "make_interval(day => ‹n›)::interval day to second",
        "‹at›::timestamp with time zone at time zone ‹v› is distinct from timestamp with time zone '2020-01-01'",
        "‹n› not between symmetric ‹id› and ‹tid› or ‹v›::jsonb ? 'a'",
        "(array[‹n›, 2])[‹id›:‹n›] operator(pg_catalog.=) n'a'",
        "substring(‹v› from ‹n› for ‹id›) similar to user",
    ];
    assert_marked("postgres", false, &postgres);
}

#[test]
fn every_reference_of_a_renamed_owner_is_found() {
    let marked = [
        "exists (select 1 from tenants t where t.tid = «tid» and mine = ‹n›)",
        "‹tid› in (select tid from tenants left join (select ‹id› as k) d on k = ‹n› order by mine)",
        "‹id› in (select orders.id from orders where n = 1)",
        "(with c (n) as (select ‹n›) select n + ‹id› v from c union select ‹day› order by v)",
        "exists (select 1 from unknown u where u.id = «id» and other = 1)",
    ];
    assert_marked("mysql", true, &marked);
    assert_marked("postgres", true, &marked);
    assert_marked("sqlite", false, &["(select n from tenants where tid = «tid»)"]);
}

#[test]
fn what_has_no_single_meaning_is_refused() {
    let cases = [
        ("mysql", "exists (select 1 from unknown where id = 1)", "could be a column of `orders`"),
        ("postgres", "to_jsonb(orders) is null", "whole row"),
        ("mysql", "nn + 1", "no column `nn`"),
        ("mysql", "n, id", "`,` follows"),
        ("mysql", "n > 1 order by id limit 1", "LIMIT"),
        ("mysql", "n union select 1", "`union` follows"),
        ("mysql", "n and -- c", "ends in `and`"),
        ("mysql", "n) or (1", "do not match"),
        ("mysql", "v || 'a'", "sql_mode"),
        ("mysql", "\"v\" = 1", "column or text"),
        ("mysql", "1 /*! + 1 */", "some servers"),
        ("mysql", "(select 1 into @a)", "INTO"),
        ("postgres", "(with d as (delete from tenants returning 1) select 1)", "only read"),
        ("postgres", "unnest(array[n])", "many rows"),
        ("postgres", "$$a$$\n'b'", "side by side"),
        ("sqlite", "max(n)", "one row of many"),
        ("sqlite", "n = ?", "no meaning"),
    ];
    for (dialect, sql, cause) in cases {
        let shown = Bench::new(dialect).shown(sql, true);
        assert!(shown.contains(cause), "{sql}: {shown}");
    }
}

#[test]
fn strings_and_variables_take_a_form_that_their_place_allows() {
    let cases = [
        ("mysql", r"hex('\f') # c", "hex('f')"),
        ("mysql", r"v like'\%'", "‹v› like _utf8mb4 X'5C25'"),
        ("mysql", "(select group_concat(1 separator :x) 'a;')", r"(select group_concat(1 separator 'a;''\n') 'a;')"),
        ("mysql", "'a;' 'b' = v->>'$.\"a;\"'", "'a;' 'b' = ‹v›->>'$.\"a;\"'"),
        ("postgres", "array[:x, :open] = (array[1])[:n]", r"array[E'a\u003B''\u000A', '${open}'] = (array[1])[:‹n›]"),
        ("postgres", "$q$$rowsync_step$ $q$", r"E'\u0024rowsync_step$ '"),
        ("sqlite", "'a\nb'", "('a' || char(10) || 'b')"),
    ];
    for (dialect, sql, expected) in cases {
        assert_eq!(Bench::new(dialect).shown(sql, false), expected);
    }
}

#[test]
fn the_stored_text_never_changes() {
    let bench = Bench::new("mysql");
    let cases = [
        ("orders.N\t+ 1 /* c */ -- d\n - 2;", "(`n` + 1    \n - 2)"),
        ("upper(v)", "upper(`v`)"),
        ("cast(n as char)", "(cast(`n` as char))"),
        ("case when n then \"a\" end", "case when `n` then 'a' end"),
        ("concat(:x, :open, :shard)", "concat(_utf8mb4 X'613B270A', '${open}', NULL)"),
        ("(select n from tenants where tid = orders.tid)", "(select n from tenants where tid = orders.tid)"),
    ];
    for (sql, stored) in cases {
        assert_eq!(bench.read(sql, true).unwrap().0.stored_text(&bench.dialect), stored);
    }
}

#[test]
fn a_fragment_tells_what_it_depends_on() {
    let bench = Bench::new("postgres");
    let read = |sql| bench.read(sql, false).unwrap().0;
    assert!(read("rank() over (order by n)").sees_other_rows && !read("(select rank() over ())").sees_other_rows);
    assert!(read("(select random())").is_volatile && !read("now()").is_volatile);
    assert!(read("to_jsonb(orders)").mentions("day") && read("(select orders.n)").names_owner);
    assert!(!read("orders.n").names_owner && read("orders.n").as_column() == Some("n"));
    assert_eq!(read("(with c as (table a.b) select 1 from c)").tables[0].to_string(), "a.b");
}

#[test]
fn a_type_is_inferred_only_from_a_whole_form() {
    let bench = Bench::new("mysql");
    let cases = [
        ("-n * (id + 1.5)", Kind::NUMBER),
        ("concat(trim(v), n)", Kind::TEXT),
        ("cast(v as date)", Kind::Date),
        ("concat(v, substr(b, 1))", Kind::Unknown),
        ("n + 1 > 2", Kind::Unknown),
        ("at + interval n day", Kind::Unknown),
        ("upper(v) is null", Kind::Unknown),
        ("0x41", Kind::Unknown),
    ];
    for (sql, kind) in cases {
        assert_eq!(bench.read(sql, false).unwrap().1.kind, kind, "{sql}");
    }
    let query = "with c as (select v, n from orders) select c.*, t.mine m, n + interval 1 day from c, tenants t";
    let columns = bench.reader().query(query, &bench.catalog).unwrap().1.unwrap();
    let found: Vec<_> = columns.iter().map(|column| (column.name.as_str(), column.declared.as_str())).collect();
    assert_eq!(found, [("v", "varchar(9)"), ("n", "int"), ("m", "int"), ("n + interval 1 day", "")]);
}

#[test]
fn long_input_is_read_or_refused_at_once() {
    let bench = Bench::new("postgres");
    let joins: String = (0..3000).map(|at| format!(" join tenants t{at} on t{at}.tid = orders.tid")).collect();
    assert_eq!(bench.read(&format!("exists (select 1 from tenants{joins})"), true).unwrap().0.columns().count(), 3000);
    assert!(bench.read(&format!("case {} end", "when n = 1 or n = 2 then 3 ".repeat(2000)), true).is_ok());
    assert!(bench.shown(&"[".repeat(90_000), true).contains("nested"));
}

#[test]
fn no_mutant_panics_or_leaves_its_parentheses() {
    let seeds = [
        "exists (with recursive c (k) as (select 1 union all select k from c) select t.*, k as n from tenants t \
         join lateral (select orders.n) d on d.n = tid, unnest(v) u (a) where mine is not distinct from :x \
         group by 1 window w as (order by n) order by n desc limit 1)",
        "case when v like 'a\\'%;' escape \"|\" then cast(n as decimal(9, 2)) else - 1e3::int end /*+ h */ -- c\n",
        "sum(n) filter (where [v] = `v`) over (partition by day) + array[:open, 2][1:n], at desc nulls last",
        "select distinct on (v) $a$b$a$ e, E'\\u00e9'\n'x', U&\"\\0061\", q'[é]', x'00', @v := interval 1 day from orders",
    ];
    for dialect in Dialect::names() {
        let bench = Bench::new(dialect);
        let (reader, catalog) = (bench.reader(), &bench.catalog);
        for sql in mutants(&seeds) {
            let terms = reader.order(&sql, bench.owner(false), catalog).unwrap_or_default();
            let fragments = [bench.read(&sql, true).map(|read| read.0), reader.query(&sql, catalog).map(|read| read.0)];
            let statement = reader.statement(&sql).map(|read| read.0);
            for fragment in
                fragments.into_iter().chain([statement]).flatten().chain(terms.into_iter().map(|term| term.value))
            {
                let printed = format!("({})", fragment.text(&bench.dialect));
                let tokens: Vec<_> = Lexer::new(&printed, &bench.dialect.lexicon).collect();
                let is_one_group = nest(tokens.iter().copied()).is_ok_and(|nodes| nodes.len() == 1);
                let is_unsafe = |token: &Token| token.is(";") || !token.is_blank() && token.text.contains('\n');
                assert!(is_one_group && !tokens.iter().any(is_unsafe), "{dialect}: {sql:?} became {printed:?}");
            }
        }
    }
}
