{% set rows = write.rows %}
DELETE{{ hint }} FROM {{ rows.table }} {{ rows.alias }}
{% if rows.driver %}
WHERE EXISTS (
  SELECT 1
  FROM {{ rows.driver.relation | hang(2) }}
  WHERE {{ (rows.driver.on + rows.conditions) | all | hang(2) }}
)
{% elif rows.conditions %}
WHERE {{ rows.conditions | all }}
{% endif %}
