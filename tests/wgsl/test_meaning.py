"""What the WGSL does, against the source's meaning."""

import pytest

from shaderpipe.errors import InputError
from shaderpipe_validate.routes import wgsl
from support import lowering
from support.device import U, as_uints, words
from support.webgpu import EVERYTHING, FOLDER, assert_tint_takes, dawn_package, on_dawn, on_wgpu, validate, write

OWN = sorted(path.name.removesuffix(".dxil") for path in FOLDER.iterdir() if path.suffix != ".hlsl")
LOWERED = sorted(lowering.FOLDER.glob("*.dxil"))


def formats(**chosen):
    return {f"bindings.resource.{name}.format": format for name, format in chosen.items()}


def written(paths, settings):
    found = {}
    for path in paths:
        try:
            found[path.stem] = write(path, settings)
        except InputError as error:
            assert error.hint, f"{path.stem}: {error.message}"
    return found


def test_tint_takes_all_that_is_written():
    results = written(LOWERED, EVERYTHING)
    assert len(results) >= 100
    exact = written(LOWERED[::6], EVERYTHING | {"dxil.numerics": "exact"})
    assert_tint_takes(
        results
        | {f"{name}, exact": each for name, each in exact.items()}
        | {name: write(name, EVERYTHING) for name in OWN}
    )


@pytest.mark.recent
@pytest.mark.usefixtures("without_tint")
@pytest.mark.parametrize("name", [name for name in OWN if not name.startswith("barriers")])
def test_it_means_what_the_source_does(name):
    report = validate(name, EVERYTHING)
    assert report.result == "passed", report.text()


@pytest.mark.recent
@pytest.mark.usefixtures("without_tint")
def test_precise_operations_are_not_fused():
    report = validate((lowering.FOLDER / "arithmetic.exact.dxil").read_bytes())
    assert report.result == "passed", report.text()


@pytest.mark.slow
@pytest.mark.usefixtures("without_tint")
@pytest.mark.parametrize("numerics", ["fast", "exact"])
def test_no_lowered_shader_fails(numerics):
    settings = EVERYTHING | {"dxil.numerics": numerics}
    reports = [
        validate((lowering.FOLDER / f"{name}.dxil").read_bytes(), settings) for name in written(LOWERED, settings)
    ]
    assert [report.text() for report in reports if report.result == "failed"] == []
    assert sum(report.result == "passed" for report in reports) >= 70


@pytest.mark.parametrize(
    ("chosen", "given", "expected"),
    [
        (
            formats(colors="rgba8unorm", mixed="rgba16float", steps="rg16sint", indices="r8uint", counts="rgba8sint"),
            {0: words(0xFF0000FF), 1: words(0x0200FFFE), 2: words(0x85)},
            {U + 1: words(0x00003C00, 0x3C000000), U + 2: words(0x00057FFE)},
        ),
        (
            formats(colors="rg16float", mixed="rgba8snorm", steps="r16sint", indices="r16uint", counts="rg32sint"),
            {0: words(0x3C00BC00), 1: words(0x1234FFFD), 2: words(9)},
            {U + 1: words(0x817F007F), U + 2: words(-3, 0)},
        ),
    ],
)
def test_typed_buffers_keep_their_formats_bytes(chosen, given, expected):
    found = on_wgpu(write("resources.typed", chosen), given | {key: bytes(len(data)) for key, data in expected.items()})
    assert {key: found[key] for key in expected} == expected


@pytest.mark.recent
def test_writes_past_the_end_are_dropped_where_the_device_would_clamp_them():
    results = [write("resources.past_the_end", {"wgsl.bounds": bounds}) for bounds in ("writes", "none")]
    guarded, clamped = on_dawn([(result, {U + 7: bytes(16)}, 1) for result in results])
    assert as_uints(guarded[U + 7]) == [10, 11, 12, 13] != as_uints(clamped[U + 7])


@pytest.mark.recent
def test_validation_asks_tint():
    dawn_package()
    report = validate("pair.ps")
    assert report.result == "passed" and any("Tint compiled" in note for note in report.notes)


@pytest.mark.parametrize(
    ("name", "old", "new", "reason"),
    [
        ("barriers.shared_count", "workgroupUniformLoad(&count)", "count", "Tint refuses"),
        ("resources.picked", "@binding(5)", "@binding(7)", "Tint refuses"),
        ("pair.vs", "draw_bases.first_vertex", "draw_bases.first_instance", "the output ID0"),
        ("resources.lines", "0.5", "0.25", "u0"),
    ],
)
def test_validation_finds_wrong_text(name, old, new, reason, monkeypatch, tmp_path):
    dawn_package()
    right = wgsl.Signature
    monkeypatch.setattr(wgsl, "Signature", lambda text: right(text.replace(old, new)))
    report = validate(name, {"validate.failures": str(tmp_path)})
    assert report.result == "failed" and reason in report.text()
