a-bad-value-fails-the-run-and-names-its-column:
  setup: |
    create table s (id int primary key, qty varchar(20), due varchar(20), owner varchar(9));
    create table t (id int primary key, qty int, due date, owner varchar(9) not null default 'nobody');
    insert into s values (1, '3 kg', null, 'ann'), (2, '1', null, 'bob');
    insert into t values (1, 3, null, 'ann');
  sync: {mode: mirror}
  steps:
    - run: {exit: [1, 3], says: qty}
    - sql: update s set qty = '' where id = 1;
      run: {exit: [1, 3], says: qty}
    - sql: update s set qty = '3', due = '2021-04-31' where id = 1;
      run: {exit: [1, 3], says: due}
    - sql: update s set due = null, owner = null where id = 1;
      run: {exit: [1, 3], says: owner}

a-misfit-is-noticed-when-the-target-holds-its-cut-form:
  engines: [mysql, oceanbase, mariadb, postgres]
  setup: |
    create table s (id int primary key, code varchar(9), price decimal(10,3), stock int);
    create table t (id int primary key, code varchar(3), price decimal(4,2), stock smallint);
    insert into s values (1, 'abcd', 99.99, 32767);
    insert into t values (1, 'abc', 99.99, 32767);
  sync: {mode: upsert}
  steps:
    - run: {exit: [1, 3], says: code}
    - sql: update s set code = 'abc ';
      run: {exit: [1, 3], says: code}
    - sql: update s set code = 'abc', price = 99.995;
      run: {exit: [1, 3], says: price}
    - sql: update s set price = 99.994, stock = 32768;
      run: {exit: [1, 3], says: stock}

the-message-gives-the-key-and-the-value:
  routes: [run, staged]
  setup: |
    create table s (id int primary key, qty varchar(20));
    create table t (id int primary key, qty int);
    insert into s values (1, '1'), (606, 'plenty');
  sync: {mode: append}
  steps:
    - run: {exit: [1, 3], says: "(?s)606.*plenty|plenty.*606"}

bad-rows-are-recorded-once-and-delete-nothing:
  setup: |
    create table s (id int primary key, qty varchar(20), due varchar(20), owner varchar(9));
    create table t (id int primary key, qty int, due date, owner varchar(9) not null);
    insert into s values (1, '1', '2020-02-29', 'a'), (2, 'lots', null, 'b'), (3, '3', '2021-13-01', 'c'), (4, '4', null, null), (5, '5', 'soon', 'e'), (6, '99999999999999999999', null, 'f');
    insert into t values (2, 2, null, 'b'), (9, 9, null, 'z');
  sync: {name: stock, mode: mirror, reject: {into: rejects, max: 5}}
  steps:
    - run: {inserted: 1, deleted: 1, rejected: 5}
      rows:
        select id, qty from t order by id: [[1, 1], [2, 2]]
        select sync_name, count(rejected_at) from rejects group by sync_name: [[stock, 5]]
        select count(*) from rejects where reason like '%due%': [[2]]
        select count(*) from rejects where reason like '%owner%': [[1]]
        select count(*) from rejects where reason like '%qty%' and row_data like '%lots%': [[1]]
    - sql: insert into s values (7, '7', null, 'g'), (8, '-', null, 'h');
      run: {exit: 3, says: max}

sizes-and-ranges-are-rejected-at-their-edges:
  engines: [mysql, oceanbase, mariadb, postgres]
  setup: |
    create table s (id int primary key, code varchar(9), price decimal(10,3), stock bigint);
    create table t (id int primary key, code varchar(2), price decimal(4,2), stock smallint);
    insert into s values (1, '漢字', -99.994, -32768), (2, 'abc', 0, 0), (3, 'a', 99.995, 0), (4, 'a', 0, -32769);
  sync: {mode: upsert, reject: {into: rejects, max: 75%}}
  steps:
    - run: {inserted: 1, rejected: 3}
      rows: {select * from t: [[1, 漢字, -99.99, -32768]]}
    - sql: insert into s values (5, 'a', 0, 32768);
      run: {exit: 3, says: max}

