"""examples/web, built by its manifest and run in Chromium. With `--update-fixtures`, its picture is written again."""

import base64
import functools
import json
import os
import queue
import shutil
import signal
import subprocess
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np

from support.tools import ROOT, program, run_shaderpipe

EXAMPLE = ROOT / "examples" / "web"
SIDE, SECONDS = 384, 1.2
# The example's own script draws one frame, and the page sends it back.
PAGE = f"""<canvas width={SIDE} height={SIDE}></canvas><script type="module">
import {{ start }} from './main.js';
const canvas = document.querySelector('canvas'), copy = document.createElement('canvas');
const result = await start(canvas).then((draw) => {{
  draw({SECONDS});
  copy.width = copy.height = {SIDE};
  copy.getContext('2d').drawImage(canvas, 0, 0);
  return {{ pixels: [...copy.getContext('2d').getImageData(0, 0, {SIDE}, {SIDE}).data], png: copy.toDataURL() }};
}}).catch((error) => ({{ error: String(error) }}));
fetch('result', {{ method: 'POST', body: JSON.stringify(result) }});
</script>"""


def shown_by_chromium(folder, profile):
    results = queue.Queue()

    class Handler(SimpleHTTPRequestHandler):
        def do_POST(self):
            results.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        command = [program("chromium"), "--headless", "--no-sandbox", f"--user-data-dir={profile}", "--no-first-run"]
        # It may reach this server alone.
        command += ["--disable-background-networking", "--disable-component-update", "--no-proxy-server"]
        command += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        command += ["--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader", "--enable-unsafe-swiftshader"]
        command += ["--enable-features=Vulkan", "--use-vulkan=swiftshader", "--use-angle=swiftshader"]
        page = f"http://127.0.0.1:{server.server_port}/frame.html"
        with subprocess.Popen([*command, page], stderr=subprocess.DEVNULL, start_new_session=True) as browser:
            try:
                return results.get(timeout=120)
            finally:
                os.killpg(browser.pid, signal.SIGKILL)
                server.shutdown()


def julia(u, v):
    z = ((u - 0.5) + 1j * (v - 0.5)) * 3
    seed, glow = complex(-0.78 + 0.02 * np.cos(SECONDS / 2), 0.15 + 0.03 * np.sin(SECONDS / 2)), np.zeros(z.shape)
    running = np.ones(z.shape, bool)
    for step in range(96):
        z[running] = z[running] ** 2 + seed
        ended = running & (abs(z) > 16)
        glow[ended] = np.sqrt(np.clip((step + 4 - np.log2(np.log2(abs(z[ended]) ** 2))) / 96, 0, 1))
        running &= ~ended
    return 0.5 + 0.5 * np.cos(3.3 + glow[..., None] * 5 + [0, 0.7, 1.2])


def expected_picture():
    """By casting a ray at the cube for each pixel."""
    s, c, up, level = np.sin(SECONDS / 2), np.cos(SECONDS / 2), np.sin(0.5), np.cos(0.5)
    turn = np.array([[c, 0, s], [s * up, level, -c * up], [-s * level, up, c * level]])
    centres = (np.arange(SIDE) + 0.5) / SIDE * 2 - 1
    x, y = np.meshgrid(centres, -centres)
    eye, rays = np.array([0, 0, 5.5]) @ turn, np.stack([x / 3, y / 3, -np.ones_like(x)], -1) @ turn
    picture = np.full((SIDE, SIDE, 3), [20.0, 22.0, 28.0])
    for axis in np.nonzero(abs(eye) > 1)[0]:
        side = np.sign(eye[axis])
        points = eye + rays * ((side - eye[axis]) / rays[..., axis])[..., None]
        across, along = points[..., (axis + 1) % 3] * side, points[..., (axis + 2) % 3]
        hit = np.maximum(abs(across), abs(along)) < 1
        lit = 0.3 + 0.7 * np.clip(side * turn[:, axis] @ [-0.36, 0.48, 0.8], 0, 1)
        picture[hit] = 255 * lit * julia((across[hit] + 1) / 2, (1 - along[hit]) / 2)
    return picture


def test_chromium_draws_the_picture(tmp_path, request):
    site = shutil.copytree(EXAMPLE, tmp_path / "web", ignore=shutil.ignore_patterns("out"))
    built = run_shaderpipe("build", "-j", "1", cwd=site)
    assert built.returncode == 0 and "warning" not in built.stderr, built.stderr
    (site / "frame.html").write_text(PAGE)
    shown = shown_by_chromium(site, tmp_path / "profile")
    assert "error" not in shown, shown
    pixels = np.array(shown["pixels"], float).reshape(SIDE, SIDE, 4)[..., :3]
    # The fractal's edge is finer than a texel, so some pixels there must differ.
    assert (abs(pixels - expected_picture()).max(-1) < 8).mean() > 0.9
    if request.config.getoption("--update-fixtures"):
        (EXAMPLE / "picture.png").write_bytes(base64.b64decode(shown["png"].partition(",")[2]))
