"""The one route for work that is done station by station.

A *source* (`sources`) gives *batches* of whole stations (`batches`), from memory, from a saved
result, or from files through a sort on disk (`spool`). A *step* (`steps`) makes a *part* of each
batch, on threads or on a Dask cluster (`cluster`). `run` yields the parts in order, and keeps
checkpoints from which a stopped run resumes. The *sink* is whoever takes the parts: a function of
`api`, which returns them or hands them to a writer of `store`.
"""
