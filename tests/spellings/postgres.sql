make_interval(days => n)
make_interval(days := day)
n between symmetric 9 and 1
n'ab ' = 'ab'
n'a; ' = 'a;'
n is distinct from day
n isnull
n # 3
|/ n
n*-1
n operator(pg_catalog.+) day
n::double precision
n::numeric(5, 2)
cast(v as character varying(2))
at::timestamp(0) without time zone at time zone 'utc' at time zone 'utc'
at + interval '1' day
at + interval '1 2' day to hour
at > timestamp with time zone '2020-01-01 00:00+00'
(at, at) overlaps (date '2020-01-01', interval '2 days')
extract(day from at)
overlay(v placing 'y' from 2 for n)
substring(v similar '%#"x#"%' escape '#')
v similar to '%x%'
v collate "C" < 'y'
normalize(v, nfc) is nfc normalized
(array[n, day, :number])[2:n]
(array[[1, n], [:number, 4]])[:id]
n = any (array[1, 7])
'{"a": 1}'::jsonb ? 'a'
'{"a;": 1}'::jsonb ->> 'a;'
'{"a": 1}'::jsonb ?| array['a']
to_jsonb(s) ->> 'n'
row_to_json(s.*) ->> 'day'
(s).n
$$it's;$$
$rowsync_step$ $$ $rowsync_step$
'a\b'
E'a\f\x41\101\'\u00e9'
U&'\0061;'
U&'!0061' uescape '!'
'a'⏎'b;'
n /* a /* nested */ comment */ + 1
xmlelement(name day, xmlattributes(n as v), v)
(select string_agg(name, ';' order by id) filter (where id <= s.id) from people)
(select percentile_disc(0.5) within group (order by id) from people)
(select sum(x) from generate_series(1, n) as g (x))
(with recursive c (k) as (select 1 union all select k + 1 from c where k < s.n) select max(k) from c)
(select distinct on (id) name from people order by id fetch first 1 row only)
n ^ 2
@ -n
||/ 27.0
~n
n & 3 | 8
n << 2
n notnull
n is not distinct from 7
(n > 1) is unknown
not n > 1
n::text || 'a' || day
n::text::int
-n::int
'1'::int + n
int '1' + n
numeric '1.5' * n
double precision '1.5'
n::bit(4)
n::boolean
1_000 + n
0x10 + n
0o17 + 0b11
b'101' | b'010'
x'1f'::int
"n" + s."day"
U&"\006e"
E'a\\'
E'a\nb'
e'it\'s;'
E'a'⏎'\n'
'\'
'\\'
'\n'
$a$ $b$ ' $a$
$$a⏎;b$$
$rowsync$ $rowsync_step_1$ $rowsync$
v ~ '\s'
v ~* 'X'
v !~ '^a'
v ~~ '%x%'
v ilike '%X%'
v not ilike all (array['a', 'b'])
v like any (array['%x%'])
v not similar to '(a|b)%'
v ^@ ' '
trim(both from v)
trim(leading ' ' from v)
trim(trailing from v, ' ')
position('x' in v)
substring(v from 2)
substring(v for 2)
substring(v from '[a-z]')
format('%s;%L;%I', n, v, 'a b')
concat_ws(';', n, v)
left(v, -1)
right(v, 2)
split_part('a;b', ';', 2)
regexp_replace(v, '(\w)', '\1\1', 'g')
translate(v, 'x ', ';_')
quote_literal(v)
md5(id::text)
encode('\x41'::bytea, 'hex')
to_char(at, 'YYYY-MM-DD"T"HH24:MI:SS')
to_char(n, 'FM000')
to_date('01.02.2020', 'DD.MM.YYYY')
date_trunc('month', at)
date_part('day', at) + day
extract(epoch from at)
extract('dow' from at)
extract(isoyear from at + day * interval '1 year')
at::date + day
at::time(0)
at - timestamp '2020-01-01'
age(at, date '2000-01-01')
interval '1:30' minute to second
interval (0) '1.6 seconds'
at at time zone 'Asia/Tokyo' at time zone 'utc'
at at time zone interval '+08:00' at time zone 'utc'
make_date(year => 2020, month => 1, day => day)
time with time zone '10:00+02'
current_date > at
localtimestamp(0) > at
greatest(n, day)
least(n, null)
num_nonnulls(n, v)
pg_typeof(n)
collation for (v)
array[n, day]
array[]::int[]
'{1,2}'::int array
(array[1, 2, 3])[n:]
(array[1, 2, 3])[1:day]
(string_to_array('a;b', ';'))[2]
array[n] @> array[7]
array[n] && array[day, 1]
array(select id from people where id <= n order by id)
n <> all (select id from people)
row(n, v)
(n, day) < (7, 4)
(row(n, day)).f2
int4range(1, 5) @> n
'[1,5)'::int4range -|- int4range(5, 9)
point(n, day) <-> point(0, 0)
'10.0.0.1'::inet << '10.0.0.0/8'
to_tsvector('simple', 'a b') @@ to_tsquery('simple', 'a')
jsonb_build_object('n', n, 'v', v)
'{"a": {"b": 1}}'::jsonb #>> '{a,b}'
'{"a": 1}'::jsonb ?& array['a']
'{"a": 1}'::jsonb @? '$.a ? (@ > 0)'
'{"a": 1}'::jsonb #- '{a}'
('{"n": 1}'::jsonb)['n']
json_object('a': n, 'b' value day)
json_array(n, v null on null)
json_value(jsonb '{"n": 1}', '$.n' returning int default 0 on empty)
v is json
xmlforest(n as day, v)
xmlserialize(content xmlparse(content '<a/>') as text)
concat(variadic array[n, day])
pg_catalog.abs(-n)
(values (n + 1))
(select x from (values (1), (2)) as v (x) where x = n)
(select count(*) from unnest(array[n, day]) with ordinality as u (x, k) where x > k)
(select max(y) from people p, lateral (select p.id + s.n as y) l)
(select count(*) from only people)
(select array_agg(name order by id desc) from people)
(select id from people order by id using > limit 1)
(select id from people order by name desc nulls last offset 1 rows fetch next 1 rows only)
(select count(*) from (table people) p)
(select count(*) from (select id from people except select n) e)
(select count(*) from people group by grouping sets (()))
(with p as materialized (select id from people) select sum(id) * n from p)
count(*) filter (where n > 1) over ()
sum(n) over (order by id groups between 1 preceding and current row exclude current row)
