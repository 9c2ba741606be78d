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
