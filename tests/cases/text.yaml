names-with-quotes-keywords-and-template-marks-are-quoted:
  setup: |
    create table `from here` (`select` int primary key, `it's` int, `a;b` int, `{{ x }}` int, `50% -- off` int, `größe` int, `:v` int, `$$` int);
    create table `to-there` (`select` int primary key, `it's` int not null, `a;b` int, `{{ x }}` int, `50% -- off` int, `größe` int, `:v` int, `$$` int, `when?` datetime);
    insert into `from here` values (1, 2, 3, 4, 5, 6, 7, 8), (2, 0, 0, 0, 0, 0, 0, 0);
    insert into `to-there` (`select`, `it's`) values (1, 0), (3, 0);
  sync: {source: from here, target: to-there, mode: mirror, track: {changed_at: "when?"}}
  steps:
    - run: {inserted: 1, updated: 1, deleted: 1}
      rows:
        "select `it's`, `a;b`, `{{ x }}`, `50% -- off`, `größe`, `:v`, `$$` from `to-there` where `select` = 1": [[2, 3, 4, 5, 6, 7, 8]]

columns-may-be-named-like-aliases-and-differ-in-case:
  setup: |
    create table s (`ID` int primary key, s int, t int, `Op` int, n int);
    create table t (id int primary key, `S` int, t int, op int, n int);
    insert into s values (1, 2, 3, 4, 5);
    insert into t values (1, 0, 0, 0, 0), (2, 0, 0, 0, 0);
  sync: {mode: mirror}
  steps:
    - run: {updated: 1, deleted: 1}
      rows: {select * from t: [[1, 2, 3, 4, 5]]}

a-variable-arrives-exactly-as-given:
  setup: |
    create table s (id int primary key);
    create table t (id int primary key, note varchar(80), fixed varchar(20));
    insert into s values (1);
  sync: {mode: upsert, map: {note: ":note", fixed: "':note; /* x */'"}}
  steps:
    - run: {args: [--var, 'note=d''Arc "q" C:\new\'], inserted: 1}
      rows:
        select note, fixed from t: [['d''Arc "q" C:\new\', ':note; /* x */']]
    - run: {args: [--var, 'note={{ a }} {% b %} ${x} :note $$ ; -- é🌍'], updated: 1}
      rows: {select note from t: [['{{ a }} {% b %} ${x} :note $$ ; -- é🌍']]}
    - run: {args: [--var, "note=one;\n\\q\r\ntwo"], updated: 1}
      rows: {select note from t: [["one;\n\\q\r\ntwo"]]}

variables-name-tables-and-keep-their-type:
  setup: |
    create table feed_a (id int primary key);
    create table t (id int primary key, shifted int);
    insert into feed_a values (9), (10), (100);
  spec:
    vars: {part: a, least: 10, step: -3}
    syncs:
      - {source: {table: "feed_${part}", where: "id >= :least -- inclusive"}, target: t, mode: upsert, map: {shifted: "id -:step"}}
  steps:
    - run: {inserted: 2}
      rows: {select * from t order by id: [[10, 13], [100, 103]]}

a-filter-cannot-close-its-parenthesis:
  routes: [run, script]
  setup: &pair |
    create table s (id int primary key);
    create table t (id int primary key);
  sync: {source: {table: s, where: "id = 1) or (id = 2"}, mode: upsert}
  steps:
    - run: {exit: 2, says: where|expression}

a-filter-cannot-hold-a-limit:
  routes: [run, script]
  setup: *pair
  sync: {source: {table: s, where: id > 0 limit 5}, mode: upsert}
  steps:
    - run: {exit: 2, says: LIMIT}

a-query-is-one-select:
  routes: [run, script]
  setup: *pair
  sync: {source: {query: "select id from s; select 2"}, mode: upsert}
  steps:
    - run: {exit: 2, says: query}

an-unset-variable-is-named:
  routes: [run, script]
  setup: *pair
  sync: {source: {table: s, where: "id > :threshold"}, mode: upsert}
  steps:
    - run: {exit: 2, says: threshold}
