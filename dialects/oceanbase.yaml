extends: mysql
title: OceanBase (MySQL mode)
lexicon: {unescaped_members: true}
oldest: "4.2"
capture: tablets

can:
  cancel_skips_handlers: false
  cascades_unseen: false
  indexes_foreign_keys: false
  unquotes_columns_in_triggers: true
  temporary_tables_anywhere: false
  common_tables: true
  stable_reads: true
  single_statement_keeps_zero: false
  judges_by_row_count: true
  window_functions: true
  recursive_queries: true
  recursive_union: false
  hash_joins: true
  cast_to_float: true
  needs_hash_join_hint: false
  byte_collation: false
  full_join: true
  compares_local_times: false
  skips_equal_json: false
  times_with_offsets: false
  temporary_tables: false
  checks_keys_row_by_row: false
  case_sensitive_table_names: false
  forced_join_order: false
  slow_index_ranges: true
  swaps_unique_values: true
  single_statement_guards: true

versions:
  - {before: 4.2.4, unnamed: true, spell: &waits_not {lock_rows: FOR UPDATE NOWAIT}}
  - {from: "4.3", before: 4.3.4, spell: *waits_not}

settings:
  # The defaults stop a statement after 10 seconds. These allow a week, in microseconds.
  ob_query_timeout: "604800000000"
  ob_trx_timeout: "604800000000"
settings_for:
  transaction: {transaction_isolation: "'REPEATABLE-READ'"}
  large_tables: {join_buffer_size: null}
  # The plan of a full read would be kept, and used for the few rows of the next run.
  watermark: {ob_enable_plan_cache: "OFF"}
  lock_timeout: {innodb_lock_wait_timeout: null, lock_wait_timeout: null, ob_trx_lock_timeout: <milliseconds>000}
  statement_timeout: {max_execution_time: null, ob_query_timeout: <milliseconds>000}

formats:
  last_instant: null

errors:
  locked: ["1205"]
  made_twice: ["5734"]
  retry: ["1213", "6002", "6235", "4038", "4138", "6329"]

locked_rows:
  by_direct_writes: null

types:
  array: collection
  vector: collection

spell:
  show_collection: CONCAT('[', array_to_string(<value>, ',', 'NULL'), ']')
  # A conversion of other bytes would fail the statement.
  is_utf8: >-
    HEX(<value>) REGEXP '^(?:[0-7].|(?:C[2-9A-F]|D.|E0(?=[AB])..|ED(?=[89])..|E[1-9ABCEF][89AB].|(?:F0[9AB]|F[1-3][89AB]|F48).[89AB].)[89AB].)*+$'
  garbled: null
  shape_of: LOWER(SUBSTRING_INDEX(ST_AsText(<value>), '(', 1))
  # A time on the calendar's first day is stored, but may not be read back.
  zoned_overflow: <value> > '0000-00-00 00:00:00' AND (<value> < '0001-01-02' OR MONTH(<value>) * DAY(<value>) = 0)
  # Earlier times fit too, but have no UNIX_TIMESTAMP.
  is_skipped_time: <value> > '1970-01-02' AND FROM_UNIXTIME(UNIX_TIMESTAMP(<value>)) <> <value>
  is_enum_error: <value> + 0 = 0
  table_options: null
  materialize: null
  probe_hint: null
  threads_running: null
  replica_status: null
  # ROW_COUNT() keeps its value after an error, so an empty SELECT first sets it to -1.
  succeeded: ROW_COUNT() >= 0
  # A proxy's own statement sets it to 0, so that proves nothing.
  is_in_doubt: "@rowsync_doubt = 1"
  before_step: SELECT 1 FROM DUAL WHERE 0
  begin_holding: SET transaction_isolation = 'READ-COMMITTED'; START TRANSACTION
  begin_reading: SET transaction_isolation = 'REPEATABLE-READ'; START TRANSACTION READ ONLY
  utc_text: >-
    CAST(CASE WHEN <value> > '1970-01-02' THEN TIMESTAMP '1970-01-01 00:00:00' + INTERVAL <seconds> SECOND
    WHEN <value> > '0000-00-00 00:00:00' THEN CONVERT_TZ(<value>, @@time_zone, '+00:00') ELSE <value> END AS CHAR)
  pause_log: null
  resume_log: null
  take_snapshot: SELECT current_scn()
  as_of: AS OF SNAPSHOT <snapshot>
  parallel_hint: PARALLEL(<workers>)
  # A new work table has no statistics, so the optimizer would scan the target for its few rows.
  lookup_hint: USE_NL(<alias>)
  # A named lock can outlive its connection by minutes; a row lock cannot.
  lock: null
  unlock: null
  # A write fails if its row has changed since the snapshot.
  lock_waiting: null
  lock_rows: FOR UPDATE SKIP LOCKED
  # Rights are checked after the columns, but before a model table is looked for.
  may_create: CREATE TABLE <schema>.rowsync_probe LIKE <schema>.rowsync_absent
  grant_create: GRANT CREATE, DROP, SELECT, INSERT, UPDATE, DELETE ON <schema>.* TO <account>
  single_hint: QUERY_TIMEOUT(604800000000)
