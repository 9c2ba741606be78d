CREATE TABLE deliveries_raw (field1 varchar(40), field2 varchar(40), field3 varchar(40), field4 varchar(40));
CREATE TABLE deliveries (id integer PRIMARY KEY, depot char(3), parcels integer NOT NULL, delivered_on date);
INSERT INTO deliveries_raw VALUES ('1', 'LISBON', '12', '31/01/2025'), ('2', 'MADRID', 'a dozen', '03/02/2025'), ('3', 'ROME', '7', '30/02/2025'), ('4', 'OSLO', '3', NULL);
