{% set table = rows.table ~ " AS " ~ rows.alias ~ (" FORCE INDEX (PRIMARY)" if rows.by_primary_key else "") %}
{{ table if rows.leads else rows.driver.relation }}
{{ rows.driver.keyword }} {{ rows.driver.relation if rows.leads else table }} ON {{ rows.driver.on | all }}
