"""Tests each source of credentials. Where no real service can be had, a hook of the relay stands in for it."""

import hashlib
import json
from datetime import UTC, datetime, timedelta

from azure.storage.blob import ContainerSasPermissions, generate_container_sas
from relay import Answer, Exchange, refusal, reply
from servers import ACCOUNT, ACCOUNT_KEY, KEY_ID, SECRET
from cloud_table import APPLY, Case, Trial

AWS_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")


def profiles(trial: Trial) -> None:
    trial.append(1)
    trial.forget("AWS_ENDPOINT_URL")
    trial.environment["AWS_SECRET_ACCESS_KEY"] = "a-profile-comes-first"
    keys = json.dumps({"Version": 1, "AccessKeyId": KEY_ID, "SecretAccessKey": SECRET})
    program = trial.write("keys", f"#!/bin/sh\necho '{keys}'\n")
    trial.write(".aws/credentials", f"[plain]\naws_access_key_id = {KEY_ID}\naws_secret_access_key = {SECRET}\n")
    settings = {
        "default": f"credential_process = {program}",
        "profile plain": "",
        "profile broken": "credential_process = false",
    }
    trial.write(
        ".aws/config",
        "".join(f"[{name}]\nendpoint_url = {trial.relay.url}\n{line}\n" for name, line in settings.items()),
    )
    assert trial.ids("--profile", "plain") == [1]
    trial.refusal(["no AWS profile `plan`"], "rows", trial.url, "--profile", "plan")
    trial.refusal(["profile `broken` gives no credentials"], "rows", trial.url, "--profile", "broken")
    trial.forget(*AWS_KEYS)
    assert trial.ids() == [1]


def sso(trial: Trial) -> None:
    trial.append(1)
    trial.forget(*AWS_KEYS)
    start = "http://127.0.0.1:9/start"
    profile = f"sso_start_url = {start}\nsso_region = us-east-1\nsso_account_id = 1\nsso_role_name = reader\n"
    trial.write(".aws/config", f"[profile work]\n{profile}")
    trial.refusal(["profile `work`", "aws sso login --profile work"], "rows", trial.url, "--profile", "work")

    def portal(exchange: Exchange) -> Answer | None:
        if exchange.headers.get("x-amz-sso_bearer_token") == "dummy-token":
            keys = {"accessKeyId": KEY_ID, "secretAccessKey": SECRET, "expiration": 4102444800000}
            return reply({"roleCredentials": keys})
        return None

    trial.relay.set_hook(portal)
    login = json.dumps({"accessToken": "dummy-token", "expiresAt": "2100-01-01T00:00:00Z"})
    trial.write(f".aws/sso/cache/{hashlib.sha1(start.encode()).hexdigest()}.json", login)
    assert trial.ids("--profile", "work") == [1]


def expiry(trial: Trial) -> None:
    """The first keys expire in the middle of a command."""
    trial.append(1)
    trial.forget(*AWS_KEYS)
    keys = {"Version": 1, "AccessKeyId": KEY_ID, "SecretAccessKey": SECRET}
    old = trial.write("keys.json", json.dumps(keys | {"SessionToken": "dummy-token"}))
    trial.write(".aws/config", f"[default]\ncredential_process = cat {old}\n")
    renews = False

    def lapse(exchange: Exchange) -> Answer | None:
        if "x-amz-security-token" not in exchange.headers:
            return None
        if renews:
            trial.write("keys.json", json.dumps(keys))
        return refusal(400, "ExpiredToken", "<Token-0>dummy-token</Token-0>")

    trial.relay.set_hook(lapse)
    trial.refusal(["expired", "credential_process of the profile `default`"], "rows", trial.url)
    renews = True
    assert trial.ids() == [1]


def metadata_is_an_opt_in(trial: Trial) -> None:
    trial.append(1)
    trial.forget(*AWS_KEYS)
    trial.environment["AWS_METADATA_ENDPOINT"] = trial.relay.url

    def machine(exchange: Exchange) -> Answer | None:
        if exchange.path.endswith("/role"):
            keys = {"AccessKeyId": KEY_ID, "SecretAccessKey": SECRET, "Token": ""}
            return reply(keys | {"Expiration": "2100-01-01T00:00:00Z"})
        return Answer(200, b"role") if exchange.path.startswith("/latest/") else None

    trial.relay.set_hook(machine)
    trial.refusal(["no credentials", "--instance-metadata"], "rows", trial.url)
    assert trial.relay.seen == []
    assert trial.ids("--instance-metadata") == [1]


def public_bucket(trial: Trial) -> None:
    trial.forget(*AWS_KEYS)
    trial.output("tables", "s3://open", "--anonymous")
    trial.refusal(["denied"], "tables", trial.cloud.url, "--storage-option", "skip_signature=true")
    assert not any("authorization" in exchange.headers for exchange in trial.relay.seen)


