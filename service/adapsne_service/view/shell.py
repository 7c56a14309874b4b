"""The console's static files. They hold no data, so anyone may fetch them."""

from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from string import Template
from typing import get_args

from pydantic_core import to_json

from adapsne_protocol.options import Method
from adapsne_protocol.savings import Network, TrainingDevice
from adapsne_service.tables.messages import Encoding, TableKind
from adapsne_service.view.assets import STATIC, compress, compressed_plotly, content_policy

CHOICES = {
    "method": get_args(Method),
    "train_device": get_args(TrainingDevice),
    "train_model": get_args(Network),
    "encoding": get_args(Encoding),
    "table_kind": get_args(TableKind),
}


@dataclass(frozen=True)
class Shell:
    page: str
    policy: str
    files: dict[str, bytes]
    """Compressed. A path starts with a digest of them all, so a browser may keep each for good."""


@cache
def load_shell() -> Shell:
    paths = sorted([*STATIC.glob("*/*.js"), *STATIC.glob("*/*.css")])
    files = {path.relative_to(STATIC).as_posix(): compress(path.read_bytes()) for path in paths}
    files["console/choices.js"] = compress(b"export default %s;" % to_json(CHOICES))
    files["plotly.min.js"] = compressed_plotly()
    digest = sha256(b"".join(files.values())).hexdigest()[:12]
    return Shell(
        page=Template((STATIC / "console.html").read_text("utf-8")).substitute(files=f"console/{digest}"),
        policy=content_policy("'self'") + "; connect-src 'self'; frame-ancestors 'none'",
        files={f"{digest}/{name}": content for name, content in files.items()},
    )
