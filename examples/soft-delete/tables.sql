CREATE TABLE fruit_feed (id integer PRIMARY KEY, name varchar(40), sales integer);
CREATE TABLE fruit (id integer PRIMARY KEY, name varchar(40), sales integer, change_type varchar(10), changed_at timestamp(0) NULL);
INSERT INTO fruit_feed VALUES (1, 'Apple', 10), (2, 'Mango', 25), (5, 'Grape', 7);
INSERT INTO fruit (id, name, sales) VALUES (1, 'Apple', 10), (2, 'Mango', 20), (3, 'Lychee', 30), (4, 'Pear', 40);
