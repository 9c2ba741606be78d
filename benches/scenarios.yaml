# Each text is a template over workload.sql. main.rs gives the defaults: a mirror of 200,000 rows, 1% changed,
# against an upsert of the changed rows and a delete. `result` must equal `wanted` after each contender.
mirror:
  rows: 1000000
  rivals: &mirrors
    upsert and delete: "{{ delete() }}{{ upsert() }}"
    three joins: "{{ joined_delete() }}{{ update(copy, differs) }}{{ insert() }}"
  also: [script, plan, saved plan, writer, busy, pt-table-sync, dbt]
wide: {rows: 1000000, extra: [[seq, int, n], [address, varchar(120), "concat(n, ' Long Street, ', md5(concat(n, 'a')))"]], filler: 8, also: [script]}
capture:
  rows: 1000000
  captured: true
  sync: "capture: true"
  # The source's triggers note each key that the drift has touched in the target.
  reset: &noted |
    {{ drift() }}
    update s set qty = qty where {{ quarter([0, 1, 2]) }};
    insert into s select * from gone;
    delete from s where {{ quarter([3]) }};
  rivals: *mirrors
  also: [script, plan]
capture-refresh: {rows: 1000000, captured: true, sync: "capture: true", reset: *noted, rivals: {}, also: [refreshing script], on_request: true}
capture-100-rows: {rows: 1000000, changed: 0.01, captured: true, sync: "capture: true", reset: *noted, rivals: *mirrors, also: [script, plan, triggers]}
ten-million: {rows: 10000000, on_request: true}
thousand-rows: {rows: 1000, also: [script, plan]}
text-key: {rows: 1000000, engines: [mysql], key: [code], extra: [[code, varchar(24) not null, "concat('SKU-', lpad(concat(n * 7, ''), 9, '0'))"]]}
uuid-key: {rows: 1000000, engines: [mysql], key: [uuid], extra: [[uuid, binary(16) not null, "unhex(md5(concat(n, 'u')))"]]}
composite-key: {rows: 1000000, engines: [mysql], key: [tenant, id], extra: [[tenant, int not null, "n % 7"]]}
nullable-key: {engines: [mysql, mariadb, oceanbase], key: [code], null_keys: true, extra: [[code, int, "nullif(n, 5)"]], sync: "key: code", rivals: {three joins: "{{ delete() }}{{ update(copy, differs) }}{{ insert() }}"}}
unchanged: {changed: 0}
tenth-changed: {changed: 10}
all-changed: {changed: 100, sync: "max_deletes: 100%"}
clustered: {clustered: true}
hundred-columns: {rows: 50000, filler: 90}
large-text-and-json:
  rows: 25000
  extra: [[seq, int, n], [body, text, "repeat(md5(concat(n, '')), 200)"], [doc, "{{ 'jsonb' if pg else 'json' }}", "{{ 'jsonb_build_object' if pg else 'json_object' }}('n', n, 'text', repeat(md5(concat(n, 'j')), 60))"]]
unindexed-source:
  setup: "{{ table('heap', false) }}insert into heap select * from s;"
  source: heap
  rivals:
    upsert and delete: "delete {{ '' if pg else 't' }} from t as t where {{ 'not exists (select 1 from heap where heap.id = t.id)' if pg else 'id not in (select id from heap)' }};\n{{ upsert('heap') }}"
query-source:
  source: "{query: 'select {{ of(\"s\") }} from s where s.amount >= 0'}"
  rivals:
    upsert and delete: "{% set q = '(select * from s where amount >= 0)' %}{{ delete(q) }}{{ upsert(q) }}"
soft-deletes:
  setup: alter table t add gone_at {{ stamp }} null;
  sync: "track: {deleted_at: gone_at}"
  result: t where gone_at is null
  rivals:
    three joins: |
      update t set gone_at = now() where gone_at is null and not exists (select 1 from s where {{ on }});
      {{ update(copy ~ ", t.gone_at = null", "(t.gone_at is not null or " ~ differs ~ ")") }}{{ insert() }}
