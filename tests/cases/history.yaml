versions-open-close-and-meet:
  setup: |
    create table s (id int primary key, plan varchar(9));
    create table t (id int, plan varchar(9), opened datetime(6), closed datetime(6), primary key (id, opened));
    insert into s values (1, 'basic'), (2, 'PRO'), (4, null), (5, 'back');
    insert into t values (1, 'trial', '2001-01-01 00:00:00', '2002-01-01 00:00:00'), (1, 'basic', '2002-01-01 00:00:00', null), (2, 'pro', '2002-01-01 00:00:00', null), (3, 'pro', '2002-01-01 00:00:00', null), (5, 'back', '2001-01-01 00:00:00', '2002-01-01 00:00:00');
  sync: {mode: history, key: id, track: {valid_from: opened, valid_to: closed}}
  steps:
    - run: {inserted: 2, updated: 1, deleted: 1}
      rows:
        select id, plan from t where closed is null order by id: [[1, basic], [2, PRO], [4, null], [5, back]]
        select id from t where closed = (select max(opened) from t) order by id: [[2], [3]]
        select count(*) from t: [[8]]

an-open-version-may-end-on-a-far-date-and-carry-a-flag:
  setup: |
    create table s (id int primary key, grade int, seen int);
    create table t (id int, grade int, seen int, opened datetime(6) not null, closed datetime(6) not null, latest char(1) not null, unique (id, closed));
    insert into s values (1, 1, 1), (2, 1, 1);
  sync:
    mode: history
    key: id
    compare: grade
    track: {valid_from: opened, valid_to: {column: closed, open: "9999-12-31"}, is_current: {column: latest, "yes": "Y", "no": "N"}}
  steps:
    - run: {inserted: 2}
    - sql: update s set seen = 2, grade = id;
      run: {updated: 1}
      rows:
        select id, grade, seen, latest, closed > '9000-01-01' from t order by id, grade: [[1, 1, 1, Y, 1], [2, 1, 1, N, 0], [2, 2, 2, Y, 1]]

history-closes-only-versions-in-its-scope:
  setup: |
    create table s (id int primary key, site int);
    create table t (id int, site int, opened datetime(6), closed datetime(6));
    insert into s values (1, 1), (9, 2);
    insert into t values (1, 2, '2000-01-01 00:00:00', '2001-01-01 00:00:00'), (1, 1, '2001-01-01 00:00:00', null), (2, 1, '2001-01-01 00:00:00', null), (3, 2, '2001-01-01 00:00:00', null);
  sync: {source: {table: s, where: site = 1}, target: {table: t, where: site = 1}, mode: history, key: id, track: {valid_from: opened, valid_to: closed}}
  steps:
    - run: {deleted: 1}
      rows: {select id from t where closed is null order by id: [[1], [3]]}
    - sql: insert into s values (3, 1);
      run: {exit: 3, says: where}
    - sql: delete from s where site = 1;
      run: {exit: 3, says: empty}

history-by-watermark-with-rejects-closes-only-what-left:
  setup: |
    create table s (id int primary key, grade varchar(9), rev int);
    create table t (id int, grade int, opened datetime(6), closed datetime(6));
    insert into s values (1, '1', 1), (2, '1', 2), (3, '1', 3), (4, '1', 4), (5, '1', 5);
  sync: {mode: history, key: id, watermark: {column: rev, lookback: 0}, reject: {into: rejects, max: 1}, max_deletes: 1, track: {valid_from: opened, valid_to: closed}}
  steps:
    - run: {inserted: 5}
    - sql: |
        update s set grade = '2', rev = 6 where id = 2;
        update s set grade = 'top', rev = 6 where id = 3;
        delete from s where id = 4;
      run: {updated: 1, deleted: 1, rejected: 1}
      rows:
        select id, grade from t where closed is null order by id: [[1, 1], [2, 2], [3, 1], [5, 1]]

a-partial-unique-index-on-open-versions-is-respected:
  engines: [postgres, sqlite]
  setup: |
    create table s (id int primary key, v int);
    create table t (id int, v int, opened datetime, closed datetime, latest boolean not null);
    create unique index one_open on t (id) where latest;
    insert into s values (1, 1);
  sync: {mode: history, key: id, track: {valid_from: opened, valid_to: closed, is_current: latest}}
  steps:
    - run: {inserted: 1}
    - sql: update s set v = 2;
      run: {updated: 1}
      rows: {select v from t where latest: [[2]]}

a-marker-with-more-digits-than-its-column:
  setup: |
    create table s (id int primary key, v int);
    create table t (id int, v int, opened datetime(6), closed date);
    insert into s values (1, 1);
  sync: {mode: history, key: id, track: {valid_from: opened, valid_to: {column: closed, open: '9999-12-31 23:59:59'}}}
  steps:
    - run: {inserted: 1}
      rows: {select count(*) from t: [[1]]}

a-marker-written-in-another-zone-or-not-at-all-is-open:
  engines: [postgres]
  setup: |
    create table s (id int primary key, v int);
    create table t (id int, v int, opened timestamptz, closed timestamptz);
    insert into s values (1, 1), (2, 2), (3, 3);
    insert into t values (1, 1, '2020-01-01', '9999-12-31 00:00:00+14'), (2, 2, '2020-01-01', null), (3, 3, '2020-01-01', 'infinity');
  sync: {mode: history, key: id, track: {valid_from: opened, valid_to: {column: closed, open: 9999-12-31}}}
  steps:
    - run: {}

