create table parent (id integer primary key autoincrement, [a b] unsigned big int, 'text' default "word", key text collate nocase unique on conflict ignore);
create table child (
  id integer primary key desc, `index` int constraint up references PARENT on delete cascade deferrable initially deferred,
  at default (datetime('now')), twice as (id * 2), begin -- a comment; with a semicolon
);
create table clustered (a integer, b text, primary key (a) constraint u unique (b) check (a)) without rowid;
create table typed (a text primary key, b any) strict;
create unique index some on child (at collate nocase, lower(begin)) where at is not null;
create view joined as select p.id, c.at "when" from child c left join parent p on p.id = c.`index`;
create trigger stamp after update of id on child
begin update child set at = case when new.begin then begin end where id = new.id; delete from typed; end;
alter table clustered add column c int not null default -1;
