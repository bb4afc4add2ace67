"""Tests what Azure, OneLake and Entra ID are documented to do and Azurite does not."""

from aws_cases import VACUUM, with_two_files, with_two_unneeded_files
from credential_cases import reading_sas
from relay import Answer, Exchange, refusal, reply
from servers import ACCOUNT
from cloud_table import APPLY, Case, Trial

SAS = "sv=1&sig=dummy-signature"


def leave_the_emulator(trial: Trial) -> None:
    """Outside emulator mode, `object_store` takes any credentials and any account."""
    trial.forget("AZURE_STORAGE_USE_EMULATOR")
    trial.environment["AZURE_STORAGE_ENDPOINT"] = f"{trial.relay.url}/{ACCOUNT}"


def each_spelling_opens(trial: Trial) -> None:
    trial.append(1)
    leave_the_emulator(trial)
    for address in (
        f"wasbs://lake@{ACCOUNT}.blob.core.windows.net",
        f"abfss://lake@{ACCOUNT}.dfs.core.chinacloudapi.cn",
        f"https://{ACCOUNT}.blob.core.usgovcloudapi.net/lake",
    ):
        trial.url = f"{address}/{trial.home.name}"
        assert trial.ids() == [1]
    trial.refusal(["no host of Azure"], "rows", f"abfss://lake@{ACCOUNT}.dfs.example.org/t")


def vacuum_needs_no_batch(trial: Trial) -> None:
    with_two_unneeded_files(trial)
    leave_the_emulator(trial)
    busy = [refusal(503, "ServerBusy")]

    def as_onelake(exchange: Exchange) -> Answer | None:
        if "comp=batch" in exchange.path:
            return reply({"error": {"code": "BadRequest"}}, 400)
        return busy.pop() if busy and exchange.method == "DELETE" and ".parquet" in exchange.path else None

    trial.relay.set_hook(as_onelake)
    assert len(trial.lines("vacuum", trial.url, "--json", *VACUUM)) == 2
    assert not busy and trial.lines("vacuum", trial.url, "--json", *VACUUM) == []


def a_409_keeps_its_cause(trial: Trial) -> None:
    with_two_files(trial)
    archived = Answer(409, headers={"x-ms-error-code": "BlobArchived"})
    trial.relay.set_hook(lambda exchange: archived if ".parquet" in exchange.path else None)
    trial.refusal([".parquet", "archive tier"], "rows", trial.url)
    held = refusal(409, "BlobImmutableDueToLegalHold")
    trial.relay.set_hook(lambda exchange: held if exchange.method == "PUT" and ".parquet" in exchange.path else None)
    trial.refusal(["legal hold"], "optimize", trial.url, *APPLY)
    assert trial.peer().version() == 1


def a_sas_goes_to_one_account(trial: Trial) -> None:
    """No account is named beside the SAS, so it is taken to belong to the first account that is opened."""
    trial.append(1)
    leave_the_emulator(trial)
    trial.forget("AZURE_STORAGE_ACCOUNT_KEY", "AZURE_STORAGE_ACCOUNT_NAME")
    trial.environment["AZURE_STORAGE_SAS_TOKEN"] = reading_sas()
    trial.write("az", "#!/bin/sh\nexit 1\n")
    own = f"abfss://lake@{ACCOUNT}.dfs.core.windows.net/{trial.home.name}"
    trial.refusal(["other.dfs", "AZURE_STORAGE_ACCOUNT_NAME"], "compare", own, "abfss://c@other.dfs.core.windows.net/t")
    assert trial.relay.seen and all(exchange.path.startswith(f"/{ACCOUNT}/lake") for exchange in trial.relay.seen)


def an_old_login_is_named(trial: Trial) -> None:
    leave_the_emulator(trial)
    trial.forget("AZURE_STORAGE_ACCOUNT_KEY")
    application = {"AZURE_CLIENT_ID": "dummy", "AZURE_TENANT_ID": "dummy", "AZURE_AUTHORITY_HOST": trial.relay.url}
    trial.environment |= application | {"AZURE_CLIENT_SECRET": "dummy-token"}
    said = "AADSTS7000222: The provided client secret keys for app 'dummy' are expired.\r\nTrace ID: 1"
    trial.relay.set_hook(lambda _: reply({"error": "invalid_client", "error_description": said}, 401))
    trial.refusal(["AADSTS7000222", "are expired", "make a new one in Entra ID"], "rows", trial.url)
    assert "az login" not in trial.run("rows", trial.url).stderr

    trial.forget("AZURE_CLIENT_SECRET")
    trial.environment["AZURE_CLIENT_CERTIFICATE_PATH"] = "dummy.pem"
    trial.refusal(["a client certificate, which deltaglass cannot"], "rows", trial.url)

    trial.environment["AZURE_STORAGE_SAS_TOKEN"] = SAS
    detail = "<AuthenticationErrorDetail>Not valid in the time frame: Expiry [2020]</AuthenticationErrorDetail>"
    trial.relay.set_hook(lambda _: refusal(403, "AuthenticationFailed", detail))
    trial.refusal(["have expired", "Expiry [2020]", "Check the SAS"], "rows", trial.url)


CASES: list[Case] = [
    each_spelling_opens,
    vacuum_needs_no_batch,
    a_409_keeps_its_cause,
    a_sas_goes_to_one_account,
    an_old_login_is_named,
]
