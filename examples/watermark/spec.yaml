# Read only recent rows on most runs, and reconcile the whole table once a week.
syncs:
  - source: orders
    target: orders_report
    mode: upsert
    watermark:
      column: updated_at
      lookback: 2h              # covers transactions that commit late
      full_refresh_every: 7d
      full_refresh: mirror      # the weekly run also removes deleted orders
