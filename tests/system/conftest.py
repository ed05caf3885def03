import contextlib
import uuid

import pytest

from harness import Sandbox
from javascript import javascript  # noqa: F401 (a fixture)
from release import dist  # noqa: F401 (a fixture)
from sanitizers import pytest_configure, pytest_runtest_teardown  # noqa: F401 (hooks)
from servers import NETWORK_BACKENDS
from servers.kubernetes_tenant import Tenant

NETWORK = [pytest.param(name, marks=pytest.mark.server) for name in NETWORK_BACKENDS]


@pytest.fixture
def box(tmp_path, launch):
    """Asks for `launch` so that the servers are still up while the sandbox's processes end."""
    with contextlib.closing(Sandbox(tmp_path)) as sandbox:
        yield sandbox


@pytest.fixture
def launch():
    """Starts a server for this test alone: launch(Etcd(...)). It is stopped afterwards."""
    with contextlib.ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture(scope="session")
def shared_server():
    """Returns a server that many tests share, so none may harm it: shared_server("etcd")."""
    running = {}
    with contextlib.ExitStack() as stack:
        def get(name):
            if name not in running:
                running[name] = stack.enter_context(NETWORK_BACKENDS[name]())
            return running[name]
        yield get


@pytest.fixture
def tenant(shared_server):
    """A new Kubernetes namespace on the shared API server, with a service account."""
    return Tenant(shared_server("kubernetes"))


@pytest.fixture(params=["sqlite", *NETWORK])
def registry(request, box, shared_server):
    """Runs the test once for each kind of registry, given as a URL, in a new namespace."""
    box.env["ONCELY_NAMESPACE"] = f"test-{uuid.uuid4().hex}"
    if request.param == "sqlite":
        return f"sqlite:{box.folder}/ids.db"
    return shared_server(request.param).url


@pytest.fixture(params=NETWORK)
def server(request, launch):
    """Runs the test once for each kind of network registry, on a server that it may harm."""
    return launch(NETWORK_BACKENDS[request.param]())
