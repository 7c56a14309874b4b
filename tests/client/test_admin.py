from dataclasses import replace

import numpy as np
import pytest

from adapsne_client import AuthenticationError, Client, InvalidInputError, NotFoundError, __version__
from adapsne_protocol.rows import check_rows

FEATURES = np.random.default_rng(0).normal(size=(200, 32))
IDS = np.array([f"IMG_{number}.JPG" for number in range(100)])


def test_a_token_works_until_it_is_revoked(gateway, client):
    made = client.admin.create_token("camera-7")
    assert made.id in [token.id for token in client.admin.tokens()]
    with Client(gateway.url, token=made.token) as camera:
        assert camera.me().name == "camera-7"
        with pytest.raises(AuthenticationError, match="admin"):
            camera.admin.tokens()
        client.admin.revoke_token(made.id)
        with pytest.raises(AuthenticationError):
            camera.me()
    assert "camera-7" in [device.name for device in client.admin.devices()]
    client.admin.delete_device("camera-7")
    for repeat in (lambda: client.admin.delete_device("camera-7"), lambda: client.admin.revoke_token(made.id)):
        with pytest.raises(NotFoundError):
            repeat()


def test_the_status_shows_the_workers(client):
    status = client.admin.status()
    assert (status.version, bool(status.workers)) == (__version__, True)


def test_bad_names_are_refused_without_the_network(idle_url):
    with Client(idle_url, token="secret") as client:
        for call, name in ((client.admin.create_token, "a b"), (client.admin.sample_fleet, ["a b"])):
            with pytest.raises(InvalidInputError, match="device"):
                call(name)
        with pytest.raises(InvalidInputError, match="not 'keep'"):
            client.offer(FEATURES, keep=0.5)


def test_a_fleet_job_uses_exactly_the_latest_offers_and_each_device_gets_its_part(gateway, client, device):
    with Client(gateway.url, token=client.admin.create_token("other").token) as other:
        with pytest.raises(NotFoundError, match="no fleet job"):
            other.fleet_part()
        other.offer(FEATURES[100:])
        device.offer(FEATURES[:90], ids=IDS[:90])
        device.offer(FEATURES[5:100], ids=IDS[5:])
        name = device.me().name
        whole = client.admin.sample_fleet([name, "other"], count=30)
        device.sample(FEATURES[:10])
        ours, theirs = device.fleet_part(), other.fleet_part()
    assert whole.rows == 195
    assert ours.exemplar_ids == IDS[5:][ours.indices].tolist()
    parts = [f"{name}/{row_id}" for row_id in ours.exemplar_ids] + [f"other/{row}" for row in theirs.indices]
    assert sorted(parts) == sorted(whole.exemplar_ids)
    assert client.wait(client.admin.submit_fleet([name, "other"], count=30)).exemplar_ids == whole.exemplar_ids


def test_a_device_gets_its_part_of_the_fleet_job_last_asked_for_even_if_that_was_reused(client, device):
    device.offer(FEATURES)
    for count in (100, 10, 100):
        client.admin.sample_fleet([device.me().name], count=count)
        assert len(device.fleet_part().indices) == count


def test_without_an_offer_a_parts_positions_are_in_the_rows_last_sampled(client, device):
    many = np.random.default_rng(1).normal(size=(30_000, 8))
    for rows in (many, FEATURES, many):
        device.sample(rows, ids=np.arange(len(rows)), count=5)
    client.admin.sample_fleet([device.me().name], count=50)
    part = device.fleet_part()
    assert (part.rows, part.indices.tolist()) == (len(many), part.exemplar_ids)


def test_a_fleet_job_refuses_a_mix_of_encoders(gateway, client, device):
    device.offer(replace(check_rows(FEATURES), encoder="minilm"))
    assert [shard.encoder for shard in device.shards()] == ["minilm"]
    with Client(gateway.url, token=client.admin.create_token("unnamed").token) as other:
        other.offer(FEATURES)
    with pytest.raises(InvalidInputError, match=r"'minilm', but .* no named encoder"):
        client.admin.sample_fleet([device.me().name, "unnamed"])


def test_a_device_can_list_cancel_and_delete_its_jobs(device):
    done = device.submit(FEATURES, count=3, idempotency_key="monday")
    assert len(device.wait(done).indices) == 3
    assert device.cancel(done).status == device.job(done.id).status == "succeeded"
    later = device.submit(FEATURES, count=4)
    assert device.cancel(later).ended
    assert device.submit(FEATURES, count=3, idempotency_key="monday").id == done.id
    assert [job.id for job in device.jobs()] == [later.id, done.id]
    assert device.jobs("failed") == []
    device.delete(done)
    with pytest.raises(NotFoundError):
        device.wait(done)
