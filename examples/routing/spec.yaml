# Send each payment to one of two tables. A payment whose amount crosses the
# threshold leaves one table and enters the other in the same transaction.
vars:
  threshold: 1000
defaults:
  mode: mirror
  min_source_rows: 0            # either route may be empty
syncs:
  - source: {table: payments, where: "amount >= :threshold"}
    target: {table: payments_to_review, where: "true"}   # the sync owns the whole table
  - source: {table: payments, where: "amount < :threshold"}
    target: {table: payments_cleared, where: "true"}
