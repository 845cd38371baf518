"""Quality control of daily temperature and rain, after Durre et al. (2010).

A series is laid out by day as a `record.Record`, which gathers its flags. `station.checked_alone`
runs the checks that need nothing but the station, and that every command applies.
`station.check_closely` adds those of `stationwise check`, with the lattice and the neighbours.
"""
