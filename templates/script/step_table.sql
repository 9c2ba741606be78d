{# For an engine without variables. A script counts its steps in a temporary table. The shell skips the rest of
   a line after an error, so the count that follows a step on its last line moves only if the step succeeded. #}
{% macro run(step) %}
{{ note(step.comment) }}
{% set count = " UPDATE rowsync_step SET n = n + 1;" if step.counted else "" %}
{{ send("SELECT json_extract('{}', refusal) FROM " ~ step.sql | parenthesized if step.kind == "guard" else step.sql) }}{{ count }}
{% endmacro %}
{% macro commit() %}
{% if gated %}
UPDATE OR {{ "ROLLBACK" if transaction else "ABORT" }} rowsync_step SET complete = (n = {{ total }});
{% endif %}
{% if transaction %}
{{ send("COMMIT") }}
{% endif %}
{% endmacro %}
{{ note("Prepare. A guard refuses by using its reason as a JSON path, which is an error.") }}
{{ send("PRAGMA foreign_keys = ON") }}
{% for name, value in settings %}
{{ send("PRAGMA " ~ name ~ " = " ~ value) }}
{% endfor %}
{% if gated %}
CREATE TEMPORARY TABLE IF NOT EXISTS rowsync_step (n, complete CONSTRAINT "rowsync: a step failed" CHECK (complete));
REPLACE INTO rowsync_step (rowid, n) VALUES (1, 0);
{% endif %}
{% for step in opening + before %}
{{ run(step) }}
{% endfor %}
{% if transaction %}
{{ send("BEGIN IMMEDIATE") }}
{% endif %}
{% for step in body %}
{{ run(step) }}
{% endfor %}
{{ note("Commit if every step succeeded, else roll back" if transaction else "Raise an error unless every step succeeded") }}
{{ commit() }}
{% if gated and transaction %}
{{ note("A deferred key can fail the commit and leave the transaction open") }}
SAVEPOINT rowsync; ROLLBACK;
{% endif %}
{% for step in after %}
{% if gated and transaction and step.transactional %}
BEGIN IMMEDIATE;
{{ run(step) }}
{{ commit() }}
{% else %}
{{ run(step) }}
{% endif %}
{% endfor %}
{% for statement in cleanup %}
{{ send(statement) }}
{% endfor %}
{% if gated %}
DROP TABLE rowsync_step;
{% endif %}
