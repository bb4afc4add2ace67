"""Tests what S3 is documented to do and MinIO does not. A hook of the relay simulates it."""

import json
import ssl
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from relay import Answer, Exchange, Relay, refusal
from servers import KEY_ID, SECRET, s3_client
from cloud_table import APPLY, Case, Trial

KMS_KEY = "arn:aws:kms:us-east-1:000000000000:key/dummy"
KMS_HEADER = "x-amz-server-side-encryption-aws-kms-key-id"
VACUUM = ("--retain-hours", 0, "--force", *APPLY)


def with_two_files(trial: Trial) -> None:
    trial.append(1)
    trial.append(2)


def with_two_unneeded_files(trial: Trial) -> None:
    with_two_files(trial)
    trial.peer().delete()
    # An object's time has only whole seconds.
    time.sleep(2)


def keys_of(trial: Trial) -> list[str]:
    listing = s3_client(trial.relay.upstream).list_objects_v2(Bucket="lake", Prefix=f"{trial.home.name}/")
    return [found["Key"] for found in listing["Contents"]]


def is_data_write(exchange: Exchange) -> bool:
    return exchange.method == "PUT" and exchange.path.endswith(".parquet")


def keys_written_with(trial: Trial, *flags: object) -> set[str | None]:
    """Returns the KMS keys of an optimize's writes. MinIO has no KMS, so the relay answers them and stores nothing."""
    taken: set[str] = set()

    def take(exchange: Exchange) -> Answer | None:
        if exchange.method != "PUT":
            return None
        is_taken = exchange.path in taken
        taken.add(exchange.path)
        return refusal(412, "PreconditionFailed") if is_taken else Answer(200, headers={"etag": '"1"'})

    trial.relay.set_hook(take)
    trial.run("optimize", trial.url, *APPLY, *flags)
    assert any(map(is_data_write, trial.relay.seen))
    return {exchange.headers.get(KMS_HEADER) for exchange in trial.relay.seen if exchange.method == "PUT"}


def a_kms_key_is_never_dropped(trial: Trial) -> None:
    with_two_files(trial)
    assert keys_written_with(trial) == {None}
    assert keys_written_with(trial, "--storage-option", f"aws_sse_kms_key_id={KMS_KEY}") == {KMS_KEY}
    saved = {"options": {"aws_sse_kms_key_id": KMS_KEY}}
    trial.write("settings.json", json.dumps({"format": 2, "connections": {trial.cloud.url: saved}}))
    assert keys_written_with(trial) == {KMS_KEY}


def a_conflict_is_not_taken_for_a_stored_file(trial: Trial) -> None:
    with_two_files(trial)
    trial.relay.set_hook(lambda it: refusal(412, "PreconditionFailed") if is_data_write(it) else None)
    trial.refusal(["does not have it"], "optimize", trial.url, *APPLY)
    assert trial.peer().version() == 1
    conflicts = [refusal(409, "ConditionalRequestConflict")] * 2
    trial.relay.set_hook(lambda it: conflicts.pop() if conflicts and is_data_write(it) else None)
    trial.output("optimize", trial.url, *APPLY)
    assert not conflicts and trial.peer().version() == 2 and trial.peer_ids() == [1, 2]


def faulting(trial: Trial, code: str, times: int) -> Callable[[Exchange], Answer | None]:
    """Returns a hook under which one file of a bulk delete fails `times` times."""
    key = next(key for key in keys_of(trial) if key.endswith(".parquet"))
    fault = f"<DeleteResult><Error><Key>{key}</Key><Code>{code}</Code><Message>No.</Message></Error></DeleteResult>"
    answers = [Answer(200, fault.encode())] * times
    return lambda exchange: answers.pop() if answers and key.encode() in exchange.body else None


def one_key_of_a_bulk_delete_fails(trial: Trial) -> None:
    with_two_unneeded_files(trial)
    trial.relay.set_hook(faulting(trial, "AccessDenied", 9))
    trial.refusal(["access is denied", "AccessDenied: for key", ".parquet"], "vacuum", trial.url, *VACUUM)
    trial.relay.set_hook(faulting(trial, "SlowDown", 2))
    trial.output("vacuum", trial.url, *VACUUM)
    deletes = [exchange.body for exchange in trial.relay.seen if exchange.method == "POST"]
    assert [body.count(b".parquet") for body in deletes if b"probe" not in body] == [2, 1, 1]


def odd_keys_are_passed_over(trial: Trial) -> None:
    """MinIO stores no such key, so they are put into its listings."""
    with_two_unneeded_files(trial)
    about = "<Size>9</Size><LastModified>2020-01-01T00:00:00Z</LastModified>"
    names = [f"{trial.home.name}//old.parquet", f"/{trial.home.name}/old.parquet", f"{trial.home.name}/../old.parquet"]
    odd = "".join(f"<Contents><Key>{name}</Key>{about}</Contents>" for name in names)

    def add_keys(exchange: Exchange) -> Answer:
        answer = trial.relay.forward(exchange)
        answer.body = answer.body.replace(b"<Contents>", f"{odd}<Contents>".encode(), 1)
        if exchange.method != "HEAD":
            answer.headers.pop("content-length", None)
        return answer

    trial.relay.set_hook(add_keys)
    assert len(trial.lines("vacuum", trial.url, "--json", *VACUUM)) == 2
    assert not any(b"old.parquet" in exchange.body for exchange in trial.relay.seen)


