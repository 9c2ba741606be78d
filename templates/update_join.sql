{% set rows = write.rows %}
{% if rows.driver %}
UPDATE{{ hint }} {% include "joined_rows" %}

{% else %}
UPDATE{{ hint }} {{ rows.table }} AS {{ rows.alias }}
{% endif %}
{% for item in write.set %}
{{ "SET" if loop.first else "   " }} {{ rows.alias }}.{{ item.column }} = {{ item.value | hang(4) }}{{ "" if loop.last else "," }}
{% endfor %}
{% if rows.conditions %}
WHERE {{ rows.conditions | all }}
{% endif %}
