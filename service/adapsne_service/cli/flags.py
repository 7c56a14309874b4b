"""Messages name options as Python does. A terminal should see the flags."""

import re

from adapsne_client.reading.options import ReadOptions
from adapsne_protocol.options import SampleOptions

_NAMES = "|".join([*SampleOptions.model_fields, *ReadOptions.model_fields, "overwrite"])
# Several names are also ordinary words, such as "keep". Those are options only where a message uses them as such.
_OPTION = re.compile(
    rf"""
    (?<!\w)(?:'[^']*'|"[^"]*")                                    # the user's own text, which stays
    | (?<![\w./\\-])(?P<name>{_NAMES})(?![\w/\\-]|\.\w)(?P<ending>=True|=False|=|(?=:\ ))?
    """,
    re.VERBOSE,
)
_LEADS_TO_OPTION = re.compile(r"(^|; |\b(pass|in|but) |\b(pass|in) (--)?\w+ or )$")


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def as_flags(message: str) -> str:
    def spell(match: re.Match[str]) -> str:
        name, ending = match["name"], match["ending"]
        if ending:
            return flag(f"no_{name}" if ending == "=False" else name) + " " * (ending == "=")
        if name and "_" in name:
            return flag(name)
        # A reader always gives an option's value, or leads a fault with its name and a colon.
        may_be_option = name in SampleOptions.model_fields or ending is not None
        return flag(name) if may_be_option and _LEADS_TO_OPTION.search(message, 0, match.start()) else match[0]

    return _OPTION.sub(spell, message)
