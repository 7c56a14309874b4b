"""What the shard reader must do with any bytes at all."""

import io
from collections.abc import Callable

import numpy as np

from adapsne_protocol.errors import InvalidInputError
from adapsne_protocol.shards import check_shard, encode_shard, join_shards, read_packed, read_shard


def check_reader(shard: bytes) -> bool:
    """Whether the bytes are a shard. The only error that the reader may raise is a refusal."""
    outline, rows = _unless_refused(check_shard, shard), _unless_refused(read_shard, shard)
    _unless_refused(read_packed, shard)
    assert (outline is None) == (rows is None), "the gateway's check and the reader disagree"
    if outline is None or rows is None:
        return False
    assert rows.features.shape == (outline.rows, outline.width)
    assert np.isfinite(rows.features).all()
    if outline.rows:
        again = join_shards([("a copy", io.BytesIO(encode_shard(rows)))])
        assert np.array_equal(again.features, rows.features)
        assert (again.ids is None and rows.ids is None) or np.array_equal(again.ids, rows.ids)  # type: ignore[arg-type]
    return True


def _unless_refused[Read](read: Callable[[io.BytesIO], Read], shard: bytes) -> Read | None:
    try:
        return read(io.BytesIO(shard))
    except InvalidInputError as refusal:
        str(refusal).encode()  # It must be fit to send.
        return None
