"""Tests each source of credentials. Where no real service can be had, a hook of the relay stands in for it."""

import hashlib
import json
from datetime import UTC, datetime, timedelta

from azure.storage.blob import ContainerSasPermissions, generate_container_sas
from relay import Response, Request, xml_error, reply
from servers import ACCOUNT, ACCOUNT_KEY, KEY_ID, SECRET
from cloud_table import APPLY, Case, CloudTable

AWS_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")


def profiles(table: CloudTable) -> None:
    table.append(1)
    table.unset("AWS_ENDPOINT_URL")
    table.environment["AWS_SECRET_ACCESS_KEY"] = "a-profile-comes-first"
    keys = json.dumps({"Version": 1, "AccessKeyId": KEY_ID, "SecretAccessKey": SECRET})
    program = table.write("keys", f"#!/bin/sh\necho '{keys}'\n")
    table.write(".aws/credentials", f"[plain]\naws_access_key_id = {KEY_ID}\naws_secret_access_key = {SECRET}\n")
    settings = {
        "default": f"credential_process = {program}",
        "profile plain": "",
        "profile broken": "credential_process = false",
    }
    table.write(
        ".aws/config",
        "".join(f"[{name}]\nendpoint_url = {table.relay.url}\n{line}\n" for name, line in settings.items()),
    )
    assert table.ids("--profile", "plain") == [1]
    table.fails(["no AWS profile `plan`"], "rows", table.url, "--profile", "plan")
    table.fails(["profile `broken` gives no credentials"], "rows", table.url, "--profile", "broken")
    table.unset(*AWS_KEYS)
    assert table.ids() == [1]


def sso(table: CloudTable) -> None:
    table.append(1)
    table.unset(*AWS_KEYS)
    start = "http://127.0.0.1:9/start"
    profile = f"sso_start_url = {start}\nsso_region = us-east-1\nsso_account_id = 1\nsso_role_name = reader\n"
    table.write(".aws/config", f"[profile work]\n{profile}")
    table.fails(["profile `work`", "aws sso login --profile work"], "rows", table.url, "--profile", "work")

    def portal(request: Request) -> Response | None:
        if request.headers.get("x-amz-sso_bearer_token") == "dummy-token":
            keys = {"accessKeyId": KEY_ID, "secretAccessKey": SECRET, "expiration": 4102444800000}
            return reply({"roleCredentials": keys})
        return None

    table.relay.set_hook(portal)
    login = json.dumps({"accessToken": "dummy-token", "expiresAt": "2100-01-01T00:00:00Z"})
    table.write(f".aws/sso/cache/{hashlib.sha1(start.encode()).hexdigest()}.json", login)
    assert table.ids("--profile", "work") == [1]


def expiry(table: CloudTable) -> None:
    """The first keys expire in the middle of a command."""
    table.append(1)
    table.unset(*AWS_KEYS)
    keys = {"Version": 1, "AccessKeyId": KEY_ID, "SecretAccessKey": SECRET}
    old = table.write("keys.json", json.dumps(keys | {"SessionToken": "dummy-token"}))
    table.write(".aws/config", f"[default]\ncredential_process = cat {old}\n")
    renews = False

    def expire(request: Request) -> Response | None:
        if "x-amz-security-token" not in request.headers:
            return None
        if renews:
            table.write("keys.json", json.dumps(keys))
        return xml_error(400, "ExpiredToken", "<Token-0>dummy-token</Token-0>")

    table.relay.set_hook(expire)
    table.fails(["expired", "credential_process of the profile `default`"], "rows", table.url)
    renews = True
    assert table.ids() == [1]


def metadata_is_an_opt_in(table: CloudTable) -> None:
    table.append(1)
    table.unset(*AWS_KEYS)
    table.environment["AWS_METADATA_ENDPOINT"] = table.relay.url

    def machine(request: Request) -> Response | None:
        if request.path.endswith("/role"):
            keys = {"AccessKeyId": KEY_ID, "SecretAccessKey": SECRET, "Token": ""}
            return reply(keys | {"Expiration": "2100-01-01T00:00:00Z"})
        return Response(200, b"role") if request.path.startswith("/latest/") else None

    table.relay.set_hook(machine)
    table.fails(["no credentials", "--instance-metadata"], "rows", table.url)
    assert table.relay.seen == []
    assert table.ids("--instance-metadata") == [1]


def public_bucket(table: CloudTable) -> None:
    table.unset(*AWS_KEYS)
    table.output("tables", "s3://open", "--anonymous")
    table.fails(["denied"], "tables", table.cloud.url, "--storage-option", "skip_signature=true")
    assert not any("authorization" in request.headers for request in table.relay.seen)


