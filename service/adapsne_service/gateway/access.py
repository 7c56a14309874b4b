"""Who is calling, and for which device."""

import secrets
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import Annotated

from anyio import to_thread
from fastapi import Depends, HTTPException, Query
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import SecretStr

from adapsne_protocol.jobs import ADMIN_DEVICE, DeviceName
from adapsne_service.gateway.context import Gateway, ThisGateway

CHALLENGE = {"WWW-Authenticate": "Bearer"}


@dataclass(frozen=True)
class Identity:
    device: str
    """Whose shards the request uses, and who owns the job that it makes."""
    sees_every_job: bool
    token: str = field(repr=False)

    @property
    def viewer(self) -> str | None:
        """As `Jobs` takes it."""
        return None if self.sees_every_job else self.device


async def owner_of(gateway: Gateway, token: str) -> str:
    if _matches(token, gateway.settings.admin_token):
        return ADMIN_DEVICE
    if device := await to_thread.run_sync(gateway.devices.owner_of, token):
        return device
    if _matches(token, gateway.settings.metrics_token):
        raise HTTPException(403, "this is the metrics token, which can read only /metrics")
    raise HTTPException(401, "this gateway does not know that token, or it was revoked", CHALLENGE)


def _matches(token: str, secret: SecretStr | None) -> bool:
    return secret is not None and secrets.compare_digest(token.encode(), secret.get_secret_value().encode())


async def _token(
    credentials: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
) -> str:
    if credentials is None:
        raise HTTPException(401, "send a token in the header 'Authorization: Bearer TOKEN'", CHALLENGE)
    return credentials.credentials


Token = Annotated[str, Depends(_token)]


async def _owner(gateway: ThisGateway, token: Token) -> AsyncIterator[str]:
    owner = await owner_of(gateway, token)
    with gateway.throttle.admitting(owner):
        yield owner


Owner = Annotated[str, Depends(_owner)]


async def _caller(
    gateway: ThisGateway,
    owner: Owner,
    token: Token,
    device: Annotated[DeviceName | None, Query(description="For the admin: act as this device.")] = None,
) -> Identity:
    if device not in (None, owner):
        await require_admin(owner)
        await to_thread.run_sync(gateway.devices.describe, [device])
    return Identity(device or owner, owner == ADMIN_DEVICE and device is None, token)


Caller = Annotated[Identity, Depends(_caller)]


async def require_admin(owner: Owner) -> None:
    if owner != ADMIN_DEVICE:
        raise HTTPException(403, "this needs the admin token, and not a device's")


async def require_scraper(gateway: ThisGateway, token: Token) -> None:
    if not _matches(token, gateway.settings.metrics_token):
        await require_admin(await owner_of(gateway, token))
