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
{% set declared = parameters | each("rowsync_<item> " ~ parameter_type) | join(", ") %}
{% set call_writes = writes_name ~ "(" ~ parameters | each("rowsync_<item>") | join(", ") ~ ")" %}
{% set has_function = function_tables is not none %}
DROP PROCEDURE IF EXISTS {{ name }};
{% if has_function %}
DROP PROCEDURE IF EXISTS {{ writes_name }};
DROP FUNCTION IF EXISTS {{ writes_name }};
{% endif %}
DELIMITER //
CREATE PROCEDURE {{ name }}({{ declared }})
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
{% for step in opening + before %}
  {{ run(step) | hang(2) }}
{% endfor %}
{% if transaction %}
  START TRANSACTION;
{% endif %}
{% for step in (body[:first_write] if has_function else body) %}
  {{ run(step) | hang(2) }}
{% endfor %}
{% if has_function %}
  {{ note("Write: through the function, unless that could not be installed") | hang(2) }}
  BEGIN
    DECLARE EXIT HANDLER FOR 1305 CALL {{ call_writes }};
    SELECT {{ call_writes }} INTO rowsync_refusal;
  END;
{% endif %}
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
{% if has_function %}
CREATE PROCEDURE {{ writes_name }}({{ declared }})
SQL SECURITY INVOKER
BEGIN
  DECLARE rowsync_refusal text CHARACTER SET utf8mb4;
{% for statement in function_tables %}
  {{ note("It is there already, but a function can use only a temporary table that it declares") | hang(2) }}
  {{ statement | hang(2) }};
{% endfor %}
{% for step in body[first_write:] %}
  {{ run(step) | hang(2) }}
{% endfor %}
END//
{{ note("A function is one statement, so a cancelled CALL leaves none of its writes. With a binary log, creating it takes SUPER or log_bin_trust_function_creators.") }}
CREATE FUNCTION {{ writes_name }}({{ declared }}) RETURNS int DETERMINISTIC SQL SECURITY INVOKER
BEGIN
  CALL {{ call_writes }};
  RETURN NULL;
END//
{% endif %}
DELIMITER ;
SET sql_mode = @rowsync_mode;
