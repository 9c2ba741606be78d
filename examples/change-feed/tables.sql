CREATE TABLE customer_events (event_id integer PRIMARY KEY, event varchar(10), id integer, city varchar(40));
CREATE TABLE customers (id integer PRIMARY KEY, city varchar(40));
INSERT INTO customers VALUES (1, 'Lyon'), (2, 'Ghent'), (3, 'Graz');
INSERT INTO customer_events VALUES (101, 'edited', 1, 'Nice'), (102, 'closed', 2, NULL), (103, 'viewed', 3, NULL), (104, 'created', 4, 'Turku'), (105, 'edited', 1, 'Porto');
