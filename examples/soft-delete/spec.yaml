# Keep every row, and record what happened to it and when.
syncs:
  - source: fruit_feed
    target: fruit
    mode: mirror
    deletes: soft
    track:
      change_type: change_type   # Added, Changed or Removed
      changed_at: changed_at
