a-plain-upsert-inserts-updates-and-keeps:
  single: [mysql, oceanbase, mariadb, postgres]
  setup: |
    create table s (id int primary key, city varchar(20));
    create table t (id int primary key, city varchar(20));
    insert into s values (10, 'Oslo'), (20, 'Lima'), (40, 'Pune');
    insert into t values (10, 'Oslo'), (20, 'Quito'), (30, 'Riga');
  sync: {mode: upsert}
  steps:
    - run: {inserted: 1, updated: 1}
      rows:
        select id, city from t order by id: [[10, Oslo], [20, Lima], [30, Riga], [40, Pune]]

a-hard-mirror-matches-on-every-part-of-the-key:
  single: [postgres]
  setup: |
    create table s (shop int, item varchar(8), stock int, primary key (shop, item));
    create table t (shop int, item varchar(8), stock int, primary key (shop, item));
    insert into s values (1, 'nut', 5), (2, 'nut', 6), (2, 'bolt', 7);
    insert into t values (1, 'nut', 5), (1, 'bolt', 7), (2, 'nut', 0);
  sync: {mode: mirror}
  steps:
    - run: {inserted: 1, updated: 1, deleted: 1}
      rows:
        select shop, item, stock from t order by stock: [[1, nut, 5], [2, nut, 6], [2, bolt, 7]]

a-null-key-matches-null-and-not-zero-or-blank:
  setup: |
    create table s (bin int, lot varchar(8), qty int);
    create table t (bin int, lot varchar(8), qty int, unique (bin, lot));
    insert into s values (null, null, 1), (0, '', 2), (0, null, 3), (null, '', 4);
    insert into t values (null, null, 0), (0, '', 2), (7, null, 9);
  sync: {mode: mirror, key: [bin, lot]}
  steps:
    - run: {inserted: 2, updated: 1, deleted: 1}
      rows:
        select bin, lot, qty from t order by qty: [[null, null, 1], [0, '', 2], [0, null, 3], [null, '', 4]]
    - sql: insert into s values (0, null, 5);
      run: {exit: 3, says: duplicate}

a-repeated-key-is-refused-even-when-the-rows-agree:
  setup: |
    create table s (id int, city varchar(20));
    create table t (id int primary key, city varchar(20));
    insert into s values (1, 'Oslo'), (815, 'Lima'), (815, 'Lima');
    insert into t values (815, 'Lima');
  sync: {mode: mirror}
  steps:
    - run: {exit: 3, says: duplicate}

keys-that-collide-after-mapping-are-refused-by-value:
  routes: [run, staged]
  setup: |
    create table s (login varchar(20) primary key, age int);
    create table t (login varchar(20) primary key, age int);
    insert into s values ('kim', 30), (' kim', 31), ('lee', 32);
  sync: {mode: upsert, map: {login: trim(login)}}
  steps:
    - run: {exit: 3, says: "(?s)duplicate.*kim|kim.*duplicate"}

text-keys-that-become-one-number-are-duplicates:
  setup: |
    create table s (id varchar(8) primary key, qty int);
    create table t (id int primary key, qty int);
    insert into s values ('7', 1), ('007', 2);
    insert into t values (7, 0);
  sync: {mode: mirror}
  steps:
    - run: {exit: 3, says: duplicate}
    - sql: delete from s where qty = 1;
      run: {updated: 1}
      rows: {select * from t: [[7, 2]]}

a-numeric-source-key-matches-a-text-key-as-text:
  setup: |
    create table s (id int primary key, qty int);
    create table t (id varchar(8) primary key, qty int);
    insert into s values (7, 1), (0, 2);
    insert into t values ('07', 1), ('abc', 2);
  sync: {mode: mirror}
  steps:
    - run: {inserted: 2, deleted: 2}
      rows: {select * from t order by qty: [['7', 1], ['0', 2]]}

a-key-in-another-case-is-respelled-in-place:
  engines: [mysql, oceanbase, mariadb]
  setup: |
    create table s (tag varchar(9) collate utf8mb4_bin primary key);
    create table t (tag varchar(9) collate utf8mb4_general_ci primary key, note int);
    insert into s values ('RUST'), ('go');
    insert into t values ('rust', 1), ('go', 2);
  sync: {mode: mirror}
  steps:
    - run: {updated: 1}
      rows: {select * from t order by note: [[RUST, 1], [go, 2]]}
    - sql: insert into s values ('Go');
      run: {exit: 3, says: duplicate}

