# Several syncs in one run, ordered by their foreign keys.

three-levels-listed-leaf-first-are-loaded-and-pruned:
  setup: &geography |
    create table country (id int primary key);
    create table city (id int primary key, country_id int not null, foreign key (country_id) references country (id));
    create table street (id int primary key, city_id int not null, foreign key (city_id) references city (id));
    create table s_country (id int primary key);
    create table s_city (id int primary key, country_id int);
    create table s_street (id int primary key, city_id int);
    insert into country values (1), (2);
    insert into city values (11, 1), (21, 2);
    insert into street values (111, 11), (211, 21);
    insert into s_country values (1), (3);
    insert into s_city values (11, 1), (31, 3);
    insert into s_street values (111, 11), (311, 31);
  spec: &leaf-first
    defaults: {mode: mirror}
    syncs: [{source: s_street, target: street}, {source: s_country, target: country}, {source: s_city, target: city}]
  steps:
    - run: {inserted: 3, deleted: 3}
      rows: {select * from street order by id: [[111, 11], [311, 31]], select id from country order by id: [[1], [3]]}
    - sql: |
        update s_country set id = 4 where id = 3;
        update s_city set country_id = 4 where id = 31;
        update s_city set id = 12 where id = 11;
        update s_street set city_id = 12 where id = 111;
      run: {inserted: 2, updated: 2, deleted: 2}
      rows: {select * from city order by id: [[12, 1], [31, 4]], select * from street order by id: [[111, 12], [311, 31]]}

a-child-sync-left-out-by-only-does-not-free-its-parent:
  setup: *geography
  spec: *leaf-first
  steps:
    - run: {args: [--only, country], exit: 3, says: city}
    - run: {args: [--only, street], exit: [1, 3], says: city}

a-child-that-the-source-keeps-holds-its-parent:
  setup: *geography
  spec: *leaf-first
  steps:
    - sql: insert into s_street values (211, 21);
      run: {exit: 3, says: street|city_id}

a-child-that-moves-away-escapes-the-declared-cascade:
  setup: |
    create table shelf (id int primary key);
    create table book (id int primary key, shelf_id int not null, note varchar(10), foreign key (shelf_id) references shelf (id) on delete cascade);
    create table loan (id int primary key, book_id int not null, foreign key (book_id) references book (id) on delete cascade);
    create table s_shelf (id int primary key);
    create table s_book (id int primary key, shelf_id int);
    insert into shelf values (1);
    insert into book values (5, 1, 'signed'), (6, 1, 'torn');
    insert into loan values (50, 5), (60, 6);
    insert into s_shelf values (2);
    insert into s_book values (5, 2);
  spec:
    defaults: {mode: mirror}
    syncs: [{source: s_shelf, target: shelf}, {source: s_book, target: book}]
  steps:
    - run: {inserted: 1, updated: 1, deleted: 2, cascaded: 1}
      rows: {select * from book: [[5, 2, signed]], select id from loan: [[50]]}

a-new-parent-takes-the-unique-value-of-one-that-leaves-late:
  setup: |
    create table brand (id int primary key, code varchar(10) not null unique);
    create table model (id int primary key, brand_id int not null, foreign key (brand_id) references brand (id));
    create table s_brand (id int primary key, code varchar(10));
    create table s_model (id int primary key, brand_id int);
    insert into brand values (1, 'ax'), (2, 'by'), (3, 'cz');
    insert into model values (10, 1), (20, 2);
    insert into s_brand values (3, 'by'), (4, 'ax');
    insert into s_model values (10, 4), (20, 3);
  spec:
    defaults: {mode: mirror}
    syncs: [{source: s_model, target: model}, {source: s_brand, target: brand}]
  steps:
    - run: {inserted: 1, updated: 3, deleted: 2}
      rows: {select * from brand order by id: [[3, by], [4, ax]], select * from model order by id: [[10, 4], [20, 3]]}

two-tables-in-a-cycle-load-change-and-empty:
  setup: |
    create table team (id int primary key, captain_id int);
    create table player (id int primary key, team_id int not null, foreign key (team_id) references team (id));
    alter table team add foreign key (captain_id) references player (id);
    create table s_team (id int primary key, captain_id int);
    create table s_player (id int primary key, team_id int);
    insert into s_team values (1, 10), (2, 20);
    insert into s_player values (10, 1), (11, 1), (20, 2);
  engines: &servers [mysql, oceanbase, mariadb, postgres]
  spec:
    defaults: {mode: mirror, min_source_rows: 0}
    syncs: [{source: s_player, target: player}, {source: s_team, target: team}]
  steps:
    - run: {inserted: 5}
      rows: {select * from team order by id: [[1, 10], [2, 20]]}
    - sql: |
        delete from s_team where id = 2;
        delete from s_player where id in (10, 20);
        insert into s_player values (12, 1);
        update s_team set captain_id = 12;
      run: {inserted: 1, updated: 1, deleted: 3}
      rows: {select * from team: [[1, 12]], select id from player order by id: [[11], [12]]}
    - sql: |
        delete from s_team;
        delete from s_player;
      run: {deleted: 3}

