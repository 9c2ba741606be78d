{# A digest for each table's columns with its unique indexes, for each foreign key, and for each trigger. #}
{% from "shape/macros" import size, among, watched %}
SELECT what, CAST(SUM(CONV(LEFT(SHA2(CONCAT(what, fact), 256), 8), 16, 10)) AS UNSIGNED) AS digest FROM (
{% for schema in schemas %}
{% set here = "table_schema = " ~ schema.name %}
  {{ "" if loop.first else "UNION ALL " }}SELECT BINARY CONCAT({{ schema.columns_of }}, table_name) AS what, BINARY CONCAT_WS(' ', column_name,
{% if is_exact %}
    column_type, is_nullable, collation_name, extra{{ ", IF(data_type = 'timestamp', '', column_default)" if has_defaults else "" }}) AS fact
{% else %}
    {{ size() if has_sizes else "''" }}{{ ", IF(data_type LIKE '%char', RIGHT(collation_name, 3) = '_ci', NULL)" if has_collations else "" }}) AS fact
{% endif %}
  FROM information_schema.columns WHERE {{ here }} AND {{ watched(schema, "table_name", "column_name") }}
{% if not is_exact %}
    AND column_name <> 'my_row_id'
{% endif %}
  UNION ALL SELECT CONCAT({{ schema.columns_of }}, table_name),
    {{ "CONCAT_WS(' ', seq_in_index, column_name, sub_part)" if is_exact else "IF(MAX(sub_part IS NOT NULL OR IFNULL(column_name, 'SYS_NC') LIKE 'SYS_NC%'), 'partial', 'unique')" }}
  FROM information_schema.statistics WHERE {{ here }} AND table_name {{ among(schema.tables) }} AND non_unique = 0
{% if not is_exact %}
    AND IFNULL(column_name, '') NOT IN ('my_row_id', '__pk_increment') GROUP BY table_name, index_name
{% endif %}
{% if schema.targets %}
  UNION ALL SELECT CONCAT('the engine of ', table_name), '' FROM information_schema.tables
  WHERE {{ here }} AND table_name {{ among(schema.targets) }} AND engine IN ('MyISAM', 'MEMORY', 'Aria') AND table_type <> 'VIEW'
  UNION ALL SELECT CONCAT('the keys from ', table_name, ' to ', referenced_table_name),
    CONCAT(delete_rule = 'CASCADE', delete_rule LIKE 'SET%', update_rule = 'CASCADE', update_rule LIKE 'SET%')
  FROM information_schema.referential_constraints WHERE constraint_schema = {{ schema.name }} AND table_name {{ among(schema.targets) }}
  UNION ALL SELECT CONCAT('the trigger ', trigger_name), {{ "CONCAT(event_manipulation, action_statement)" if is_exact else "''" }}
  FROM information_schema.triggers WHERE event_object_schema = {{ schema.name }} AND event_object_table {{ among(schema.targets) }}
{% endif %}
{% if schema.parents %}
  UNION ALL SELECT CONCAT('the keys to ', referenced_table_name, ' from ', table_name),
    CONCAT(delete_rule = 'CASCADE', delete_rule LIKE 'SET%', update_rule = 'CASCADE', update_rule LIKE 'SET%')
  FROM information_schema.referential_constraints WHERE unique_constraint_schema = {{ schema.name }} AND referenced_table_name {{ among(schema.parents) }}
{% endif %}
{% endfor %}
) AS facts GROUP BY what
