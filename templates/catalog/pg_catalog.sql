{# One query for each `part`. `schemas` and `tables` are lists of literals. #}
{% if part == "search_path" %}
SELECT unnest(current_schemas(false))
{% elif part == "names" %}
SELECT n.nspname, c.relname, c.relkind IN ('v', 'm'), NULL
FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = c.relnamespace
WHERE n.nspname IN ({{ schemas }}) AND c.relkind IN ('r', 'p', 'v', 'm', 'f')
{% elif part == "foreign_keys" %}
SELECT k.conname, cn.nspname, c.relname, ca.attname, pn.nspname, p.relname, pa.attname, k.confdeltype, k.confupdtype
FROM pg_constraint AS k
CROSS JOIN unnest(k.conkey, k.confkey) WITH ORDINALITY AS u (child, parent, position)
JOIN pg_class AS c ON c.oid = k.conrelid JOIN pg_namespace AS cn ON cn.oid = c.relnamespace
JOIN pg_class AS p ON p.oid = k.confrelid JOIN pg_namespace AS pn ON pn.oid = p.relnamespace
JOIN pg_attribute AS ca ON ca.attrelid = c.oid AND ca.attnum = u.child
JOIN pg_attribute AS pa ON pa.attrelid = p.oid AND pa.attnum = u.parent
WHERE k.contype = 'f' AND k.conparentid = 0
  AND has_table_privilege(c.oid, 'SELECT') AND has_table_privilege(p.oid, 'SELECT')
ORDER BY k.oid, u.position
{% elif part == "columns" %}
SELECT n.nspname, c.relname, a.attname,
       CASE t.typtype WHEN 'd' THEN format_type(t.typbasetype, t.typtypmod) ELSE format_type(a.atttypid, a.atttypmod) END,
       a.attnotnull OR t.typnotnull,
       CASE WHEN l.collname <> 'default' THEN CAST(CAST(l.oid AS regcollation) AS text) END,
       COALESCE(pg_get_expr(d.adbin, d.adrelid), t.typdefault),
       concat('expression',
              CASE WHEN a.attgenerated <> '' THEN ' stored generated' END,
              CASE WHEN a.attidentity <> '' OR pg_get_expr(d.adbin, d.adrelid) LIKE 'nextval(%' THEN ' auto_increment' END,
              CASE WHEN a.attidentity = 'a' THEN ' always' END,
              CASE WHEN NOT l.collisdeterministic THEN ' loose' END),
       (SELECT json_agg(e.enumlabel ORDER BY e.enumsortorder) FROM pg_enum AS e WHERE e.enumtypid = t.oid),
       (SELECT format_type(t.oid, NULL) FROM pg_constraint AS k WHERE k.contypid = t.oid AND k.contype = 'c' LIMIT 1)
FROM pg_attribute AS a
JOIN pg_class AS c ON c.oid = a.attrelid JOIN pg_namespace AS n ON n.oid = c.relnamespace
JOIN pg_type AS t ON t.oid = a.atttypid
LEFT JOIN pg_attrdef AS d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
LEFT JOIN pg_collation AS l ON l.oid = a.attcollation
WHERE n.nspname IN ({{ schemas }}) AND c.relname IN ({{ tables }}) AND a.attnum > 0 AND NOT a.attisdropped
ORDER BY a.attnum
{% elif part == "indexes" %}
SELECT n.nspname, c.relname, CAST(i.indexrelid AS regclass), a.attname, i.indisunique, i.indisprimary,
       a.attname IS NULL OR i.indpred IS NOT NULL OR NOT i.indisvalid
         OR (SELECT m.amname FROM pg_class AS x JOIN pg_am AS m ON m.oid = x.relam WHERE x.oid = i.indexrelid) <> 'btree'
FROM pg_index AS i
JOIN pg_class AS c ON c.oid = i.indrelid JOIN pg_namespace AS n ON n.oid = c.relnamespace
CROSS JOIN unnest(i.indkey) WITH ORDINALITY AS u (attnum, position)
LEFT JOIN pg_attribute AS a ON a.attrelid = c.oid AND a.attnum = u.attnum
WHERE n.nspname IN ({{ schemas }}) AND c.relname IN ({{ tables }}) AND u.position <= i.indnkeyatts
ORDER BY i.indexrelid, u.position
{% elif part == "triggers" %}
SELECT n.nspname, c.relname, NULL
FROM pg_trigger AS g JOIN pg_class AS c ON c.oid = g.tgrelid JOIN pg_namespace AS n ON n.oid = c.relnamespace
WHERE n.nspname IN ({{ schemas }}) AND c.relname IN ({{ tables }}) AND NOT g.tgisinternal
{% endif %}
