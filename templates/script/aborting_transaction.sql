{# For engines on which an error dooms the transaction, so that writes need no gate. Between transactions,
   a failure is carried forward by leaving the session read-only: only a commit makes it writable again. #}
{% macro run(step) %}
{{ note(step.comment) }}
{% if step.kind == "guard" and gated and transaction %}
SELECT set_config('rowsync.refusal', COALESCE({{ step.sql | parenthesized }}, ''), true) AS guard;
DO 'DECLARE r text := current_setting(''rowsync.refusal''); BEGIN IF r <> '''' THEN RAISE ''%'', r; END IF; END';
{% else %}
{{ send("SELECT CAST(" ~ step.sql | parenthesized ~ " AS integer) AS guard" if step.kind == "guard" else step.sql) }}
{% endif %}
{% endmacro %}
{% macro begin(statement, fenced) %}
{% if fenced %}
SELECT set_config('rowsync.failed', current_setting('default_transaction_read_only'), false),
       set_config('default_transaction_read_only', 'on', false);
{{ statement }} READ WRITE;
SELECT set_config('transaction_read_only', current_setting('rowsync.failed'), true),
       set_config('default_transaction_read_only', current_setting('rowsync.failed'), false);
{% else %}
{{ send(statement) }}
{% endif %}
{% endmacro %}
{% set hooks = before | selectattr("kind", "eq", "hook") | list %}
{% set fences = gated and transaction %}
{% if gated %}
SET client_encoding = 'UTF8';
{% endif %}
{% for step in opening %}
{{ run(step) }}
{% endfor %}
{% for step in hooks %}
{% if fences and step.transactional %}
{{ note("If the next statement fails, the session stays read-only") }}
{{ begin("BEGIN", true) }}
{{ run(step) }}
COMMIT;
{% else %}
{{ run(step) }}
{% endif %}
{% endfor %}
{% if transaction %}
{{ note("Begin the transaction. A guard stores its reason to refuse, and the statement after it makes that an error.") }}
{{ begin("BEGIN ISOLATION LEVEL REPEATABLE READ", fences and after) }}
{% endif %}
{% for name, value in settings %}
{{ send("SET LOCAL " ~ name ~ " = " ~ value) }}
{% endfor %}
{% for step in (before | rejectattr("kind", "eq", "hook") | list) + body %}
{{ run(step) }}
{% endfor %}
{{ note("Finish") }}
{% for statement in cleanup %}
{{ send(statement) }}
{% endfor %}
{% if transaction %}
{{ send("COMMIT") }}
{% endif %}
{% for step in after %}
{{ run(step) }}
{% endfor %}
{% if fences and (hooks or after) %}
RESET default_transaction_read_only;
{% endif %}
{% if gated %}
RESET client_encoding;
{% endif %}
