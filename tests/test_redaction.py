import pytest

from graph_assets.redaction import is_secret, redact, secret_options, secrets_in


@pytest.mark.parametrize(
    "name",
    [
        *("password", "trust_store_password", "PWD", "accessToken", "ticket", "credentials_base64", "odbc_connect"),
        *("account_key", "s3.access-key-id", "apikey", "X-Amz-Signature", "sig", "sasl.jaas.config", "ssl.key.pem"),
    ],
)
def test_the_secrets_of_every_driver_are_known(name):
    assert is_secret(name)


def test_other_settings_are_no_secrets():
    assert secrets_in({"username": "ann", "keyspace": "k", "ssl.key.location": "/k", "design": "d", "token": ""}) == []


def test_a_secret_is_hidden_whole_and_in_its_encoded_form():
    assert redact("ab, ab/c, ab%2Fc", ["ab", None, "ab/c"]) == "***, ***, ***"


def test_the_secrets_of_a_query_are_found():
    assert secret_options("/token?v=1&api_key=k=1&page=2") == [("api_key", "k=1")]
