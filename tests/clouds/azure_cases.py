"""Tests what Azure, OneLake and Entra ID are documented to do and Azurite does not."""

from aws_cases import VACUUM, with_two_files, with_two_unneeded_files
from credential_cases import reading_sas
from relay import Response, Request, xml_error, reply
from servers import ACCOUNT
from cloud_table import APPLY, Case, CloudTable

SAS = "sv=1&sig=dummy-signature"


def leave_the_emulator(table: CloudTable) -> None:
    """Outside emulator mode, `object_store` takes any credentials and any account."""
    table.unset("AZURE_STORAGE_USE_EMULATOR")
    table.environment["AZURE_STORAGE_ENDPOINT"] = f"{table.relay.url}/{ACCOUNT}"


def each_spelling_opens(table: CloudTable) -> None:
    table.append(1)
    leave_the_emulator(table)
    for address in (
        f"wasbs://lake@{ACCOUNT}.blob.core.windows.net",
        f"abfss://lake@{ACCOUNT}.dfs.core.chinacloudapi.cn",
        f"https://{ACCOUNT}.blob.core.usgovcloudapi.net/lake",
    ):
        table.url = f"{address}/{table.home.name}"
        assert table.ids() == [1]
    table.fails(["not a host of Azure"], "rows", f"abfss://lake@{ACCOUNT}.dfs.example.org/t")


def vacuum_needs_no_batch(table: CloudTable) -> None:
    with_two_unneeded_files(table)
    leave_the_emulator(table)
    busy = [xml_error(503, "ServerBusy")]

    def as_onelake(request: Request) -> Response | None:
        if "comp=batch" in request.path:
            return reply({"error": {"code": "BadRequest"}}, 400)
        return busy.pop() if busy and request.method == "DELETE" and ".parquet" in request.path else None

    table.relay.set_hook(as_onelake)
    assert len(table.lines("vacuum", table.url, "--json", *VACUUM)) == 2
    assert not busy and table.lines("vacuum", table.url, "--json", *VACUUM) == []


def a_409_keeps_its_cause(table: CloudTable) -> None:
    with_two_files(table)
    archived = Response(409, headers={"x-ms-error-code": "BlobArchived"})
    table.relay.set_hook(lambda request: archived if ".parquet" in request.path else None)
    table.fails([".parquet", "archive tier"], "rows", table.url)
    held = xml_error(409, "BlobImmutableDueToLegalHold")
    table.relay.set_hook(lambda request: held if request.method == "PUT" and ".parquet" in request.path else None)
    table.fails(["legal hold"], "optimize", table.url, *APPLY)
    assert table.peer().version() == 1


def a_sas_goes_to_one_account(table: CloudTable) -> None:
    """No account is named beside the SAS, so it is taken to belong to the first account that is opened."""
    table.append(1)
    leave_the_emulator(table)
    table.unset("AZURE_STORAGE_ACCOUNT_KEY", "AZURE_STORAGE_ACCOUNT_NAME")
    table.environment["AZURE_STORAGE_SAS_TOKEN"] = reading_sas()
    table.write("az", "#!/bin/sh\nexit 1\n")
    own = f"abfss://lake@{ACCOUNT}.dfs.core.windows.net/{table.home.name}"
    table.fails(["other.dfs", "AZURE_STORAGE_ACCOUNT_NAME"], "compare", own, "abfss://c@other.dfs.core.windows.net/t")
    assert table.relay.seen and all(request.path.startswith(f"/{ACCOUNT}/lake") for request in table.relay.seen)


def an_old_login_is_named(table: CloudTable) -> None:
    leave_the_emulator(table)
    table.unset("AZURE_STORAGE_ACCOUNT_KEY")
    application = {"AZURE_CLIENT_ID": "dummy", "AZURE_TENANT_ID": "dummy", "AZURE_AUTHORITY_HOST": table.relay.url}
    table.environment |= application | {"AZURE_CLIENT_SECRET": "dummy-token"}
    message = "AADSTS7000222: The provided client secret keys for app 'dummy' are expired.\r\nTrace ID: 1"
    table.relay.set_hook(lambda _: reply({"error": "invalid_client", "error_description": message}, 401))
    table.fails(["AADSTS7000222", "are expired", "make a new one in Entra ID"], "rows", table.url)
    assert "az login" not in table.run("rows", table.url).stderr

    table.unset("AZURE_CLIENT_SECRET")
    table.environment["AZURE_CLIENT_CERTIFICATE_PATH"] = "dummy.pem"
    table.fails(["a client certificate, which deltaglass cannot"], "rows", table.url)

    table.environment["AZURE_STORAGE_SAS_TOKEN"] = SAS
    detail = "<AuthenticationErrorDetail>Not valid in the time frame: Expiry [2020]</AuthenticationErrorDetail>"
    table.relay.set_hook(lambda _: xml_error(403, "AuthenticationFailed", detail))
    table.fails(["have expired", "Expiry [2020]", "Check the SAS"], "rows", table.url)


CASES: list[Case] = [
    each_spelling_opens,
    vacuum_needs_no_batch,
    a_409_keeps_its_cause,
    a_sas_goes_to_one_account,
    an_old_login_is_named,
]
