{# One query for each `part`. `tables` is a list of literals. #}
{% if part == "search_path" %}
SELECT 'main'
{% elif part == "names" %}
SELECT 'main', name, type = 'view', NULL FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite!_%' ESCAPE '!'
{% elif part == "attached" %}
SELECT name, file FROM pragma_database_list WHERE name NOT IN ('main', 'temp') AND file <> ''
{% elif part == "foreign_keys" %}
SELECT k.id, 'main', m.name, k."from", 'main', k."table", k."to", k.on_delete, k.on_update
FROM sqlite_master AS m, pragma_foreign_key_list(m.name) AS k
WHERE m.type = 'table'
ORDER BY m.name, k.id, k.seq
{% elif part == "columns" %}
{# A primary key without an index of its own is the rowid, which is always an integer. #}
SELECT 'main', table_name, name, type, "notnull" OR is_rowid, NULL, dflt_value,
       'expression' || iif(hidden > 1, ' stored generated', '') || iif(is_rowid, ' auto_increment strict', ''), NULL
FROM (
  SELECT m.name AS table_name, c.*, c.pk AND NOT EXISTS (SELECT 1 FROM pragma_index_list(m.name) WHERE origin = 'pk') AS is_rowid
  FROM sqlite_master AS m, pragma_table_xinfo(m.name) AS c
  WHERE m.name IN ({{ tables }}) AND m.type IN ('table', 'view') AND c.hidden <> 1
)
ORDER BY cid
{% elif part == "indexes" %}
SELECT 'main', m.name, '', c.name, 1, 1, 0, 0, c.pk
FROM sqlite_master AS m, pragma_table_info(m.name) AS c
WHERE m.name IN ({{ tables }}) AND m.type = 'table' AND c.pk
UNION ALL
SELECT 'main', m.name, i.name, c.name, i."unique", 0, i.partial OR c.name IS NULL, 0, c.seqno
FROM sqlite_master AS m, pragma_index_list(m.name) AS i, pragma_index_info(i.name) AS c
WHERE m.name IN ({{ tables }}) AND m.type = 'table' AND i.origin <> 'pk'
ORDER BY 2, 3, 9
{% elif part == "bodies" %}
SELECT name, 0, sql FROM sqlite_master WHERE type = 'view'
{% elif part == "definitions" %}
SELECT sql FROM sqlite_master
WHERE tbl_name COLLATE NOCASE IN ({{ tables }}) AND type IN ('table', 'view', 'trigger') AND sql NOT LIKE 'CREATE VIRTUAL %'
ORDER BY type = 'trigger'
{% endif %}
