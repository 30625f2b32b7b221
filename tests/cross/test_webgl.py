"""A textured, alpha-tested pair of shaders in a browser, bound by nothing but their reflection."""

import html
import json
import re
import subprocess

from support.gl import translate
from support.tools import FIXTURES, program

RED, GREEN, YELLOW, CLEARED = [255, 0], [0, 255], [255, 255], [0, 0]


def test_webgl_2_draws_the_picture(tmp_path):
    results = [translate(name, config="webgl2") for name in ("corner", "cutout")]
    shaders = [{"text": result.data.decode(), "reflection": result.reflection} for result in results]
    page = tmp_path / "page.html"
    page.write_text((FIXTURES / "cross" / "webgl.html").read_text().replace("SHADERS", json.dumps(shaders)))
    command = [program("chromium"), "--headless", "--no-sandbox", f"--user-data-dir={tmp_path / 'profile'}"]
    command += ["--disable-background-networking", "--disable-component-update", "--no-first-run"]
    command += ["--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--dump-dom", page.as_uri()]
    dumped = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    shown = json.loads(html.unescape(re.search(r"<output>(.*)</output>", dumped, re.DOTALL)[1]))
    # Blue is SV_Position.y / 4.
    assert shown == [[*RED, 32, 255], [*GREEN, 32, 255], [*CLEARED, 0, 0], [*YELLOW, 96, 255]]
