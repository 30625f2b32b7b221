"""`shaderpipe build`, and what build systems need. Only `shaderpipe.build.pool.Pool` is public.

`plan` and `manifest` list the work, `runner` takes each unit through its `steps`. Those that are not among the
`results` of this build or in the `cache` go to a `pool`, whose workers run a `task`.
Only the runner's process writes `outputs` and cache entries.
"""
