{% set rows = write.rows %}
{% if write.order_by %}
{# Only a DELETE of one table without an alias takes an ORDER BY on every version. #}
DELETE{{ hint }} FROM {{ rows.table }}
{% elif rows.driver %}
DELETE{{ hint }} {{ rows.alias }}
FROM {% include "joined_rows" %}

{% else %}
DELETE{{ hint }} {{ rows.alias }} FROM {{ rows.table }} AS {{ rows.alias }}
{% endif %}
{% if rows.conditions %}
WHERE {{ rows.conditions | all }}
{% endif %}
{% if write.order_by %}
ORDER BY {{ write.order_by }}
{% endif %}
