"""A test's own corner of an API server, so that many tests can share one server."""

import contextlib
import json
import uuid

from harness import wait_until

from .kubernetes import VERBS, leases_path

FLOW_CONTROL = "/apis/flowcontrol.apiserver.k8s.io/v1"


class Tenant:
    """A new Kubernetes namespace, with a service account that has `verbs` on its Leases."""

    def __init__(self, server, verbs=VERBS):
        self.server = server
        self.name = f"team-{uuid.uuid4().hex[:12]}"
        self.user = f"system:serviceaccount:{self.name}:{server.account}"
        self.path = leases_path(self.name)
        self.token_file = server.folder / f"token-{self.name}"
        self.url = server.url_for(self.name, self.token_file)
        self.at = ["--registry", self.url]
        server.add_namespace(self.name, verbs)
        self.use_token(server.token(self.name, server.account))

    def use_token(self, token):
        draft = self.token_file.with_suffix(".new")
        draft.write_text(token)
        draft.rename(self.token_file)
        self.token = token

    def revocable_token(self):
        """A new token, and a function that revokes it."""
        secrets, name = f"/api/v1/namespaces/{self.name}/secrets", uuid.uuid4().hex
        self.server.api("POST", secrets, {"metadata": {"name": name}})
        return (self.server.token(self.name, self.server.account, name),
                lambda: self.server.api("DELETE", f"{secrets}/{name}"))

    def status_with(self, token):
        """The HTTP status that a request with this token gets."""
        return self.server.request("GET", f"{self.path}?limit=1", token=token)[0]

    def kubectl(self, *arguments, **options):
        return self.server.kubectl("--namespace", self.name, *arguments, **options).stdout

    def leases(self):
        return {lease["metadata"]["name"]: lease
                for lease in self.server.api("GET", self.path)["items"]}

    def record(self, name):
        lease = self.server.api("GET", f"{self.path}/{name}")
        return json.loads(lease["metadata"]["annotations"]["oncely/record"])

    def requests(self):
        """Every request that the account has made. The server logs each before it answers."""
        return self.server.audited(self.user, "RequestReceived")

    def replies(self):
        """The verb and the HTTP status of each answered request. The log may lag a moment."""
        return [(event["verb"], event["responseStatus"]["code"])
                for event in self.server.audited(self.user, "ResponseComplete")]

    def times_throttled(self):
        return sum(status == 429 for _, status in self.replies())

    def limit_to_one_seat(self):
        """Has API Priority and Fairness refuse a request of the account while another runs."""
        server, named = self.server, {"name": self.name}
        level = server.api("POST", f"{FLOW_CONTROL}/prioritylevelconfigurations", {
            "metadata": named, "spec": {"type": "Limited", "limited": {
                "nominalConcurrencyShares": 0, "borrowingLimitPercent": 0,
                "limitResponse": {"type": "Reject"}}}})
        account = {"namespace": self.name, "name": server.account}
        server.api("POST", f"{FLOW_CONTROL}/flowschemas", {"metadata": named, "spec": {
            "matchingPrecedence": 50, "priorityLevelConfiguration": named, "rules": [{
                "subjects": [{"kind": "ServiceAccount", "serviceAccount": account}],
                "resourceRules": [{"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"],
                                   "namespaces": ["*"]}]}]}})

        def applies():
            with contextlib.closing(server.connect()) as connection:
                connection.request("GET", self.path, headers=self.authorization())
                chosen = connection.getresponse().getheader("X-Kubernetes-PF-PriorityLevel-UID")
                return chosen == level["metadata"]["uid"]
        wait_until(applies, 60, "the new priority level")

    @contextlib.contextmanager
    def throttled(self):
        """Takes the one seat with a request whose body never comes, for at most a minute."""
        with contextlib.closing(self.server.connect()) as connection:
            def seated():
                """The server asks for the body only once the request has its seat."""
                connection.close()
                connection.request("POST", self.path, headers={
                    **self.authorization(), "Content-Type": "application/json",
                    "Content-Length": "1", "Expect": "100-continue"})
                return connection.sock.recv(4096).startswith(b"HTTP/1.1 100 ")
            wait_until(seated, 60, "throttling")
            yield

    def authorization(self):
        return {"Authorization": f"Bearer {self.token}"}
