# Foreign keys that hold a row, refuse an orphan or follow a changed column.

a-composite-key-holds-only-the-row-that-matches-whole:
  setup: &bins |
    create table s (aisle int, slot int, primary key (aisle, slot));
    create table t (aisle int, slot int, primary key (aisle, slot));
    create table crate (id int primary key, y int, x int, foreign key (x, y) references t (aisle, slot));
    insert into t values (1, 1), (1, 2), (2, 1), (2, 2);
    insert into crate values (1, 2, 1), (2, null, 2);
    insert into s values (1, 1), (3, 3);
  sync: {mode: mirror}
  steps:
    - run: {exit: 3, says: crate}
    - sql: insert into s values (1, 2);
      run: {inserted: 1, deleted: 2}
      rows: {"select * from t order by 1, 2": [[1, 1], [1, 2], [3, 3]]}

a-kept-row-leaves-once-nothing-holds-it:
  setup: *bins
  sync: {mode: mirror, on_referenced: keep, max_deletes: 2}
  steps:
    - run: {inserted: 1, deleted: 2, skipped: 1}
    - sql: delete from crate where id = 1;
      run: {deleted: 1}

a-kept-child-keeps-its-parent-too:
  setup: |
    create table vendor (id int primary key);
    create table part (id int primary key, vendor_id int not null, foreign key (vendor_id) references vendor (id));
    create table repair (part_id int, foreign key (part_id) references part (id));
    create table s_vendor (id int primary key);
    create table s_part (id int primary key, vendor_id int);
    insert into vendor values (1), (2), (3);
    insert into part values (10, 1), (20, 2), (30, 3);
    insert into repair values (20), (20);
    insert into s_vendor values (1);
    insert into s_part values (10, 1);
  spec:
    defaults: {mode: mirror, on_referenced: keep}
    syncs: [{source: s_vendor, target: vendor}, {source: s_part, target: part}]
  steps:
    - run: {deleted: 2, skipped: 2}
      rows: {select id from vendor order by id: [[1], [2]]}

a-child-in-another-database-holds-its-parent:
  setup: |
    create table s (id int primary key);
    create table t (id int primary key);
    create schema {db}_billing;
    create table {db}_billing.invoice (id int primary key, t_id int, foreign key (t_id) references {db}.t (id));
    insert into t values (1), (2), (3);
    insert into {db}_billing.invoice values (8, 2);
    insert into s values (1);
  engines: [mysql, oceanbase, mariadb]
  routes: [run, staged, script, staged-script, statements, procedure, single]
  sync: {mode: mirror}
  steps: &billed
    - run: {exit: 3, says: invoice}
    - sql: update {db}_billing.invoice set t_id = 1;
      run: {deleted: 2}

a-child-in-another-schema-holds-its-parent:
  setup: |
    create table s (id int primary key);
    create table t (id int primary key);
    create schema {db}_billing;
    create table {db}_billing.invoice (id int primary key, t_id int references t);
    insert into t values (1), (2), (3);
    insert into {db}_billing.invoice values (8, 2);
    insert into s values (1);
  engines: [postgres]
  sync: {mode: mirror}
  steps: *billed

a-referenced-column-follows-on-update-cascade:
  setup: |
    create table s (id int primary key, code varchar(5));
    create table t (id int primary key, code varchar(5) not null unique);
    create table flight (id int primary key, code varchar(5), foreign key (code) references t (code) on update cascade);
    insert into t values (1, 'TXL'), (2, 'OSL'), (3, 'RIX');
    insert into flight values (10, 'TXL'), (20, 'OSL'), (30, 'RIX');
    insert into s values (1, 'BER'), (2, 'OSL'), (3, 'RIX');
  sync: {mode: mirror}
  steps:
    - run: {updated: 1}
      rows: {select code from flight order by id: [[BER], [OSL], [RIX]]}
    - sql: update s set code = case id when 2 then 'RIX' else 'OSL' end where id > 1;
      run: {updated: 2}
      rows: {select code from flight order by id: [[BER], [RIX], [OSL]]}

