"""A shader's reflected features are enough to make a pipeline of it, by the word of Khronos's validation layer."""

import pytest

from support import layer, lowering, stages

pytestmark = pytest.mark.recent
# The denormal modes are properties of an adapter, which nothing can enable.
PROPERTIES = (layer.LACKS, "Denorm")
needs_the_layer = pytest.mark.not_on("wine", "its Vulkan has no layers")


@pytest.mark.parametrize("vulkan", ["1.1", "1.3"])
@needs_the_layer
def test_every_fixture_makes_a_pipeline(vulkan):
    paths = sorted([*stages.FOLDER.glob("*.dxil"), *lowering.FOLDER.glob("*.dxil")])
    shaders = layer.every_shader(paths, **{"pass.emit.vulkan": vulkan, "bindings.sample-count": 4})
    reports = layer.reports(shaders)
    faults = {name: line for name in reports for line in reports[name] if not any(p in line for p in PROPERTIES)}
    assert faults == {}
    assert len({shaders[name].reflection["stage"] for name in shaders.keys() - reports.keys()}) == 14


@needs_the_layer
def test_the_layer_misses_a_feature_that_is_left_out():
    shader = lowering.translate("arithmetic.doubles")
    assert shader.reflection["features"] == ["shaderFloat64"]
    shader.reflection["features"] = []
    assert "shaderFloat64" in layer.reports({"doubles": shader})["doubles"][0]


def test_ray_queries_and_ray_pipelines_do_not_ask_for_each_other():
    shaders = layer.every_shader(sorted(stages.FOLDER.glob("*.dxil"))).values()
    culling = [each.reflection for each in shaders if "rayTraversalPrimitiveCulling" in each.reflection["features"]]
    assert {(each["stage"], *each["extensions"]) for each in culling} == {
        ("compute", "SPV_KHR_ray_query"),
        ("ray-generation", "SPV_KHR_ray_tracing"),
    }
    assert all({"accelerationStructure", "bufferDeviceAddress"} <= set(each["features"]) for each in culling)
