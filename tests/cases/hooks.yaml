hooks-run-in-order-around-the-sync:
  setup: |
    create table s (id int primary key);
    create table t (id int primary key);
    create table trail (step int, label varchar(9), seen int);
    insert into s values (1);
  spec:
    vars: {label: "a;b"}
    pre_sql: insert into trail select 1, :label, count(*) from t
    post_sql: insert into trail select 4, :label, count(*) from trail
    syncs:
      - source: s
        target: t
        mode: mirror
        pre_sql: ["insert into s values (2)", "insert into trail select 2, :label, count(*) from trail"]
        post_sql: insert into trail select 3, :label, count(*) from t
  steps:
    - run: {inserted: 2, plan: false, repeat: false}
      rows: {select * from trail order by step: [[1, a;b, 0], [2, a;b, 1], [3, a;b, 2], [4, a;b, 3]]}

a-syncs-hooks-roll-back-with-it:
  setup: &once |
    create table s (id int primary key);
    create table t (id int primary key);
    create table once (id int primary key);
    insert into s values (1);
    insert into once values (1);
  sync: {mode: upsert, pre_sql: insert into once values (2), post_sql: insert into once values (1)}
  steps:
    - run: {exit: 1}

a-failed-pre-sql-stops-the-run:
  setup: *once
  spec:
    pre_sql: insert into once values (1)
    post_sql: insert into once values (3)
    syncs: [{source: s, target: t, mode: upsert}]
  steps:
    - run: {exit: 1}

a-failed-post-sql-leaves-the-commit-standing:
  setup: *once
  routes: [run, staged]
  spec:
    post_sql: insert into once values (1)
    syncs: [{source: s, target: t, mode: upsert}]
  steps:
    - run: {exit: 6, says: post_sql}
      rows: {select id from t: [[1]]}

post-sql-does-not-clear-the-source-after-a-refusal:
  setup: |
    create table s (id int);
    create table t (id int primary key);
    insert into s values (1), (1);
  spec:
    post_sql: delete from s
    syncs: [{source: s, target: t, mode: upsert}]
  steps:
    - run: {exit: 3, says: duplicate}

a-syncs-hook-cannot-be-ddl:
  routes: [run, script]
  setup: *once
  sync: {mode: upsert, pre_sql: drop table once}
  steps:
    - run: {exit: 2, says: pre_sql}

a-sync-sees-what-the-one-before-it-wrote:
  setup: |
    create table s (id int primary key, v int);
    create table middle (id int primary key, v int);
    create table t (id int primary key, v int);
    insert into s values (1, 5), (2, 6);
    insert into t values (1, 0), (3, 0);
  spec:
    defaults: {mode: append}
    syncs: [{source: s, target: middle}, {source: middle, target: t, mode: mirror}]
  steps:
    - run: {inserted: 3, updated: 1, deleted: 1, plan: false}
      rows: {select * from t order by id: [[1, 5], [2, 6]]}

a-hook-that-clears-the-target-waits-for-the-transaction:
  engines: [mysql, oceanbase, mariadb, postgres]
  setup: &twice |
    create table s (id int);
    create table t (id int primary key);
    insert into s values (1), (1);
    insert into t values (1), (2);
  spec: {pre_sql: [truncate table t, insert into t values (9)], syncs: [{source: s, target: t, mode: upsert}]}
  steps:
    - run: {exit: 3, says: duplicate, plan: false}
    - sql: |
        delete from s;
        insert into s values (2);
      run: {inserted: 1, plan: false, repeat: false}
      rows: {select id from t order by id: [[2], [9]]}

so-does-a-delete:
  setup: *twice
  spec: {pre_sql: delete from t where id > 0, syncs: [{source: s, target: t, mode: upsert}]}
  steps:
    - run: {exit: 3, says: duplicate, plan: false}

a-hook-may-not-drop-the-target:
  setup: *twice
  spec: {pre_sql: [drop table if exists t, create table t (id int primary key)], syncs: [{source: s, target: t, mode: upsert}]}
  steps:
    - run: {exit: 2, says: drops the target}
