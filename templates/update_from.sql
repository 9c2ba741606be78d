{% set rows = write.rows %}
{% set conditions = (rows.driver.on if rows.driver else []) + rows.conditions %}
UPDATE{{ hint }} {{ rows.table }} AS {{ rows.alias }}
{% for item in write.set %}
{{ "SET" if loop.first else "   " }} {{ item.column }} = {{ item.value | hang(4) }}{{ "" if loop.last else "," }}
{% endfor %}
{% if rows.driver %}
FROM {{ rows.driver.relation }}
{% endif %}
{% if conditions %}
WHERE {{ conditions | all }}
{% endif %}
