rows-below-the-mark-wait-for-a-full-refresh:
  setup: &numbered |
    create table s (id int primary key, v int, rev bigint);
    create table t (id int primary key, v int, rev bigint);
    insert into s values (1, 0, 8), (2, 0, 9), (3, 0, 10), (4, 0, null);
  sync: {mode: upsert, watermark: {column: rev, lookback: 0}}
  steps:
    - run: {inserted: 4}
    - sql: |
        update s set v = 1;
        delete from s where id = 1;
      run: {updated: 2}
      rows: {select v from t order by id: [[0], [0], [1], [1]]}
    - run: {args: [--full-refresh], updated: 1}
      rows: {select v from t order by id: [[0], [1], [1], [1]]}
    - sql: delete from t;
      run: {inserted: 3}

a-mirror-deletes-below-the-mark-and-looks-back:
  setup: *numbered
  sync: {mode: mirror, watermark: {column: rev, lookback: 1}}
  steps:
    - run: {inserted: 4}
    - sql: |
        update s set v = 1;
        delete from s where id = 3;
      run: {updated: 2, deleted: 1}
      rows: {select * from t order by id: [[1, 0, 8], [2, 1, 9], [4, 1, null]]}

a-full-refresh-falls-due-and-mirrors:
  setup: *numbered
  sync: {mode: upsert, watermark: {column: rev, lookback: 0, full_refresh_every: 7d, full_refresh: mirror}}
  steps:
    - run: {inserted: 4}
    - sql: |
        delete from s where id = 1;
        update s set v = 1 where id = 2;
      run: {}
    - sql: update rowsync_state set refreshed_at = '2020-01-01 00:00:00';
      run: {updated: 1, deleted: 1}
    - sql: delete from s where id = 2;
      run: {}
    - sql: delete from s;
      run: {}
    - run: {args: [--full-refresh], exit: 3, says: empty}

a-time-mark-looks-back-an-hour-and-ignores-the-future:
  setup: |
    create table s (id int primary key, edited datetime);
    create table t (id int primary key);
    insert into s values (1, '2022-08-01 00:30:00'), (2, '2090-01-01 00:00:00');
  sync: {mode: upsert, watermark: edited}
  steps:
    - run: {inserted: 2}
    - sql: insert into s values (3, '2022-07-31 23:30:00'), (4, '2022-07-31 23:29:59'), (5, '2022-08-01 00:31:00');
      run: {inserted: 2}
      rows: {select id from t order by id: [[1], [2], [3], [5]]}

a-date-mark-reads-its-own-day-again:
  setup: |
    create table s (id int primary key, booked date);
    create table t (id int primary key, booked date);
    insert into s values (1, '2022-08-10');
  sync: {mode: append, watermark: {column: booked, lookback: 2d}}
  steps:
    - run: {inserted: 1}
    - sql: |
        delete from s;
        insert into s values (2, '2022-08-10'), (3, '2022-08-08'), (4, '2022-08-07');
      run: {inserted: 2}
      rows: {select id from t order by id: [[1], [2], [3]]}

each-filter-keeps-its-own-mark:
  setup: |
    create table s (id int primary key, site int, rev int);
    create table t (id int primary key, site int, rev int);
    insert into s values (1, 1, 100), (2, 2, 5);
  sync: {source: {table: s, where: "site = :site"}, mode: upsert, watermark: {column: rev, lookback: 0}}
  steps:
    - run: {args: [--var, site=1], inserted: 1}
    - run: {args: [--var, site=2], inserted: 1}
    - sql: insert into s values (3, 1, 50), (4, 2, 50);
      run: {args: [--var, site=1]}
    - run: {args: [--var, site=2], inserted: 1}
      rows: {select id from t order by id: [[1], [2], [4]]}

