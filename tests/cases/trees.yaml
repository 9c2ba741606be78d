# Tables that reference themselves.

a-chain-of-1200-loads-against-its-key-order-and-leaves:
  setup: |
    create table digit (d int);
    insert into digit values (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
    create table s (id int primary key, up int);
    create table t (id int primary key, up int, foreign key (up) references t (id));
    insert into s select n, nullif(n + 1, 1201) from (select 1 + a.d + b.d * 10 + c.d * 100 + e.d * 1000 as n from digit a, digit b, digit c, digit e) x where n <= 1200;
  sync: {mode: mirror, max_deletes: 1200}
  steps:
    - run: {inserted: 1200}
      rows: {select count(*) from t where up = id + 1: [[1199]]}
    - sql: delete from s where id < 1200;
      run: {deleted: 1199}

a-required-link-loads-30-deep-from-a-root-that-is-its-own-parent:
  setup: |
    create table digit (d int);
    insert into digit values (0), (1), (2), (3), (4), (5);
    create table s (id int primary key, up int);
    create table t (id int primary key, up int not null, foreign key (up) references t (id));
    insert into s select 1 + a.d + b.d * 6, 2 + a.d + b.d * 6 from digit a, digit b where b.d < 5;
    update s set up = 30 where id = 30;
  sync: {mode: mirror}
  steps:
    - run: {inserted: 30}
    - sql: |
        delete from s where id between 2 and 29;
        insert into s values (40, 41), (41, 30);
        update s set up = 40 where id = 1;
      run: {inserted: 2, updated: 1, deleted: 28}
      rows: {select * from t order by id: [[1, 40], [30, 30], [40, 41], [41, 30]]}

a-declared-cascade-30-deep-does-not-hit-the-servers-limit:
  setup: |
    create table digit (d int);
    insert into digit values (0), (1), (2), (3), (4), (5);
    create table s (id int primary key, up int);
    create table t (id int primary key, up int, foreign key (up) references t (id) on delete cascade);
    insert into t select n, nullif(n - 1, 0) from (select 1 + a.d + b.d * 6 as n from digit a, digit b where b.d < 5) x order by n;
    insert into s values (30, null);
  sync: {mode: mirror}
  steps:
    - run: {updated: 1, deleted: 29}
      rows: {select * from t: [[30, null]]}

rows-in-a-ring-arrive-and-leave-together:
  setup: |
    create table s (id int primary key, partner int);
    create table t (id int primary key, partner int unique, foreign key (partner) references t (id));
    insert into s values (1, 2), (2, 3), (3, 1), (4, 4), (5, null);
  sync: {mode: mirror}
  steps:
    - run: {inserted: 5}
      rows: {select partner from t order by id: [[2], [3], [1], [4], [null]]}
    - sql: delete from s where id < 5;
      run: {deleted: 4}

a-root-and-its-leaf-trade-places-under-a-composite-key:
  setup: |
    create table s (site int, id int, up int, primary key (site, id));
    create table t (site int, id int, up int, primary key (site, id), foreign key (site, up) references t (site, id));
    insert into t values (1, 1, null), (1, 2, 1), (2, 1, null), (2, 2, 1);
    insert into s values (1, 1, 3), (1, 2, null), (1, 3, 4), (1, 4, 2), (2, 3, null);
  # OceanBase does not take this foreign key.
  engines: [mysql, mariadb, postgres, sqlite]
  sync: {mode: mirror}
  steps:
    - run: {inserted: 3, updated: 2, deleted: 2}
      rows: {select * from t order by site + id * 10: [[1, 1, 3], [1, 2, null], [1, 3, 4], [2, 3, null], [1, 4, 2]]}

keep-holds-every-ancestor-of-a-held-row:
  setup: &folders |
    create table s (id int primary key, up int);
    create table t (id int primary key, up int, foreign key (up) references t (id));
    create table page (id int primary key, t_id int, foreign key (t_id) references t (id));
    insert into t values (1, null), (2, 1), (3, 2), (4, 3), (5, 4), (6, 2);
    insert into page values (40, 4);
    insert into s values (1, null);
  sync: {mode: mirror, on_referenced: keep}
  steps:
    - run: {deleted: 2, skipped: 3}
      rows: {select * from t order by id: [[1, null], [2, 1], [3, 2], [4, 3]]}

a-delete-op-cascades-down-its-own-table:
  setup: *folders
  sync: {source: {query: "select 3 as id, 2 as up, 'D' as op"}, mode: changes, op: {column: op}, on_referenced: cascade}
  steps:
    - run: {deleted: 1, cascaded: 3}
      rows: {select id from t order by id: [[1], [2], [6]], select count(*) from page: [[0]]}

a-row-that-stays-under-a-parent-that-leaves-is-refused:
  setup: *folders
  sync: {mode: mirror}
  steps:
    - sql: |
        delete from page;
        insert into s values (3, 2);
      run: {exit: 3, says: '\bt\b|\bup\b'}

the-descendants-of-an-orphan-are-rejected-with-it:
  setup: |
    create table s (id int primary key, up int);
    create table t (id int primary key, up int, foreign key (up) references t (id));
    insert into s values (1, 2), (2, null), (3, 4), (4, 5), (5, 99);
  sync: {mode: upsert, reject: {into: rejects, max: 3}}
  steps:
    - run: {inserted: 2, rejected: 3}
      rows: {select id from t order by id: [[1], [2]]}
    - sql: insert into s values (99, 1);
      run: {inserted: 4}

a-new-node-takes-the-name-and-children-of-an-old-one:
  setup: |
    create table s (id int primary key, up int, name varchar(10));
    create table t (id int primary key, up int, name varchar(10) not null unique, foreign key (up) references t (id));
    insert into t values (1, null, 'trunk'), (2, 1, 'twig');
    insert into s values (2, 3, 'twig'), (3, null, 'trunk');
  sync: {mode: mirror}
  steps:
    - run: {inserted: 1, updated: 1, deleted: 1}
      rows: {select * from t order by id: [[2, 3, twig], [3, null, trunk]]}

a-declared-cascade-may-not-take-a-row-that-the-source-has:
  setup: |
    create table s (id int primary key, up int);
    create table t (id int primary key, up int, foreign key (up) references t (id) on delete cascade);
    insert into t values (1, null), (2, 1), (3, 2);
    insert into s values (1, null), (3, 2);
  sync: {mode: mirror}
  steps:
    - run: {exit: 3, says: '\bt\b|\bup\b'}

two-links-to-the-same-table-are-both-honoured:
  setup: |
    create table s (id int primary key, dam int, sire int);
    create table t (id int primary key, dam int, sire int, foreign key (dam) references t (id), foreign key (sire) references t (id));
    insert into s values (1, 2, 3), (2, 5, 4), (3, 2, 4), (4, null, null), (5, null, 4), (6, null, null);
  sync: {mode: mirror}
  steps:
    - run: {inserted: 6}
    - sql: delete from s where id < 6;
      run: {deleted: 5}

a-required-chain-leaves-with-its-root:
  setup: |
    create table s (id int primary key, up int);
    create table t (id int primary key, up int not null, foreign key (up) references t (id));
    insert into s values (1, 1), (5, 5), (3, 5), (7, 3);
  sync: {mode: mirror}
  steps:
    - run: {inserted: 4}
    - sql: delete from s where id > 1;
      run: {deleted: 3}

batches-load-a-tree-from-the-top:
  setup: |
    create table s (id int primary key, up int);
    create table t (id int primary key, up int, foreign key (up) references t (id));
    insert into t values (7, null), (8, 7), (9, 8);
    insert into s values (1, 2), (2, 3), (3, 4), (4, 5), (5, null);
  routes: [run, staged]
  sync: {mode: mirror, commit_every: 2}
  steps:
    - run: {inserted: 5, deleted: 3}
      rows: {select up from t order by id: [[2], [3], [4], [5], [null]]}

append-links-new-rows-and-leaves-old-ones:
  setup: |
    create table s (id int primary key, up int, v int);
    create table t (id int primary key, up int, v int, foreign key (up) references t (id));
    insert into t values (9, null, 0);
    insert into s values (1, 2, 1), (2, 3, 1), (3, 9, 1), (9, 1, 1);
  sync: {mode: append}
  steps:
    - run: {inserted: 3, skipped: 1}
      rows: {select up from t order by id: [[2], [3], [9], [null]]}
