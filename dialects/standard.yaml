# What every dialect starts from. src/dialect/spellings.rs names each spelling and its <arguments>.
# `can` is true, false, or the first version that has the capability; src/dialect/capability.rs describes each one.
can:
  concat_operator: true
  common_tables: true
  computes_default_in_join: true
  window_functions: true
  recursive_queries: true
  recursive_union: true
  hashes: true
  hash_joins: true
  variables: true
  temporary_tables: true
  temporary_tables_anywhere: true
  reopens_temporary_tables: true
  cast_to_float: true

# Parts of this file that differ in the versions `from` one and `before` another, and where the version is `unnamed`.
versions: []

templates:
  insert: insert_select
  update: update_from
  delete: delete_using

# Type names that mean something else here than in src/schema/kind.rs.
types: {}

# Session variables for the length of a run. `settings_for` adds more when a plan needs them.
settings: {}
settings_for: {}

errors: {retry: [], denied: [], lost: []}

own_types:
  serial: bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY
  entry_id: integer
  letter: char(1)
  name: varchar(255)
  text: text
  long_text: text
  bytes: blob
  number: numeric
  local_time: timestamp
  count: bigint
  time: timestamp
  flag: smallint
  label: varchar(32)

carried_types:
  boolean: boolean
  unsigned_bigint: numeric(20,0)
  long_number: numeric
  decimal_digits: [1000, 1000]
  single: real
  bytes: blob
  local_time: timestamp
  instant: timestamptz
  json: text
  uuid: char(36)

locked_rows: {}

formats:
  zone: ""
  # Whatever matches is within the range of a float.
  number: "^ *[-+]?(([0-9]{1,99}([.][0-9]*)?|[.][0-9]+)([eE](-[0-9]{1,3}|[+]?[01]?[0-9]{1,2}))?|[0-9]([.][0-9]*)?[eE][+]?(2[0-9]{2}|30[0-7])|1([.]([0-6][0-9]*|7|7976931348623157))?[eE][+]?308) *$"
  day: "[0-9]{4}-((0?[1-9]|1[012])-(0?[1-9]|1[0-9]|2[0-8])|(0?[13-9]|1[012])-(29|30)|(0?[13578]|1[02])-31)|([0-9]{2}(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00)-0?2-29"
  clock: "([01]?[0-9]|2[0-3]):[0-5]?[0-9](:[0-5]?[0-9]([.][0-9]{1,9})?)?"

spell:
  alias: <relation> AS <name>
  limit: LIMIT <rows>
  true_value: "TRUE"
  false_value: "FALSE"
  always: "TRUE"
  never: "FALSE"
  not_true: (<condition>) IS NOT TRUE
  distinct: <a> IS DISTINCT FROM <b>
  descending: <value> DESC
  ascending: <value>
  row_number: ROW_NUMBER() OVER ()
  default_value: DEFAULT
  hint: /*+ <hints> */

  to_text: CAST(<value> AS text)
  show: CAST(<value> AS text)
  cut: SUBSTR(<value>, 1, <length>)
  pad: RPAD(<value>, <length>, ' ')
  two_digits: <value>
  char_length: CHAR_LENGTH(<value>)
  byte_length: OCTET_LENGTH(<value>)
  round: ROUND(<value>, <scale>)
  round_to_whole: ROUND(<value>)
  integer_of_float: CAST(<value> AS bigint)
  to_date: CAST(<value> AS DATE)
  collate: <value> COLLATE <collation>
  typed: <value>
  add_column: ALTER TABLE <table> ADD COLUMN <definition>
  create_index: CREATE INDEX <name> ON <table> (<columns>)
  create_own_index: CREATE INDEX IF NOT EXISTS <name> ON <table> (<columns>)
  drop_table: DROP TABLE IF EXISTS <table>
  drop_temporary_table: DROP TABLE IF EXISTS <table>
  work_table: TABLE
  commit: COMMIT
  rollback: ROLLBACK
  explain: EXPLAIN <statement>
  setting: SET <name> = <value>
  current_schema: CURRENT_SCHEMA
  begin: START TRANSACTION
  assign: SET rowsync_<name> = <value>

  lob_distinct: <a> IS DISTINCT FROM <b>
  show_collection: CAST(<value> AS text)
  show_opaque: CAST(<value> AS text)
  matches: REGEXP_LIKE(<value>, <pattern>)
  is_json: <value> IS JSON
  set_has: POSITION(',' || <member> || ',' IN ',' || <set> || ',') > 0
  set_of: CONCAT_WS(',', <members>)
  row_text: JSON_OBJECT(<members>)
  row_member: <name> VALUE <value>
  row_separator: ", "
  exact_text: <value>
  rights_for_work_tables: CREATE
  rights_for_temporary_tables: TEMPORARY

  clock: LOCALTIMESTAMP
  now_to_precision: <now>
  subtract_seconds: <value> - INTERVAL '<seconds>' SECOND
  is_past: <value> <= <now>
  earliest_time: TIMESTAMP '0001-01-01 00:00:00'
  lowest_number: "-99999999999999999999999999999999999999"
  time_from_mark: CAST(<mark> AS timestamp)
  time_to_mark: CAST(<value> AS text)
  zoned_from_mark: CAST(<mark> AS timestamp with time zone)
  zoned_to_mark: CAST(<value> AS text)
  zoned_start: CAST(<mark> AS timestamp with time zone) - INTERVAL '<seconds>' SECOND

  # Conversions that only some engines need.
  index_prefix: <column>
  as_bytes: <value>
  opaque_as_bytes: <value>
  hide_index: <value>
  hide_number_index: <value>
  presence_of_text: <value>
  bucket: <value>
  text_affinity: <value>
  number_affinity: <value>
  no_affinity: <value>
  to_char: <value>
  to_lob: <value>
  to_bytes: <value>
  to_json: <value>
  to_integer: <value>
  to_unsigned: <value>
  to_named: <value>
  day_of_text: <value>
  tidy_time: <value>
  to_float: <value>
  to_time: <value>
  to_datetime: <value>
  to_zoned_datetime: <value>
  bool_to_number: <value>
  round_float: <value>
  pad_bytes: <value>
