# A row that is spoiled in the target, and stays so, shows that only the noted keys were compared.
noted-keys-are-enough:
  setup: &plain |
    create table s (id int not null primary key, v int);
    create table t (id int not null primary key, v int);
    insert into s values (1, 1), (2, 2), (3, 3), (4, 4);
  sync: &mirror {mode: mirror, capture: true}
  snapshot: true
  routes: [run, script, statements, offline, procedure]
  steps:
    - &first {install: true, run: {inserted: 4, full: first run}}
    - sql: |
        update s set v = 9 where id = 1;
        update s set id = 5 where id = 2;
        delete from s where id = 3;
        insert into s values (6, 6);
        delete from s where id = 6;
        update t set v = 0 where id = 4;
      run: {inserted: 1, updated: 1, deleted: 2}
      rows: {select * from t order by id: [[1, 9], [4, 0], [5, 2]]}
    - run: {updated: 1, args: [--full-refresh], full: asked for}
    - sql: update s set v = 7 where id = 5;
      run: {updated: 1}
      rows: {select * from t order by id: [[1, 9], [4, 4], [5, 7]]}

the-periodic-comparison-repairs-the-target:
  setup: *plain
  sync: *mirror
  routes: &usual [run, script, saved]
  steps:
    - *first
    - sql: |
        update t set v = 0 where id = 1;
        delete from t where id = 2;
        insert into t values (9, 9);
        update rowsync_state set refreshed_at = '2020-01-01';
      run: {inserted: 1, updated: 1, deleted: 1, full: more than 1day old}
      rows: {select * from t order by id: [[1, 1], [2, 2], [3, 3], [4, 4]]}

a-truncate-is-seen:
  engines: &servers [mysql, oceanbase, mariadb, postgres]
  setup: *plain
  sync: *mirror
  routes: &both [run, script]
  steps:
    - *first
    - sql: |
        truncate table s;
        insert into s values (2, 2), (3, 3), (4, 4), (5, 5);
      run: {inserted: 1, deleted: 1, full: truncated}
      rows: {select id from t order by id: [[2], [3], [4], [5]]}
    - sql: truncate table s;
      run: {exit: 3, says: source is empty}

a-truncate-by-a-hook-is-seen-inside-the-run:
  engines: *servers
  setup: *plain
  spec:
    pre_sql: [truncate table s, "insert into s values (2, 2), (3, 3), (5, 5)"]
    syncs: [{source: s, target: t, mode: mirror, capture: true}]
  routes: *both
  steps:
    - {install: true, run: {inserted: 3, full: first run, plan: false}}
    - sql: insert into t values (7, 7);
      run: {deleted: 1, full: truncated, plan: false}
      rows: {select id from t order by id: [[2], [3], [5]]}

a-dropped-partition-is-seen:
  engines: [mysql, oceanbase, mariadb]
  setup: |
    create table s (id int not null primary key) partition by range (id) (partition a values less than (2), partition b values less than (3), partition c values less than (9));
    create table t (id int not null primary key);
    insert into s values (1), (2), (3), (4);
  sync: *mirror
  routes: *both
  steps:
    - *first
    - sql: alter table s drop partition a;
      run: {deleted: 1, full: truncated}
    - sql: alter table s truncate partition b;
      run: {deleted: 1, full: truncated}
      rows: {select id from t order by id: [[3], [4]]}

partitions-are-followed:
  engines: [postgres]
  setup: |
    create table s (id int primary key) partition by range (id);
    create table a partition of s for values from (0) to (2);
    create table b partition of s for values from (2) to (9);
    create table c (id int primary key);
    create table t (id int primary key);
    insert into s values (1), (2), (3), (4);
    insert into c values (10);
  sync: *mirror
  routes: *both
  steps:
    - *first
    - sql: |
        update s set id = 0 where id = 4;
        insert into b values (5);
      run: {inserted: 2, deleted: 1}
    - sql: alter table s attach partition c for values from (10) to (20);
      run: {inserted: 1, full: swapped}
    - sql: truncate a;
      run: {deleted: 2, full: truncated}
    - sql: |
        alter table c disable trigger user;
        insert into c values (11);
      run: {inserted: 1, full: trigger is missing}
    - sql: |
        alter table c enable trigger user;
        set session_replication_role = replica;
      install: true
      run: {full: first run|altered}
    - sql: insert into s values (12);
      run: {inserted: 1}
      rows: {select id from t order by id: [[2], [3], [5], [10], [11], [12]]}

