SELECT{{ hint }} {{ "DISTINCT " if distinct else "" }}{{ columns | commas(7) }}
{% if into %}
INTO {{ into }}
{% endif %}
{% set rest %}
{% if from %}
FROM {{ from }}
{% endif %}
{% for join in joins %}
{{ join.keyword }} {{ join.relation }}{{ " ON " ~ join.on | all if join.on else "" }}
{% endfor %}
{% if conditions %}
WHERE {{ conditions | all }}
{% endif %}
{% if group_by %}
GROUP BY {{ group_by | commas(9) }}
{% endif %}
{% if having %}
HAVING {{ having }}
{% endif %}
{% if order_by %}
ORDER BY {{ order_by | commas(9) }}
{% endif %}
{{ ending }}
{% endset %}
{{ rest | compact if is_terse else rest }}
