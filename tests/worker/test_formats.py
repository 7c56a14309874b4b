import pytest

from adapsne_worker.formats import STAMP_FILE, check_stamps, is_served, stamp_both
from adapsne_worker.settings import StartError
from adapsne_worker.store import FolderStore
from tests.worker.books import shard_of


def test_data_of_a_later_format_is_not_guessed_at(books):
    books.store.write(STAMP_FILE, b'{"format": 2, "id": "x"}')
    with pytest.raises(StartError, match="format 2"):
        check_stamps(books.ledger, books.store)


def test_a_redis_is_never_used_with_another_store(books, tmp_path):
    with pytest.raises(StartError, match="another data folder"):
        stamp_both(books.ledger, FolderStore(tmp_path / "not mounted"))


def test_a_worker_takes_no_redis_that_the_gateway_does_not_use(books):
    assert is_served(books.ledger, books.store)
    books.redis.flushdb()
    assert not is_served(books.ledger, books.store)


def test_an_emptied_redis_is_noted_and_costs_no_file(books, caplog):
    books.keep("camera", shard_of(0))
    books.redis.flushdb()
    stamp_both(books.ledger, books.store)
    books.delete_files_now()
    assert "Redis is empty" in caplog.text
    assert len(books.files()) == 1
