MERGE{{ hint }} INTO {{ write.table }} AS {{ write.alias }}
USING {{ write.using }} ON {{ write.on | all }}
{% if write.delete %}
WHEN MATCHED AND {{ write.delete.conditions | all }} THEN
  DELETE
{% endif %}
{% for update in write.updates %}
WHEN MATCHED AND {{ update.conditions | all }} THEN
  UPDATE
  {% for item in update.set %}
  {{ "SET" if loop.first else "   " }} {{ item.column }} = {{ item.value | hang(6) }}{{ "" if loop.last else "," }}
  {% endfor %}
{% endfor %}
{% if write.insert %}
WHEN NOT MATCHED{{ " AND " ~ write.insert.conditions | all if write.insert.conditions else "" }} THEN
  INSERT ({{ write.insert.set | map(attribute="column") | list | commas(10) }}){{ " " ~ write.overriding if write.overriding else "" }}
  VALUES ({{ write.insert.set | map(attribute="value") | list | commas(10) }})
{% endif %}
