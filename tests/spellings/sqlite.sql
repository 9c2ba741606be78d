[n] + `day` + "id"
n is day
n is not day
n notnull
n not null
n == 7
v glob '*x*'
v collate nocase = ' X '
max(n, day)
'a\' || v
'{"a;": 1}' ->> '$."a;"'
hex(x'00ff') || 0x10
cast(n as unsigned big int)
s.rowid + rowid
iif(n, 'a⏎b', null)
(select group_concat(value, ';') from json_each('[1, 2]') where value <= s.id)
(with c (k) as (values (1), (2)) select sum(k) + n from c)
n isnull
n is distinct from day
n is not distinct from 7
~n
n & 3 | 8
n << 2
n || day || v
-n || 1
not n
n = 7 = 1
n in ()
n not in (1, 2)
(n, day) < (7, 4)
v not glob '[a-w]*'
v like '%X%' collate binary
v collate rtrim = ' x'
like('%x%', v)
glob('*x*', v)
'\'
'\\'
'\n'
x'41'
1.e1
1.5e-1
true + true
"s"."n"
[s].[day]
main.s.n
_rowid_
oid
typeof(v)
quote(v)
unicode('é')
char(65, 59)
instr(v, 'x')
trim(v, ' x')
substr(v, -2)
printf('%s;%05d', v, n)
format('%q', 'it''s')
ifnull(v, '-')
min(n, day, id)
sign(-n)
likely(n)
hex(zeroblob(2))
cast(v as blob)
cast('1.5x' as real)
cast(n as varying character(9))
date(at, '+1 day')
date(at, '+' || day || ' days', 'start of month')
time(at)
strftime('%Y-%m-%d %H:%M', at)
round(julianday(at) - julianday('2020-01-01'), 3)
unixepoch(at)
current_date > at
json_object('n', n, 'v', v)
json_extract('{"n": 1}', '$.n')
'[1, 2]' -> 1
json_array(n, v) ->> '$[#-1]'
(values (n + 1))
(select column1 from (values (1), (2)) where column1 = n)
(select count(*) from people indexed by people_by_name where name > 'A')
(select count(*) from people not indexed where id < n)
(select name from people order by id limit 1, 1)
(select id from people order by name desc nulls last limit 1)
(select count(*) filter (where id < n) from people)
(select count(*) from (select id from people except select n))
(select count(*) from (select id from people intersect select 1))
(select key from json_each('{"a": 1}') j where j.value = n)
(select count(*) from pragma_table_info('people'))
(with recursive c (k) as (select 1 union all select k + 1 from c where k < s.n) select max(k) from c)
(with p as not materialized (select id from people) select sum(id) * n from p)
count(*) filter (where n > 1) over ()
sum(n) over (order by id groups between 1 preceding and current row exclude current row)
