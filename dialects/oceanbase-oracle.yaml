extends: standard
title: OceanBase (Oracle mode)
lexicon:
  name_quotes: '"'
  national_text: true
  chosen_quotes: true
  hash_in_names: true
  slash_ends_blocks: true
  user_variables: true
  reserved_values: [level, localtimestamp, rowid, rownum, sysdate, systimestamp, uid, user]
quote: '"'
escapes: chr
fold: upper
oldest: "4.2"
longest_name: 128
script: anonymous_block

can:
  variables: false
  recursive_queries: false
  temporary_tables: false
  full_join: true
  case_sensitive_table_names: true
  empty_text_is_null: true
  procedures: true
  single_statement_guards: true

templates:
  update: update_by_merge
  delete: delete_where_exists
  merge: merge_where

types:
  date: datetime(0)
  number: decimal
  int: decimal(38,0)
  integer: decimal(38,0)
  smallint: decimal(38,0)
  float: decimal
  binary_float: real
  binary_double: double
  raw: varbinary
  clob: lob
  nclob: lob
  blob: lob

settings:
  ob_query_timeout: "604800000000"
  ob_trx_timeout: "604800000000"
settings_for:
  lock_timeout: {ob_trx_lock_timeout: <2>000}
  statement_timeout: {ob_query_timeout: <2>000}

spell:
  alias: <1> <2>
  limit: FETCH FIRST <1> ROWS ONLY
  no_table: DUAL
  "true": "1"
  "false": "0"
  always: 1 = 1
  never: 1 = 0
  not_true: CASE WHEN <1> THEN 1 ELSE 0 END = 0
  distinct: DECODE(<1>, <2>, 0, 1) = 1
  untyped_distinct: DECODE(<1>, <2>, 0, 1) = 1
  lob_distinct: NVL(DBMS_LOB.COMPARE(<1>, <2>), CASE WHEN <1> IS NULL AND <2> IS NULL THEN 0 ELSE 1 END) <> 0
  same_key: (<1> = <2> OR <1> IS NULL AND <2> IS NULL)
  descending: <1> DESC NULLS LAST
  ascending: <1> NULLS FIRST
  row_number: ROWNUM

  to_text: TO_CHAR(<1>)
  show: TO_CHAR(<1>)
  show_bytes: RAWTOHEX(<1>)
  to_char: RPAD(<1>, <2>, ' ')
  to_lob: TO_CLOB(<1>)
  char_length: LENGTH(<1>)
  byte_length: LENGTHB(<1>)
  nth_part: REGEXP_SUBSTR(<1>, '[^' || <2> || ']+', 1, <3>)
  matches: REGEXP_LIKE(<1>, <2>)
  to_decimal: ROUND(CAST(<1> AS NUMBER), <2>)
  to_numeric: CAST(<1> AS NUMBER)
  to_double: CAST(<1> AS BINARY_DOUBLE)
  to_float: CAST(<1> AS BINARY_FLOAT)
  parse_datetime: TO_TIMESTAMP(REPLACE(<1>, 'T', ' '), 'YYYY-MM-DD HH24:MI:SS.FF')
  to_date: TRUNC(<1>)
  to_datetime: CAST(<1> AS TIMESTAMP(<2>))
  to_zoned_datetime: CAST(<1> AS TIMESTAMP(<2>) WITH TIME ZONE)
  add_days: <1> + <2>

  now: LOCALTIMESTAMP
  variable: rowsync_<1>
  inline_guard: NVL(TO_NUMBER(<1>), 0) = 0
  single_hint: QUERY_TIMEOUT(604800000000)
  parameter_type: VARCHAR2
  parameter: rowsync_<1>
