# Sources and targets that are spread over several tables.

shards-in-two-schemas-are-told-apart:
  setup: |
    create schema {db}_0;
    create schema {db}_1;
    create table {db}_0.log_09 (id int primary key);
    create table {db}_0.log_10 (id int primary key);
    create table {db}_1.log_09 (id int primary key);
    create table {db}_1.log_10 (id int primary key);
    create table t (origin varchar(60), id int, primary key (origin, id));
    insert into {db}_0.log_09 values (1);
    insert into {db}_0.log_10 values (1);
    insert into {db}_1.log_10 values (1), (2);
  engines: [mysql, oceanbase, mariadb, postgres]
  routes: [run, staged, script, staged-script, statements, procedure, single]
  sync: {source: {tables: "{db}_{0..1}.log_{09..10}"}, mode: mirror, map: {origin: ":shard"}}
  steps:
    - run: {inserted: 4}
    - sql: delete from {db}_0.log_10;
      run: {deleted: 1}
      rows: {"select replace(origin, '{db}', ''), id from t order by 1, 2": [[_0.log_09, 1], [_1.log_10, 1], [_1.log_10, 2]]}

a-key-in-two-shards-is-a-duplicate-even-when-the-rows-agree:
  setup: &regions |
    create table north (id int primary key, v int, rev int);
    create table south (rev int, v int, id int primary key);
    create table t (id int primary key, v int, rev int);
    insert into north values (1, 10, 1), (2, 20, 2);
    insert into south values (3, 30, 3);
    insert into t values (2, 20, 2), (8, 80, 8);
  sync: {source: {tables: [north, south]}, mode: mirror}
  steps:
    - run: {inserted: 2, deleted: 1}
      rows: {select * from t order by id: [[1, 10, 1], [2, 20, 2], [3, 30, 3]]}
    - sql: insert into south values (2, 20, 2);
      run: {exit: 3, says: duplicate}
    - sql: delete from north where id = 2;
      run: {}

dedupe-picks-the-newest-row-of-any-shard:
  setup: *regions
  sync: {source: {tables: [north, south]}, mode: upsert, dedupe: rev desc}
  steps:
    - sql: insert into south values (5, 11, 1), (1, 21, 2);
      run: {inserted: 2}
      rows: {select v from t order by id: [[11], [20], [30], [80]]}

a-filter-applies-to-each-shard-and-may-name-it:
  setup: *regions
  sync: {source: {tables: [north, south], where: "v = 20 or :shard = 'south'"}, target: {table: t, where: "true"}, mode: mirror}
  steps:
    - run: {inserted: 1, deleted: 1}
      rows: {select id from t order by id: [[2], [3]]}

a-missing-shard-is-named:
  setup: *regions
  sync: {source: {tables: [north, middle, south]}, mode: mirror}
  steps:
    - run: {exit: 2, says: middle}

a-shard-of-another-shape-is-named:
  setup: *regions
  sync: {source: {tables: [north, south, isles]}, mode: mirror}
  steps:
    - sql: create table isles (id int primary key, v int);
      run: {exit: 2, says: isles}

each-shard-has-its-own-watermark:
  setup: |
    create table s_1 (id int primary key, v int, seq int);
    create table s_2 (id int primary key, v int, seq int);
    create table t (id int primary key, v int, seq int);
    insert into s_1 values (1, 0, 100), (2, 0, 900);
    insert into s_2 values (3, 0, 4), (4, 0, 5);
  sync: {source: {tables: "s_{1..2}"}, mode: mirror, watermark: {column: seq, lookback: 0}}
  steps:
    - run: {inserted: 4}
    - sql: |
        update s_1 set v = 1 where id = 1;
        update s_2 set v = 1, seq = 6 where id = 4;
        delete from s_2 where id = 3;
      run: {updated: 1, deleted: 1}
      rows: {"select id, v from t order by id": [[1, 0], [2, 0], [4, 1]]}
    - run: {args: [--full-refresh], updated: 1}

a-row-that-changes-shard-takes-its-own-columns-along:
  setup: &spread |
    create table s (id int primary key, bucket int, v int);
    create table t_0 (id int primary key, bucket int, v int, note varchar(10), gone_at datetime);
    create table t_1 (id int primary key, bucket int, v int, note varchar(10), gone_at datetime);
    create table t_2 (id int primary key, bucket int, v int, note varchar(10), gone_at datetime);
    insert into t_0 values (1, 0, 0, 'one', null), (2, 0, 0, 'two', null);
    insert into t_1 values (3, 1, 0, 'three', null), (4, 1, 0, 'four', null);
    insert into s values (1, 1, 5), (2, 0, 6), (3, 0, 0), (5, 2, 0);
  sync: {target: &three {tables: "t_{0..2}", shard_by: bucket}, mode: mirror}
  steps:
    - run: {inserted: 1, updated: 3, deleted: 1}
      rows:
        select id, v, note from t_0 order by id: [[2, 6, two], [3, 0, three]]
        select id, v, note from t_1: [[1, 5, one]]
        select id, note from t_2: [[5, null]]

a-soft-deleted-row-revives-in-its-new-shard:
  setup: *spread
  sync: {target: *three, mode: mirror, track: {deleted_at: gone_at}}
  steps:
    - run: {inserted: 1, updated: 3, deleted: 1}
      rows: {select id from t_1 where gone_at is not null: [[4]]}
    - sql: insert into s values (4, 2, 7);
      run: {inserted: 1}
      rows: {select id from t_1: [[1]], "select v, note, gone_at from t_2 where id = 4": [[7, four, null]]}

