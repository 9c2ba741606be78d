CREATE TABLE orders (id integer PRIMARY KEY, status varchar(20), updated_at timestamp(0) NULL);
CREATE INDEX orders_updated_at ON orders (updated_at);
CREATE TABLE orders_report (id integer PRIMARY KEY, status varchar(20), updated_at timestamp(0) NULL);
INSERT INTO orders VALUES (1, 'shipped', '2025-03-01 09:00:00'), (2, 'paid', '2025-03-02 14:30:00'), (3, 'placed', '2025-03-03 11:15:00');
