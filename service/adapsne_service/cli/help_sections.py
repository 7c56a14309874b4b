"""Help for a command that has too many options for one list."""

from collections.abc import Collection, Mapping
from typing import Any

import click


class SectionedCommand(click.Command):
    """`sections` has the names of options by heading. An option goes under the first heading that names it."""

    def __init__(self, *arguments: Any, sections: Mapping[str, Collection[str]], **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self._sections = sections

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        listed: dict[str, list[tuple[str, str]]] = {heading: [] for heading in [*self._sections, "Other options"]}
        for option in self.get_params(ctx):
            if isinstance(option, click.Option) and (record := option.get_help_record(ctx)):
                headings = (heading for heading, names in self._sections.items() if option.name in names)
                listed[next(headings, "Other options")].append(record)
        for heading, records in listed.items():
            with formatter.section(heading):
                formatter.write_dl(records)
