tables-that-need-each-other-load:
  engines: [mysql, oceanbase, mariadb, postgres]
  setup: |
    create table new_shop (id int primary key, boss int not null, city int);
    create table new_clerk (id int primary key, shop int not null, desk int not null);
    create table new_desk (id int primary key, shop int not null);
    create table city (id int primary key);
    create table shop (id int primary key, boss int not null, city int, foreign key (city) references city (id));
    create table desk (id int primary key, shop int not null, foreign key (shop) references shop (id));
    create table clerk (id int primary key, shop int not null, desk int not null, foreign key (shop) references shop (id), foreign key (desk) references desk (id));
    alter table shop add foreign key (boss) references clerk (id);
    insert into new_shop values (1, 7, null);
    insert into new_clerk values (7, 1, 3);
    insert into new_desk values (3, 1);
  spec:
    defaults: {mode: mirror}
    syncs: [{source: new_clerk, target: clerk}, {source: new_shop, target: shop}, {source: new_desk, target: desk}]
  steps:
    - run: {inserted: 3}
      rows: {"select shop.id, clerk.id, desk.id from shop join clerk on clerk.id = shop.boss join desk on desk.id = clerk.desk": [[1, 7, 3]]}
    - sql: |
        insert into new_shop values (2, 8, null);
        insert into new_clerk values (8, 2, 3), (9, 1, 3);
        update new_shop set boss = 9 where id = 1;
        update new_clerk set shop = 2 where id = 7;
      run: {inserted: 3, updated: 2}
      rows: {"select id, boss from shop order by id": [[1, 9], [2, 8]]}
    - sql: insert into new_shop values (3, 99, null);
      run: {exit: 3, says: boss 99 has no parent}
    - sql: update new_shop set boss = 7, city = 5 where id = 3;
      run: {exit: 3, says: city 5 has no parent}

the-same-where-keys-are-declared-ahead:
  engines: [sqlite]
  setup: |
    create table new_shop (id int primary key, boss int not null);
    create table new_clerk (id int primary key, shop int not null);
    create table shop (id int primary key, boss int not null references clerk (id));
    create table clerk (id int primary key, shop int not null references shop (id));
    insert into new_shop values (1, 7);
    insert into new_clerk values (7, 1);
  spec: {defaults: {mode: mirror}, syncs: [{source: new_shop, target: shop}, {source: new_clerk, target: clerk}]}
  steps:
    - run: {inserted: 2}
      rows: {select * from shop: [[1, 7]], pragma foreign_key_check: []}

a-link-that-is-not-copied-is-still-proved:
  engines: [mysql, mariadb]
  setup: |
    create table new_shop (id int primary key, boss int not null);
    create table new_clerk (id int primary key, shop int not null);
    create table city (id int primary key);
    create table shop (id int primary key, boss int not null, city int default 5, foreign key (city) references city (id));
    create table clerk (id int primary key, shop int not null, city int default 5, foreign key (shop) references shop (id), foreign key (city) references city (id));
    alter table shop add foreign key (boss) references clerk (id);
    insert into new_shop values (1, 7);
    insert into new_clerk values (7, 1);
  spec: {defaults: {mode: mirror}, syncs: [{source: new_shop, target: shop}, {source: new_clerk, target: clerk}]}
  steps:
    - run: {exit: [1, 3], says: city}

deletes-cascade-through-a-tangle:
  setup: |
    create table s (id int primary key);
    create table t (id int primary key);
    create table c1 (id int primary key, a int, foreign key (a) references t (id));
    create table c2 (id int primary key, a int, b int, foreign key (a) references t (id), foreign key (b) references c1 (id));
    create table c3 (id int primary key, a int, b int, foreign key (a) references c1 (id), foreign key (b) references c2 (id));
    create table c4 (id int primary key, a int, b int, foreign key (a) references c2 (id), foreign key (b) references c3 (id));
    create table c5 (id int primary key, a int, b int, foreign key (a) references c3 (id), foreign key (b) references c4 (id));
    insert into s values (1);
    insert into t values (1), (2);
    insert into c1 values (1, 1), (2, 2);
    insert into c2 values (1, 1, 1), (2, 1, 2), (3, 2, 1);
    insert into c3 values (1, 1, 1), (2, 1, 3);
    insert into c4 values (1, 1, 1), (2, 1, 2), (3, null, null);
    insert into c5 values (1, 1, 1), (2, null, 2), (3, 1, 3);
  spec: {syncs: [{source: s, target: t, mode: mirror, on_referenced: cascade}]}
  steps:
    - run: {deleted: 1, cascaded: 6}
      rows: {select id from c4 order by id: [[1], [3]], select id from c5 order by id: [[1], [3]]}
    - sql: |
        insert into s values (4);
        delete from s where id = 1;
      run: {args: [--strategy, direct], inserted: 1, deleted: 1, cascaded: 6}
      rows: {select id from c4: [[3]], select count(*) from c5: [[0]]}

a-cycle-stays-together-when-another-sync-needs-a-wave-of-its-own:
  engines: [mysql, oceanbase, mariadb, postgres]
  setup: |
    create table s (id int primary key, other int);
    create table store (id int primary key, other int not null);
    create table staff (id int primary key, other int not null, foreign key (other) references store (id));
    alter table store add foreign key (other) references staff (id);
    create table first_copy (id int primary key, other int);
    create table second_copy (id int primary key, other int);
    insert into s values (1, 1);
  spec:
    defaults: {source: s, mode: mirror}
    syncs: [{target: store}, {target: first_copy}, {source: first_copy, target: second_copy}, {target: staff}]
  steps:
    - run: {inserted: 4, plan: false}
