import subprocess


class Certificates:
    """A new authority in `folder`, with certificates for a server on 127.0.0.1 and for a client."""

    def __init__(self, folder):
        folder.mkdir()
        self.folder = folder
        self.ca, ca_key = self.issue("ca", "/CN=test authority",
                                     "-addext", "keyUsage=keyCertSign,cRLSign")
        signed = ["-CA", self.ca, "-CAkey", ca_key, "-addext", "basicConstraints=CA:FALSE",
                  "-addext", "extendedKeyUsage=serverAuth,clientAuth"]
        self.server, self.server_key = self.issue(
            "server", "/O=test server", *signed, "-addext", "subjectAltName=IP:127.0.0.1")
        self.client, self.client_key = self.issue("client", "/O=test client", *signed)

    def issue(self, name, subject, *options):
        certificate, key = self.folder / f"{name}.pem", self.folder / f"{name}.key"
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                        "ec_paramgen_curve:prime256v1", "-nodes", "-days", "2", "-subj", subject,
                        "-keyout", key, "-out", certificate, *options],
                       check=True, capture_output=True)
        return certificate, key
