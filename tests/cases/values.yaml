the-smallest-differences-are-changes:
  setup: |
    create table s (id int primary key, word varchar(12), body text, n bigint);
    create table t (id int primary key, word varchar(12), body text, n bigint);
    insert into s values (1, 'Kiel', 'a', 1), (2, 'Köln', 'a', 1), (3, 'Ulm', 'a ', 1), (4, '', 'a', 1), (5, 'Ulm', 'a', null), (6, '🚲', 'a', 1), (7, 'Ulm', 'a', 9007199254740993), (8, null, null, null);
    insert into t values (1, 'kiel', 'a', 1), (2, 'Koln', 'a', 1), (3, 'Ulm', 'a', 1), (4, ' ', 'a', 1), (5, 'Ulm', 'a', 0), (6, '🚂', 'a', 1), (7, 'Ulm', 'a', 9007199254740992), (8, null, null, null);
  sync: {mode: upsert}
  steps:
    - run: {updated: 7}
      rows:
        select word, body, n from t order by id:
          [[Kiel, a, 1], [Köln, a, 1], [Ulm, 'a ', 1], ['', a, 1], [Ulm, a, null], [🚲, a, 1], [Ulm, a, '9007199254740993'], [null, null, null]]

what-the-target-rounds-or-pads-is-written-once:
  engines: [mysql, oceanbase, mariadb, postgres]
  setup: |
    create table s (id int primary key, rate decimal(12,6), whole decimal(6,2), ratio double precision, taken datetime(6), clock time(6), code varchar(8));
    create table t (id int primary key, rate decimal(6,1), whole decimal(6,0), ratio float4, taken datetime(0), clock time(0), code char(8));
    insert into s values (1, 2.25, 7.5, 0.1, '2021-12-31 23:59:59.700000', '08:00:00.600000', 'ab '), (2, -0.04, -7.5, 16777217, '2021-06-01 00:00:00.499999', '08:00:00', '');
  sync: {mode: mirror}
  steps:
    - run: {inserted: 2}
      rows:
        select rate, whole from t order by id: [[2.3, 8], [0, -8]]
    - sql: update s set rate = 2.31 where id = 1;
      run: {}
    - sql: update s set ratio = 0.1000001 where id = 1;
      run: {updated: 1}

mysql-types-that-normalise-their-input-settle:
  engines: [mysql, oceanbase, mariadb]
  setup: |
    create table s (id int primary key, weight double, tier varchar(9), perms varchar(20), built int, digest varbinary(4));
    create table t (id int primary key, weight float(7,2), tier enum('Gold','Silver'), perms set('read','write','admin'), built year, digest binary(4));
    insert into s values (1, 12.3456, 'gold', 'admin,read', 99, 'ab'), (2, 0.1, 'Silver', '', 2024, 'abcd'), (3, null, null, 'write,write', 5, null);
  sync: {mode: mirror}
  steps:
    - run: {inserted: 3}
      rows:
        select weight, tier, perms, built + 0, hex(digest) from t order by id:
          [[12.35, Gold, 'read,admin', 1999, '61620000'], [0.1, Silver, '', 2024, '61626364'], [null, null, write, 2005, null]]
    - sql: update s set perms = 'read' where id = 1;
      run: {updated: 1}

mysql-unsigned-bit-json-and-blob-values-are-exact:
  engines: [mysql, oceanbase, mariadb]
  setup: |
    create table s (id bigint unsigned primary key, mask bit(10), doc json, raw blob, grade enum('a','b'));
    create table t (id bigint unsigned primary key, mask bit(10), doc json, raw blob, grade enum('b','a'));
    insert into s values (18446744073709551615, b'1000000001', '{"k": "v"}', x'ff00', 'a'), (18446744073709551614, b'0', 'null', x'', 'b');
  sync: {mode: mirror}
  steps:
    - run: {inserted: 2}
    - sql: |
        update s set doc = '{"k": "V"}' where grade = 'a';
        update s set doc = null where grade = 'b';
      run: {updated: 2}
    - sql: |
        update s set raw = x'fe00' where grade = 'a';
        update s set mask = b'1' where grade = 'b';
      run: {updated: 2}
      rows:
        select id, mask + 0, doc, hex(raw), grade from t order by id:
          [['18446744073709551614', 1, null, '', b], ['18446744073709551615', 513, '{"k": "V"}', FE00, a]]

