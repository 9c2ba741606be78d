rows-outside-the-scope-or-with-null-in-it-are-kept:
  setup: |
    create table s (id int primary key, tenant int, v int);
    create table t (id int primary key, tenant int, v int);
    insert into s values (1, 7, 1), (2, 8, 1), (6, 7, 1);
    insert into t values (1, 7, 0), (2, 8, 0), (3, 7, 0), (4, null, 0), (5, 8, 0);
  spec:
    vars: {tenant: 7}
    syncs:
      - {source: {table: s, where: "tenant = :tenant or tenant < 0"}, target: {table: t, where: "tenant = :tenant or tenant < 0"}, mode: mirror}
  steps:
    - run: {inserted: 1, updated: 1, deleted: 1}
      rows:
        select id, v from t order by id: [[1, 1], [2, 0], [4, 0], [5, 0], [6, 1]]
    - run: {args: [--var, tenant=8], updated: 1, deleted: 1}

a-row-may-not-enter-leave-or-bypass-the-scope:
  setup: |
    create table s (id int primary key, tenant int);
    create table t (id int primary key, tenant int);
    insert into s values (1, 7), (3, 8);
    insert into t values (1, 7), (2, 8);
  sync: {target: {table: t, where: tenant = 7}, mode: upsert}
  steps:
    - run: {exit: 3, says: where}
    - sql: update s set tenant = null where id = 3;
      run: {exit: 3, says: where}
    - sql: update s set id = 2, tenant = 7 where id = 3;
      run: {exit: 3, says: where}
    - sql: |
        delete from s where id = 2;
        update s set tenant = 8;
      run: {exit: 3, says: where}

two-feeds-share-a-target-through-a-mapped-constant:
  setup: |
    create table web (id int primary key, total int);
    create table till (id int primary key, total int);
    create table t (channel varchar(8), id int, total int, primary key (channel, id));
    insert into web values (1, 10);
    insert into till values (1, 20), (2, 30);
    insert into t values ('web', 2, 0), ('till', 2, 0), ('phone', 1, 5);
  spec:
    defaults: {mode: mirror}
    syncs:
      - {name: web, source: web, target: {table: t, where: "channel = 'web'"}, map: {channel: "'web'"}}
      - {name: till, source: till, target: {table: t, where: "channel = 'till'"}, map: {channel: "'till'"}}
  steps:
    - run: {inserted: 2, updated: 1, deleted: 1}
      rows: {select * from t order by total: [[phone, 1, 5], [web, 1, 10], [till, 1, 20], [till, 2, 30]]}

a-scope-on-a-column-that-is-not-copied-uses-its-default:
  setup: |
    create table s (id int primary key, v int);
    create table t (id int primary key, v int, by_hand int not null default 0);
    insert into s values (1, 1), (4, 4);
    insert into t values (1, 0, 0), (2, 0, 1), (3, 0, 0);
  sync: {target: {table: t, where: by_hand = 0}, mode: mirror}
  steps:
    - run: {inserted: 1, updated: 1, deleted: 1}
      rows: {select * from t order by id: [[1, 1, 0], [2, 0, 1], [4, 4, 0]]}

a-query-with-a-variable-needs-a-scope-to-delete:
  routes: [run, script]
  setup: |
    create table s (id int primary key);
    create table t (id int primary key);
  spec:
    vars: {least: 5}
    syncs: [{source: {query: "select id from s where id > :least"}, target: t, mode: reload}]
  steps:
    - run: {exit: 2, says: where}

a-scope-of-true-owns-the-whole-table:
  setup: |
    create table s (id int primary key, listed int);
    create table t (id int primary key);
    insert into s values (1, 1), (2, 0);
    insert into t values (1), (2);
  sync: {source: {table: s, where: listed = 1}, target: {table: t, where: "true"}, mode: mirror}
  steps:
    - run: {deleted: 1}
    - sql: update s set listed = 0;
      run: {exit: 3, says: empty}
