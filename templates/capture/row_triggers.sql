{# The parts that the engines with MySQL's triggers share. #}
{% from "capture/macros" import of, note, breaks_by_ddl %}
{% if part == "create" %}
{% if event == "INSERT" or duty != "row" %}
{# A trigger runs with its maker's rights. Without these, it would be made and then fail every write. #}
INSERT INTO {{ qualified_log }} (rowsync_id) SELECT 0 FROM {{ schema }}.{{ table }} WHERE FALSE
{{ next }}
{% endif %}
CREATE TRIGGER {{ schema }}.{{ name }} {{ "BEFORE" if duty == "descendants" else "AFTER" }} {{ event }} ON {{ schema }}.{{ table }} FOR EACH ROW
{% if duty == "row" and event == "UPDATE" %}
BEGIN
  {{ note(log, id, key, "OLD") }};
  IF NOT ({{ key | each("OLD.<item> <=> NEW.<item>") | join(" AND ") }}) THEN
    {{ note(log, id, key, "NEW") }};
  END IF;
END
{% elif duty == "row" %}
{{ note(log, id, key, "NEW" if event == "INSERT" else "OLD") }}
{% elif duty == "descendants" %}
{# The cascade reads the latest rows, and takes these locks itself. #}
INSERT INTO {{ log }} (rowsync_id, {{ key | join(", ") }})
SELECT {{ id }}, {{ of("c1", key) }}
{% for link in detail | reverse %}
{{ "FROM" if loop.first else "STRAIGHT_JOIN" }} {{ link.child }} AS c{{ loop.revindex }}
{% endfor %}
{% for link in detail %}
{% set child, parent = "c" ~ loop.index, "OLD" if loop.last else "c" ~ (loop.index + 1) %}
{{ "WHERE" if loop.first else "  AND" }} {% for own, parents in link.pairs %}{{ "" if loop.first else " AND " }}{{ child }}.{{ own }} = {{ parent }}.{{ parents }}{% endfor %}

{% endfor %}
LOCK IN SHARE MODE
{% elif event == "UPDATE" %}
BEGIN
  IF NOT ({{ detail | each("CAST(OLD.<item> AS BINARY) <=> CAST(NEW.<item> AS BINARY)") | join(" AND ") }}) THEN
    INSERT INTO {{ log }} (rowsync_id, rowsync_everything) VALUES ({{ id }}, 1);
  END IF;
END
{% else %}
INSERT INTO {{ log }} (rowsync_id, rowsync_everything) VALUES ({{ id }}, 1)
{% endif %}
{% elif part == "drop" %}
DROP TRIGGER IF EXISTS {{ schema }}.{{ name }}
{% elif part == "installed" %}
SELECT event_object_schema, event_object_table, trigger_name, 1 FROM information_schema.triggers WHERE trigger_name LIKE 'rowsync_capture_%'
{% elif part == "script" %}
{% for note in notes %}
{{ note }}
{% endfor %}
SET NAMES utf8mb4;
{% for name, value in settings %}
SET SESSION {{ name }} = {{ value }};
{% endfor %}
{% for statement in statements %}

{% if statement is endingwith "END" %}
DELIMITER //
{{ statement }}//
DELIMITER ;
{% else %}
{{ statement }};
{% endif %}
{% endfor %}
{% elif part == "hazards" %}
{{ breaks_by_ddl(source, key, log) | trim }}
writes to {{ source }} fail if the account that made the triggers is dropped, or may no longer read it or write {{ log }}
{% if parents %}
{{ parents }} also get triggers, because cascades fire none. Their writes fail if a table or a column of the foreign keys that lead to {{ source }} is renamed or dropped
{% endif %}
{% endif %}