a-changed-mapping-reads-everything:
  setup: *numbered
  spec:
    vars: {bonus: 1}
    syncs: [{source: s, target: t, mode: upsert, watermark: {column: rev, lookback: 0}, map: {v: "v + :bonus"}}]
  steps:
    - run: {inserted: 4}
    - run: {args: [--var, bonus=2], updated: 4}
    - run: {updated: 4}
      rows: {select distinct v from t: [[1]]}

a-failed-run-leaves-the-mark-where-it-was:
  modern: true
  setup: |
    create table s (id int primary key, v int, rev bigint);
    create table t (id int primary key, v int check (v >= 0));
    insert into s values (1, 0, 9007199254740992);
  sync: {mode: upsert, watermark: {column: rev, lookback: 0}}
  steps:
    - run: {inserted: 1}
    - sql: insert into s values (2, 0, 9007199254740993), (3, -1, 9007199254740995);
      run: {exit: [1, 3]}
    - sql: update s set v = 0;
      run: {inserted: 2}
    - sql: insert into s values (4, 0, 9007199254740994), (5, 0, 9007199254740995);
      run: {inserted: 1}

a-rejected-row-is-read-again-after-the-mark-has-passed:
  setup: |
    create table s (id int, qty varchar(9), rev int);
    create table t (id int primary key, qty int);
    insert into s values (1, '1', 1), (1, 'one', 2), (2, 'two', 3), (2, '2', 4);
  sync: {mode: upsert, watermark: {column: rev, lookback: 0}, dedupe: rev desc, reject: {into: rejects, max: 5}}
  steps:
    - run: {inserted: 1, rejected: 1}
    - sql: insert into s values (3, '3', 9);
      run: {inserted: 1, rejected: 1}
    - sql: update s set qty = '11' where rev = 2;
      run: {inserted: 1}
      rows:
        select * from t order by id: [[1, 11], [2, 2], [3, 3]]

a-soft-mirror-revives-past-the-mark-and-a-full-read-finds-duplicates:
  setup: |
    create table s (id int, rev int);
    create table t (id int primary key, rev int, gone int);
    insert into s values (1, 1), (2, 2), (3, 3);
  sync: {mode: mirror, watermark: {column: rev, lookback: 0}, track: {deleted_flag: gone}}
  steps:
    - run: {inserted: 3}
    - sql: delete from s where id = 1;
      run: {deleted: 1}
    - sql: insert into s values (1, 4);
      run: {inserted: 1}
    - sql: insert into s values (2, 0);
      run: {args: [--full-refresh], exit: 3, says: duplicate}

a-number-becomes-the-mark-only-after-an-hour:
  setup: |
    create table s (id int primary key, v int);
    create table t (id int primary key, v int);
    insert into s values (1, 0), (5, 0);
  sync: {mode: upsert, watermark: id}
  steps:
    - run: {inserted: 2}
    - sql: insert into s values (3, 0), (9, 0);
      run: {inserted: 2}
    - sql: |
        update rowsync_state set refreshed_at = '2020-01-01 00:00:00';
        insert into s values (4, 0);
      run: {inserted: 1}
    - sql: |
        update s set v = 1;
        insert into s values (7, 1);
      run: {inserted: 1, updated: 2}
      rows: {select id from t where v = 1 order by id: [[5], [7], [9]]}

a-mirror-brings-back-a-row-from-behind-the-mark:
  setup: |
    create table s (id int primary key, v int, edited datetime not null);
    create table t (id int primary key, v int, gone int);
    insert into s values (1, 0, '2020-01-01 00:00:00'), (2, 0, '2020-01-01 00:00:00'), (3, 0, '2020-02-01 00:00:00');
  sync: {mode: mirror, watermark: edited, track: {deleted_flag: gone}}
  steps:
    - run: {inserted: 3}
    - sql: delete from s where id = 1;
      run: {deleted: 1}
    - sql: |
        update s set v = 1 where id = 2;
        insert into s values (1, 1, '2020-01-01 00:00:00'), (4, 1, '2019-01-01 00:00:00');
      run: {inserted: 2}
      rows: {select * from t order by id: [[1, 1, 0], [2, 0, 0], [3, 0, 0], [4, 1, 0]]}

