{# For engines whose transaction survives an error. A script counts the steps that succeed, gates each write
   on that count and commits only if it is complete, so a client that ignores errors changes nothing. #}
{% macro run(step) %}
{{ note(step.comment) }}
{% if step.kind == "guard" %}
{{ step.sql }}
INTO @rowsync_refusal{{ ", @rowsync_step" if gated else "" }}{{ end }} SET sql_safe_updates = IFNULL(@rowsync_refusal, 'OFF'){{ end }}
{% elif step.kind == "assign" %}
{{ step.sql }}{{ end }}
{% else %}
{% if step.counted and before_step %}
{{ before_step }}{{ end }}
{% endif %}
{{ step.sql }}{{ end }}
{% if step.counted %}
SET @rowsync_step = @rowsync_step + ({{ succeeded }}){{ end }}
{% endif %}
{% endif %}
{% endmacro %}
{% set borrowed = (["character_set_client", "character_set_results", "collation_connection"] if gated else []) + (settings | map(attribute=0) | list) %}
{{ note("Borrow the session. A guard refuses by setting sql_safe_updates to its reason, which is an error.") }}
SET {{ borrowed | numbered("@rowsync_old<2> = @@<1>") | commas(4) }}{{ end }}
{% if gated %}
SET NAMES utf8mb4{{ end }}
{% endif %}
{% if use_schema %}
{{ use_schema }}{{ end }}
{% endif %}
SET {{ ((settings | map("join", " = ") | list) + (["@rowsync_step = 0"] if gated else [])) | commas(4) }}{{ end }}
{% for step in before %}
{{ run(step) }}
{% endfor %}
{% if transaction %}
{{ "SET autocommit = OFF" if gated else "START TRANSACTION" }}{{ end }}
{% endif %}
{% for step in body %}
{{ run(step) }}
{% endfor %}
{% if gated and transaction %}
{{ note("Commit (by turning autocommit on) if every step succeeded, else roll back. Then give the session back.") }}
SET autocommit = IF(@rowsync_step = {{ total }}, 'ON', 'rowsync: a step failed'){{ end }} ROLLBACK{{ end }}
{% elif gated %}
{{ note("Raise an error unless every step succeeded") }}
SET sql_safe_updates = IF(@rowsync_step = {{ total }}, 'OFF', 'rowsync: a step failed'){{ end }}
{% elif transaction %}
COMMIT{{ end }}
{% endif %}
{% for statement in cleanup %}
{{ statement }}{{ end }}
{% endfor %}
{% if after %}
{% if gated and transaction %}
{{ note("After a failure, the session is read-only for what follows") }}
SET {{ read_only_setting }} = IF(@rowsync_step = {{ total }}, 'OFF', 'ON'){{ end }} ROLLBACK{{ end }}
{% endif %}
{% for step in after %}
{{ run(step) }}
{% endfor %}
{% if gated and transaction %}
ROLLBACK{{ end }} SET {{ read_only_setting }} = OFF{{ end }}
{% endif %}
{% endif %}
{% for statement in release %}
{{ statement }}{{ end }}
{% endfor %}
SET {{ ((borrowed | numbered("<1> = @rowsync_old<2>")) + (["@rowsync_step = NULL"] if gated else [])) | commas(4) }}{{ end }}
