{% from "capture/macros" import among, lacks_trigger %}
{% include "capture/row_triggers" %}
{% if part == "proof" %}
{# TRUNCATE gives a table or a partition a new tablet. A trigger that is made again has a new id. #}
SELECT CASE WHEN SUM(object_type = 'TRIGGER' AND status = 'VALID') = {{ triggers | length }} AND {{ triggers | length }} = (
    SELECT COUNT(*) FROM information_schema.triggers WHERE ({{ among(watched, "event_object_schema", "event_object_table") | trim }})
      AND trigger_name IN ({{ triggers | commas(8) }})
  )
  THEN CONCAT('= ', SUM(CRC32(CONCAT_WS(' ', object_name, object_id, data_object_id, IF(object_type = 'TABLE', UNIX_TIMESTAMP(last_ddl_time), 0){{ ", @@time_zone" if follows_zone else "" }}))))
  ELSE {{ lacks_trigger() }} END
FROM oceanbase.DBA_OBJECTS
WHERE {{ among(tables, "owner", "object_name") | trim }}
  OR owner IN ({{ watched | map(attribute="schema") | unique | join(", ") }}) AND object_name IN ({{ triggers | commas(4) }})
{% elif part == "writers" %}
{# Releases differ in which column names the locked table, and by which of its ids. #}
SELECT DISTINCT l.trans_id FROM oceanbase.{{ "GV" if is_global else "V" }}$OB_LOCKS AS l, oceanbase.DBA_OBJECTS AS o
WHERE l.type = 'TM' AND ({{ among(sources, "o.owner", "o.object_name") | trim }})
  AND (l.id1 IN (o.object_id, o.data_object_id) OR l.id3 IN (CONCAT(o.object_id), CONCAT(o.data_object_id)))
{% elif part == "rights" %}
to notice a TRUNCATE or a missing trigger, the account needs SELECT on oceanbase.DBA_OBJECTS
{% elif part == "installer" %}
it takes CREATE, DROP, TRIGGER, SELECT and INSERT
{% elif part == "hazards" %}
LOAD DATA into {{ source }} can fail, since the server may not support it on a table with triggers
{% endif %}
