import hashlib
import os
import stat
from unittest.mock import Mock

import pytest
from redis import RedisError

from adapsne_protocol.errors import InvalidInputError
from adapsne_protocol.jobs import ShardList
from adapsne_worker.ledger import RefusedError
from adapsne_worker.retention import empty_trash
from tests.stack import spec_of
from tests.worker.books import Books, shard_of

SHARD = shard_of(0)


def path_of(books, shard_id):
    return books.settings.data_dir / books.shards.find("camera", [shard_id])[shard_id].blob


def test_a_shard_is_named_by_its_content_and_belongs_to_one_device(books):
    shard_id = books.keep("camera", SHARD)
    assert shard_id == hashlib.sha256(SHARD).hexdigest() == books.keep("camera", SHARD)
    path = path_of(books, shard_id)
    assert (path.read_bytes(), stat.S_IMODE(path.stat().st_mode), len(books.files())) == (SHARD, 0o600, 1)
    assert books.shards.missing("other", [shard_id] * 2) == [shard_id]


def test_a_refused_shard_leaves_no_file(books):
    with pytest.raises(InvalidInputError, match="truncated"):
        books.keep("camera", SHARD[:-1])
    assert books.files() == set()


def test_a_shard_and_every_folder_above_it_are_synced_before_it_is_recorded(books, tmp_path, monkeypatch):
    synced = set()

    def sync(descriptor):
        assert books.shards.inventory("camera") == []
        synced.add(os.fstat(descriptor).st_ino)

    monkeypatch.setattr(os, "fsync", sync)
    path = path_of(books, books.keep("camera", SHARD))
    assert {place.stat().st_ino for place in (path, *path.parents) if place.is_relative_to(tmp_path)} <= synced


def test_a_file_whose_entry_was_never_made_is_deleted_in_the_end(books, monkeypatch):
    publish = books.store.publish
    monkeypatch.setattr(books.store, "publish", lambda *given: (publish(*given), Mock(side_effect=RedisError)()))
    with pytest.raises(RedisError):
        books.keep("camera", SHARD)
    empty_trash(books.ledger, books.store)
    assert len(books.files()) == 1
    books.age("trash")
    empty_trash(books.ledger, books.store)
    assert books.files() == set()


def test_a_late_deletion_spares_a_new_upload_of_the_same_bytes(books):
    books.shards.delete("camera", books.keep("camera", SHARD))
    shard_id = books.keep("camera", SHARD)
    books.delete_files_now()
    assert (path_of(books, shard_id).read_bytes(), len(books.files())) == (SHARD, 1)


def test_sending_a_shard_again_restores_its_lost_file(books):
    path = path_of(books, books.keep("camera", SHARD))
    path.unlink()
    books.keep("camera", SHARD)
    assert path.read_bytes() == SHARD


def test_a_full_quota_refuses_only_what_is_new_and_removes_nothing(redis_url, tmp_path):
    books = Books(redis_url, tmp_path, quota_bytes="128KiB")
    first, second = (books.keep("camera", shard_of(seed)) for seed in range(2))
    with pytest.raises(RefusedError, match="quota"):
        books.keep("camera", shard_of(2))
    assert books.keep("camera", shard_of(0)) == first
    books.keep("other", shard_of(2))
    books.shards.delete("camera", first)
    third = books.keep("camera", shard_of(2))
    assert [shard.id for shard in books.shards.inventory("camera")] == [second, third]


def test_a_device_stands_for_its_offer_or_else_its_latest_job_or_else_its_uploads(books):
    shard_ids = [books.keep("camera", shard_of(seed)) for seed in range(6)]
    assert books.shards.offered("camera").shards == shard_ids
    job_id = books.submit(spec_of(books, "camera", [shard_ids[5], shard_ids[1]]))
    assert books.shards.offered("camera").shards == [shard_ids[5], shard_ids[1]]
    books.jobs.cancel("camera", job_id)
    books.shards.delete("camera", shard_ids.pop())
    assert books.shards.offered("camera").shards == shard_ids
    books.shards.offer("camera", ShardList(shards=shard_ids[3:]))
    books.submit()
    assert books.shards.offered("camera").shards == shard_ids[3:]
