"""Run the guide's examples. As a script, also put what they print and draw into its pages.

A block of `sh` or `python` is run, and a block of `text` straight after it is what it printed.
A block of `csv` or `json` is saved under the file name that ends the sentence before it.
"""

import os
import re
import shlex
from contextlib import chdir, redirect_stdout
from functools import cache
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image, ImageDraw, ImageOps

from stationwise.cli import main as stationwise

DOCS = Path(__file__).resolve().parents[1] / "docs"
EXAMPLE = re.compile(
    r"(?P<example>(?:`(?P<file>[\w.]+)`:\n\n)?"
    r"```(?P<language>sh|python|csv|json)\n(?P<code>.*?\n)```\n)"
    r"(?P<printed>\n```text\n.*?```\n)?",
    re.DOTALL,
)
PICTURE = re.compile(r"\]\(pictures/([\w-]+\.png)\)")


def guide_pages() -> list[Path]:
    """The guide's pages in the order of the contents, since later ones use earlier results."""
    names = re.findall(r"^guide/[\w-]+$", (DOCS / "index.md").read_text("utf-8"), re.MULTILINE)
    return [DOCS / f"{name}.md" for name in names]


@cache
def run_command(folder: Path, *arguments: str) -> str:
    """What a command prints. It must succeed, and is run once in each folder."""
    with redirect_stdout(StringIO()) as printed:
        try:
            stationwise(list(arguments))
        except SystemExit as stop:
            if stop.code:
                raise RuntimeError(f"Status {stop.code} from {arguments} in {folder}") from None
    return printed.getvalue()


def run_shell(code: str) -> None:
    """Run lines of `cd` and `stationwise`."""
    for line in code.replace("\\\n", " ").splitlines():
        match shlex.split(line, comments=True):
            case ["cd", folder]:
                os.chdir(folder)
            case ["stationwise", *arguments]:
                print(run_command(Path.cwd(), *arguments), end="")
            case _:
                raise ValueError(f"The guide cannot run: {line}")


def run_examples(text: str) -> str:
    """Run a page's examples in the working folder, and give its text with what they printed."""
    names: dict[str, object] = {}

    def run(block: re.Match[str]) -> str:
        with redirect_stdout(StringIO()) as printed:
            if block["language"] == "sh":
                run_shell(block["code"])
            elif block["language"] == "python":
                exec(block["code"], names)
            else:
                Path(block["file"]).write_text(block["code"], "utf-8")
        lines = "".join(f"{line.rstrip()}\n" for line in printed.getvalue().splitlines())
        return block["example"] + (f"\n```text\n{lines}```\n" if block["printed"] else "")

    return EXAMPLE.sub(run, text)


def keep_picture(name: str) -> None:
    """Copy a picture into the guide, marked as simulated, with a palette that makes it small."""
    drawn = Image.open(name).convert("RGB")
    size = drawn.width // 70
    picture = ImageOps.expand(drawn, (0, 0, 0, 2 * size), "white")
    corner = picture.width - size, picture.height - size
    ImageDraw.Draw(picture).text(corner, "Simulated data", "grey", anchor="rm", font_size=size)
    picture.quantize(dither=Image.Dither.NONE).save(DOCS / "guide/pictures" / name, optimize=True)


def main() -> None:
    """Rewrite the guide's pages and pictures."""
    with TemporaryDirectory() as folder, chdir(folder):
        for page in guide_pages():
            text = run_examples(page.read_text("utf-8"))
            page.write_text(text, "utf-8")
            for name in PICTURE.findall(text):
                keep_picture(name)


if __name__ == "__main__":
    main()
