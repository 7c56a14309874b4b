from contextlib import suppress
from functools import partial

from adapsne_client.errors import LinkCutError, UnavailableError
from adapsne_client.pace import FIRST_WINDOW_BYTES, LEAST_WINDOW_BYTES, Pace
from adapsne_client.tasks import Task
from tests.stack import eventually

SHARD_BYTES = 4 << 20


def send(pace, wanted_bytes=SHARD_BYTES, error=None):
    with suppress(UnavailableError), pace.turn(wanted_bytes) as size_bytes:
        if error:
            raise error
    return size_bytes


def test_only_a_cut_shrinks_requests_and_they_grow_back():
    pace = Pace()
    assert [send(pace, error=UnavailableError()), send(pace, error=LinkCutError())] == [SHARD_BYTES] * 2
    shrinking = [send(pace, error=LinkCutError()) for _ in range(5)]
    assert shrinking == sorted(shrinking, reverse=True)
    assert SHARD_BYTES / 4 >= shrinking[0] > shrinking[-1] == LEAST_WINDOW_BYTES
    assert [send(pace) for _ in range(50)][-1] == SHARD_BYTES


def test_requests_share_the_link_only_once_it_has_carried_as_much():
    pace, order = Pace(), []
    with pace.turn(FIRST_WINDOW_BYTES):
        second = Task(lambda: order.append(send(pace, 1)))
        with suppress(TimeoutError):
            second.future.result(0.05)
        order.append(FIRST_WINDOW_BYTES)
    second.result()
    assert order == [FIRST_WINDOW_BYTES, 1]
    with pace.turn(FIRST_WINDOW_BYTES):
        assert send(pace, FIRST_WINDOW_BYTES) == FIRST_WINDOW_BYTES


def test_an_idle_link_takes_the_smallest_request_first():
    pace, order, waiting = Pace(), [], []
    sizes = [64 * SHARD_BYTES, 8 * SHARD_BYTES, SHARD_BYTES]

    def record(wanted_bytes):
        with pace.turn(wanted_bytes):
            order.append(wanted_bytes)

    with pace.turn(FIRST_WINDOW_BYTES):
        for size in sizes:
            waiting.append(Task(partial(record, size)))
            eventually(lambda: len(pace._waiting_bytes) == len(waiting))
    for task in waiting:
        task.result()
    assert order == sorted(sizes)