def options_and_saved_connections(trial: Trial) -> None:
    trial.append(1)
    trial.append(2)
    trial.environment["AWS_ENDPOINT_URL"] = "http://127.0.0.1:9"
    saved = {"options": {"aws_endpoint": trial.relay.url}, "allows_writes": True}
    trial.write("settings.json", json.dumps({"format": 1, "connections": {trial.cloud.url: saved}}))
    assert trial.ids() == [1, 2]
    trial.refusal(["--allow-writes"], "optimize", trial.url, "--yes")
    trial.forget(*AWS_KEYS)
    options = [f"AWS_ENDPOINT_URL={trial.relay.url}", f"access_key_id={KEY_ID}", f"secret_access_key={SECRET}"]
    assert trial.ids(*(f"--storage-option={option}" for option in options)) == [1, 2]
    trial.refusal(["KEY=VALUE"], "rows", trial.url, "--storage-option", SECRET)
    trial.refusal(["not a storage option"], "rows", trial.url, "--storage-option", f"{ACCOUNT_KEY}=")
    trial.refusal(["no web address"], "rows", trial.url, "--storage-option", "endpoint=my host:9000")
    trial.refusal(["no key, password"], "rows", f"s3://{KEY_ID}:{SECRET}@lake/t")


def reading_sas() -> str:
    reading = ContainerSasPermissions(read=True, list=True)
    end = datetime.now(UTC) + timedelta(hours=1)
    return str(generate_container_sas(ACCOUNT, "lake", ACCOUNT_KEY, permission=reading, expiry=end))


def sas(trial: Trial) -> None:
    trial.append(1)
    trial.append(2)
    trial.forget("AZURE_STORAGE_ACCOUNT_KEY")
    token = reading_sas()
    trial.environment["AZURE_STORAGE_SAS_TOKEN"] = token
    assert trial.ids() == [1, 2]
    trial.refusal(["denied", "nothing was changed"], "optimize", trial.url, *APPLY)
    trial.refusal(["signature"], "rows", f"{trial.url}?{token}")


def azure_cli(trial: Trial) -> None:
    trial.forget("AZURE_STORAGE_ACCOUNT_KEY", "AZURE_STORAGE_USE_EMULATOR")
    trial.environment |= {"AZURE_STORAGE_ENDPOINT": trial.relay.url, "AZURE_IDENTITY_ENDPOINT": trial.relay.url}
    trial.relay.set_hook(lambda _: refusal(403, "AuthorizationPermissionMismatch"))
    trial.write("az", "#!/bin/sh\necho 'Please sign in.' >&2\nexit 1\n")
    trial.refusal(["az login"], "rows", trial.url)
    trial.write("az", "#!/bin/sh\ntouch ~/asked\nexec sleep 30\n")
    trial.cancel_when((trial.home / "asked").exists, "rows", trial.url)
    assert trial.relay.seen == []
    token = json.dumps({"accessToken": "dummy-token", "expiresOn": "2100-01-01 00:00:00.000000", "tokenType": "Bearer"})
    trial.write("az", f"#!/bin/sh\necho '{token}'\n")
    trial.refusal(["access is denied"], "rows", trial.url)
    assert {exchange.headers["authorization"] for exchange in trial.relay.seen} == {"Bearer dummy-token"}


def spark_gets_the_account(trial: Trial) -> None:
    trial.append(1)
    full = f"abfss://lake@{ACCOUNT}.dfs.core.windows.net/{trial.home.name}"
    assert full in trial.output("code", trial.url, "--as", "spark-sql")
    trial.forget("AZURE_STORAGE_ACCOUNT_NAME")
    assert trial.lines("detail", full, "--json")[0]["numRows"] == 1


def gcloud(trial: Trial) -> None:
    trial.forget("GOOGLE_SERVICE_ACCOUNT")
    trial.environment |= {"GOOGLE_BASE_URL": trial.relay.url, "GCE_METADATA_HOST": trial.relay.url.rpartition("/")[2]}
    trial.refusal(["no credentials", "gcloud auth"], "rows", trial.url)
    assert trial.relay.seen == []
    trial.append(1)
    assert trial.ids("--anonymous") == [1]
    trial.output("retention", trial.url, "--log", "40 days", "--files", "9 days", "--anonymous", *APPLY)
    assert all(exchange.path.startswith("/open") for exchange in trial.relay.seen)
    # Google's token service cannot be replaced, so this shows only that the file is read.
    trial.write(".config/gcloud/application_default_credentials.json", '{"type": "authorized_user"}')
    trial.refusal(["client_id"], "rows", trial.url)


def federation_is_refused_by_name(trial: Trial) -> None:
    trial.forget("GOOGLE_SERVICE_ACCOUNT")
    trial.environment["GOOGLE_BASE_URL"] = trial.relay.url
    for kind, name in (("external_account", "workload identity"), ("impersonated_service_account", "impersonation")):
        trial.environment["GOOGLE_APPLICATION_CREDENTIALS"] = str(trial.write("key.json", json.dumps({"type": kind})))
        trial.refusal([name, "does not support"], "rows", trial.url)
    assert trial.relay.seen == []


CASES: dict[str, list[Case]] = {
    "s3": [profiles, sso, expiry, metadata_is_an_opt_in, public_bucket, options_and_saved_connections],
    "azure": [sas, azure_cli, spark_gets_the_account],
    "gcs": [gcloud, federation_is_refused_by_name],
}
