"""Running tasks on Dask Distributed."""

import asyncio
import logging
import pickle
import socket
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit
from weakref import WeakSet

import numpy as np
from numpy.typing import NDArray

from underlearn.base.arguments import check_type
from underlearn.base.errors import InputError, UnderlearnError
from underlearn.market.rules.mechanisms import UserMechanism
from underlearn.market.scenario import Scenario
from underlearn.studies.execution.checkpoints import SOURCE
from underlearn.studies.execution.own_modules import own_modules
from underlearn.studies.execution.workers import Task, Workers

try:
    import cloudpickle  # type: ignore[import-untyped]
    import distributed
except ImportError:
    raise InputError("Dask is not installed", "Run: pip install 'underlearn[dask]'", "scheduler") from None

CLUSTER_FAULTS = (distributed.KilledWorker, OSError, ImportError, RuntimeError)
CONNECT_SECONDS = 10
RECOUNT_SECONDS = 2
TASKS_PER_THREAD = 4
WHAT_TO_GIVE = (
    "Give a Dask client, or the address that 'dask scheduler' prints, such as tcp://127.0.0.1:8786."
)


@contextmanager
def cluster(scenario: Any, scheduler: Any) -> Iterator[Workers]:
    """Workers behind a Dask client, which stays open, or behind a scheduler's address."""
    with ExitStack() as stack:
        client = scheduler
        if not isinstance(scheduler, distributed.Client):
            # Dask logs a traceback for a lost connection, which is reported below in one line.
            stack.enter_context(distributed.utils.silence_logging_cmgr(logging.CRITICAL))
            client = stack.enter_context(_connect(scheduler))
        elif client.status != "running" or client.asynchronous:
            raise InputError("this client is closed, or asynchronous", WHAT_TO_GIVE, "scheduler")
        for module in own_modules(cloudpickle.list_registry_pickle_by_value()):
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            with _workers(client, scenario) as workers:
                yield workers
        except InputError as error:
            raise (_in_users_file(error, scenario) if isinstance(scenario, Scenario) else error) from None
        except (distributed.CancelledError, asyncio.CancelledError) as error:
            raise _failure("its tasks were cancelled, or the connection was lost") from error
        except Exception as error:
            # What a closed client raises depends on Dask's version.
            if not isinstance(error, CLUSTER_FAULTS) and client.status == "running":
                raise
            raise _failure(str(error).rstrip(".") or type(error).__name__) from error


def _failure(cause: str) -> UnderlearnError:
    remedy = "Check the scheduler and its workers. With --out, the same command resumes."
    return UnderlearnError(f"the cluster failed: {cause}. {remedy}")


@contextmanager
def _workers(client: Any, scenario: Scenario) -> Iterator[Workers]:
    # As a task's result, the scenario is sent once, and Dask makes it again if its worker is lost.
    shared = client.submit(_unpack, cloudpickle.dumps(scenario), SOURCE, pure=False)
    if not client.nthreads():
        logging.getLogger(__name__).warning("The scheduler has no workers yet. Waiting for one.")
    unfinished: WeakSet[Any] = WeakSet()

    async def fetch(future: Any) -> Any:
        return await client.gather(future, asynchronous=True)

    def submit(task: Task) -> Future[NDArray[np.float64]]:
        # Not `client.get_executor()`: its futures never finish if fetching a result fails.
        unfinished.add(future := client.submit(_perform, cloudpickle.dumps(task), shared, SOURCE, pure=False))
        return asyncio.run_coroutine_threadsafe(fetch(future), client.loop.asyncio_loop)

    @lru_cache(1)
    def threads(period: int) -> int:
        return max(1, sum(client.nthreads().values()))

    try:
        yield Workers(submit, lambda: TASKS_PER_THREAD * threads(int(time.monotonic() / RECOUNT_SECONDS)))
    finally:
        if client.status == "running":
            client.cancel([shared, *unfinished])


def _in_users_file(error: InputError, scenario: Scenario) -> InputError:
    """A rule loses the name of its file on the way to a worker."""
    for mechanism in scenario.mechanisms.values():
        if isinstance(mechanism, UserMechanism) and error.place.endswith(f"rule '{mechanism.rule}'"):
            file = mechanism.formula.bonus.__code__.co_filename
            return InputError(error.cause, error.remedy, error.place, file)
    return error


def _connect(address: Any) -> Any:
    check_type(address, str, "a Dask client, or a scheduler's address", "scheduler")
    address = address.strip()
    place = _host_and_port(address)
    # Dask finds this out too late, and leaves a half-open client behind.
    if address.startswith(("tls:", "wss:")) and not distributed.Security().tls_ca_file:
        remedy = "Name your certificates under distributed.comm.tls in Dask's configuration, or use tcp://."
        raise InputError("TLS is not set up", remedy, "scheduler")
    try:
        # Dask would retry a closed port until its timeout, and then report only the timeout.
        socket.create_connection(place, CONNECT_SECONDS).close()
        return distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, ImportError) as error:
        cause = f"cannot reach '{address}' ({getattr(error, 'strerror', None) or error})"
        raise InputError(cause, WHAT_TO_GIVE, "scheduler") from None


def _host_and_port(address: str) -> tuple[str, int]:
    with suppress(ValueError):
        parts = urlsplit(address if "://" in address else f"tcp://{address}")
        if parts.scheme in ("tcp", "tls", "ws", "wss") and parts.hostname and parts.port:
            return parts.hostname, parts.port
    raise InputError(f"'{address}' is not a scheduler's address", WHAT_TO_GIVE, "scheduler")


def _check_source(source: str) -> None:
    """Each task checks, since workers may differ from one another, and may join at any time."""
    if source != SOURCE:
        cause = "a worker's underlearn has different code from this machine's"
        raise InputError(cause, "Install the same copy on all, and restart the workers.", "scheduler")


def _unpack(scenario: bytes, source: str) -> Any:
    _check_source(source)
    return pickle.loads(scenario)


def _perform(task: bytes, scenario: Scenario, source: str) -> NDArray[np.float64]:
    _check_source(source)
    found: NDArray[np.float64] = pickle.loads(task)(scenario, None)
    return found
