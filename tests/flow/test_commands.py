"""`graph` and `compare`."""

import json
import re
import xml.etree.ElementTree

from support.graphs import Walker
from support.tools import ROOT, run_shaderpipe

EXAMPLE = ROOT / "examples" / "nested_return.dxil"


def test_compare_prints_each_algorithm():
    rows = {row["algorithm"]: row for row in json.loads(run_shaderpipe("compare", EXAMPLE, "--json").stdout)}
    assert list(rows) == ["ladder", "intervals", "dispatch"]
    assert (rows["ladder"]["flags"], rows["ladder"]["depth"]) == (1, 2)
    assert rows["ladder"]["instructions"] < rows["dispatch"]["instructions"]


def test_compare_times_on_a_device():
    result = run_shaderpipe("compare", EXAMPLE, "--run")
    assert result.returncode == 0, result.stderr
    assert re.search(r"device ms\nladder( +[\d.]+){6}\n", result.stdout)


def test_compare_says_why_an_algorithm_refuses():
    output = run_shaderpipe("compare", "-", stdin=Walker([[1, 2], [2], []], waves={2}).source()).stdout.decode()
    assert re.search(r"dispatch +refused: OpGroupNonUniformBallot", output)


def test_graph_nests_constructs_and_marks_added_blocks():
    before, after = run_shaderpipe("graph", EXAMPLE, "-o", "-", "--pass", "structurize").stdout.split(
        "after structurize"
    )
    assert "dashed" not in before
    assert after.count('label="loop"') == 2
    assert 'label="flag?" style="filled,dashed"' in after


def test_names_stay_text_in_svg(tmp_path):
    name = '"] <b>&amp;\\N }'
    source = Walker([[1], []]).source().replace(b'"n1"', json.dumps(name).encode())
    assert run_shaderpipe("graph", "-", "-o", tmp_path / "out.svg", stdin=source).returncode == 0
    assert name in [node.text for node in xml.etree.ElementTree.parse(tmp_path / "out.svg").iter()]


def test_graph_refuses_an_unknown_pass_and_a_missing_graphviz(tmp_path):
    result = run_shaderpipe("graph", EXAMPLE, "-o", tmp_path / "out.svg", "--pass", "structurise")
    assert result.returncode == 2 and "did you mean 'structurize'" in result.stderr
    result = run_shaderpipe("graph", EXAMPLE, "-o", tmp_path / "out.svg", env={"PATH": str(tmp_path)})
    assert result.returncode == 2 and "Install Graphviz" in result.stderr
    assert not list(tmp_path.iterdir())
