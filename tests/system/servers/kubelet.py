"""A stand-in for the scheduler and the kubelet, beside Kubernetes' real controllers.

It runs each pod as the API server stores it, calls its probes, and reports its status. It knows
only the features that deploy/helm uses. It applies no resource limits and no seccomp profile.
"""

import base64
import contextlib
import http.client
import json
import subprocess
import threading
import time
import traceback

from harness import BIN, ROOT, Worker, wait_until

from .base import Server
from .container import POD_ADDRESS, Container, Network
from .kubernetes import program
from .oncely import Reply

RESTART_DELAY = 10


class WorkloadControllers(Server):
    """The real kube-controller-manager, which makes the pods of Deployments and Jobs."""

    def __init__(self, cluster):
        super().__init__()
        self.cluster = cluster

    def command(self):
        return [program("kube-controller-manager"), f"--kubeconfig={self.cluster.kubeconfig}",
                "--secure-port=0", "--leader-elect=false", f"--root-ca-file={self.cluster.ca}",
                f"--flex-volume-plugin-dir={self.folder}",
                "--controllers=deployment,replicaset,job,disruption,garbagecollector,"
                "root-ca-cert-publisher"]

    def ready(self):
        path = "/api/v1/namespaces/default/configmaps/kube-root-ca.crt"
        return self.cluster.request("GET", path)[0] == 200


def image_settings(image):
    """Returns the entry point and the variables of an image. The application is `worker`."""
    if image == "your-application":
        return ["worker"], {}
    assert image.partition(":")[0] == "oncely", f"there is no image {image}"
    config = json.loads((ROOT / "deploy/image.json").read_text())
    variables = dict(pair.split("=", 1) for pair in config["Env"])
    del variables["PATH"]  # A Container keeps the program in a folder of its own.
    return config["Entrypoint"], variables


