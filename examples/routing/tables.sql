CREATE TABLE payments (id integer PRIMARY KEY, payee varchar(40), amount decimal(10,2) NOT NULL);
CREATE TABLE payments_to_review (id integer PRIMARY KEY, payee varchar(40), amount decimal(10,2) NOT NULL);
CREATE TABLE payments_cleared (id integer PRIMARY KEY, payee varchar(40), amount decimal(10,2) NOT NULL);
INSERT INTO payments VALUES (1, 'Printer', 240.50), (2, 'Landlord', 3100.00), (3, 'Courier', 18.25);
