# Printed SQL serves every later step, and so meets tables that have changed.
a-new-unique-index:
  routes: &printed [script, staged-script, statements, offline, procedure]
  setup: &plain |
    create table s (id int primary key, v decimal(8,2));
    create table t (id int primary key, v decimal(8,2));
    insert into s values (1, 1), (2, 2);
  sync: {mode: mirror}
  steps:
    - run: {inserted: 2}
    - sql: create unique index t_v on t (v);
      run: {exit: 3, says: unique indexes of (public.)?t changed}

a-wider-type:
  routes: *printed
  engines: [mysql, oceanbase, mariadb]
  setup: *plain
  sync: {mode: mirror}
  steps:
    - run: {inserted: 2}
    - sql: alter table s modify v decimal(10,4);
      run: {exit: 3, says: columns .* of s changed}

a-wider-type-on-postgres:
  routes: *printed
  engines: [postgres]
  setup: *plain
  sync: {mode: mirror}
  steps:
    - run: {inserted: 2}
    - sql: alter table t alter v type decimal(10,4);
      run: {exit: 3, says: changed}

a-key-that-stops-telling-case-or-becomes-a-prefix:
  routes: *printed
  engines: [mysql, mariadb]
  setup: |
    create table s (k varchar(9) collate utf8mb4_bin primary key, v int);
    create table t (k varchar(9) collate utf8mb4_bin primary key, v int);
    insert into s values ('a', 1);
  sync: {mode: upsert}
  steps:
    - run: {inserted: 1}
    - sql: alter table t drop primary key, add primary key (k(3));
      run: {exit: 3, says: changed}
    - sql: alter table t drop primary key, add primary key (k), modify k varchar(9) collate utf8mb4_general_ci;
      run: {exit: 3, says: changed}
    - sql: alter table t modify k varchar(9) collate utf8mb4_bin, engine = MyISAM;
      run: {exit: 3, says: engine of t changed}

a-new-child:
  routes: *printed
  setup: *plain
  sync: {mode: mirror}
  steps:
    - run: {inserted: 2}
    - sql: create table c (id int primary key, p int, foreign key (p) references t (id) on delete cascade);
      run: {exit: 3, says: keys to t from c changed}

a-new-trigger:
  routes: *printed
  engines: [mysql, oceanbase, mariadb]
  setup: *plain
  sync: {mode: mirror}
  steps:
    - run: {inserted: 2}
    - sql: create trigger {db}_zeroed before update on t for each row set new.v = 0;
      run: {exit: 3, says: trigger .*zeroed changed}

changes-that-do-not-matter-and-then-one-that-does:
  routes: *printed
  setup: *plain
  sync: {mode: mirror}
  steps:
    - run: {inserted: 2}
    - sql: |
        create index t_v on t (v);
        alter table t add note int;
        drop table s;
        create table s (id int primary key, v decimal(8,2));
        insert into s values (1, 1), (2, 3);
      run: {updated: 1}
    - sql: alter table s add note int;
      run: {exit: 3, says: changed}

a-rollback-script-that-is-older-than-a-column:
  routes: [script, statements]
  setup: *plain
  sync: {mode: mirror, backup: true}
  steps:
    - run: {inserted: 2}
    - sql: delete from s where id = 1;
      run: {deleted: 1}
    - undo: {inserted: 1}
    - sql: alter table t add note int;
      undo: {exit: 3, says: changed}
