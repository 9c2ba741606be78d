# What a delete reaches, through declared actions and through on_referenced.

a-cascade-reaches-three-levels-and-a-keyless-table:
  setup: &estate |
    create table s (id int primary key);
    create table t (id int primary key);
    create table house (id int primary key, t_id int, foreign key (t_id) references t (id));
    create table room (house_id int, nr int, primary key (house_id, nr), foreign key (house_id) references house (id));
    create table lamp (house_id int, nr int, foreign key (house_id, nr) references room (house_id, nr));
    insert into t values (1), (2);
    insert into house values (10, 1), (20, 2), (21, 2), (30, null);
    insert into room values (10, 1), (20, 1), (20, 2), (30, 1);
    insert into lamp values (10, 1), (20, 1), (20, 1), (20, 2), (20, null);
    insert into s values (1);
  sync: {mode: mirror, on_referenced: cascade}
  steps:
    - run: {deleted: 1, cascaded: 7}
      rows: {select id from house order by id: [[10], [30]], select * from lamp order by house_id: [[10, 1], [20, null]]}

set-null-stops-at-the-first-level:
  setup: *estate
  sync: {mode: reload, on_referenced: set_null}
  steps:
    - run: {deleted: 1, cascaded: 2}
      rows: {select * from house order by id: [[10, 1], [20, null], [21, null], [30, null]], select count(*) from lamp: [[5]]}

set-null-cannot-detach-a-required-link:
  setup: |
    create table s (id int primary key);
    create table t (id int primary key);
    create table badge (id int primary key, t_id int not null, foreign key (t_id) references t (id));
    insert into t values (1), (2);
    insert into badge values (20, 2);
    insert into s values (1);
  sync: {mode: mirror, on_referenced: set_null}
  steps:
    - run: {exit: [2, 3], says: badge}

a-row-reached-by-two-paths-counts-once:
  setup: |
    create table s (id int primary key);
    create table t (id int primary key);
    create table east (id int primary key, t_id int, foreign key (t_id) references t (id));
    create table west (id int primary key, t_id int, foreign key (t_id) references t (id) on delete cascade);
    create table bridge (id int primary key, east_id int, west_id int, foreign key (east_id) references east (id), foreign key (west_id) references west (id));
    insert into t values (1), (2);
    insert into east values (1, 1), (2, 2);
    insert into west values (1, 1), (2, 2);
    insert into bridge values (11, 1, 1), (12, 1, 2), (21, 2, 1), (22, 2, 2);
    insert into s values (1);
  sync: {mode: mirror, on_referenced: cascade}
  steps:
    - run: {deleted: 1, cascaded: 5}
      rows: {select id from bridge: [[11]]}

two-links-from-one-row-are-detached-apart:
  setup: |
    create table s (id int primary key);
    create table t (id int primary key);
    create table letter (id int primary key, sender int, reader int, foreign key (sender) references t (id), foreign key (reader) references t (id));
    insert into t values (1), (2), (3);
    insert into letter values (1, 1, 1), (2, 1, 2), (3, 3, 1), (4, 2, 3);
    insert into s values (1);
  sync: {mode: mirror, on_referenced: set_null}
  steps:
    - run: {deleted: 2, cascaded: 3}
      rows: {select * from letter order by id: [[1, 1, 1], [2, 1, null], [3, null, 1], [4, null, null]]}

a-declared-cascade-is-stopped-by-a-grandchild:
  setup: &forum |
    create table s (id int primary key);
    create table t (id int primary key);
    create table post (id int primary key, t_id int, foreign key (t_id) references t (id) on delete cascade);
    create table bookmark (id int primary key, post_id int, foreign key (post_id) references post (id) on delete set null);
    create table complaint (id int primary key, post_id int, foreign key (post_id) references post (id) on delete restrict);
    insert into t values (1), (2), (3);
    insert into post values (10, 1), (20, 2), (30, 3), (31, 3);
    insert into bookmark values (1, 10), (2, 20), (3, 30);
    insert into complaint values (1, 30);
    insert into s values (1);
  sync: {mode: mirror}
  steps:
    - run: {exit: 3, says: complaint}
    - sql: update complaint set post_id = 10;
      run: {deleted: 2, cascaded: 5}

