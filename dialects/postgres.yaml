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
capture: pg_catalog
script: aborting_transaction

can:
  procedure_inherits_transaction: true
  trims_char_on_cast: true
  writes_in_common_tables: true
  transactional_session: true
  transactional_truncate: true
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
  special_numbers: true

templates:
  merge: merge

types:
  float: double
  name: text(63)
  bit: other
  json: other
  jsonb: other

settings:
  # Rows that a policy hides then fail the run, instead of looking deleted.
  row_security: "off"
  extra_float_digits: "1"
settings_for:
  large_tables: {work_mem: "'64MB'", jit: "off"}
  sending: {idle_in_transaction_session_timeout: "0", intervalstyle: "'postgres'", bytea_output: "'hex'"}
  landing: {timezone: "'UTC'"}
  lock_timeout: {lock_timeout: <milliseconds>}
  statement_timeout: {statement_timeout: <milliseconds>}

errors:
  retry: ["40001", "40P01"]
  denied: ["42501", "25006"]
  duplicate: ["23505"]
  lock_timeout: [55P03]
  lost: [57P01, 57P02]

own_types:
  entry_id: uuid
  time: timestamptz

carried_types: {bytes: bytea, json: jsonb, uuid: uuid}

formats:
  # Counted repeats are slow here, and numeric holds any number of digits.
  number: "^ *([-+]?([0-9]+([.][0-9]*)?|[.][0-9]+)([eE][-+]?[0-9][0-9]?[0-9]?)?|NaN|[-+]?Infinity) *$"
  duration: "^(([01]?[0-9]|2[0-3]):[0-5]?[0-9](:[0-5]?[0-9]([.][0-9]{1,9})?)?|24:00(:00)?)$"
  endless_time: "-?infinity"
  zone: "( ?(Z|[-+](0[0-9]|1[0-5])(:?[0-5][0-9])?))?"