latin1-and-mixed-collations-compare-by-character:
  engines: [mysql, mariadb]
  setup: |
    create table s (code varchar(9) collate utf8mb4_unicode_ci primary key, town varchar(20) character set latin1, street varchar(20) character set utf8mb4);
    create table t (code varchar(9) collate utf8mb4_general_ci primary key, town varchar(20) character set utf8mb4, street varchar(20) character set latin1);
    insert into s values ('a', 'Besançon', 'Rue Mégevand'), ('é', 'Nîmes', 'Allée');
    insert into t values ('a', 'Besançon', 'Rue Mégevand'), ('é', 'Nîmes', 'Allee');
  sync: {mode: mirror}
  steps:
    - run: {updated: 1}
    - sql: update s set street = '長安街' where code = 'a';
      run: {exit: [1, 3], says: street}

zero-ids-and-zero-dates-are-copied:
  engines: [mysql, oceanbase, mariadb]
  setup: |
    set sql_mode = '';
    create table s (id int primary key, paid date, seen datetime, stamp timestamp null);
    create table t (id int auto_increment primary key, paid date, seen datetime, stamp timestamp null);
    insert into s values (0, '0000-00-00', '0000-00-00 00:00:00', '2022-03-27 03:30:00'), (50, '2022-01-01', null, null);
  sync: {mode: mirror}
  steps:
    - run: {inserted: 2}
    - sql: update s set paid = '0000-00-00' where id = 50;
      run: {updated: 1}
      rows:
        select * from t order by id: [[0, '0000-00-00', '0000-00-00 00:00:00', '2022-03-27 03:30:00'], [50, '0000-00-00', null, null]]

unchanged-rows-fire-no-mysql-trigger-and-use-no-id:
  routes: [run, staged, script, staged-script, statements, procedure, single]
  engines: [mysql, oceanbase, mariadb]
  setup: |
    create table s (code int primary key, qty int);
    create table t (id int auto_increment primary key, code int not null unique, qty int, twice int as (qty * 2), touched timestamp not null default '2001-01-01 00:00:00' on update current_timestamp);
    create table fired (code int);
    insert into s values (1, 1), (2, 5);
    insert into t (code, qty) values (1, 1), (2, 2);
    create trigger {db}_insert before insert on t for each row insert into fired values (new.code);
    create trigger {db}_update before update on t for each row insert into fired values (new.code);
  sync: {mode: upsert, key: code}
  steps:
    - run: {updated: 1}
      rows:
        select distinct code from fired: [[2]]
        select twice, year(touched) = 2001 from t order by code: [[2, 1], [10, 0]]
    - sql: insert into s values (3, 3);
      run: {inserted: 1}
      rows: {select id <= 4 from t where code = 3: [[1]]}

unchanged-rows-fire-no-postgres-trigger-and-use-no-id:
  numbers_rows: true
  engines: [postgres]
  setup: |
    create table s (code int primary key, qty int);
    create table t (id serial primary key, code int not null unique, qty int, twice int generated always as (qty * 2) stored);
    create table fired (code int, event text);
    insert into s values (1, 1), (2, 5), (3, 3);
    insert into t (code, qty) values (1, 1), (2, 2);
    create function note() returns trigger language plpgsql as $$ begin insert into fired values (new.code, tg_op); return new; end $$;
    create trigger on_write before insert or update on t for each row execute function note();
  sync: {mode: upsert, key: code}
  steps:
    - run: {inserted: 1, updated: 1}
      rows:
        select * from fired order by code: [[2, UPDATE], [3, INSERT]]
        select id, twice from t order by code: [[1, 2], [2, 10], [3, 6]]

