{# One query for each `part`. `schemas` and `tables` are lists of literals. #}
{% if part == "search_path" %}
SELECT unnest(current_schemas(false))
{% elif part == "names" %}
SELECT n.nspname, c.relname, c.relkind IN ('v', 'm'), NULL,
       c.relhasrules AND EXISTS (SELECT 1 FROM pg_rewrite AS r WHERE r.ev_class = c.oid AND r.ev_type <> '1'),
       CASE WHEN c.relhassubclass AND c.relkind <> 'p' THEN (
         WITH RECURSIVE heirs (oid) AS (SELECT c.oid UNION SELECT h.inhrelid FROM pg_inherits AS h JOIN heirs ON h.inhparent = heirs.oid)
         SELECT json_agg(h.relname) FROM heirs JOIN pg_class AS h USING (oid) WHERE h.oid <> c.oid
       ) END,
       c.relrowsecurity, wn.nspname, w.relname
FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = c.relnamespace
LEFT JOIN pg_inherits AS i ON i.inhrelid = c.oid AND c.relispartition
LEFT JOIN pg_class AS w ON w.oid = i.inhparent LEFT JOIN pg_namespace AS wn ON wn.oid = w.relnamespace
WHERE n.nspname IN ({{ schemas }}) AND c.relkind IN ('r', 'p', 'v', 'm', 'f')
{% elif part == "foreign_keys" %}
SELECT k.conname, cn.nspname, c.relname, ca.attname, pn.nspname, p.relname, pa.attname, k.confdeltype, k.confupdtype,
       k.condeferrable
FROM pg_constraint AS k
CROSS JOIN unnest(k.conkey, k.confkey) WITH ORDINALITY AS u (child, parent, position)
JOIN pg_class AS c ON c.oid = k.conrelid JOIN pg_namespace AS cn ON cn.oid = c.relnamespace
JOIN pg_class AS p ON p.oid = k.confrelid JOIN pg_namespace AS pn ON pn.oid = p.relnamespace
JOIN pg_attribute AS ca ON ca.attrelid = c.oid AND ca.attnum = u.child
JOIN pg_attribute AS pa ON pa.attrelid = p.oid AND pa.attnum = u.parent
{# Through JSON, because older versions lack the column. #}
WHERE k.contype = 'f' AND k.conparentid = 0 AND to_jsonb(k) ->> 'conenforced' IS DISTINCT FROM 'false'
  AND has_table_privilege(c.oid, 'SELECT') AND has_table_privilege(p.oid, 'SELECT')
ORDER BY k.oid, u.position
{% elif part == "columns" %}
SELECT n.nspname, c.relname, a.attname,
       CASE t.typtype WHEN 'd' THEN format_type(t.typbasetype, t.typtypmod) ELSE format_type(a.atttypid, a.atttypmod) END,
       a.attnotnull OR t.typnotnull,
       CASE WHEN l.collname <> 'default' THEN CAST(CAST(l.oid AS regcollation) AS text) END,
       COALESCE(pg_get_expr(d.adbin, d.adrelid), pg_get_expr(t.typdefaultbin, 0)),
       concat('expression',
              CASE WHEN a.attgenerated <> '' THEN ' stored generated' END,
              CASE WHEN a.attidentity <> '' THEN ' auto_increment' END,
              CASE WHEN NOT a.attnotnull OR c.relkind = 'f' OR EXISTS (
                SELECT 1 FROM pg_constraint AS k
                WHERE k.conrelid = c.oid AND k.contype = 'n' AND k.conkey[1] = a.attnum AND NOT k.convalidated
              ) THEN ' unchecked' END,
              CASE WHEN a.attidentity = 'a' THEN ' always' END,
              CASE WHEN NOT l.collisdeterministic THEN ' loose' END),
       (SELECT json_agg(e.enumlabel ORDER BY e.enumsortorder) FROM pg_enum AS e WHERE e.enumtypid IN (t.oid, t.typbasetype)),
       (SELECT format_type(t.oid, NULL) FROM pg_constraint AS k WHERE k.contypid = t.oid AND k.contype = 'c' LIMIT 1)
FROM pg_attribute AS a
JOIN pg_class AS c ON c.oid = a.attrelid JOIN pg_namespace AS n ON n.oid = c.relnamespace
JOIN pg_type AS t ON t.oid = a.atttypid
LEFT JOIN pg_attrdef AS d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
LEFT JOIN pg_collation AS l ON l.oid = a.attcollation
WHERE n.nspname IN ({{ schemas }}) AND c.relname IN ({{ tables }}) AND a.attnum > 0 AND NOT a.attisdropped
ORDER BY a.attnum
{% elif part == "indexes" %}
SELECT n.nspname, c.relname, x.relname, a.attname, i.indisunique, i.indisprimary,
       a.attname IS NULL OR i.indpred IS NOT NULL OR NOT i.indisvalid OR m.amname <> 'btree',
       to_jsonb(i) ->> 'indnullsnotdistinct' = 'true'
FROM pg_index AS i
JOIN pg_class AS x ON x.oid = i.indexrelid JOIN pg_am AS m ON m.oid = x.relam
JOIN pg_class AS c ON c.oid = i.indrelid JOIN pg_namespace AS n ON n.oid = c.relnamespace
CROSS JOIN unnest(i.indkey) WITH ORDINALITY AS u (attnum, position)
LEFT JOIN pg_attribute AS a ON a.attrelid = c.oid AND a.attnum = u.attnum
WHERE n.nspname IN ({{ schemas }}) AND c.relname IN ({{ tables }}) AND u.position <= i.indnkeyatts
ORDER BY i.indexrelid, u.position
{% elif part == "bodies" %}
SELECT proname, true, prosrc FROM pg_proc JOIN pg_language AS l ON l.oid = prolang
WHERE provolatile <> 'i' AND lanname NOT IN ('c', 'internal') AND pronamespace NOT IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace)
{# Printing a view would lock its tables, so its dependencies stand for its text. Inheritance and policies lead
   further, so a view over those counts as hidden. #}
UNION ALL
SELECT v.relname, false,
       CASE WHEN bool_or(c.relhassubclass OR c.relrowsecurity OR c.oid IN (SELECT inhrelid FROM pg_inherits)) THEN ''
       ELSE concat('SELECT ', string_agg(DISTINCT coalesce(quote_ident(f.proname), 'FROM ' || quote_ident(n.nspname) || '.' || quote_ident(c.relname)), ' ')) END
FROM pg_class AS v JOIN pg_rewrite AS r ON r.ev_class = v.oid
JOIN pg_depend AS d ON d.classid = 'pg_rewrite'::regclass AND d.objid = r.oid
LEFT JOIN pg_proc AS f ON d.refclassid = 'pg_proc'::regclass AND f.oid = d.refobjid
LEFT JOIN pg_class AS c ON d.refclassid = 'pg_class'::regclass AND c.oid = d.refobjid AND c.oid <> v.oid
LEFT JOIN pg_namespace AS n ON n.oid = c.relnamespace
WHERE v.relkind = 'v' AND v.relnamespace NOT IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace)
GROUP BY v.oid, v.relname
{% elif part == "triggers" %}
{# A write to a partitioned table fires the triggers of its partitions. #}
SELECT n.nspname, c.relname, g.tgname, g.tgtype & 4 > 0, g.tgtype & 16 > 0, g.tgtype & 8 > 0,
       f.prosrc, f.proname, split_part(encode(g.tgargs, 'escape'), chr(92) || '000', 1)
FROM pg_trigger AS g JOIN pg_proc AS f ON f.oid = g.tgfoid
CROSS JOIN LATERAL (SELECT g.tgrelid UNION SELECT relid FROM pg_partition_ancestors(g.tgrelid)) AS fired (oid)
JOIN pg_class AS c ON c.oid = fired.oid JOIN pg_namespace AS n ON n.oid = c.relnamespace
WHERE n.nspname IN ({{ schemas }}) AND c.relname IN ({{ tables }}) AND g.tgenabled IN ('O', 'A')
  AND (NOT g.tgisinternal OR g.tgconstraint = 0)
{% endif %}
