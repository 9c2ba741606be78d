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