postgres-types-are-copied-and-compared:
  engines: [postgres]
  setup: |
    create type mood as enum ('calm', 'busy');
    create domain score as numeric(4,1) check (value >= 0);
    create table s (id text primary key, state text, tags varchar(5)[], doc json, live boolean, seen timestamptz, points numeric, span interval, raw bytea, note xml);
    create table t (id uuid primary key, state mood, tags text[], doc jsonb, live boolean, seen timestamptz, points score, span interval, raw bytea, note xml);
    insert into s values ('AAAAAAAA-0000-0000-0000-000000000001', 'calm', '{a,b}', '{"z": 1,   "a": 2}', true, '2022-05-01 12:00+02', 1.26, '1 day', '\x00ff', '<a/>');
  sync: {mode: mirror}
  steps:
    - run: {inserted: 1}
      rows:
        select state, doc, points from t: [[calm, '{"a": 2, "z": 1}', 1.3]]
    - sql: update s set seen = '2022-05-01 10:00+00', doc = '{"a":2,"z":1}';
      run: {}
    - sql: update s set tags = '{b,a}';
      run: {updated: 1}
    - sql: update s set span = '24 hours';
      run: {updated: 1}
    - sql: update s set state = 'idle';
      run: {exit: [1, 3], says: state}

sequences-advance-past-copied-ids-and-never-go-back:
  engines: [postgres]
  setup: |
    create table s (id int primary key, ticket int);
    create table t (id bigint generated always as identity primary key, ticket serial);
    insert into s values (0, 1), (70, 2);
    alter sequence t_ticket_seq restart with 500;
  sync: {mode: upsert}
  steps:
    - run: {inserted: 2}
    - sql: insert into t default values;
      rows:
        select id, ticket >= 500 from t order by id: [[0, 0], [70, 0], [71, 1]]

sqlite-compares-after-affinity-and-fires-no-needless-trigger:
  engines: [sqlite]
  setup: |
    create table s (id, qty, label, price, loose);
    create table t (id integer primary key, qty integer, label text, price real, loose);
    create table fired (id int);
    insert into s values ('1', '5', 12, 3, x'00'), (2, 6.0, 1.5, '2.50', '1');
    insert into t values (1, 5, '12', 3.0, x'00'), (2, 6, '1.5', 2.5, 1);
    create trigger on_update after update on t begin insert into fired values (new.id); end;
  sync: {mode: mirror}
  steps:
    - run: {updated: 1}
      rows:
        select id from fired: [[2]]
        select typeof(qty), typeof(loose) from t order by id: [[integer, blob], [integer, text]]

separators-count-only-where-they-belong:
  setup: |
    create table s (id int primary key, v varchar(20) not null, w varchar(20));
    create table t (id int primary key, v decimal(12,2), w decimal(12,2));
    insert into s values (1, '1.234,50', '1,234.5'), (2, ' -1.234.567 ', '12'), (3, 'n/a', ''), (4, '0,5', '.5'), (5, '1234', null);
    insert into s values (11, '1.5', '1'), (12, '1.2345', '1'), (13, '0.500', '1'), (14, '1234.567', '1'), (15, '1,2.345', '1');
    insert into s values (16, 'N/A', '1'), (17, '1', '1,5'), (18, '1', ',123'), (19, '1,2,3', '1'), (20, '1.234.', '1');
  sync:
    mode: upsert
    map:
      v: {type: decimal, thousands: ".", decimal: ",", null_if: n/a}
      w: {type: decimal, thousands: ",", null_if: ["", "-"]}
    reject: {into: rejects, max: 10}
  steps:
    - run: {inserted: 5, rejected: 10}
      rows:
        select * from t order by id: [[1, 1234.5, 1234.5], [2, -1234567, 12], [3, null, null], [4, 0.5, 0.5], [5, 1234, null]]
