import runpy
from pathlib import Path

EXAMPLE = Path(__file__).parents[3] / "examples" / "xor_link.py"


def test_the_xor_example(tmp_path, capsys):
    runpy.run_path(str(EXAMPLE))["main"](tmp_path / "xor.png")
    assert capsys.readouterr().out.splitlines()[:4] == [
        "causal, x1: 1/4 with the link, 1/4 without it",
        "causal, x2: strength/2 + 1/4 with the link, 1/4 without it",
        "asymmetric causal, x1: 0 with the link, 1/4 without it",
        "asymmetric causal, x2: strength/2 + 1/2 with the link, 1/4 without it",
    ]
    assert (tmp_path / "xor.png").read_bytes().startswith(b"\x89PNG")
