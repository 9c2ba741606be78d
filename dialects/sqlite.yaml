extends: standard
title: SQLite
lexicon:
  name_quotes: '"`['
quote: '"'
escapes: char
oldest: "3.39"
longest_name: 255
catalog: pragma
script: step_table

can:
  stable_reads: true
  flexible_types: true
  row_ids: true

templates:
  delete: delete_where_in

types:
  integer: bigint
  real: double
  float: double
  boolean: other
  bool: other
  json: other
  uuid: other
  year: smallint
  bit: other
  timestamptz: datetime

settings_for:
  lock_timeout: {busy_timeout: <2>}

errors:
  denied: ["8"]
  duplicate: ["1555", "2067"]
  busy: ["5", "261", "517"]

spell:
  distinct: <1> IS NOT <2>
  same_key: <1> IS <2>
  untyped_distinct: <1> IS NOT <2> COLLATE BINARY
  as_bytes: <1> COLLATE BINARY
  default_collation: BINARY
  is_not_integer: typeof(<1>) NOT IN ('integer', 'null')
  default: null
  materialize: LIMIT -1
  # A stored copy gets an index only on values with the affinity of those sought, and no CAST suits a date.
  text_affinity: CAST(<1> AS TEXT)
  number_affinity: CAST(<1> AS NUMERIC)
  no_affinity: +<1>

  show_bytes: "'0x' || hex(<1>)"
  char_length: length(<1>)
  byte_length: length(CAST(<1> AS blob))
  pad: <1> || printf('%*s', <2> - length(<1>), '')
  two_digits: substr('0' || <1>, 1 + (length(<1>) > 1))
  nth_part: json_extract('[' || replace(json_quote(<1>), <2>, '","') || ']', '$[<4>]')
  is_number: <1> = CAST(<1> AS NUMERIC)
  is_date: date(substr(<1>, 1, 10), '+0 days') IS substr(<1>, 1, 10) AND date(<1>) IS NOT NULL
  is_time: time(<1>) IS NOT NULL
  to_decimal: CAST(<1> AS NUMERIC)
  round: CAST(<1> AS NUMERIC)
  to_integer: CASE WHEN <1> = CAST(<1> AS INTEGER) THEN CAST(<1> AS INTEGER) ELSE round(<1>) END
  to_double: CAST(<1> AS REAL)
  to_date: substr(<1>, 1, 10)
  row_text: "'{' || <1> || '}'"
  row_member: json_quote(<1>) || ':' || CASE typeof(<2>) WHEN 'blob' THEN json_quote(hex(<2>)) ELSE json_quote(<2>) END
  row_separator: " || ',' || "
  add_days: date(<1>, <2> || ' days')

  variable_table: CREATE TEMPORARY TABLE IF NOT EXISTS rowsync_variable (name text PRIMARY KEY, value)
  variable: (SELECT value FROM rowsync_variable WHERE name = '<1>')
  assign: REPLACE INTO rowsync_variable SELECT '<1>', <2>
  now: strftime('%Y-%m-%d %H:%M:%f', 'now', 'localtime')
  clock: strftime('%Y-%m-%d %H:%M:%f', 'now', 'localtime')
  now_to_precision: substr(<1>, 1, <2>)
  # A time may be stored as text or as seconds.
  subtract_seconds: CASE WHEN <1> = CAST(<1> AS NUMERIC) THEN <1> - <2> ELSE datetime(substr(<1>, 1, 19), '-<2> seconds') END
  is_past: CASE WHEN <1> = CAST(<1> AS NUMERIC) THEN <1> <= unixepoch() ELSE <1> <= <2> END
  earliest_time: "-9e999"
  lowest_number: "-9e999"
  time_from_mark: CASE WHEN <1> = CAST(<1> AS NUMERIC) THEN CAST(<1> AS NUMERIC) ELSE <1> END
  time_to_mark: <1>

  time_type: datetime
  serial_type: integer PRIMARY KEY
  create_own_index: CREATE INDEX IF NOT EXISTS <1> ON <2> (<3>)
  drop_temporary_table: DROP TABLE IF EXISTS temp.<1>
  analyze: ANALYZE <1>
  setting: PRAGMA <1> = <2>
  begin: BEGIN IMMEDIATE
  wait_for_writers: PRAGMA busy_timeout = <1>
  locked_scope: the database file against other writers
  gate: (SELECT done FROM rowsync_step) = <1>
  explain: EXPLAIN QUERY PLAN <1>