a-delete-that-was-kept-is-read-again:
  setup: |
    create table s (seq int primary key, id int, op char(1));
    create table t (id int primary key);
    create table child (id int primary key, parent int, foreign key (parent) references t (id));
    insert into t values (1), (2);
    insert into child values (1, 1);
    insert into s values (1, 1, 'D'), (2, 3, 'I'), (3, 4, 'I');
  sync: {mode: changes, watermark: {column: seq, lookback: 0}, on_referenced: keep}
  steps:
    - run: {inserted: 2, skipped: 1}
    - sql: delete from child;
      run: {deleted: 1}
      rows: {select id from t order by id: [[2], [3], [4]], select mark from rowsync_state: [['3']]}

neither-nan-nor-infinity-is-a-mark:
  engines: [postgres]
  setup: |
    create table s (id int primary key, n double precision);
    create table t (id int primary key, n double precision);
    insert into s values (1, 'NaN'), (2, 'Infinity'), (3, 1);
  sync: {mode: upsert, watermark: {column: n, lookback: 0}}
  steps:
    - run: {inserted: 3}
      rows: {select mark from rowsync_state: [['1']]}
    - sql: |
        update rowsync_state set mark = 'NaN';
        insert into s values (4, 2);
      run: {inserted: 1}

a-mark-in-either-pass-of-the-repeated-hour:
  engines: [mysql]
  setup: |
    set time_zone = '+00:00';
    create table s (id int primary key, edited timestamp not null, key (edited));
    create table t (id int primary key);
    insert into s values (1, '2023-10-29 00:55:00');
  sync: {mode: upsert, watermark: {column: edited, lookback: 0}}
  steps:
    - run: {inserted: 1}
    - sql: insert into s values (2, '2023-10-29 01:01:00');
      run: {inserted: 1}
    - sql: insert into s values (3, '2023-10-29 01:02:00'), (4, '2023-10-29 01:59:00');
      run: {inserted: 2}
    - sql: insert into s values (5, '2023-10-29 01:59:30');
      run: {inserted: 1}

an-older-row-wins-when-the-winner-leaves:
  modern: true
  setup: |
    create table s (id int, v int, rev int not null);
    create table t (id int primary key, v int);
    insert into s values (1, 1, 1), (1, 2, 2), (2, 1, 3);
  sync: {mode: mirror, watermark: {column: rev, lookback: 0}, dedupe: rev desc}
  steps:
    - run: {inserted: 2}
    - sql: delete from s where v = 2;
      run: {updated: 1}

a-later-time-that-sorts-earlier-for-its-offset:
  engines: [sqlite]
  setup: |
    create table s (id int primary key, v int, edited datetime);
    create table t (id int primary key, v int);
    insert into s values (1, 1, '2021-01-01T10:00:00+00:00'), (2, 1, '2021-01-01T10:00:00Z');
  sync: {mode: upsert, watermark: edited}
  steps:
    - run: {inserted: 2}
    - sql: update s set v = 2, edited = '2021-01-01 05:30:00-05:00' where id = 1;
      run: {updated: 1}

a-mirror-updates-beside-a-second-unique-index:
  setup: |
    create table s (id int primary key, code int, rev int);
    create table t (id int primary key, code int unique);
    insert into s values (1, 1, 1), (2, 2, 2);
    insert into t values (1, 2), (2, 1);
  sync: {mode: mirror, watermark: rev}
  steps:
    - run: {updated: 2}

a-number-that-has-waited-becomes-the-mark:
  setup: *numbered
  sync: {mode: upsert, watermark: rev}
  routes: [run, script]
  steps:
    - run: {inserted: 4}
    - sql: update rowsync_state set refreshed_at = '2020-01-01';
      run: {}
    - sql: update s set v = 1;
      run: {updated: 2}
