undo-restores-rows-run-by-run:
  setup: |
    create table s (id int primary key, seat int not null, v varchar(9));
    create table t (id int primary key, seat int not null unique, v varchar(9), mine int);
    insert into s values (1, 2, 'A'), (2, 1, 'b'), (4, 3, null);
    insert into t values (1, 1, 'a', 7), (2, 2, 'b', 8), (3, 3, 'c', 9);
  sync: {mode: mirror, backup: true}
  steps:
    - undo: {exit: 3, says: no run}
    - run: {inserted: 1, updated: 2, deleted: 1}
    - sql: update s set v = 'z' where id = 4;
      run: {updated: 1}
    - undo: {updated: 1}
      rows: {select v from t where id = 4: [[null]]}
    - undo: {inserted: 1, updated: 2, deleted: 1}
      rows: {select * from t order by id: [[1, 1, a, 7], [2, 2, b, 8], [3, 3, c, 9]]}
    - undo: {exit: 3, says: no run}

undo-refuses-rows-that-changed-since:
  setup: |
    create table s (id int primary key, v varchar(9));
    create table t (id int primary key, v varchar(9));
    insert into s values (1, 'new');
    insert into t values (1, 'old'), (2, 'gone');
  sync: {mode: mirror, backup: {keep: 1d}}
  steps:
    - run: {updated: 1, deleted: 1}
    - sql: update t set v = 'NEW';
      undo: {exit: 3, says: changed since}
    - sql: |
        update t set v = 'new';
        insert into t values (2, 'back');
      undo: {exit: 3, says: changed since}
    - sql: update t set id = 5 where id = 2;
      undo: {inserted: 1, updated: 1}
      rows: {select * from t order by id: [[1, old], [2, gone], [5, back]]}

undo-brings-cascaded-rows-back:
  setup: |
    create table s (id int primary key);
    create table t (id int primary key);
    create table item (id int primary key, t_id int not null, foreign key (t_id) references t (id) on delete cascade);
    create table tag (item_id int, word varchar(9), foreign key (item_id) references item (id));
    create table note (id int primary key, t_id int, foreign key (t_id) references t (id) on delete set null);
    insert into s values (1), (3);
    insert into t values (1), (2);
    insert into item values (10, 1), (20, 2);
    insert into tag values (20, 'x'), (20, 'x'), (10, 'y');
    insert into note values (7, 2);
  sync: {mode: mirror, backup: true, on_referenced: cascade}
  steps:
    - run: {inserted: 1, deleted: 1, cascaded: 4}
    - sql: insert into item values (30, 3);
      undo: {exit: 3, says: item}
    - sql: delete from item where id = 30;
      undo: {inserted: 4, updated: 1, deleted: 1}
      rows:
        select id from t order by id: [[1], [2]]
        select * from item order by id: [[10, 1], [20, 2]]
        select * from tag order by word: [[20, x], [20, x], [10, y]]
        select * from note: [[7, 2]]

undo-puts-the-watermark-back:
  setup: |
    create table s (id int primary key, v int, version int);
    create table t (id int primary key, v int, version int, gone_at datetime);
    insert into s values (1, 1, 1), (2, 2, 2), (5, 5, 3);
  sync: {mode: mirror, backup: true, watermark: {column: version, lookback: 0}, track: {deleted_at: gone_at}}
  steps:
    - run: {inserted: 3}
    - sql: |
        insert into s values (3, 3, 4), (4, 4, 5);
        delete from s where id = 2;
      run: {inserted: 2, deleted: 1}
    - undo: {updated: 1, deleted: 2}
      rows: {select id from t where gone_at is null order by id: [[1], [2], [5]]}
    - sql: update s set v = 99 where id = 1;
      run: {inserted: 2, deleted: 1}

undo-reopens-a-version:
  setup: |
    create table s (id int primary key, v int);
    create table t (id int, v int, opened datetime, closed datetime);
    insert into s values (1, 2);
    insert into t values (1, 0, '2019-01-01 00:00:00', '2020-01-01 00:00:00'), (1, 1, '2020-01-01 00:00:00', null);
  sync: {mode: history, key: id, backup: true, track: {valid_from: opened, valid_to: closed}}
  steps:
    - run: {updated: 1}
    - undo: {updated: 1, deleted: 1}
      rows: {"select v, closed is null from t order by v": [[0, 0], [1, 1]]}

undo-refuses-a-table-of-another-shape:
  routes: [run]
  setup: |
    create table s (id int primary key);
    create table t (id int primary key);
    insert into s values (1);
  sync: {mode: upsert, backup: true}
  steps:
    - run: {inserted: 1}
    - sql: alter table t add extra int;
      undo: {exit: 3, says: other columns}

old-backups-are-dropped:
  setup: |
    create table s (id int primary key);
    create table t (id int primary key);
    insert into s values (1);
  sync: {mode: upsert, backup: {keep: 2d}}
  steps:
    - run: {inserted: 1}
    - sql: |
        update rowsync_run set ran_at = '2020-01-01 00:00:00';
        insert into s values (2);
      run: {inserted: 1}
    - undo: {deleted: 1}
    - undo: {exit: 3, says: no run}

