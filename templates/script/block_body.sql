{% macro run(step, note) %}
{{ note(step.comment) }}
{% if step.kind == "guard" %}
{{ step.sql }};
IF rowsync_refusal IS NOT NULL THEN RAISE_APPLICATION_ERROR(-20001, rowsync_refusal); END IF;
{% elif step.kind == "hook" %}
EXECUTE IMMEDIATE {{ step.literal }};
{% else %}
{{ step.sql }};
{% endif %}
{% endmacro %}
{% macro block_body(before, body, after, transaction, note) %}
  rowsync_refusal VARCHAR2(4000);
  rowsync_now CONSTANT TIMESTAMP := LOCALTIMESTAMP;
BEGIN
{% for step in before %}
  {{ run(step, note) | hang(2) }}
{% endfor %}
{% if before and transaction %}
  COMMIT;
{% endif %}
{% for step in body %}
  {{ run(step, note) | hang(2) }}
{% endfor %}
{% if transaction %}
  COMMIT;
{% endif %}
{% for step in after %}
  {{ run(step, note) | hang(2) }}
{% endfor %}
{% if transaction %}
{% if after %}
  COMMIT;
{% endif %}
EXCEPTION WHEN OTHERS THEN
  ROLLBACK;
  RAISE;
{% endif %}
{% endmacro %}
