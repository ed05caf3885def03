"""Drives one release of the Helm chart with the commands of docs/helm.md."""

import json
import re
import shlex

import yaml

from harness import ROOT, wait_until
from servers.kubernetes import leases_path, program

CHART = ROOT / "deploy/helm/oncely"
MANUAL = (ROOT / "docs/helm.md").read_text()


def documented(heading):
    """Returns the shell blocks of one section of the manual."""
    section = MANUAL.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return [block.strip() for block in re.findall(r"```sh\n(.*?)```", section, re.S)]


def helm_without_a_cluster(box, *arguments, **options):
    return box.execute(["env", "-i", f"HOME={box.folder}", "KUBECONFIG=/dev/null", program("helm"),
                        *arguments], **options)


def rendered(box, *arguments, name="oncely"):
    """Returns the chart's objects by their kind."""
    text = helm_without_a_cluster(box, "template", name, CHART, *arguments).stdout
    return {each["kind"]: each for each in yaml.safe_load_all(text)}


class Release:
    """The manual's Kubernetes namespaces `ids` and `shop` stand for the two of `kubelet`."""

    def __init__(self, box, kubelet):
        self.box, self.kubelet, self.cluster = box, kubelet, kubelet.cluster
        self.namespace, self.shop = kubelet.namespaces
        restricted = {f"pod-security.kubernetes.io/{mode}": "restricted"
                      for mode in ("enforce", "warn")}
        for name, labels in (self.namespace, restricted), (self.shop, {}):
            self.cluster.api("POST", "/api/v1/namespaces",
                             {"metadata": {"name": name, "labels": labels}})
        token_file = box.folder / "admin-token"
        token_file.write_text(self.cluster.admin_token)
        self.url = self.cluster.url_for(self.namespace, token_file)

    def localised(self, text):
        return re.sub(r"\bshop\b", self.shop, re.sub(r"\bids\b", self.namespace, text))

    def shell(self, script, image="oncely", **options):
        variables = {**self.cluster.tool_environment(), "IMAGE": image}
        result = self.box.execute(
            ["env", "-i", *(f"{name}={value}" for name, value in variables.items()),
             "bash", "-euo", "pipefail", "-c", self.localised(script)],
            cwd=ROOT, timeout=330, **options)
        assert "PodSecurity" not in result.stderr
        return result.stdout

    def helm(self, heading, *flags, wait=True, **options):
        (command,) = documented(heading)
        command = command if wait else command.removesuffix(" --wait")
        return self.shell(f"{command} {shlex.join(flags)}", **options)

    def token(self):
        return self.shell(documented("The token")[0])

    def objects(self, group, kind, query=""):
        path = f"{group}/namespaces/{self.namespace}/{kind}{query}"
        return self.cluster.api("GET", path)["items"]

    def pods(self, component):
        """Returns every pod of the service or of the Job that the kubelet has run, oldest first."""
        return [pod for pod in list(self.kubelet.pods.values())
                if pod.metadata.get("labels", {}).get("app.kubernetes.io/component") == component]

    def endpoints(self):
        """Returns the pods to which the Service would send requests."""
        (service,) = self.objects("/api/v1", "services")
        selector = ",".join(map("=".join, service["spec"]["selector"].items()))
        return [self.kubelet.pods[pod["metadata"]["uid"]]
                for pod in self.objects("/api/v1", "pods", f"?labelSelector={selector}")
                if "deletionTimestamp" not in pod["metadata"]
                and any((condition["type"], condition["status"]) == ("Ready", "True")
                        for condition in pod["status"].get("conditions", []))]

    def service_port(self, number):
        """Returns the name of the pods' port behind a port of the Service."""
        (service,) = self.objects("/api/v1", "services")
        return {port["port"]: port["targetPort"] for port in service["spec"]["ports"]}[number]

    def mint(self, pod, token):
        reply = pod.get(self.service_port(8080), "/v1/ids?count=10", token)
        assert reply.status == 200, reply.text
        return [int(each) for each in reply.json()["ids"]]

    def finished_init(self, number):
        """Waits for the end of the Job's pod with that number, counted from 1 over all Jobs."""
        wait_until(lambda: len(pods := self.pods("init")) >= number and pods[number - 1].exits, 90,
                   "the end of the Job's pod")
        return self.pods("init")[number - 1]

    def application(self, example):
        """Applies an example of deploy/helm, and returns its program."""
        *access, pod = yaml.safe_load_all(self.localised((CHART.parent / example).read_text()))
        self.shell("kubectl apply -f -", stdin=yaml.safe_dump_all(access))
        name, home = pod["metadata"]["name"], pod["metadata"]["namespace"]
        self.cluster.wait_until_allowed(f"system:serviceaccount:{home}:{name}", self.namespace,
                                        "patch")
        uid = self.cluster.api("POST", f"/api/v1/namespaces/{home}/pods", pod)["metadata"]["uid"]
        return wait_until(lambda: self.kubelet.pods.get(uid), 60, "the application's pod").worker()

    def leases(self):
        return {lease["metadata"]["labels"]["oncely/key"]: lease
                for lease in self.objects("/apis/coordination.k8s.io/v1", "leases")}

    def records(self):
        return {key: json.loads(lease["metadata"]["annotations"]["oncely/record"])
                for key, lease in self.leases().items()}

    def create_namespace(self, *flags):
        """A namespace that exists before the install spares a test the floor's wait."""
        self.box.run("registry", "init", "--registry", self.url, *flags)

    def wipe(self):
        self.cluster.api("DELETE", leases_path(self.namespace))
