"""One unit's way through the cache, so that nothing is done twice.

    the whole unit, by its source          found: done
    each run of its compiler               by the source and the compiler's own settings; platforms share it
                                           in a matrix, by the preprocessed text; permutations share it
    each target                            by what the compiler gave, and the settings that reach that target

Only what is missing becomes a task. Only shaderpipe's own code is known to read no more than these keys cover, so a
unit that another plugin takes part in is one step.
"""

from __future__ import annotations

from collections.abc import Generator
from typing import TYPE_CHECKING, NamedTuple

from shaderpipe.build.plan import Recipe
from shaderpipe.build.report import CACHED, TRANSLATED
from shaderpipe.build.task import Outcome, Task
from shaderpipe.errors import ShaderpipeError
from shaderpipe.job import Job, Search, Source
from shaderpipe.pipeline import Pipeline

if TYPE_CHECKING:
    from shaderpipe.build.cache import Cache


class Request(NamedTuple):
    task: Task
    # Requests with one key are likely to have one outcome, which the first leaves in the cache. "" is no key.
    key: str


# It is sent each request's outcome, and ends with the unit's status and outcome.
Steps = Generator[Request, Outcome, tuple[str, Outcome]]


def steps(task: Task, recipe: Recipe, cache: Cache | None) -> Steps:
    if cache is None:
        return TRANSLATED, (yield Request(task, ""))
    key = cache.key(task, recipe)
    if (found := cache.get(key, task.source)) is not None:
        return CACHED, found
    section, runs = _compilations(task, recipe) if cache.scope(recipe).is_known else ("", [])
    compiled = []
    for flags in runs:
        one = task._replace(targets=(), compiler_flags=flags)
        compiled.append((yield from _compile(one, recipe, section, cache)))
        if compiled[-1].errors:
            return TRANSLATED, compiled[-1]
    if runs or len(cache.scope(recipe).groups) > 1:
        given = tuple((flags, outcome.products[0].data) for flags, outcome in zip(runs, compiled, strict=True))
        status, outcome = yield from _targets(task._replace(compiled=given), recipe, cache)
        # The later runs would only repeat the first one's warnings.
        quiet = [one._replace(products=(), messages=() if at else one.messages) for at, one in enumerate(compiled)]
        outcome = _joined([*quiet, outcome])
    else:
        status, outcome = TRANSLATED, (yield Request(task, key))
    cache.put(key, task, outcome)
    return status, outcome


def _compilations(task: Task, recipe: Recipe) -> tuple[str, list[tuple[str, ...]]]:
    """The compiler's section, and the flags of each run."""
    if not task.source.profile:
        return "", []
    try:
        reader = Pipeline(task.config).reader(task.source)
    except ShaderpipeError:
        return "", []  # the task reports it
    if reader.compiler is None:
        return "", []
    runs = task.config.registry.call(reader, reader.compiler.runs, Job(task.source, task.config))
    return reader.compiler.section, runs if any(target.uses_module for target in recipe.targets) else runs[:1]


def _compile(task: Task, recipe: Recipe, section: str, cache: Cache) -> Generator[Request, Outcome, Outcome]:
    if recipe.point:
        first = task._replace(preprocesses=True)
        text = yield from _obtain(first, cache.compiler_key(first, recipe, section), cache)
        if text.products and text.products[0].data:  # or the compiler will say what is wrong
            key = cache.text_key(task, recipe, section, text)
            if (found := cache.get(key, task.source)) is not None:
                return found._replace(dependencies=text.dependencies, search=text.search)
            outcome = yield Request(task, key)
            cache.put_by_text(key, task, outcome, text)
            return outcome
    return (yield from _obtain(task, cache.compiler_key(task, recipe, section), cache))


def _obtain(task: Task, key: str, cache: Cache) -> Generator[Request, Outcome, Outcome]:
    outcome = cache.get(key, task.source)
    if outcome is None:
        outcome = yield Request(task, key)
        cache.put(key, task, outcome)
    return outcome


def _targets(task: Task, recipe: Recipe, cache: Cache) -> Steps:
    # Once it is compiled, the source's text and includes no longer count.
    stored = task._replace(source=Source(b"", task.source.name)) if task.compiled else task
    keys = {group: cache.group_key(task, recipe, group) for group in cache.scope(recipe).groups}
    parts = {group: found for group, key in keys.items() if (found := cache.get(key, stored.source)) is not None}
    missing = [group for group in keys if group not in parts]
    if missing:
        wanted = [index for group in missing for index in group]
        some = task._replace(targets=tuple(task.targets[index] for index in wanted))
        outcome = yield Request(some, "".join(keys[group] for group in missing))
        for group in missing:
            parts[group] = _part(outcome, [wanted.index(index) for index in group])
            if not (task.compiled and (outcome.dependencies or outcome.search != Search())):
                cache.put(keys[group], stored, parts[group])
    # The groups are in the targets' order.
    products = [one._replace(target=group[one.target]) for group in keys for one in parts[group].products]
    entries = {entry: rank for rank, entry in enumerate(dict.fromkeys(one.entry for one in products))}
    products.sort(key=lambda product: entries[product.entry])
    whole = _joined([parts[group] for group in keys])._replace(products=tuple(products))
    return TRANSLATED if missing else CACHED, whole


def _part(outcome: Outcome, targets: list[int]) -> Outcome:
    """The outcome that a task with only these of the targets would have had, but for the others' errors."""
    products = [one._replace(target=targets.index(one.target)) for one in outcome.products if one.target in targets]
    own = {line for one in products for line in one.warnings}
    foreign = {line for one in outcome.products for line in one.warnings} - own
    return outcome._replace(
        products=tuple(products),
        messages=tuple(line for line in outcome.messages if line not in foreign),
        linkages=tuple(outcome.linkages[index] for index in targets if outcome.linkages),
    )


def _joined(outcomes: list[Outcome]) -> Outcome:
    search = Search()
    for outcome in outcomes:
        search = search.joined(outcome.search)
    return Outcome(
        tuple(product for outcome in outcomes for product in outcome.products),
        tuple(dict.fromkeys(path for outcome in outcomes for path in outcome.dependencies)),
        tuple(dict.fromkeys(line for outcome in outcomes for line in outcome.messages)),
        tuple(dict.fromkeys(error for outcome in outcomes for error in outcome.errors)),
        search=search,
        cacheable=all(outcome.cacheable for outcome in outcomes),
        linkages=tuple(linkage for outcome in outcomes for linkage in outcome.linkages),
    )