a-referenced-column-without-an-action-changes-only-when-unused:
  setup: |
    create table s (id int primary key, code varchar(5), v int);
    create table t (id int primary key, code varchar(5) not null unique, v int);
    create table flight (id int primary key, code varchar(5), foreign key (code) references t (code));
    insert into t values (1, 'TXL', 0), (2, 'FBU', 0);
    insert into flight values (10, 'TXL');
    insert into s values (1, 'TXL', 1), (2, 'OSL', 0);
  sync: {mode: upsert}
  steps:
    - run: {updated: 2}
    - sql: update s set code = 'BER' where id = 1;
      run: {exit: 3, says: flight}

an-orphan-fails-the-run-and-a-null-link-does-not:
  setup: |
    create table room (wing int, nr int, primary key (wing, nr));
    create table s (id int primary key, wing int, nr int);
    create table t (id int primary key, wing int, nr int, foreign key (wing, nr) references room (wing, nr));
    insert into room values (1, 2), (2, 1);
    insert into s values (1, 1, 2), (2, null, null), (3, 9, null);
  sync: {mode: mirror}
  steps:
    - run: {inserted: 3}
    - sql: update s set nr = 1 where id = 1;
      run: {exit: 3, says: wing|room}

a-rejected-orphan-keeps-its-old-row-until-the-parent-comes:
  setup: |
    create table depot (id int primary key);
    create table s (id int primary key, depot_id int);
    create table t (id int primary key, depot_id int, foreign key (depot_id) references depot (id));
    insert into depot values (1);
    insert into t values (1, 1), (2, 1);
    insert into s values (1, 7), (3, 7), (4, 1);
  sync: {mode: mirror, reject: {into: rejects, max: 2}}
  steps:
    - run: {inserted: 1, deleted: 1, rejected: 2}
      rows:
        select * from t order by id: [[1, 1], [4, 1]]
        select count(*) from rejects where reason like '%depot_id%': [[2]]
    - sql: insert into depot values (7);
      run: {inserted: 1, updated: 1}

the-children-of-a-rejected-parent-are-rejected:
  setup: |
    create table album (id int primary key, title varchar(20) not null);
    create table song (id int primary key, album_id int not null, foreign key (album_id) references album (id));
    create table verse (id int primary key, song_id int not null, foreign key (song_id) references song (id));
    create table s_album (id int primary key, title varchar(20));
    create table s_song (id int primary key, album_id int);
    create table s_verse (id int primary key, song_id int);
    insert into s_album values (1, 'Blue'), (2, null), (3, 'Tide');
    insert into s_song values (10, 1), (20, 2), (90, 9);
    insert into s_verse values (100, 10), (200, 20), (900, 90);
  spec:
    defaults: {mode: mirror, reject: {into: rejects, max: 5}}
    syncs:
      - {source: s_verse, target: verse}
      - {source: s_song, target: song}
      - {source: s_album, target: album}
  steps:
    - run: {inserted: 4, rejected: 5}
      rows: {select id from verse: [[100]]}

a-soft-delete-ignores-children:
  setup: |
    create table s (id int primary key);
    create table t (id int primary key, gone_at datetime);
    create table held (t_id int, foreign key (t_id) references t (id));
    create table swept (t_id int, foreign key (t_id) references t (id) on delete cascade);
    insert into t values (1, null), (2, null);
    insert into held values (2);
    insert into swept values (2);
    insert into s values (1);
  sync: {mode: mirror, track: {deleted_at: gone_at}, on_referenced: cascade}
  steps:
    - run: {deleted: 1}
      rows: {select t_id from held union all select t_id from swept: [[2], [2]], select id from t where gone_at is not null: [[2]]}

