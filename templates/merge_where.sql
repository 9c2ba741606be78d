{# One branch for matched rows, with conditions in WHERE. Its DELETE sees only rows that its UPDATE touched. #}
MERGE{{ hint }} INTO {{ write.table }} {{ write.alias }}
USING {{ write.using }}
ON ({{ write.on | all }})
{% for update in write.updates %}
WHEN MATCHED THEN UPDATE
  {% for item in update.set %}
  {{ "SET" if loop.first else "   " }} {{ write.alias }}.{{ item.column }} = {{ item.value | hang(6) }}{{ "" if loop.last else "," }}
  {% endfor %}
  {% if update.conditions %}
  WHERE {{ update.conditions | all | hang(2) }}
  {% endif %}
{% endfor %}
{% if write.delete %}
  DELETE WHERE {{ write.delete.conditions | all | hang(2) }}
{% endif %}
{% if write.insert %}
WHEN NOT MATCHED THEN
  INSERT ({{ write.insert.set | map(attribute="column") | list | commas(10) }})
  VALUES ({{ write.insert.set | map(attribute="value") | list | commas(10) }})
  {% if write.insert.conditions %}
  WHERE {{ write.insert.conditions | all | hang(2) }}
  {% endif %}
{% endif %}
