"""`adapsne worker`."""

import logging
import time
from contextlib import closing, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import click

from adapsne_service.cli.service_options import data_dir_option, redis_url_option

if TYPE_CHECKING:
    from adapsne_worker.settings import Settings

GATEWAY_CHECK_INTERVAL_S = 2

log = logging.getLogger(__name__)


@click.command()
@data_dir_option
@redis_url_option
@click.option(
    "--threads",
    type=click.IntRange(1),
    envvar="ADAPSNE_THREADS",
    show_envvar=True,
    help="Threads for each job. By default a host's workers split its cores.",
)
def worker(data_dir: Path, redis_url: str | None, threads: int | None) -> None:
    """Run one more worker for a gateway.

    It needs the gateway's Redis, and either its data folder or the same ADAPSNE_STORE_URL.
    """
    from adapsne_service.logs import start_logging
    from adapsne_service.stack.private_redis import private_url, redis_fault
    from adapsne_worker.settings import Settings

    start_logging("worker")
    with nullcontext(redis_url) if redis_url else private_url(data_dir) as url:
        settings = Settings.read(data_dir=data_dir, redis_url=url)
        if not settings.store_url and not data_dir.is_dir():
            raise click.ClickException(f"there is no {data_dir}: pass the folder of `adapsne serve` as --data-dir")
        if fault := redis_fault(url):
            advice = (
                "Check --redis-url or ADAPSNE_REDIS_URL" if redis_url else "Start `adapsne serve`, or pass --redis-url"
            )
            raise click.ClickException(f"cannot reach Redis. {advice}. {fault}")
        _work(settings, threads)


def _work(settings: Settings, threads: int | None) -> None:
    import adapsne
    from adapsne_worker.broker import FOR_EVER, connect
    from adapsne_worker.formats import is_served
    from adapsne_worker.ledger import Ledger
    from adapsne_worker.runner import Runner, warm_up
    from adapsne_worker.worker import Worker

    ledger = Ledger(connect(settings.redis_url.get_secret_value(), retries=FOR_EVER))
    while not is_served(ledger, settings.open_store()):
        log.info("waiting for a gateway to start on this Redis. If one runs, check the database in ADAPSNE_REDIS_URL")
        time.sleep(GATEWAY_CHECK_INTERVAL_S)
    if not adapsne.is_compiled():
        log.info("compiling the sampler, which happens once and can take a minute")
    warm_up()
    with closing(Runner(settings)) as runner:
        log.info("taking jobs")
        if not Worker(ledger, runner, settings, threads).work_until_stopped():
            raise click.ClickException("the worker gave up: see the log above")