keep-spares-everything-under-a-held-row:
  setup: *forum
  sync: {mode: mirror, on_referenced: keep}
  steps:
    - run: {deleted: 1, skipped: 1, cascaded: 2}
      rows: {select id from post order by id: [[10], [30], [31]], select post_id from bookmark order by id: [[10], [null], [30]]}

cascade-leaves-a-declared-set-null-as-declared:
  setup: *forum
  sync: {mode: mirror, on_referenced: cascade}
  steps:
    - run: {deleted: 2, cascaded: 6}
      rows: {select post_id from bookmark order by id: [[10], [null], [null]], select count(*) from complaint: [[0]]}

set-null-reaches-below-a-declared-cascade:
  setup: *forum
  sync: {mode: mirror, on_referenced: set_null}
  steps:
    - run: {deleted: 2, cascaded: 6}
      rows: {select id from post: [[10]], select * from complaint: [[1, null]]}

a-cascade-follows-a-child-that-references-itself:
  setup: |
    create table s (id int primary key);
    create table t (id int primary key);
    create table reply (id int primary key, t_id int, answers int, foreign key (t_id) references t (id), foreign key (answers) references reply (id));
    insert into t values (1), (2);
    insert into reply values (1, 1, null), (5, 2, null), (3, null, 5), (7, 1, 3), (2, 2, 7), (4, 1, 1);
    insert into s values (1);
  sync: {mode: mirror, on_referenced: cascade}
  steps:
    - run: {deleted: 1, cascaded: 4}
      rows: {select id from reply order by id: [[1], [4]]}

one-parent-may-not-empty-a-large-child-table:
  setup: |
    create table digit (d int);
    insert into digit values (0), (1), (2), (3), (4), (5), (6), (7), (8), (9), (10);
    create table s (id int primary key);
    create table t (id int primary key);
    create table reading (id int primary key, t_id int, foreign key (t_id) references t (id) on delete cascade);
    insert into t values (1), (2), (3);
    insert into reading select a.d * 11 + b.d, case when a.d = 0 then 1 else 2 end from digit a cross join digit b;
    insert into s values (1), (3);
  sync: {mode: mirror}
  steps:
    - run: {exit: 3, says: reading}
    - run: {args: [--allow-mass-delete], deleted: 1, cascaded: 110}
      rows: {select count(*) from reading: [[11]]}

a-cascade-stays-inside-the-scope:
  setup: |
    create table s (id int primary key, zone int);
    create table t (id int primary key, zone int);
    create table meter (id int primary key, t_id int, foreign key (t_id) references t (id));
    insert into t values (1, 1), (2, 1), (3, 2);
    insert into meter values (10, 1), (20, 2), (30, 3);
    insert into s values (1, 1);
  sync: {target: {table: t, where: zone = 1}, mode: mirror, on_referenced: cascade}
  steps:
    - run: {deleted: 1, cascaded: 1}
      rows: {select id from meter order by id: [[10], [30]]}

a-cascade-comes-round-a-cycle-of-children:
  setup: |
    create table s (id int primary key);
    create table t (id int primary key);
    create table shop (id int primary key, t_id int, manager_id int, foreign key (t_id) references t (id));
    create table clerk (id int primary key, shop_id int not null, foreign key (shop_id) references shop (id));
    alter table shop add foreign key (manager_id) references clerk (id);
    insert into t values (1), (2);
    insert into shop values (1, 1, null), (2, 2, null), (3, 1, null);
    insert into clerk values (10, 1), (20, 2), (30, 3);
    update shop set manager_id = case id when 1 then 10 else 20 end;
    insert into s values (1);
  engines: [mysql, oceanbase, mariadb, postgres]
  sync: {mode: mirror, on_referenced: cascade}
  steps:
    - run: {deleted: 1, cascaded: 4}
      rows: {select id from shop union all select id from clerk order by 1: [[1], [10]]}

