extends: standard
title: MySQL
lexicon:
  name_quotes: "`"
  double_quoted_text: true
  backslash_escapes: true
  national_text: true
  hash_comments: true
  dashes_need_space: true
  conditional_comments: true
  names_start_with_digits: true
  user_variables: true
  ambiguous_pipes: true
  lossy_definitions: true
  reserved_values: [current_user, localtime, localtimestamp, utc_date, utc_time, utc_timestamp]
quote: "`"
escapes: hex
oldest: "5.7"
longest_name: 64
catalog: information_schema
script: step_counter

can:
  window_functions: "8.0"
  recursive_queries: "8.0"
  hash_joins: "8.0.20"
  cast_to_float: "8.0.17"
  needs_hash_join_hint: "8.0.20"
  byte_collation: "8.0.17"
  reopens_temporary_tables: false
  checks_keys_row_by_row: true
  loose_text_equality: true
  case_sensitive_table_names: true
  inline_indexes: true
  parallel_connections: true
  forced_join_order: true
  zero_dates: true
  procedures: true
  replica_status: "8.0.22"
  single_statement_guards: "8.0"

templates:
  update: update_join
  delete: delete_join
  upsert: upsert_on_duplicate_key

types:
  text: text(65535)
  blob: blob(65535)
  timestamp: timestamptz(0)
  datetime: datetime(0)
  time: time(0)
  decimal: decimal(10,0)
  numeric: decimal(10,0)
  float: real
  real: double
  bool: tinyint
  boolean: tinyint
  serial: bigint unsigned

settings:
  sql_mode: "'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION,ERROR_FOR_DIVISION_BY_ZERO'"
  sql_safe_updates: "OFF"
settings_for:
  transaction:
    autocommit: "ON"
    # READ COMMITTED locks no unchanged row, but a statement binlog forbids it.
    transaction_isolation: IF(@@binlog_format = 'STATEMENT', 'REPEATABLE-READ', 'READ-COMMITTED')
  foreign_keys: {foreign_key_checks: "ON"}
  large_tables: {join_buffer_size: "67108864"}
  recursion: {cte_max_recursion_depth: "1000000"}
  lock_timeout: {innodb_lock_wait_timeout: <1>, lock_wait_timeout: <1>}
  statement_timeout: {max_execution_time: <2>}

errors:
  retry: ["1213"]
  duplicate: ["1062"]
  denied: ["1044", "1142", "1143", "1290", "1792"]
  lost: ["1053", "1927", "4031"]

