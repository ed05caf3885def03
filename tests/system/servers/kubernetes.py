"""A real kube-apiserver with RBAC, over an etcd of its own. It has no kubelet or controllers."""

import http.client
import json
import os
import secrets
import ssl
import subprocess
import urllib.parse

from harness import faketime_library, wait_until

from .base import Server
from .conda import conda_program
from .etcd import Etcd
from .pod import Pod

VERBS = ("get", "list", "create", "patch")
RBAC = "/apis/rbac.authorization.k8s.io/v1"
AUDIT_POLICY = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [
    {"level": "Metadata", "userGroups": ["system:serviceaccounts"]}]}


def program(name):
    return conda_program("kubernetes-1.34", name)


def leases_path(namespace):
    return f"/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases"


class Kubernetes(Server):
    """`url` is for the service account `account` in `namespace`, which has the minimal Role."""

    namespace = "ids"
    account = "oncely"

    def __init__(self, *flags):
        self.program = program("kube-apiserver")
        super().__init__()
        self.flags = list(flags)
        self.etcd = Etcd()
        self.endpoint = f"127.0.0.1:{self.port}"
        self.ca, self.certificate, self.key, self.kubeconfig, self.token_file = (
            self.folder / name for name in ("ca.pem", "tls.pem", "tls.key", "kubeconfig", "token"))
        self.url = self.url_for(self.namespace, self.token_file)
        self.admin_token = secrets.token_hex(16)
        # Collecting garbage less often shortens the start.
        self.popen_options["env"] = {**os.environ, "GOGC": "400"}
        self.write_keys()
        self.write_admin_files()
        self.tls = ssl.create_default_context(cafile=self.ca)

    def write_keys(self):
        """The certificates run from yesterday for a century, since tests shift clients' clocks."""
        def issue(certificate, key, subject, *options):
            subprocess.run(
                ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                 "-nodes", "-days", "36500", "-subj", subject, "-out", certificate, "-keyout", key,
                 *options], env={**os.environ, "LD_PRELOAD": faketime_library(), "FAKETIME": "-1d"},
                cwd=self.folder, check=True, capture_output=True)
        issue(self.ca, "ca.key", "/CN=cluster authority")
        issue(self.certificate, self.key, "/CN=kube-apiserver", "-CA", self.ca, "-CAkey", "ca.key",
              "-addext", "basicConstraints=CA:FALSE",
              "-addext", "subjectAltName=IP:127.0.0.1,IP:::1")
        self.set_up("openssl", "ecparam", "-name", "P-256", "-genkey", "-noout",
                    "-out", "signing.key")

    def write_admin_files(self):
        (self.folder / "users.csv").write_text(f"{self.admin_token},admin,1,system:masters\n")
        (self.folder / "audit-policy.json").write_text(json.dumps(AUDIT_POLICY))
        cluster = {"server": f"https://{self.endpoint}", "certificate-authority": str(self.ca)}
        self.kubeconfig.touch(0o600)
        self.kubeconfig.write_text(json.dumps({
            "apiVersion": "v1", "kind": "Config", "current-context": "admin",
            "clusters": [{"name": "own", "cluster": cluster}],
            "users": [{"name": "admin", "user": {"token": self.admin_token}}],
            "contexts": [{"name": "admin", "context": {"cluster": "own", "user": "admin"}}]}))

    def command(self):
        return [self.program, f"--etcd-servers={self.etcd.client_url}",
                "--bind-address=127.0.0.1", f"--secure-port={self.port}",
                "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
                "--service-cluster-ip-range=127.2.0.0/24", "--profiling=false",
                f"--tls-cert-file={self.certificate}", f"--tls-private-key-file={self.key}",
                "--authorization-mode=RBAC", "--token-auth-file=users.csv",
                "--audit-policy-file=audit-policy.json", "--audit-log-path=audit.log",
                "--audit-log-maxsize=1000",
                f"--service-account-issuer=https://{self.endpoint}",
                "--service-account-key-file=signing.key",
                "--service-account-signing-key-file=signing.key", *self.flags]

    def start(self, wait=True):
        if not self.etcd.process:
            self.etcd.start()
        super().start(wait)

    def ready(self):
        try:
            if self.request("GET", "/readyz", timeout=5)[0] != 200:
                return False
        except (OSError, http.client.HTTPException):
            return False
        if not self.token_file.exists():
            self.add_namespace(self.namespace)
            self.token_file.write_text(self.token(self.namespace, self.account))
        return self.request("GET", leases_path(self.namespace) + "?limit=1",
                            token=self.token_file.read_text())[0] == 200

    def close(self):
        super().close()
        self.etcd.close()

    def backup(self):
        """A snapshot of the cluster's etcd, for restore()."""
        return self.etcd.backup()

    def restore(self, backup):
        self.kill()
        self.etcd.restore(backup)
        self.start()

    def connect(self, timeout=60):
        return http.client.HTTPSConnection(self.endpoint, context=self.tls, timeout=timeout)

    def request(self, method, path, body=None, token=None, timeout=60):
        """The status and the text of one reply. A PATCH is a merge patch."""
        connection = self.connect(timeout)
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        try:
            connection.request(method, path, None if body is None else json.dumps(body), {
                "Authorization": f"Bearer {token or self.admin_token}", "Content-Type": kind})
            reply = connection.getresponse()
            return reply.status, reply.read().decode()
        finally:
            connection.close()

    def api(self, method, path, body=None):
        """The object in the reply to an administrator's request, which must succeed."""
        status, text = self.request(method, path, body)
        assert status < 300, (status, text)
        return json.loads(text)

    def audited(self, user, stage):
        """The audit log's events for a service account, at one stage of its requests."""
        lines = (self.folder / "audit.log").read_text().split("\n")[:-1]
        return [json.loads(line) for line in lines
                if f'"username":"{user}"' in line and f'"stage":"{stage}"' in line]

    def tool_environment(self):
        """The variables with which kubectl and helm can reach this server and no other."""
        return {"PATH": f"{self.program.parent}:{os.environ['PATH']}",
                "HOME": str(self.folder / "home"), "KUBECONFIG": str(self.kubeconfig)}

    def kubectl(self, *arguments, stdin=None, check=True):
        result = subprocess.run(
            [program("kubectl"), "--kubeconfig", self.kubeconfig, *map(str, arguments)],
            env=self.tool_environment(), input=stdin or "", capture_output=True, text=True,
            timeout=120)
        assert not check or result.returncode == 0, result
        return result

    def add_namespace(self, namespace, verbs=VERBS):
        """Creates a Kubernetes namespace, and `account` in it with these verbs on its Leases."""
        self.api("POST", "/api/v1/namespaces", {"metadata": {"name": namespace}})
        self.api("POST", f"/api/v1/namespaces/{namespace}/serviceaccounts",
                 {"metadata": {"name": self.account}})
        if verbs:
            self.grant(namespace, namespace, verbs)

    def grant(self, namespace, home, verbs=VERBS):
        """Lets `account` of the namespace `home` use the Leases of `namespace`."""
        name = f"leases-for-{home}"
        self.api("POST", f"{RBAC}/namespaces/{namespace}/roles", {
            "metadata": {"name": name},
            "rules": [{"apiGroups": ["coordination.k8s.io"], "resources": ["leases"],
                       "verbs": list(verbs)}]})
        self.api("POST", f"{RBAC}/namespaces/{namespace}/rolebindings", {
            "metadata": {"name": name}, "roleRef": {"kind": "Role", "name": name},
            "subjects": [{"kind": "ServiceAccount", "name": self.account, "namespace": home}]})
        self.wait_until_allowed(f"system:serviceaccount:{home}:{self.account}", namespace, verbs[0])

    def wait_until_allowed(self, user, namespace, verb):
        """The authoriser learns of a new Role a moment after its creation."""
        review = {"spec": {"user": user, "resourceAttributes": {
            "namespace": namespace, "verb": verb, "group": "coordination.k8s.io",
            "resource": "leases"}}}
        path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        wait_until(lambda: self.api("POST", path, review)["status"]["allowed"], 60, "a permission")

    def token(self, namespace, account, secret=None):
        """A token for a day. If `secret` names a Secret, deleting that revokes the token."""
        spec = {"expirationSeconds": 86400}
        if secret:
            spec["boundObjectRef"] = {"apiVersion": "v1", "kind": "Secret", "name": secret}
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token"
        return self.api("POST", path, {"spec": spec})["status"]["token"]

    def url_for(self, namespace, token_file, endpoint=None):
        query = urllib.parse.urlencode({"ca": self.ca, "token_file": token_file}, safe="/")
        return f"kubernetes://{endpoint or self.endpoint}/{namespace}?{query}"

    def in_pod(self, command, namespace=None, token=None, name="pod-0"):
        """A Pod whose host name is `name`. Its token is that of `account` unless one is given."""
        namespace = namespace or self.namespace
        env = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(self.port)}
        return Pod(self.folder, command, name, env, {
            "token": token or self.token(namespace, self.account), "namespace": namespace,
            "ca.crt": self.ca.read_text()})
