"""`shaderpipe build`, and what build systems need. Only `shaderpipe.build.pool.Pool` is public.

`plan` and `manifest` list the work, `runner` looks each unit up in the `cache` and hands the rest to a `pool`,
whose workers run a `task`. Only the runner's process writes `outputs` and cache entries.
"""