a-case-sensitive-target-keeps-spellings-apart:
  engines: [mysql, oceanbase, mariadb]
  setup: |
    create table s (tag varchar(9) collate utf8mb4_general_ci, n int);
    create table t (tag varchar(9) collate utf8mb4_bin primary key, n int);
    insert into s values ('go', 1), ('GO', 2);
    insert into t values ('Go', 1), ('GO', 2);
  sync: {mode: mirror}
  steps:
    - run: {inserted: 1, deleted: 1}
      rows: {select * from t order by n: [[go, 1], [GO, 2]]}

nocase-matches-keys-but-does-not-hide-changes:
  engines: [sqlite]
  setup: |
    create table s (tag text primary key, label text);
    create table t (tag text collate nocase primary key, label text collate nocase, note int);
    insert into s values ('RUST', 'x'), ('go', 'FAST');
    insert into t values ('rust', 'x', 1), ('go', 'fast', 2);
  sync: {mode: mirror}
  steps:
    - run: {updated: 2}
      rows: {select * from t order by note: [[RUST, x, 1], [go, FAST, 2]]}
    - sql: insert into s values ('Go', 'y');
      run: {exit: 3, says: duplicate}

a-natural-key-needs-no-index-and-spares-the-surrogate:
  setup: |
    create table s (id int primary key, isbn varchar(13), pages int);
    create table t (id int primary key, isbn varchar(13), pages int);
    insert into s values (1, '978-1', 300), (2, '978-2', 120);
    insert into t values (2, '978-1', 290), (1, '978-2', 120), (3, '978-3', 80);
  sync: {mode: mirror, key: isbn, exclude: id}
  steps:
    - run: {updated: 1, deleted: 1}
      rows: {select * from t order by id: [[1, 978-2, 120], [2, 978-1, 300]]}

a-target-without-a-primary-key-needs-a-key:
  routes: [run, script]
  setup: |
    create table s (id int primary key);
    create table t (id int);
  sync: {mode: upsert}
  steps:
    - run: {exit: 2, says: key}

dedupe-follows-several-columns-and-breaks-ties-steadily:
  setup: |
    create table s (id int, city varchar(9), revision int, origin int);
    create table t (id int primary key, city varchar(9));
    insert into s values (1, 'old', 1, 1), (1, 'far', 2, 9), (1, 'near', 2, 3), (2, 'x', 1, 1), (2, 'X', 1, 1), (2, 'y', 1, 1);
  sync: {mode: upsert, dedupe: "revision desc, origin"}
  steps:
    - run: {inserted: 2}
      rows: {select city from t where id = 1: [[near]]}
    - sql: |
        delete from s where id = 2;
        insert into s values (2, 'y', 1, 1), (2, 'X', 1, 1), (2, 'x', 1, 1);
      run: {}
      rows: {select count(*) from t: [[2]]}

a-clash-on-another-index-leaves-its-holder-alone:
  setup: |
    create table s (id int primary key, badge int, floor int);
    create table t (id int primary key, badge int not null unique, floor int);
    insert into s values (1, 100, 5), (3, 200, 6);
    insert into t values (1, 100, 1), (2, 200, 2);
  sync: {mode: upsert}
  steps:
    - run: {exit: [1, 3]}
    - sql: insert into s values (2, 300, 2);
      run: {inserted: 1, updated: 2}
      rows: {select * from t order by id: [[1, 100, 5], [2, 300, 2], [3, 200, 6]]}

required-unique-numbers-rotate:
  setup: |
    create table s (id int primary key, lane int not null);
    create table t (id int primary key, lane int not null unique);
    insert into s values (1, 2), (2, 3), (3, 1), (4, 4);
    insert into t values (1, 1), (2, 2), (3, 3), (4, 4);
  sync: {mode: upsert}
  steps:
    - run: {updated: 3}
      rows: {select lane from t order by id: [[2], [3], [1], [4]]}

