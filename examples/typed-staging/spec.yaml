# Load a staging table of raw text into typed columns, and set bad rows aside.
syncs:
  - source: deliveries_raw
    target: deliveries
    mode: upsert
    map:
      id: {position: 1, type: int}
      depot: {position: 2, type: char, length: 3}   # cut to three characters
      parcels: {position: 3, type: int}
      delivered_on: {position: 4, type: date, format: "%d/%m/%Y"}
    reject:
      into: rejects             # created if missing; holds each row with its reason
      max: 10                   # more than this refuses the run
