"""Tests where Databricks, going by its SDK, differs from the open-source server. A hook edits the server's replies."""

import json
from typing import Any

from aws_cases import KMS_KEY, VACUUM, keys_of, keys_written_with
from catalog_fault_cases import with_two_rows
from relay import Response, Request, reply
from servers import KEY_ID, SECRET
from cloud_table import APPLY
from unity import Case, UnitySchema, failure

OWN_KEYS = {"AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET}


def describe_with(schema: UnitySchema, fields: dict[str, Any], credentials: Response | None = None) -> None:
    """Adds `fields` to the catalog's description of the table."""

    def change(call: Request) -> Response | None:
        if "/tables/" not in call.path:
            return credentials
        return reply(json.loads(schema.calls.forward(call).body) | fields)

    schema.calls.set_hook(change)


def the_catalogs_kms_key_is_used(schema: UnitySchema) -> None:
    with_two_rows(schema)
    details = {"sse_encryption_details": {"algorithm": "AWS_SSE_KMS", "aws_kms_key_arn": KMS_KEY}}
    describe_with(schema, {"encryption_details": details})
    assert keys_written_with(schema) == {KMS_KEY}
    assert keys_written_with(schema, "--storage-option", "aws_sse_kms_key_id=given") == {"given"}
    schema.environment |= OWN_KEYS
    assert keys_written_with(schema, "--own-credentials") == {KMS_KEY}

    describe_with(schema, {"encryption_details": {"sse_encryption_details": {"algorithm": "AWS_SSE_FUTURE"}}})
    assert schema.ids() == [1, 2]
    schema.fails(["nothing was changed", "AWS_SSE_FUTURE"], "optimize", schema.url, *APPLY)


def external_access_is_off(schema: UnitySchema) -> None:
    with_two_rows(schema)
    schema.environment |= OWN_KEYS
    off = failure(403, "PERMISSION_DENIED", "External Data Access is disabled for the metastore.")
    describe_with(schema, {"data_source_format": "DELTA_UNIFORM_ICEBERG"}, off)
    schema.fails(["is disabled", "--own-credentials", "sql --spark"], "rows", schema.url)
    assert schema.relay.seen == []
    schema.write(".databrickscfg", f"[dev]\nhost = {schema.calls.url}\ntoken = {schema.unity.token}\n")
    assert schema.ids("--own-credentials", "--profile", "dev") == [1, 2]
    schema.output("optimize", schema.url, "--own-credentials", *APPLY)
    describe_with(schema, {"metastore_id": "dummy", "table_type": "MANAGED"}, off)
    schema.fails(["only Databricks may write"], "restore", schema.url, "--to", 0, "--own-credentials", *APPLY)
    assert schema.peer().version() == 2


def vacuum_is_sent_to_spark(schema: UnitySchema) -> None:
    with_two_rows(schema)
    schema.peer().delete()
    before = keys_of(schema)
    describe_with(schema, {"metastore_id": "dummy"})
    schema.fails(["Databricks' catalog", "shallow clones", "--spark"], "vacuum", schema.url, *VACUUM)
    assert keys_of(schema) == before
    schema.output("vacuum", schema.url, "--spark", "sc://127.0.0.1:9")


def the_workspace_is_named_in_each_call(schema: UnitySchema) -> None:
    with_two_rows(schema)
    schema.environment["DATABRICKS_HOST"] += "/explore/data?o=11"
    for variables, wanted in (({}, "11"), ({"DATABRICKS_WORKSPACE_ID": "22"}, "22")):
        schema.environment |= variables
        schema.calls.set_hook(lambda _: None)
        assert schema.ids() == [1, 2]
        assert {call.headers.get("x-databricks-workspace-id") for call in schema.calls.seen} == {wanted}


def a_missing_default_profile_has_no_substitute(schema: UnitySchema) -> None:
    with_two_rows(schema)
    schema.unset("DATABRICKS_HOST", "DATABRICKS_TOKEN")
    login = f"host = {schema.calls.url}\ntoken = {schema.unity.token}\n"
    schema.write(".databrickscfg", f"[DEFAULT]\n{login}[__settings__]\ndefault_profile = gone\n")
    schema.fails(["no profile `gone`"], "rows", schema.url)
    assert schema.calls.seen == []


def a_login_that_is_lacking_is_named_only_if_one_is_needed(schema: UnitySchema) -> None:
    with_two_rows(schema)
    schema.unset("DATABRICKS_TOKEN")
    schema.environment["ARM_CLIENT_SECRET"] = "dummy-token"
    schema.fails(["an Azure service principal, which deltaglass cannot"], "rows", schema.url)
    schema.calls.set_hook(lambda call: call.headers.update(authorization=f"Bearer {schema.unity.token}"))
    assert schema.ids() == [1, 2]


CASES: list[Case] = [
    the_catalogs_kms_key_is_used,
    external_access_is_off,
    vacuum_is_sent_to_spark,
    the_workspace_is_named_in_each_call,
    a_missing_default_profile_has_no_substitute,
    a_login_that_is_lacking_is_named_only_if_one_is_needed,
]
