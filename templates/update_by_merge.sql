{# Without a joined UPDATE, a MERGE with one branch does the same. #}
{% set rows = write.rows %}
{% if rows.driver %}
MERGE{{ hint }} INTO {{ rows.table }} {{ rows.alias }}
USING {{ rows.driver.relation }}
ON ({{ rows.driver.on | all }})
WHEN MATCHED THEN UPDATE
{% else %}
UPDATE{{ hint }} {{ rows.table }} {{ rows.alias }}
{% endif %}
{% for item in write.set %}
{{ "SET" if loop.first else "   " }} {{ rows.alias }}.{{ item.column }} = {{ item.value | hang(4) }}{{ "" if loop.last else "," }}
{% endfor %}
{% if rows.conditions %}
WHERE {{ rows.conditions | all }}
{% endif %}
