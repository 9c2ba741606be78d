an-empty-source-may-not-empty-the-target:
  setup: |
    create table s (id int primary key);
    create table t (id int primary key);
  sync: {mode: mirror}
  steps:
    - sql: insert into t values (6);
      run: {exit: 3, says: empty}
    - run: {args: [--allow-mass-delete], deleted: 1}
      rows: {select id from t: []}

min-source-rows-counts-filtered-rows:
  setup: |
    create table s (id int primary key);
    create table t (id int primary key);
    insert into s values (-1), (1), (2);
  sync: {source: {table: s, where: id > 0}, mode: upsert, min_source_rows: 3}
  steps:
    - run: {exit: 3, says: min_source_rows}
    - sql: insert into s values (3);
      run: {inserted: 3}

min-source-rows-of-zero-accepts-an-empty-source:
  setup: |
    create table s (id int primary key);
    create table t (id int primary key);
    insert into t values (1), (2);
  sync: {mode: mirror, min_source_rows: 0}
  steps:
    - run: {deleted: 2}
      rows: {select id from t: []}

a-mass-delete-is-more-than-100-rows-and-more-than-half:
  setup: &numbers |
    create table d (n int);
    insert into d values (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
    create table s (id int primary key);
    create table t (id int primary key, gone int);
    insert into t (id) select 1 + a.n + 10 * b.n + 100 * c.n from d a, d b, d c where c.n < 3;
  sync: {mode: mirror}
  steps:
    - sql: insert into s select id from t where id <= 149;
      run: {exit: 3, says: max_deletes}
    - sql: insert into s values (150);
      run: {deleted: 150}
    - sql: delete from s where id > 49;
      run: {exit: 3, says: max_deletes}
    - sql: insert into s values (50);
      run: {deleted: 100}
      rows: {select count(*) from t: [[50]]}

a-mass-soft-delete-is-refused-until-allowed:
  setup: *numbers
  sync: {mode: mirror, track: {deleted_flag: gone}}
  steps:
    - sql: insert into s values (1);
      run: {exit: 3, says: max_deletes}
    - run: {args: [--allow-mass-delete], deleted: 299}
    - run: {}
      rows: {select count(*) from t where gone = 1: [[299]]}

a-reload-is-judged-by-its-net-loss:
  setup: *numbers
  sync: {mode: reload}
  steps:
    - sql: insert into s select id + 1000 from t where id <= 290;
      run: {inserted: 290, deleted: 300}
    - sql: delete from s where id > 1010;
      run: {exit: 3, says: max_deletes}

max-deletes-replaces-the-default-limit:
  setup: *numbers
  sync: {mode: mirror, max_deletes: 250}
  steps:
    - sql: insert into s select id from t where id < 50;
      run: {exit: 3, says: max_deletes}
    - sql: insert into s values (50);
      run: {deleted: 250}

percentages-are-of-live-rows-in-scope:
  setup: |
    create table s (id int primary key, site int, v int);
    create table t (id int primary key, site int, v int, gone int);
    insert into t values (1, 1, 0, 0), (2, 1, 0, null), (3, 1, 0, 0), (4, 1, 0, 0), (5, 1, 0, 1), (6, 1, 0, 1), (7, 1, 0, 1), (8, 1, 0, 1), (11, 2, 0, 0), (12, 2, 0, 0), (13, 2, 0, 0), (14, 2, 0, 0);
    insert into s values (1, 1, 0), (2, 1, 0);
  sync: {target: {table: t, where: site = 1}, mode: mirror, track: {deleted_flag: gone}, max_deletes: 25%, max_updates: 50%}
  steps:
    - run: {exit: 3, says: max_deletes}
    - sql: |
        insert into s values (3, 1, 0);
        update s set v = 1;
      run: {exit: 3, says: max_updates}
    - sql: update s set v = 0 where id = 3;
      run: {updated: 2, deleted: 1}

a-refusal-in-a-later-sync-undoes-the-earlier-ones:
  transactional: true
  setup: |
    create table s (id int primary key, v int);
    create table middle (id int primary key, v int);
    create table t (id int primary key, v int);
    insert into s values (1, 5);
    insert into middle values (1, 1);
    insert into t values (1, 1);
  spec:
    defaults: {mode: upsert}
    syncs: [{source: s, target: middle}, {source: middle, target: t, max_updates: 0}]
  steps:
    - run: {exit: 3, says: max_updates, plan: false}
    - run: {args: [--only, middle], updated: 1}
      rows: {select v from t: [[1]]}

the-flag-lifts-no-limit-that-the-spec-states:
  setup: |
    create table s (id int primary key);
    create table t (id int primary key);
    insert into t values (1), (2), (3);
  sync: {mode: mirror, min_source_rows: 1, max_deletes: 1}
  steps:
    - run: {args: [--allow-mass-delete], exit: 3, says: min_source_rows is 1}
    - sql: insert into s values (1);
      run: {args: [--allow-mass-delete], exit: 3, says: max_deletes \(1\)}

an-assertion-is-tested-after-the-writes-and-null-fails-it:
  setup: |
    create table s (id int primary key, amount int);
    create table t (id int primary key, amount int);
    insert into s values (1, 5), (2, -5);
  sync: {mode: mirror, assert: {The Books balance: "(select sum(amount) from t) = 0"}}
  steps:
    - run: {inserted: 2}
    - sql: update s set amount = 6 where id = 1;
      run: {exit: 3, says: The Books balance, plan: false}
    - sql: update s set amount = null;
      run: {exit: 3, says: The Books balance, plan: false}
