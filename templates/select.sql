SELECT {{ select.hint ~ " " if select.hint else "" }}{{ "DISTINCT " if select.distinct else "" }}{{ select.columns | commas(7) }}
{% if from %}
FROM {{ from }}
{% endif %}
{% for join in select.joins %}
{{ join.keyword }} {{ join.relation }}{{ " ON " ~ join.on | all if join.on else "" }}
{% endfor %}
{% if select.conditions %}
WHERE {{ select.conditions | all }}
{% endif %}
{% if select.group_by %}
GROUP BY {{ select.group_by | commas(9) }}
{% endif %}
{% if select.having %}
HAVING {{ select.having }}
{% endif %}
{% if select.order_by %}
ORDER BY {{ select.order_by | commas(9) }}
{% endif %}
{{ limit or "" }}
