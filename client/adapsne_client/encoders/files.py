"""Where a model's files are: on disk, or on the Hugging Face Hub."""

import glob
import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm

from adapsne_client.extras import needing
from adapsne_protocol.errors import InvalidInputError, printable

USUAL_GRAPHS = ("onnx/model.onnx", "model.onnx", "onnx/vision_model.onnx")
SETTINGS = (
    "tokenizer.json",
    "tokenizer_config.json",
    "1_Pooling/config.json",
    "preprocessor_config.json",
    "config.json",
)
HUB_NAME = re.compile(r"(?P<repository>\w[\w.-]*/[\w.-]+)(?<!\.onnx)(:(?P<graph>[\w./-]+\.onnx))?")
LONGEST_WAIT_S = 24 * 3600
FORMS = "an .onnx file, a folder with one, or a Hugging Face name such as 'Xenova/all-MiniLM-L6-v2'"


class _TerminalBar(tqdm):  # type: ignore[type-arg]
    """The Hub's own bar is drawn into logs too."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        options.pop("name", None)
        options.update(disable=None, leave=False)
        super().__init__(*arguments, **options)


@dataclass(frozen=True)
class ModelFiles:
    graph: Path

    def settings(self, name: str) -> dict[str, Any]:
        """Empty when the model has no such file."""
        path = self._find(name)
        try:
            return dict(json.loads(path.read_bytes())) if path else {}
        except (TypeError, ValueError) as error:
            raise InvalidInputError(printable(f"{path} is not a JSON object: {error}")) from None

    def digest(self) -> str:
        """Of the content alone, so that devices with the same model agree wherever they keep it."""
        weights = sorted(self.graph.parent.glob(f"{glob.escape(self.graph.name)}*data*"))
        total = hashlib.sha256()
        for path in [self.graph, *weights, *filter(None, map(self._find, SETTINGS))]:
            with path.open("rb") as file:
                total.update(hashlib.file_digest(file, "sha256").digest())
        return total.hexdigest()[:16]

    def _find(self, name: str) -> Path | None:
        folder = self.graph.absolute().parent
        folders = [folder, folder.parent] if folder.name == "onnx" else [folder]
        return next((place / name for place in folders if (place / name).is_file()), None)


def locate(encoder: str) -> ModelFiles:
    path = Path(encoder).expanduser()
    if path.is_file():
        return ModelFiles(path)
    if path.is_dir():
        return _in_folder(path, USUAL_GRAPHS, encoder)
    if not (name := HUB_NAME.fullmatch(encoder)):
        raise InvalidInputError(f"there is no model at {encoder!r}: an encoder is {FORMS}")
    graphs = (name["graph"],) if name["graph"] else USUAL_GRAPHS
    return _in_folder(_download(name["repository"], graphs), graphs, encoder)


def _in_folder(folder: Path, graphs: tuple[str, ...], encoder: str) -> ModelFiles:
    for graph in graphs:
        if (folder / graph).is_file():
            return ModelFiles(folder / graph)
    raise InvalidInputError(f"{encoder!r} has no {' or '.join(graphs)}: name the file, or export the model to ONNX")


def hub() -> Any:
    """The Hub's client. Its HTTP library fails at once on a timeout of weeks, which mirrors set to mean none."""
    with needing("onnx"):
        import huggingface_hub.constants
    constants = huggingface_hub.constants
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, LONGEST_WAIT_S)
    return huggingface_hub


def _download(repository: str, graphs: tuple[str, ...]) -> Path:
    """Without a link, the Hub's client answers from its own cache."""
    snapshot_download = hub().snapshot_download
    patterns = [*SETTINGS, *(f"{graph}*" for graph in graphs)]
    try:
        return Path(snapshot_download(repository, allow_patterns=patterns, tqdm_class=_TerminalBar))
    except Exception as error:  # Its errors, and those of its HTTP client, have no nearer common base.
        cause = printable(str(error).strip().partition("\n")[0])
        raise InvalidInputError(f"{repository!r} is not on disk, and Hugging Face did not give it: {cause}") from None
