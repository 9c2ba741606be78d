n mod 2
n div 2
!n
n--1
n # a comment
n <=> null
n xor 1
n & 3 | 8 << 1
`day` + s.`n`
extract(year_month from at)
extract(day from at)
timestampdiff(day, '2020-01-01', at)
timestampadd(day, day, at)
at + interval day day
at - interval '1:2' hour_minute
date_add(at, interval (n + 1) month)
date_format(at, get_format(date, 'EUR'))
date '2020-01-02' < at
trim(both from v)
trim(leading ' ' from v)
substring(v from 2 for n)
position('x' in v)
convert(n, char)
convert(v using utf8mb4)
cast(n as unsigned integer)
cast(v as char character set utf8mb4)
char(65, n + 60 using utf8mb4)
v collate utf8mb4_bin = 'X'
binary v = ' x '
v regexp '\\s'
'%' like '\%'
'a' like '\%'
'a_' like 'a|_' escape '|'
hex('\f\0\Z\b\'')
hex("a""b\"")
hex('a;' 'b')
hex(_utf8mb4'a;⏎')
hex(n'é;')
hex(0x41) + hex(b'1') + hex(x'01') + 1e1 + .5
(select group_concat(id, 'x' order by id desc separator ';') from s)
(select group_concat(id order by id separator '⏎') from s)
(select group_concat(id order by id separator :text) from s)
(select name 'a;' from people order by id limit 1)
json_extract('{"a;": 1}', '$."a;"')
if(n is true, @nothing, @@version is null)
(n, id) = (7, 1)
n = any (select id + 6 from people)
