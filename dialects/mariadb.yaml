extends: mysql
title: MariaDB
oldest: "10.6"

can:
  cancel_skips_handlers: false
  clocks_in_virtual_columns: true
  confuses_windows: true
  locked_triggers_fail: true
  into_inside_parentheses: false
  temporary_tables_anywhere: true
  caches_table_statistics: false
  notes_start_of_last_write: true
  common_tables: true
  window_functions: true
  recursive_queries: true
  hash_joins: false
  cast_to_float: true
  replica_status: true
  needs_hash_join_hint: false
  byte_collation: false
  reopens_temporary_tables: true
  json_is_text: true
  compares_local_times: false
  rounds_times: false
  skips_equal_json: false
  times_with_offsets: false
  quoted_catalog_defaults: true
  add_column_if_missing: true
  single_statement_guards: true

versions: []

types:
  json: longtext

settings_for:
  transaction:
    transaction_isolation: null
    tx_isolation: IF(@@binlog_format = 'STATEMENT', 'REPEATABLE-READ', 'READ-COMMITTED')
  large_tables: {join_buffer_size: null, tmp_table_size: "67108864", max_heap_table_size: "67108864"}
  recursion: {cte_max_recursion_depth: null, max_recursive_iterations: "1000000"}
  statement_timeout: {max_execution_time: null, max_statement_time: <seconds>}

formats:
  # A conversion that loses a character fails a write, even where it only serves a test.
  repertoires:
    ascii: '(?-i)^[\x00-\x7F]*+$'
    latin1: '(?-i)^[\x00-\x7F\x81\x8D\x8F\x90\x9D\xA0-\xFF€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]*+$'
    ucs2: &basic_plane '(?-i)^[\x00-\x{FFFF}]*+$'
    utf8mb3: *basic_plane

spell:
  # A conversion of other bytes would fail the statement.
  is_utf8: >-
    HEX(<value>) REGEXP '^(?:[0-7].|(?:C[2-9A-F]|D.|E0(?=[AB])..|ED(?=[89])..|E[1-9ABCEF][89AB].|(?:F0[9AB]|F[1-3][89AB]|F48).[89AB].)[89AB].)*+$'
  garbled: REGEXP_REPLACE(CONVERT(<value> USING <charset>), '[^\\x{0}-\\x{FFFF}]', '?')
  near_clock_change: >-
    TIMESTAMPDIFF(MINUTE, FROM_UNIXTIME(GREATEST(UNIX_TIMESTAMP(<value>), 7200) - 7200),
    FROM_UNIXTIME(LEAST(UNIX_TIMESTAMP(<value>) + 7200, 2147483647))) <> 240
  sort_digest: SHA2(WEIGHT_STRING(RTRIM(<value>)), 256)
  is_uuid: <value> REGEXP '^[0-9a-fA-F](-?[0-9a-fA-F]){31}$(?!.|[[:space:]])'
  is_inet4: IS_IPV4(<value>)
  is_inet6: IS_IPV6(<value>)
  to_named: CAST(<value> AS <declared>)
  add_column: ALTER TABLE <table> ADD COLUMN IF NOT EXISTS <definition>
  probe_hint: null
  read_only_setting: tx_read_only
  innodb_tables: information_schema.innodb_sys_tables
  server_identity: CONCAT(@@hostname, ':', @@port, '/', @@server_id, '/', IFNULL(DATABASE(), ''))
  raise_refusal: >-
    EXECUTE IMMEDIATE IF(@rowsync_refusal IS NULL, 'DO 0',
    CONCAT('SIGNAL SQLSTATE ''45000'' SET MESSAGE_TEXT = ', QUOTE(LEFT(@rowsync_refusal, 500))))
  # The overflow error quotes the expression, and so the cause.
  inline_guard: LENGTH(<purpose>) * (<refusal> IS NOT NULL) + ~0 > 0
  single_hint: null
  single_prefix: SET STATEMENT sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO' FOR
