a-missing-target-is-created-with-its-key-and-tracking:
  setup: |
    create table s (code varchar(8) not null, price decimal(8,2), listed date, internal int);
    insert into s values ('a', 1.25, '2020-05-05', 0), ('b', null, null, 0);
  sync: {mode: mirror, create: true, key: code, exclude: internal, track: {change_type: what, deleted_flag: gone}}
  steps:
    - run: {inserted: 2}
    - sql: delete from s where code = 'b';
      run: {deleted: 1}
      rows:
        select code, price, listed, what, gone from t order by code: [[a, 1.25, '2020-05-05', Added, 0], [b, null, null, Removed, 1]]

a-created-history-table-holds-several-versions:
  setup: |
    create table s (id int primary key, v int);
    insert into s values (1, 1);
  sync: {mode: history, create: true, key: id, track: {valid_from: opened, valid_to: closed, is_current: latest}}
  steps:
    - run: {inserted: 1}
    - sql: update s set v = 2;
      run: {updated: 1}
    - sql: update s set v = 3;
      run: {updated: 1}
      rows:
        select v, latest from t order by v: [[1, false], [2, false], [3, true]]

a-target-is-created-from-a-query:
  routes: [run, staged, script]
  setup: |
    create table s (shop int not null, amount int);
    insert into s values (1, 2), (1, 3), (2, 4);
  sync: {source: {query: "select shop, sum(amount) as total from s group by shop"}, mode: mirror, create: true, key: shop}
  steps:
    - run: {inserted: 2}
      rows: {select * from t order by shop: [[1, 5], [2, 4]]}

a-source-column-that-the-target-lacks-is-an-error:
  routes: [run, script, offline]
  setup: &wider |
    create table s (id int primary key, colour varchar(9) not null);
    create table t (id int primary key);
    insert into s values (1, 'teal'), (2, 'plum');
    insert into t values (1);
  sync: {mode: upsert}
  steps:
    - run: {exit: 2, says: colour}

new-columns-may-be-ignored:
  routes: [run, script, offline]
  setup: *wider
  sync: {mode: upsert, new_columns: ignore}
  steps:
    - run: {inserted: 1}
      rows: {select * from t order by id: [[1], [2]]}

new-columns-may-be-added-to-a-filled-target:
  routes: [run, staged]
  setup: *wider
  sync: {mode: upsert, new_columns: add}
  steps:
    - run: {inserted: 1, updated: 1}
      rows: {select * from t order by id: [[1, teal], [2, plum]]}

a-script-adds-a-column-only-once:
  engines: [mariadb, postgres]
  routes: [script, statements, offline]
  setup: *wider
  sync: {mode: upsert, new_columns: add}
  steps:
    - run: {inserted: 1, updated: 1}
      rows: {select * from t order by id: [[1, teal], [2, plum]]}

an-added-column-is-filled-below-the-watermark:
  routes: [run, staged]
  setup: |
    create table s (id int primary key, rev int);
    insert into s values (1, 1), (2, 2);
  sync: {mode: upsert, create: true, new_columns: add, watermark: {column: rev, lookback: 0}}
  steps:
    - run: {inserted: 2}
    - sql: alter table s add column size int default 3;
      run: {updated: 2}
      rows: {select size from t: [[3], [3]]}
