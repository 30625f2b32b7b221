"""A run of a reader's compiler, which platforms, permutations and a library's entry points share."""

from __future__ import annotations

from collections.abc import Generator

from shaderpipe.build.keys import digest
from shaderpipe.build.plan import Recipe
from shaderpipe.build.results import Results
from shaderpipe.build.task import Outcome, Request, Task

Step = Generator[Request, Outcome, Outcome]


class Run:
    def __init__(self, task: Task, recipe: Recipe, section: str, flags: tuple[str, ...], results: Results) -> None:
        source = task.source._replace(entry=None) if recipe.is_whole_library() else task.source
        self._task = Task(source, task.config, (), "", task.debug, compiler_flags=flags)
        self._recipe, self._section, self._results = recipe, section, results

    def output(self, is_permutation: bool) -> Step:
        results, task = self._results, self._task
        if is_permutation:
            family = "family " + self._key(self._with_defines(()))
            text = yield from self._text(family)
            if _is_usable(text):  # or the compiler will say what is wrong
                # The files count too: warnings quote them.
                key = digest(family, text.products[0].data, results.digests_of(text.dependencies))
                if (found := results.get(key, task.source.name)) is not None:
                    return found._replace(dependencies=text.dependencies, search=text.search)
                outcome = yield Request(task, (key,))
                results.put_by_text(key, task, outcome, text)
                return outcome
        return (yield from self._obtain(task))

    def _text(self, family: str) -> Step:
        """What the preprocessor gives. Another permutation's does as well, if they differ in no macro that it named.

        The files that the family's first permutation read tell which to try, and those that it reads itself decide.
        """
        macros, source = self._results.macros, self._task.source
        place = family, source.name
        leader = macros.leaders.setdefault(place, source.defines)
        if place not in macros.led:
            text = yield from self._obtain(self._with_defines(leader), family)
            macros.led[place] = text.dependencies if _is_usable(text) else None
            if leader == source.defines:
                return text
        if (includes := macros.led[place]) is not None:
            settings = repr(self._task.config.values.get(self._section))
            defines = macros.towards(leader, source, includes, settings)
            if defines != source.defines:
                other = self._with_defines(defines)
                text = yield from self._obtain(other, family)
                key = self._key(other)
                if _is_usable(text) and macros.are_alike(defines, source, text.dependencies, settings, key):
                    return text
        return (yield from self._obtain(self._with_defines(source.defines), family))

    def _with_defines(self, defines: tuple[str, ...]) -> Task:
        return self._task._replace(source=self._task.source._replace(defines=defines), preprocesses=True)

    def _key(self, task: Task) -> str:
        return self._results.keys.of_run(task, self._recipe, self._section)

    def _obtain(self, task: Task, family: str = "") -> Step:
        key = self._key(task)
        outcome = self._results.get(key, task.source.name, family)
        if outcome is None:
            outcome = yield Request(task, (key,))
            self._results.put(key, task, outcome, family)
        return outcome


def _is_usable(text: Outcome) -> bool:
    return bool(text.products and text.products[0].data)