spell:
  no_table_with_where: DUAL
  distinct: NOT (<1> <=> <2>)
  same_key: <1> <=> <2>
  concat: CONCAT(<1>)
  concat_separator: ", "
  materialize: LIMIT 18446744073709551615
  # 5.7 tests computed text for NULL by reading it as a number, which fails a write.
  presence_of_text: CHAR_LENGTH(<1>)
  row_number: CAST(ROW_NUMBER() OVER () AS SIGNED)
  row_counter: (@rowsync_n := IFNULL(@rowsync_n, 0) + 1)
  as_bytes: CAST(<1> AS BINARY)
  opaque_as_bytes: CAST(<1> AS BINARY)
  utf8_as_bytes: <1> COLLATE utf8mb4_0900_bin
  set_has: FIND_IN_SET(<2>, <1>) > 0
  set_of: CONCAT_WS(',', <1>)
  show_opaque: HEX(<1>)
  untyped_distinct: >-
    NOT (<1> <=> <2> AND (CHARSET(<2>) = 'binary'
    OR HEX(CONVERT(<1> USING utf8mb4)) <=> HEX(CONVERT(<2> USING utf8mb4))))
  hide_number_index: <1> + 0
  hide_index: COALESCE(<1>)
  index_prefix: <1>(64)
  bucket: CRC32(<1>)

  to_text: CAST(<1> AS CHAR)
  show: CAST(<1> AS CHAR)
  show_bytes: CONCAT('0x', HEX(<1>))
  bytes_literal: X'<1>'
  to_charset: CONVERT(<1> USING <2>)
  charset_loss: CAST(CONVERT(CONVERT(<1> USING <2>) USING utf8mb4) AS BINARY) <> CAST(CONVERT(<1> USING utf8mb4) AS BINARY)
  to_char: RTRIM(<1>)
  to_bytes: CAST(<1> AS BINARY)
  pad_bytes: RPAD(<1>, <2>, X'00')
  nth_part: SUBSTRING_INDEX(SUBSTRING_INDEX(<1>, <2>, <3>), <2>, -1)
  matches: <1> REGEXP <2>
  to_decimal: CAST(<1> AS DECIMAL(65, <2>))
  round: CAST(<1> AS DECIMAL(65, <2>))
  round_float: ROUND(<1>, <2>)
  to_double: (<1> + 0e0)
  to_float: CAST(<1> AS FLOAT)
  to_datetime: CAST(<1> AS DATETIME(<2>))
  to_zoned_datetime: CAST(<1> AS DATETIME(<2>))
  to_time: CAST(<1> AS TIME(<2>))
  zoned_overflow: <1> > '0000-00-00 00:00:00' AND <1> NOT BETWEEN FROM_UNIXTIME(1) AND FROM_UNIXTIME(2147483647)
  time_pattern: "^-?([0-7]?[0-9]{1,2}|8[0-2][0-9]|83[0-8]):[0-5]?[0-9](:[0-5]?[0-9]([.][0-9]{1,9})?)?$"
  is_json: JSON_VALID(<1>)
  to_json: CAST(<1> AS JSON)
  row_text: CAST(JSON_OBJECT(<1>) AS CHAR)
  row_member: <1>, <2>
  row_separator: ", "
  add_days: <1> + INTERVAL <2> DAY

  variable: "@rowsync_<1>"
  assign: <3> INTO @rowsync_<1>
  assign_and_count: <2> INTO @rowsync_<1>, @rowsync_step
  next_step: "@rowsync_step + <1>"
  now: NOW(6)
  clock: NOW(6)
  now_to_precision: LEFT(<1>, <2>)
  subtract_seconds: <1> - INTERVAL <2> SECOND
  earliest_time: "'0000-00-00 00:00:00'"
  lowest_number: "-99999999999999999999999999999999999999"
  time_from_mark: CAST(<1> AS DATETIME(6))
  time_to_mark: CAST(<1> AS CHAR)
  # A TIMESTAMP's text depends on the session's zone, so its mark is kept in seconds.
  zoned_from_mark: FROM_UNIXTIME(CAST(<1> AS DECIMAL(20, 6)))
  zoned_to_mark: CAST(UNIX_TIMESTAMP(<1>) AS CHAR)

  name_type: varchar(255) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin
  text_type: longtext CHARACTER SET utf8mb4 COLLATE utf8mb4_bin
  time_type: datetime(6)
  local_time_type: datetime(6)
  long_text_type: longtext
  number_type: decimal(65,20)
  serial_type: bigint NOT NULL AUTO_INCREMENT PRIMARY KEY
  drop_temporary_table: DROP TEMPORARY TABLE IF EXISTS <1>
  # Persistent statistics lag by seconds, and those of an empty work table make lookups scan it.
  table_options: ENGINE = InnoDB STATS_PERSISTENT = 0
  use_schema: USE <1>
  character_set: SET NAMES utf8mb4
  setting: SET SESSION <1> = <2>
  succeeded: "@@error_count = 0"
  gate: "@rowsync_step = <1>"
  read_only_setting: transaction_read_only
  locked_by_direct_writes: rows that a write reads
  begin: START TRANSACTION
  lock: GET_LOCK(<1>, 1) = 1
  lock_name: CONCAT('rowsync:', LEFT(SHA2(CONCAT(<1>, '.', <2>), 256), 48))
  unlock: DO RELEASE_LOCK(<1>)
  current_schema: DATABASE()
  connection_id: SELECT CONNECTION_ID()
  cancel: KILL QUERY <1>
  threads_running: SHOW GLOBAL STATUS LIKE 'Threads_running'
  replica_status: SHOW REPLICA STATUS
  legacy_replica_status: SHOW SLAVE STATUS
  inline_guard: UUID_TO_BIN(IFNULL(<1>, REPEAT('0', 32))) IS NOT NULL
  single_hint: SET_VAR(sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO')
  single_keeps_zero: ""
  parameter_type: varchar(1000) CHARACTER SET utf8mb4
  # Like a literal, and unlike a bare parameter, this yields to the collation of a column.
  parameter: JSON_UNQUOTE(JSON_QUOTE(rowsync_<1>))

  account: SELECT CONCAT(QUOTE(LEFT(CURRENT_USER(), CHAR_LENGTH(CURRENT_USER()) - 1 - CHAR_LENGTH(SUBSTRING_INDEX(CURRENT_USER(), '@', -1)))), '@', QUOTE(SUBSTRING_INDEX(CURRENT_USER(), '@', -1)))
  grant_create: GRANT CREATE, DROP, CREATE TEMPORARY TABLES, SELECT, INSERT, UPDATE, DELETE ON <1>.* TO <2>
  # Rights are checked before a statement is found to be pointless, so none of these makes or drops a table.
  may_create: CREATE TABLE <1>.rowsync_probe (n int, n int)
  may_drop: DROP TABLE <1>.rowsync_probe
  may_create_temporary: CREATE TEMPORARY TABLE <1>.rowsync_probe (n int, n int)
