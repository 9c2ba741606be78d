{# For engines whose transaction survives an error. A script counts the steps that succeed, gates each write
   on that count and commits only if it is complete, so a client that ignores errors changes nothing. #}
{% macro run(step) %}
{{ note(step.comment) }}
{% if step.kind == "guard" %}
{{ send(step.sql) }}
{{ send(raise_refusal) }}
{% elif step.kind == "assign" or not step.counted %}
{{ send(step.sql) }}
{% else %}
{% if before_step %}
{{ before_step }};
{% endif %}
{{ step.sql }};
SET @rowsync_step = @rowsync_step + ({{ succeeded }}){{ ", @rowsync_doubt = @rowsync_doubt OR ROW_COUNT() = 0" if doubts and step.is_vital else "" }};
{% endif %}
{% endmacro %}
{% set borrowed = (["character_set_client", "character_set_results", "collation_connection"] if gated else []) + (settings | map(attribute=0) | list) %}
{{ note("Borrow the session. A guard stores its reason to refuse, and the statement after it makes that an error.") }}
{{ send("SET " ~ borrowed | each("@rowsync_old<n> = @@<item>") | commas(4)) }}
{% if gated %}
SET NAMES utf8mb4;
{% endif %}
{% if use_schema %}
{{ send(use_schema) }}
{% endif %}
{{ send("SET " ~ ((settings | map("join", " = ") | list) + (["@rowsync_step = 0"] if gated else []) + (["@rowsync_doubt = 0"] if gated and doubts else [])) | commas(4)) }}
{% for step in opening + before %}
{{ run(step) }}
{% endfor %}
{% if transaction %}
{{ send("SET autocommit = OFF" if gated else "START TRANSACTION") }}
{% endif %}
{% for step in body %}
{{ run(step) }}
{% endfor %}
{% if gated and transaction %}
{{ note("Commit (by turning autocommit on) if every step succeeded, else roll back. Then give the session back.") }}
SET autocommit = IF(@rowsync_step = {{ total }}, 'ON', 'rowsync: a step failed'); ROLLBACK;
{% elif gated %}
{{ note("Raise an error unless every step succeeded") }}
SET sql_safe_updates = IF(@rowsync_step = {{ total }}, 'OFF', 'rowsync: a step failed');
{% elif transaction %}
{{ send("COMMIT") }}
{% endif %}
{% for statement in cleanup %}
{{ send(statement) }}
{% endfor %}
{% if after %}
{% if gated and transaction %}
{{ note("After a failure, the session is read-only for what follows") }}
SET {{ read_only_setting }} = IF(@rowsync_step = {{ total }}, 'OFF', 'ON'); ROLLBACK;
{% endif %}
{% for step in after %}
{{ run(step) }}
{% endfor %}
{% if gated and transaction %}
ROLLBACK; SET {{ read_only_setting }} = OFF;
{% endif %}
{% endif %}
{% for statement in release %}
{{ send(statement) }}
{% endfor %}
{{ send("SET " ~ ((borrowed | each("<item> = @rowsync_old<n>")) + (["@rowsync_step = NULL"] if gated else [])) | commas(4)) }}
