# A second unique index.
a-value-that-another-row-keeps-is-refused-by-the-plan-too:
  setup: &emails |
    create table s (id int primary key, email varchar(9));
    create table t (id int primary key, email varchar(9) unique);
    insert into s values (1, 'a'), (2, 'b'), (3, 'c'), (4, null), (5, null);
    insert into t values (3, 'x'), (8, 'b'), (9, 'c');
  sync: {mode: upsert}
  steps:
    - run: {exit: 3, says: duplicate value}
    - sql: insert into s values (8, 'y'), (9, 'x');
      run: {inserted: 4, updated: 3}

no-batch-commits-before-a-clash-is-found:
  setup: *emails
  routes: [run, staged]
  sync: {mode: upsert, commit_every: 1}
  steps:
    - run: {exit: 3, says: duplicate value}

a-clash-is-a-bad-row:
  setup: *emails
  sync: {mode: upsert, reject: {into: rejects, max: 5}}
  steps:
    - run: {inserted: 3, rejected: 2}
      rows: {"select id, email from t where email is not null order by id": [[1, a], [3, x], [8, b], [9, c]]}
    - sql: insert into s values (6, 'a'), (7, 'z'), (10, 'z');
      run: {rejected: 5}
      rows: {select count(*) from rejects: [[5]]}

a-row-that-leaves-gives-its-value-up:
  setup: *emails
  sync: {mode: mirror, reject: {into: rejects, max: 0}}
  steps:
    - run: {inserted: 4, updated: 1, deleted: 2}

two-new-rows-with-one-value:
  setup: |
    create table s (id int primary key, email varchar(9));
    create table t (id int primary key, email varchar(9) unique);
    insert into s values (1, 'a'), (2, 'a');
  sync: {mode: mirror}
  steps:
    - run: {exit: 3, says: several source rows have email = a}

a-feed-frees-a-value-by-its-delete:
  setup: |
    create table s (id int primary key, email varchar(9), op char(1));
    create table t (id int primary key, email varchar(9) unique);
    insert into t values (1, 'a'), (2, 'b');
    insert into s values (1, 'b', 'D'), (3, 'a', 'I'), (4, 'b', 'I');
  sync: {mode: changes, reject: {into: rejects, max: 5}}
  steps:
    - run: {inserted: 1, deleted: 1, rejected: 1}
      rows: {select * from t order by id: [[2, b], [3, a]]}

a-row-that-is-rejected-keeps-its-value-from-the-next:
  modern: true
  setup: |
    create table s (id int primary key, email varchar(9));
    create table t (id int primary key, email varchar(9) unique);
    insert into t values (1, 'a'), (9, 'z');
    insert into s values (1, 'z'), (2, 'a'), (3, 'c');
  sync: {mode: upsert, reject: {into: rejects, max: 5}}
  steps:
    - run: {inserted: 1, rejected: 2}
      rows: {select * from t order by id: [[1, a], [3, c], [9, z]]}
