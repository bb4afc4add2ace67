"""Tests logins, and a catalog that refuses, throttles or is gone."""

import base64
import json
import time

from relay import Answer, Exchange, reply
from cloud_table import APPLY
from unity import Case, Schema, failure


def ready(schema: Schema) -> None:
    schema.append(1)
    schema.append(2)
    schema.register()


def profiles(schema: Schema) -> None:
    ready(schema)
    host, token = schema.calls.url, schema.unity.token
    # The file has a Windows editor's BOM and CRLF, and a URL copied from the browser.
    good = f"HOST = {host}/explore/data?o=1\r\ntoken={token} ; mine\r\n"
    schema.write(".databrickscfg", f"\ufeff; logins\r\n[DEFAULT]\r\n{good}[dev]\r\n{good}[bare]\r\nhost = {host}\r\n")
    # Neither the environment's token nor the default's goes to another profile's host.
    schema.refusal(["401", "the profile `bare` has none"], "rows", schema.url, "--profile", "bare")
    assert all("authorization" not in call.headers for call in schema.calls.seen)
    schema.environment["DATABRICKS_TOKEN"] = "dummy-token"
    schema.refusal(["401", "The token in the environment is wrong"], "rows", schema.url)
    assert schema.ids("--profile", "dev") == [1, 2]
    schema.refusal(["no profile `prod`", "DEFAULT, dev and bare"], "rows", schema.url, "--profile", "prod")
    schema.forget("DATABRICKS_HOST", "DATABRICKS_TOKEN")
    assert schema.ids() == [1, 2]
    schema.write(".databrickscfg", f"[DEFAULT]\n{token}")
    schema.refusal([".databrickscfg cannot be read", "line 2"], "rows", schema.url)
    schema.write(".databrickscfg", "")
    schema.refusal(["no catalog is named", "DATABRICKS_HOST"], "rows", schema.url)


def browser_login(schema: Schema) -> None:
    """A script stands in for the Databricks CLI, and its first token has expired."""
    ready(schema)
    schema.write(".databrickscfg", f"[web]\nhost = {schema.calls.url}\nauth_type = databricks-cli\n")
    schema.refusal(["Databricks CLI", "Install"], "rows", schema.url, "--profile", "web")
    schema.write("databricks", "#!/bin/sh\necho 'Error: the refresh token is invalid' >&2; exit 1")
    schema.refusal(["refresh token", "databricks auth login --profile web"], "rows", schema.url, "--profile", "web")
    fresh, old = (json.dumps({"access_token": token}) for token in (schema.unity.token, "dummy-token"))
    asked = schema.home / "asked"
    schema.write("databricks", f"#!/bin/sh\n[ -e {asked} ] && echo '{fresh}' || echo '{old}'\necho \"$@\" >>{asked}")
    assert schema.ids("--profile", "web") == [1, 2]
    assert asked.read_text() == "auth token --profile web\n" * 2


def service_principal(schema: Schema) -> None:
    """A hook stands in for Databricks' token endpoint."""
    ready(schema)
    proof = "Basic " + base64.b64encode(b"robot:dummy-token").decode()

    def trade(call: Exchange) -> Answer | None:
        if call.path != "/oidc/v1/token":
            return None
        is_known = call.headers["authorization"] == proof and b"grant_type=client_credentials" in call.body
        return reply({"access_token": schema.unity.token, "expires_in": 3600}) if is_known else reply({}, 401)

    schema.calls.set_hook(trade)
    schema.forget("DATABRICKS_TOKEN")
    schema.environment |= {"DATABRICKS_CLIENT_ID": "robot", "DATABRICKS_CLIENT_SECRET": "dummy-token"}
    assert schema.ids() == [1, 2]
    assert [call.path for call in schema.calls.seen].count("/oidc/v1/token") == 1
    schema.environment["DATABRICKS_CLIENT_ID"] = "another"
    schema.refusal(["gives no token", "client_secret"], "rows", schema.url)


def empty_pages(schema: Schema) -> None:
    ready(schema)

    def hollow(call: Exchange) -> Answer | None:
        if "/tables?" not in call.path:
            return None
        if "page_token" not in call.path:
            return reply({"next_page_token": "a b&c"})
        if call.path.endswith("page_token=a+b%26c"):
            return reply({"tables": [], "next_page_token": "last"})
        call.path = call.path.removesuffix("&page_token=last")
        return None

    schema.calls.set_hook(hollow)
    assert [line["path"] for line in schema.lines("tables", f"uc://{schema.catalog}.sales", "--json")] == [schema.url]
    schema.answer("/tables?", reply({"next_page_token": "again"}))
    schema.refusal(["does not answer as a Unity Catalog"], "tables", f"uc://{schema.catalog}.sales")


def denials(schema: Schema) -> None:
    ready(schema)
    denied = failure(403, "PERMISSION_DENIED", "Access denied.")
    schema.answer("/tables/", denied)
    schema.refusal(["403: Access denied", "SELECT"], "rows", schema.url)
    schema.answer("/tables?", denied)
    schema.refusal(["USE SCHEMA"], "tables", f"uc://{schema.catalog}.sales")
    done = schema.run("tables", f"uc://{schema.catalog}")
    assert done.returncode == 0 and f"warning: cannot list uc://{schema.catalog}.sales" in done.stderr
    schema.answer("credentials", denied)
    schema.refusal(["no credentials to read", "EXTERNAL USE SCHEMA"], "rows", schema.url)
    schema.calls.set_hook(lambda call: denied if b"READ_WRITE" in call.body else None)
    schema.refusal(["nothing was changed", "MODIFY", "--spark"], "restore", schema.url, "--to", 0, *APPLY)
    assert schema.peer().version() == 1
    schema.answer("/", failure(403, "403", f"Invalid access token {schema.unity.token}."))
    schema.refusal(["does not accept the login"], "rows", schema.url)


def throttling(schema: Schema) -> None:
    ready(schema)
    times = []

    def throttle(_: Exchange) -> Answer | None:
        times.append(time.monotonic())
        return Answer(429, headers={"retry-after": "1"}) if len(times) == 1 else None

    schema.calls.set_hook(throttle)
    assert schema.ids() == [1, 2] and times[1] - times[0] >= 1
    schema.answer("/", Answer(429, headers={"retry-after": "3600"}))
    schema.refusal(["throttling", "Try again"], "rows", schema.url)
    assert len(schema.calls.seen) == 1
    schema.answer("/", Answer(429, headers={"retry-after": "20"}))
    schema.cancel_when(lambda: bool(schema.calls.seen), "rows", schema.url)


def outages(schema: Schema) -> None:
    ready(schema)
    blips = [Answer(503), Answer(200, b'{"name": "orders"}', breaks_off=True)]
    schema.calls.set_hook(lambda _: blips.pop() if blips else None)
    assert schema.ids() == [1, 2]
    schema.answer("/", Answer(503, b"<html>"))
    schema.refusal(["keeps failing (503)"], "rows", schema.url)
    for answer in (Answer(200, b"<html>"), Answer(303, headers={"location": "/login.html"}), Answer(404)):
        schema.answer("/", answer)
        schema.refusal(["does not answer as a Unity Catalog", "Check the host in the environment"], "rows", schema.url)
    schema.environment["DATABRICKS_HOST"] = "http://127.0.0.1:9"
    schema.refusal(["the catalog at http://127.0.0.1:9 does not answer"], "rows", schema.url)


CASES: list[Case] = [profiles, browser_login, service_principal, empty_pages, denials, throttling, outages]
