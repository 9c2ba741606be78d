{% set rows = write.rows %}
{% if rows.driver %}
DELETE{{ hint }} FROM {{ rows.table }}
WHERE ({{ rows.identity | join(", ") }}) IN (
  SELECT {% for column in rows.identity %}{{ rows.alias }}.{{ column }}{{ "" if loop.last else ", " }}{% endfor %}

  FROM {{ rows.driver.relation | hang(2) }}
  JOIN {{ rows.table }} AS {{ rows.alias }} ON {{ rows.driver.on | all | hang(2) }}
  {% if rows.conditions %}
  WHERE {{ rows.conditions | all | hang(2) }}
  {% endif %}
)
{% else %}
DELETE{{ hint }} FROM {{ rows.table }} AS {{ rows.alias }}
{% if rows.conditions %}
WHERE {{ rows.conditions | all }}
{% endif %}
{% endif %}
