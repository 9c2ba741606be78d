append-adds-new-keys-and-skips-known-ones:
  single: [mysql, oceanbase, mariadb, postgres]
  setup: |
    create table s (id int primary key, v int);
    create table t (id int primary key, v int);
    insert into s values (1, 9), (3, 3);
    insert into t values (1, 1), (2, 2);
  sync: {mode: append}
  steps:
    - run: {inserted: 1, skipped: 1}
      rows: {select * from t order by id: [[1, 1], [2, 2], [3, 3]]}

append-skips-clashes-with-the-target-and-within-the-source:
  setup: |
    create table s (id int primary key, plate varchar(8));
    create table t (id int primary key, plate varchar(8) unique);
    insert into s values (3, 'AA'), (4, null), (5, null), (6, 'BB'), (7, 'BB');
    insert into t values (1, 'AA'), (2, null);
  sync: {mode: append}
  steps:
    - run: {inserted: 3, skipped: 2}
      rows:
        select id from t where id < 6 order by id: [[1], [2], [4], [5]]
        select count(*) from t where plate = 'BB': [[1]]

append-without-a-key-adds-every-row-each-time:
  setup: |
    create table s (v int);
    create table t (v int, loaded datetime);
    insert into s values (4), (4), (null);
  sync: {mode: append, track: {created_at: loaded}}
  steps:
    - run: {inserted: 3, repeat: false}
    - run: {inserted: 3, repeat: false}
      rows:
        select count(*), count(v), count(loaded) from t: [[6, 4, 6]]

overwrite-resets-other-columns-and-evicts-clashing-rows:
  setup: |
    create table s (id int primary key, plate varchar(8), bay int);
    create table t (id int primary key, plate varchar(8) unique, bay int unique, state varchar(8) not null default 'free', note int);
    insert into s values (1, 'AA', 1), (2, 'CC', 4), (6, 'FF', null);
    insert into t values (1, 'AA', 1, 'taken', 1), (2, 'BB', 2, 'taken', 2), (3, 'CC', 3, 'taken', 3), (4, 'DD', 4, 'taken', 4), (5, 'EE', null, 'taken', 5);
  sync: {mode: overwrite}
  steps:
    - run: {inserted: 1, updated: 2, deleted: 2}
      rows:
        select * from t order by id: [[1, AA, 1, free, null], [2, CC, 4, free, null], [5, EE, null, taken, 5], [6, FF, null, free, null]]

overwrite-swaps-unique-values-without-evicting:
  setup: |
    create table s (id int primary key, bay int);
    create table t (id int primary key, bay int unique, loaded timestamp null default current_timestamp);
    insert into s values (1, 2), (2, 1);
    insert into t (id, bay) values (1, 1), (2, 2);
  sync: {mode: overwrite}
  steps:
    - run: {updated: 2}
    - sql: update t set loaded = '2015-01-01 00:00:00';
      run: {}
      rows: {select bay from t order by id: [[2], [1]]}

a-keyed-reload-writes-differences-and-restores-defaults:
  setup: |
    create table s (id int primary key, v int);
    create table t (id int primary key, v int, hits int default -1, note int);
    insert into s values (1, 1), (2, 2), (4, 4);
    insert into t values (1, 1, -1, null), (2, 2, 50, 8), (3, 3, -1, null);
  sync: {mode: reload}
  steps:
    - run: {inserted: 1, updated: 1, deleted: 1}
      rows: {select * from t order by id: [[1, 1, -1, null], [2, 2, -1, null], [4, 4, -1, null]]}

a-keyless-reload-replaces-its-scope-or-nothing:
  transactional: true
  modern: true
  setup: |
    create table s (week int, sold int);
    create table t (week int, sold int check (sold >= 0));
    insert into s values (2, 5), (2, 5), (3, 1);
    insert into t values (1, 9), (2, 5), (2, 6), (2, 7);
  sync: {source: {table: s, where: week = 2}, target: {table: t, where: week = 2}, mode: reload}
  steps:
    - run: {inserted: 2, deleted: 3, repeat: false}
      rows: {select * from t order by week: [[1, 9], [2, 5], [2, 5]]}
    - sql: insert into s values (2, -1);
      run: {exit: [1, 3]}
    - sql: delete from s where week = 2;
      run: {exit: 3, says: empty}

