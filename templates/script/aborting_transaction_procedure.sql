{# The whole call is one transaction. A statement with a parameter runs through format(), which writes
   the value as a literal, so that it takes the type of whatever it is compared with. #}
SET client_encoding = 'UTF8';
DROP PROCEDURE IF EXISTS {{ name }};
CREATE PROCEDURE {{ name }}({{ parameters | numbered("rowsync_<1> " ~ parameter_type) | join(", ") }})
LANGUAGE plpgsql SECURITY INVOKER
{% for name, value in settings %}
SET {{ name }} = {{ value }}
{% endfor %}
AS $rowsync$
DECLARE
  rowsync_result text;
BEGIN
{% for step in before + body + after %}
  {{ note(step.comment) | hang(2) }}
{% set into = " INTO rowsync_result" if step.returns_rows else "" %}
{% if step.format %}
  EXECUTE format($rowsync_step${{ step.format | hang(2) }}$rowsync_step$, {{ parameters | numbered("rowsync_<1>") | join(", ") }}){{ into }};
{% else %}
  {{ step.sql | hang(2) }}{{ into }};
{% endif %}
{% if step.kind == "guard" %}
  IF rowsync_result IS NOT NULL THEN RAISE EXCEPTION '%', rowsync_result; END IF;
{% endif %}
{% endfor %}
{% for statement in cleanup %}
  {{ statement }};
{% endfor %}
END
$rowsync$;
RESET client_encoding;