a-position-outside-the-list-is-refused:
  setup: *spread
  sync: {target: *three, mode: mirror}
  steps:
    - sql: update s set bucket = 3 where id = 5;
      run: {exit: 3, says: shard_by}
    - sql: update s set bucket = -1 where id = 5;
      run: {exit: 3, says: shard_by}
    - sql: update s set bucket = null where id = 5;
      run: {exit: 3, says: shard_by}

a-fractional-position-is-refused:
  setup: *spread
  sync: {target: {tables: "t_{0..2}", shard_by: bucket * 0.5}, mode: upsert}
  steps:
    - run: {exit: 3, says: shard_by}

the-delete-limit-covers-all-shards-and-no-move:
  setup: *spread
  sync: {target: *three, mode: mirror, max_deletes: 1}
  steps:
    - run: {inserted: 1, updated: 3, deleted: 1}
    - sql: delete from s where id in (1, 5);
      run: {exit: 3, says: max_deletes}

append-skips-a-key-that-another-shard-holds:
  setup: *spread
  sync: {target: *three, mode: append}
  steps:
    - run: {inserted: 1, skipped: 3}
      rows: {select id from t_1 order by id: [[3], [4]]}

missing-shards-are-created-and-filled-by-a-text-key:
  setup: |
    create table s_a (word varchar(10) primary key, uses int);
    create table s_b (word varchar(10) primary key, uses int);
    insert into s_a values ('oak', 1), ('pine', 2);
    insert into s_b values ('elm', 3), ('o''er', 4);
  sync: {source: {tables: [s_a, s_b]}, target: {tables: [evens, odds], shard_by: length(word) % 2}, mode: mirror, key: word, create: true}
  steps:
    - run: {inserted: 4}
      rows: {select uses from evens order by 1: [[2], [4]], select uses from odds order by 1: [[1], [3]]}
    - sql: update s_b set word = 'yews' where word = 'elm';
      run: {inserted: 1, deleted: 1}
      rows: {select word from odds: [[oak]]}

a-move-may-not-abandon-the-children-of-a-shard:
  setup: &owned |
    create table s (id int primary key, bucket int, tag varchar(3));
    create table t_0 (id int primary key, bucket int, tag varchar(3) unique);
    create table t_1 (id int primary key, bucket int, tag varchar(3) unique);
    insert into t_0 values (1, 0, 'a'), (3, 0, 'c');
    insert into t_1 values (2, 1, 'a');
    insert into s values (1, 1, 'a'), (2, 0, 'a'), (3, 0, 'c');
  sync: {target: &two {tables: "t_{0..1}", shard_by: bucket}, mode: mirror}
  steps:
    - sql: |
        create table clip (id int primary key, t_id int, foreign key (t_id) references t_0 (id));
        insert into clip values (1, 1);
      run: {exit: [2, 3], says: clip}

rows-with-one-unique-value-trade-shards:
  setup: *owned
  sync: {target: *two, mode: upsert}
  steps:
    - run: {updated: 2}
      rows: {select id from t_0 order by id: [[2], [3]], select id from t_1: [[1]]}

a-move-is-skipped-whole-when-updates-are-not-applied:
  setup: *owned
  sync: {target: *two, mode: mirror, apply: [insert, delete]}
  steps:
    - run: {skipped: 2}
      rows: {select id from t_0 order by id: [[1], [3]], select id from t_1: [[2]]}

a-delete-op-finds-its-shard-by-key-alone:
  setup: *owned
  sync: {source: {query: "select id, nullif(bucket, bucket) as bucket, tag, 'D' as op from s where id = 2"}, target: *two, mode: changes, op: {column: op}}
  steps:
    - run: {deleted: 1}
      rows: {select count(*) from t_1: [[0]]}

a-rejected-row-stays-in-its-old-shard:
  setup: *owned
  sync: {target: *two, mode: mirror, map: {tag: "case when id = 3 then 'toolong' else tag end", bucket: "case when id = 3 then 1 else bucket end"}, reject: {into: rejects, max: 1}}
  engines: [mysql, oceanbase, mariadb, postgres]
  steps:
    - run: {updated: 2, rejected: 1}
      rows: {select id from t_0 order by id: [[2], [3]]}

a-row-found-in-the-wrong-shard-is-put-right:
  setup: *owned
  sync: {target: *two, mode: mirror}
  steps:
    - run: {updated: 2}
    - sql: |
        delete from t_0 where id = 3;
        insert into t_1 values (3, 0, 'c');
      run: {updated: 1}
      rows: {select id from t_0 order by id: [[2], [3]], select id from t_1: [[1]]}

a-move-does-not-fire-a-declared-cascade:
  setup: *owned
  sync: {target: *two, mode: upsert}
  steps:
    - sql: |
        create table clip (id int primary key, t_id int, foreign key (t_id) references t_0 (id) on delete cascade);
        insert into clip values (1, 1);
      run: {exit: [2, 3], says: clip}

a-row-that-moves-keeps-what-updates-leave-alone:
  setup: |
    create table s (id int primary key, r int, v int);
    create table t0 (id int primary key, r int, v int);
    create table t1 (id int primary key, r int, v int);
    insert into s values (1, 1, 5);
    insert into t0 values (1, 0, 7);
  sync: {mode: mirror, target: {tables: "t{0..1}", shard_by: r}, update_columns: r}
  steps:
    - run: {updated: 1}
      rows: {select * from t1: [[1, 1, 7]]}
