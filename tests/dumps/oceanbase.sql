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
create table near (id int primary key, e vector(3), vector index by_e (e) with (distance = l2, type = hnsw));
create table parted (id int primary key) partition by hash (id) partitions 2;
