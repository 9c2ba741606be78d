{% from "capture/macros" import of, note, lacks_trigger, script %}
{% if part == "create" %}
CREATE TRIGGER {{ name }} {{ "BEFORE" if duty == "displaced" else "AFTER" }} {{ event }} ON {{ table }} BEGIN
{% if duty == "displaced" %}
{% for column in detail.defaulted %}
  INSERT INTO {{ log }} ({{ key | join(", ") }}) SELECT {{ of("o", key) }} FROM {{ table }} AS o WHERE NEW.{{ column }} IS NULL;
{% endfor %}
{% for columns in detail.indexes %}
  INSERT INTO {{ log }} ({{ key | join(", ") }}) SELECT {{ of("o", key) }} FROM {{ table }} AS o WHERE {{ columns | each("o.<item> = NEW.<item>") | join(" AND ") }}
{{- " AND (" ~ key | each("o.<item> IS NOT OLD.<item>") | join(" OR ") ~ ")" if event == "UPDATE" else "" }};
{% else %}
  SELECT 1;
{% endfor %}
{% else %}
  {{ note(log, id, key, "NEW" if event == "INSERT" else "OLD") }};
{% if event == "UPDATE" %}
  INSERT INTO {{ log }} ({{ key | join(", ") }}) SELECT {{ of("NEW", key) }} WHERE {{ key | each("OLD.<item> IS NOT NEW.<item>") | join(" OR ") }};
{% endif %}
{% endif %}
END
{% elif part == "drop" %}
DROP TRIGGER IF EXISTS {{ name }}
{% elif part == "installed" %}
SELECT 'main', tbl_name, name, 1 FROM sqlite_master WHERE type = 'trigger' AND name LIKE 'rowsync_capture_%'
{% elif part == "proof" %}
{# Any DDL moves the version. #}
{% set names = sources | map(attribute="name") | list | commas(4) %}
SELECT CASE
  WHEN (SELECT COUNT(*) FROM sqlite_master WHERE type = 'trigger' AND tbl_name COLLATE NOCASE IN ({{ names }}) AND name IN ({{ triggers | commas(4) }}))
    <> {{ triggers | length }} OR COUNT(DISTINCT iif(i.origin = 'pk', NULL, i.name)) > {{ unique_indexes }} THEN {{ lacks_trigger() }}
  WHEN EXISTS (SELECT 1 FROM sqlite_master WHERE type = 'trigger' AND tbl_name COLLATE NOCASE IN ({{ names }})
    AND (sql LIKE '%raise%(%ignore%' OR sql LIKE '%raise%(%fail%'))
    THEN 'another trigger of the source has RAISE(IGNORE) or RAISE(FAIL), which can keep a write and skip its note'
  WHEN MAX(c.name IS NULL OR upper(c.coll) <> 'BINARY' AND c.name NOT IN ({{ collated | commas(4) }}))
    THEN 'a REPLACE fires no trigger for the rows that it displaces by a unique index with an expression or a collation of its own'
  ELSE '= ' || (SELECT schema_version FROM pragma_schema_version) END
FROM sqlite_master AS m, pragma_index_list(m.name) AS i, pragma_index_xinfo(i.name) AS c
WHERE m.type = 'table' AND m.name IN ({{ names }}) AND i."unique" AND c.key
{% elif part == "script" %}
{{ script(notes, settings | map("join", " = ") | list | each("PRAGMA <item>;") | join("\n"), statements) }}
{% elif part == "installer" %}
it takes the right to write the file
{% elif part == "hazards" %}
writes to {{ source }} fail if {{ log }} is dropped, and a column of its key or of a unique index cannot be dropped. Run `rowsync capture remove` first
{% endif %}
