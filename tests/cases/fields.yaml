length-cuts-in-characters-and-char-pads:
  setup: |
    create table s (c1 varchar(9), c2 varchar(20), c3 int);
    create table t (id int primary key, short varchar(3), fixed varchar(9), digits varchar(9));
    insert into s values ('1', '東京🗼タワー', 123456), ('2', 'é', 7), ('3', null, null), ('4', '', -12);
  sync:
    mode: mirror
    map:
      id: {position: 1, type: int}
      short: {position: 2, type: varchar, length: 3}
      fixed: {from: c2, type: char, length: 4}
      digits: {from: c3, type: varchar, length: 2}
  steps:
    - run: {inserted: 4}
      rows:
        select * from t order by id: [[1, 東京🗼, 東京🗼タ, '12'], [2, é, 'é   ', '7'], [3, null, null, null], [4, '', '    ', '-1']]

a-position-past-the-last-column-is-a-spec-error:
  routes: [run, script, offline]
  setup: |
    create table s (id int primary key, v int);
    create table t (id int primary key, v int);
  sync: {mode: upsert, map: {v: {position: 3}}}
  steps:
    - run: {exit: 2, says: position}

date-formats-are-read:
  setup: |
    create table s (id int primary key, dotted varchar(20), packed int, stamped varchar(30));
    create table t (id int primary key, dotted date, packed date, stamped datetime);
    insert into s values (1, '29.02.2020', 19991231, '12/31/2021 23:59:58'), (2, null, null, null);
  sync:
    mode: upsert
    map:
      dotted: {type: date, format: "%d.%m.%Y"}
      packed: {type: date, format: "%Y%m%d"}
      stamped: {type: timestamp, format: "%m/%d/%Y %H:%M:%S"}
  steps:
    - run: {inserted: 2}
      rows:
        select * from t order by id: [[1, '2020-02-29', '1999-12-31', '2021-12-31 23:59:58'], [2, null, null, null]]
    - sql: update s set dotted = '29.02.2100' where id = 2;
      run: {exit: [1, 3], says: dotted}
    - sql: update s set dotted = '01.02.2020 or so' where id = 2;
      run: {exit: [1, 3], says: dotted}
    - sql: update s set dotted = null, stamped = '01/01/2021 25:00:00' where id = 2;
      run: {exit: [1, 3], says: stamped}
    - sql: update s set stamped = '01/1//2021 10:00:00' where id = 2;
      run: {exit: [1, 3], says: stamped}
    - sql: update s set stamped = '1/2/2021 3:04:5' where id = 2;
      run: {updated: 1}
      rows: {select stamped from t where id = 2: [['2021-01-02 03:04:05']]}

month-names-short-years-and-a-12-hour-clock-are-read:
  setup: |
    create table s (id int primary key, sent varchar(30));
    create table t (id int primary key, sent datetime);
    insert into s values (1, '05-Mar-21 12:10 AM'), (2, '31-Dec-99 01:05 PM');
  sync: {mode: upsert, map: {sent: {type: timestamp, format: "%d-%b-%y %I:%M %p"}}}
  steps:
    - run: {inserted: 2}
      rows: {select sent from t order by id: [['2021-03-05 00:10:00'], ['1999-12-31 13:05:00']]}

a-field-type-holds-even-when-the-target-is-text:
  setup: |
    create table s (id int primary key, amount varchar(9));
    create table t (id int primary key, amount varchar(9));
    insert into s values (1, '0042');
  sync: {mode: upsert, map: {amount: {type: int}}}
  steps:
    - run: {inserted: 1}
      rows: {select amount from t: [['42']]}
    - sql: insert into s values (2, '4 2');
      run: {exit: [1, 3], says: amount}

numbers-in-text-may-have-signs-and-exponents:
  setup: |
    create table s (id int primary key, whole varchar(24), part varchar(24));
    create table t (id int primary key, whole bigint, part decimal(8,2));
    insert into s values (1, '+5', '.5'), (2, '-9223372036854775808', '-1.25e2'), (3, '9223372036854775807', '999999.99');
  sync: {mode: upsert}
  steps:
    - run: {inserted: 3}
      rows:
        select whole, part from t order by id: [['5', 0.5], ['-9223372036854775808', -125], ['9223372036854775807', 999999.99]]
    - sql: update s set whole = '9223372036854775808' where id = 3;
      run: {exit: [1, 3], says: whole}
