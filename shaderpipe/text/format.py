"""The reader and the target for `.ir` files."""

from shaderpipe.errors import past_limit
from shaderpipe.ir.assembler import MAX_INSTRUCTIONS
from shaderpipe.ir.module import Module
from shaderpipe.job import Job, Source
from shaderpipe.text.parser import parse_module, stated_facts
from shaderpipe.text.printer import print_module


def read(job: Job) -> Module:
    if job.source.data.count(b"\n") > MAX_INSTRUCTIONS:
        raise past_limit("the number of lines", MAX_INSTRUCTIONS)
    return parse_module(job.source.text())


def facts(source: Source) -> set[str]:
    return stated_facts(source.text())


def write(job: Job) -> bytes:
    return print_module(job.module).encode()
