create table s (id decimal(9,0) primary key, rev decimal(9,0) not null, edited datetime not null, region varchar(9), name varchar(20), due varchar(20), op varchar(9));
create table plain (id decimal(9,0) primary key, name varchar(20));
create table typed (id decimal(9,0) primary key, region varchar(9), label varchar(40), code char(3), due date, twice decimal(9,2), share real);
create table fed (id decimal(9,0) primary key, name varchar(20));
insert into s values (1, 1, '2020-01-01 00:00:00', 'eu', 'pear', '31/01/2020', 'I'), (2, 2, '2020-02-01 00:00:00', 'eu', 'fig', 'never', 'I'), (3, 3, '2020-03-01 00:00:00', 'eu', 'kiwi', '01/02/2020', 'U');
