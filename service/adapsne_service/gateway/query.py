"""Options in a query string, for requests whose body is a shard."""

from contextlib import suppress
from typing import Any

from pydantic import ValidationError
from pydantic_core import from_json
from starlette.datastructures import QueryParams

from adapsne_protocol.errors import InvalidInputError
from adapsne_protocol.jobs import JobOptions
from adapsne_service.gateway.bodies import inline_schema
from adapsne_service.gateway.problems import invalid_input

ID_LISTS = ("include", "exclude", "seen")
REPEATABLE = (*ID_LISTS, "seen_shards")


class QueryOptions(JobOptions):
    def with_integer_ids(self) -> QueryOptions:
        """A query holds only text. Any that is no integer stays, to be refused with the other stray IDs."""
        return self.model_copy(update={role: list(map(_integer_or_text, getattr(self, role))) for role in ID_LISTS})


def option_names(query: QueryParams) -> list[str]:
    return [name for name in query if name not in ("wait", "device")]


def parse_query(query: QueryParams) -> QueryOptions:
    try:
        return QueryOptions.model_validate({name: _value(name, query.getlist(name)) for name in option_names(query)})
    except ValidationError as error:
        raise invalid_input(error) from None


def documented_parameters() -> list[dict[str, Any]]:
    return [
        {"name": name, "in": "query", "description": f"With a shard as the body. {spec['description']}", "schema": spec}
        # Swagger's form would send each default, which a JSON body does not allow.
        for name, field in inline_schema(QueryOptions)["properties"].items()
        for spec in [{key: value for key, value in field.items() if key != "default"}]
    ]


def _value(name: str, texts: list[str]) -> Any:
    if name in REPEATABLE:
        return texts
    if len(texts) > 1:
        raise InvalidInputError(f"{name} is given more than once")
    if texts[0].startswith("{"):
        with suppress(ValueError):
            return from_json(texts[0])
    return texts[0]


def _integer_or_text(text: str) -> int | str:
    try:
        return int(text)
    except ValueError:
        return text
