"""Root signatures: read, reflected, and used as the model of bindings."""

import json
import random
import struct

import pytest

import shaderpipe
from shaderpipe.device import Buffer, Image, Sampler
from shaderpipe.errors import InputError
from shaderpipe_dxil.program.container import Container
from shaderpipe_dxil.program.root_signature import GLOBAL, LOCAL, read_root_signature
from shaderpipe_dxil.program.subobjects import Subobjects
from support.engines import FOLDER, by_name, places
from support.layer import reports
from support.one_layout import dispatch_in_turn, launch_with_record
from support.tools import assert_valid, run_shaderpipe

MODEL = {"bindings.model": "root-signature"}
FILE = FOLDER / "signed.1_1.rts"


def translate(name, entry=None, **settings):
    result = shaderpipe.compile(FOLDER / f"{name}.dxil", entry=entry, settings=MODEL | settings)
    assert_valid(result.data)
    return result


def part(file, name):
    return Container((FOLDER / file).read_bytes()).part(name)


def words(*values):
    return struct.pack(f"<{len(values)}I", *values)


def test_the_signature_is_reflected_under_any_model():
    signature = shaderpipe.compile(FOLDER / "signed.fill.dxil").reflection["root_signature"]
    assert signature["version"] == "1.1"
    assert signature["parameters"][0] == {
        "kind": "constants", "visibility": "all", "register": "b0", "space": 0, "size": 12,
    }  # fmt: skip
    ranges = [(each["register"], each["count"], each["offset"]) for each in signature["parameters"][1]["ranges"]]
    assert ranges == [("t4", 2, 0), ("u0", 1, 5), ("u1", 1, 6)]
    assert signature["static_samplers"][0]["address_modes"] == ["clamp_to_edge", "repeat", "repeat"]
    assert signature["static_samplers"][1] == {
        "register": "s1", "space": 0, "visibility": "all", "mag_filter": "linear", "min_filter": "linear",
        "mipmap_mode": "linear", "reduction_mode": "weighted_average", "address_modes": ["repeat"] * 3,
        "max_anisotropy": 4, "compare_op": "greater", "border_color": "float_transparent_black", "mip_lod_bias": 0,
        "min_lod": 0, "max_lod": 3.5, "unnormalized_coordinates": False,
    }  # fmt: skip


def test_versions_1_0_and_1_2():
    old, current = (
        translate("signed.blend", **{"bindings.root-signature": FOLDER / f"signed.1_{n}.rts"}) for n in "01"
    )
    assert (old.reflection["root_signature"]["version"], old.data) == ("1.0", current.data)
    assert str(FILE) in current.dependencies
    # 1.2 ends each static sampler with its flags. They come last in the part.
    data = part(FILE, "RTS0")
    newest = read_root_signature(words(3) + data[4:-52] + words(2) + data[-52:] + words(1))
    first, second = read_root_signature(data)["static_samplers"]
    assert newest["version"] == "1.2"
    assert newest["static_samplers"] == [
        first | {"unnormalized_coordinates": True},
        second | {"border_color": "int_transparent_black"},
    ]


def test_two_shaders_run_from_one_pipeline_layout():
    fill, blend = translate("signed.fill"), translate("signed.blend")
    signature = fill.reflection["root_signature"]
    assert signature == blend.reflection["root_signature"]
    first, table, third, second, loose, _ = signature["parameters"]
    assert (first["offset"], second["offset"], signature["push_constants_size"]) == (0, 16, 40)
    assert by_name(blend.reflection)["Second"]["offset"] == 16

    def slot(each):
        return each["set"], each["binding"]

    resources = {
        (table["set"], 0): Buffer(words(1, 2, 3, 4)),
        (table["set"], 1): Image((struct.pack("f", 7),), (1, 1, 1), "r32_sfloat"),
        (table["set"], 5): Buffer(bytes(16)),
        (table["set"], 6): Buffer(bytes(16)),
        (table["set"], 512 + 6): Buffer(bytes(4)),
        slot(third): Buffer(words(50_000, 0, 0, 0), "uniform"),
        slot(loose): Buffer(words(0, 100_000, 200_000, 300_000)),
        slot(signature["static_samplers"][0]): Sampler(),
    }
    written = dispatch_in_turn([fill.data, blend.data], resources, words(5, 0, 10, 0, 0, 2, 0, 100, 3000, 0))
    filled = [5 + 10 * i + 100 * (i + 1) for i in range(4)]
    assert written[0, 5].data == words(*filled)
    assert written[0, 6].data == words(*(2 * filled[i] + 53_007 + 100_000 * i for i in range(4)))
    assert written[0, 518].data == words(4)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("stray", r"compute shader uses for_pixels \(t7, space0\), .* parameter 5 \(t7, space0, pixel only\)"),
        ("typed", r"texels \(t0, space1\) is a typed buffer, which cannot be the root descriptor at parameter 4"),
        ("overrun", r"Long \(b0, space0\) has beyond at byte 16, .* 12 bytes of the root constants at parameter 0"),
    ],
)
def test_a_mismatch_names_both_sides(name, message):
    with pytest.raises(InputError, match=message):
        translate(f"signed.{name}", **{"bindings.root-signature": FILE})


