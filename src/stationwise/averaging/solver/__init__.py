"""The default method: one sparse least-squares problem for the field and the stations."""
