{# What a dump tells of a column's type, however it is spelled. src/commands/drift/offline.rs says the same. #}
{% macro size() -%}
CASE WHEN data_type IN ('decimal', 'numeric') THEN CONCAT(numeric_precision, ',', numeric_scale)
    WHEN data_type IN ('char', 'varchar', 'character', 'character varying') THEN CONCAT(character_maximum_length)
    WHEN data_type IN ('datetime', 'timestamp', 'timestamp with time zone', 'timestamp without time zone') THEN CONCAT(datetime_precision)
    WHEN data_type IN ('tinyint', 'smallint', 'mediumint', 'int', 'integer', 'bigint') THEN 'whole'
    WHEN data_type IN ('float', 'real') THEN 'single' ELSE '' END
{%- endmacro %}
{% macro among(names) %}IN ({{ names | commas(6) }}){% endmacro %}
{% macro watched(schema, table, column) -%}
{{ table }} {{ among(schema.tables) }}
{%- if schema.columns %}

    AND ({{ table ~ " " ~ among(schema.whole) ~ " OR " if schema.whole else "" }}{{ column }} {{ among(schema.columns) }})
{%- endif %}
{%- endmacro %}
