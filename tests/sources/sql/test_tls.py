"""A connection has all the TLS that its URL asks for, or is not made."""

import socket
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest

from graph_assets.errors import LoadError
from graph_assets.plan.inputs.sql import SqlInput
from graph_assets.sources import source_for
from graph_assets.sources.sql import tls
from tests.servers.base import HOST, PASSWORD
from tests.servers.install import certificate
from tests.sources.reading import Reader

CIPHER = "SELECT variable_value AS cipher FROM information_schema.session_status WHERE variable_name = 'Ssl_cipher'"
UNTRUSTED, OTHER_NAME = "self.signed certificate", "Hostname mismatch"


def input_of(url):
    return SqlInput(vendor="any", urls=(url,), queries=(CIPHER,), username="loader", password=PASSWORD)


@pytest.mark.servers
@pytest.mark.parametrize(
    ("url", "outcome"),  # The certificate names 127.0.0.1, and not localhost.
    [
        ("jdbc:mysql://{ip}?useSSL=false", False),
        ("jdbc:mysql://{name}?useSSL=true", True),
        ("jdbc:mysql://{ip}?useSSL=true&verifyServerCertificate=true", UNTRUSTED),
        ("jdbc:mysql://{ip}?sslMode=VERIFY_IDENTITY", UNTRUSTED),
        ("jdbc:mariadb://{ip}?useSsl=true", UNTRUSTED),
        ("jdbc:mariadb://{ip}?useSsl", UNTRUSTED),
        ("jdbc:mariadb://{ip}?useSsl=true&serverSslCert={ca}", True),
        ("jdbc:mariadb://{name}?useSsl=true&serverSslCert={ca}", OTHER_NAME),
        ("jdbc:mariadb://{name}?useSsl=true&serverSslCert={ca}&disableSslHostnameVerification=true", True),
        ("jdbc:mariadb://{name}?useSsl=true&trustServerCertificate=true", True),
        ("jdbc:mariadb://{name}?sslMode=verify-full&serverSslCert={ca}", OTHER_NAME),
        ("mysql://{ip}?ssl_disabled=true", False),
        ("mysql://{ip}?ssl_disabled=false", True),
        ("mysql://{name}?ssl_check_hostname=false", True),
        ("mysql://{ip}?ssl_verify_cert=true", UNTRUSTED),
        ("mysql://{ip}?ssl_ca={ca}&ssl_verify_cert=true&ssl_verify_identity=true", True),
        ("mysql://{name}?ssl_ca={ca}", OTHER_NAME),
        ("mysql://{name}?ssl_ca={ca}&ssl_check_hostname=false", True),
    ],
)
def test_mysql_encrypts_and_checks_as_asked(server, url, outcome):
    port = server("mysql", secure=True).port
    url = url.format(ip=f"{HOST}:{port}/shop", name=f"localhost:{port}/shop", ca=certificate() / "public.crt")
    if isinstance(outcome, bool):
        assert [bool(each) for each in Reader(input_of(url)).values("cipher")] == [outcome]
    else:
        with pytest.raises(LoadError, match=outcome):
            Reader(input_of(url)).read()


@pytest.mark.servers
def test_mysql_checks_the_host_name_under_the_systems_authorities_too(server, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate() / "public.crt"))
    url = f"mysql://localhost:{server('mysql', secure=True).port}/shop?ssl_verify_cert=true&ssl_verify_identity=true"
    with pytest.raises(LoadError, match=OTHER_NAME):
        Reader(input_of(url)).read()


@pytest.mark.parametrize(
    "url",
    [
        "jdbc:sqlserver://db",
        "jdbc:sqlserver://db;encrypt=true;trustServerCertificate=false",
        "jdbc:sqlserver://db;encrypt=strict;trustServerCertificate=true",
        "jdbc:jtds:sqlserver://db/shop;ssl=authenticate",
    ],
)
def test_a_check_of_sql_servers_certificate_is_refused_unless_waived(url):
    [problem] = source_for(input_of(url)).problems()
    assert "pymssql cannot make" in problem.message


def answer_without_tls(listener):
    """Stands in for a SQL Server that cannot encrypt. Returns what the client sends after the PRELOGIN exchange."""
    with listener, listener.accept()[0] as client:
        client.recv(4096)
        options = struct.pack(">BHHBHHB", 0, 11, 6, 1, 17, 1, 0xFF) + bytes([16, 0, 0, 0, 0, 0]) + b"\x02"
        client.sendall(struct.pack(">BBHHBB", 4, 1, 8 + len(options), 0, 1, 0) + options)
        return client.recv(4096)


@pytest.mark.parametrize(
    ("url", "logs_in"),
    [
        ("jdbc:sqlserver://{};trustServerCertificate=true", False),
        ("jdbc:jtds:sqlserver://{}/shop;ssl=require", False),
        ("mssql://{}/shop?encryption=require", False),
        ("jdbc:sqlserver://{};encrypt=false", True),
        ("jdbc:jtds:sqlserver://{}/shop", True),
    ],
)
def test_sql_server_gets_no_login_in_the_clear_when_the_url_asks_for_tls(url, logs_in):
    listener = socket.create_server((HOST, 0))
    listener.settimeout(60)
    input = input_of(url.format(f"{HOST}:{listener.getsockname()[1]}"))
    with ThreadPoolExecutor() as pool:
        heard = pool.submit(answer_without_tls, listener)
        with pytest.raises(LoadError, match="cannot connect"):
            Reader(input).read()
    assert ("loader".encode("utf-16-le") in heard.result()) == logs_in


@pytest.mark.parametrize(
    ("url", "old"), [("jdbc:mysql://db?useSSL=true", "1.1.2"), ("jdbc:jtds:sqlserver://db;ssl=require", "2.4.2")]
)
def test_a_driver_that_would_ignore_the_demand_is_refused(monkeypatch, url, old):
    monkeypatch.setattr(tls, "version", lambda _: old)
    [problem] = source_for(input_of(url)).problems()
    assert f"{old} does not enforce" in problem.message