upsert: {mode: upsert, result: &without_gone "t where id not in (select id from gone)", rivals: {upsert: "{{ upsert() }}"}}
overwrite: {mode: overwrite, result: *without_gone, rivals: {upsert: "{{ upsert() }}"}}
append:
  mode: append
  reset: "delete from t where {{ quarter([0, 1, 2]) }};"
  rivals: {insert: "{{ insert() }}"}
reload:
  mode: reload
  rivals:
    delete and insert: "delete from t;\ninsert into t select * from s;"
    upsert and delete: "{{ delete() }}{{ upsert() }}"
changes:
  mode: changes
  changed: 10
  source: feed
  setup: |
    {{ table("feed") }}
    alter table feed add op char(1);
    insert into feed select s.*, 'U' from s where {{ quarter([0, 1, 2]) }};
    insert into feed select gone.*, 'D' from gone;
  rivals:
    upsert and delete: |
      {{ "delete from t using feed as s where" if pg else "delete t from t join feed as s on" }} {{ on }} and s.op = 'D';
      {{ upsert("(select * from feed where op = 'U')") }}
history:
  mode: history
  setup: |
    {{ table("h", false) }}
    alter table h add opened {{ stamp }} null, add closed {{ stamp }} null;
    insert into h ({{ columns }}) select * from s;
    create index h_id on h (id);
  reset: "delete from h where closed is not null;\n{{ drift('h') }}"
  target: h
  sync: "key: id, track: {valid_from: opened, valid_to: closed}"
  result: h where closed is null
  rivals:
    three joins: |
      update h as t set closed = now() where closed is null and not exists (select 1 from s where {{ on }});
      {{ update("t.closed = now()", "t.closed is null and " ~ differs, "s", "h") }}
      insert into h select s.*, now(), null from s left join h as t on {{ on }} and t.closed is null where t.id is null;
rejects:
  setup: |
    {{ table("typed") }}
    alter table typed {{ "alter qty type" if pg else "modify qty" }} varchar(20);
    insert into typed select * from s;
    insert into typed select -id, customer_id, status, amount, 'n/a', name, email, note, created, updated from gone;
    create table bad (id bigint, reason text);
  source: typed
  sync: "reject: {into: rejects, max: 1%}"
  rivals:
    upsert and delete: |
      {% set valid = "qty " ~ ("~" if pg else "regexp") ~ " '^[0-9]+$'" %}
      insert into bad select id, 'qty' from typed where not {{ valid }};
      {{ delete("typed") }}
      {{ upsert("(select id, customer_id, status, amount, case when " ~ valid ~ " then cast(qty as decimal(10)) end as qty, name, email, note, created, updated from typed where " ~ valid ~ ")") }}
foreign-keys:
  setup: |
    create table customer (id int primary key);
    insert into customer select distinct customer_id from s union select customer_id from gone;
    alter table t add foreign key (customer_id) references customer (id);
    create table line (id bigint primary key, t_id bigint, foreign key (t_id) references t (id) on delete cascade);
    create index line_t on line (t_id);
    insert into line select id, id from s where not ({{ quarter([1]) }});
64-shards:
  setup: |
    {% for shard in range(64) %}{{ table("s_" ~ shard) }}insert into s_{{ shard }} select * from s where id % 64 = {{ shard }};
    {% endfor %}
  source: "{tables: 's_{0..63}'}"
  rivals:
    upsert and delete: |
      {% set every %}({% for shard in range(64) %}{{ " union all " if shard else "" }}select id from s_{{ shard }}{% endfor %}){% endset %}
      {{ delete(every) if pg else "delete from t where id not in (select id from " ~ every ~ " as s);" }}
      {% for shard in range(64) %}{{ upsert("s_" ~ shard) }}{% endfor %}
