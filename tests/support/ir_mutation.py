"""Seeded damage to SPIR-V and to IR text. `python ir_mutation.py COUNT` runs more of it than the suite does."""

import random
import struct
import sys
from pathlib import Path

import shaderpipe
from shaderpipe.config import Config
from shaderpipe.hooks import Source
from shaderpipe.pipeline import Pipeline
from shaderpipe.translation import choose_target, translate

FIXTURES = Path(__file__).parents[1] / "fixtures" / "lowering"
SHADERS = [Path(__file__).parents[2] / "examples" / "nested_return.dxil"]
SHADERS += [FIXTURES / f"{name}.dxil" for name in ("waves.waterfall", "graphics.ps", "buffers.divergent")]


def damage_words(data, rng):
    words = list(struct.unpack(f"<{len(data) // 4}I", data))
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(1, len(words))
        small = rng.randrange(words[3] % 1000 + 2)
        words[at] = rng.choice(
            [small, small, words[at] ^ 1 << rng.randrange(32), rng.choice(words), words[at] & ~255 | 249]
        )
    return struct.pack(f"<{len(words)}I", *words)[: len(data) if rng.random() < 0.95 else rng.randrange(len(data))]


def damage_text(data, rng):
    lines = [line.split(" ") for line in data.decode().split("\n")]
    for _ in range(rng.randint(1, 2)):
        at, other = rng.randrange(1, len(lines)), rng.choice(lines)
        if rng.random() < 0.3:
            lines[at : at + 1] = rng.choice([[], [other], [other, lines[at]]])
        else:
            lines[at] = list(lines[at])
            lines[at][-1 - rng.randrange(len(lines[at]))] = rng.choice(
                [other[-1], other[-1], rng.choice(other), "", "7"]
            )
    return "\n".join(" ".join(line) for line in lines).encode()


def fuzz(target, count):
    """How many mutants were translated and how many refused. Anything else raises."""
    damage = {"spirv": damage_words, "ir": damage_text}[target]
    seeds = [shaderpipe.compile(path, target=target).data for path in SHADERS]
    pipeline = Pipeline(Config.load(settings={"pipeline.verify": True}))
    output = choose_target(pipeline.registry, "spirv", None)
    translated = 0
    for seed in range(count):
        try:
            translate(pipeline, Source(damage(seeds[seed % len(seeds)], random.Random(seed)), f"seed {seed}"), output)
            translated += 1
        except shaderpipe.InputError:
            pass
    return translated, count - translated


if __name__ == "__main__":
    for name in ("spirv", "ir"):
        print(name, "translated {:,}, refused {:,}".format(*fuzz(name, int(sys.argv[1]))))
