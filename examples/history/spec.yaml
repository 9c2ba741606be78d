# Keep every version of each row (a slowly changing dimension of type 2).
syncs:
  - source: staff
    target: staff_history
    mode: history
    key: id                     # identifies a person, not a version
    track:
      valid_from: valid_from
      valid_to: valid_to        # NULL while the version is open
      is_current: is_current