spell:
  # IS NOT DISTINCT FROM cannot be hashed, so a join on it is quadratic.
  same_key: ARRAY[<a>] = ARRAY[<b>]
  same_key_across_types: ARRAY[to_jsonb(<a>)] = ARRAY[to_jsonb(<b>)]
  untyped_distinct: to_jsonb(<a>) IS DISTINCT FROM to_jsonb(<b>)
  as_bytes: CAST(<value> AS text) COLLATE "C"
  default_collation: '"default"'
  opaque_as_bytes: CAST(<value> AS text)
  descending: <value> DESC NULLS LAST
  ascending: <value> NULLS FIRST
  override_identity: OVERRIDING SYSTEM VALUE
  # A sequence that was restarted shows no last value, so nextval tells where it stands.
  advance_sequence: |-
    SELECT setval(q.sequence, GREATEST(q.highest, nextval(q.sequence) - 1))
    FROM (SELECT CAST(<sequence> AS regclass) AS sequence, MAX(<column>) AS highest FROM <rows>) AS q
    JOIN pg_sequence AS d ON d.seqrelid = q.sequence AND d.seqincrement > 0
    WHERE q.highest > COALESCE(pg_sequence_last_value(q.sequence), d.seqmin - 1)

  owned_sequence: pg_get_serial_sequence(<table>, <column>)
  typed: CAST(<value> AS <declared>)
  show_bytes: CAST(<value> AS text)
  to_char: CAST(<value> AS bpchar)
  to_bytes: convert_to(<value>, 'UTF8')
  nth_part: split_part(<value>, <separator>, <position>)
  matches: <value> ~ (<pattern>)
  to_decimal: ROUND(CAST(<value> AS numeric), <scale>)
  round: ROUND(CAST(<value> AS numeric), <scale>)
  to_numeric: CAST(<value> AS numeric)
  to_double: CAST(<value> AS double precision)
  to_float: CAST(<value> AS real)
  bool_to_number: CAST(<value> AS integer)
  to_datetime: CAST(<value> AS timestamp(<precision>))
  to_zoned_datetime: CAST(<value> AS timestamptz(<precision>))
  to_time: CAST(<value> AS time(<precision>))
  scale_of: scale(<value>)
  # A date goes further than a timestamp, and another zone can take a timestamp past either end.
  is_within_calendar: <value> BETWEEN '4714-11-26 BC' AND '294276-12-30' OR NOT isfinite(<value>)
  is_skipped_time: CAST(CAST(<value> AS timestamptz) AS timestamp) <> <value>
  is_valid_input: pg_input_is_valid(<value>, <declared>)
  row_text: CAST(<members> AS text)
  row_member: jsonb_build_object(<name>, <value>)
  row_separator: " || "
  add_days: <value> + <days> * INTERVAL '1 day'
  spare_uuid: gen_random_uuid()
  # A sequence would change what lastval() tells the application.
  new_entry_id: gen_random_uuid()

  variable: CAST(NULLIF(current_setting('rowsync.<name>'), '') AS <declared>)
  assign: SELECT set_config('rowsync.<name>', CAST(<value> AS text), false)
  now: now()
  clock: clock_timestamp()
  epoch_milliseconds: CAST(extract(epoch FROM statement_timestamp()) * 1000 AS bigint)
  now_to_precision: date_bin('<step> microseconds', <now>, '2000-01-01')
  subtract_seconds: <value> - INTERVAL '<seconds> seconds'
  earliest_time: "'-infinity'"
  time_from_mark: CAST(<mark> AS timestamp)
  time_to_mark: to_jsonb(<value>) ->> 0
  zoned_from_mark: CAST(<mark> AS timestamptz)
  zoned_start: CAST(<mark> AS timestamptz) - INTERVAL '<seconds> seconds'
  is_finite: <value> < 'Infinity'
  zoned_to_mark: to_jsonb(<value>) ->> 0
  work_table: UNLOGGED TABLE
  add_column: ALTER TABLE <table> ADD COLUMN IF NOT EXISTS <definition>
  drop_temporary_table: DROP TABLE IF EXISTS pg_temp.<table>
  fire_deferred: SET CONSTRAINTS ALL IMMEDIATE
  analyze: ANALYZE <table> (<columns>)
  # One snapshot, so that a write touches exactly the rows that the guards counted.
  begin: BEGIN ISOLATION LEVEL REPEATABLE READ
  take_snapshot: SELECT pg_export_snapshot()
  use_snapshot: BEGIN ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT <snapshot>
  # No snapshot is kept while a transaction only holds a lock.
  begin_holding: BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = 0
  setting: SET LOCAL <name> = <value>
  restore_variable: SET LOCAL "rowsync.<name>" = <value>
  lock: pg_try_advisory_lock(hashtextextended('rowsync:' || <schema> || '.' || <table>, 0))
  transaction_lock: pg_try_advisory_xact_lock(hashtextextended('rowsync:' || <schema> || '.' || <table>, 0))
  current_schema: current_schema()
  current_database: current_database()
  server_identity: (SELECT concat_ws('/', system_identifier, current_database(), current_schema()) FROM pg_control_system())
  row_digest: encode(sha256(convert_to(CAST(ROW(<values>) AS text), 'UTF8')), 'hex')
  number_of_hex: CAST(CAST('x' || <digits> AS bit(60)) AS bigint)
  begin_reading: BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY
  utc_text: CAST(<value> AT TIME ZONE 'UTC' AS text)
  not_after: to_timestamp(<seconds> - 7200)
  short_digest: substr(sha256(convert_to(CAST(ROW(<values>) AS text), 'UTF8')), 1, 16)
  # Behind a pooler, the name follows the client from one server process to the next.
  connection_id: SELECT quote_literal(set_config('application_name', 'rowsync ' || left(gen_random_uuid()::text, 13), false))
  cancel: SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE application_name = <id> AND state = 'active'
  threads_running: SELECT count(*) FROM pg_stat_activity WHERE state = 'active'
  replica_status: >-
    SELECT CASE WHEN pg_last_wal_receive_lsn() = pg_last_wal_replay_lsn() THEN 0
    ELSE extract(epoch FROM now() - pg_last_xact_replay_timestamp()) END AS seconds_behind
    WHERE pg_is_in_recovery()
  inline_guard: CAST(<refusal> AS integer) IS NULL
  parameter_type: text

  account: SELECT quote_ident(current_user)
  grant_create: GRANT CREATE ON SCHEMA <schema> TO <account>
  grant_temporary: GRANT TEMPORARY ON DATABASE <database> TO <account>
  grant_sequences: GRANT USAGE, UPDATE ON ALL SEQUENCES IN SCHEMA <schema> TO <account>
  may_create: SELECT has_schema_privilege(<schema_text>, 'CREATE')
  may_create_temporary: SELECT has_database_privilege(current_database(), 'TEMPORARY')
