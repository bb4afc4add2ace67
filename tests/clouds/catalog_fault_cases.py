"""Tests logins, and a catalog that refuses, throttles or is gone."""

import base64
import json
import time

from relay import Response, Request, reply
from cloud_table import APPLY
from unity import Case, UnitySchema, failure


def with_two_rows(schema: UnitySchema) -> None:
    schema.append(1)
    schema.append(2)
    schema.register()


def profiles(schema: UnitySchema) -> None:
    with_two_rows(schema)
    host, token = schema.calls.url, schema.unity.token
    # The file has a Windows editor's BOM and CRLF, and a URL copied from the browser.
    good = f"HOST = {host}/explore/data?o=1\r\ntoken={token} ; mine\r\n"
    schema.write(".databrickscfg", f"\ufeff; logins\r\n[DEFAULT]\r\n{good}[dev]\r\n{good}[bare]\r\nhost = {host}\r\n")
    # Neither the environment's token nor the default's goes to another profile's host.
    schema.fails(["401", "the profile `bare` has none"], "rows", schema.url, "--profile", "bare")
    assert all("authorization" not in call.headers for call in schema.calls.seen)
    schema.environment["DATABRICKS_TOKEN"] = "dummy-token"
    schema.fails(["401", "The token in the environment is wrong"], "rows", schema.url)
    assert schema.ids("--profile", "dev") == [1, 2]
    schema.fails(["no profile `prod`", "DEFAULT, dev and bare"], "rows", schema.url, "--profile", "prod")
    schema.unset("DATABRICKS_HOST", "DATABRICKS_TOKEN")
    assert schema.ids() == [1, 2]
    schema.write(".databrickscfg", f"[DEFAULT]\n{token}")
    schema.fails([".databrickscfg cannot be read", "line 2"], "rows", schema.url)
    schema.write(".databrickscfg", "")
    schema.fails(["no catalog is named", "DATABRICKS_HOST"], "rows", schema.url)


def browser_login(schema: UnitySchema) -> None:
    """A script stands in for the Databricks CLI, and its first token has expired."""
    with_two_rows(schema)
    schema.write(".databrickscfg", f"[web]\nhost = {schema.calls.url}\nauth_type = databricks-cli\n")
    schema.fails(["Databricks CLI", "Install"], "rows", schema.url, "--profile", "web")
    schema.write("databricks", "#!/bin/sh\necho 'Error: the refresh token is invalid' >&2; exit 1")
    schema.fails(["refresh token", "databricks auth login --profile web"], "rows", schema.url, "--profile", "web")
    fresh, old = (json.dumps({"access_token": token}) for token in (schema.unity.token, "dummy-token"))
    asked = schema.home / "asked"
    schema.write("databricks", f"#!/bin/sh\n[ -e {asked} ] && echo '{fresh}' || echo '{old}'\necho \"$@\" >>{asked}")
    assert schema.ids("--profile", "web") == [1, 2]
    assert asked.read_text() == "auth token --profile web\n" * 2


def service_principal(schema: UnitySchema) -> None:
    """A hook stands in for Databricks' token endpoint."""
    with_two_rows(schema)
    basic_auth = "Basic " + base64.b64encode(b"robot:dummy-token").decode()

    def issue_token(call: Request) -> Response | None:
        if call.path != "/oidc/v1/token":
            return None
        is_known = call.headers["authorization"] == basic_auth and b"grant_type=client_credentials" in call.body
        return reply({"access_token": schema.unity.token, "expires_in": 3600}) if is_known else reply({}, 401)

    schema.calls.set_hook(issue_token)
    schema.unset("DATABRICKS_TOKEN")
    schema.environment |= {"DATABRICKS_CLIENT_ID": "robot", "DATABRICKS_CLIENT_SECRET": "dummy-token"}
    assert schema.ids() == [1, 2]
    assert [call.path for call in schema.calls.seen].count("/oidc/v1/token") == 1
    schema.environment["DATABRICKS_CLIENT_ID"] = "another"
    schema.fails(["gives no token", "client_secret"], "rows", schema.url)