def the_buckets_region_is_followed(trial: Trial) -> None:
    with_two_files(trial)
    trial.environment["AWS_REGION"] = "us-west-2"
    opt_in = "<Message>The ap-east-1 location constraint is incompatible for the region specific endpoint</Message>"
    for region, answer in (
        ("eu-west-1", Answer(301, headers={"x-amz-bucket-region": "eu-west-1"})),
        ("eu-west-2", refusal(400, "AuthorizationHeaderMalformed", "<Region>eu-west-2</Region>")),
        ("ap-east-1", refusal(400, "IllegalLocationConstraintException", opt_in)),
    ):

        def move(exchange: Exchange, region: str = region, answer: Answer = answer) -> Answer | None:
            return None if f"/{region}/" in exchange.headers["authorization"] else answer

        trial.relay.set_hook(move)
        assert trial.ids() == [1, 2]
    trial.output("optimize", trial.url, *APPLY)


def a_redirect_is_not_followed(trial: Trial) -> None:
    elsewhere = Relay(trial.relay.upstream)
    trial.environment["AWS_SESSION_TOKEN"] = "dummy-token"
    trial.relay.set_hook(lambda _: Answer(307, headers={"location": f"{elsewhere.url}/lake"}))
    trial.refusal(["redirects to 127.0.0.1"], "rows", trial.url)
    assert elsewhere.seen == []


def advice_fits_the_credentials(trial: Trial) -> None:
    message = f"<Message>The key {KEY_ID} with dummy-token does not exist.</Message>"
    trial.relay.set_hook(lambda _: refusal(403, "InvalidAccessKeyId", message))
    trial.environment["AWS_SESSION_TOKEN"] = "dummy-token"
    trial.refusal(["does not exist", "Check AWS_ACCESS_KEY_ID"], "rows", trial.url)
    keys = f"aws_access_key_id = {KEY_ID}\naws_secret_access_key = {SECRET}\naws_session_token = dummy-token\n"
    guarded = "role_arn = arn:aws:iam::000000000000:role/dummy\nsource_profile = plain\nmfa_serial = 1\n"
    trial.write(".aws/config", f"[profile plain]\n{keys}[profile mfa]\n{guarded}[profile web]\nlogin_session = me\n")
    typed = [f"--storage-option={line.replace(' ', '')}" for line in keys.splitlines()]
    trial.refusal(["that you have given"], "rows", trial.url, *typed)
    trial.refusal(["the keys or the role of the profile `plain`"], "rows", trial.url, "--profile", "plain")
    trial.refusal(["needs an MFA code"], "rows", trial.url, "--profile", "mfa")
    trial.refusal(["`aws login --profile web`"], "rows", trial.url, "--profile", "web")


def a_machine_without_a_role_is_no_missing_table(trial: Trial) -> None:
    trial.forget("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
    trial.environment["AWS_METADATA_ENDPOINT"] = trial.relay.url
    trial.relay.set_hook(lambda exchange: Answer(200, b"t") if exchange.method == "PUT" else Answer(404))
    trial.refusal(["cannot sign in", "has a role"], "rows", trial.url, "--instance-metadata")


def with_tls(trial: Trial) -> tuple[Relay, Path]:
    """Returns a TLS relay, and the certificate of the private authority that signed the relay's own."""
    new = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2"]
    leaf = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    for name, more in (("ca", []), ("leaf", ["-CA", "ca.pem", "-CAkey", "ca.key", *leaf])):
        files = ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem"]
        subprocess.run([*new, *files, *more], cwd=trial.home, check=True, capture_output=True, timeout=60)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(trial.home / "leaf.pem", trial.home / "leaf.key")
    trial.environment["NO_PROXY"] = "127.0.0.1"
    return Relay(trial.relay.upstream, tls=context), trial.home / "ca.pem"


def a_profiles_bundle_is_trusted_for_its_role_too(trial: Trial) -> None:
    trial.append(1)
    relay, authority = with_tls(trial)
    trial.environment["AWS_ENDPOINT_URL"] = relay.url
    keys = f"[profile base]\naws_access_key_id = {KEY_ID}\naws_secret_access_key = {SECRET}\n"
    role = "[profile role]\nrole_arn = arn:aws:iam::000000000000:role/dummy\nsource_profile = base\n"
    trial.write(".aws/config", keys + role)
    for profile in ("base", "role"):
        trial.refusal(["authority that this machine does not trust"], "rows", trial.url, "--profile", profile)
    # A Windows editor saves the file with a BOM and CRLF.
    authority.write_text(authority.read_text(), encoding="utf-8-sig", newline="\r\n")
    trial.write(".aws/config", f"{keys}{role}ca_bundle = ~/{authority.name}\n")

    def name_the_role(exchange: Exchange) -> Answer | None:
        """MinIO leaves the role's ARN out, and the AWS SDK needs it."""
        if exchange.method != "POST":
            return None
        body = relay.forward(exchange).body
        return Answer(200, body.replace(b"<Arn></Arn>", b"<Arn>arn:aws:sts::000000000000:assumed-role/dummy</Arn>"))

    relay.set_hook(name_the_role)
    assert trial.ids("--profile", "role") == [1]
    trial.environment["AWS_CA_BUNDLE"] = str(trial.home / "ca.key")
    trial.refusal(["ca.key", "holds no certificate"], "rows", trial.url)
    trial.environment |= {"DATABRICKS_HOST": relay.url, "DATABRICKS_TOKEN": "dummy-token"}
    trial.refusal(["certificate of the catalog", "SSL_CERT_FILE"], "rows", "uc://main.sales.orders")


CASES: list[Case] = [
    a_kms_key_is_never_dropped,
    a_conflict_is_not_taken_for_a_stored_file,
    one_key_of_a_bulk_delete_fails,
    odd_keys_are_passed_over,
    the_buckets_region_is_followed,
    a_redirect_is_not_followed,
    advice_fits_the_credentials,
    a_machine_without_a_role_is_no_missing_table,
    a_profiles_bundle_is_trusted_for_its_role_too,
]
