"""How data becomes rows. The SDK's keywords and the command line's flags both come from here."""

import codecs
import os
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self, TypedDict

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator, model_validator

from adapsne_protocol.errors import InvalidInputError
from adapsne_protocol.options import describe_faults

PIXELS_SIDE_PX = 16

Names = Annotated[tuple[str, ...], BeforeValidator(lambda names: (names,) if isinstance(names, str) else names)]


class ReadOptions(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, coerce_numbers_to_str=True, defer_build=True
    )

    label_column: str | None = None
    """The column of class names. By default, one that is called "label"."""
    id_column: str | None = None
    """The column of IDs. By default, rows are known by their position."""
    columns: Names = ()
    """The only columns to use as features, even if they look like IDs or times. A name may hold * or ?."""
    ignore_columns: Names = ()
    """Columns not to use. A name may hold * or ?."""
    fill_missing: bool = False
    """Put its column's median in place of a missing number, which is otherwise refused."""
    header: bool | None = None
    """Whether a CSV file's first row names the columns. By default the file decides."""
    encoding: str = "utf-8"
    """A CSV file's character encoding, such as cp1252 or utf-16."""
    decimal: Literal[".", ","] | None = None
    """A CSV file's decimal mark. Once it is named, the other mark may stand between thousands."""
    window: int | None = Field(default=None, ge=4)
    """Read the data as a sensor log, and pick windows of this many readings."""
    hop: int | None = Field(default=None, ge=1)
    """Readings from the start of one window to the next. By default, windows follow without overlap."""
    image_size: int | None = Field(default=None, ge=1, le=1024)
    """The side in pixels to which images are resized. By default 16, or what the encoder expects."""
    skip_broken: bool = False
    """Name a folder's broken images and go on without them."""
    encoder: str | None = Field(default=None, min_length=1)
    """An ONNX model for images or text: a file, a folder or a Hugging Face name. For numbers, what made them."""
    cache: bool = True
    """Keep the encoder's work on disk, so that only new rows are encoded."""

    @field_validator("encoder", mode="before")
    @classmethod
    def _path_as_text(cls, encoder: Any) -> Any:
        return os.fspath(encoder) if isinstance(encoder, os.PathLike) else encoder

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str) -> str:
        try:
            "a".encode(encoding)
        except LookupError:
            raise ValueError(f"Python knows no text encoding called {encoding!r}") from None
        return codecs.lookup(encoding).name

    @model_validator(mode="after")
    def _hop_has_window(self) -> Self:
        if self.hop and not self.window:
            raise ValueError(f"hop={self.hop} is the step between windows, so pass window=N too")
        return self

    def refuse_all_but(self, *names: str, data: str) -> None:
        """An option that the data cannot honour is a mistake, so it is never passed over."""
        for name, value in self.model_dump(exclude={"encoder", "cache", *names}, exclude_defaults=True).items():
            raise InvalidInputError(f"{name}={value[0] if isinstance(value, tuple) else value!r} is not for {data}")


class ReadArguments(TypedDict, total=False):
    """The fields of `ReadOptions`, as keywords."""

    label_column: str | None
    id_column: str | None
    columns: Sequence[str]
    ignore_columns: Sequence[str]
    fill_missing: bool
    header: bool | None
    encoding: str
    decimal: Literal[".", ","] | None
    window: int | None
    hop: int | None
    image_size: int | None
    skip_broken: bool
    encoder: str | os.PathLike[str] | None
    cache: bool


def parse_read_options(arguments: Mapping[str, Any]) -> ReadOptions:
    try:
        return ReadOptions.model_validate({name: value for name, value in arguments.items() if value is not None})
    except ValidationError as error:
        raise InvalidInputError(describe_faults(error.errors())) from None
