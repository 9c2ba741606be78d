a-soft-delete-is-stamped-once-and-a-return-is-an-insert:
  transactional: true
  single: [mysql, oceanbase, mariadb, postgres]
  setup: |
    create table s (id int primary key, v int);
    create table t (id int primary key, v int, born datetime, edited datetime, died datetime);
    insert into s values (1, 1), (2, 20), (4, 4);
    insert into t (id, v, born) values (1, 1, '2010-01-01 00:00:00'), (2, 2, '2010-01-01 00:00:00'), (3, 3, '2010-01-01 00:00:00');
  sync: {mode: mirror, track: {created_at: born, changed_at: edited, deleted_at: died}}
  steps:
    - run: {inserted: 1, updated: 1, deleted: 1}
      rows:
        select v, born = edited, died = edited from t order by id: [[1, null, null], [20, 0, null], [3, 0, 1], [4, 1, null]]
        select count(distinct edited) from t: [[1]]
    - sql: update t set died = '2011-01-01 00:00:00', edited = '2011-01-01 00:00:00' where id = 3;
      run: {}
      rows:
        select died, edited from t where id = 3: [['2011-01-01 00:00:00', '2011-01-01 00:00:00']]
    - sql: insert into s values (3, 3);
      run: {inserted: 1}
      rows:
        select born, died, edited > '2012-01-01' from t where id = 3: [['2010-01-01 00:00:00', null, 1]]

labels-and-flag-values-are-the-specs-own:
  setup: |
    create table s (id int primary key, v int);
    create table t (id int primary key, v int, what varchar(9), active char(1) not null);
    insert into s values (1, 10), (3, 3), (4, 4);
    insert into t values (1, 1, null, 'Y'), (2, 2, null, 'Y'), (3, 3, '删除', 'N');
  sync:
    mode: mirror
    track: {change_type: what, labels: {insert: 新增, update: "it's new", delete: 删除}, deleted_flag: {column: active, "yes": "N", "no": "Y"}}
  steps:
    - run: {inserted: 2, updated: 1, deleted: 1}
      rows:
        select what, active from t order by id: [["it's new", Y], [删除, N], [新增, Y], [新增, Y]]

a-boolean-flag-marks-deletes-and-null-means-live:
  setup: |
    create table s (id int primary key);
    create table t (id int primary key, gone boolean);
    insert into s values (1), (3);
    insert into t values (1, null), (2, null);
  sync: {mode: mirror, track: {deleted_flag: gone}}
  steps:
    - run: {inserted: 1, deleted: 1}
      rows: {select gone from t order by id: [[null], [true], [false]]}

a-change-type-alone-does-not-say-how-to-delete:
  routes: [run, script]
  setup: |
    create table s (id int primary key);
    create table t (id int primary key, what varchar(9));
  sync: {mode: mirror, track: {change_type: what}}
  steps:
    - run: {exit: 2, says: deletes}

apply-without-insert-does-not-revive:
  setup: |
    create table s (id int primary key, v int);
    create table t (id int primary key, v int, gone int);
    insert into s values (1, 9), (2, 9), (5, 9);
    insert into t values (1, 1, 0), (2, 2, 1), (3, 3, 0), (4, 4, 1);
  sync: {mode: mirror, apply: [update, delete], track: {deleted_flag: gone}}
  steps:
    - run: {updated: 1, deleted: 1, skipped: 2}
      rows: {select * from t order by id: [[1, 9, 0], [2, 2, 1], [3, 3, 1], [4, 4, 1]]}

apply-with-only-insert-revives-and-leaves-live-rows:
  setup: |
    create table s (id int primary key, v int);
    create table t (id int primary key, v int, gone int);
    insert into s values (1, 9), (2, 9);
    insert into t values (1, 1, 0), (2, 2, 1), (3, 3, 0), (4, 4, 1);
  sync: {mode: mirror, apply: insert, track: {deleted_flag: gone}}
  steps:
    - run: {inserted: 1, skipped: 2}
      rows: {select * from t order by id: [[1, 1, 0], [2, 9, 0], [3, 3, 0], [4, 4, 1]]}

a-revived-row-is-an-insert-for-update-columns:
  setup: |
    create table s (id int primary key, price int, opening int);
    create table t (id int primary key, price int, opening int, gone int);
    insert into s values (1, 8, 8), (2, 8, 8);
    insert into t values (1, 1, 1, 0), (2, 2, 2, 1);
  sync: {mode: mirror, update_columns: price, track: {deleted_flag: gone}}
  steps:
    - run: {inserted: 1, updated: 1}
      rows: {select * from t order by id: [[1, 8, 1, 0], [2, 8, 8, 0]]}

a-change-type-with-hard-deletes-only-labels:
  setup: |
    create table s (id int primary key, v int);
    create table t (id int primary key, v int, what varchar(9));
    insert into s values (1, 2), (3, 3);
    insert into t values (1, 1, null), (2, 2, null);
  sync: {mode: mirror, deletes: hard, track: {change_type: what}}
  steps:
    - run: {inserted: 1, updated: 1, deleted: 1}
      rows: {select * from t order by id: [[1, 2, Changed], [3, 3, Added]]}