a-sync-that-applies-nothing-records-no-run:
  setup: |
    create table s (id int primary key, v int);
    create table t (id int primary key, v int);
    insert into s values (1, 1), (2, 2);
    insert into t values (2, 0);
  sync: {mode: upsert, apply: delete, backup: true}
  steps:
    - run: {skipped: 2}
      rows: {select * from t: [[2, 0]], select count(*) from rowsync_run: [[0]]}

undo-goes-by-the-identity-of-the-table:
  setup: |
    create table s (id int primary key, region varchar(2), v varchar(9));
    create table t (region varchar(2) not null, id int not null, v varchar(9), primary key (region, id));
    insert into s values (2, 'eu', 'b');
    insert into t values ('eu', 1, 'eu'), ('eu', 2, 'a'), ('us', 1, 'us');
  sync: {target: {table: t, where: "region = 'eu'"}, key: id, mode: mirror, backup: true}
  steps:
    - run: {updated: 1, deleted: 1}
    - undo: {inserted: 1, updated: 1}
      rows: {select v from t order by v: [[a], [eu], [us]]}

undo-of-a-key-that-is-held-twice:
  setup: |
    create table s (id int primary key, g int, v int);
    create table t (id int, g int, v int);
    insert into s values (1, 1, 5);
    insert into t values (1, 1, 1), (1, 1, 2), (2, 1, 3), (2, 1, 3), (2, 9, 3);
  sync: {target: {table: t, where: g = 1}, key: id, mode: mirror, backup: true}
  steps:
    - run: {updated: 2, deleted: 2}
    - undo: {inserted: 4, deleted: 2}
      rows: {"select * from t order by id, g, v": [[1, 1, 1], [1, 1, 2], [2, 1, 3], [2, 1, 3], [2, 9, 3]]}

undo-takes-the-last-run-of-any-sync-or-of-these-variables:
  setup: |
    create table s (id int primary key, g int);
    create table t (id int primary key, g int);
    create table u (id int primary key, g int);
    insert into s values (1, 1), (2, 2);
  spec:
    vars: {g: 1}
    defaults: {mode: mirror, backup: true}
    syncs:
      - {source: {table: s, where: "g = :g"}, target: {table: t, where: "g = :g"}}
      - {source: s, target: u}
  steps:
    - run: {args: [--only, t], inserted: 1}
    - run: {args: [--only, t, --var, g=2], inserted: 1}
    - run: {args: [--only, u], inserted: 2}
    - undo: {deleted: 2}
      rows: {select count(*) from t: [[2]], select count(*) from u: [[0]]}
    - undo: {args: [--var, g=1], deleted: 1}
      rows: {select id from t: [[2]]}

undo-of-two-syncs-that-write-one-row:
  setup: |
    create table s (id int primary key, a int);
    create table u (id int primary key, b int);
    create table t (id int primary key, a int, b int);
    insert into t values (1, 0, 0);
    insert into s values (1, 1), (2, 1);
    insert into u values (1, 1), (2, 1);
  spec: {defaults: {target: t, mode: upsert, backup: true}, syncs: [{name: a, source: s}, {name: b, source: u}]}
  steps:
    - run: {inserted: 1, updated: 3, plan: false}
    - undo: {updated: 3, deleted: 1}
      rows: {select * from t: [[1, 0, 0]]}

undo-restores-the-links-that-an-update-cleared:
  engines: [mysql, mariadb, postgres, sqlite]
  setup: |
    create table s (id int primary key, code int);
    create table t (id int primary key, code int unique);
    create table c (id int primary key, code int, foreign key (code) references t (code) on update set null);
    insert into t values (1, 10);
    insert into s values (1, 11);
    insert into c values (1, 10);
  sync: {mode: mirror, backup: true}
  steps:
    - run: {updated: 1, cascaded: 1}
    - undo: {updated: 2}
      rows: {select * from t: [[1, 10]], select * from c: [[1, 10]]}

a-second-undo-past-a-version-trigger:
  engines: [mysql, mariadb]
  setup: |
    create table s (id int primary key, v int);
    create table t (id int primary key, v int, version int);
    create trigger counted before update on t for each row set new.version = old.version + 1;
    insert into s values (1, 1);
    insert into t values (1, 0, 0);
  sync: {mode: mirror, backup: true}
  steps:
    - run: {updated: 1}
    - sql: update s set v = 2;
      run: {updated: 1}
    - undo: {updated: 1}
    - undo: {updated: 1}
      rows: {select v from t: [[0]]}

undo-of-batches-with-a-swap-and-a-cascade:
  routes: [run]
  setup: |
    create table s (id int primary key, code int);
    create table t (id int primary key, code int unique);
    create table c (id int primary key, p int, foreign key (p) references t (id) on delete cascade);
    insert into s values (1, 2), (2, 1), (5, 5), (6, 6);
    insert into t values (1, 1), (2, 2), (3, 3), (4, 4);
    insert into c values (1, 3), (2, 4);
  sync: {mode: mirror, backup: true, commit_every: 1}
  steps:
    - run: {inserted: 2, updated: 2, deleted: 2, cascaded: 2}
    - undo: {inserted: 4, updated: 2, deleted: 2}
      rows: {select * from t order by id: [[1, 1], [2, 2], [3, 3], [4, 4]], select count(*) from c: [[2]]}
