{# One query for each `part`. `schemas` and `tables` are lists of literals. #}
{% if part == "search_path" %}
SELECT DATABASE()
{% elif part == "names" %}
SELECT table_schema, table_name, table_type = 'VIEW',
       IF(engine IN ('MyISAM', 'MEMORY', 'MRG_MYISAM', 'MRG_MyISAM', 'Aria', 'CSV', 'ARCHIVE', 'FEDERATED'), engine, NULL)
FROM information_schema.tables
WHERE table_schema IN ({{ schemas }})
{% elif part == "collations" %}
SELECT collation_name FROM information_schema.collations
{% elif part == "foreign_keys" %}
SELECT k.constraint_name, k.table_schema, k.table_name, k.column_name,
       k.referenced_table_schema, k.referenced_table_name, k.referenced_column_name, r.delete_rule, r.update_rule
FROM (
  SELECT DISTINCT constraint_name, table_schema, table_name, column_name, ordinal_position,
         referenced_table_schema, referenced_table_name, referenced_column_name
  FROM information_schema.key_column_usage
  WHERE referenced_table_name IS NOT NULL
    AND table_schema NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')
) AS k
LEFT JOIN (
  SELECT DISTINCT constraint_schema, constraint_name, table_name, delete_rule, update_rule
  FROM information_schema.referential_constraints
  WHERE constraint_schema NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')
) AS r ON r.constraint_schema = k.table_schema AND r.table_name = k.table_name AND r.constraint_name = k.constraint_name
ORDER BY k.table_schema, k.table_name, k.constraint_name, k.ordinal_position
{% elif part == "columns" %}
SELECT table_schema, table_name, column_name, column_type, is_nullable = 'NO', collation_name, column_default,
       CONCAT(extra, IF(generation_expression IN ('ROW START', 'ROW END'), ' row_time', '')), NULL
{% if json_is_text %}
       , IF(data_type = 'longtext' AND (table_schema, table_name, CONCAT('json_valid(`', column_name, '`)')) IN (
           SELECT constraint_schema, table_name, check_clause FROM information_schema.check_constraints WHERE constraint_schema IN ({{ schemas }})
         ), 'json', NULL)
{% endif %}
FROM information_schema.columns
WHERE table_schema IN ({{ schemas }}) AND table_name IN ({{ tables }})
ORDER BY ordinal_position
{% elif part == "indexes" %}
SELECT table_schema, table_name, index_name, column_name, non_unique = 0, index_name = 'PRIMARY',
       sub_part IS NOT NULL OR column_name IS NULL OR index_type IN ('FULLTEXT', 'SPATIAL')
FROM information_schema.statistics
WHERE table_schema IN ({{ schemas }}) AND table_name IN ({{ tables }})
{# OceanBase lists this hidden part of a vector index. #}
  AND index_name <> 'rowkey_vid_table'
ORDER BY table_schema, table_name, index_name, seq_in_index
{% elif part == "triggers" %}
SELECT event_object_schema, event_object_table, trigger_name,
       event_manipulation LIKE '%INSERT%', event_manipulation LIKE '%UPDATE%', event_manipulation LIKE '%DELETE%', action_statement
FROM information_schema.triggers
WHERE event_object_schema IN ({{ schemas }}) AND event_object_table IN ({{ tables }})
{% elif part == "bodies" %}
SELECT table_name, 0, view_definition FROM information_schema.views
WHERE table_schema NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema', 'oceanbase');
SELECT routine_name, 1, routine_definition FROM information_schema.routines
WHERE routine_type = 'FUNCTION' AND routine_schema NOT IN ('mysql', 'sys', 'oceanbase')
{% elif part == "last_writes" %}
{% if has_cache %}
SET information_schema_stats_expiry = 0;
{% endif %}
SELECT CONCAT_WS(' ', table_schema, table_name, create_time, update_time), TIMESTAMPDIFF(MICROSECOND, update_time, NOW(6)) DIV 1000
FROM information_schema.tables
WHERE table_schema = {{ schemas }} AND table_name IN ({{ tables }}) AND engine = 'InnoDB' AND update_time IS NOT NULL
{% if times_are_starts %}
{# The commit of a transaction that began in that same second would not show. A younger time is asked for again. #}
  AND (update_time > NOW(6) - INTERVAL 1 SECOND
    OR update_time NOT IN (SELECT trx_started FROM information_schema.innodb_trx WHERE trx_mysql_thread_id <> CONNECTION_ID()))
{% endif %}
{% elif part == "default" %}
{# The outer join makes one row, whatever the table holds. #}
SELECT HEX({% if is_binary %}DEFAULT(t.{{ column }}){% else %}CONVERT(DEFAULT(t.{{ column }}) USING utf8mb4){% endif %})
FROM (SELECT 1) AS one LEFT JOIN (SELECT {{ column }} FROM {{ table }} LIMIT 1) AS t ON TRUE
{% elif part == "definition" %}
SHOW CREATE TABLE {{ table }}
{% endif %}
