create table `defaults` (
  emoji varchar(9) default '😀x', required varchar(9) not null default '😀?', bytes varbinary(9) default x'61ff00',
  padded binary(3) default 'a', clock_text varchar(30) default 'CURRENT_TIMESTAMP', quoted varchar(19) default 'a''b\\c',
  clock timestamp(3) null default current_timestamp(3) on update current_timestamp(3), born year default 2020,
  mood enum('😀', 'a b', 'c,d') default '😀', tags set('a', 'b') default 'a,b', n int(5) unsigned zerofill comment 'not null'
) default charset utf8mb4;
create table parent (id int auto_increment primary key, code varchar(20) collate utf8mb4_bin, unique (code(5)));
create table child (
  id int, `key` int, at datetime, doubled int as (id * 2) stored, doc json, primary key (id), check (id > 0),
  constraint up foreign key (`key`) references parent (id) on delete set null on update cascade
) comment 'as select; engine = MyISAM';
create table old (
  id int, v text character set latin1, e enum('a\\b', 'c'',''d'), sum int default (1 + 2),
  said varchar(20) default (concat('it''s', '\\')), hidden int invisible, fulltext (v)
) engine = MyISAM;
create table parted (id int primary key) partition by hash (id) partitions 2;
create view joined as select p.id, c.at as `when` from child c left join parent p on p.id = c.`key`;
create trigger stamp before insert on child for each row
begin if new.id = 1 then set new.at = now(), new.`key` = null; end if; end;
create procedure make() begin create table made (id int); drop table parent; end;
create table computed (v varchar(9), unique ((lower(v))));
-- since 8.0.30
set sql_generate_invisible_primary_key = 1;
create table keyless (v int);
