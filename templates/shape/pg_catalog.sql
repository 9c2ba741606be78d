{# A digest for each table's columns with its unique indexes, for each foreign key, and for each trigger. #}
{% from "shape/macros" import size, among, watched %}
{% set rules = "concat((confdeltype = 'c')::int, (confdeltype IN ('n', 'd'))::int, (confupdtype = 'c')::int, (confupdtype IN ('n', 'd'))::int)" %}
{% set keys %}
FROM pg_constraint JOIN pg_class AS c ON c.oid = conrelid JOIN pg_class AS p ON p.oid = confrelid
  WHERE conparentid = 0 AND {{ "" if is_exact else "NOT c.relispartition AND to_jsonb(pg_constraint) ->> 'conenforced' IS DISTINCT FROM 'false' AND " }}
{%- endset %}
SELECT what, SUM(('x' || left(encode(sha256(convert_to(what || fact, 'UTF8')), 'hex'), 8))::bit(32)::bigint) AS digest FROM (
{% for schema in schemas %}
{% set here = "relnamespace = to_regnamespace(quote_ident(" ~ schema.name ~ "))" %}
{% if is_exact %}
  {{ "" if loop.first else "UNION ALL " }}SELECT {{ schema.columns_of }} || relname AS what,
    concat_ws(' ', attname, typname, atttypmod, typtypmod, attnotnull, collname, attgenerated, attidentity{{ ", pg_get_expr(adbin, adrelid)" if has_defaults else "" }}) AS fact
  FROM pg_class AS c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 JOIN pg_type AS y ON y.oid = atttypid
  LEFT JOIN pg_collation AS l ON l.oid = attcollation
{% if has_defaults %}
  LEFT JOIN pg_attrdef ON adrelid = c.oid AND adnum = attnum AND pg_get_expr(adbin, adrelid) NOT LIKE '%(%'
{% endif %}
  WHERE {{ here }} AND {{ watched(schema, "relname", "attname") }}
{% else %}
  {{ "" if loop.first else "UNION ALL " }}SELECT {{ schema.columns_of }} || table_name AS what, concat_ws(' ', column_name,
    {{ size() if has_sizes else "''" }}) AS fact
  FROM information_schema.columns WHERE table_schema = {{ schema.name }} AND {{ watched(schema, "table_name", "column_name") }}
{% endif %}
  UNION ALL SELECT {{ schema.columns_of }} || relname, {{ "substring(pg_get_indexdef(indexrelid) FROM ' USING .*')" if is_exact else "CASE WHEN indexprs IS NULL AND indpred IS NULL AND indisvalid THEN 'unique' ELSE 'partial' END" }}
  FROM pg_class AS c JOIN pg_index ON indrelid = c.oid AND indisunique WHERE {{ here }} AND relname {{ among(schema.tables) }}
{% if schema.targets %}
  UNION ALL SELECT 'the keys from ' || c.relname || ' to ' || p.relname, {{ rules }}
  {{ keys }}c.{{ here }} AND c.relname {{ among(schema.targets) }}
  UNION ALL SELECT 'the trigger ' || tgname, {{ "tgtype || prosrc" if is_exact else "''" }}
  FROM pg_class AS c JOIN pg_trigger ON tgrelid = c.oid JOIN pg_proc AS f ON f.oid = tgfoid
  WHERE NOT tgisinternal AND tgenabled IN ('O', 'A') AND {{ here }} AND relname {{ among(schema.targets) }}
{% endif %}
{% if schema.parents %}
  UNION ALL SELECT 'the keys to ' || p.relname || ' from ' || c.relname, {{ rules }}
  {{ keys }}p.{{ here }} AND p.relname {{ among(schema.parents) }}
{% endif %}
{% endfor %}
) AS facts GROUP BY what
