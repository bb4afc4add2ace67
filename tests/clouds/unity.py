"""Starts the open-source Unity Catalog server with authorization on, and gives each case a schema in it."""

import json
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import boto3
from botocore.config import Config
from relay import Response, Request, Relay, reply
from servers import LOOPBACK_ENV, KEY_ID, SECRET, Cloud, server
from cloud_table import CloudTable

BASE = "/api/2.1/unity-catalog"
ID = {"name": "id", "type": "long", "nullable": True, "metadata": {}}
ID_COLUMN = {"name": "id", "type_text": "bigint", "type_name": "LONG", "type_json": json.dumps(ID), "position": 0}


@dataclass
class Unity:
    relay: Relay
    token: str
    clouds: dict[str, Cloud]

    def call(self, method: str, path: str, body: object = None) -> Any:
        """Calls the API as the administrator, bypassing any hook."""
        headers = {"authorization": f"Bearer {self.token}", "content-type": "application/json"}
        response = self.relay.forward(Request(method, BASE + path, headers, json.dumps(body).encode() if body else b""))
        assert response.status < 300, f"{path}: {response.body!r}"
        return json.loads(response.body) if response.body.startswith(b"{") else None


def temporary_keys(s3: Cloud, actions: list[str]) -> dict[str, str]:
    """Gets temporary keys from MinIO, which enforces their policy."""
    keys = {"aws_access_key_id": KEY_ID, "aws_secret_access_key": SECRET}
    endpoint = s3.options["AWS_ENDPOINT_URL"]
    sts = boto3.client("sts", endpoint_url=endpoint, region_name="us-east-1", config=Config(proxies={}), **keys)
    allowed = {"Effect": "Allow", "Action": actions, "Resource": ["arn:aws:s3:::*"]}
    policy = json.dumps({"Version": "2012-10-17", "Statement": [allowed]})
    found = sts.assume_role(RoleArn="arn:aws:iam::000000000000:role/dummy", RoleSessionName="dummy", Policy=policy)
    names = {"access_key_id": "AccessKeyId", "secret_access_key": "SecretAccessKey", "session_token": "SessionToken"}
    return {ours: found["Credentials"][theirs] for ours, theirs in names.items()}


@contextmanager
def start_unity(jars: Path, clouds: dict[str, Cloud], folder: Path) -> Iterator[Unity]:
    keys = temporary_keys(clouds["s3"], ["s3:*"])
    settings = {
        "server.env": "test",
        "server.authorization": "enable",
        "server.allowed-issuers": "http://127.0.0.1:9",
        "server.audiences": "deltaglass",
        "server.external-local-roots": folder,
        "storage-root.tables": "s3://lake/managed",
        "s3.bucketPath.0": "s3://lake",
        "s3.region.0": "us-east-1",
        "s3.accessKey.0": keys["access_key_id"],
        "s3.secretKey.0": keys["secret_access_key"],
        # Given a session token, the server hands these keys out and does not call AWS.
        "s3.sessionToken.0": keys["session_token"],
    }
    (folder / "etc/conf").mkdir(parents=True)
    (folder / "etc/conf/server.properties").write_text("".join(f"{key}={text}\n" for key, text in settings.items()))
    java = [shutil.which("java") or "java", "-Xmx600m", "-cp", f"{jars.absolute()}/*"]
    # The server checks the bucket itself before it accepts a commit as published.
    environment = LOOPBACK_ENV | {"AWS_ENDPOINT_URL": clouds["s3"].options["AWS_ENDPOINT_URL"]}
    with server([*java, "io.unitycatalog.server.UnityCatalogServer", "--port", "{}"], environment, folder) as port:
        command = [*java, "io.unitycatalog.server.security.AdminTokenCommand"]
        yield Unity(Relay(port), subprocess.check_output(command, cwd=folder, text=True).strip(), clouds)


def failure(status: int, code: str, message: str) -> Response:
    return reply({"error_code": code, "message": message}, status)


class UnitySchema(CloudTable):
    """A catalog of the case's own, with the schema `sales`. deltaglass has no credentials but the catalog's token."""

    def __init__(self, binary: str, unity: Unity, cloud: str, home: Path) -> None:
        super().__init__(binary, unity.clouds[cloud], home)
        self.unity = unity
        self.calls = unity.relay
        self.calls.set_hook(lambda _: None)
        self.catalog = home.name
        self.location = self.url
        self.url = f"uc://{self.catalog}.sales.orders"
        self.secrets += [unity.token]
        places = {name: text for name, text in self.environment.items() if "KEY" not in name}
        self.environment = places | {"DATABRICKS_HOST": self.calls.url, "DATABRICKS_TOKEN": unity.token}
        unity.call("POST", "/catalogs", {"name": self.catalog})
        unity.call("POST", "/schemas", {"name": "sales", "catalog_name": self.catalog})

    def register(self, name: str = "orders", **fields: object) -> None:
        external = {"table_type": "EXTERNAL", "data_source_format": "DELTA", "storage_location": self.location}
        table = {"name": name, "catalog_name": self.catalog, "schema_name": "sales", "columns": [ID_COLUMN]}
        self.unity.call("POST", "/tables", table | external | fields)

    @contextmanager
    def following(self) -> Iterator[Iterator[int]]:
        """Yields the versions that `history --follow` prints."""
        command = ["timeout", "60", self.binary, "history", self.url, "--follow", "--json"]
        with subprocess.Popen(command, env=self.environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            try:
                yield (json.loads(line)["version"] for line in process.stdout or [])
            finally:
                process.terminate()

    def operations(self) -> list[str]:
        """Returns the operation of each request for credentials so far."""
        return [json.loads(call.body)["operation"] for call in self.calls.seen if call.path.endswith("credentials")]

    def stub(self, part: str, response: Response) -> None:
        """Answers in the server's place for each call with `part` in its path."""
        self.calls.set_hook(lambda call: response if part in call.path else None)

    def vend(self, credentials: Callable[[str], dict[str, Any]]) -> None:
        """Answers for the server, which has only one set of keys, and only for S3."""
        is_wanted = "temporary-table-credentials"
        self.calls.set_hook(
            lambda call: reply(credentials(json.loads(call.body)["operation"])) if is_wanted in call.path else None
        )


Case = Callable[[UnitySchema], None]
