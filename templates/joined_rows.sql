{% set table = rows.table ~ " AS " ~ rows.alias %}
{{ table if rows.leads else rows.driver.relation }}
{{ rows.driver.keyword }} {{ rows.driver.relation if rows.leads else table }} ON {{ rows.driver.on | all }}
