"""HDFS, SFTP and object stores: their settings, and then real servers."""

import gzip
import io
import shutil

import pyarrow as pa
import pyarrow.parquet
import pytest

from graph_assets.errors import LoadError
from graph_assets.plan.inputs.files import Compression, FileInput
from graph_assets.plan.inputs.text import Format
from graph_assets.sources.files.remote import base, hdfs
from tests.servers.base import HOST, free_port
from tests.servers.hdfs import write_site
from tests.servers.install import cache, run
from tests.sources.files.reading import LONG, NUMBERS, chunks_of, end_of, read, rows_in, source_of, write, zipped

DEFAULT = {"fs.defaultFS": "hdfs://one:8020", "dfs.namenode.http-address": "web:50070"}
servers = pytest.mark.servers


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("GRAPH_ASSETS_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("GRAPH_ASSETS_SERVERS", str(cache()))  # It would move with HOME.
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    monkeypatch.setattr(base, "_ATTEMPTS", 2)


@pytest.fixture(params=["hdfs", "s3", "gcs", "azure", "sftp"])
def remote(request, server):
    return server(request.param)


@pytest.mark.parametrize(
    ("url", "connection", "says"),
    [
        ("ftp://127.0.0.1/a.csv", {}, "Did you mean 'sftp'"),
        ("sftp://me:hunter2@127.0.0.1/a.csv", {}, "may not hold a password"),
        ("sftp://127.0.0.1:port/a.csv", {}, "address is not valid"),
        ("sftp://127.0.0.1/a.csv", {"pasword": "hunter2"}, "Did you mean 'password'"),
        ("sftp://127.0.0.1/a.csv", {"password": "${NOT_SET_ANYWHERE}"}, "variable is not set"),
        ("abfss://data/a.csv", {}, "write it as abfss://container@account"),
        ("abfss://data:hunter2@me.dfs.core.windows.net/a.csv", {}, "may not hold a password"),
        ("http://127.0.0.1?sig=hunter2", {}, "put a slash"),
        ("hdfs:///a.csv", {}, "name node is not known"),
        ("hdfs:///a.csv", {"core_site_path": __file__}, "configuration cannot be read"),
    ],
)
def test_bad_settings_are_problems(url, connection, says):
    [problem] = source_of(url, connection=connection).problems()
    assert says in str(problem)
    assert "hunter2" not in str(problem) + FileInput(paths=(url,)).name


@pytest.mark.parametrize(
    ("name", "site", "addresses"),
    [
        ("one:8020", {}, ["http://one:9870"]),
        ("one:8020", {"dfs.namenode.http-address": "0.0.0.0:50070"}, ["http://one:50070"]),
        ("one:8020", DEFAULT, ["http://web:50070"]),
        ("ONE", DEFAULT, ["http://web:50070"]),
        ("two:8020", DEFAULT, ["http://two:9870"]),
        ("two:8020", {"dfs.namenode.http-address": "one:50070"}, ["http://two:9870"]),
        (
            "two:8020",
            DEFAULT | {"dfs.namenode.rpc-address.b": "two", "dfs.namenode.http-address.b": "w:1"},
            ["http://w:1"],
        ),
        ("far", DEFAULT | {"dfs.ha.namenodes.far": "a", "dfs.namenode.rpc-address.far.a": "two"}, ["http://two:9870"]),
        (
            "pair",
            {
                "dfs.http.policy": "HTTPS_ONLY",
                "dfs.ha.namenodes.pair": "a, b",
                "dfs.namenode.https-address.pair.a": "one:1",
                "dfs.namenode.rpc-address.pair.b": "two:8020",
            },
            ["https://one:1", "https://two:9871"],
        ),
    ],
)
def test_hadoop_settings_give_the_web_addresses(name, site, addresses):
    assert hdfs.name_nodes(name, site) == addresses


def test_hadoop_without_a_cluster_reads_local_files(tmp_path):
    write_site(tmp_path / "core-site.xml", {"fs.defaultFS": "file:///"})
    path = write(tmp_path / "a.csv", "n\n1\n")
    assert read(f"hdfs://{path}", connection={"core_site_path": str(tmp_path / "core-site.xml")}) == [("1",)]


@pytest.mark.parametrize("scheme", ["sftp", "hdfs"])
def test_a_server_that_is_down_is_a_clear_error(scheme):
    address = f"{HOST}:{free_port()}"
    connection = {"webhdfs": f"http://{address}"} if scheme == "hdfs" else {"password": "unused"}
    with pytest.raises(LoadError, match=r"a\.csv: it cannot be read: .*(cannot be reached|is not available)"):
        read(f"{scheme}://{address}/a.csv", connection=connection)


@servers
def test_folders_globs_and_odd_names(remote):
    for number, name in enumerate(["a 港+%20&.csv", "b.txt", "keep/c.csv", "tmp/d.csv"]):
        folder = remote.put(f"listed/{name}", b"n\n%d\n" % number).removesuffix(name)
    options = {"connection": remote.connection}
    assert read(folder, **options) == [("0",), ("1",)]
    assert read(folder, recursive=True, exclude_folders="tmp", extensions=("csv",), **options) == [("0",), ("2",)]
    assert read(f"{folder}*/?.csv", **options) == [("2",), ("3",)]
    with source_of(f"{folder}b.text", **options) as source:
        assert "Did you mean 'b.txt'" in str(source.problems()[0])


@servers
def test_every_kind_of_format_is_read_and_resumed(remote):
    parquet = io.BytesIO()
    pyarrow.parquet.write_table(pa.table({"n": [cell for (cell,) in NUMBERS]}), parquet, row_group_size=9000)
    for content, options in [
        (LONG, {}),
        (gzip.compress(LONG), {"compression": Compression.GZIP}),
        (zipped(LONG), {"compression": Compression.ZIP}),
        (parquet.getvalue(), {"format": Format.PARQUET}),
    ]:
        with source_of(remote.put("formats.dat", content), connection=remote.connection, **options) as source:
            chunks = chunks_of(source, rows=25_000)
            assert rows_in(chunks) == NUMBERS
            assert rows_in(chunks_of(source, chunks[1].position(7), 50_000)) == NUMBERS[len(chunks[0]) + 7 :]


@servers
def test_a_file_that_grew_and_one_that_was_rewritten(remote):
    with source_of(remote.put("log.csv", b"n\n1"), connection=remote.connection) as source:
        position = end_of(chunks_of(source))
        remote.put("log.csv", b"n\n1\n2\n")
        [grown] = chunks_of(source, position)
        remote.put("log.csv", b"n\n3\n4\n")
        [rewritten] = chunks_of(source, end_of([grown]))
    assert (rows_in([grown]), grown.restarted) == ([("2",)], False)
    assert (rows_in([rewritten]), rewritten.restarted) == ([("3",), ("4",)], True)


@servers
def test_a_file_that_is_replaced_while_it_is_read(remote):
    with source_of(remote.put("replaced.csv", LONG), connection=remote.connection) as source:
        chunks = source.read(source.splits()[0], None, 1000)
        next(chunks)
        remote.put("replaced.csv", b"n\n1\n")
        with pytest.raises(LoadError, match="changed while it was read"):
            list(chunks)


@servers
def test_s3_refuses_a_wrong_secret_without_showing_it(server):
    s3 = server("s3")
    with pytest.raises(LoadError, match="ACCESS_DENIED") as error:
        read(s3.put("a.csv", b"n\n1\n"), connection={**s3.connection, "secret_key": "hunter2"})
    assert "hunter2" not in str(error.value)


@servers
def test_azure_takes_a_signature_and_refuses_a_wrong_login_without_showing_it(server):
    azure = server("azure")
    url = azure.put("a.csv", b"n\n1\n")
    assert read(url, connection={"endpoint": azure.url, "sas_token": azure.signature()}) == [("1",)]
    for login in ({"account_key": "hunter22"}, {"sas_token": "sv=2020-12-06&sig=hunter22"}):
        with pytest.raises(LoadError, match=r"a\.csv: it cannot be read") as error:
            read(url, connection={"endpoint": azure.url, **login})
        assert "hunter2" not in str(error.value)


@servers
def test_hdfs_passes_over_a_name_node_that_is_down(server):
    cluster = server("hdfs")
    connection = {"webhdfs": f"http://{HOST}:{free_port()},{cluster.url}"}
    assert read(cluster.put("a.csv", b"n\n1\n"), connection=connection) == [("1",)]


@servers
def test_sftp_checks_the_login_and_the_servers_key(server, tmp_path):
    sftp = server("sftp")
    url = sftp.put("a.csv", b"n\n1\n")
    with pytest.raises(LoadError, match="login was refused"):
        read(url, connection={"username": sftp.connection["username"], "password": "hunter2"})
    with pytest.raises(LoadError, match="key is not found in"):
        read(url, connection={**sftp.connection, "known_hosts": str(write(tmp_path / "none", ""))})
    remembered = tmp_path / "home/known_hosts"
    assert read(url, connection={**sftp.connection, "known_hosts": str(remembered)}) == [("1",)]
    remembered.write_text(f"[{HOST}]:{sftp.port} {(sftp.folder / 'user_key.pub').read_text()}")
    with pytest.raises(LoadError, match="key is not the one in"):
        read(url, connection=sftp.connection)


@servers
@pytest.mark.parametrize(
    ("lines", "refusal"),
    [
        ("[127.0.0.*]:{port} {own}", None),
        ("[127.0.0.*]:{port} {other}", "not the one in"),
        ("* {other}", "not the one in"),
        ("\ufeff[127.0.0.?]:* {other}\r\n", "not the one in"),
        ("*,![127.0.0.1]:{port},!127.0.0.1 {other}", None),
        ("@cert-authority *.example.com {other}\n@revoked * {other}\nhalf-a-line", None),
        ("@cert-authority [127.0.0.1]:{port} {authority}", None),
        ("@cert-authority [127.0.0.1]:{port} {other}", "not the one in"),
        ("@revoked * {own}", "is revoked in"),
        ("@revoked * {own}\n[127.0.0.1]:{port} {own}", "is revoked in"),
    ],
)
def test_sftp_reads_known_hosts_as_openssh_writes_it(server, tmp_path, lines, refusal):
    sftp = server("sftp")
    files = {"own": "host_key", "other": "user_key", "authority": "authority"}
    keys = {name: (sftp.folder / f"{file}.pub").read_text().strip() for name, file in files.items()}
    (tmp_path / "user/.ssh").mkdir(parents=True)
    (tmp_path / "user/.ssh/known_hosts").write_text(lines.format(port=sftp.port, **keys))
    url, logins = sftp.put("a.csv", b"n\n1\n"), sftp.log.read_text().count("Accepted")
    if refusal:
        with pytest.raises(LoadError, match=refusal):
            read(url, connection=sftp.connection)
        assert sftp.log.read_text().count("Accepted") == logins
        assert not (tmp_path / "home/known_hosts").exists()
    else:
        assert read(url, connection=sftp.connection) == [("1",)]


@servers
def test_sftp_refuses_a_server_whose_hashed_entry_has_a_key_of_another_type(server, tmp_path):
    sftp = server("sftp")
    run("ssh-keygen", "-q", "-t", "ecdsa", "-N", "", "-f", tmp_path / "other")
    (tmp_path / "home").mkdir()
    known = write(tmp_path / "home/known_hosts", f"[{HOST}]:{sftp.port} {(tmp_path / 'other.pub').read_text()}")
    run("ssh-keygen", "-H", "-f", known)
    with pytest.raises(LoadError, match="not the one in"):
        read(sftp.put("a.csv", b"n\n1\n"), connection=sftp.connection)


@servers
def test_sftp_takes_a_key_with_a_passphrase_and_the_users_own_key(server, tmp_path):
    sftp = server("sftp")
    url, user = sftp.put("a.csv", b"n\n1\n"), {"username": sftp.connection["username"]}
    (tmp_path / "user/.ssh").mkdir(parents=True)
    key = str(shutil.copy(sftp.connection["key"], tmp_path / "user/.ssh/id_ed25519"))
    assert read(url, connection=user) == [("1",)]
    run("ssh-keygen", "-p", "-a", "1", "-P", "", "-N", "open sesame", "-f", key)
    assert read(url, connection=user | {"key": key, "password": "open sesame"}) == [("1",)]
    with pytest.raises(LoadError, match="private key cannot be read"):
        read(url, connection=user | {"key": key, "password": "hunter2"})


@servers
def test_sftp_connects_again_when_a_transfer_breaks_off(server, proxy):
    sftp = server("sftp")
    front = proxy(sftp.port)
    url = sftp.put("long.csv", LONG).replace(str(sftp.port), str(front.port))
    with source_of(url, connection=sftp.connection) as source:
        reading = source.read(source.splits()[0], None, 5000)
        chunks = [next(reading)]
        front.drop_answer(b"")
        assert rows_in([*chunks, *reading]) == NUMBERS
    assert front.dropped == 1


@pytest.mark.slow
def test_hdfs_with_kerberos(server, monkeypatch):
    pytest.importorskip("gssapi")
    monkeypatch.setenv("KRB5_CONFIG", "/dev/null")  # So that it is restored afterwards.
    cluster = server("secure_hdfs")
    url = cluster.put("secret/long.csv", LONG)
    assert read("hdfs:///secret", connection=cluster.connection) == NUMBERS
    with pytest.raises(LoadError, match="Check the Kerberos settings"):
        read(url, connection={"webhdfs": cluster.url})
    with pytest.raises(LoadError, match="Kerberos gave nobody no ticket"):
        read(url, connection={**cluster.connection, "principal": "nobody"})
