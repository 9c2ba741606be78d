soft-delete:
  example: soft-delete
  snapshot: true
  steps:
    - run: {inserted: 1, updated: 1, deleted: 2}
      rows:
        select name, change_type, changed_at is not null from fruit order by id:
          [[Apple, null, 0], [Mango, Changed, 1], [Lychee, Removed, 1], [Pear, Removed, 1], [Grape, Added, 1]]

watermark:
  example: watermark
  snapshot: true
  steps:
    - run: {inserted: 3}
    - sql: |
        update orders set status = 'shipped', updated_at = '2025-03-04 08:00:00' where id = 2;
        delete from orders where id = 1;
      run: {updated: 1}
    - run: {args: [--full-refresh], deleted: 1}
      rows:
        select id, status from orders_report order by id: [[2, shipped], [3, placed]]

change-feed:
  example: change-feed
  steps:
    - run: {inserted: 1, updated: 1, deleted: 1}
      rows:
        select id, city from customers order by id: [[1, Porto], [3, Graz], [4, Turku]]

routing:
  example: routing
  steps:
    - run: {inserted: 3}
    - sql: update payments set amount = 1200 where id = 1;
      run: {inserted: 1, deleted: 1}
      rows:
        select id from payments_to_review order by id: [[1], [2]]
        select id from payments_cleared: [[3]]

typed-staging:
  example: typed-staging
  snapshot: true
  steps:
    - run: {inserted: 2, rejected: 2}
      rows:
        select * from deliveries order by id: [[1, LIS, 12, '2025-01-31'], [4, OSL, 3, null]]
        select count(*) from rejects: [[2]]

history:
  example: history
  snapshot: true
  steps:
    - run: {inserted: 1, updated: 1, deleted: 1}
      rows:
        select id, team, is_current from staff_history order by id, valid_from:
          [[1, Sales, 1], [2, Support, 0], [2, Finance, 1], [3, Sales, 0], [4, Support, 1]]

a-plain-mirror-reads-well:
  snapshot: true
  setup: |
    create table s (id integer primary key, name varchar(40) not null, price decimal(8,2));
    create table t (id integer primary key, name varchar(40) not null, price decimal(8,2));
    insert into s values (1, 'Fig', 3.5);
  sync: {mode: mirror}
  steps:
    - run: {inserted: 1}

nightly:
  example: nightly
  steps:
    - run: {inserted: 9, rejected: 1, plan: false}
      rows:
        select region, amount from daily_sales order by region: [[north, 24.75], [south, 8]]
    - sql: |
        update customers_raw set region = 'north' where id = '2';
        delete from sales_raw;
        insert into sales_raw values ('4', '2', '2', '03.03.2025');
      run: {inserted: 1, updated: 3, deleted: 1, plan: false}
      rows:
        select region, amount from daily_sales: [[north, 34.75]]
        select count(*) from customer_history: [[3]]
