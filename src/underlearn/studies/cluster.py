"""Running tasks on Dask Distributed."""

import logging
import pickle
import site
import sys
import sysconfig
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from underlearn.files.errors import InputError, UnderlearnError
from underlearn.market.mechanisms import UserMechanism
from underlearn.market.scenario import Scenario
from underlearn.studies.workers import Workers
from underlearn.version import __version__

try:
    import cloudpickle  # type: ignore[import-untyped]
    import distributed
except ImportError:
    raise InputError("Dask is not installed", "Run: pip install 'underlearn[dask]'", "scheduler") from None

CLUSTER_FAULTS = (distributed.KilledWorker, distributed.CancelledError, OSError, ImportError, RuntimeError)
CONNECT_SECONDS = 10
RECOUNT_SECONDS = 2
TASKS_PER_THREAD = 4


@contextmanager
def cluster(scenario: Scenario, scheduler: Any) -> Iterator[Workers]:
    """Workers behind a Dask client, which stays open, or behind a scheduler's address."""
    with ExitStack() as stack:
        client = scheduler
        if not isinstance(scheduler, distributed.Client):
            # Dask logs a traceback for a lost connection, which is reported below in one line.
            stack.enter_context(distributed.utils.silence_logging_cmgr(logging.CRITICAL))
            client = stack.enter_context(_connect(scheduler))
        for module in _users_modules():
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        # As a task's result, the scenario is sent once, and Dask makes it again if its worker is lost.
        shared = client.submit(_unpack, cloudpickle.dumps(scenario), __version__, pure=False)
        if not client.nthreads():
            logging.getLogger(__name__).warning("The scheduler has no workers yet. Waiting for one.")
        executor = client.get_executor(pure=False)
        stack.callback(executor.shutdown, wait=False)

        @lru_cache(1)
        def threads(period: int) -> int:
            return max(1, sum(client.nthreads().values()))

        try:
            yield Workers(
                lambda task: executor.submit(_perform, cloudpickle.dumps(task), shared),
                lambda: TASKS_PER_THREAD * threads(int(time.monotonic() / RECOUNT_SECONDS)),
            )
        except InputError as error:
            raise _in_users_file(error, scenario) from None
        except CLUSTER_FAULTS as error:
            cause = str(error).rstrip(".") or "its tasks were cancelled, or the connection was lost"
            remedy = "Check the scheduler and its workers. With --out, the same command resumes."
            raise UnderlearnError(f"the cluster failed: {cause}. {remedy}") from error


def _in_users_file(error: InputError, scenario: Scenario) -> InputError:
    """A rule loses the name of its file on the way to a worker."""
    for mechanism in scenario.mechanisms.values():
        if isinstance(mechanism, UserMechanism) and error.place.endswith(f"rule '{mechanism.rule}'"):
            file = mechanism.formula.bonus.__code__.co_filename
            return InputError(error.cause, error.remedy, error.place, file)
    return error


def _connect(address: Any) -> Any:
    remedy = "Give a Dask client, or the address that 'dask scheduler' prints, such as tcp://127.0.0.1:8786."
    if not isinstance(address, str) or not address.strip():
        raise InputError(f"{address!r} is not an address", remedy, "scheduler")
    try:
        return distributed.Client(address.strip(), timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach '{address}' ({error})", remedy, "scheduler") from None


def _users_modules() -> list[ModuleType]:
    """Modules that are not installed, and so unknown to workers. What a rule uses of them travels with it."""
    installed = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
    skipped = {"underlearn", *cloudpickle.list_registry_pickle_by_value()}
    return [
        module
        for name, module in list(sys.modules.items())
        if isinstance(module, ModuleType)
        and not (vars(module).get("__file__") or installed[0]).startswith(installed)
        and module.__name__ == name
        and skipped.isdisjoint([name, name.partition(".")[0]])
    ]


def _unpack(scenario: bytes, version: str) -> Any:
    if version != __version__:
        cause = f"a worker has underlearn {__version__}, and this machine has {version}"
        raise InputError(cause, "Install the same version on all.", "scheduler")
    return pickle.loads(scenario)


def _perform(task: bytes, scenario: Scenario) -> NDArray[np.float64]:
    found: NDArray[np.float64] = pickle.loads(task)(scenario, None)
    return found
