{# A digest for each table's columns with its unique indexes, for each foreign key, and for each trigger.
   There is no hash function, so a digest is the facts themselves. #}
{% from "shape/macros" import among, watched %}
{% set rules = "(on_delete = 'CASCADE') || (on_delete LIKE 'SET%') || (on_update = 'CASCADE') || (on_update LIKE 'SET%')" %}
SELECT what, what || ': ' || group_concat(fact, ', ') AS digest FROM (
{% for schema in schemas %}
  {{ "" if loop.first else "UNION ALL " }}SELECT {{ schema.columns_of }} || m.name AS what, c.name{{ " || ' ' || lower(replace(c.type, ' ', '')) || iif(c.\"notnull\", '!', '') || iif(c.pk, '*', '')" if is_exact else "" }}{{ " || ifnull('=' || c.dflt_value, '')" if is_exact and has_defaults else "" }} AS fact
  FROM sqlite_master AS m, pragma_table_xinfo(m.name) AS c WHERE m.type IN ('table', 'view') AND c.hidden <> 1 AND {{ watched(schema, "m.name", "c.name") }}
  UNION ALL SELECT {{ schema.columns_of }} || m.name, 'unique'{{ " || ifnull((SELECT ' ' || group_concat(name, '+') FROM pragma_index_info(i.name)), '')" if is_exact else "" }}
  FROM sqlite_master AS m, pragma_index_list(m.name) AS i WHERE m.type = 'table' AND m.name {{ among(schema.tables) }} AND i."unique" AND i.origin <> 'pk'
{% if is_exact %}
  UNION ALL SELECT {{ schema.columns_of }} || name, 'clauses ' || (length(sql) - length(replace(replace(lower(sql), 'collate', ''), 'conflict', '')))
  FROM sqlite_master WHERE name {{ among(schema.tables) }} AND (sql LIKE '%collate%' OR sql LIKE '%conflict%')
{% endif %}
{% if schema.targets %}
  UNION ALL SELECT 'the keys from ' || m.name || ' to ' || lower("table"), {{ rules }}
  FROM sqlite_master AS m, pragma_foreign_key_list(m.name) WHERE m.type = 'table' AND seq = 0 AND m.name {{ among(schema.targets) }}
  UNION ALL SELECT 'the trigger ' || name, {{ "length(sql)" if is_exact else "''" }} FROM sqlite_master WHERE type = 'trigger' AND tbl_name COLLATE NOCASE {{ among(schema.targets) }}
{% endif %}
{% if schema.parents %}
  UNION ALL SELECT 'the keys to ' || lower("table") || ' from ' || m.name, {{ rules }}
  FROM sqlite_master AS m, pragma_foreign_key_list(m.name) WHERE m.type = 'table' AND seq = 0 AND "table" COLLATE NOCASE {{ among(schema.parents) }}
{% endif %}
{% endfor %}
  ORDER BY 1, 2
) GROUP BY what
