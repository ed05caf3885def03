"""The controllers that delete things: the garbage collector and the namespace controller."""

from harness import wait_until

from .base import Server
from .kubernetes import program


class Controllers(Server):
    def __init__(self, api_server):
        super().__init__()
        self.api_server = api_server
        self.popen_options["env"] = api_server.tool_environment()

    def command(self):
        return [program("kube-controller-manager"), f"--kubeconfig={self.api_server.kubeconfig}",
                "--controllers=garbage-collector-controller,namespace-controller",
                "--leader-elect=false", "--secure-port=0"]

    def ready(self):
        """Waits until the collector has removed an object whose owner does not exist."""
        maps = "/api/v1/namespaces/default/configmaps"
        owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "absent", "uid": "1"}
        self.api_server.api("POST", maps, {"metadata": {"name": "orphan",
                                                        "ownerReferences": [owner]}})
        return wait_until(lambda: self.api_server.request("GET", f"{maps}/orphan")[0] == 404, 120,
                          "garbage collection")
