{% from "capture/macros" import of, note, lacks_trigger, script, breaks_by_ddl %}
{% if part == "create" %}
{% set body %}
BEGIN
  {{ note(qualified_log, id, key, "NEW" if event == "INSERT" else "OLD") }};
{% if event == "UPDATE" %}
  IF NOT record_image_eq(ROW({{ of("OLD", key) }}), ROW({{ of("NEW", key) }})) THEN
    {{ note(qualified_log, id, key, "NEW") }};
  END IF;
{% endif %}
  RETURN NULL;
END
{% endset %}
{# It runs with its maker's rights, so that the application needs none on the log. #}
CREATE OR REPLACE FUNCTION {{ schema }}.{{ name }}() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS E'
{{ body | replace("\\", "\\\\") | replace("'", "''") }}'
{{ next }}
REVOKE ALL ON FUNCTION {{ schema }}.{{ name }}() FROM PUBLIC
{{ next }}
CREATE TRIGGER {{ name }} AFTER {{ event }} ON {{ schema }}.{{ table }}
FOR EACH ROW EXECUTE FUNCTION {{ schema }}.{{ name }}()
{{ next }}
{# So it also fires for a subscription's rows. #}
ALTER TABLE {{ schema }}.{{ table }} ENABLE ALWAYS TRIGGER {{ name }}
{% elif part == "drop" %}
{# The trigger goes with it. #}
DROP FUNCTION IF EXISTS {{ schema }}.{{ name }}() CASCADE
{% elif part == "installed" %}
{# A function outlives its table. #}
SELECT n.nspname, COALESCE(c.relname, ''), f.proname,
       g.oid IS NOT NULL AND NOT EXISTS (SELECT 1 FROM pg_trigger WHERE tgfoid = f.oid AND tgenabled <> 'A')
FROM pg_proc AS f JOIN pg_namespace AS n ON n.oid = f.pronamespace
LEFT JOIN pg_trigger AS g ON g.tgfoid = f.oid AND g.tgparentid = 0 LEFT JOIN pg_class AS c ON c.oid = g.tgrelid
WHERE f.proname LIKE 'rowsync_capture_%'
{% elif part == "proof" %}
{# TRUNCATE gives a table a new file, and disabling a trigger rewrites its row. Naming the source keeps both off until the commit. #}
SELECT CASE
  WHEN bool_or(r.is_source AND g.n <> 3){% for source in sources %} OR EXISTS (SELECT 1 FROM {{ source.sql }} WHERE FALSE){% endfor %}

    THEN {{ lacks_trigger() }}
  WHEN bool_or(r.is_source AND (c.relpersistence <> 'p' OR c.relkind = 'f' OR c.relkind = 'r' AND c.oid IN (SELECT inhparent FROM pg_inherits)))
    THEN 'the source is unlogged or foreign, or has heirs, so it can change without a trigger'
  ELSE '= ' || sum(hashtextextended(concat_ws(' ', c.oid, pg_relation_filenode(c.oid), c.relnatts, g.versions{{ ", current_setting('TimeZone')" if follows_zone else "" }}), 0)) END
FROM (VALUES {% for table in tables %}(to_regclass({{ table.sql_text }}), {{ "TRUE" if loop.index <= sources | length else "FALSE" }}){{ "" if loop.last else ", " }}{% endfor %}) AS r (oid, is_source)
LEFT JOIN pg_partition_tree(r.oid) AS p ON TRUE
JOIN pg_class AS c ON c.oid = COALESCE(p.relid, r.oid)
CROSS JOIN LATERAL (
  SELECT count(*) AS n, string_agg(concat(oid, ' ', xmin), ' ' ORDER BY oid) AS versions FROM pg_trigger
  WHERE tgrelid = c.oid AND tgenabled = 'A' AND tgname IN ({{ triggers | commas(4) }})
) AS g
{% elif part == "script" %}
{{ script(notes, "SET client_encoding = 'UTF8';\n" ~ (settings | map("join", " = ") | list | each("SET <item>;") | join("\n")), statements) }}
{% elif part == "installer" %}
it takes the owner of the source, with CREATE on its schema
{% elif part == "hazards" %}
{{ breaks_by_ddl(source, key, log) | trim }}
writes to {{ source }} fail if its schema is renamed, or if the role that made the triggers may no longer use that schema
{% endif %}
