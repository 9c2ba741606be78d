extends: standard
title: PostgreSQL
lexicon:
  name_quotes: '"'
  escape_prefixes: true
  national_text: true
  dollar_quotes: true
  continued_text: true
  nested_comments: true
  free_operators: true
  whole_row_names: true
  reserved_values: [current_catalog, current_role, current_schema, current_user, localtime, localtimestamp, session_user, user]
quote: '"'
escapes: backslash
fold: lower
oldest: "15"
longest_name: 63
catalog: pg_catalog
script: aborting_transaction

can:
  full_join: true
  row_ranges: true
  stable_reads: true
  stable_now: true
  case_sensitive_table_names: true
  parallel_connections: true
  input_validation: "16"
  add_column_if_missing: true
  procedures: true
  replica_status: true
  single_statement_guards: true
  merge_conditions: true
  booleans: true

templates:
  merge: merge

types:
  float: double
  bit: other
  json: other
  jsonb: other

settings_for:
  large_tables: {work_mem: "'64MB'", jit: "off"}
  lock_timeout: {lock_timeout: <2>}
  statement_timeout: {statement_timeout: <2>}

errors:
  retry: ["40001", "40P01"]
  denied: ["42501", "25006"]
  duplicate: ["23505"]
  lost: [57P01, 57P02]

spell:
  # IS NOT DISTINCT FROM cannot be hashed, so a join on it is quadratic.
  same_key: ARRAY[<1>] = ARRAY[<2>]
  same_key_across_types: ARRAY[to_jsonb(<1>)] = ARRAY[to_jsonb(<2>)]
  untyped_distinct: to_jsonb(<1>) IS DISTINCT FROM to_jsonb(<2>)
  as_bytes: CAST(<1> AS text) COLLATE "C"
  default_collation: '"default"'
  opaque_as_bytes: CAST(<1> AS text)
  descending: <1> DESC NULLS LAST
  ascending: <1> NULLS FIRST
  override_identity: OVERRIDING SYSTEM VALUE
  # A sequence that was restarted shows no last value, so nextval tells where it stands.
  advance_sequence: |-
    SELECT setval(q.sequence, GREATEST(q.highest, nextval(q.sequence) - 1))
    FROM (SELECT CAST(pg_get_serial_sequence(<3>, <4>) AS regclass) AS sequence, MAX(<2>) AS highest FROM <1>) AS q
    JOIN pg_sequence AS d ON d.seqrelid = q.sequence AND d.seqincrement > 0
    WHERE q.highest > COALESCE(pg_sequence_last_value(q.sequence), d.seqmin - 1)

  typed: CAST(<1> AS <2>)
  show_bytes: CAST(<1> AS text)
  to_char: CAST(<1> AS bpchar)
  to_bytes: convert_to(<1>, 'UTF8')
  nth_part: split_part(<1>, <2>, <3>)
  matches: <1> ~ <2>
  to_decimal: ROUND(CAST(<1> AS numeric), <2>)
  round: ROUND(CAST(<1> AS numeric), <2>)
  to_numeric: CAST(<1> AS numeric)
  to_double: CAST(<1> AS double precision)
  to_float: CAST(<1> AS real)
  bool_to_number: CAST(<1> AS integer)
  to_datetime: CAST(<1> AS timestamp(<2>))
  to_zoned_datetime: CAST(<1> AS timestamptz(<2>))
  to_time: CAST(<1> AS time(<2>))
  # Counted repeats are slow here, and numeric holds any number of digits.
  number_pattern: "^ *[-+]?([0-9]+([.][0-9]*)?|[.][0-9]+)([eE][-+]?[0-9][0-9]?)? *$"
  zone_pattern: "( ?(Z|[-+](0[0-9]|1[0-5])(:?[0-5][0-9])?))?"
  is_valid_input: pg_input_is_valid(<1>, <2>)
  row_text: CAST(<1> AS text)
  row_member: jsonb_build_object(<1>, <2>)
  row_separator: " || "
  add_days: <1> + <2> * INTERVAL '1 day'
  spare_uuid: gen_random_uuid()

  variable: CAST(NULLIF(current_setting('rowsync.<1>'), '') AS <2>)
  assign: SELECT set_config('rowsync.<1>', CAST(<2> AS text), false)
  now: now()
  clock: clock_timestamp()
  now_to_precision: date_bin('<3> microseconds', <1>, '2000-01-01')
  subtract_seconds: <1> - INTERVAL '<2> seconds'
  earliest_time: "'-infinity'"
  lowest_number: "-99999999999999999999999999999999999999"
  time_from_mark: CAST(<1> AS timestamp)
  time_to_mark: to_jsonb(<1>) ->> 0
  zoned_from_mark: CAST(<1> AS timestamptz)
  zoned_to_mark: to_jsonb(<1>) ->> 0

  time_type: timestamptz
  serial_type: bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY
  work_table: UNLOGGED TABLE
  add_column: ALTER TABLE <1> ADD COLUMN IF NOT EXISTS <2>
  drop_temporary_table: DROP TABLE IF EXISTS pg_temp.<1>
  analyze: ANALYZE <1>
  setting: SET <1> = <2>
  # One snapshot, so that a write touches exactly the rows that the guards counted.
  begin: BEGIN ISOLATION LEVEL REPEATABLE READ
  lock: pg_try_advisory_lock(<1>)
  transaction_lock: pg_try_advisory_xact_lock(<1>)
  lock_name: hashtextextended('rowsync:' || <1> || '.' || <2>, 0)
  unlock: SELECT pg_advisory_unlock(<1>)
  current_schema: current_schema()
  connection_id: SELECT pg_backend_pid()
  cancel: SELECT pg_cancel_backend(<1>)
  threads_running: SELECT count(*) FROM pg_stat_activity WHERE state = 'active'
  replica_status: >-
    SELECT CASE WHEN pg_last_wal_receive_lsn() = pg_last_wal_replay_lsn() THEN 0
    ELSE extract(epoch FROM now() - pg_last_xact_replay_timestamp()) END AS seconds_behind
    WHERE pg_is_in_recovery()
  inline_guard: CAST(<1> AS integer) IS NULL
  parameter_type: text

  account: SELECT quote_ident(current_user)
  grant_create: GRANT CREATE ON SCHEMA <1> TO <2>
  may_create: SELECT has_schema_privilege(<2>, 'CREATE')
  may_create_temporary: SELECT has_database_privilege(current_database(), 'TEMPORARY')
