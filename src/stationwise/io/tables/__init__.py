"""The machinery under every tabular format.

`containers`, `header` and `delimited` make a `table` of cells, and `unfolding` gives it one value a
row. `names`, `dates`, `positions`, `units`, `flags` and `rows` tell what its columns and rows stand
for. Every reader of tables turns each `column` into a piece: a `layout` for a known table, and
`any_table`, with its `choice` of columns, for the others.
"""
