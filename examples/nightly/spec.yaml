# A loader lands the day's files as text. This types them, keeps each customer's history and sums up the sales.
defaults:
  log: sync_log                 # for `rowsync status`
syncs:
  - name: type customers
    source: customers_raw       # a full export
    target: customers
    mode: mirror
    map:
      id: {type: int}
  - name: type sales
    source: sales_raw           # only the day's rows
    target: sales
    mode: upsert
    map:
      id: {type: int}
      customer_id: {type: int}
      amount: {type: "decimal(10,2)"}
      sold_on: {type: date, format: "%d.%m.%Y"}
    reject: {into: rejects, max: 25%}
    backup: true                # for `rowsync undo`
  - name: history
    source: customers
    target: customer_history
    mode: history
    key: id
    track: {valid_from: valid_from, valid_to: valid_to}
  - name: facts
    source:
      query: |
        SELECT s.sold_on, c.region, SUM(s.amount) AS amount
        FROM sales s JOIN customers c ON c.id = s.customer_id
        GROUP BY s.sold_on, c.region
    target: daily_sales
    mode: mirror
