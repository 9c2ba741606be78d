extends: standard
title: SQLite
lexicon:
  name_quotes: '"`['
quote: '"'
escapes: char
oldest: "3.39"
longest_name: 255
catalog: pragma
capture: pragma
script: step_table

can:
  hashes: false
  displaces_unseen: true
  restricts_at_once: true
  serial_transactions: true
  computes_default_in_join: false
  stable_reads: true
  flexible_types: true
  nul_in_text: true
  row_ids: true
  casts_anything_to_bytes: true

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
  lock_timeout: {busy_timeout: <milliseconds>}

errors:
  denied: ["8"]
  duplicate: ["1555", "2067"]
  busy: &busy ["5", "261", "517"]
  lock_timeout: *busy

own_types:
  time: datetime
  serial: integer PRIMARY KEY

# A number with more digits than a float has stays exact only as text.
carried_types: {unsigned_bigint: text, long_number: text, decimal_digits: [15, 15], local_time: datetime, instant: datetime, uuid: text}

locked_rows:
  instead: the database file against other writers

spell:
  distinct: <a> IS NOT <b>
  same_key: <a> IS <b>
  untyped_distinct: <a> IS NOT <b> COLLATE BINARY
  as_bytes: <value> COLLATE BINARY
  default_collation: BINARY
  is_not_integer: typeof(<value>) NOT IN ('integer', 'null')
  default_value: null
  materialize: LIMIT -1
  # A stored copy gets an index only on values with the affinity of those sought, and no CAST suits a date.
  text_affinity: CAST(<value> AS TEXT)
  number_affinity: CAST(<value> AS NUMERIC)
  no_affinity: +<value>

  show_bytes: "'0x' || hex(<value>)"
  char_length: length(<value>)
  byte_length: length(CAST(<value> AS blob))
  pad: <value> || printf('%*s', <length> - length(<value>), '')
  two_digits: substr('0' || <value>, 1 + (length(<value>) > 1))
  nth_part: json_extract('[' || replace(json_quote(<value>), <separator>, '","') || ']', '$[<offset>]')
  is_number: <value> = CAST(<value> AS NUMERIC)
  globs: (<value>) GLOB <pattern>
  holds_number: typeof(<value>) IN ('integer', 'real')
  is_date: date(substr(<value>, 1, 10), '+0 days') IS substr(<value>, 1, 10) AND date(<value>) IS NOT NULL
  is_time: instr(<value>, ':') > 0 AND time(<value>) IS NOT NULL
  to_decimal: CAST(<value> AS NUMERIC)
  round: CAST(<value> AS NUMERIC)
  to_integer: CASE WHEN <value> = CAST(<value> AS INTEGER) THEN CAST(<value> AS INTEGER) ELSE round(<value>) END
  to_double: CAST(<value> AS REAL)
  to_date: substr(<value>, 1, 10)
  row_text: "'{' || <members> || '}'"
  row_member: json_quote(<name>) || ':' || CASE typeof(<value>) WHEN 'blob' THEN json_quote(hex(<value>)) ELSE json_quote(<value>) END
  row_separator: " || ',' || "
  add_days: date(<value>, <days> || ' days')

  variable_table: CREATE TEMPORARY TABLE IF NOT EXISTS rowsync_variable (name text PRIMARY KEY, value)
  variable: (SELECT value FROM rowsync_variable WHERE name = '<name>')
  assign: REPLACE INTO rowsync_variable SELECT '<name>', <value>
  now: strftime('%Y-%m-%d %H:%M:%f', 'now', 'localtime')
  clock: strftime('%Y-%m-%d %H:%M:%f', 'now', 'localtime')
  epoch_milliseconds: CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER)
  now_to_precision: substr(<now>, 1, <length>)
  # A time may be stored as text or as seconds. Texts with offsets sort up to 26 hours out of order.
  subtract_seconds: CASE WHEN <value> = CAST(<value> AS NUMERIC) THEN <value> - <seconds> ELSE datetime(substr(<value>, 1, 19), '-<seconds> seconds', iif(substr(<value>, 17) GLOB '*[-+Z]*', '-26 hours', '0 hours')) END
  is_past: CASE WHEN <value> = CAST(<value> AS NUMERIC) THEN <value> <= unixepoch() ELSE <value> <= <now> END
  earliest_time: "-9e999"
  lowest_number: "-9e999"
  time_from_mark: CASE WHEN <mark> = CAST(<mark> AS NUMERIC) THEN CAST(<mark> AS NUMERIC) ELSE <mark> END
  time_to_mark: <value>
  create_own_index: CREATE INDEX IF NOT EXISTS <name> ON <bare_table> (<columns>)
  drop_temporary_table: DROP TABLE IF EXISTS temp.<table>
  keys_are_off: (SELECT foreign_keys FROM pragma_foreign_keys) = 0
  defer_key_checks: PRAGMA defer_foreign_keys = ON
  analyze: ANALYZE <table>
  setting: PRAGMA <name> = <value>
  begin: BEGIN IMMEDIATE
  begin_reading: BEGIN
  wait_for_writers: PRAGMA busy_timeout = <milliseconds>
  gate: (SELECT n FROM rowsync_step) = <steps>
  inline_guard: json_extract('{}', <refusal>) IS NULL
  server_identity: (SELECT file FROM pragma_database_list WHERE name = 'main')
  exact_text: quote(<value>)
  explain: EXPLAIN QUERY PLAN <statement>
