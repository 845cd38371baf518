"""Which stations, values and years a run uses, and what it must say about them."""
