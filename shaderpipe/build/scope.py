"""Which of a configuration's values reach each target."""

from __future__ import annotations

from shaderpipe.config import Config
from shaderpipe.extensions import EMITTED, Reader, Section, Target
from shaderpipe.header import content_of
from shaderpipe.pipeline import Pipeline


class Scope:
    def __init__(self, config: Config, targets: tuple[Target, ...]) -> None:
        pipeline, registry = Pipeline(config), config.registry
        self._config = config
        contents = [content_of(config, target) for target in targets]
        passes = [pipeline.passes + pipeline.passes_of(content) for content in contents]
        steps = [step for own in passes for step in own]
        parts = [*registry.all(Reader).values(), *targets, *contents, *steps]
        # A pass that only checks may read the source, and write any target.
        has_checks = any(not step.changes_ir and EMITTED not in step.provides for step in pipeline.passes)
        # Whether nothing takes part but code that reads the module and its own settings.
        self.is_known = all(map(registry.is_built_in, parts)) and not has_checks
        # A target's section has its name, with which the names of the passes that read it begin too.
        sections = {name for name, target in registry.all(Target).items() if target.uses_module}
        sections &= registry.all(Section).keys()
        self._unread = [
            sections - {target.name, content.name, *(step.name.partition("-")[0] for step in own)}
            for target, content, own in zip(targets, contents, passes, strict=True)
        ]
        everything = tuple(range(len(targets)))
        # The reflection tells where each of the others put things.
        is_whole = not self.is_known or any(content.name == "reflection" for content in contents)
        # The indices of the targets that are written, and cached, together.
        self.groups = [everything] if is_whole else [(index,) for index in everything]
        self.identities = {group: self._identity(group) for group in (everything, *self.groups)}

    def _identity(self, group: tuple[int, ...]) -> str:
        unread = set.intersection(*(self._unread[index] for index in group)) if self.is_known else set()
        return Config(
            {name: table for name, table in self._config.values.items() if name not in unread}, (), ()
        ).identity
