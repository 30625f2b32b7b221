"""How stages link in the text languages, where that is not as in Vulkan."""

from shaderpipe.hooks import Job
from shaderpipe.linkage import Linkage, linkage_of
from shaderpipe_cross.glsl.dialect import NEVER, Shader


def glsl(job: Job) -> Linkage:
    dialect = Shader(job).dialect
    if dialect.vulkan:
        return linkage_of(job)
    modes = () if dialect.since(440, NEVER) else ("flat",) if dialect.es else ("flat", "noperspective")
    return linkage_of(job)._replace(by_name=not dialect.has_varying_locations, same_size=True, same_modes=modes)


def msl(job: Job) -> Linkage:
    return linkage_of(job)._replace(same_size=True)
