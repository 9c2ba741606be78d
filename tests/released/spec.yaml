# The files beside this one hold what release 0.1.0 stored after one run of this spec over tables.sql.
# Each sync has other ingredients of the stored hashes.
vars: {region: eu}
defaults: {new_columns: ignore, log: sync_log}
syncs:
  - {source: s, target: plain, mode: upsert, watermark: rev, backup: true}
  - source: {table: s, where: "region = :region  and name <> 'a;b' /* rare */"}
    target: {table: typed, where: "typed.region = :region"}
    mode: mirror
    watermark: {column: edited, lookback: 1m}
    map:
      label: "upper(coalesce(name, 'it''s'))"
      code: {from: name, type: char, length: 3}
      due: {type: date, format: "%d/%m/%Y"}
      twice: rev * 2
      share: cast(rev as decimal(5,1))
    reject: {into: rejects, max: 5}
  - {source: s, target: fed, mode: changes, dedupe: rev desc, apply: [insert, update], watermark: {column: rev, lookback: 0}}
