"""Packs and C headers, read by a C program."""

import subprocess

import pytest

import shaderpipe
from support.systems import IS_WINDOWS
from support.tools import FIXTURES, program

PACKED = """
[build]
output-dir = "out"
targets = ["spirv", "loud"]
[platform.pc]
[[shader]]
files = "a.toy"
matrix = { FOG = [false, true], Q = ["LOW", 'é"?'], N = [-1, 5] }
exclude = [{ FOG = true, N = 5 }]
pack = true
"""
READER = r"""
#define FOG 1
#include "out/pc/a.pack.h"
#include <stdio.h>
int main(int count, char **arguments) {
    static char pack[4096];
    size_t size = 0, total = fread(pack, 1, sizeof pack, fopen(arguments[count - 1], "rb"));
    const char *found = (const char *)pc_a_find(pack, total, 1, "LOW", -1, &size);
    printf("%s %d\n", found ? found : "none", (int)size);
    found = (const char *)pc_a_find(pack, total, 0, "\303\251\"?", 5, NULL);
    puts(found ? found : "none");
    return pc_a_find(pack, total, 1, "LOW", 5, NULL) || pc_a_find(pack, total, 0, "MID", 5, NULL)
        || pc_a_find(pack, total, 2, "LOW", 5, NULL) || pc_a_find(pack, 100, 0, "LOW", 5, NULL);
}
"""


def compiled(project, text):
    # On Windows, this keeps the bytes that the program prints as they are.
    binary = "#include <io.h>\n__attribute__((constructor)) static void start(void) { _setmode(1, 0x8000); }\n"
    project.write("main.c", text + binary * IS_WINDOWS)
    flags = ["-Wall", "-Wextra", "-Werror", "-std=c99", "-pedantic"]
    subprocess.run([program("gcc"), *flags, "main.c", "-o", "main"], cwd=project.root, check=True)
    return lambda *arguments: subprocess.check_output([project.root / "main", *arguments], cwd=project.root)


def test_a_c_program_finds_each_permutation(project):
    project.toy("a.toy", "a")
    project.manifest(PACKED)
    project.run("build", "-j1")
    assert {path.name for path in (project.root / "out/pc").iterdir()} == {"a.spv.pack", "a.loud.pack", "a.pack.h"}
    run = compiled(project, READER)
    assert run("out/pc/a.spv.pack").decode() == 'a FOG=1 Q=LOW N=-1 18\na Q=é"? N=5\n'
    assert run("out/pc/a.loud.pack").decode() == 'A FOG=1 Q=LOW N=-1 18\nA Q=é"? N=5\n'
    project.manifest(PACKED.replace("[-1, 5]", "[5, -1]"))
    project.run("build", "-j1")
    assert run("out/pc/a.spv.pack") == b"none 0\nnone\n"


def test_duplicates_are_stored_once_and_a_failure_keeps_the_earlier_pack(project):
    data = (FIXTURES / "build/search.dxil").read_bytes()
    project.write("a.dxil", data)
    project.write("shaderpipe.toml", '[[shader]]\nfiles = "a.dxil"\nmatrix.N = [1, 2, 3]\npack = true')
    project.run("build", "-j1", "-o", "out")
    pack = (project.root / "out/a.spv.pack").read_bytes()
    assert pack.count(shaderpipe.compile(data).data) == 1
    assert "3 cached, 0 failed; 0 files" in project.run("build", "-j1", "-o", "out").stdout
    project.write("a.dxil", data[:-8])
    project.run("build", "-j1", "-o", "out", status=1)
    assert (project.root / "out/a.spv.pack").read_bytes() == pack


@pytest.mark.parametrize(
    ("more", "said"),
    [
        ('output = "{name}{N}"', "a pack holds every value"),
        ('targets = "header"', "cannot be packed"),
        ('[[shader]]\nfiles = "a.toy"\nmatrix.M = [1]\npack = true', "would write this file"),
    ],
)
def test_a_pack_that_cannot_be_stops_the_build(project, more, said):
    project.toy("a.toy", "a")
    project.manifest(PACKED + more)
    assert said in project.run("build", status=2).stderr


def test_any_target_can_be_a_header(project):
    source = FIXTURES / "build/search.dxil"
    tables = [f'[platform.{name}]\nheader.target = "{name}"' for name in ("wgsl", "dxil", "spirv")]
    project.write("search.dxil", source.read_bytes())
    project.write("shaderpipe.toml", "\n".join([*tables, '[[shader]]\nfiles = "search.dxil"\ntargets = "header"']))
    project.run("build", "-j1", "-o", "out")
    includes = "".join(f'#include "out/{name}/search.h"\n' for name in ("wgsl", "dxil", "spirv"))
    body = "fputs(wgsl_search_wgsl, stdout); fwrite(dxil_search_dxil, 1, dxil_search_dxil_size, stdout);"
    body += "fwrite(spirv_search_spv, 1, sizeof spirv_search_spv, stdout);"
    run = compiled(project, f"{includes}#include <stdio.h>\nint main(void) {{ {body} return 0; }}\n")
    assert run() == b"".join(shaderpipe.compile(source, target=name).data for name in ("wgsl", "dxil", "spirv"))