def options_and_saved_connections(table: CloudTable) -> None:
    table.append(1)
    table.append(2)
    table.environment["AWS_ENDPOINT_URL"] = "http://127.0.0.1:9"
    saved = {"options": {"aws_endpoint": table.relay.url}, "allows_writes": True}
    table.write("settings.json", json.dumps({"format": 1, "connections": {table.cloud.url: saved}}))
    assert table.ids() == [1, 2]
    table.fails(["--allow-writes"], "optimize", table.url, "--yes")
    table.unset(*AWS_KEYS)
    options = [f"AWS_ENDPOINT_URL={table.relay.url}", f"access_key_id={KEY_ID}", f"secret_access_key={SECRET}"]
    assert table.ids(*(f"--storage-option={option}" for option in options)) == [1, 2]
    table.fails(["KEY=VALUE"], "rows", table.url, "--storage-option", SECRET)
    table.fails(["not a storage option"], "rows", table.url, "--storage-option", f"{ACCOUNT_KEY}=")
    table.fails(["not a web address"], "rows", table.url, "--storage-option", "endpoint=my host:9000")
    table.fails(["no key, password"], "rows", f"s3://{KEY_ID}:{SECRET}@lake/t")


def reading_sas() -> str:
    reading = ContainerSasPermissions(read=True, list=True)
    end = datetime.now(UTC) + timedelta(hours=1)
    return str(generate_container_sas(ACCOUNT, "lake", ACCOUNT_KEY, permission=reading, expiry=end))


def sas(table: CloudTable) -> None:
    table.append(1)
    table.append(2)
    table.unset("AZURE_STORAGE_ACCOUNT_KEY")
    token = reading_sas()
    table.environment["AZURE_STORAGE_SAS_TOKEN"] = token
    assert table.ids() == [1, 2]
    table.fails(["denied", "nothing was changed"], "optimize", table.url, *APPLY)
    table.fails(["signature"], "rows", f"{table.url}?{token}")


def azure_cli(table: CloudTable) -> None:
    table.unset("AZURE_STORAGE_ACCOUNT_KEY", "AZURE_STORAGE_USE_EMULATOR")
    table.environment |= {"AZURE_STORAGE_ENDPOINT": table.relay.url, "AZURE_IDENTITY_ENDPOINT": table.relay.url}
    table.relay.set_hook(lambda _: xml_error(403, "AuthorizationPermissionMismatch"))
    table.write("az", "#!/bin/sh\necho 'Please sign in.' >&2\nexit 1\n")
    table.fails(["az login"], "rows", table.url)
    table.write("az", "#!/bin/sh\ntouch ~/asked\nexec sleep 30\n")
    table.cancel_when((table.home / "asked").exists, "rows", table.url)
    assert table.relay.seen == []
    token = json.dumps({"accessToken": "dummy-token", "expiresOn": "2100-01-01 00:00:00.000000", "tokenType": "Bearer"})
    table.write("az", f"#!/bin/sh\necho '{token}'\n")
    table.fails(["access is denied"], "rows", table.url)
    assert {request.headers["authorization"] for request in table.relay.seen} == {"Bearer dummy-token"}


def spark_gets_the_account(table: CloudTable) -> None:
    table.append(1)
    full = f"abfss://lake@{ACCOUNT}.dfs.core.windows.net/{table.home.name}"
    assert full in table.output("code", table.url, "--as", "spark-sql")
    table.unset("AZURE_STORAGE_ACCOUNT_NAME")
    assert table.lines("detail", full, "--json")[0]["numRows"] == 1


def gcloud(table: CloudTable) -> None:
    table.unset("GOOGLE_SERVICE_ACCOUNT")
    table.environment |= {"GOOGLE_BASE_URL": table.relay.url, "GCE_METADATA_HOST": table.relay.url.rpartition("/")[2]}
    table.fails(["no credentials", "gcloud auth"], "rows", table.url)
    assert table.relay.seen == []
    table.append(1)
    assert table.ids("--anonymous") == [1]
    table.output("retention", table.url, "--log", "40 days", "--files", "9 days", "--anonymous", *APPLY)
    assert all(request.path.startswith("/open") for request in table.relay.seen)
    # Google's token service cannot be replaced, so this shows only that the file is read.
    table.write(".config/gcloud/application_default_credentials.json", '{"type": "authorized_user"}')
    table.fails(["client_id"], "rows", table.url)


def federation_is_refused_by_name(table: CloudTable) -> None:
    table.unset("GOOGLE_SERVICE_ACCOUNT")
    table.environment["GOOGLE_BASE_URL"] = table.relay.url
    for kind, name in (("external_account", "workload identity"), ("impersonated_service_account", "impersonation")):
        table.environment["GOOGLE_APPLICATION_CREDENTIALS"] = str(table.write("key.json", json.dumps({"type": kind})))
        table.fails([name, "does not support"], "rows", table.url)
    assert table.relay.seen == []


CASES: dict[str, list[Case]] = {
    "s3": [profiles, sso, expiry, metadata_is_an_opt_in, public_bucket, options_and_saved_connections],
    "azure": [sas, azure_cli, spark_gets_the_account],
    "gcs": [gcloud, federation_is_refused_by_name],
}
