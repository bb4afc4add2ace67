"""Tests what S3 is documented to do and MinIO does not. A hook of the relay simulates it."""

import json
import ssl
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from relay import Response, Request, Relay, xml_error
from servers import KEY_ID, SECRET, s3_client
from cloud_table import APPLY, Case, CloudTable

KMS_KEY = "arn:aws:kms:us-east-1:000000000000:key/dummy"
KMS_HEADER = "x-amz-server-side-encryption-aws-kms-key-id"
VACUUM = ("--retain-hours", 0, "--force", *APPLY)


def with_two_files(table: CloudTable) -> None:
    table.append(1)
    table.append(2)


def with_two_unneeded_files(table: CloudTable) -> None:
    with_two_files(table)
    table.peer().delete()
    # An object's time has only whole seconds.
    time.sleep(2)


def keys_of(table: CloudTable) -> list[str]:
    listing = s3_client(table.relay.upstream).list_objects_v2(Bucket="lake", Prefix=f"{table.home.name}/")
    return [found["Key"] for found in listing["Contents"]]


def is_data_write(request: Request) -> bool:
    return request.method == "PUT" and request.path.endswith(".parquet")


def keys_written_with(table: CloudTable, *flags: object) -> set[str | None]:
    """Returns the KMS keys of an optimize's writes. MinIO has no KMS, so the relay answers them and stores nothing."""
    taken: set[str] = set()

    def take(request: Request) -> Response | None:
        if request.method != "PUT":
            return None
        is_taken = request.path in taken
        taken.add(request.path)
        return xml_error(412, "PreconditionFailed") if is_taken else Response(200, headers={"etag": '"1"'})

    table.relay.set_hook(take)
    table.run("optimize", table.url, *APPLY, *flags)
    assert any(map(is_data_write, table.relay.seen))
    return {request.headers.get(KMS_HEADER) for request in table.relay.seen if request.method == "PUT"}


def a_kms_key_is_never_dropped(table: CloudTable) -> None:
    with_two_files(table)
    assert keys_written_with(table) == {None}
    assert keys_written_with(table, "--storage-option", f"aws_sse_kms_key_id={KMS_KEY}") == {KMS_KEY}
    saved = {"options": {"aws_sse_kms_key_id": KMS_KEY}}
    table.write("settings.json", json.dumps({"format": 2, "connections": {table.cloud.url: saved}}))
    assert keys_written_with(table) == {KMS_KEY}


def a_conflict_is_not_taken_for_a_stored_file(table: CloudTable) -> None:
    with_two_files(table)
    table.relay.set_hook(lambda request: xml_error(412, "PreconditionFailed") if is_data_write(request) else None)
    table.fails(["does not have it"], "optimize", table.url, *APPLY)
    assert table.peer().version() == 1
    conflicts = [xml_error(409, "ConditionalRequestConflict")] * 2
    table.relay.set_hook(lambda request: conflicts.pop() if conflicts and is_data_write(request) else None)
    table.output("optimize", table.url, *APPLY)
    assert not conflicts and table.peer().version() == 2 and table.peer_ids() == [1, 2]


def failing_delete(table: CloudTable, code: str, times: int) -> Callable[[Request], Response | None]:
    """Returns a hook under which one file of a bulk delete fails `times` times."""
    key = next(key for key in keys_of(table) if key.endswith(".parquet"))
    fault = f"<DeleteResult><Error><Key>{key}</Key><Code>{code}</Code><Message>No.</Message></Error></DeleteResult>"
    responses = [Response(200, fault.encode())] * times
    return lambda request: responses.pop() if responses and key.encode() in request.body else None


def one_key_of_a_bulk_delete_fails(table: CloudTable) -> None:
    with_two_unneeded_files(table)
    table.relay.set_hook(failing_delete(table, "AccessDenied", 9))
    table.fails(["access is denied", "AccessDenied: for key", ".parquet"], "vacuum", table.url, *VACUUM)
    table.relay.set_hook(failing_delete(table, "SlowDown", 2))
    table.output("vacuum", table.url, *VACUUM)
    deletes = [request.body for request in table.relay.seen if request.method == "POST"]
    assert [body.count(b".parquet") for body in deletes if b"probe" not in body] == [2, 1, 1]


def odd_keys_are_passed_over(table: CloudTable) -> None:
    """MinIO stores no such key, so they are put into its listings."""
    with_two_unneeded_files(table)
    about = "<Size>9</Size><LastModified>2020-01-01T00:00:00Z</LastModified>"
    names = [f"{table.home.name}//old.parquet", f"/{table.home.name}/old.parquet", f"{table.home.name}/../old.parquet"]
    odd = "".join(f"<Contents><Key>{name}</Key>{about}</Contents>" for name in names)

    def add_keys(request: Request) -> Response:
        response = table.relay.forward(request)
        response.body = response.body.replace(b"<Contents>", f"{odd}<Contents>".encode(), 1)
        if request.method != "HEAD":
            response.headers.pop("content-length", None)
        return response

    table.relay.set_hook(add_keys)
    assert len(table.lines("vacuum", table.url, "--json", *VACUUM)) == 2
    assert not any(b"old.parquet" in request.body for request in table.relay.seen)


