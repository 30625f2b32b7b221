"""RenderDoc with no window: capture one dispatch, and step through its first thread.

Both halves are programs of their own. The capture needs RenderDoc's layer loaded from the start, and the replay needs
its Python module, which Debian builds for the system's Python alone.
"""

import ctypes
import json
import os
import subprocess
import sys
from pathlib import Path

# Places in the table of functions that renderdoc_app.h calls RENDERDOC_API_1_1_2.
SET_PATH_TEMPLATE, START_CAPTURE, END_CAPTURE = 11, 19, 21


def step_through(spirv, data, folder):
    """`data` is u0. Gives the `files` that RenderDoc shows, and its `steps`: each a file, a line and a call stack."""
    (folder / "shader.spv").write_bytes(spirv)
    (folder / "data.bin").write_bytes(data)
    # RenderDoc keeps its settings under the home folder.
    environment = os.environ | {"HOME": str(folder)}
    for python, half, extra in [
        (sys.executable, "capture", {"ENABLE_VULKAN_RENDERDOC_CAPTURE": "1"}),
        ("/usr/bin/python3", "replay", {}),
    ]:
        command = [python, "-P", __file__, half]
        result = subprocess.run(command, cwd=folder, env=environment | extra, capture_output=True, timeout=120)
        assert result.returncode == 0, f"{half}: {result.stderr.decode(errors='replace')}"
    return json.loads((folder / "trace.json").read_text())


def capture():
    from shaderpipe.device import Buffer, Stage, Work
    from shaderpipe_validate.executors.vulkan.device import VulkanDevice

    device = VulkanDevice()
    table = ctypes.POINTER(ctypes.c_void_p)()
    assert ctypes.CDLL("librenderdoc.so").RENDERDOC_GetAPI(10102, ctypes.byref(table))
    on_device = ctypes.CFUNCTYPE(ctypes.c_uint32, ctypes.c_void_p, ctypes.c_void_p)
    ctypes.CFUNCTYPE(None, ctypes.c_char_p)(table[SET_PATH_TEMPLATE])(os.fsencode(Path.cwd() / "dispatch"))
    on_device(table[START_CAPTURE])(None, None)
    resources = {(0, 384): Buffer(Path("data.bin").read_bytes(), "storage")}
    device.run(Work((Stage(Path("shader.spv").read_bytes()),), resources, (1, 1, 1)))
    assert on_device(table[END_CAPTURE])(None, None), "nothing was captured"
    device.close()


def replay():
    import renderdoc

    renderdoc.InitialiseReplay(renderdoc.GlobalEnvironment(), [])
    file = renderdoc.OpenCaptureFile()
    file.OpenFile(str(next(Path().glob("*.rdc"))), "", None)
    result, controller = file.OpenCapture(renderdoc.ReplayOptions(), None)
    assert result.OK(), result.Message()
    dispatch = next(action for action in controller.GetRootActions() if action.flags & renderdoc.ActionFlags.Dispatch)
    controller.SetFrameEvent(dispatch.eventId, True)
    info = controller.GetPipelineState().GetShaderReflection(renderdoc.ShaderStage.Compute).debugInfo
    assert info.debuggable, info.debugStatus
    trace = controller.DebugThread((0, 0, 0), (0, 0, 0))
    places = {entry.instruction: entry.lineInfo for entry in trace.instInfo}
    steps = []
    while states := controller.ContinueDebug(trace.debugger):
        for state in states:
            # An entry covers the instructions up to the next.
            place = places.get(max((at for at in places if at <= state.nextInstruction), default=None))
            if place is not None and place.fileIndex >= 0:
                step = [info.files[place.fileIndex].filename, place.lineStart, list(state.callstack)]
                if steps[-1:] != [step]:
                    steps.append(step)
    files = {source.filename: source.contents for source in info.files}
    found = {"files": files, "steps": steps, "by source": info.sourceDebugInformation}
    Path("trace.json").write_text(json.dumps(found))
    controller.FreeTrace(trace)
    controller.Shutdown()
    file.Shutdown()
    renderdoc.ShutdownReplay()


if __name__ == "__main__":
    {"capture": capture, "replay": replay}[sys.argv[1]]()
