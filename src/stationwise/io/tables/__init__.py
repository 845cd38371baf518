"""The machinery under every tabular format.

`containers`, `header` and `delimited` make a `table` of cells, and `unfolding` gives it one value a
row. `names`, `dates`, `positions`, `flags` and `rows` tell what its columns and rows stand for.
A `layout` reads a known table, and `any_table` the others.
"""