required-unique-text-swaps-along-with-a-composite-index:
  setup: |
    create table s (id int primary key, slug varchar(12) not null, menu int not null, place int not null);
    create table t (id int primary key, slug varchar(12) not null unique, menu int not null, place int not null, unique (menu, place));
    insert into s values (1, 'news', 1, 1), (2, 'home', 1, 3), (3, 'help', 1, 2), (5, 'shop', 2, 1);
    insert into t values (1, 'home', 1, 1), (2, 'news', 1, 2), (3, 'help', 1, 3), (4, 'shop', 2, 1);
  sync: {mode: mirror}
  steps:
    - run: {inserted: 1, updated: 3, deleted: 1}
      rows: {select * from t order by id: [[1, news, 1, 1], [2, home, 1, 3], [3, help, 1, 2], [5, shop, 2, 1]]}

a-swap-finds-spare-values-in-a-narrow-column:
  engines: [mysql, oceanbase, mariadb, postgres]
  setup: |
    create table s (id int primary key, slot smallint not null, due date not null);
    create table t (id int primary key, slot smallint not null unique, due date not null unique);
    insert into s values (1, 32767, '2020-01-02'), (2, 1, '2020-01-01');
    insert into t values (1, 1, '2020-01-01'), (2, 32767, '2020-01-02');
  sync: {mode: upsert}
  steps:
    - run: {updated: 2}
      rows: {select * from t order by id: [[1, 32767, '2020-01-02'], [2, 1, '2020-01-01']]}

keys-that-round-to-one-value-are-duplicates:
  engines: [mysql, oceanbase, mariadb, postgres]
  setup: |
    create table s (taken datetime(6) primary key, v int);
    create table t (taken datetime(0) primary key, v int);
    insert into s values ('2020-01-01 10:00:00.100000', 1);
  sync: {mode: mirror}
  steps:
    - run: {inserted: 1}
    - sql: insert into s values ('2020-01-01 10:00:00.200000', 2);
      run: {exit: 3, says: duplicate}

a-null-key-leaves-though-the-source-has-none:
  setup: |
    create table s (id int primary key, v int);
    create table t (n int primary key, id int unique, v int);
    create table child (id int primary key, n int, foreign key (n) references t (n));
    insert into s values (1, 1);
    insert into t values (1, 1, 1), (2, null, 2);
    insert into child values (1, 2);
  sync: {mode: mirror, key: id, on_referenced: cascade, backup: true}
  steps:
    - run: {deleted: 1, cascaded: 1}
      rows: {select n from t: [[1]]}
    - undo: {inserted: 2}
      rows: {select n from t order by n: [[1], [2]]}

a-null-key-is-kept-marked-or-closed-though-the-source-has-none:
  setup: |
    create table s (id int primary key, v int);
    create table kept (n int primary key, id int unique, v int);
    create table child (id int primary key, n int, foreign key (n) references kept (n));
    create table soft (id int unique, v int, gone int not null default 0);
    create table versions (id int, v int, is_open int);
    insert into s values (1, 1);
    insert into kept values (1, 1, 1), (2, null, 2);
    insert into child values (1, 2);
    insert into soft values (1, 1, 0), (null, 2, 0);
    insert into versions values (1, 1, 1), (null, 2, 1);
  spec:
    defaults: {source: s, key: id, mode: mirror}
    syncs:
      - {target: kept, on_referenced: keep}
      - {target: soft, track: {deleted_flag: gone}}
      - {target: versions, mode: history, track: {is_current: is_open}}
  steps:
    - run: {deleted: 2, skipped: 1}
      rows:
        select count(*) from kept: [[2]]
        select gone from soft where id is null: [[1]]
        select is_open from versions where id is null: [[0]]

a-zero-date-is-a-key-like-any-other:
  engines: [mysql, oceanbase, mariadb]
  setup: |
    set sql_mode = '';
    create table s (d date not null primary key, v int);
    create table t (d date not null primary key, v int);
    insert into s values ('0000-00-00', 1), ('2020-01-01', 2);
    insert into t values ('0000-00-00', 0), ('2020-01-02', 2);
  sync: {mode: mirror}
  routes: [run, staged, script]
  steps:
    - run: {inserted: 1, updated: 1, deleted: 1}
      rows: {select v from t order by d: [[1], [2]]}
