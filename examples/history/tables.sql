CREATE TABLE staff (id integer PRIMARY KEY, team varchar(40));
CREATE TABLE staff_history (id integer NOT NULL, team varchar(40), valid_from timestamp(6) NULL, valid_to timestamp(6) NULL, is_current integer NOT NULL, UNIQUE (id, valid_from));
INSERT INTO staff VALUES (1, 'Sales'), (2, 'Finance'), (4, 'Support');
INSERT INTO staff_history VALUES (1, 'Sales', '2024-01-08 09:00:00', NULL, 1), (2, 'Support', '2024-01-08 09:00:00', NULL, 1), (3, 'Sales', '2024-06-03 09:00:00', NULL, 1);