replace-is-explained-as-two-modes:
  engines: [sqlite]
  routes: [run]
  sync: {mode: replace}
  steps:
    - run: {exit: 2, says: "(?s)overwrite.*reload"}

compare-decides-and-all-copied-columns-follow:
  setup: |
    create table s (id int primary key, rev int, body int, secret int, spare int);
    create table t (id int primary key, rev int, body int, secret int);
    insert into s values (1, 1, 9, 9, 9), (2, 2, 9, 9, 9), (3, 1, 9, 9, 9);
    insert into t values (1, 1, 0, 0), (2, 1, 0, 0);
  sync: {mode: upsert, columns: [rev, body], compare: rev}
  steps:
    - run: {inserted: 1, updated: 1}
      rows: {select * from t order by id: [[1, 1, 0, 0], [2, 2, 9, 0], [3, 1, 9, null]]}

update-columns-leaves-the-rest-as-first-inserted:
  setup: |
    create table s (id int primary key, latest int, earliest int);
    create table t (id int primary key, latest int, earliest int);
    insert into s values (1, 5, 5), (2, 5, 5);
  sync: {mode: mirror, update_columns: latest}
  steps:
    - run: {inserted: 2}
    - sql: update s set earliest = 6, latest = 4 + id;
      run: {updated: 1}
      rows: {select * from t order by id: [[1, 5, 5], [2, 6, 5]]}

apply-with-only-delete-prunes:
  setup: |
    create table s (id int primary key, v int);
    create table t (id int primary key, v int);
    insert into s values (1, 1), (2, 9), (4, 4);
    insert into t values (1, 1), (2, 2), (3, 3);
  sync: {mode: mirror, apply: delete}
  steps:
    - run: {deleted: 1, skipped: 2}
      rows: {select * from t order by id: [[1, 1], [2, 2]]}

a-query-may-group-and-read-the-target:
  setup: |
    create table s (player int, points int);
    create table t (player int primary key, best int, games int);
    insert into s values (1, 5), (1, 8), (2, 3), (3, 1);
    insert into t values (1, 6, 1), (2, 4, 1), (4, 9, 1);
  sync:
    source:
      query: |
        select s.player, max(s.points) as top, count(*) as games
        from s left join t on t.player = s.player
        group by s.player
        having max(s.points) > coalesce(max(t.best), 0)
    mode: upsert
    map: {best: top}
  steps:
    - run: {inserted: 1, updated: 1}
      rows: {select * from t order by player: [[1, 8, 2], [2, 4, 1], [3, 1, 1], [4, 9, 1]]}

a-view-that-reads-the-target-is-read-once:
  routes: [run, script, statements, procedure, plain, saved]
  setup: |
    create table s (id int primary key, v int);
    create table t (id int primary key, v int);
    create view fresh as select s.id, s.v from s where s.v > (select max(t.v) from t);
    insert into s values (1, 5), (2, 3);
    insert into t values (1, 1);
  sync: {source: fresh, mode: upsert}
  steps:
    - run: {inserted: 1, updated: 1}
      rows: {select * from t order by id: [[1, 5], [2, 3]]}
    - run: {args: [--strategy, direct], exit: 2, says: reads the target}

a-keyless-reload-fills-a-table-with-a-primary-key:
  setup: |
    create table s (id int, v int);
    create table t (id int primary key, v int);
    insert into s values (1, 5), (2, 3);
    insert into t values (1, 1), (3, 3);
  sync: {mode: reload, key: []}
  steps:
    - run: {inserted: 2, deleted: 2, repeat: false}
      rows: {select * from t order by id: [[1, 5], [2, 3]]}

a-keyless-reload-of-a-scope-minds-the-keys-outside-it:
  setup: |
    create table s (id int, week int);
    create table t (id int primary key, week int);
    insert into s values (2, 2), (4, 2);
    insert into t values (1, 1), (2, 2), (3, 2);
  sync: {target: {table: t, where: week = 2}, mode: reload, key: []}
  steps:
    - run: {inserted: 2, deleted: 2, repeat: false}
      rows: {select * from t order by id: [[1, 1], [2, 2], [4, 2]]}
    - sql: insert into s values (1, 2);
      run: {exit: 3, says: another row keeps}