def empty_pages(schema: UnitySchema) -> None:
    with_two_rows(schema)

    def empty_page(call: Request) -> Response | None:
        if "/tables?" not in call.path:
            return None
        if "page_token" not in call.path:
            return reply({"next_page_token": "a b&c"})
        if call.path.endswith("page_token=a+b%26c"):
            return reply({"tables": [], "next_page_token": "last"})
        call.path = call.path.removesuffix("&page_token=last")
        return None

    schema.calls.set_hook(empty_page)
    assert [line["path"] for line in schema.lines("tables", f"uc://{schema.catalog}.sales", "--json")] == [schema.url]
    schema.stub("/tables?", reply({"next_page_token": "again"}))
    schema.fails(["does not answer as a Unity Catalog"], "tables", f"uc://{schema.catalog}.sales")


def denials(schema: UnitySchema) -> None:
    with_two_rows(schema)
    denied = failure(403, "PERMISSION_DENIED", "Access denied.")
    schema.stub("/tables/", denied)
    schema.fails(["403: Access denied", "SELECT"], "rows", schema.url)
    schema.stub("/tables?", denied)
    schema.fails(["USE SCHEMA"], "tables", f"uc://{schema.catalog}.sales")
    done = schema.run("tables", f"uc://{schema.catalog}")
    assert done.returncode == 0 and f"warning: cannot list uc://{schema.catalog}.sales" in done.stderr
    schema.stub("credentials", denied)
    schema.fails(["no credentials to read", "EXTERNAL USE SCHEMA"], "rows", schema.url)
    schema.calls.set_hook(lambda call: denied if b"READ_WRITE" in call.body else None)
    schema.fails(["nothing was changed", "MODIFY", "--spark"], "restore", schema.url, "--to", 0, *APPLY)
    assert schema.peer().version() == 1
    schema.stub("/", failure(403, "403", f"Invalid access token {schema.unity.token}."))
    schema.fails(["does not accept the login"], "rows", schema.url)


def throttling(schema: UnitySchema) -> None:
    with_two_rows(schema)
    times = []

    def throttle(_: Request) -> Response | None:
        times.append(time.monotonic())
        return Response(429, headers={"retry-after": "1"}) if len(times) == 1 else None

    schema.calls.set_hook(throttle)
    assert schema.ids() == [1, 2] and times[1] - times[0] >= 1
    schema.stub("/", Response(429, headers={"retry-after": "3600"}))
    schema.fails(["throttling", "Try again"], "rows", schema.url)
    assert len(schema.calls.seen) == 1
    schema.stub("/", Response(429, headers={"retry-after": "20"}))
    schema.cancel_when(lambda: bool(schema.calls.seen), "rows", schema.url)


def outages(schema: UnitySchema) -> None:
    with_two_rows(schema)
    glitches = [Response(503), Response(200, b'{"name": "orders"}', breaks_off=True)]
    schema.calls.set_hook(lambda _: glitches.pop() if glitches else None)
    assert schema.ids() == [1, 2]
    schema.stub("/", Response(503, b"<html>"))
    schema.fails(["keeps failing (503)"], "rows", schema.url)
    for response in (Response(200, b"<html>"), Response(303, headers={"location": "/login.html"}), Response(404)):
        schema.stub("/", response)
        schema.fails(["does not answer as a Unity Catalog", "Check the host in the environment"], "rows", schema.url)
    schema.environment["DATABRICKS_HOST"] = "http://127.0.0.1:9"
    schema.fails(["the catalog at http://127.0.0.1:9 does not answer"], "rows", schema.url)


CASES: list[Case] = [profiles, browser_login, service_principal, empty_pages, denials, throttling, outages]
