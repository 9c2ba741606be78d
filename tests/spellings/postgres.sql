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