a-swapped-table-has-no-triggers:
  setup: *plain
  sync: *mirror
  routes: *both
  steps:
    - *first
    - sql: |
        create table fresh (id int not null primary key, v int);
        insert into fresh values (1, 1), (2, 2), (3, 9);
        alter table s rename to stale;
        alter table fresh rename to s;
      run: {updated: 1, deleted: 1, full: trigger is missing}
    - sql: update s set v = 8 where id = 1;
      install: true
      run: {updated: 1, full: first run|altered}
    - sql: update s set v = 7 where id = 2;
      run: {updated: 1}
      rows: {select v from t order by id: [[8], [7], [9]]}

an-emptied-target-is-filled:
  setup: *plain
  sync: *mirror
  routes: *both
  steps:
    - *first
    - sql: delete from t;
      run: {inserted: 4, full: target is empty}

without-triggers-every-row-is-compared:
  setup: *plain
  sync: *mirror
  routes: [run, saved]
  steps:
    - run: {inserted: 4, full: not installed}
    - sql: delete from s where id = 1;
      run: {deleted: 1, full: not installed}

another-variable-is-another-mapping:
  setup: *plain
  spec:
    vars: {least: 3}
    syncs: [{source: {table: s, where: "v >= :least"}, target: {table: t, where: "true"}, mode: mirror, capture: true}]
  routes: *both
  steps:
    - {install: true, run: {inserted: 2, full: first run}}
    - sql: update s set v = 5 - v where id in (1, 4);
      run: {inserted: 1, deleted: 1}
    - run: {inserted: 1, args: [--var, least=2], full: variables have changed}
    - run: {deleted: 1, full: variables have changed}
      rows: {select id from t order by id: [[1], [3]]}

cascades-of-the-source-are-noted:
  setup: |
    create table g (id int not null primary key);
    create table p (id int not null primary key, g int, foreign key (g) references g (id) on delete cascade);
    create table owner (id int not null primary key);
    create table s (id int not null primary key, p int, owner int, foreign key (p) references p (id) on delete cascade, foreign key (owner) references owner (id) on delete set null);
    create table t (id int not null primary key, p int, owner int);
    insert into g values (1), (2);
    insert into p values (1, 1), (2, 2), (3, 2);
    insert into owner values (1), (2);
    insert into s values (1, 1, 1), (2, 2, 1), (3, 3, 1), (4, 3, 2);
  sync: *mirror
  routes: [run, script, offline]
  steps:
    - *first
    - sql: |
        delete from g where id = 1;
        delete from p where id = 2;
        delete from owner where id = 1;
      run: {updated: 1, deleted: 2}
      rows: {select * from t order by id: [[3, 3, null], [4, 3, 2]]}

a-cascade-that-changes-keys-or-goes-round:
  setup: |
    create table p (id int not null primary key);
    create table s (p int not null, n int not null unique, above int, primary key (p, n), foreign key (p) references p (id) on update cascade);
    create table tree (id int not null primary key, above int, foreign key (above) references tree (id) on delete cascade);
    create table t (p int not null, n int not null, above int, primary key (p, n));
    create table copy (id int not null primary key, above int);
    insert into p values (1), (2);
    insert into s values (1, 1, null), (2, 2, null);
    insert into tree values (1, null), (5, null);
    insert into tree values (2, 1);
    insert into tree values (3, 2);
    insert into tree values (4, 3);
  spec:
    defaults: *mirror
    syncs: [{source: s, target: t}, {source: tree, target: copy}]
  routes: *both
  steps:
    - {install: true, run: {inserted: 7, full: first run}}
    - sql: update p set id = 9 where id = 1;
      run: {inserted: 1, deleted: 1, full: ""}
    - sql: delete from tree where id = 1;
      run: {deleted: 4, full: ""}
      rows: {select p from t order by p: [[2], [9]], select id from copy: [[5]]}
    - sql: insert into tree values (6, 5);
      run: {inserted: 1}

a-self-reference-that-is-set-null:
  setup: |
    create table s (id int not null primary key, boss int, foreign key (boss) references s (id) on delete set null);
    create table t (id int not null primary key, boss int);
    insert into s values (1, null);
    insert into s values (2, 1), (3, 1), (4, null);
  sync: *mirror
  routes: [run]
  steps:
    - *first
    - sql: delete from s where id = 1;
      run: {updated: 2, deleted: 1}

