"""The directive `command-help`: a section for each command, made from its own `--help`."""

from collections.abc import Iterator

import typer
from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective

from stationwise.cli import app


def sections(context: typer.Context) -> Iterator[str]:
    """Markdown for the command of this context, or for each command below it."""
    command = context.command
    if not hasattr(command, "commands"):
        usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
        yield f"## {context.command_path}\n\n```text\n{usage}\n```\n\n{command.help}\n"
        for parameter in command.params:
            name, help = parameter.get_help_record(context)
            yield f"`{name}`\n: {help}\n"
        return
    for name, below in command.commands.items():
        yield from sections(typer.Context(below, parent=context, info_name=name))


class CommandHelp(SphinxDirective):
    """Lists every command with its options."""

    def run(self) -> list[nodes.Node]:
        """The sections, parsed."""
        root = typer.Context(typer.main.get_command(app), info_name="stationwise")
        return self.parse_text_to_nodes("\n".join(sections(root)), allow_section_headings=True)


def setup(sphinx: Sphinx) -> dict[str, bool]:
    """Register the directive."""
    sphinx.add_directive("command-help", CommandHelp)
    return {"parallel_read_safe": True}
