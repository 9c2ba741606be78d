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
capture: innodb
script: step_counter

can:
  concat_operator: false
  caches_table_statistics: "8.0"
  cancel_skips_handlers: true
  cascades_unseen: true
  temporary_tables_anywhere: "8.0.13"
  common_tables: "8.0"
  computes_default_in_join: false
  indexes_foreign_keys: true
  qualified_temporary_tables: true
  nul_in_text: true
  numbers_zero: true
  single_statement_keeps_zero: true
  into_inside_parentheses: true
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
  casts_anything_to_bytes: true
  compares_local_times: true
  rounds_times: true
  skips_equal_json: true
  times_with_offsets: "8.0.19"
  procedures: true
  replica_status: "8.0.22"
  single_statement_guards: "8.0"

versions:
  # Aurora 2 is one of these.
  - before: 5.7.20
    settings_for:
      transaction:
        transaction_isolation: null
        tx_isolation: IF(@@binlog_format = 'STATEMENT', 'REPEATABLE-READ', 'READ-COMMITTED')
    spell: {read_only_setting: tx_read_only}
  - {before: "8.0", spell: {innodb_tables: information_schema.innodb_sys_tables}}
  - before: "8.0"
    unnamed: true
    spell: {inline_guard: "GTID_SUBSET(IFNULL(<refusal>, ''), '') IS NOT NULL"}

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
  long_lists: {group_concat_max_len: "67108864"}
  # The server waits only a minute for a client that is held up, and an account can have a limit on rows.
  sending: {net_write_timeout: "86400", sql_select_limit: "9223372036854775807", group_concat_max_len: "67108864"}
  landing: {time_zone: "'+00:00'"}
  recursion: {cte_max_recursion_depth: "1000000"}
  lock_timeout: {innodb_lock_wait_timeout: <seconds>, lock_wait_timeout: <seconds>}
  statement_timeout: {max_execution_time: <milliseconds>}

errors:
  retry: ["1213"]
  duplicate: ["1062"]
  lock_timeout: ["1205"]
  denied: ["1044", "1142", "1143", "1290", "1792"]
  lost: ["1053", "1927", "4031"]

own_types:
  name: varchar(255) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin
  text: longtext CHARACTER SET utf8mb4 COLLATE utf8mb4_bin
  time: datetime(6)
  local_time: datetime(6)
  long_text: longtext
  bytes: longblob
  number: decimal(65,20)
  entry_id: bigint unsigned
  serial: bigint NOT NULL AUTO_INCREMENT PRIMARY KEY

carried_types:
  boolean: tinyint(1)
  unsigned_bigint: bigint unsigned
  long_number: decimal(65,30)
  decimal_digits: [65, 30]
  single: float
  bytes: longblob
  local_time: datetime
  instant: timestamp
  json: json
  collation: utf8mb4_bin

formats:
  duration: "^-?(([0-7]?[0-9]{1,2}|8[0-2][0-9]|83[0-7]):[0-5]?[0-9](:[0-5]?[0-9]([.][0-9]{1,9})?)?|838:[0-5]?[0-9](:([0-4]?[0-9]|5[0-8])([.][0-9]{1,9})?|:59([.]0+)?)?)$"
  zone: "( ?(Z|[-+](0[0-9]|1[0-5])(:?[0-5][0-9])?))?"
  most_digits: 65
  last_second: "(9999-12-31.23:59:59|.*-00[- ].*)"
  last_instant: 2147483647

locked_rows:
  by_direct_writes: rows that a write reads

