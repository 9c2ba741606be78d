INSERT{{ hint }} INTO {{ write.table }} ({{ write.columns | commas(4) }})
{{ write.query }}
ON DUPLICATE KEY UPDATE
{% for column in write.update %}
  {{ column }} = VALUES({{ column }}){{ "" if loop.last else "," }}
{% endfor %}
