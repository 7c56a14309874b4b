"""The reading process: a task comes in on standard input, and its finding goes out on standard output."""

import logging
import sys
from logging.handlers import BufferingHandler

from adapsne_client.extras import MissingExtraError
from adapsne_client.reading import as_rows
from adapsne_client.reading.options import ReadOptions
from adapsne_client.reading.sources import open_table
from adapsne_client.reading.tables.rows import flattened
from adapsne_protocol.errors import InvalidInputError
from adapsne_protocol.packing import pack
from adapsne_protocol.shards import encode_packed
from adapsne_service.tables.messages import Finding, Task

NO_IMAGES = "the table holds or names images, which the gateway does not open: sample it with `adapsne sample FILE`"


def perform(task: Task) -> Finding:
    if task.shard is None:
        first = next(open_table(task.table, ReadOptions(**dict(task.options))).batches(), None)
        return Finding(columns=flattened(first).column_names) if first else Finding(refusal="the table has no rows")
    logging.getLogger("adapsne_client").addHandler(notes := BufferingHandler(sys.maxsize))
    rows = as_rows(task.table, progress=False, **task.options.model_dump())
    with task.shard.open("wb") as file:
        file.writelines(encode_packed(pack(rows)).parts)
    return Finding(notes=[record.getMessage() for record in notes.buffer])


def main() -> None:
    # A table can name any file on this host as an image. Without Pillow, the readers open none.
    sys.modules["PIL"] = None  # type: ignore[assignment]
    task = Task.model_validate_json(sys.stdin.buffer.read())
    try:
        finding = perform(task)
    except MissingExtraError:
        finding = Finding(refusal=NO_IMAGES)
    except InvalidInputError as error:
        finding = Finding(refusal=str(error).removeprefix(f"{task.table}: "))
    sys.stdout.buffer.write(finding.model_dump_json().encode())


if __name__ == "__main__":
    main()