several-open-versions-become-one:
  setup: |
    create table s (id int primary key, v int);
    create table t (id int, v int, opened datetime, closed datetime);
    insert into s values (1, 5);
    insert into t values (1, 5, '2020-01-01 00:00:00', null), (1, 5, '2021-01-01 00:00:00', null);
  sync: {mode: history, key: id, track: {valid_from: opened, valid_to: closed}}
  steps:
    - run: {}
      rows: {select closed from t order by opened: [['2021-01-01 00:00:00'], [null]]}
    - sql: |
        update t set closed = null;
        update s set v = 6;
      run: {updated: 2}
      rows: {select v from t where closed is null: [[6]]}
    - sql: insert into t select * from t where closed is null;
      run: {exit: 3, says: several versions are open, plan: false}

closing-moves-no-other-column:
  engines: [mysql, oceanbase, mariadb]
  setup: |
    create table s (id int primary key, v int);
    create table t (id int, v int, touched datetime default current_timestamp on update current_timestamp, opened datetime(6), closed datetime(6));
    insert into s values (1, 2);
    insert into t values (1, 1, '2020-01-01', '2020-01-01', null), (2, 1, '2020-01-01', '2020-01-01', null);
  sync: {mode: history, key: id, track: {valid_from: opened, valid_to: closed}}
  steps:
    - run: {updated: 1, deleted: 1}
      rows: {select touched from t where closed is not null: [['2020-01-01 00:00:00'], ['2020-01-01 00:00:00']]}

changes-within-a-day-make-one-version:
  setup: |
    create table s (id int primary key, v int);
    create table t (id int not null, v int, opened date not null, closed date, primary key (id, opened));
    insert into s values (1, 1), (2, 0);
    insert into t values (1, 0, '2020-01-01', null), (2, 0, '2020-01-01', null);
  sync: {mode: history, key: id, track: {valid_from: opened, valid_to: closed}}
  steps:
    - run: {updated: 1}
    - sql: update s set v = 2 where id = 1;
      run: {updated: 1}
    - sql: delete from s where id = 1;
      run: {deleted: 1}
    - sql: insert into s values (1, 3);
      run: {inserted: 1}
      rows: {"select v, case when closed is null then 1 else 0 end from t where id = 1 order by opened": [[0, 0], [3, 1]]}

business-time-opens-closes-and-amends:
  setup: |
    create table s (id int primary key, city varchar(9), moved date);
    create table t (id int, city varchar(9), since date, upto date);
    insert into s values (1, 'Oslo', '2005-01-01'), (2, 'Rome', '2004-01-01');
  sync: {mode: history, key: id, track: {valid_from: {column: since, from: moved}, valid_to: upto}}
  steps:
    - run: {inserted: 2}
    - sql: update s set city = 'Lima', moved = '2006-06-01' where id = 1;
      run: {updated: 1}
    - sql: update s set city = 'Cusco' where id = 1;
      run: {updated: 1}
      rows: {select * from t where id = 1 order by since: [[1, Oslo, '2005-01-01', '2006-06-01'], [1, Cusco, '2006-06-01', null]]}
    - sql: update s set moved = '2001-01-01' where id = 1;
      run: {}
    - sql: update s set city = 'Bern' where id = 1;
      run: {exit: 3, says: 2001-01-01 is older than the latest version}
    - sql: update s set moved = null where id = 1;
      run: {exit: 3, says: since is NULL}

business-time-of-a-key-that-returns:
  setup: |
    create table s (id int primary key, city varchar(9), moved date);
    create table t (id int, city varchar(9), since date, upto date);
    insert into s values (1, 'Oslo', '2005-01-01'), (2, 'Rome', '2004-01-01'), (3, 'Kyiv', '2999-01-01'), (4, 'Graz', '2004-01-01');
  sync: {mode: history, key: id, track: {valid_from: {column: since, from: moved}, valid_to: upto}}
  steps:
    - run: {inserted: 4}
    - sql: delete from s where id < 4;
      run: {deleted: 3}
      rows: {select id from t where upto >= since order by id: [[1], [2], [3]]}
    - sql: insert into s values (1, 'Oslo', '2005-01-01'), (2, 'Pisa', '2010-01-01');
      run: {inserted: 2}
      rows:
        select * from t where id < 3 order by id, since: [[1, Oslo, '2005-01-01', null], [2, Rome, '2004-01-01', '2010-01-01'], [2, Pisa, '2010-01-01', null]]

an-outdated-version-is-rejected:
  setup: |
    create table s (id int primary key, city varchar(9), moved date);
    create table t (id int, city varchar(9), since date, upto date);
    insert into t values (1, 'Oslo', '2005-01-01', null), (2, 'Rome', '2005-01-01', null);
    insert into s values (1, 'Lima', '2004-01-01'), (2, 'Pisa', '2006-01-01');
  sync: {mode: history, key: id, track: {valid_from: {column: since, from: moved}, valid_to: upto}, reject: {into: rejects, max: 1}, backup: true}
  steps:
    - run: {updated: 1, rejected: 1}
      rows: {select city from t where upto is null order by id: [[Oslo], [Pisa]]}
    - undo: {updated: 1, deleted: 1}
      rows: {select city from t where upto is null order by id: [[Oslo], [Rome]]}
