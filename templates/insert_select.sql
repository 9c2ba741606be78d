INSERT{{ hint }} INTO {{ write.table }} ({{ write.columns | commas(4) }}){{ " " ~ write.overriding if write.overriding else "" }}
{{ write.query }}
