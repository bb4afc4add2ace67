"""Starts the three clouds on loopback: MinIO, Azurite, and MinIO behind a shim that speaks as GCS does."""

import base64
import json
import os
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import boto3
from azure.storage.blob import BlobServiceClient
from botocore.config import Config
from relay import Request, Relay

KEY_ID = "dummy-id"
SECRET = "dummy-secret-4711"
ACCOUNT = "dummyaccount"
ACCOUNT_KEY = base64.b64encode(SECRET.encode() * 2).decode()
NOWHERE = "127.0.0.1:9"
# Whatever a client falls back on leads to a closed port.
LOOPBACK_ENV = {
    "AWS_ENDPOINT_URL": f"http://{NOWHERE}",
    "AWS_METADATA_ENDPOINT": f"http://{NOWHERE}",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AZURE_IDENTITY_ENDPOINT": f"http://{NOWHERE}",
    "GCE_METADATA_HOST": NOWHERE,
    "GCE_METADATA_IP": NOWHERE,
    "HTTPS_PROXY": f"http://{NOWHERE}",
}


@dataclass
class Cloud:
    # The bucket's URL.
    url: str
    relay: Relay
    # deltaglass runs with these variables.
    environment: dict[str, str]
    # deltalake gets this URL and these options. It cannot use a relay, since it holds the GIL while it waits.
    peer_url: str
    options: dict[str, str]


def free_port() -> int:
    """Picks a port below the ephemeral range, so that nothing takes it while the server starts."""
    for port in range(20000, 30000):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise OSError("Every port from 20000 to 30000 is in use.")


@contextmanager
def server(command: list[str], environment: dict[str, str], folder: Path) -> Iterator[int]:
    """Runs a server, and yields its port. `{}` in the command stands for that port."""
    port = free_port()
    environment = environment | {"PATH": os.environ["PATH"], "HOME": str(folder)}
    command = [word.replace("{}", str(port)) for word in command]
    process = subprocess.Popen(command, env=environment, cwd=folder, stdout=subprocess.DEVNULL)
    try:
        for _ in range(600):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        yield port
    finally:
        process.kill()
        process.wait()


def s3_client(port: int) -> Any:
    keys = {"aws_access_key_id": KEY_ID, "aws_secret_access_key": SECRET}
    config = Config(proxies={}, retries={"max_attempts": 10})
    return boto3.client("s3", endpoint_url=f"http://127.0.0.1:{port}", region_name="us-east-1", config=config, **keys)


def s3_options(port: int) -> dict[str, str]:
    place = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}", "AWS_REGION": "us-east-1", "AWS_ALLOW_HTTP": "true"}
    return place | {"AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET}


def s3(port: int) -> Cloud:
    s3_client(port).create_bucket(Bucket="lake")
    relay = Relay(port)
    environment = {"AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET, "AWS_ENDPOINT_URL": relay.url}
    return Cloud("s3://lake", relay, environment, "s3://lake", s3_options(port))


def as_s3(request: Request) -> None:
    request.headers.pop("authorization", None)
    if request.headers.pop("x-goog-if-generation-match", None) == "0":
        request.headers["if-none-match"] = "*"


def gcs(port: int, folder: Path) -> Cloud:
    client = s3_client(port)
    client.create_bucket(Bucket="open")
    resources = ["arn:aws:s3:::open", "arn:aws:s3:::open/*"]
    everyone = {"Effect": "Allow", "Principal": "*", "Action": "s3:*", "Resource": resources}
    client.put_bucket_policy(Bucket="open", Policy=json.dumps({"Version": "2012-10-17", "Statement": [everyone]}))
    relay = Relay(port, as_s3)
    key_file = folder / "service-account.json"
    blank = dict.fromkeys(["client_email", "private_key", "private_key_id"], "")
    key_file.write_text(json.dumps({"gcs_base_url": relay.url, "disable_oauth": True} | blank))
    return Cloud("gs://open", relay, {"GOOGLE_SERVICE_ACCOUNT": str(key_file)}, "s3://open", s3_options(port))


def azure(port: int) -> Cloud:
    address = f"http://127.0.0.1:{port}"
    credential = {"account_name": ACCOUNT, "account_key": ACCOUNT_KEY}
    BlobServiceClient(f"{address}/{ACCOUNT}", credential).create_container("lake")
    # deltalake reads the emulator's address only from its environment.
    os.environ["AZURITE_BLOB_STORAGE_URL"] = address
    options = {
        "AZURE_STORAGE_USE_EMULATOR": "true",
        "AZURE_STORAGE_ACCOUNT_NAME": ACCOUNT,
        "AZURE_STORAGE_ACCOUNT_KEY": ACCOUNT_KEY,
    }
    relay = Relay(port)
    return Cloud("az://lake", relay, options | {"AZURITE_BLOB_STORAGE_URL": relay.url}, "az://lake", options)


def start_minio(minio: str, folder: Path) -> AbstractContextManager[int]:
    root = {"MINIO_ROOT_USER": KEY_ID, "MINIO_ROOT_PASSWORD": SECRET, "MINIO_BROWSER": "off", "MINIO_UPDATE": "off"}
    return server([minio, "server", "data", "--address", "127.0.0.1:{}", "--quiet"], root, folder)


@contextmanager
def start_clouds(minio: str, azurite: str, folder: Path) -> Iterator[dict[str, Cloud]]:
    blobs = [azurite, "--blobHost", "127.0.0.1", "--blobPort", "{}", "--inMemoryPersistence", "--disableTelemetry"]
    with ExitStack() as stack:
        minio_port = stack.enter_context(start_minio(minio, folder))
        accounts = {"AZURITE_ACCOUNTS": f"{ACCOUNT}:{ACCOUNT_KEY}"}
        azurite_port = stack.enter_context(server([*blobs, "--skipApiVersionCheck", "--silent"], accounts, folder))
        yield {"s3": s3(minio_port), "azure": azure(azurite_port), "gcs": gcs(minio_port, folder)}
