{# The whole call is one transaction. A statement with a parameter runs through format(), which writes the value
   as a literal, so that it takes the type of whatever it is compared with. A hook runs that way too, because
   the procedure's language would read words of its own into it. #}
SET client_encoding = 'UTF8';
DROP PROCEDURE IF EXISTS {{ name }};
CREATE PROCEDURE {{ name }}({{ parameters | each("rowsync_<item> " ~ parameter_type) | join(", ") }})
LANGUAGE plpgsql SECURITY INVOKER
{% for name, value in settings %}
SET {{ name }} = {{ value }}
{% endfor %}
AS ${{ tag }}$
#variable_conflict use_column
DECLARE
  rowsync_result text;
BEGIN
{% for step in opening + before + body + after %}
  {{ note(step.comment) | hang(2) }}
{% set into = " INTO rowsync_result" if step.returns_rows and step.kind != "hook" else "" %}
{% if step.is_pattern %}
  EXECUTE format(${{ tag }}_step${{ step.sql | hang(2) }} ${{ tag }}_step${{ parameters | each(", rowsync_<item>") | join }}){{ into }};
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
${{ tag }}$;
RESET client_encoding;
