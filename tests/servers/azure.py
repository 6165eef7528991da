"""Azurite, Microsoft's emulator of Azure Blob Storage."""

import base64
import hmac
import os
from urllib.parse import urlencode

import pyarrow.fs

from tests.servers.base import HOST, PASSWORD, Server
from tests.servers.install import npm

ACCOUNT, CONTAINER = "tester", "data"
KEY = base64.b64encode(PASSWORD.encode()).decode()


class Azure(Server):
    @classmethod
    def install(cls):
        return npm("azurite@3.37.0")

    @property
    def url(self):
        return f"http://{HOST}:{self.port}"

    @property
    def connection(self):
        return {"endpoint": self.url, "account_key": KEY}

    def environment(self):
        return {**os.environ, "AZURITE_ACCOUNTS": f"{ACCOUNT}:{KEY}"}

    def command(self):
        options = ("--inMemoryPersistence", "--disableTelemetry", "--skipApiVersionCheck", "--silent")
        return [
            self.install() / "node_modules/.bin/azurite-blob",
            "--blobHost",
            HOST,
            "--blobPort",
            self.port,
            *options,
        ]

    def put(self, path, content):
        """Store a file, and return its URL."""
        address = {f"{part}_storage_authority": f"{HOST}:{self.port}" for part in ("blob", "dfs")}
        client = pyarrow.fs.AzureFileSystem(
            ACCOUNT, account_key=KEY, blob_storage_scheme="http", dfs_storage_scheme="http", **address
        )
        client.create_dir(CONTAINER)
        with client.open_output_stream(f"{CONTAINER}/{path}", compression=None) as file:
            file.write(content)
        return f"abfss://{CONTAINER}@{ACCOUNT}.dfs.core.windows.net/{path}"

    def signature(self):
        """An account SAS that allows reading and listing."""
        fields = {"sp": "rl", "ss": "b", "srt": "sco", "st": "", "se": "2099-01-01", "sip": "", "spr": ""}
        fields["sv"] = "2019-12-12"
        signed = hmac.digest(PASSWORD.encode(), "\n".join([ACCOUNT, *fields.values(), ""]).encode(), "sha256")
        return urlencode({name: value for name, value in fields.items() if value} | {"sig": base64.b64encode(signed)})

    def discard(self):
        self.kill()


SERVER = Azure
