{% from "capture/macros" import among, lacks_trigger %}
{% include "capture/row_triggers" %}
{% if part == "proof" %}
{# TRUNCATE gives a table or a partition a new id, and ALTER TABLE a new time. Naming the source keeps both off until the commit. #}
SELECT CASE
  WHEN g.n <> {{ triggers | length }} THEN {{ lacks_trigger() }}
{% if counts_keys %}
  WHEN (SELECT COUNT(*) FROM information_schema.referential_constraints WHERE ({{ among(watched, "constraint_schema", "table_name") | trim }})
    AND CONCAT(delete_rule, update_rule) REGEXP 'CASCADE|SET') > {{ acting_keys }} THEN 'a foreign key is new: run `rowsync capture install`, and print this again'
{% endif %}
  WHEN EXISTS (SELECT 1 FROM information_schema.processlist WHERE user = 'system user' AND command <> 'Daemon')
    THEN 'the server is a replica, and replicated rows fire no trigger'
{% if checks_virtual_columns %}
  WHEN EXISTS (SELECT 1 FROM information_schema.columns WHERE ({{ among(sources, "table_schema", "table_name") | trim }})
    AND generation_expression REGEXP '(current_[a-z]+|cur[a-z]+|utc_[a-z]+|sysdate|unix_timestamp|rand|uuid|user|database)[(]')
    THEN 'a virtual column of the source changes without a write'
{% endif %}
  WHEN i.n < {{ tables | length }}{% for source in sources %} OR EXISTS (SELECT 1 FROM {{ source.sql }} WHERE FALSE){% endfor %} THEN 'a table is not one of InnoDB'
  ELSE CONCAT_WS(' ', '=', g.digest, i.digest, {{ "CRC32(CONCAT(@@time_zone, @@system_time_zone)), " if follows_zone else "" }}(
    SELECT SUM(UNIX_TIMESTAMP(create_time)) FROM information_schema.tables
    WHERE {{ among(altered, "table_schema", "table_name") | trim }}
  )) END
FROM (
  SELECT COUNT(*) AS n, SUM(CRC32(CONCAT(trigger_name, UNIX_TIMESTAMP(created)))) AS digest FROM information_schema.triggers
  WHERE ({{ among(watched, "event_object_schema", "event_object_table") | trim }})
    AND trigger_name IN ({{ triggers | commas(6) }})
) AS g, (
  SELECT COUNT(*) AS n, SUM(CRC32(CONCAT(name, table_id /*!80029 , total_row_versions */))) AS digest FROM {{ innodb_tables }}
{% for table in tables %}
  {{ "WHERE" if loop.first else "   OR" }} SUBSTRING_INDEX(name, '#', 1) LIKE CONCAT(IF({{ table.schema }} REGEXP '^[0-9A-Za-z_]+$', {{ table.schema }}, '%'), '/', {{ table.pattern }})
{% endfor %}
) AS i
{% elif part == "rights" %}
to notice a TRUNCATE or a missing trigger, the account needs PROCESS, and TRIGGER on the source
{% elif part == "installer" %}
it takes CREATE, DROP, TRIGGER, SELECT and INSERT, and with a binlog also SUPER or log_bin_trust_function_creators
{% elif part == "hazards" %}
{% if fails_under_locks %}
under LOCK TABLES, as in a dump that is being loaded, writes to {{ source }} fail with error 1442 unless {{ log }} is locked too, or FLUSH TABLES comes first
{% endif %}
tools that alter {{ source }} online may refuse a table with triggers, as gh-ost does
{% endif %}
