# OceanBase has no tool that dumps triggers, so its cases leave out the offline route.
an-insert-trigger-is-put-right:
  engines: [mysql, oceanbase, mariadb]
  routes: &live [run, staged, script, staged-script, statements, procedure, single]
  setup: |
    create table s (id int primary key, rented datetime, touched datetime);
    create table t (id int primary key, rented datetime, touched datetime default current_timestamp on update current_timestamp);
    create trigger {db}_today before insert on t for each row set new.rented = now();
    insert into s values (1, '2005-05-24 22:53:30', '2006-02-15 21:30:53'), (2, null, null);
  sync: {mode: mirror}
  steps:
    - run: {inserted: 2}
      rows: {select * from t order by id: [[1, '2005-05-24 22:53:30', '2006-02-15 21:30:53'], [2, null, null]]}

an-append-puts-right-only-the-rows-that-it-inserted:
  engines: [mysql, mariadb]
  setup: |
    create table s (id int primary key, v int);
    create table t (id int primary key, v int);
    insert into t values (1, 7);
    create trigger doubled before insert on t for each row set new.v = new.v * 2;
    insert into s values (1, 1), (2, 2);
  sync: {mode: append}
  steps:
    - run: {inserted: 1, skipped: 1}
      rows: {select v from t order by id: [[7], [2]]}

an-update-trigger-that-wins-is-named-with-its-column:
  engines: [mysql, oceanbase, mariadb]
  routes: *live
  setup: &edited |
    create table s (id int primary key, v int, edits int);
    create table t (id int primary key, v int, edits int);
    insert into s values (1, 1, 0);
    insert into t values (1, 0, 0);
    create trigger {db}_counter before update on t for each row set new.edits = old.edits + 1;
  sync: {mode: mirror}
  steps:
    - run: {exit: 3, says: counter changes edits, plan: false}

a-column-that-is-left-to-its-trigger:
  engines: [mysql, oceanbase, mariadb]
  routes: *live
  setup: *edited
  sync: {mode: mirror, exclude: edits}
  steps:
    - run: {updated: 1}
      rows: {select * from t: [[1, 1, 1]]}

direct-writes-notice-a-trigger-too:
  engines: [mysql, mariadb]
  routes: [run, script]
  setup: *edited
  sync: {mode: mirror, strategy: direct}
  steps:
    - run: {exit: 3, says: counter changes edits, plan: false}

a-trigger-that-drops-rows-or-keeps-them:
  engines: [postgres]
  setup: |
    create table s (id int primary key);
    create table t (id int primary key);
    insert into s values (1), (2);
    insert into t values (1), (3);
    create function nothing() returns trigger language plpgsql as 'begin return null; end';
    create trigger no_inserts before insert on t for each row execute function nothing();
    create trigger no_deletes before delete on t for each row execute function nothing();
  sync: {mode: mirror}
  steps:
    - run: {exit: 3, says: no_inserts drops, plan: false}
    - sql: delete from s where id = 2;
      run: {exit: 3, says: no_deletes keeps the row with id = 3, plan: false}

a-trigger-that-updates-its-own-row-afterwards:
  engines: [sqlite]
  setup: |
    create table s (id int primary key, name text);
    create table t (id int primary key, name text);
    create trigger shout after insert on t begin update t set name = upper(new.name) where id = new.id; end;
    insert into s values (1, 'pear');
  sync: {mode: mirror}
  steps:
    - run: {inserted: 1}
      rows: {select name from t: [[pear]]}

a-table-that-a-trigger-fills-is-synced-after-it:
  engines: [mysql, mariadb]
  setup: |
    create table new_film (id int primary key, title varchar(9));
    create table new_search (id int primary key, title varchar(9));
    create table film (id int primary key, title varchar(9));
    create table search (id int primary key, title varchar(9));
    create trigger listed after insert on film for each row insert into search values (new.id, new.title);
    insert into new_film values (1, 'Alien'), (2, 'Brazil');
    insert into new_search values (1, 'alien');
  spec: {defaults: {mode: mirror}, syncs: [{source: new_search, target: search}, {source: new_film, target: film}]}
  steps:
    - run: {inserted: 2, updated: 1, deleted: 1, plan: false}
      rows: {select * from search: [[1, alien]]}

without-a-key-a-spoiled-column-is-refused-at-once:
  engines: [mysql, mariadb]
  setup: |
    create table s (v int);
    create table t (v int);
    create trigger doubled before insert on t for each row set new.v = new.v * 2;
  sync: {mode: reload}
  steps:
    - run: {exit: 2, says: doubled sets `v`}

a-trigger-that-counts-in-a-synced-parent:
  engines: [mysql, mariadb]
  setup: |
    create table sp (id int primary key, n int);
    create table s (id int primary key, p int);
    create table p (id int primary key, n int);
    create table t (id int primary key, p int, foreign key (p) references p (id));
    create trigger counter after insert on t for each row update p set n = n + 1 where id = new.p;
    insert into sp values (1, 2);
    insert into s values (1, 1), (2, 1);
  spec: {defaults: {mode: mirror}, syncs: [{source: sp, target: p}, {source: s, target: t}]}
  steps:
    - run: {exit: 3, says: counter changes n, plan: false}

a-deferred-trigger-that-changes-another-row:
  engines: [postgres]
  routes: [run, staged, script, offline]
  setup: |
    create table s (id int primary key, v int);
    create table t (id int primary key, v int);
    insert into s values (1, 1), (2, 1);
    insert into t values (1, 1);
    create function f() returns trigger language plpgsql as 'begin update t set v = 0 where id < new.id; return null; end';
    create constraint trigger late after insert on t deferrable initially deferred for each row execute function f();
  sync: {mode: mirror}
  steps:
    - run: {exit: 3, says: late changes v, plan: false}

a-trigger-that-would-rewrite-closed-versions:
  engines: [mysql, mariadb]
  setup: |
    create table s (id int primary key, v int);
    create table t (id int, v int, ended datetime(6));
    create trigger {db}_zeroed before update on t for each row set new.v = 0;
  sync: {mode: history, key: id, track: {valid_to: ended}}
  steps:
    - run: {exit: 2, says: zeroed sets}
