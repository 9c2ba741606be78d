extends: mysql
title: Percona XtraDB Cluster
oldest: "8.0"

spell:
  # Its strict mode forbids named locks. A row lock holds on one node.
  lock: null
  unlock: null
  lock_rows: FOR UPDATE SKIP LOCKED
  # What stays out of the log does not reach the other nodes either, and yet they see the DDL.
  pause_log: null
  resume_log: null