a-delete-op-is-held-like-any-delete:
  setup: |
    create table s (id int primary key, v int, op varchar(1));
    create table t (id int primary key, v int);
    create table ticket (id int primary key, t_id int, foreign key (t_id) references t (id));
    insert into t values (1, 0), (2, 0), (3, 0), (4, 0);
    insert into ticket values (10, 1), (20, 2), (40, 4);
    insert into s values (1, 5, 'U'), (2, null, 'D'), (3, null, 'D'), (9, null, 'D');
  sync: {mode: changes, op: {column: op}, on_referenced: keep}
  steps:
    - run: {updated: 1, deleted: 1, skipped: 1}
      rows: {select * from t order by id: [[1, 5], [2, 0], [4, 0]]}

overwrite-cascades-only-from-the-row-that-it-displaces:
  setup: |
    create table s (id int primary key, login varchar(10));
    create table t (id int primary key, login varchar(10) unique, visits int default 0);
    create table token (id int primary key, t_id int, foreign key (t_id) references t (id) on delete cascade);
    create table payment (id int primary key, t_id int, foreign key (t_id) references t (id));
    insert into t values (1, 'ida', 4), (2, 'olof', 5), (3, 'runa', 6);
    insert into token values (10, 1), (20, 2);
    insert into payment values (1, 1), (3, 3);
    insert into s values (1, 'olof');
  sync: {mode: overwrite}
  steps:
    - run: {updated: 1, deleted: 1, cascaded: 1}
      rows: {select id from token: [[10]], select * from t order by id: [[1, olof, 0], [3, runa, 6]]}
    - sql: insert into s values (4, 'runa');
      run: {exit: 3, says: payment}

a-link-finds-its-parent-as-the-collation-does:
  setup: |
    create table colour (name varchar(10) collate utf8mb4_general_ci primary key);
    create table s (id int primary key, colour varchar(10) collate utf8mb4_bin);
    create table t (id int primary key, colour varchar(10) collate utf8mb4_general_ci, foreign key (colour) references colour (name));
    insert into colour values ('teal');
    insert into s values (1, 'TEAL'), (2, 'rust');
  engines: [mysql, oceanbase, mariadb]
  sync: {mode: upsert, reject: {into: rejects, max: 1}}
  steps:
    - run: {inserted: 1, rejected: 1}
      rows: {select * from t: [[1, TEAL]]}

a-deferred-key-is-judged-like-any-other:
  setup: |
    create table s (id int primary key);
    create table t (id int primary key);
    create table pledge (id int primary key, t_id int references t deferrable initially deferred);
    insert into t values (1), (2);
    insert into pledge values (1, 2);
    insert into s values (1);
  engines: [postgres, sqlite]
  sync: {mode: mirror}
  steps:
    - run: {exit: 3, says: pledge}

a-reload-without-a-key-is-held-by-children:
  setup: |
    create table s (code int);
    create table t (code int unique);
    create table voucher (id int primary key, code int, foreign key (code) references t (code));
    insert into t values (1), (2);
    insert into voucher values (1, 2);
    insert into s values (1), (3);
  sync: {mode: reload}
  steps:
    - run: {exit: 3, says: voucher}

a-code-passed-down-a-line-takes-each-child-one-step:
  setup: |
    create table s (id int primary key, nr int);
    create table t (id int primary key, nr int not null unique);
    create table guest (id int primary key, nr int, foreign key (nr) references t (nr) on update cascade);
    insert into t values (1, 1), (2, 2), (3, 3);
    insert into guest values (1, 1), (2, 2), (3, 3);
    insert into s values (1, 2), (2, 3), (3, 4);
  sync: {mode: upsert}
  steps:
    - run: {updated: 3}
      rows: {select nr from guest order by id: [[2], [3], [4]]}

the-heir-of-a-code-does-not-inherit-its-children:
  setup: |
    create table s (id int primary key, code varchar(5));
    create table t (id int primary key, code varchar(5) not null unique);
    create table stamp (id int primary key, code varchar(5), foreign key (code) references t (code) on delete cascade);
    insert into t values (1, 'a'), (2, 'b');
    insert into stamp values (10, 'a'), (20, 'b');
    insert into s values (1, 'a'), (3, 'b');
  sync: {mode: mirror}
  steps:
    - run: {inserted: 1, deleted: 1, cascaded: 1}
      rows: {select id from stamp: [[10]]}
