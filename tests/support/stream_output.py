"""Draws with transform feedback, under the validation layer. Wine's Vulkan has no layers."""

import os
import pickle
import subprocess
import sys
from contextlib import closing

from shaderpipe.device import Draw, Stage, Work
from shaderpipe_validate.executors.interface import checked_shaders
from shaderpipe_validate.executors.vulkan.api import NULL, vk
from shaderpipe_validate.executors.vulkan.bindings import Bindings
from shaderpipe_validate.executors.vulkan.context import Context, Run
from shaderpipe_validate.executors.vulkan.device import launcher
from shaderpipe_validate.executors.vulkan.graphics import Drawing
from shaderpipe_validate.executors.vulkan.memory import Memory
from support.device import words
from support.layer import layer_environment
from support.systems import IS_WINE

UNTOUCHED = -7.0
_WORDS = 64


def captured(shaders, resources=None, **draw):
    """The four buffers, each of whose words starts as UNTOUCHED."""
    work = Work(tuple(map(Stage, shaders)), resources or {}, draw=Draw(**draw))
    command = [sys.executable, "-P", "-c", "from support.stream_output import _serve; _serve()"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} if IS_WINE else layer_environment()
    done = subprocess.run(command, input=pickle.dumps(work), capture_output=True, env=environment, timeout=120)
    said = done.stdout.decode(errors="replace")
    assert done.returncode == 0, done.stderr.decode()
    assert "Validation Error" not in said, said
    return [bytes.fromhex(line.split()[1]) for line in said.splitlines() if line.startswith("captured ")]


class _Capture(Drawing):
    def __init__(self, memory, draw):
        super().__init__(memory, draw)
        usage = vk.VK_BUFFER_USAGE_TRANSFORM_FEEDBACK_BUFFER_BIT_EXT
        self.buffers = [memory.buffer(words(*[UNTOUCHED] * _WORDS), usage) for _ in range(4)]

    def finish(self, commands, mesh_groups):
        call = self.run.call
        call.CmdBindTransformFeedbackBuffersEXT(commands, 0, 4, self.buffers, [0] * 4, NULL)
        call.CmdBeginTransformFeedbackEXT(commands, 0, 0, NULL, NULL)
        call.CmdDraw(commands, self.draw.vertices, 1, 0, 0)
        call.CmdEndTransformFeedbackEXT(commands, 0, 0, NULL, NULL)
        call.CmdEndRenderPass(commands)


def _serve():
    work = pickle.load(sys.stdin.buffer)
    context = Context()
    with closing(context.scope), closing(Run(context)) as run:
        memory = Memory(run)
        drawing = _Capture(memory, work.draw)
        reads = [memory.read_buffer(buffer, 4 * _WORDS) for buffer in drawing.buffers]
        launch = launcher(Bindings(memory, work, vk.VK_SHADER_STAGE_ALL_GRAPHICS), checked_shaders(work), drawing)
        memory.seal()
        run.submit(run.record(memory.upload, launch, memory.download))
        for read in reads:
            print("\ncaptured", read().hex(), flush=True)
