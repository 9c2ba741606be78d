# Apply a feed in which each row says what happened to a customer.
syncs:
  - source: customer_events
    target: customers
    mode: changes
    op:
      column: event
      insert: created
      update: edited
      delete: [closed, merged]
      ignore: viewed
    dedupe: event_id desc       # the last event of each customer wins
