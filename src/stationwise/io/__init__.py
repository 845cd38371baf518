"""Station files in; Series and Networks out.

A file goes through three steps, which `series` strings together:

1. `sources` turns files, folders and archives into blocks of bytes.
2. `formats.registry` finds each one's reader. Tabular readers stand on `tables`, and `values`
   puts the numbers that are not `missing` on the archive's grid (`lattice`). Every reader yields
   a `piece`, and `periods` says which day or month a value belongs to.
3. `joining` merges the pieces into one record for each station.

The other ways in are `network` (monthly means), `memory` (pandas, xarray, arrays), `stations`,
`breaks`, `published` and `fetch`. `options` and `elements` serve all of them.
"""