def test_a_missing_signature_is_an_error():
    with pytest.raises(InputError, match="the shader has none"):
        translate("signed.stray")
    with pytest.raises(InputError, match=r"signed\.hlsl: .* holds no serialized root signature"):
        translate("signed.fill", **{"bindings.root-signature": FOLDER / "signed.hlsl"})


def test_a_damaged_signature_stops_only_its_own_model():
    whole, signature = (FOLDER / "signed.fill.dxil").read_bytes(), part("signed.fill.dxil", "RTS0")
    damaged = whole.replace(signature, words(9) + signature[4:])
    assert "unknown version 9" in shaderpipe.compile(damaged).warnings[0]
    with pytest.raises(InputError, match="unknown version 9"):
        shaderpipe.compile(damaged, settings=MODEL)


@pytest.mark.parametrize(("name", "entry"), [("signed.fill", None), ("records", "launch")])
def test_the_signature_survives_a_dump(name, entry):
    chosen = ["-E", entry] if entry else []
    dumped = run_shaderpipe("compile", FOLDER / f"{name}.dxil", *chosen, "--dump-after", "read", "-o", "/dev/null")
    again, direct = (
        shaderpipe.compile(dumped.stdout.encode() or dumped.stderr.encode(), settings=MODEL),
        translate(name, entry),
    )
    assert_valid(again.data)
    assert again.reflection == direct.reflection


def test_each_shader_of_a_library_has_its_own_record():
    offsets = {
        entry: [each["offset"] for each in translate("records", entry).reflection["local_root_signature"]["parameters"]]
        for entry in ("launch", "hit", "miss")
    }
    assert offsets == {"launch": [0, 8, 16, 24, 40], "hit": [0, 8], "miss": [0, 8]}
    assert by_name(translate("records", "hit").reflection)["One"]["offset"] == 0
    assert by_name(translate("records", "miss").reflection)["One"]["offset"] == 8


@pytest.mark.recent
def test_a_record_is_read_as_direct3d_lays_it_out():
    result = translate("records", "launch")
    slots = places(result.reflection)
    resources = {
        slots["results"]: Buffer(bytes(24)),
        slots["listed"]: [Buffer(words(0, 30 + index)) for index in range(6)],
        slots["pictures"]: [Image((words(60 + index),), (1, 1, 1), "r32_uint") for index in range(6)],
    }

    def record(address_of):
        return struct.pack("<I4xQQ4IQ", 11, address_of(words(0, 0, 22)), 2, 1, 0, 44, 0, address_of(words(0, 55)))

    assert launch_with_record(result.data, resources, record)[slots["results"]].data == words(11, 22, 32, 44, 55, 64)


@pytest.mark.recent
def test_the_validation_layer_takes_them():
    results = {entry: translate("records", entry) for entry in ("launch", "hit", "miss")}
    assert reports(results | {name: translate(f"signed.{name}") for name in ("fill", "blend")}) == {}


def mutants(data, count):
    chance = random.Random(1)
    for _ in range(count):
        changed = bytearray(data[: chance.choice([len(data)] * 3 + [chance.randrange(4, len(data))])])
        for _ in range(chance.randint(1, 3)):
            at = 4 * chance.randrange(len(changed) // 4)
            changed[at : at + 4] = words(chance.choice([0, 1, 3, 0xFFFFFFFF, 0x7FC00000, chance.randrange(600)]))
        yield bytes(changed)


def test_damage_gives_a_shader_or_a_clear_error():
    whole, signature = (FOLDER / "signed.blend.dxil").read_bytes(), part("signed.blend.dxil", "RTS0")
    outcomes = set()
    for data in mutants(signature, 200):
        try:
            result = shaderpipe.compile(whole.replace(signature, data.ljust(len(signature), b"\xff")), settings=MODEL)
            outcomes.add(bool(json.dumps(result.reflection, allow_nan=False)))
        except InputError:
            outcomes.add(False)
    assert outcomes == {True, False}


def test_damaged_subobjects_give_a_signature_or_a_clear_error():
    outcomes = set()
    for data in mutants(part("records.dxil", "RDAT"), 3000):
        try:
            found = [Subobjects(data).root_signature(kind, "hit") for kind in (GLOBAL, LOCAL)]
            outcomes.add(all(read_root_signature(each) for each in found if each is not None))
        except InputError:
            outcomes.add(False)
    assert outcomes == {True, False}


def test_counts_are_limited():
    with pytest.raises(InputError, match="number of parameters"):
        read_root_signature(words(2, 1025, 24, 0, 0, 0))
    # Every table shares one list of ranges.
    tables = words(2, 1000, 24, 0, 0, 0) + words(0, 0, 12024) * 1000 + words(100, 12032) + words(0, 1, 0, 0, 0, 0) * 100
    with pytest.raises(InputError, match="number of ranges"):
        read_root_signature(tables)
