"""The interpreter of DXIL alone, on textures and in the stages of a draw."""

import numpy as np
import pytest

from shaderpipe.device import Image, Instance, Sampler, Scene
from shaderpipe_validate.reference.model import Primitives, Register, Triangle, Vertices
from support.reference import NUMBERS, RESULTS, assert_floats, certain, run


def bits(values):
    return np.array(values, "<f4").view("<u4")


def plane(levels, *sampler):
    return {
        Register("t", 2): Image(tuple(bits(each).tobytes() for each in levels), (4, 4, 1), "r32_sfloat"),
        Register("s", 0): Sampler(*sampler),
        Register("s", 1): Sampler(*sampler, compare="less"),
    }


LEVELS = (range(16), [20, 21, 22, 23], [40])
# Corners at the window's (0, 0), (16, 0) and (0, 16), of which the second is twice as far away.
TRIANGLE = np.array([(-1, -1, 0.5, 1), (14, -2, 1, 2), (-1, 7, 0.5, 1)])
POINTS = {("VALUE", 0): bits([(1, 2), (3, 4), (5, 6), (7, 8)])}


@pytest.mark.parametrize(
    ("sampler", "place", "wanted"),
    [
        (("linear",), (0.45, 0.4, 0), [5.7, 9, 10, 6, 5, 0.37, 21, 0]),
        (("nearest",), (0.45, 0.4, 0), [5, 9, 10, 6, 5, 0]),
        (("linear",), (0.45, 0.4, 0.25), [0.75 * 5.7 + 0.25 * 21]),
        (("nearest",), (0.45, 0.4, 9), [40]),
        (("linear", "clamp_to_edge"), (1.3, 0.125, 0), [3]),
        (("linear", "repeat"), (1.3, 0.125, 0), [0.7]),
        (("linear", "mirrored_repeat"), (1.3, 0.125, 0), [2.3]),
    ],
)
def test_filtering(sampler, place, wanted):
    assert_floats(run("filtered", reals=place, more=plane(LEVELS, *sampler)).resources[NUMBERS], wanted, within=0.2)


def test_a_cube_is_filtered_across_its_edges():
    cube = Image((bits(range(24)).tobytes(),), (2, 2, 1), "r32_sfloat", "cube", 6)
    directions = [(2, 1, 1), (-2, 1, 1), (1, 2, 1), (1, -2, 1), (1, 1, 2), (1, 1, -2), (4, 2, 3), (4, 3, -2)]
    result = run("cube", reals=np.ravel(directions), more={Register("t", 3): cube, Register("s", 0): Sampler("linear")})
    assert_floats(result.resources[NUMBERS], [0, 5, 11, 13, 17, 20, 0.25 * 17, 0.75 + 0.25 * 9], within=0.2)


@pytest.mark.parametrize(("scale", "level"), [(0.1, 0), (0.5, 1), (1.0, 2)])
def test_derivatives_choose_the_level(scale, level):
    flat = plane([[0] * 16, [1] * 4, [2]], "linear")
    result = run("mipped", reals=[scale], launch=Triangle((4, 4), TRIANGLE, {}), more=flat)
    assert_floats(result.outputs["SV_TARGET", 0], [level] * 16, within=0.7)


def test_interpolation_and_a_helper_that_still_counts_in_a_derivative():
    inputs = {(name, 0): bits([[1], [5], [9]]) for name in ("DEEP", "EVEN", "FLAT")}
    result = run("pixel", launch=Triangle((4, 4), TRIANGLE, inputs))
    y, x = (np.mgrid[:4, :4].reshape(2, -1) + 0.5) / 16
    deep = (1 - x - y + 5 * x / 2 + 9 * y) / (1 - x / 2)
    wanted = np.stack([deep, 1 + 4 * x + 8 * y, np.ones(16), np.full(16, 0.25)], 1)
    wanted[0] = 0
    assert_floats(result.outputs["SV_TARGET", 0], wanted)
    assert certain(result.facts["kept"]) == [0] + [1] * 15


def test_a_vertex_number_leaves_out_the_base():
    result = run("vertex", launch=Vertices(2, {("GIVEN", 0): bits([(1, 2), (3, 4)])}, first_vertex=5))
    assert_floats(result.outputs["VALUE", 0], [2, 1, 5, 4])


def test_geometry():
    result = run("geometry", launch=Primitives(2, POINTS))
    assert certain(result.outputs["VALUE", 0]) == bits([3, 4, 7, 8, 5, 6]).tolist()
    assert (certain(result.facts["counts"]), certain(result.facts["starts"])) == ([1, 2], [1, 1, 1])


def test_hull():
    result = run("hull", launch=Primitives(2, POINTS))
    assert_floats(result.outputs["VALUE", 0], [3, 4, 1, 2, 7, 8, 5, 6])
    assert_floats(result.constants["SV_TESSFACTOR", 0], [3, 5])


def test_domain():
    launch = Primitives(2, POINTS, {("SV_TESSFACTOR", 1): bits([[1], [2]])}, [(0, 0, 0), (0.5, 0, 0)])
    assert_floats(run("domain", launch=launch).outputs["VALUE", 0], [1, 2, 2, 3, 10, 12, 12, 14], within=1e-3)


def test_mesh():
    result = run("mesh")
    assert (certain(result.facts["counts"]), certain(result.facts["indices"])) == ([3, 1], [2, 0, 1])
    assert certain(result.outputs["SV_POSITION", 0]) == bits(np.repeat([0, 1, 2], 4)).tolist()


@pytest.mark.parametrize(
    ("flags", "hit", "wanted"), [(0, 2 * 1 + 0, [6, 0.25, 0.5]), (0x10, 2 * 0 + 1, [7, 0.5, 0.25])]
)
def test_a_ray_takes_the_nearest_triangle_that_is_not_culled(flags, hit, wanted):
    triangles = bits([[(-4, -4, 2), (-4, -3, 2), (-3, -4, 2)], [(-4, -4, 1), (-3, -4, 1), (-4, -3, 1)]])
    result = run("rays", [flags], more={Register("t", 4): Scene((Instance(triangles.tobytes()),))})
    assert certain(result.resources[RESULTS]) == [hit]
    assert_floats(result.resources[NUMBERS], wanted, within=1e-3)