def the_buckets_region_is_followed(table: CloudTable) -> None:
    with_two_files(table)
    table.environment["AWS_REGION"] = "us-west-2"
    opt_in = "<Message>The ap-east-1 location constraint is incompatible for the region specific endpoint</Message>"
    for region, response in (
        ("eu-west-1", Response(301, headers={"x-amz-bucket-region": "eu-west-1"})),
        ("eu-west-2", xml_error(400, "AuthorizationHeaderMalformed", "<Region>eu-west-2</Region>")),
        ("ap-east-1", xml_error(400, "IllegalLocationConstraintException", opt_in)),
    ):

        def move(request: Request, region: str = region, response: Response = response) -> Response | None:
            return None if f"/{region}/" in request.headers["authorization"] else response

        table.relay.set_hook(move)
        assert table.ids() == [1, 2]
    table.output("optimize", table.url, *APPLY)


def a_redirect_is_not_followed(table: CloudTable) -> None:
    elsewhere = Relay(table.relay.upstream)
    table.environment["AWS_SESSION_TOKEN"] = "dummy-token"
    table.relay.set_hook(lambda _: Response(307, headers={"location": f"{elsewhere.url}/lake"}))
    table.fails(["redirects to 127.0.0.1"], "rows", table.url)
    assert elsewhere.seen == []


def advice_fits_the_credentials(table: CloudTable) -> None:
    message = f"<Message>The key {KEY_ID} with dummy-token does not exist.</Message>"
    table.relay.set_hook(lambda _: xml_error(403, "InvalidAccessKeyId", message))
    table.environment["AWS_SESSION_TOKEN"] = "dummy-token"
    table.fails(["does not exist", "Check AWS_ACCESS_KEY_ID"], "rows", table.url)
    keys = f"aws_access_key_id = {KEY_ID}\naws_secret_access_key = {SECRET}\naws_session_token = dummy-token\n"
    guarded = "role_arn = arn:aws:iam::000000000000:role/dummy\nsource_profile = plain\nmfa_serial = 1\n"
    table.write(".aws/config", f"[profile plain]\n{keys}[profile mfa]\n{guarded}[profile web]\nlogin_session = me\n")
    typed = [f"--storage-option={line.replace(' ', '')}" for line in keys.splitlines()]
    table.fails(["that you have given"], "rows", table.url, *typed)
    table.fails(["the keys or the role of the profile `plain`"], "rows", table.url, "--profile", "plain")
    table.fails(["needs an MFA code"], "rows", table.url, "--profile", "mfa")
    table.fails(["`aws login --profile web`"], "rows", table.url, "--profile", "web")


def a_machine_without_a_role_is_no_missing_table(table: CloudTable) -> None:
    table.unset("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
    table.environment["AWS_METADATA_ENDPOINT"] = table.relay.url
    table.relay.set_hook(lambda request: Response(200, b"t") if request.method == "PUT" else Response(404))
    table.fails(["cannot sign in", "has a role"], "rows", table.url, "--instance-metadata")


def with_tls(table: CloudTable) -> tuple[Relay, Path]:
    """Returns a TLS relay, and the certificate of the private authority that signed the relay's own."""
    new = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2"]
    leaf = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    for name, more in (("ca", []), ("leaf", ["-CA", "ca.pem", "-CAkey", "ca.key", *leaf])):
        files = ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem"]
        subprocess.run([*new, *files, *more], cwd=table.home, check=True, capture_output=True, timeout=60)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(table.home / "leaf.pem", table.home / "leaf.key")
    table.environment["NO_PROXY"] = "127.0.0.1"
    return Relay(table.relay.upstream, tls=context), table.home / "ca.pem"


def a_profiles_bundle_is_trusted_for_its_role_too(table: CloudTable) -> None:
    table.append(1)
    relay, authority = with_tls(table)
    table.environment["AWS_ENDPOINT_URL"] = relay.url
    keys = f"[profile base]\naws_access_key_id = {KEY_ID}\naws_secret_access_key = {SECRET}\n"
    role = "[profile role]\nrole_arn = arn:aws:iam::000000000000:role/dummy\nsource_profile = base\n"
    table.write(".aws/config", keys + role)
    for profile in ("base", "role"):
        table.fails(["authority that this machine does not trust"], "rows", table.url, "--profile", profile)
    # A Windows editor saves the file with a BOM and CRLF.
    authority.write_text(authority.read_text(), encoding="utf-8-sig", newline="\r\n")
    table.write(".aws/config", f"{keys}{role}ca_bundle = ~/{authority.name}\n")

    def name_the_role(request: Request) -> Response | None:
        """MinIO leaves the role's ARN out, and the AWS SDK needs it."""
        if request.method != "POST":
            return None
        body = relay.forward(request).body
        return Response(200, body.replace(b"<Arn></Arn>", b"<Arn>arn:aws:sts::000000000000:assumed-role/dummy</Arn>"))

    relay.set_hook(name_the_role)
    assert table.ids("--profile", "role") == [1]
    table.environment["AWS_CA_BUNDLE"] = str(table.home / "ca.key")
    table.fails(["ca.key", "holds no certificate"], "rows", table.url)
    table.environment |= {"DATABRICKS_HOST": relay.url, "DATABRICKS_TOKEN": "dummy-token"}
    table.fails(["certificate of the catalog", "SSL_CERT_FILE"], "rows", "uc://main.sales.orders")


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
