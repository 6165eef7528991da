"""gcp-storage-emulator, which stands in for Google Cloud Storage and checks no login."""

import sys

import httpx

from tests.servers.base import HOST, Server

BUCKET = "data"


class Gcs(Server):
    @classmethod
    def install(cls):
        """It is one of the development dependencies."""

    @property
    def url(self):
        return f"http://{HOST}:{self.port}"

    @property
    def connection(self):
        return {"endpoint": self.url, "anonymous": "true"}

    def command(self):
        options = ("--host", HOST, "--port", self.port, "--default-bucket", BUCKET, "--in-memory", "--quiet")
        return [sys.executable, "-m", "gcp_storage_emulator", "start", *options]

    def put(self, path, content):
        """Store a file, and return its URL."""
        url, options = f"{self.url}/upload/storage/v1/b/{BUCKET}/o", {"uploadType": "media", "name": path}
        headers = {"Content-Type": "application/octet-stream"}
        httpx.post(url, params=options, content=content, headers=headers, trust_env=False).raise_for_status()
        return f"gs://{BUCKET}/{path}"

    def discard(self):
        self.kill()


SERVER = Gcs
