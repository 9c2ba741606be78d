# What every dialect starts from. In a spelling, <1>, <2>, … stand for its arguments.
# `can` is true, false, or the first version that has the capability; src/dialect.rs describes each one.
can:
  window_functions: true
  recursive_queries: true
  recursive_union: true
  hash_joins: true
  variables: true
  temporary_tables: true
  reopens_temporary_tables: true
  cast_to_float: true

templates:
  insert: insert_select
  update: update_from
  delete: delete_using
  create_table: create_table

# Type names that mean something else here than in src/catalog/kind.rs.
types: {}

# Session variables for the length of a run. `settings_for` adds more when a plan needs them.
settings: {}
settings_for: {}

errors: {retry: [], denied: [], lost: []}

spell:
  alias: <1> AS <2>
  limit: LIMIT <1>
  "true": "TRUE"
  "false": "FALSE"
  always: "TRUE"
  never: "FALSE"
  not_true: (<1>) IS NOT TRUE
  distinct: <1> IS DISTINCT FROM <2>
  concat: <1>
  concat_separator: " || "
  descending: <1> DESC
  ascending: <1>
  row_number: ROW_NUMBER() OVER ()
  default: DEFAULT
  recursive: WITH RECURSIVE
  hint: /*+ <1> */

  to_text: CAST(<1> AS text)
  show: CAST(<1> AS text)
  cut: SUBSTR(<1>, 1, <2>)
  pad: RPAD(<1>, <2>, ' ')
  two_digits: <1>
  char_length: CHAR_LENGTH(<1>)
  byte_length: OCTET_LENGTH(<1>)
  round: ROUND(<1>, <2>)
  to_date: CAST(<1> AS DATE)
  collate: <1> COLLATE <2>
  typed: <1>

  # Patterns admit only text that the engine then converts without complaint.
  number_pattern: "^ *[-+]?([0-9]{1,45}([.][0-9]*)?|[.][0-9]+)([eE](-[0-9]{1,2}|[+]?[01]?[0-9]))? *$"
  float_pattern: "^ *[-+]?([0-9]{1,99}([.][0-9]*)?|[.][0-9]+)([eE][-+]?[012]?[0-9]{1,2})? *$"
  day_pattern: "[0-9]{4}-((0?[1-9]|1[012])-(0?[1-9]|1[0-9]|2[0-8])|(0?[13-9]|1[012])-(29|30)|(0?[13578]|1[02])-31)|([0-9]{2}(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00)-0?2-29"
  clock_pattern: "([01]?[0-9]|2[0-3]):[0-5]?[0-9](:[0-5]?[0-9]([.][0-9]{1,9})?)?"

  # Column types of rowsync's own tables.
  op_type: char(1)
  name_type: varchar(255)
  text_type: text
  long_text_type: text
  number_type: numeric
  local_time_type: timestamp
  count_type: bigint
  time_type: timestamp
  flag_type: smallint
  label_type: varchar(32)
  add_column: ALTER TABLE <1> ADD COLUMN <2>
  create_index: CREATE INDEX <1> ON <2> (<3>)
  create_own_index: CREATE INDEX IF NOT EXISTS <1> ON <4> (<3>)
  drop_table: DROP TABLE IF EXISTS <1>
  drop_temporary_table: DROP TABLE IF EXISTS <1>
  work_table: TABLE
  commit: COMMIT
  rollback: ROLLBACK
  explain: EXPLAIN <1>