class RunningPod:
    """One pod with one container. `exits` has the status of each run of it that has ended."""

    def __init__(self, kubelet, pod):
        self.kubelet, self.cluster = kubelet, kubelet.cluster
        self.metadata, self.spec = pod["metadata"], pod["spec"]
        self.name, self.namespace = self.metadata["name"], self.metadata["namespace"]
        self.objects = f"/api/v1/namespaces/{self.namespace}"
        self.path = f"{self.objects}/pods/{self.name}"
        (self.wanted,) = self.spec["containers"]
        self.folder = kubelet.folder / self.metadata["uid"]
        self.folder.mkdir()
        self.log = self.folder / "log"
        self.log.touch()
        self.process, self.exits, self.killed_by = None, [], []
        self.deleted, self.abandoned = threading.Event(), threading.Event()

    def secret(self, name):
        data = self.cluster.api("GET", f"{self.objects}/secrets/{name}")["data"]
        return {key: base64.b64decode(value) for key, value in data.items()}

    def variables(self):
        found = {"KUBERNETES_SERVICE_HOST": "127.0.0.1",
                 "KUBERNETES_SERVICE_PORT": self.cluster.port, "HOSTNAME": self.name}
        for variable in self.wanted.get("env", []):
            if "valueFrom" in variable:
                source = variable["valueFrom"]["secretKeyRef"]
                found[variable["name"]] = self.secret(source["name"])[source["key"]].decode()
            else:
                found[variable["name"]] = variable["value"]
        return found

    def account_token(self, seconds):
        pod = {"apiVersion": "v1", "kind": "Pod", "name": self.name, "uid": self.metadata["uid"]}
        path = f"{self.objects}/serviceaccounts/{self.spec['serviceAccountName']}/token"
        request = {"spec": {"expirationSeconds": seconds, "boundObjectRef": pod}}
        return self.cluster.api("POST", path, request)["status"]["token"]

    def projection(self, kind, source):
        """Returns the files of one source of a volume, as {path: bytes}."""
        if kind == "serviceAccountToken":
            return {source["path"]: self.account_token(source["expirationSeconds"]).encode()}
        if kind == "downwardAPI":
            fields = {"metadata.namespace": self.namespace}
            return {item["path"]: fields[item["fieldRef"]["fieldPath"]].encode()
                    for item in source["items"]}
        if kind == "configMap":
            path = f"{self.objects}/configmaps/{source['name']}"
            wait_until(lambda: self.cluster.request("GET", path)[0] == 200, 60, path)
            data = self.cluster.api("GET", path)["data"]
            return {item["path"]: data[item["key"]].encode() for item in source["items"]}
        data = self.secret(source["secretName"])
        return {item["path"]: data[item["key"]] for item in source["items"]}

    def files(self):
        found = {}
        for mount in self.wanted.get("volumeMounts", []):
            (volume,) = [each for each in self.spec["volumes"] if each["name"] == mount["name"]]
            settings = volume.get("projected") or volume["secret"]
            for source in settings.get("sources", [{"secret": settings}]):
                for name, content in self.projection(*next(iter(source.items()))).items():
                    found[f"{mount['mountPath']}/{name}"] = content, settings["defaultMode"]
        return found

    def port(self, name):
        return {port["name"]: port["containerPort"] for port in self.wanted["ports"]}[name]

    def get(self, port, path, token=None, timeout=30, address=POD_ADDRESS):
        with contextlib.closing(http.client.HTTPConnection(address, self.port(port))) as connection:
            connection.sock = self.network.connect(self.port(port), timeout, address)
            connection.request("GET", path, None, {"Authorization": f"Bearer {token}"} if token
                               else {})
            return Reply(connection.getresponse())

    def execute(self, command):
        """Does what `kubectl exec` does."""
        with self.container.start(command, self.environment, stdin=subprocess.DEVNULL, text=True,
                                  stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            out, err = process.communicate()
        return subprocess.CompletedProcess(command, process.returncode, out, err)

    def worker(self):
        """Returns the application of this pod, once it has opened its generator."""
        worker = Worker(wait_until(lambda: self.process, 60, f"the start of {self.name}"), self.log)
        assert "node" in (opened := worker.reply()), opened
        return worker

    def report(self, phase, ready=False):
        condition = {"type": "Ready", "status": str(ready),
                     "lastTransitionTime": time.strftime("%FT%TZ", time.gmtime())}
        status = {"phase": phase, "conditions": [condition]}
        code, text = self.cluster.request("PATCH", f"{self.path}/status", {"status": status})
        assert code in (200, 404), text

    def passes(self, probe):
        action = probe["httpGet"]
        assert action["scheme"] == "HTTP"
        try:
            reply = self.get(action["port"], action["path"], timeout=probe["timeoutSeconds"])
            return 200 <= reply.status < 400
        except (OSError, http.client.HTTPException):
            return False

    def probe_until_the_end(self):
        """Returns when the process has ended, the pod is deleted, or a probe demands a restart."""
        probes = {kind: self.wanted[kind] for kind in ("startupProbe", "livenessProbe",
                                                       "readinessProbe") if kind in self.wanted}
        due, failures = dict.fromkeys(probes, 0), dict.fromkeys(probes, 0)
        ready = "readinessProbe" not in probes
        self.report("Running", ready)
        while self.process.poll() is None and not self.deleted.wait(0.05):
            for kind in ["startupProbe"] if "startupProbe" in probes else list(probes):
                if time.monotonic() < due[kind]:
                    continue
                due[kind] = time.monotonic() + probes[kind]["periodSeconds"]
                failures[kind] = 0 if self.passes(probes[kind]) else failures[kind] + 1
                failed = failures[kind] >= probes[kind]["failureThreshold"]
                if kind == "readinessProbe":
                    was_ready, ready = ready, not failures[kind] or (ready and not failed)
                    if ready != was_ready:
                        self.report("Running", ready)
                elif failed:
                    return self.killed_by.append(kind)
                elif kind == "startupProbe" and not failures[kind]:
                    del probes[kind]

    def stop(self):
        if self.process.poll() is not None:
            return
        pause = self.wanted["lifecycle"]["preStop"]["sleep"]["seconds"] if (
            "lifecycle" in self.wanted) else 0
        self.abandoned.wait(pause)
        self.process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(self.spec["terminationGracePeriodSeconds"] - pause)

    def run_container(self, command):
        with self.log.open("ab") as log, self.container.start(
                command, self.environment, stdin=subprocess.PIPE, stderr=log, bufsize=0,
                stdout=subprocess.PIPE if command == ["worker"] else log) as self.process:
            try:
                self.probe_until_the_end()
                self.stop()
            finally:
                self.process.kill()
        self.exits.append(self.process.returncode)

    def run(self):
        self.cluster.api("POST", f"{self.path}/binding",
                         {"metadata": {"name": self.name}, "target": {"name": "stand-in"}})
        entry, variables = image_settings(self.wanted["image"])
        self.environment = {**variables, **self.variables()}
        security = {**self.spec["securityContext"], **self.wanted.get("securityContext", {})}
        self.network = Network(self.kubelet.ports)
        with contextlib.closing(self.network):
            self.container = Container(
                self.network, self.folder / "root", BIN / entry[0], self.files(), self.name,
                security.get("runAsUser", 0), security.get("readOnlyRootFilesystem"))
            while not self.deleted.is_set():
                self.run_container(self.wanted.get("command", entry) + self.wanted.get("args", []))
                if self.spec["restartPolicy"] == "Never":
                    break
                self.report("Running")
                self.deleted.wait(RESTART_DELAY)
        self.report("Succeeded" if self.exits[-1:] == [0] else "Failed")

    def live(self):
        try:
            self.run()
        except Exception:
            # The pod stays unready, as when an uninstall takes away an object that it needs.
            with self.log.open("a") as log:
                traceback.print_exc(file=log)
        self.deleted.wait()
        self.cluster.request("DELETE", f"{self.path}?gracePeriodSeconds=0")


class Kubelet:
    """Runs the pods of the given Kubernetes namespaces. They can reach only `ports`."""

    def __init__(self, cluster, folder, namespaces):
        self.cluster, self.folder, self.namespaces = cluster, folder, namespaces
        self.ports = [cluster.port]
        self.pods, self.threads = {}, []
        self.closing = threading.Event()
        self.watcher = threading.Thread(target=self.watch)

    def watch(self):
        while not self.closing.wait(0.15):
            stored = {pod["metadata"]["uid"]: pod
                      for pod in self.cluster.api("GET", "/api/v1/pods")["items"]
                      if pod["metadata"]["namespace"] in self.namespaces}
            for uid in stored.keys() - self.pods.keys():
                self.pods[uid] = RunningPod(self, stored[uid])
                self.threads.append(threading.Thread(target=self.pods[uid].live))
                self.threads[-1].start()
            for uid, pod in self.pods.items():
                if uid not in stored or "deletionTimestamp" in stored[uid]["metadata"]:
                    pod.deleted.set()

    def __enter__(self):
        self.watcher.start()
        return self

    def __exit__(self, *exception):
        self.closing.set()
        self.watcher.join()
        for pod in self.pods.values():
            pod.abandoned.set()
            pod.deleted.set()
        for thread in self.threads:
            thread.join()
        for pod in self.pods.values():
            print(f"The log of {pod.name}, with the exits {pod.exits}:\n{pod.log.read_text()}")
