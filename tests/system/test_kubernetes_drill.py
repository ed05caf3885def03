"""The faults that only Kubernetes has, all at once and under load."""

import pytest

from drills.drill import audit
from drills.kubernetes import KubernetesDrill
from servers.kubernetes import Kubernetes
from servers.kubernetes_tenant import Tenant
from test_drills import SEED


@pytest.mark.parametrize("rounds, batch", [pytest.param(1, 20, marks=pytest.mark.server),
                                           pytest.param(5, 2000, marks=pytest.mark.long)])
def test_no_id_repeats_while_tokens_rotate_and_the_api_server_restarts_and_throttles(
        box, launch, rounds, batch):
    tenant = Tenant(launch(Kubernetes()))
    drill = KubernetesDrill(box, tenant, batch, SEED)
    drill.run(rounds)
    report = audit(box, drill.logs)
    tickets = [ticket for some in drill.drawers.tickets() for ticket in some]
    assert (report["count"], report["duplicates"]) == (sum(drill.ids.values()), 0)
    assert len(set(tickets)) == len(tickets)
    assert {"kill -9", "SIGSTOP", "clock step"} <= {what for what, _, _ in drill.faults}
    assert drill.reasons["lease_expired"] and any(len(logs) > 1 for logs in drill.holders.values())
    assert {tenant.status_with(token) for token in drill.revoked} == {401}
    throttled = tenant.times_throttled()
    assert throttled > 2 * rounds
    print(f"{report['count']:,} IDs, {len(tickets):,} tickets, {throttled} throttled requests")
