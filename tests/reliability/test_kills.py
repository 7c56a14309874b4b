"""A small run of `benchmarks.fleet`, and then harm done by hand, which its checks must find."""

import random
from dataclasses import replace

import numpy as np
import pytest

from adapsne_worker.ledger import key
from adapsne_worker.outputs import RESULT, pack_result
from benchmarks.fleet.audit import check_clearing, check_orders, check_totals
from benchmarks.fleet.box import ALL_PARTS, TARGETS, Box
from benchmarks.fleet.chaos import Kill, draw_kills, run_waves, slow_restarts
from benchmarks.fleet.devices import Receipt, enrolled
from benchmarks.fleet.workload import SMALL, make_orders


def kinds(faults):
    return sorted(fault.partition(":")[0] for fault in faults)


def test_nothing_is_lost_to_kills_and_the_checks_find_what_is(tmp_path):
    kills = [Kill(target, timed=False) for target in ("runner", ALL_PARTS, "Redis", "gateway")]
    *orders, unplanned = make_orders(61, SMALL, np.random.default_rng(0))
    with Box(tmp_path, workers=1) as box, enrolled(box, 10) as fleet, box.parts() as parts:
        receipts = run_waves(fleet, orders, kills, random.Random(0))
        assert sum(device.setbacks.total() for device in fleet.devices) > 0
        fleet.admin.ask("GET", "/readyz")
        assert [*check_totals(fleet, parts, receipts), *check_orders(parts, receipts)] == []

        for harm, kind in HARMS:
            receipt = next(receipt for receipt in receipts if receipt.shard_ids)
            receipts.remove(receipt)
            harm(parts, receipt)
            assert kinds(check_orders(parts, [receipt])) == [kind], harm.__name__
        assert kinds(check_orders(parts, [replace(receipts[0], fault="stuck: for ever")])) == ["stuck"]
        fleet.devices[0].follow(fleet.devices[0].submit(Receipt(fleet.devices[0], unplanned), 0))
        assert {"duplicated", "unbalanced"} <= set(kinds(check_totals(fleet, parts, receipts)))

        # These three must be all that is found, so the kills themselves left nothing.
        parts.store.write("shards/stray", b"")
        parts.ledger.redis.hset(key("pins", "nobody"), "stray", 1)
        parts.ledger.redis.hincrby(key("device", fleet.devices[1].name), "stored_bytes", 1)
        assert kinds(check_clearing(fleet, parts)) == ["left over", "left over", "unbalanced"]


def first_blob(parts, receipt):
    return parts.shards.find(receipt.device.name, receipt.shard_ids)[receipt.shard_ids[0]].blob


def lose_shard(parts, receipt):
    parts.store.delete(first_blob(parts, receipt))


def change_shard(parts, receipt):
    parts.store.write(first_blob(parts, receipt), b"other bytes")


def lose_job(parts, receipt):
    parts.jobs.delete(None, receipt.job["id"])


def change_result(parts, receipt):
    """What the device saw changes too, so that only the comparison with the sampler can tell."""
    receipt.job["result"] = {"exemplar_ids": [0]}
    parts.store.write(parts.jobs.get(None, receipt.job["id"]).outputs + RESULT, pack_result('{"exemplar_ids": [0]}'))


def forget_key(parts, receipt):
    parts.ledger.redis.delete(key("recall", receipt.device.name))


HARMS = (
    (lose_shard, "lost"),
    (change_shard, "wrong"),
    (lose_job, "lost"),
    (change_result, "wrong"),
    (forget_key, "duplicated"),
)


@pytest.mark.parametrize(("restarts_s", "found"), [([], []), ([14.9], []), ([1, 15.1], ["slow"])])
def test_a_late_restart_is_a_fault(restarts_s, found):
    assert kinds(slow_restarts([Kill("worker", timed=True, restarts_s=restarts_s)])) == found


def test_every_target_is_killed_both_timed_and_not():
    kills = draw_kills(2 * len(TARGETS), random.Random(0))
    assert len({(kill.target, kill.timed) for kill in kills}) == len(kills)
