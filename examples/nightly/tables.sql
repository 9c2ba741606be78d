CREATE TABLE customers_raw (id varchar(20), name varchar(40), region varchar(10));
CREATE TABLE sales_raw (id varchar(20), customer_id varchar(20), amount varchar(20), sold_on varchar(20));
CREATE TABLE customers (id integer PRIMARY KEY, name varchar(40), region varchar(10));
CREATE TABLE sales (id integer PRIMARY KEY, customer_id integer NOT NULL, amount decimal(10,2), sold_on date NOT NULL);
CREATE TABLE customer_history (id integer NOT NULL, name varchar(40), region varchar(10), valid_from timestamp(6) NULL, valid_to timestamp(6) NULL);
CREATE TABLE daily_sales (sold_on date NOT NULL, region varchar(10) NOT NULL, amount decimal(14,2), PRIMARY KEY (sold_on, region));
INSERT INTO customers_raw VALUES ('1', 'Harbour Books', 'north'), ('2', 'Mill Bakery', 'south');
INSERT INTO sales_raw VALUES ('1', '1', '19.50', '03.03.2025'), ('2', '1', '5.25', '03.03.2025'), ('3', '2', '8', '03.03.2025'), ('4', '2', 'n/a', '03.03.2025');
