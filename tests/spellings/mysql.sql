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
(select group_concat(id, 'x' order by id desc separator ';') from people)
(select group_concat(id order by id separator '⏎') from people)
(select group_concat(id order by id separator :text) from people)
(select name 'a;' from people order by id limit 1)
json_extract('{"a;": 1}', '$."a;"')
if(n is true, @nothing, @@version is null)
(n, id) = (7, 1)
n = any (select id + 6 from people)
n MOD 2 + n DIV 2
mod(n, 2)
~n & 15
n ^ day
n >> 1
!!(n > 1)
not n
! n + 1
not n + 1
n && day
n is unknown
n is not true
(n > 1) + (day > 1)
n - -day
n--day
1--1
n = 7 = 1
n < day < 1
n not between 1 and 2 xor 1
v not regexp '^a'
v rlike '[[:alpha:]]'
v sounds like 'x'
v like binary '%X%'
v like concat('%', 'x', '%')
strcmp(v, ' X ')
"double"
"it's"
'a' "b"
'a\\'
'a\\' 'b'
hex('\n\r\t')
hex('\_\%')
hex('\q')
hex('\\n')
'\'; select 1; -- '
hex(_binary'a\0b')
hex(_latin1'abc')
hex(_utf8mb4 0xC3A9)
hex(_utf8mb4 x'C3A9' collate utf8mb4_bin)
0b101 + 0
b'101' + n
x'41'
0x41 + 0
1.e1
1.5e-1
true + true
null is null
concat(v, '#', n)
concat_ws(';', n, v, day)
if(n > 1, 'a', "b")
ifnull(v, '-')
isnull(v)
interval(n, 1, 5, 10)
elt(2, 'a', v)
field(n, 1, 7)
find_in_set(n, '1,7')
insert(v, 1, 1, ';')
left(v, 2)
right(v, 2)
repeat('ab', day)
lpad(n, 4, '0')
mid(v, 2, 1)
substring(v from -2)
substring_index('a.b.c', '.', -1)
trim(trailing from v)
trim('x' from 'xax')
trim(both ' ' from v)
locate('x', v)
format(n * 1000, 2)
truncate(n / 3, 1)
greatest(n, day)
least(n, day, id)
crc32(v)
md5(concat(id, ';'))
conv(n, 10, 2)
bit_count(n)
char_length('é')
quote(v)
day(at) + day
year(at) * 100 + month(at)
date(at)
time(at)
timestamp(at)
hour(at) + minute(at) + second(at)
week(at, 3)
quarter(at)
last_day(at)
datediff(at, '2020-01-01')
adddate(at, interval n week)
adddate(at, day)
subdate(at, interval day quarter)
date_sub(at, interval '1 2:03' day_minute)
interval day day + at
at + interval n + 1 hour
at + interval -n second
at + interval (select max(id) from people) year
extract(day_second from at)
extract(hour from at + interval day hour)
timestampdiff(month, at, '2030-01-01')
timestampdiff(sql_tsi_day, at, '2030-01-01')
date_format(at, '%Y-%m-%d %H:%i:%s')
str_to_date('01/02/2020 10:11', '%d/%m/%Y %H:%i')
convert_tz(at, '+00:00', '+08:00')
time '10:11:12'
timestamp '2020-01-02 03:04:05' = at
{d '2020-01-02'}
current_date > at
utc_date() > at
cast(at as date)
cast(at as datetime(3))
cast(n as signed)
cast(n as binary(2)) is null
convert(n, decimal(5, 2))
convert(v, char(2) character set latin1)
cast('[1]' as json)
json_object('n', n, 'a;', v)
json_unquote(json_extract('{"n": "a"}', '$.n'))
json_value('{"n": 1}', '$.n' returning signed)
n member of ('[1, 7]')
(select j.x from json_table('[5]', '$[*]' columns (x int path '$')) as j)
regexp_replace(v, '\\s+', '_')
hex(weight_string('a' as char(2)))
row(n, day) < row(7, 4)
n > all (select id from people)
n <> some (select id from people)
exists (select 1 from dual where n > 1)
(select name from people force index (primary) where id = s.n)
(select name from people order by id limit 1, 1)
(select straight_join count(*) from people a straight_join people b)
(select /*+ no_index(people) */ name from people where id = n)
(select `s`.`n` + `p`.`id` from `people` `p` where `p`.`id` = 1)
(select group_concat(distinct name order by name desc separator '') from people)
(select group_concat(name order by id separator '\'') from people)
(select sum(id) from people group by name with rollup order by 1 desc limit 1)
(with recursive c (k) as (select 1 union all select k + 1 from c where k < 4) select sum(k) + s.n from c)
@@session.max_error_count > 0
database() is not null
