"""One unit's way through what has been done already, so that nothing is done twice.

    each run of its compiler               by the source and the compiler's own settings; platforms share it
                                           for a permutation, by the preprocessed text; permutations share it
    each target                            by what the compiler gave, and the settings that reach that target

Only what is missing becomes a task. Only shaderpipe's own code is known to read no more than a target's key covers, so
the targets of a unit that another plugin or a check takes part in are one step, by its source and all its settings.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence

from shaderpipe.build.compiling import Run
from shaderpipe.build.plan import Recipe, Unit
from shaderpipe.build.report import CACHED, TRANSLATED
from shaderpipe.build.results import Results, without_text
from shaderpipe.build.scope import Scope
from shaderpipe.build.task import Outcome, Request, Steps, Task
from shaderpipe.errors import ShaderpipeError
from shaderpipe.job import Job, Search, Source

Flags = tuple[str, ...]


def steps(task: Task, unit: Unit, results: Results) -> Steps:
    recipe = unit.recipe
    scope = results.keys.scope(recipe)
    if results.cache and not scope.is_known:
        found = results.get(results.keys.of_unit(task, recipe), task.source.name)
        if found is not None:
            return CACHED, found
    section, needs = "", list[list[Flags]]([[]] * len(recipe.targets))
    if recipe.profile:
        section, needs = _compilations(Source(task.source.data, task.source.name, profile=recipe.profile), scope)
    runs: dict[Flags, Outcome] = {}
    for flags in dict.fromkeys([flags for own in needs for flags in own]):
        outcome = yield from Run(task, recipe, section, flags, results).output(unit.is_permutation)
        if outcome.errors and all(own[:1] == [flags] for own in needs):
            return TRANSLATED, outcome
        if outcome.errors:  # it may fail only some targets, or be a warning
            return (yield from _together(task, recipe, results, Outcome()))
        # A target's later runs would only repeat its first one's warnings.
        runs[flags] = outcome if any(own[:1] == [flags] for own in needs) else outcome._replace(messages=())
    if runs:
        task = task._replace(compiled=tuple([(flags, outcome.products[0].data) for flags, outcome in runs.items()]))
    before = _joined([outcome._replace(products=()) for outcome in runs.values()]) if runs else Outcome()
    if not scope.is_known:
        return (yield from _together(task._replace(before=before), recipe, results, before))
    status, outcome = yield from _apart(task, recipe, results, needs)
    return status, _joined([before, outcome]) if runs else outcome


@functools.lru_cache(maxsize=16)
def _compilations(source: Source, scope: Scope) -> tuple[str, list[list[Flags]]]:
    """The compiler's section, and for each target the flags of each run that it needs."""
    pipeline = scope.pipeline
    try:
        reader = pipeline.reader(source) if scope.has_own_readers else None
    except ShaderpipeError:
        reader = None  # the task reports it
    if reader is None or reader.compiler is None:
        return "", [[]] * len(scope.contents)
    reading = pipeline.registry.call(reader, reader.compiler.runs, Job(source, pipeline.config))
    return reader.compiler.section, [reading if content.uses_module else [()] for content in scope.contents]


def _together(task: Task, recipe: Recipe, results: Results, before: Outcome) -> Steps:
    if results.cache is None:
        return TRANSLATED, _joined([before, (yield Request(task))])
    key = results.keys.of_unit(task, recipe)
    if (found := results.get(key, task.source.name)) is not None:
        return CACHED, found
    outcome = _joined([before, (yield Request(task, (key,)))])
    results.put(key, task, outcome)
    return TRANSLATED, outcome


def _apart(task: Task, recipe: Recipe, results: Results, needs: list[list[Flags]]) -> Steps:
    made = dict(task.compiled)
    keys = [
        results.keys.of_target(task, recipe, index, [(flags, made[flags]) for flags in own])
        for index, own in enumerate(needs)
    ]
    found = {index: one for index, key in enumerate(keys) if (one := results.get(key, task.source.name)) is not None}
    missing = [index for index in range(len(keys)) if index not in found]
    if missing:
        # The others are not written again, but the reflection needs what they had to say.
        done = [(index, {one.entry: one.reflected for one in part.products}) for index, part in found.items()]
        outcome = yield Request(task._replace(done=dict(done)), tuple([keys[index] for index in missing]))
        for index in missing:
            found[index] = _part(outcome, index) if len(keys) > 1 else outcome
            results.put(keys[index], without_text(task) if made else task, found[index])
    status = TRANSLATED if missing else CACHED
    if len(keys) == 1:
        return status, found[0]
    parts = [found[index] for index in range(len(keys))]
    products = [one._replace(target=index) for index, part in enumerate(parts) for one in part.products]
    entries = {entry: rank for rank, entry in enumerate(dict.fromkeys(one.entry for one in products))}
    products.sort(key=lambda product: entries[product.entry])
    return status, _joined(parts)._replace(products=tuple(products))


def _part(outcome: Outcome, target: int) -> Outcome:
    """The outcome that a task with only this target would have had, but for the others' errors."""
    products = [one._replace(target=0) for one in outcome.products if one.target == target]
    own = {line for one in products for line in one.warnings}
    foreign = {line for one in outcome.products for line in one.warnings} - own
    return outcome._replace(
        products=tuple(products),
        messages=tuple(line for line in outcome.messages if line not in foreign),
        linkages=outcome.linkages[target : target + 1],
    )


def _joined(outcomes: Sequence[Outcome]) -> Outcome:
    if len(outcomes) == 1:
        return outcomes[0]
    search = Search()
    for outcome in outcomes:
        if any(outcome.search):
            search = search.joined(outcome.search)
    return Outcome(
        tuple([product for outcome in outcomes for product in outcome.products]),
        tuple({path: None for outcome in outcomes for path in outcome.dependencies}),
        tuple({line: None for outcome in outcomes for line in outcome.messages}),
        tuple({error: None for outcome in outcomes for error in outcome.errors}),
        search=search,
        verdicts=tuple([verdict for outcome in outcomes for verdict in outcome.verdicts]),
        cacheable=all([outcome.cacheable for outcome in outcomes]),
        linkages=tuple([linkage for outcome in outcomes for linkage in outcome.linkages]),
    )
