"""What only the admin's token may do."""

from __future__ import annotations  # or `inspect.signature` fails on what only the type checker imports

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Unpack

from adapsne_client.checks import check_message, path_segment
from adapsne_client.jobs import Jobs, Submission
from adapsne_client.progress import Listener, tracking
from adapsne_protocol.devices import (
    DeviceList,
    DeviceRecord,
    GatewayState,
    NewToken,
    TokenList,
    TokenRecord,
    TokenRequest,
)
from adapsne_protocol.jobs import Job, SampleRequest
from adapsne_protocol.options import OptionArguments, parse_options
from adapsne_protocol.results import SampleResult

if TYPE_CHECKING:
    from adapsne_client.connection import Connection


class Admin:
    def __init__(self, connection: Connection, jobs: Jobs) -> None:
        self._connection = connection
        self._jobs = jobs

    def create_token(self, device: str) -> NewToken:
        """A new name makes a new device. The reply's `token` is shown this once."""
        return self._connection.call(NewToken, "POST", "/tokens", check_message(TokenRequest, device=device))

    def tokens(self) -> list[TokenRecord]:
        return self._connection.call(TokenList, "GET", "/tokens").tokens

    def revoke_token(self, token_id: str) -> None:
        self._connection.delete(f"/tokens/{path_segment(token_id)}")

    def devices(self) -> list[DeviceRecord]:
        return self._connection.call(DeviceList, "GET", "/devices").devices

    def delete_device(self, name: str) -> None:
        """Its tokens, shards and jobs go with it."""
        self._connection.delete(f"/devices/{path_segment(name)}")

    def status(self) -> GatewayState:
        return self._connection.call(GatewayState, "GET", "/status")

    def sample_fleet(
        self, devices: Iterable[str], *, progress: Listener | bool | None = None, **options: Unpack[OptionArguments]
    ) -> SampleResult:
        """Pick from the rows that these devices offered, as one set. A row's ID is "DEVICE/ID"."""
        with self._jobs.attended() as submission, tracking(progress) as tracker:
            return self._jobs.follow(self._jobs.submit(submission, _fleet_request(devices, dict(options))), tracker)

    def submit_fleet(self, devices: Iterable[str], **options: Unpack[OptionArguments]) -> Job:
        """Start `sample_fleet` and return at once."""
        return self._jobs.submit(Submission(), _fleet_request(devices, dict(options)))


def _fleet_request(devices: Iterable[str], options: dict[str, Any]) -> SampleRequest:
    names = [devices] if isinstance(devices, str) else list(devices)
    return check_message(SampleRequest, **dict(parse_options(options)), devices=names)
