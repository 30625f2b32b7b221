"""Damaged DXBC is translated to valid SPIR-V, or refused."""

import random
import struct

import pytest

from shaderpipe.config import Config
from shaderpipe.errors import InputError
from shaderpipe.job import Source
from shaderpipe.pipeline import Pipeline
from shaderpipe_dxil.dxbc.opcodes import DESTINATIONS, NAMES, SOURCES
from support.bitcode import container
from support.dxbc import FOLDER, recipes
from support.dxil_mutation import damage_bytes, damage_container
from support.tools import assert_valid

SETTINGS = {"dxil.interfaces": {"first": ["lookup"], "later": ["Negate", "scales[1]"]}, "bindings.sample-count": 4}
SHAPES = list(zip(DESTINATIONS, SOURCES, strict=True))


def parts_of(data):
    starts = struct.unpack_from(f"<{struct.unpack_from('<I', data, 28)[0]}I", data, 32)
    return {data[at : at + 4]: data[at + 8 : at + 8 + struct.unpack_from("<I", data, at + 4)[0]] for at in starts}


def damage_statements(rng, code):
    """The lengths stay right, so that most of the results get past the decoder."""
    version, _, *words = memoryview(code).cast("I")
    statements = []
    while words:
        length = words[1] if NAMES[words[0] & 0x7FF] == "customdata" else words[0] >> 24 & 127
        statements.append(words[:length])
        del words[:length]
    for _ in range(rng.choice([1, 1, 2, 4])):
        at, action = rng.randrange(len(statements)), rng.randrange(6)
        chosen = statements[at]
        if action == 0 and len(statements) > 1:
            del statements[at]
        elif action == 1:
            statements.insert(at, list(rng.choice(statements)))
        elif action == 2:
            alike = [number for number, shape in enumerate(SHAPES) if shape == SHAPES[chosen[0] & 0x7FF]]
            chosen[0] = chosen[0] & ~0x7FF | rng.choice(alike)
        else:
            place = rng.randrange(len(chosen))
            chosen[place] ^= 1 << (rng.randrange(rng.choice([3, 20, 32])) if place else rng.randrange(11, 24))
    body = [word for statement in statements for word in statement]
    return struct.pack(f"<{len(body) + 2}I", version, len(body) + 2, *body)


def damaged(seed, originals):
    rng = random.Random(seed)
    data = rng.choice(originals)
    parts, kind = parts_of(data), rng.randrange(10)
    if kind == 0:
        return damage_container(rng, data)
    if kind < 5:
        name = rng.choice([name for name in parts if name != b"STAT"])
        parts[name] = damage_bytes(rng, parts[name])
    else:
        name = b"SHEX" if b"SHEX" in parts else b"SHDR"
        parts[name] = damage_statements(rng, parts[name])
    return container(*parts.items())


@pytest.mark.parametrize("count", [400, pytest.param(100_000, marks=pytest.mark.slow)], ids=["quick", "long"])
def test_damaged_containers(count):
    originals = [(FOLDER / f"{name}.dxbc").read_bytes() for name in recipes()]
    pipeline, outputs, refused = Pipeline(Config.load(settings=SETTINGS)), set(), 0
    for seed in range(count):
        try:
            output = pipeline.run(Source(damaged(seed, originals), f"seed {seed}")).spirv
        except InputError:
            refused += 1
            continue
        if output not in outputs:
            outputs.add(output)
            assert_valid(output, newest_only=True)
    assert outputs
    assert refused