spell:
  no_table_with_where: DUAL
  distinct: NOT (<a> <=> <b>)
  same_key: <a> <=> <b>
  materialize: LIMIT 18446744073709551615
  # 5.7 tests computed text for NULL by reading it as a number, which fails a write.
  presence_of_text: CHAR_LENGTH(<value>)
  row_number: CAST(ROW_NUMBER() OVER () AS SIGNED)
  row_counter: (@rowsync_n := IFNULL(@rowsync_n, 0) + 1)
  as_bytes: CAST(<value> AS BINARY)
  opaque_as_bytes: CAST(<value> AS BINARY)
  utf8_as_bytes: <value> COLLATE utf8mb4_0900_bin
  set_has: FIND_IN_SET(<member>, <set>) > 0
  show_opaque: HEX(<value>)
  untyped_distinct: >-
    NOT (<a> <=> <b> AND (CHARSET(<b>) = 'binary'
    OR HEX(CONVERT(<a> USING utf8mb4)) <=> HEX(CONVERT(<b> USING utf8mb4))))
  probe_hint: SEMIJOIN(FIRSTMATCH)
  hide_number_index: <value> + 0
  hide_index: COALESCE(<value>)
  index_prefix: <column>(64)
  bucket: CRC32(<value>)
  # In a trigger of an UPDATE, AUTO_INCREMENT can lock the whole table.
  new_entry_id: UUID_SHORT()
  innodb_tables: information_schema.innodb_tables

  to_text: CAST(<value> AS CHAR)
  show: CAST(<value> AS CHAR)
  show_bytes: CONCAT('0x', HEX(<value>))
  bytes_literal: X'<hex>'
  to_charset: CONVERT(<value> USING <charset>)
  charset_loss: CAST(CONVERT(CONVERT(<value> USING <charset>) USING utf8mb4) AS BINARY) <> CAST(CONVERT(<value> USING utf8mb4) AS BINARY)
  to_char: RTRIM(<value>)
  to_bytes: CAST(<value> AS BINARY)
  pad_bytes: RPAD(<value>, <length>, X'00')
  nth_part: SUBSTRING_INDEX(SUBSTRING_INDEX(<value>, <separator>, <position>), <separator>, -1)
  matches: <value> REGEXP <pattern>
  to_decimal: CAST(<value> AS DECIMAL(65, <scale>))
  round: CAST(<value> AS DECIMAL(65, <scale>))
  round_float: ROUND(<value>, <scale>)
  to_double: (<value> + 0e0)
  to_float: CAST(<value> AS FLOAT)
  to_datetime: CAST(<value> AS DATETIME(<precision>))
  to_zoned_datetime: CAST(<value> AS DATETIME(<precision>))
  to_time: CAST(<value> AS TIME(<precision>))
  to_unsigned: CAST(<value> AS UNSIGNED)
  integer_of_float: CAST(<value> AS SIGNED)
  number_of_bytes: CAST(CONV(CONCAT('0', HEX(<value>)), 16, 10) AS UNSIGNED)
  # A FLOAT shows six digits, which may not be enough to tell it from its neighbours.
  text_of_single: IF(CAST(CONCAT(<value>) AS FLOAT) = <value>, CONCAT(<value>), CONCAT(<value> + 0e0))
  shape_of: LOWER(ST_GeometryType(<value>))
  garbled: CONVERT(CONVERT(<value> USING utf8mb3) USING <charset>)
  is_utf8: CONVERT(<value> USING utf8mb4) IS NOT NULL
  day_of_text: SUBSTRING_INDEX(REPLACE(UPPER(TRIM(<value>)), 'T', ' '), ' ', 1)
  tidy_time: UPPER(TRIM(<value>))
  zoned_overflow: >-
    <value> > '0000-00-00 00:00:00' AND (<value> < FROM_UNIXTIME(1) OR <value> > FROM_UNIXTIME(2147483647) + INTERVAL 0.999999 SECOND
    OR MONTH(<value>) * DAY(<value>) = 0)
  is_skipped_time: <value> > '0000-00-00 00:00:00' AND FROM_UNIXTIME(UNIX_TIMESTAMP(<value>)) <> <value>
  epoch_seconds: UNIX_TIMESTAMP(<value>)
  # Only a stored copy is a column again.
  exact_epoch_seconds: (SELECT UNIX_TIMESTAMP(rowsync_at) FROM (SELECT <value> AS rowsync_at) AS rowsync_instant)
  epoch_seconds_of_utc: TIMESTAMPDIFF(MICROSECOND, '1970-01-01', SUBSTRING_INDEX(<value>, '+', 1)) * 0.000001
  utc_of_epoch_seconds: TIMESTAMP '1970-01-01 00:00:00' + INTERVAL <seconds> SECOND
  # The zone begins after the eleventh character. It becomes +08:00, or Z00:00, which is no time at all.
  utc_of_text: >-
    CAST(LEFT(<value>, LOCATE('Z', REPLACE(REPLACE(<value>, '+', 'Z'), '-', 'Z'), 12) - 1) AS DATETIME(6))
    - INTERVAL INSERT(RPAD(REPLACE(SUBSTR(<value>, LOCATE('Z', REPLACE(REPLACE(<value>, '+', 'Z'), '-', 'Z'), 12)), ':', ''), 5, '0'), 4, 0, ':') HOUR_MINUTE
  local_of_utc: CONVERT_TZ(<value>, '+00:00', @@time_zone)
  # Outside its range, CONVERT_TZ gives the time back as it is.
  knows_zone_at: CONVERT_TZ(<value>, '+00:00', '+01:00') <> <value> OR IF(@@time_zone = 'SYSTEM', @@system_time_zone, @@time_zone) IN ('UTC', '+00:00')
  near_clock_change: TIMESTAMPDIFF(MINUTE, FROM_UNIXTIME(UNIX_TIMESTAMP(<value>) - 7200), FROM_UNIXTIME(UNIX_TIMESTAMP(<value>) + 7200)) <> 240
  is_json: JSON_VALID(<value>)
  to_json: CAST(<value> AS JSON)
  row_text: CAST(JSON_OBJECT(<members>) AS CHAR)
  row_member: <name>, <value>
  row_separator: ", "
  add_days: <value> + INTERVAL <days> DAY

  variable: "@rowsync_<name>"
  assign: <query> INTO @rowsync_<name>
  raise_refusal: SET sql_safe_updates = IFNULL(@rowsync_refusal, 'OFF')
  next_step: "@rowsync_step + <increment>"
  now: NOW(6)
  clock: NOW(6)
  epoch_milliseconds: TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) DIV 1000
  lock_waiting: FOR UPDATE
  now_to_precision: LEFT(<now>, <length>)
  subtract_seconds: <value> - INTERVAL <seconds> SECOND
  earliest_time: "'0000-00-00 00:00:00'"
  time_from_mark: CAST(<mark> AS DATETIME(6))
  time_to_mark: CAST(<value> AS CHAR)
  # A TIMESTAMP's text depends on the session's zone, so its mark is kept in seconds.
  zoned_from_mark: FROM_UNIXTIME(CAST(<mark> AS DECIMAL(20, 6)))
  # Where the clock is about to go back, later instants read as earlier times.
  zoned_start: >-
    LEAST(FROM_UNIXTIME(GREATEST(CAST(<mark> AS DECIMAL(20, 6)) - <seconds>, 0)),
    FROM_UNIXTIME(GREATEST(CAST(<mark> AS DECIMAL(20, 6)) - <seconds>, 0) + 7200) - INTERVAL 2 HOUR)
  # A time that the clock shows twice counts as the earlier one.
  zoned_to_mark: CAST(LEAST(UNIX_TIMESTAMP(<value>), UNIX_TIMESTAMP(<value> - INTERVAL 2 HOUR) + 7200) AS CHAR)
  drop_temporary_table: DROP TEMPORARY TABLE IF EXISTS <table>
  # Persistent statistics lag by seconds, and those of an empty work table make lookups scan it.
  table_options: ENGINE = InnoDB STATS_PERSISTENT = 0
  rest_key_checks: SET foreign_key_checks = OFF
  resume_key_checks: SET foreign_key_checks = ON
  # A replica of statements would need the work tables.
  pause_log: SET @rowsync_logged = @@sql_log_bin, sql_log_bin = IF(@@binlog_format = 'ROW', 0, @@sql_log_bin)
  resume_log: SET sql_log_bin = @rowsync_logged
  use_schema: USE <schema>
  setting: SET SESSION <name> = <value>
  succeeded: "@@error_count = 0"
  gate: "@rowsync_step = <steps>"
  read_only_setting: transaction_read_only
  lock: GET_LOCK(CONCAT('rowsync:', LEFT(SHA2(CONCAT(<schema>, '.', <table>), 256), 48)), 1) = 1
  unlock: DO RELEASE_LOCK(CONCAT('rowsync:', LEFT(SHA2(CONCAT(<schema>, '.', <table>), 256), 48)))
  current_schema: DATABASE()
  server_identity: CONCAT_WS('/', @@server_uuid, DATABASE())
  exact_text: IFNULL(HEX(CAST(<value> AS BINARY)), '-')
  # A row past max_allowed_packet gives NULL, and must then match no plan.
  row_digest: IFNULL(SHA2(CONCAT_WS(',', <values>), 256), SHA2(RAND(), 256))
  number_of_hex: CAST(CONV(<digits>, 16, 10) AS UNSIGNED)
  begin_reading: SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY
  utc_text: CAST(IF(<value> > '0000-00-00 00:00:00', TIMESTAMP '1970-01-01 00:00:00' + INTERVAL <seconds> SECOND, <value>) AS CHAR)
  # Two hours cover a change of the clock on either server.
  not_after: FROM_UNIXTIME(LEAST(GREATEST(<seconds> - 7200, 0), 2147483647))
  short_digest: UNHEX(LEFT(SHA2(CONCAT_WS(',', <values>), 256), 32))
  digested_value: IFNULL(<value>, 'NULL')
  connection_id: SELECT CONNECTION_ID()
  cancel: KILL QUERY <id>
  threads_running: SHOW GLOBAL STATUS LIKE 'Threads_running'
  replica_status: SHOW REPLICA STATUS
  legacy_replica_status: SHOW SLAVE STATUS
  inline_guard: UUID_TO_BIN(IFNULL(<refusal>, REPEAT('0', 32))) IS NOT NULL
  single_hint: SET_VAR(sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO')
  parameter_type: varchar(1000) CHARACTER SET utf8mb4
  # Like a literal, and unlike a bare parameter, this yields to the collation of a column.
  parameter: JSON_UNQUOTE(JSON_QUOTE(rowsync_<name>))

  account: SELECT CONCAT(QUOTE(LEFT(CURRENT_USER(), CHAR_LENGTH(CURRENT_USER()) - 1 - CHAR_LENGTH(SUBSTRING_INDEX(CURRENT_USER(), '@', -1)))), '@', QUOTE(SUBSTRING_INDEX(CURRENT_USER(), '@', -1)))
  grant_create: GRANT CREATE, DROP, CREATE TEMPORARY TABLES, SELECT, INSERT, UPDATE, DELETE ON <schema>.* TO <account>
  grant_temporary: GRANT CREATE TEMPORARY TABLES ON <schema>.* TO <account>
  rights_for_work_tables: CREATE, DROP, SELECT, INSERT, DELETE
  rights_for_temporary_tables: CREATE TEMPORARY TABLES
  # Rights are checked before a statement is found to be pointless, so none of these makes or drops a table.
  may_create: CREATE TABLE <schema>.rowsync_probe (n int, n int)
  may_drop: DROP TABLE <schema>.rowsync_probe
  may_create_temporary: CREATE TEMPORARY TABLE <schema>.rowsync_probe (n int, n int)
