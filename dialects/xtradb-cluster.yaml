extends: mysql
title: Percona XtraDB Cluster

versions:
  - {before: "8.0", unnamed: true, spell: {lock_rows: FOR UPDATE}}

spell:
  # Its strict mode forbids named locks. A row lock holds on one node.
  lock: null
  unlock: null
  lock_rows: FOR UPDATE SKIP LOCKED
  # Pausing the log would not keep DDL from the other nodes.
  pause_log: null
  resume_log: null