set-null-spares-the-required-half-of-a-composite-link:
  setup: |
    create table s (org int, id int, primary key (org, id));
    create table t (org int, id int, primary key (org, id));
    create table desk (id int primary key, org int not null, t_id int, foreign key (org, t_id) references t (org, id));
    insert into t values (1, 1), (1, 2);
    insert into desk values (1, 1, 1), (2, 1, 2);
    insert into s values (1, 1);
  sync: {mode: mirror, on_referenced: set_null}
  steps:
    - run: {deleted: 1, cascaded: 1}
      rows: {select * from desk order by id: [[1, 1, 1], [2, 1, null]]}

a-row-both-deleted-and-detached-counts-once:
  setup: |
    create table s (id int primary key);
    create table t (id int primary key);
    create table memo (id int primary key, author int, editor int, foreign key (author) references t (id) on delete cascade, foreign key (editor) references t (id) on delete set null);
    insert into t values (1), (2);
    insert into memo values (1, 2, 2), (2, 1, 2), (3, 2, 1);
    insert into s values (1);
  sync: {mode: mirror}
  steps:
    - run: {deleted: 1, cascaded: 3}
      rows: {select * from memo: [[2, 1, null]]}

two-parents-that-reach-one-child-count-it-once:
  setup: |
    create table s (id int primary key);
    create table actor (id int primary key);
    create table play (id int primary key);
    create table part (actor_id int, play_id int, primary key (actor_id, play_id), foreign key (actor_id) references actor (id) on delete cascade, foreign key (play_id) references play (id) on delete cascade);
    insert into actor values (1), (2);
    insert into play values (1), (2);
    insert into part values (1, 1), (1, 2), (2, 1), (2, 2);
    insert into s values (1);
  spec:
    defaults: {mode: mirror, source: s}
    syncs: [{target: actor}, {target: play}]
  steps:
    - run: {deleted: 2, cascaded: 3}

a-cascade-stops-at-the-edge-of-the-scope:
  modern: true
  setup: |
    create table s (id int primary key, p int, g int);
    create table t (id int primary key, p int, g int, foreign key (p) references t (id) on delete cascade);
    insert into s values (3, null, 1);
    insert into t values (1, null, 1), (2, 1, 2), (3, null, 1);
  sync: {mode: mirror, target: {table: t, where: g = 1}}
  steps:
    - run: {exit: 3, says: outside target.where}

a-cascade-takes-no-row-that-the-source-still-has:
  setup: |
    create table sp (id int primary key);
    create table s (id int primary key, p int, v varchar(9), rev int);
    create table p (id int primary key);
    create table t (id int primary key, p int, v int, foreign key (p) references p (id) on delete cascade);
    insert into sp values (1), (2), (3);
    insert into s values (1, 1, '1', 1), (2, 2, '2', 2), (3, 3, '3', 3);
  spec:
    defaults: {mode: mirror}
    syncs:
      - {source: sp, target: p}
      - {source: s, target: t, watermark: {column: rev, lookback: 0}, reject: {into: rejects, max: 9}}
  steps:
    - run: {inserted: 6}
    - sql: delete from sp where id = 1;
      run: {exit: 3, says: source still has}
    - sql: update s set p = 2, v = 'bad', rev = 4 where id = 1;
      run: {exit: 3, says: source still has}
    - sql: update s set v = '1' where id = 1;
      run: {updated: 1, deleted: 1}

an-update-cascades-into-no-row-that-is-right-already:
  engines: [postgres, sqlite]
  setup: |
    create table s (id int primary key, n varchar(9), p varchar(9));
    create table t (id int primary key, n varchar(9) not null unique, p varchar(9), foreign key (p) references t (n) on update cascade);
    insert into s values (1, 'x', null), (2, 'b', 'a'), (3, 'a', null);
    insert into t values (1, 'a', null), (2, 'b', 'a');
  sync: {mode: mirror}
  steps:
    - run: {exit: 3, says: differ from its source}
