"""Files on a web server: one that answers with ranges, and one that sends them whole."""

import gzip
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import pytest

from graph_assets.errors import LoadError
from graph_assets.plan.inputs.files import Compression, FileInput
from graph_assets.sources.files.remote import base
from tests import support
from tests.servers.base import HOST
from tests.sources.files.reading import LONG, NUMBERS, chunks_of, end_of, read, rows_in, source_of


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site = self.server
        site.requests.append((self.path, self.headers.get("Authorization")))
        site.cookies.append(self.headers.get("Cookie"))
        body, status, headers = site.files.get(unquote(self.path)), 200, {}
        if site.statuses:
            body, status = b"", site.statuses.pop()
        elif body is None:
            body, status = b"", 404
        elif isinstance(body, str):
            body, status, headers = b"", 302, {"Location": body, "Set-Cookie": "seen=1"}
        elif site.ranges and "Range" in self.headers:
            first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            span = f"bytes {first}-{min(last, len(body) - 1)}/{len(body)}"
            headers = {"Content-Range": span, "ETag": f'"{zlib.crc32(body)}"'}
            body, status = body[first : last + 1], 206 if body else 416
        self.send_response(status)
        for name, value in {"Content-Length": len(body) + site.missing, **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Site(ThreadingHTTPServer):
    """`files` has the content of each path, or the URL that it has moved to."""

    def __init__(self, ranges):
        super().__init__((HOST, 0), Handler)
        self.ranges, self.files, self.requests, self.statuses, self.missing = ranges, {}, [], [], 0
        self.cookies = []
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def put(self, path, content):
        self.files[path] = content
        return f"http://{HOST}:{self.server_port}{path}"

    def handle_error(self, *_):
        """A client may hang up once it has the headers."""

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


@pytest.fixture(params=[True, False], ids=["ranges", "whole"])
def site(request, monkeypatch):
    monkeypatch.setattr(base, "_ATTEMPTS", 2)
    monkeypatch.setenv("NO_PROXY", HOST)
    with Site(request.param) as running:
        yield running


def test_a_file_is_read_and_resumed(site):
    with source_of(site.put("/n.csv.gz?day=[1]", gzip.compress(LONG)), compression=Compression.GZIP) as source:
        chunks = chunks_of(source, rows=25_000)
        assert rows_in(chunks) == NUMBERS
        assert rows_in(chunks_of(source, chunks[1].position(7), 50_000)) == NUMBERS[len(chunks[0]) + 7 :]
    assert read(site.put("/empty.csv", b""), names=("n",)) == []


def test_other_content_of_the_same_size_is_noticed(site):
    with source_of(url := site.put("/a.csv", b"n\n1\n")) as source:
        position = end_of(chunks_of(source))
    with source_of(url) as source:
        assert chunks_of(source, position) == []
    with source_of(site.put("/a.csv", b"n\n2\n")) as source:
        [chunk] = chunks_of(source, position)
    assert (rows_in([chunk]), chunk.restarted) == ([("2",)], True)


def test_two_versions_are_never_mixed(site):
    with source_of(site.put("/a.csv", LONG)) as source:
        [split] = source.splits()
        site.put("/a.csv", LONG.replace(b"1", b"2"))
        if site.ranges:
            with pytest.raises(LoadError, match="changed while it was read"):
                list(source.read(split, None, 50_000))
        else:
            assert rows_in(source.read(split, None, 50_000)) == NUMBERS


def test_faults_are_retried_or_named(site):
    url = site.put("/a.csv", b"n\n1\n")
    site.statuses = [503]
    assert read(url) == [("1",)]
    site.statuses = [403]
    with pytest.raises(LoadError, match=r"a\.csv: it cannot be read: the server answers 403 Forbidden"):
        read(url)
    with source_of(f"{url}?page=2") as source:
        assert "there is no such file" in str(source.problems()[0])
    with pytest.raises(LoadError, match="cannot be listed"):
        read(url.replace("a.csv", "{%Y}.csv"))
    site.missing = 5
    with pytest.raises(LoadError, match=r"a\.csv: it cannot be read: .*IncompleteRead"):
        read(url)


def test_a_login_goes_to_its_own_host_alone_and_into_no_name(site):
    with Site(site.ranges) as other:
        site.put("/a.csv?v=1&sig=hunter2", other.put("/b.csv", b"n\n1\n"))
        url = site.put("/a.csv?v=1", None)
        with source_of(url, connection={"token": "hunter2", "query": "sig=hunter2"}) as source:
            assert (rows_in(chunks_of(source)), source.splits()[0].name) == ([("1",)], url)
        assert [{login for _, login in each.requests} for each in (site, other)] == [{"Bearer hunter2"}, {None}]
    [problem] = source_of(f"{url}&X-Amz-Signature=hunter2").problems()
    assert "'X-Amz-Signature'" in str(problem)
    assert "hunter2" not in str(problem) + FileInput(paths=(f"{url}&sig=hunter2",)).name


def test_a_redirect_keeps_its_cookie_and_a_loop_ends(site):
    site.put("/b.csv", b"n\n1\n")
    assert read(site.put("/a.csv", "b.csv")) == [("1",)]
    assert site.cookies[:2] == [None, "seen=1"]
    with pytest.raises(LoadError, match="redirected more than 20 times"):
        read(site.put("/loop.csv", "/loop.csv"))


def test_the_proxy_of_the_environment_is_used_unless_the_host_is_exempt(site, monkeypatch):
    url = site.put("/a.csv", b"n\ndirect\n")
    with Site(site.ranges) as proxy:
        proxy.files[url] = b"n\nproxied\n"
        monkeypatch.setenv("http_proxy", f"{HOST}:{proxy.server_port}")
        monkeypatch.setenv("no_proxy", HOST)
        assert read(url) == [("direct",)]
        monkeypatch.setenv("no_proxy", "elsewhere")
        assert read(url) == [("proxied",)]


def test_a_native_mapping_tells_the_format_by_the_name_before_the_query(site, workdir):
    url = site.put("/ports.jsonl.gz?raw=1", gzip.compress(b'{"name": "Arn"}\n'))
    support.write({"pipeline.yaml": {"structs": {"ports": {"path": url, "vertices": [{"label": "P", "key": "name"}]}}}})
    support.load("-f", "pipeline.yaml")
    assert [each["key"] for each in support.export()] == [["Arn"]]
