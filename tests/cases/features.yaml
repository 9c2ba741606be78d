# What tables can have besides columns: defaults, hidden and generated keys, heirs, rules and policies.
overwrite-computes-defaults-anew:
  engines: [mysql, mariadb]
  modern: true
  setup: |
    create table s (id int primary key, net int);
    create table t (id int primary key, net int, gross int default (net * 3), twice int default (gross * 2), seen datetime not null default current_timestamp, tag varchar(9) default (concat('it''s', '!')));
    insert into s values (1, 5);
    insert into t values (1, 2, 0, 0, '2001-01-01 00:00:00', 'old');
  sync: {mode: overwrite}
  steps:
    - run: {updated: 1}
      rows: {"select gross, twice, seen > '2020-01-01', tag from t": [[15, 30, 1, "it's!"]]}

overwrite-resets-a-time-everywhere:
  setup: |
    create table s (id int primary key, v int);
    create table t (id int primary key, v int, seen datetime default current_timestamp);
    insert into s values (1, 2);
    insert into t values (1, 1, '2001-01-01 00:00:00');
  sync: {mode: reload}
  steps:
    - run: {updated: 1}
      rows: {select count(*) from t where seen > '2020-01-01': [[1]]}

defaults-that-the-catalog-garbles:
  engines: [mysql, oceanbase, mariadb]
  routes: [run, staged, script, statements, procedure]
  setup: |
    create table s (id int primary key, v int);
    create table t (id int primary key, v int, fruit varchar(4) character set utf8mb4 default '🍋', code varbinary(4) default 'ab', word varchar(20) default 'CURRENT_TIMESTAMP');
    insert into s values (1, 1), (2, 2);
    insert into t values (1, 1, 'x', 'x', 'x');
  sync: {mode: overwrite}
  steps:
    - run: {inserted: 1, updated: 1}
      rows: {"select distinct hex(fruit), hex(code), word from t": [[F09F8D8B, '6162', CURRENT_TIMESTAMP]]}

a-generated-key-column-is-matched-and-not-written:
  engines: [mysql, postgres]
  setup: |
    create table s (id int, v int, tens int generated always as (v - v % 10) stored not null, primary key (id, tens));
    create table t (id int, v int, tens int generated always as (v - v % 10) stored not null, primary key (id, tens));
    insert into s (id, v) values (1, 12), (1, 25);
    insert into t (id, v) values (1, 11), (1, 31);
  sync: {mode: mirror}
  steps:
    - run: {inserted: 1, updated: 1, deleted: 1}
      rows: {select v from t order by v: [[12], [25]]}

the-invisible-key-is-neither-matched-nor-copied:
  engines: [mysql]
  modern: true
  setup: |
    set sql_generate_invisible_primary_key = on;
    create table s (code varchar(9), v int);
    create table t (code varchar(9), v int);
    create table u (code varchar(9), v int);
    insert into s values ('b', 2), ('c', 3);
    insert into t values ('a', 1), ('b', 0);
  spec: {defaults: {source: s, mode: upsert}, syncs: [{target: t, key: code}, {target: u}]}
  steps:
    - run: {args: [--only, t], inserted: 1, updated: 1}
      rows: {select * from t order by code: [[a, 1], [b, 2], [c, 3]]}
    - run: {exit: 2, says: needs a `key`}

system-time-is-left-to-the-server:
  engines: [mariadb]
  setup: |
    create table s (id int primary key, v int, opened timestamp(6) as row start, closed timestamp(6) as row end, period for system_time (opened, closed)) with system versioning;
    create table t like s;
    insert into s (id, v) values (1, 1), (2, 2);
    insert into t (id, v) values (1, 0), (3, 3);
  sync: {mode: mirror}
  steps:
    - run: {inserted: 1, updated: 1, deleted: 1}
      rows: {"select id, v from t order by id": [[1, 1], [2, 2]]}

a-view-cannot-promise-not-null:
  setup: |
    create table a (id int primary key);
    create table b (id int primary key, amount int not null);
    create view s as select a.id, b.amount from a left join b on b.id = a.id;
    create table t (id int primary key, amount int not null);
    insert into a values (1);
    insert into t values (1, 7);
  sync: {mode: upsert}
  steps:
    - run: {exit: 3, says: amount is NULL}

heirs-with-syncs-of-their-own-are-copied-once:
  engines: [postgres]
  setup: &heirs |
    create table s (id int primary key);
    create table s_heir (extra int, primary key (id)) inherits (s);
    create table t (id int primary key);
    create table t_heir (extra int, primary key (id)) inherits (t);
    insert into s values (1);
    insert into s_heir values (2, 20);
    insert into t_heir values (3, 30);
  spec: {defaults: {mode: mirror}, syncs: [{source: s, target: t}, {source: s_heir, target: t_heir}]}
  steps:
    - run: {inserted: 2, deleted: 1}
      rows: {select id from only t: [[1]], select * from t_heir: [[2, 20]]}

