"""SPIR-V as an input."""

from shaderpipe.ir.module import Module
from shaderpipe.job import Job
from shaderpipe.spirv.reader import read_spirv


def read(job: Job) -> Module:
    return read_spirv(job.source.data, job.source.entry)
