{% set rows = write.rows %}
{% set conditions = (rows.driver.on if rows.driver else []) + rows.conditions %}
DELETE{{ hint }} FROM {{ rows.table }} AS {{ rows.alias }}
{% if rows.driver %}
USING {{ rows.driver.relation }}
{% endif %}
{% if conditions %}
WHERE {{ conditions | all }}
{% endif %}
