every-default-op-value-is-understood:
  setup: |
    create table s (op varchar(12), id int primary key, v int);
    create table t (id int primary key, v int not null);
    insert into t values (1, 0), (2, 0), (3, 0), (4, 0), (5, 0), (6, 0), (7, 0), (8, 0), (9, 0);
    insert into s values ('Added', 11, 1), ('new', 12, 1), ('I', 1, 1), ('Changed', 2, 1), ('changed', 13, 1), ('U', 3, 0), ('Removed', 4, null), ('deleted', 5, null), ('D', 6, null), ('D', 99, null), ('Identical', 7, 1), ('identical', 98, null);
  sync: {mode: changes, op: {column: op}}
  steps:
    - run: {inserted: 3, updated: 2, deleted: 3}
      rows:
        select * from t order by id: [[1, 1], [2, 1], [3, 0], [7, 0], [8, 0], [9, 0], [11, 1], [12, 1], [13, 1]]

own-op-values-are-used-and-others-refused:
  setup: |
    create table s (action int, id int);
    create table t (id int primary key);
    insert into t values (1), (2);
    insert into s values (2, 3), (1, 1), (3, 2);
  sync: {mode: changes, op: {column: action, insert: 2, update: [4, 5], delete: 1, ignore: 3}}
  steps:
    - run: {inserted: 1, deleted: 1}
      rows: {select id from t order by id: [[2], [3]]}
    - sql: insert into s values (0, 8);
      run: {exit: 3, says: action}
    - sql: update s set action = null where id = 8;
      run: {exit: 3, says: action}

an-empty-feed-is-fine-and-two-ops-for-a-key-are-not:
  setup: |
    create table s (op char(1), id int);
    create table t (id int primary key);
    insert into t values (1);
  sync: {mode: changes, op: op}
  steps:
    - run: {}
    - sql: insert into s values ('D', 1), ('I', 1);
      run: {exit: 3, says: duplicate}

a-feed-soft-deletes-once-and-revives:
  setup: |
    create table s (seq int primary key, op char(1), id int, v int);
    create table t (id int primary key, v int, what varchar(9), died datetime);
    insert into t values (1, 1, null, null), (2, 2, 'Removed', '2012-01-01 00:00:00'), (3, 3, 'Removed', '2012-01-01 00:00:00');
    insert into s values (1, 'U', 1, 5), (2, 'D', 1, null), (3, 'D', 2, null), (4, 'U', 3, 3), (5, 'I', 4, 4), (6, 'D', 4, null);
  sync: {mode: changes, op: op, dedupe: seq desc, track: {change_type: what, deleted_at: died}}
  steps:
    - run: {inserted: 1, deleted: 1}
      rows:
        select id, v, what, died > '2013-01-01' from t order by id: [[1, 1, Removed, 1], [2, 2, Removed, 0], [3, 3, Added, null]]

a-feed-read-by-watermark-keeps-to-max-deletes:
  setup: |
    create table s (seq int primary key, op char(1), id int, v int);
    create table t (id int primary key, v int);
    insert into s values (1, 'I', 1, 1), (2, 'I', 2, 2), (3, 'I', 3, 3);
  sync: {mode: changes, op: op, dedupe: seq desc, watermark: {column: seq, lookback: 0}, max_deletes: 1}
  steps:
    - run: {inserted: 3}
    - sql: insert into s values (4, 'D', 1, null), (5, 'D', 2, null), (6, 'D', 77, null);
      run: {exit: 3, says: max_deletes}
    - sql: insert into s values (7, 'I', 2, 20);
      run: {updated: 1, deleted: 1}
      rows: {select * from t order by id: [[2, 20], [3, 3]]}

a-feed-cannot-delete-outside-its-scope:
  setup: |
    create table s (op char(1), id int primary key, site int);
    create table t (id int primary key, site int);
    insert into t values (1, 1), (2, 2);
    insert into s values ('D', 1, null);
  sync: {target: {table: t, where: site = 1}, mode: changes, op: op}
  steps:
    - run: {deleted: 1}
    - sql: insert into s values ('D', 2, 1);
      run: {exit: 3, says: where}