a-new-cascade-is-noticed:
  engines: [mysql, mariadb]
  setup: |
    create table g (id int not null primary key);
    create table p (id int not null primary key, g int);
    create table s (id int not null primary key, p int, foreign key (p) references p (id) on delete cascade);
    create table t (id int not null primary key, p int);
    insert into g values (1), (2);
    insert into p values (1, 1), (2, 2);
    insert into s values (1, 1), (2, 2), (3, 2), (4, 2);
  sync: *mirror
  routes: *both
  steps:
    - *first
    - sql: |
        alter table p add foreign key (g) references g (id) on delete cascade;
        delete from g where id = 1;
      run: {deleted: 1, full: capture install}

a-replace-displaces-another-key:
  engines: [mysql, oceanbase, mariadb, sqlite]
  setup: |
    create table s (id int not null primary key, code varchar(9) unique);
    create table t (id int not null primary key, code varchar(9));
    insert into s values (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd');
  sync: *mirror
  routes: *both
  steps:
    - *first
    - sql: replace into s values (5, 'a'), (2, 'c');
      run: {inserted: 1, updated: 1, deleted: 2}
      rows: {select * from t order by id: [[2, c], [4, d], [5, a]]}

a-replace-by-an-expression-cannot-be-noted:
  engines: [sqlite]
  setup: |
    create table s (id int primary key, code text);
    create unique index s_code on s (lower(code));
    create table t (id int primary key, code text);
    insert into s values (1, 'a'), (2, 'b');
  sync: *mirror
  routes: *both
  steps:
    - {install: true, run: {inserted: 2, full: REPLACE}}
    - sql: replace into s values (3, 'A');
      run: {inserted: 1, deleted: 1, full: REPLACE}

a-replace-by-the-row-id-or-by-a-default:
  engines: [sqlite]
  setup: |
    create table s (id text primary key, n int not null default 1 unique);
    create table t (id text primary key, n int);
    insert into s values ('a', 5), ('b', 1), ('c', 3), ('d', 4);
  sync: *mirror
  routes: *both
  steps:
    - *first
    - sql: replace into s (rowid, id, n) values (1, 'x', 9);
      run: {inserted: 1, deleted: 1}
    - sql: replace into s values ('y', null);
      run: {inserted: 1, deleted: 1}
    - sql: create trigger quiet after update on s begin select raise(ignore); end;
      run: {full: RAISE}
    - sql: update s set n = 7 where id = 'c';
      run: {updated: 1, full: RAISE}

a-table-without-row-ids:
  engines: [sqlite]
  setup: |
    create table s (id text primary key, v int) without rowid;
    create table t (id text primary key, v int);
    insert into s values ('a', 1), ('b', 2), ('c', 3), ('d', 4);
  sync: *mirror
  routes: [run]
  steps:
    - *first
    - sql: replace into s values ('a', 9);
      run: {updated: 1}

a-column-that-is-made-anew:
  engines: [mysql, postgres]
  modern: true
  setup: *plain
  sync: *mirror
  routes: [run]
  steps:
    - *first
    - sql: alter table s drop column v, add column v int default 9;
      run: {updated: 4, full: altered}
    - sql: alter table t drop column v, add column v int;
      run: {updated: 4, full: altered}

a-virtual-column-reads-the-clock:
  engines: [mariadb]
  setup: |
    create table s (id int primary key, d date, v int as (d < curdate()) virtual);
    create table t (id int primary key, d date, v int);
    insert into s (id, d) values (1, '2020-01-01');
  sync: *mirror
  routes: [run]
  steps: [{install: true, run: {inserted: 1, full: virtual column}}]

another-time-zone-gives-other-values:
  engines: [postgres]
  setup: |
    create table s (id int primary key, at timestamptz);
    create table t (id int primary key, at timestamp);
    insert into s values (1, '2020-01-01 00:00+00');
  sync: *mirror
  routes: [script]
  steps:
    - {install: true, run: {plan: false}}
    - sql: alter database {db} set timezone = 'Asia/Tokyo';
      run: {plan: false}
      rows: {select at from t: [["2020-01-01 09:00:00"]]}

a-rejected-row-is-tried-again:
  setup: |
    create table parent (id int not null primary key);
    create table s (id int not null primary key, p int);
    create table t (id int not null primary key, p int, foreign key (p) references parent (id));
    insert into parent values (1);
    insert into s values (1, 1), (2, 1), (3, 1), (4, 2);
  sync: {mode: mirror, capture: true, reject: {into: rejects, max: 50%}}
  routes: *usual
  steps:
    - {install: true, run: {inserted: 3, rejected: 1, full: first run}}
    - sql: update s set p = 3 where id = 1;
      run: {rejected: 2}
    - sql: insert into parent values (2), (3);
      run: {inserted: 1, updated: 1}

a-kept-delete-is-tried-again:
  setup: |
    create table s (id int not null primary key, v int);
    create table t (id int not null primary key, v int);
    create table child (t int, foreign key (t) references t (id));
    insert into s values (1, 1), (2, 2), (3, 3), (4, 4);
  sync: {mode: mirror, capture: true, on_referenced: keep}
  routes: *both
  steps:
    - *first
    - sql: |
        insert into child values (1);
        delete from s where id < 3;
      run: {deleted: 1, skipped: 1}
    - sql: delete from child;
      run: {deleted: 1}

what-is-undone-is-found-again:
  setup: *plain
  sync: {mode: mirror, capture: true, backup: true}
  routes: *both
  steps:
    - *first
    - sql: update s set v = 9 where id = 1;
      run: {updated: 1}
    - undo: {updated: 1}
    - run: {updated: 1, full: undone}

a-text-key-that-is-not-the-primary-one:
  setup: |
    create table s (n int not null primary key, `the code` varchar(9), v int);
    create table t (code varchar(20), v int, unique (code));
    insert into s values (1, 'a', 1), (2, 'b', 2), (3, null, 3), (4, 'd', 4);
  sync: {mode: mirror, capture: true, key: code, columns: [v], map: {code: "`the code`"}}
  engines: [mysql, mariadb, sqlite]
  routes: *both
  steps:
    - *first
    - sql: |
        update s set `the code` = 'x' where n = 1;
        update s set v = 9 where n = 3;
      run: {inserted: 1, updated: 1, deleted: 1}
    - sql: insert into s values (5, 'b', 5);
      run: {exit: 3, says: duplicate key}
    - sql: delete from s where n in (2, 3);
      run: {updated: 1, deleted: 1}
      rows: {select * from t order by code: [[b, 5], [d, 4], [x, 1]]}

a-chain-of-captures:
  setup: |
    create table s (id int not null primary key, v int);
    create table t (id int not null primary key, v int);
    create table u (id int not null primary key, v int);
    insert into s values (1, 1), (2, 2);
  spec:
    defaults: *mirror
    syncs: [{source: s, target: t}, {source: t, target: u}]
  routes: *both
  steps:
    - {install: true, run: {inserted: 4, full: first run, plan: false}}
    - sql: update s set id = 3 where id = 1;
      run: {inserted: 2, deleted: 2, plan: false}
      rows: {select id from u order by id: [[2], [3]]}

batches-take-noted-keys:
  setup: *plain
  sync: {mode: mirror, capture: true, commit_every: 1}
  routes: [run]
  steps:
    - *first
    - sql: update s set id = id + 10 where id < 3;
      run: {inserted: 2, deleted: 2}

a-query-is-refused:
  setup: *plain
  sync: {mode: mirror, capture: true, source: {query: select * from s}}
  engines: &one [mysql]
  routes: [run]
  steps: [run: {exit: 2, says: a query has no triggers}]

a-lookup-is-refused:
  setup: *plain
  sync: {mode: mirror, capture: true, map: {v: (select max(v) from s as other)}}
  engines: *one
  routes: [run]
  steps: [run: {exit: 2, says: the value of `v` reads another table}]

a-computed-key-is-refused:
  setup: *plain
  sync: {mode: upsert, capture: true, map: {id: id + 1}}
  engines: *one
  routes: [run]
  steps: [run: {exit: 2, says: the key column `id` is computed}]

a-key-of-another-collation-is-refused:
  setup: |
    create table s (id varchar(9) collate utf8mb4_general_ci primary key);
    create table t (id varchar(9) collate utf8mb4_bin primary key);
  sync: *mirror
  engines: *one
  routes: [run]
  steps: [run: {exit: 2, says: utf8mb4_general_ci in the source}]

a-second-writer-is-refused:
  setup: *plain
  spec:
    syncs: [{source: s, target: t, mode: upsert, capture: true}, {source: s, target: t, mode: upsert, map: {v: "0"}}]
  engines: *one
  routes: [run]
  steps: [run: {exit: 2, says: two syncs write}]