a-table-is-read-with-heirs-that-have-no-sync:
  engines: [postgres]
  setup: *heirs
  sync: {mode: mirror}
  steps:
    - run: {inserted: 2, deleted: 1}
      rows: {select id from t order by id: [[1], [2]]}
    - sql: insert into s_heir values (1, 10);
      run: {exit: 3, says: duplicate key}

rules-are-no-obstacle:
  engines: [postgres]
  setup: |
    create table s (id int primary key, v int);
    create table t (id int primary key, v int);
    create table audit (id int);
    insert into s values (1, 2), (2, 2);
    insert into t values (1, 1), (3, 3);
    create rule noted as on delete to t do also insert into audit values (old.id);
  sync: {mode: mirror}
  steps:
    - run: {inserted: 1, updated: 1, deleted: 1}
      rows: {select * from audit: [[3]]}

a-rule-that-swallows-writes-is-named:
  engines: [postgres]
  setup: |
    create table s (id int primary key, v int);
    create table t (id int primary key, v int);
    insert into s values (1, 2);
    insert into t values (1, 1);
    create rule frozen as on update to t do instead nothing;
  sync: {mode: mirror}
  steps:
    - run: {exit: 3, says: rule, plan: false}

a-shared-sequence-moves-past-the-copied-ids:
  engines: [postgres]
  setup: |
    create sequence ids;
    create table s (id int primary key);
    create table t (id int default nextval('ids') primary key);
    insert into s values (5);
  sync: {mode: upsert}
  steps:
    - run: {inserted: 1}
      rows: {select nextval('ids'): [[6]]}

nulls-that-are-not-distinct-swap-and-clash:
  engines: [postgres]
  setup: |
    create table s (id int primary key, seat int);
    create table t (id int primary key, seat int unique nulls not distinct);
    insert into s values (1, null), (2, 1);
    insert into t values (1, 1), (2, null);
  sync: {mode: upsert}
  steps:
    - run: {updated: 2}
    - sql: insert into s values (3, null);
      run: {exit: 3, says: duplicate value}

hidden-rows-are-not-taken-for-deleted:
  engines: [postgres]
  routes: [run, staged, script, statements, procedure]
  setup: |
    create table s (id int primary key);
    create table t (id int primary key);
    insert into s values (1), (2);
    insert into t values (1), (2);
    alter table s enable row level security;
    create policy first_only on s using (id = 1);
    grant all on s, t to pg_monitor;
    grant all on schema public to pg_monitor;
    alter database {db} set role = pg_monitor;
  sync: {mode: mirror}
  steps:
    - run: {exit: 1, says: security}

an-identity-that-is-not-the-key-must-agree:
  engines: [postgres]
  setup: |
    create table s (id int, k text primary key);
    create table t (id int generated always as identity, k text primary key);
    insert into s values (7, 'a');
    insert into t (k) values ('a');
  sync: {mode: mirror}
  steps:
    - run: {exit: 3, says: GENERATED ALWAYS}

a-constraint-that-replaces-rows-unseen:
  engines: [sqlite]
  setup: |
    create table s (id int, v text);
    create table t (id integer primary key, v text, g int default 0, unique (v, g) on conflict replace);
  sync: {mode: upsert}
  steps:
    - run: {exit: 2, says: ON CONFLICT}

a-strict-table-keeps-any-value-as-it-is:
  engines: [sqlite]
  setup: |
    create table s (id integer primary key, a any) strict;
    create table t (id integer primary key, a any) strict;
    insert into s values (1, '007');
    insert into t values (1, 7);
  sync: {mode: mirror}
  steps:
    - run: {updated: 1}
      rows: {select quote(a) from t: [["'007'"]]}

defaults-that-the-catalog-rounds-or-shifts:
  engines: [mysql, mariadb]
  setup: |
    create table s (id int primary key, v int);
    create table t (id int primary key, v int, f float default 1.2345678, at timestamp null default '2020-01-01 00:00:00');
    insert into s values (1, 1), (2, 2);
    insert into t values (1, 0, 1, null);
  sync: {mode: overwrite}
  steps:
    - run: {inserted: 1, updated: 1}
      rows: {"select count(distinct f), count(distinct at), count(at) from t": [[1, 1, 2]]}

keys-that-differ-only-after-a-long-start:
  engines: [mysql, mariadb]
  modern: true
  setup: |
    create table s (k text, v int);
    create table t (k text, v int);
    insert into s values (concat(repeat('a', 2000), 'b'), 1), (concat(repeat('a', 2000), 'c'), 2), (concat(repeat('a', 2000), 'b'), 3);
  sync: {mode: mirror, key: k, dedupe: v}
  steps:
    - run: {inserted: 2}
