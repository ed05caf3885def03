"""What a program in a pod sees of Kubernetes, without a kubelet."""

import pathlib
import shutil
import tempfile

ACCOUNT_FOLDER = "/var/run/secrets/kubernetes.io/serviceaccount"
# The tmpfs hides the real /var/run, so the mount point is made in the private namespace alone.
ENTER = f"""mount -n -t tmpfs none /var/run
    mkdir -p {ACCOUNT_FOLDER}
    mount -n --bind -o ro "$1" {ACCOUNT_FOLDER}
    hostname "$2"
    shift 2
    exec "$@" """


class Pod:
    """Start `command` with the variables `env`. The program keeps the pid of the command."""

    def __init__(self, parent, command, name, env, files):
        self.volume = pathlib.Path(tempfile.mkdtemp(prefix="pod-", dir=parent))
        self.files = files
        self.env = {**env, "HOSTNAME": name}
        self.command = ["unshare", "--map-root-user", "--mount", "--uts", "sh", "-ec", ENTER, "-",
                        self.volume, name, *command]
        self.publish()
        for file in files:
            (self.volume / file).symlink_to(f"..data/{file}")

    def rotate(self, token):
        previous = (self.volume / "..data").resolve()
        self.files["token"] = token
        self.publish()
        shutil.rmtree(previous)

    def publish(self):
        """Writes the files to a new folder and turns the `..data` link to it, as a kubelet does."""
        version = pathlib.Path(tempfile.mkdtemp(prefix="..version-", dir=self.volume))
        for file, text in self.files.items():
            (version / file).write_text(text)
        link = self.volume / "..data_tmp"
        link.symlink_to(version.name)
        link.rename(self.volume / "..data")
