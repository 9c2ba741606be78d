{# The tables, their drift, and the SQL that people usually write. Statements end a line with a semicolon. #}
{% set pg = engine == "postgres" %}
{% set stamp = "timestamp" if pg else "datetime" %}
{% macro after(day) %}{{ "timestamp '" ~ day ~ "' + n * interval '1 second'" if pg else "'" ~ day ~ "' + interval n second" }}{% endmacro %}
{% set shape = extra + [
  ["id", "bigint not null", "n"],
  ["customer_id", "int not null", "n % 1000 * 7919 % 100000"],
  ["status", "varchar(16) not null", "case n % 3 when 0 then 'new' when 1 then 'paid' else 'shipped' end"],
  ["amount", "decimal(12,2) not null", "n % 99999 / 100.0"],
  ["qty", "int", "n % 50"],
  ["name", "varchar(64)", "concat('Customer ', n)"],
  ["email", "varchar(96)", "concat('user', n, '@example.com')"],
  ["note", "varchar(200)", "case when n % 4 > 0 then md5(concat(n, '')) end"],
  ["created", stamp ~ " not null", after("2024-01-01")],
  ["updated", stamp ~ " not null", after("2024-06-01")],
] %}
{% set names = shape | map(attribute=0) | list %}
{% set others = names | reject("in", key) | list %}
{% set columns = names | join(", ") %}
{% macro of(alias) %}{% for name in names %}{{ alias }}.{{ name }}{{ "" if loop.last else ", " }}{% endfor %}{% endmacro %}
{% set on %}{% for name in key %}s.{{ name }} {{ "<=>" if null_keys else "=" }} t.{{ name }}{{ "" if loop.last else " and " }}{% endfor %}{% endset %}
{% set differs %}({% for name in others %}{{ "s." ~ name ~ " is distinct from t." ~ name if pg else "not (s." ~ name ~ " <=> t." ~ name ~ ")" }}{{ "" if loop.last else " or " }}{% endfor %}){% endset %}

{# Half of the changed rows differ, a quarter is missing from the target, and a quarter from the source. #}
{% macro quarter(which) %}
{% if changed == 0 %}1 = 0
{% elif clustered %}id between {{ rows // 2 }} and {{ rows // 2 + (rows * changed / 100) | int - 1 }} and id % 4 in ({{ which | join(", ") }})
{% elif rows * changed / 100 <= 10000 and rows >= 100000 %}
{# A list spares each turn a scan. #}
{% set step = (400 / changed) | round | int %}
id in ({% for part in which %}{% for n in range(part * step // 4, rows + 1, step) %}{{ n }}, {% endfor %}{% endfor %}0)
{% else %}id % {{ (400 / changed) | round | int }} in ({% for part in which %}{{ (part * 100 / changed) | round | int }}{{ "" if loop.last else ", " }}{% endfor %})
{% endif %}
{% endmacro %}

{% macro table(name, indexed=true) %}
create table {{ name }} ({% for column in shape %}{{ column[0] }} {{ column[1] }}{{ "" if loop.last else ", " }}{% endfor %}{{ (", unique (" if null_keys else ", primary key (") ~ key | join(", ") ~ ")" if indexed else "" }});
{% if indexed %}create index {{ name }}_customer on {{ name }} (customer_id);{% endif %}
{% endmacro %}

{% macro tables() %}
{{ table("s") }}
{{ table("t") }}
{{ table("gone", false) }}
insert into s select {{ shape | map(attribute=2) | join(", ") }} from {{ numbers }} order by {{ shape[0][2] }};
insert into gone select * from s where {{ quarter([3]) }};
delete from s where {{ quarter([3]) }};
insert into t select * from s;
{% endmacro %}

{% macro drift(t="t") %}
delete from {{ t }} where {{ quarter([1, 3]) }};
insert into {{ t }} ({{ columns }}) select * from gone;
update {{ t }} set qty = -1 where {{ quarter([0, 2]) }};
{% endmacro %}

{% macro delete(s="s", t="t") %}
delete {{ "" if pg else "t" }} from {{ t }} as t where not exists (select 1 from {{ s }} as s where {{ on }});
{% endmacro %}

{% macro joined_delete(s="s", t="t") %}
{% if pg %}{{ delete(s, t) }}{% else %}delete t from {{ t }} as t left join {{ s }} as s on {{ on }} where s.id is null;
{% endif %}
{% endmacro %}

{% macro insert(s="s", t="t") %}
insert into {{ t }} ({{ columns }}) select {{ of("s") }} from {{ s }} as s left join {{ t }} as t on {{ on }} where t.id is null;
{% endmacro %}

{% macro update(set, where, s="s", t="t") %}
{% if pg %}update {{ t }} as t set {{ set | replace("t.", "") }} from {{ s }} as s where {{ on }} and {{ where }};
{% else %}update {{ t }} as t join {{ s }} as s on {{ on }} set {{ set }} where {{ where }};
{% endif %}
{% endmacro %}
{% set copy %}{% for name in others %}t.{{ name }} = s.{{ name }}{{ "" if loop.last else ", " }}{% endfor %}{% endset %}

{% macro upsert(s="s", t="t") %}
{% if pg %}merge into {{ t }} as t using {{ s }} as s on {{ on }} when matched and {{ differs }} then update set {% for name in others %}{{ name }} = s.{{ name }}{{ "" if loop.last else ", " }}{% endfor %} when not matched then insert ({{ columns }}) values ({{ of("s") }});
{% else %}insert into {{ t }} ({{ columns }}) select {{ of("s") }} from {{ s }} as s left join {{ t }} as t on {{ on }} where t.id is null or {{ differs }} on duplicate key update {% for name in others %}{{ name }} = values({{ name }}){{ "" if loop.last else ", " }}{% endfor %};
{% endif %}
{% endmacro %}

{% macro digest(rows) %}
select concat(count(*), ' ', sum({{ "hashtext(row(" ~ columns ~ ")::text)" if pg else "crc32(concat_ws('|', " ~ columns ~ "))" }})) from {{ rows }}
{% endmacro %}
