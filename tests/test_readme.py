"""The README's first screen, run as it is written."""

import re
import shlex
from pathlib import Path

import pytest

from gograph.cli.main import main

ROOT = Path(__file__).parent.parent


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)


def test_its_commands_and_python_work(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("examples").symlink_to(ROOT / "examples")
    install, *commands = blocks("sh")
    assert install.startswith("pip install")
    for line in "".join(commands).splitlines():
        program, *arguments = shlex.split(line)
        assert program == "gograph"
        main(arguments)
    # Q9NY65 is tubulin alpha-8.
    assert re.search(r"^Q9NY65\t.*microtubule", Path("terms.tsv").read_text(), re.MULTILINE)
    assert "Q9NY65" in Path("report.html").read_text()
    assert "P06213" in capsys.readouterr().out

    (python,) = blocks("python")
    exec(python, {})
    assert 0.1 < float(capsys.readouterr().out.splitlines()[-1]) < 0.6


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
