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
  common_tables: false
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
  lock_timeout: {ob_trx_lock_timeout: <milliseconds>000}
  statement_timeout: {ob_query_timeout: <milliseconds>000}

spell:
  alias: <relation> <name>
  limit: FETCH FIRST <rows> ROWS ONLY
  no_table: DUAL
  true_value: "1"
  false_value: "0"
  always: 1 = 1
  never: 1 = 0
  not_true: CASE WHEN <condition> THEN 1 ELSE 0 END = 0
  distinct: DECODE(<a>, <b>, 0, 1) = 1
  untyped_distinct: DECODE(<a>, <b>, 0, 1) = 1
  lob_distinct: NVL(DBMS_LOB.COMPARE(<a>, <b>), CASE WHEN <a> IS NULL AND <b> IS NULL THEN 0 ELSE 1 END) <> 0
  same_key: (<a> = <b> OR <a> IS NULL AND <b> IS NULL)
  descending: <value> DESC NULLS LAST
  ascending: <value> NULLS FIRST
  row_number: ROWNUM

  to_text: TO_CHAR(<value>)
  show: TO_CHAR(<value>)
  show_opaque: TO_CHAR(<value>)
  show_bytes: RAWTOHEX(<value>)
  to_char: RPAD(<value>, <length>, ' ')
  to_lob: TO_CLOB(<value>)
  char_length: LENGTH(<value>)
  byte_length: LENGTHB(<value>)
  nth_part: REGEXP_SUBSTR(<value>, '[^' || <separator> || ']+', 1, <position>)
  matches: REGEXP_LIKE(<value>, <pattern>)
  to_decimal: ROUND(CAST(<value> AS NUMBER), <scale>)
  to_numeric: CAST(<value> AS NUMBER)
  integer_of_float: CAST(<value> AS NUMBER)
  to_double: CAST(<value> AS BINARY_DOUBLE)
  to_float: CAST(<value> AS BINARY_FLOAT)
  parse_datetime: TO_TIMESTAMP(REPLACE(<value>, 'T', ' '), 'YYYY-MM-DD HH24:MI:SS.FF')
  to_date: TRUNC(<value>)
  to_datetime: CAST(<value> AS TIMESTAMP(<precision>))
  to_zoned_datetime: CAST(<value> AS TIMESTAMP(<precision>) WITH TIME ZONE)
  add_days: <value> + <days>

  now: LOCALTIMESTAMP
  variable: rowsync_<name>
  inline_guard: NVL(TO_NUMBER(<refusal>), 0) = 0
  single_hint: QUERY_TIMEOUT(604800000000)
  parameter_type: VARCHAR2
  parameter: rowsync_<name>
