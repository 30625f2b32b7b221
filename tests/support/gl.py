"""GLSL for OpenGL and ES, and running it as a host would, by the reflection."""

import numpy as np

import shaderpipe
from shaderpipe.device import Buffer, Draw
from shaderpipe.device.worker import shared_worker
from shaderpipe_validate.executors.gl.work import Bind, Program
from support.tools import FIXTURES


def settings_of(dialect):
    """Such as "es300" or "gl450"."""
    return {"glsl.vulkan": False, "glsl.es": dialect.startswith("es"), "glsl.version": int(dialect[2:])}


def translate(name, dialect=None, config=None, **settings):
    """A fixture of the folder `cross`, or "FOLDER/NAME". A key without a dot is one of [glsl]."""
    path = FIXTURES / (f"{name}.dxil" if "/" in name else f"cross/gl.{name}.dxil")
    keyed = {key if "." in key else f"glsl.{key}": value for key, value in settings.items()}
    chosen = {"pipeline.verify": True} | (settings_of(dialect) if dialect else {}) | keyed
    return shaderpipe.compile(path, target="glsl", config=config, settings=chosen)


def slots(result):
    return {each["name"]: each["slots"]["glsl"] for each in result.reflection["resources"]}


def draw(results, constants, size=(1, 1), **fields):
    """Link the stages, whose only resource is a constant buffer. Gives the pixels, with the window's top row first."""
    dialect, binds, uniforms = results[0].reflection["targets"]["glsl"], [], {}
    for place in (place for result in results for place in slots(result).values()):
        if place["kind"] == "uniform-block":
            binds.append(Bind(place["kind"], place["binding"], (0, 0), None, place["name"] * dialect["by_name"]))
        elif place.get("name") == "target_height":
            uniforms["target_height"] = np.array([[size[1]]], "<f4")
    stages = {result.reflection["stage"]: result.data.decode() for result in results}
    resources = {(0, 0): Buffer(constants, "uniform")}
    work = Program(dialect["es"], stages, (), resources, tuple(binds), uniforms, draw=Draw(size=size, **fields))
    outcome = shared_worker().run(work._replace(clockwise_front=True), "gl", 60)
    return np.frombuffer(outcome.targets[0], "<f4").reshape(size[1], size[0], 4)[::-1]
