"""The 27 ETCCDI indices of climate extremes, as archived and free of rounding bias."""
