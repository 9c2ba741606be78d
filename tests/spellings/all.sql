n + 1
-n * (id - 2)
s.n - -1
n /* a comment */ + 1 -- another; with 'quotes
case when n > 1 and v is not null then 'a;b' else 'it''s' end
case day when 3 then n end
coalesce(v, '{{ x }}')
replace(v, ' ', '⏎')
case when n not between 1 and day or v not like '%x%' then 1 else 0 end
case when n in (1, day, 7) then 1 else 0 end
cast(n as char(3))
(select max(n) from s)
(select count(*) from s o where o.id <= s.id)
(select count(*) from s where s.id > 1)
(select name from people p where p.id = s.id)
(select name from people where people.id = day - 2)
(select max(x) from (select id as x from people union all select 0) d where x < s.id)
case when exists (select 1 from people t where t.id = s.id) then 1 else 0 end
:text
:number * n
(select name from people order by id limit 1 offset :number)
n - - -1
+n
- (n)
n * 2 + day * 3 - id % 7
(n + day) * (n - day)
((((n))))
n % 3
n / 2.0 > 1
1.50 * n
1e2 > n
0.5 + .5
9007199254740993 + n
-9223372036854775807 + n
007 + n
N + Day + S.id
s . n
n⏎+⏎day
n /* ; */ + /* ' */ day /* " */
n /**/ + 1
n /* :other */ + 1
n -- :number
'-- no comment'
'/* no comment */'
'/*'
'*/'
'#'
';'
''
''''
''''''
'"'
'`'
'?'
'$1'
'@a'
'a:b'
'12:30:00'
'{% if %}'
'{# x #}'
'<value>'
'%s %d {0} {}'
'é漢🍐'
'  two  spaces  '
'a⏎⏎  b'
'a;⏎b'
'a⏎-- b'
'a⏎delimiter $$'
'rowsync_op'
'select 1; drop table t'
'n'
's.n'
lower(v)
upper(trim(v))
length(v)
ltrim(rtrim(v))
substr(v, 2, 1)
replace(replace(v, 'x', ';'), ' ', '''')
abs(-n)
round(n / 3.0, 2)
nullif(n, 7)
coalesce(nullif(n, 7), nullif(day, 3), id)
coalesce(null, null, n)
case when v is null then 1 when v = ' x ' then 2 else 3 end
case n when day then 'same' when 7 then case when id > 1 then 'a' else 'b' end end
case when not n = 7 then 1 else 0 end
case when not (n = 7 or day = 3) and id > 0 then 1 else 0 end
case when n = 7 or day = 3 and id < 0 then 1 else 0 end
case when n <> day then 1 else 0 end
case when n != day then 1 else 0 end
case when n>=day then 1 else 0 end
case when n<=-1 then 1 else 0 end
case when n between 1 and 5 and day between 2 and 4 then 1 else 0 end
case when n not in (1, null) then 1 else 0 end
case when v like '_x_' then 1 else 0 end
case when 'a%' like 'a!%' escape '!' then 1 else 0 end
case when (n > 1) is true then 1 else 0 end
case when (v = 'a') is not false then 1 else 0 end
case when (n, day) in (select id, id + 2 from people) then 1 else 0 end
case when n in (select id from people) then 1 else 0 end
case when n not in (select id from people where id <> s.day) then 1 else 0 end
case when not exists (select * from people where id = n) then 1 else 0 end
case when at > '2020-06-01' then 1 else 0 end
case when true then n end
cast(n as decimal(6, 2))
cast(cast(n as char(9)) as decimal(4))
(select 1)
(select n)
(select s.n + id from people where id = 1)
(select id from people where id = 2)
(select people.id from people where people.id = s.n)
(select s.id from people s where s.name = 'Bob')
(select max(s.id) from people as s)
(select t.name from people t where t.id = s.n)
(select d.name from people d where d.id = s.n)
(select w.name from people w where w.id = s.n)
(select c.name from people c where c.id = s.n)
(select m.name from people m where m.id = s.n)
(select src.name from people src where src.id = s.n)
(select name as n from people order by n limit 1)
(select name from people where id = n)
(select name from people where id = (select min(id) from people where id >= n))
(select max(a.id + b.id) from people a join people b on a.id < b.id and b.id <= s.n)
(select count(*) from people a left join people b on b.id = a.id + 1 where a.id < s.day)
(select count(*) from people a join people b using (id) where id < day)
(select count(*) from people natural join people b)
(select count(*) from people a, people b where a.id < n)
(select count(*) from people a cross join (select 1 as n) b where a.id = n)
(select count(distinct name) from people where id <= n)
(select sum(id) from people group by name having sum(id) > 1)
(select max(id) from people having max(id) < s.n)
(select id from people where id = 1 union select id from people where id < 0)
(select count(*) from (select name from people union all select 'x') as u)
(select o.n from s as o where o.id = s.id + 1)
(select o.day from s o where o.id = s.id - 1)
(select max(id) from s)
(select min(id) from s where id > 20000)
(select s.n from s where s.id = 3)
(select name from people order by id desc limit 1)
(with p as (select id from people) select max(id) + s.n from p)
(with s as (select 5 as n) select n from s)
(select max(r) from (select row_number() over (order by id) as r from people) x)
row_number() over (order by id)
rank() over (order by n desc)
dense_rank() over (partition by day order by n)
count(*) over ()
sum(n) over (order by id rows between 1 preceding and 1 following)
lag(id) over (order by id)
lead(id, 2, 0) over (order by s.id)
min(id) over (partition by n)
ntile(3) over (order by id)
max(id) over () - id
case when n = :number then :text end
length(:text)+:number
-:number
coalesce(v,:text)
(select count(*) from people where name <> :text)
