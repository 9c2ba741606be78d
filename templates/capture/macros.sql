{# What the templates in this folder share. Each answers to the same `part`s. A proof starts with `=`. #}
{% macro of(row, columns) %}{{ columns | each(row ~ ".<item>") | join(", ") }}{% endmacro %}
{% macro note(log, id, key, row) %}INSERT INTO {{ log }} (rowsync_id, {{ key | join(", ") }}) VALUES ({{ id }}, {{ of(row, key) }}){% endmacro %}
{% macro among(tables, schema, name) %}
{% for own, group in tables | groupby("schema", case_sensitive=true) %}
{{ "" if loop.first else " OR " }}{{ schema }} = {{ own }} AND {{ name }} IN ({{ group | map(attribute="name") | list | commas(6) }}){% endfor %}
{% endmacro %}
{% macro lacks_trigger() %}'a trigger is missing, outdated, hidden or once disabled: run `rowsync capture install`'{% endmacro %}
{% macro script(notes, opening, statements) %}
{% for note in notes %}
{{ note }}
{% endfor %}
{{ opening }}
{% for statement in statements %}

{{ statement }};
{% endfor %}
{% endmacro %}
{% macro breaks_by_ddl(source, key, log) %}
writes to {{ source }} fail if {{ key }} is renamed or given a wider type, or if {{ log }} is dropped. Run `rowsync capture remove` first
{% endmacro %}