three-tables-in-a-cycle-break-at-the-one-nullable-link:
  setup: |
    create table b (id int primary key, c_id int);
    create table a (id int primary key, b_id int not null, foreign key (b_id) references b (id));
    create table c (id int primary key, a_id int not null, foreign key (a_id) references a (id));
    alter table b add foreign key (c_id) references c (id);
    create table s (a_id int, b_id int, c_id int);
    insert into s values (1, 2, 3), (4, 5, 6);
  engines: *servers
  spec: &ring
    defaults: {mode: mirror}
    syncs:
      - {source: {query: "select a_id as id, b_id from s"}, target: a}
      - {source: {query: "select b_id as id, c_id from s"}, target: b}
      - {source: {query: "select c_id as id, a_id from s"}, target: c}
  steps: &ring-steps
    - run: {inserted: 6}
    - sql: update s set a_id = 7, b_id = 8, c_id = 9 where a_id = 4;
      run: {inserted: 3, deleted: 3}
      rows: {select * from b order by id: [[2, 3], [8, 9]], select * from c order by id: [[3, 1], [9, 7]]}

a-cycle-declared-ahead-of-its-tables-loads:
  setup: |
    create table a (id int primary key, b_id int not null references b);
    create table b (id int primary key, c_id int references c);
    create table c (id int primary key, a_id int not null references a);
    create table s (a_id int, b_id int, c_id int);
    insert into s values (1, 2, 3), (4, 5, 6);
  engines: [sqlite]
  spec: *ring
  steps: *ring-steps

a-later-sync-reads-what-an-earlier-one-wrote:
  setup: |
    create table s (id int primary key, shop int, amount int);
    create table sale (id int primary key, shop int, amount int);
    create table total (shop int primary key, amount int);
    insert into s values (1, 1, 5), (2, 1, 7), (3, 2, 1);
    insert into sale values (9, 3, 100);
    insert into total values (3, 100);
  spec:
    defaults: {mode: mirror}
    syncs: [{source: s, target: sale}, {source: {query: "select shop, sum(amount) as amount from sale group by shop"}, target: total}]
  steps:
    - run: {inserted: 5, deleted: 2, plan: false}
      rows: {select * from total order by shop: [[1, 12], [2, 1]]}

a-later-sync-does-not-see-parents-that-leave-late:
  setup: |
    create table s_owner (id int primary key);
    create table s_pet (id int primary key, owner_id int);
    create table owner (id int primary key);
    create table pet (id int primary key, owner_id int not null, foreign key (owner_id) references owner (id));
    create table owner_copy (id int primary key);
    insert into owner values (1);
    insert into owner_copy values (1);
    insert into pet values (7, 1);
    insert into s_owner values (2);
    insert into s_pet values (7, 2);
  spec:
    defaults: {mode: mirror}
    syncs: [{source: s_owner, target: owner}, {source: owner, target: owner_copy}, {source: s_pet, target: pet}]
  steps:
    - run: {inserted: 2, updated: 1, deleted: 2, plan: false}
      rows: {select id from owner_copy: [[2]]}

a-child-looks-up-the-ids-that-its-parent-was-just-given:
  setup: |
    create table s (id int primary key, genre varchar(10));
    create table genre (id int primary key, name varchar(10) not null unique);
    create table film (id int primary key, genre_id int not null, foreign key (genre_id) references genre (id));
    insert into s values (1, 'noir'), (2, 'western'), (3, 'noir');
  spec:
    defaults: {mode: upsert}
    syncs:
      - {source: {query: "select min(id) * 10 as id, genre as name from s group by genre"}, target: genre}
      - {source: {query: "select s.id, genre.id as genre_id from s join genre on genre.name = s.genre"}, target: film}
  steps:
    - run: {inserted: 5, plan: false}
      rows: {select * from film order by id: [[1, 10], [2, 20], [3, 10]]}

