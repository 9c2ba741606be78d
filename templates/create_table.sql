CREATE {{ table.kind }} IF NOT EXISTS {{ table.name }} (
  {{ table.definitions | join(",\n  ") }}
){{ " " ~ table.options if table.options else "" }}