mysql-enums-sets-and-narrow-types-reject-misfits:
  engines: [mysql, oceanbase, mariadb]
  setup: |
    create table s (id int primary key, tier varchar(9), perms varchar(9), age int, built int, doc varchar(9), seen datetime, brief text, raw varbinary(9));
    create table t (id int primary key, tier enum('a','b'), perms set('r','w'), age tinyint unsigned, built year, doc json, seen timestamp null, brief tinytext, raw varbinary(2));
    insert into s values (1, 'b', 'w,r', 255, 2155, '[1]', '2020-01-01 00:00:00', repeat('é', 127), 'ab');
    insert into s (id, tier) values (2, 'c');
    insert into s (id, perms) values (3, 'r,x');
    insert into s (id, age) values (4, -1);
    insert into s (id, built) values (5, 1900);
    insert into s (id, doc) values (6, '{oops');
    insert into s (id, brief) values (7, repeat('é', 128));
    insert into s (id, raw) values (8, x'fffefd');
  sync: {mode: upsert, reject: {into: rejects, max: 10}}
  steps:
    - run: {inserted: 1, rejected: 7}
      rows: {select id from t: [[1]], select count(*) from rejects: [[7]]}

postgres-types-reject-text-that-they-cannot-read:
  engines: [postgres]
  setup: |
    create type tier as enum ('a', 'b');
    create domain positive as int check (value > 0);
    create table s (id int primary key, tier text, token text, doc text, live text, list text, age int);
    create table t (id int primary key, tier tier, token uuid, doc jsonb, live boolean, list int[], age positive);
    insert into s values (1, 'a', '00000000-0000-0000-0000-00000000000a', '[]', 'yes', '{1}', 1);
    insert into s (id, tier) values (2, 'A');
    insert into s (id, token) values (3, 'abc');
    insert into s (id, doc) values (4, '{oops');
    insert into s (id, live) values (5, 'maybe');
    insert into s (id, list) values (6, '{1,x}');
    insert into s (id, age) values (7, 0);
  sync: {mode: upsert, reject: {into: rejects, max: 10}}
  steps:
    - run: {inserted: 1, rejected: 6}
      rows: {select id from t: [[1]]}

a-bad-key-is-rejected-and-matches-no-row:
  setup: |
    create table s (id varchar(9), v int);
    create table t (id int not null primary key, v int);
    insert into s values ('1', 5), ('1st', 6), ('none', 7), (null, 8);
    insert into t values (0, 0), (1, 1);
  sync: {mode: upsert, reject: {into: rejects, max: 3}}
  steps:
    - run: {updated: 1, rejected: 3}
      rows: {select * from t order by id: [[0, 0], [1, 5]]}

dedupe-chooses-before-rows-are-rejected:
  setup: |
    create table s (id int, qty varchar(9), rev int);
    create table t (id int primary key, qty int, gone int);
    insert into s values (1, '10', 1), (1, 'bad', 2), (2, 'bad', 1), (2, '20', 2);
    insert into t values (1, 1, 0), (2, 2, 0);
  sync: {mode: mirror, dedupe: rev desc, track: {deleted_flag: gone}, reject: {into: rejects, max: 1}}
  steps:
    - run: {updated: 1, rejected: 1}
      rows: {select * from t order by id: [[1, 1, 0], [2, 20, 0]]}

a-time-outside-the-range-of-a-mysql-timestamp-is-rejected:
  engines: [mysql, mariadb]
  setup: |
    create table s (id int primary key, seen datetime, ratio double);
    create table t (id int primary key, seen timestamp null, ratio float);
    insert into s values (1, '2020-01-01 00:00:00', 1), (2, '1950-01-01 00:00:00', 1), (3, null, 1e300);
  sync: {mode: upsert, reject: {into: rejects, max: 2}}
  steps:
    - run: {inserted: 1, rejected: 2}

a-reload-keeps-the-old-row-of-a-rejected-key:
  setup: |
    create table s (id int primary key, qty varchar(9));
    create table t (id int primary key, qty int, hits int default 0);
    insert into s values (1, 'n/a'), (2, '2');
    insert into t values (1, 1, 5), (3, 3, 5);
  sync: {mode: reload, reject: {into: rejects, max: 1}}
  steps:
    - run: {inserted: 1, deleted: 1, rejected: 1}
      rows: {select * from t order by id: [[1, 1, 5], [2, 2, 0]]}
