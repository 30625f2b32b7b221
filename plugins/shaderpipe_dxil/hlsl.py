"""The reader of HLSL: dxc makes DXIL or SPIR-V of it, which is read as any other."""

# mypyc: interpreted

import re
from typing import TYPE_CHECKING

from shaderpipe.hooks import Job, Source
from shaderpipe_dxil.hlsl_sharing import EARLY, LINES, compiled, compiled_again, once, share_among_entries

if TYPE_CHECKING:
    from shaderpipe.ir.module import Module
    from shaderpipe.reflection import Resource

_SUFFIXES = (".hlsl", ".hlsli", ".fx", ".fxh")
_SNIFFED_BYTES = 1 << 20
_HLSL_WORDS = re.compile(r"\[\s*(numthreads|shader)\s*\(|:\s*(?i:SV_)\w|:\s*register\s*\(|\bcbuffer\s+\w+\s*[:{]")


def recognise(source: Source) -> bool:
    text = source.text(_SNIFFED_BYTES)
    if not text.strip() or "\0" in text:
        return False
    if source.profile or source.name.lower().endswith(_SUFFIXES):
        return True
    # Damaged disassembly is no HLSL, though it may quote its source.
    return "dx.entryPoints" not in text and "@dx.op." not in text and bool(_HLSL_WORDS.search(text))


def read(job: Job) -> "Module":
    if job.config.options("dxc").route == "spirv":
        from shaderpipe_dxil import hlsl_spirv

        return hlsl_spirv.read(job)
    from shaderpipe_dxil.hlsl_lines import locate
    from shaderpipe_dxil.reader import read_source

    module = read_source(job, _compiled(job), locate)
    if job.config.options("bindings").keep_unused:
        from shaderpipe_dxil.unused import keep_declared

        keep_declared(module, once(job, _declared))
    return module


def _declared(job: Job) -> "tuple[Resource, ...]":
    from shaderpipe_dxil.unused import listed

    return listed(compiled_again(job, *EARLY))


def entries(job: Job) -> list[str]:
    if not (job.source.profile or "").startswith("lib_"):
        return []
    share_among_entries(job)
    if job.config.options("dxc").route == "spirv":
        from shaderpipe_dxil import hlsl_spirv

        return hlsl_spirv.entries(job)
    from shaderpipe_dxil.reader import source_entries

    return source_entries(job, _compiled(job))


def runs(job: Job) -> list[tuple[str, ...]]:
    bindings = job.config.options("bindings")
    if job.config.options("dxc").route == "dxil":
        return [(), *[EARLY] * bindings.keep_unused, *[LINES] * job.wants_lines]
    from shaderpipe_dxil.program.dxc_vulkan import spirv_runs

    return list(spirv_runs(job).values())


def _compiled(job: Job) -> Source:
    return job.source._replace(data=compiled(job))