200-tables:
  rows: 400
  setup: |
    {% for n in range(200) %}{{ table("s_" ~ n) }}{{ table("t_" ~ n) }}insert into s_{{ n }} select * from s;
    insert into t_{{ n }} select * from s;
    {% endfor %}
  reset: "{% for n in range(200) %}{{ drift('t_' ~ n) }}{% endfor %}"
  spec: "syncs: [{% for n in range(200) %}{source: s_{{ n }}, target: t_{{ n }}, mode: mirror}, {% endfor %}]"
  result: t_199
  rivals:
    upsert and delete: "{% for n in range(200) %}{{ delete('s_' ~ n, 't_' ~ n) }}{{ upsert('s_' ~ n, 't_' ~ n) }}{% endfor %}"
  also: [offline]
first-load:
  rows: 1000000
  reset: truncate table t;
  rivals: {insert: insert into t select * from s;}
  also: [batched]
watermark:
  rows: 1000000
  changed: 0
  mode: upsert
  setup: create index s_updated on s (updated);
  sync: "watermark: {column: updated, lookback: 5s}"
  primed: true
  reset: &ten-rows update s set qty = qty + 1, updated = '2025-01-01' where id in (1, 11, 111, 1111, 11111, 111111, 222222, 333333, 444444, 555555);
  rivals: &since
    upsert: "{{ upsert(\"(select * from s where updated >= '2025-01-01')\") }}"
  also: [script, plan]
watermark-with-refresh:
  rows: 1000000
  engines: [mysql]
  changed: 0
  mode: upsert
  setup: create index s_updated on s (updated);
  sync: "watermark: {column: updated, lookback: 5s, full_refresh_every: 7d, full_refresh: mirror}"
  primed: true
  reset: *ten-rows
  rivals: *since
  also: [script]
half-indexed-key:
  rows: 4000
  engines: [mysql, mariadb]
  key: [half, id]
  extra: [[half, int not null, "n % 2"]]
  setup: alter table t drop primary key, add key (half);
  sync: "key: [half, id]"
  rivals: {three joins: "{{ joined_delete() }}{{ update(copy, differs) }}{{ insert() }}"}
chain-of-parents:
  rows: 20000
  engines: [mysql, mariadb]
  changed: 0
  extra: [[seq, int, n], [above, bigint not null, "greatest(n - 1, 1)"]]
  setup: alter table t add foreign key (above) references t (id);
  reset: "set foreign_key_checks = 0;\ndelete from t;\nset foreign_key_checks = 1;"
  rivals: {insert: insert into t select * from s order by id;}
typed-load:
  rows: 48000
  engines: [mysql, mariadb]
  changed: 0
  setup: |
    create table landed as select concat(id) as id, concat(customer_id) as customer_id, status, concat(amount) as amount, concat(qty) as qty, name, email, note, date_format(created, '%d.%m.%Y %H:%i:%s') as created, concat(updated) as updated from s;
  reset: truncate table t;
  source: landed
  sync: "map: {created: {from: created, type: datetime, format: '%d.%m.%Y %H:%M:%S'}}, reject: {into: rejects, max: 1%}"
  rivals:
    insert: insert into t select id, customer_id, status, amount, qty, name, email, note, str_to_date(created, '%d.%m.%Y %H:%i:%s'), updated from landed;
two-servers:
  rows: 1000000
  engines: [mysql]
  from: second
  rivals: {dump and load: ""}
  also: [wire, pt-table-sync]
two-servers-ten-million: {rows: 10000000, engines: [mysql], from: second, rivals: {}, on_request: true}
two-servers-first-load: {rows: 1000000, engines: [mysql], from: second, reset: truncate table t;, rivals: {dump and load: ""}, also: [batched]}
mysql-to-oceanbase: {rows: 1000000, engines: [oceanbase], from: second, rivals: {dump and load: ""}}
postgres-to-mysql: {rows: 1000000, engines: [mysql], from: postgres, rivals: {}}
csv:
  rows: 1000000
  engines: [mysql, postgres]
  setup: |
    create {{ "unlogged" if pg else "" }} table staging {{ "(like s)" if pg else "like gone" }};
    alter table staging add primary key (id);
  source: "{file: feed.csv}"
  rivals: {loader: "{{ joined_delete('staging') }}{{ upsert('staging') }}"}
