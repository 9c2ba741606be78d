{% macro run(step) %}
{{ note(step.comment) }}
{% if step.kind == "guard" %}
{{ step.sql }}
INTO rowsync_refusal;
SET rowsync_refusal = LEFT(rowsync_refusal, 128);
IF rowsync_refusal IS NOT NULL THEN SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = rowsync_refusal; END IF;
{% else %}
{{ step.sql }};
{% endif %}
{% endmacro %}
{# A routine keeps the sql_mode under which it was created, and restores the caller's by itself. #}
{% set mode = settings | selectattr(0, "eq", "sql_mode") | map(attribute=1) | first %}
{% set borrowed = settings | rejectattr(0, "eq", "sql_mode") | list %}
{% set names = borrowed | map(attribute=0) | list %}
{% set give_back %}
{% for statement in release %}
{{ statement }};
{% endfor %}
SET {{ names | each("<item> = rowsync_old<n>") | commas(4) }};
{%- endset %}
SET NAMES utf8mb4;
{% if use_schema %}
{{ use_schema }};
{% endif %}
SET @rowsync_mode = @@sql_mode;
SET sql_mode = {{ mode }};
DROP PROCEDURE IF EXISTS {{ name }};
DELIMITER //
CREATE PROCEDURE {{ name }}({{ parameters | each("IN rowsync_<item> " ~ parameter_type) | join(", ") }})
SQL SECURITY INVOKER
BEGIN
  DECLARE rowsync_refusal text CHARACTER SET utf8mb4;
{% for name, value in borrowed %}
  DECLARE rowsync_old{{ loop.index }} {{ "varchar(1000)" if "'" in value else "double" if "." in value else "bigint" }} DEFAULT @@{{ name }};
{% endfor %}
  DECLARE EXIT HANDLER FOR SQLEXCEPTION
  BEGIN
{% if transaction %}
    ROLLBACK;
{% endif %}
    {{ give_back | hang(4) }}
    RESIGNAL;
  END;
  SET {{ borrowed | map("join", " = ") | list | commas(6) }};
{% for step in before %}
  {{ run(step) | hang(2) }}
{% endfor %}
{% if transaction %}
  START TRANSACTION;
{% endif %}
{% for step in body %}
  {{ run(step) | hang(2) }}
{% endfor %}
{% if transaction %}
  {{ note("Commit") | hang(2) }}
  COMMIT;
{% endif %}
{% for statement in cleanup %}
  {{ statement }};
{% endfor %}
{% for step in after %}
  {{ run(step) | hang(2) }}
{% endfor %}
  {{ give_back | hang(2) }}
END//
DELIMITER ;
SET sql_mode = @rowsync_mode;
