create type mood as enum ('it''s', 'a\b');
create domain positive as int not null default 1 check (value > 0);
create domain feeling as mood;
create collation blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
create sequence tickets;
create table parent (
  id int generated always as identity primary key, ticket bigint default nextval('tickets'), own serial, m mood,
  f feeling, p positive, fulltext tsvector, spatial boolean, exclude int, period int, note text collate blind,
  code varchar(9) collate "C" default 'a;b', at timestamp(3) with time zone default (now() at time zone 'utc'),
  span interval day to second(2), twice int generated always as (own * 2) stored, bits bit varying(3), during int4range,
  unique nulls not distinct (code), exclude using gist (during with &&)
);
create unique index on parent (lower(code), own) include (ticket) where own > 0;
create index on parent using gin (fulltext);
alter table parent enable row level security;
create rule keep as on delete to parent do instead (select 1; select 2);
create function stamp() returns trigger language plpgsql as $f$
begin if new.own = 1 then new.at = now(); end if; select 'x' into new.note; return new; end $f$;
create function one() returns int begin atomic select case when true then 1 end; end;
create trigger stamp before insert or update of own on parent for each row execute function stamp();
create trigger off before delete on parent for each row execute function stamp();
alter table parent disable trigger off;
create trigger search before insert on parent for each row
execute function tsvector_update_trigger('fulltext', 'pg_catalog.english', 'code');
create table priced (price int default 3);
create table heir (id int primary key, up int) inherits (priced);
create table parted (id int not null, up int, at timestamptz, primary key (id)) partition by range (id);
create table part_1 partition of parted for values from (0) to (9);
create table part_2 partition of parted default;
alter table part_1 add constraint up foreign key (up) references parent on delete set null (up) deferrable;
create trigger whole after delete on parted for each row execute function stamp();
create trigger part before update on part_1 for each row execute function stamp();
create view joined (a, b) as select p.id, h.price from heir h left join parent p on p.id = h.up;
create materialized view kept as select id, count(*) from parent group by id;
create unique index on kept (id);
-- since 18
alter table priced add constraint has_price not null price not valid;
-- since 18
alter table heir add foreign key (up) references parent not enforced;