a-synced-child-follows-a-renamed-code:
  setup: &airports |
    create table airport (id int primary key, code varchar(5) not null unique);
    create table gate (id int primary key, code varchar(5), foreign key (code) references airport (code) on update cascade);
    create table s_airport (id int primary key, code varchar(5));
    create table s_gate (id int primary key, code varchar(5));
    insert into airport values (1, 'TXL'), (2, 'OSL');
    insert into gate values (10, 'TXL'), (20, 'TXL');
    insert into s_airport values (1, 'BER'), (2, 'OSL');
    insert into s_gate values (10, 'BER'), (20, 'OSL'), (30, 'BER');
  spec: &gates
    defaults: {mode: mirror}
    syncs: [{source: s_gate, target: gate}, {source: s_airport, target: airport}]
  steps:
    # Gate 10 has followed its airport by the time that the gates are compared.
    - run: {inserted: 1, updated: 2, plan: false}
      rows: {select code from gate order by id: [[BER], [OSL], [BER]]}

a-synced-child-stays-with-a-code-that-changes-hands:
  setup: *airports
  spec: *gates
  steps:
    - sql: |
        insert into s_airport values (3, 'TXL');
        update s_gate set code = 'TXL' where id = 20;
      run: {inserted: 2, updated: 2}
      rows: {select code from gate order by id: [[BER], [TXL], [BER]]}

a-cascade-spares-the-child-that-its-own-sync-moves:
  setup: &lists |
    create table list (id int primary key);
    create table task (id int primary key, list_id int, foreign key (list_id) references list (id));
    create table s_list (id int primary key);
    create table s_task (id int primary key, list_id int);
    insert into list values (1), (2);
    insert into task values (10, 1), (20, 2), (21, 2);
    insert into s_list values (1);
    insert into s_task values (20, 1);
  spec:
    syncs: [{source: s_list, target: list, mode: mirror, on_referenced: cascade}, {source: s_task, target: task, mode: upsert}]
  steps:
    - run: {updated: 1, deleted: 1, cascaded: 1}
      rows: {select * from task order by id: [[10, 1], [20, 1]]}

a-new-child-of-a-parent-that-leaves-is-rejected:
  setup: *lists
  spec:
    defaults: {mode: mirror}
    syncs: [{source: s_list, target: list}, {source: s_task, target: task, reject: {into: rejects, max: 1}}]
  steps:
    - sql: insert into s_task values (22, 2);
      run: {updated: 1, deleted: 3, rejected: 1}
      rows: {select * from task: [[20, 1]]}

a-new-child-keeps-a-parent-that-would-leave:
  setup: *lists
  spec:
    defaults: {mode: mirror}
    syncs: [{source: s_list, target: list, on_referenced: keep}, {source: s_task, target: task}]
  steps:
    - sql: insert into s_task values (22, 2);
      run: {inserted: 1, updated: 1, deleted: 2, skipped: 1}
      rows: {select * from task order by id: [[20, 1], [22, 2]]}

batches-commit-parents-before-children:
  setup: *lists
  routes: [run, staged]
  spec:
    defaults: {mode: mirror, commit_every: 1}
    syncs: [{source: s_task, target: task}, {source: s_list, target: list}]
  steps:
    - sql: |
        insert into s_list values (3), (4);
        insert into s_task values (5, 4), (21, 3);
      run: {inserted: 3, updated: 2, deleted: 2}

a-child-that-is-only-soft-deleted-still-holds-its-parent:
  setup: *lists
  spec:
    defaults: {mode: mirror}
    syncs: [{source: s_list, target: list}, {source: s_task, target: task, track: {deleted_flag: done}}]
  steps:
    - sql: alter table task add done int;
      run: {exit: 3, says: task}

two-syncs-into-one-parent-both-precede-the-child:
  setup: *lists
  spec:
    defaults: {mode: upsert}
    syncs:
      - {name: shared, source: {query: select 7 as id}, target: list}
      - {source: s_task, target: task}
      - {name: private, source: {query: select 8 as id}, target: list}
  steps:
    - sql: insert into s_task values (70, 7), (80, 8);
      run: {inserted: 4, updated: 1}

a-sync-sees-what-a-trigger-and-a-function-make-of-an-earlier-one:
  engines: [mysql, mariadb]
  routes: [run, staged, script]
  setup: |
    create table s (id int primary key, v int);
    create table t (id int primary key, v int);
    create table heard (id int primary key, v int);
    create table u (id int primary key, v int);
    create table w (id int primary key, v int);
    create trigger told after insert on t for each row insert heard values (new.id, new.v);
    create function stored_v(i int) returns int reads sql data return (select v from t where id = i);
    insert into s values (1, 7);
  spec:
    defaults: {mode: mirror}
    syncs: [{source: s, target: t}, {source: heard, target: u}, {source: s, target: w, map: {v: stored_v(id)}}]
  steps:
    - run: {inserted: 3, plan: false}
      rows: {select v from u: [[7]], select v from w: [[7]]}
