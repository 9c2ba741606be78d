a-mask-holds-for-every-sync-for-map-and-for-rejects:
  setup: |
    create table s (id int primary key, email varchar(40), age varchar(3));
    create table u (id int primary key);
    create table t (id int primary key, email varchar(40), age int, twin varchar(40), nested varchar(40));
    create table w (id int primary key);
    insert into s values (1, 'a@example.com', '1'), (2, 'b@example.com', 'x'), (3, 'c@other.org', '3');
    insert into u values (1);
  spec:
    defaults: {mode: upsert, mask: {EMAIL: "substr(email, 1, 1)"}}
    syncs:
      - source: {table: s, where: "email like '%example.com'"}
        target: t
        map: {twin: upper(email), nested: (select email from u)}
        mask: {age: "replace(age, '1', '9')"}
        reject: {into: rejects, max: 5}
      - {source: u, target: w}
  steps:
    - run: {inserted: 2, rejected: 1}
      rows:
        select email, age, twin from t: [[a, 9, A]]
        select count(*) from t where nested = 'a': [[1]]
        select count(*) from rejects where row_data like '%example%' or reason like '%example%': [[0]]

keys-that-a-mask-makes-equal-are-duplicates:
  setup: |
    create table s (id varchar(9) primary key, v int);
    create table t (id varchar(9) primary key, v int);
    insert into s values ('ann', 1), ('bob', 2);
    insert into t values ('a', 0), ('z', 0);
  sync: {mode: mirror, mask: {id: "substr(id, 1, 1)"}}
  steps:
    - run: {inserted: 1, updated: 1, deleted: 1}
      rows: {select * from t order by id: [[a, 1], [b, 2]]}
    - sql: insert into s values ('al', 3);
      run: {exit: 3, says: "duplicate key in the source: id = a\\."}

each-shard-is-masked-past-its-watermark:
  setup: |
    create table s_0 (id int primary key, v varchar(9) not null);
    create table s_1 (id int primary key, v varchar(9) not null);
    create table t (id int primary key, v varchar(9));
    insert into s_0 values (1, 'secret');
    insert into s_1 values (2, 'hidden');
  sync: {source: {tables: "s_{0..1}"}, mode: mirror, watermark: id, mask: {v: "nullif(substr(v, 1, 1), 'h')"}}
  steps:
    - run: {inserted: 2}
      rows: {select * from t order by id: [[1, s], [2, null]]}

a-mask-of-a-column-that-no-source-has-is-an-error:
  routes: [run]
  setup: |
    create table s (id int primary key, email varchar(9));
    create table t (id int primary key, email varchar(9));
  spec: {defaults: {mask: {emial: "'x'"}}, syncs: [{source: s, target: t, mode: mirror}]}
  steps:
    - run: {exit: 2, says: did you mean `email`}

a-created-column-has-room-for-what-its-mask-gives:
  setup: |
    create table s (id int primary key, email varchar(3));
    insert into s values (1, 'a@b');
  sync: {mode: mirror, create: true, mask: {email: "replace(email, '@', ' is somebody at ')"}}
  steps:
    - run: {inserted: 1}
      rows: {select email from t: [[a is somebody at b]]}

a-mask-that-fails-does-not-tell-its-value:
  engines: [postgres]
  routes: [run, staged, remote]
  setup: |
    create table s (id int primary key, v text);
    create table t (id int primary key, v text);
    insert into s values (1, 'ssn "123"');
  sync: {mode: mirror, mask: {v: "(v::bigint % 1000)::text"}}
  steps:
    - run: {exit: 1, says: 'bigint: "…"( \(in the step.*)? $'}

a-bad-row-does-not-show-a-variable:
  setup: |
    create table s (id int primary key, v varchar(9));
    create table t (id int primary key, v varchar(3));
    insert into s values (1, 'a');
  spec:
    vars: {secret: hunter2}
    syncs: [{source: s, target: t, mode: mirror, map: {v: "replace(v, 'a', :secret)"}, reject: {into: rejects, max: 1}}]
  steps:
    - run: {rejected: 1}
      rows: {select reason from rejects: [[v "…" is longer than 3 characters]]}
