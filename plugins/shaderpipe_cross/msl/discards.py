"""The `msl-discards` pass. A pixel that `discard_fragment` ends stays a helper only from MSL 2.3. See `demotion`."""

from shaderpipe.hooks import Job
from shaderpipe_cross.demotion import discard_at_end, discard_where_unseen


def run(job: Job, _: None) -> None:
    if job.config.options("msl").version < "2.3":
        discard_where_unseen(job.module)
        discard_at_end(job.module)
