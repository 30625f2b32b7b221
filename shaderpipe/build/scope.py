"""Which of a configuration's values reach each target."""

from __future__ import annotations

from shaderpipe.config import Config
from shaderpipe.extensions import EMITTED, Pass, Reader, Section, Target
from shaderpipe.pipeline import Pipeline
from shaderpipe.translation import content_of

# They tell where each of the other targets put things.
_REFLECTING = ("reflection", "ir")


class Scope:
    def __init__(self, config: Config, targets: tuple[Target, ...]) -> None:
        self.pipeline = pipeline = Pipeline(config)
        registry = config.registry
        self.contents = contents = [content_of(config, target) for target in targets]
        passes = [pipeline.passes + pipeline.passes_of(content) for content in contents]
        steps = [step for own in passes for step in own]
        # A pass that only checks may read the source, and write any target.
        has_checks = any(not step.changes_ir and EMITTED not in step.provides for step in steps)
        self.has_own_readers = all(map(registry.is_built_in, registry.all(Reader).values()))
        is_built_in = self.has_own_readers and all(map(registry.is_built_in, [*targets, *contents, *steps]))
        # Whether nothing takes part but code that reads the module and its own settings.
        self.is_known = is_built_in and not has_checks
        # A target's section has its name, with which the names of the passes that read it begin too.
        sections = {name for name, target in registry.all(Target).items() if target.uses_module}
        sections &= registry.all(Section).keys()
        # The tables of a target's own passes, too, reach no other target.
        sections.update(name for target in registry.all(Target).values() for name in target.passes)
        unread = [
            sections - {target.name, content.name, *(table for step in own for table in _tables_of(step))}
            for target, content, own in zip(targets, contents, passes, strict=True)
        ]
        # Stands for the settings that reach any target.
        self.identity = _identity(config, set.intersection(*unread), targets) if self.is_known else config.identity
        # A compiler's table reaches the targets only through what it compiles.
        compilers = {reader.compiler.section for reader in registry.all(Reader).values() if reader.compiler}
        everything = _identity(config, set.intersection(*unread) | compilers, targets)
        # Each stands for a target and the settings that reach it.
        self.identities = [
            target.name + everything if content.name in _REFLECTING else _identity(config, own | compilers, (target,))
            for target, content, own in zip(targets, contents, unread, strict=True)
        ]


def _tables_of(step: Pass) -> tuple[str, str]:
    return step.name, step.name.partition("-")[0]


def _identity(config: Config, unread: set[str], targets: tuple[Target, ...]) -> str:
    names = [target.name for target in targets]
    values = {name: table for name, table in config.values.items() if name not in unread}
    # Of each target's own passes, only these targets' count.
    own = {*names, *(content_of(config, target).name for target in targets)}
    pipeline = dict(values.get("pipeline", {}))
    pipeline["targets"] = {name: listed for name, listed in pipeline.get("targets", {}).items() if name in own}
    return repr([names, Config(values | {"pipeline": pipeline}, (), ()).identity])
