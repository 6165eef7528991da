"""What the explorer's page holds, and how it behaves in Chromium."""

import json
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from graph_assets.plan.schema import TEXT, Kind, Label
from tests.exports.samples import HARBOUR, INT, PORT, ROUTE, edge, properties, store
from tests.support import ROOT, cli, load

HTML = "</script><img src=x onerror=\"document.title='ran'\"><!--<script>$data"
PERSON = Label(Kind.VERTEX, "person", properties(id=INT, firstName=TEXT, lastName=TEXT), key=("id",))
VISITS = Label(Kind.EDGE, "visits", source="person", target="port", by_endpoints=True)
DESK, PHONE = {"viewport": {"width": 1400, "height": 800}}, {"viewport": {"width": 390, "height": 700}}


def coast(folder, ports):
    """A ring of ports. Zoë Brandt visits 200 of them, and two others one each."""
    names = [("Zoë", "Brandt"), ("Zoe", "Adler"), ("Max", "Brandt")]
    visits = [(0, n) for n in range(200)] + [(1, 0), (2, 500)]
    contents = {
        PORT: [{"~key": f"p{n}", "name": f"p{n}"} for n in range(ports)],
        PERSON: [{"~key": str(n), "id": n, "firstName": a, "lastName": b} for n, (a, b) in enumerate(names)],
        ROUTE: [edge(("port", f"p{n}"), ("port", f"p{(n + s) % ports}")) for n in range(ports) for s in (1, 7, 130)],
        VISITS: [edge(("person", str(person)), ("port", f"p{port}")) for person, port in visits],
    }
    return store(folder / "graph", contents)


def shown(target, *options):
    out = target.folder.parent / "page.html"
    result = cli("show", "--target", target.name, "--out", out, *options)
    assert out.as_uri() in result.output
    return out


def held(target, *options):
    data = json.loads(re.search('application/json">(.*?)</script>', shown(target, *options).read_text("utf-8"))[1])
    return data | {each["name"]: each for each in data["labels"]}


def test_a_small_graph_is_held_whole(tmp_path):
    found = held(store(tmp_path / "graph", HARBOUR))
    for label, rows in HARBOUR.items():
        part = found[label.name]
        assert part["count"] == len(part["keys"] if label.kind is Kind.VERTEX else part["ends"][0]) == len(rows)
    assert found["missing"] == [["port", "Gone"]]
    assert str(2**64 - 1) in next(each["values"] for each in found["buoy"]["properties"] if each["name"] == "serial")


def test_a_sample_hangs_together_and_has_small_labels_whole(tmp_path):
    found = held(coast(tmp_path, 3000), "--sample", 80)
    assert found["route"]["links"] == [["port", "port", 9000]]
    assert (len(found["port"]["keys"]), len(found["person"]["keys"])) == (77, 3)
    inside, left_out = len(found["route"]["ends"][0]), found["route"]["leftOut"]
    assert inside >= 60
    assert [inside + sum(count for _, count in side) for side in left_out] == [3 * 77, 3 * 77]


@pytest.mark.parametrize(
    ("options", "people", "ports"),
    [
        (("--vertex", "person", "02", "--hops", 0), {"2"}, set()),
        (("--vertex", "person", "2", "--vertex", "person", "1"), {"1", "2"}, {0, 500}),
        (("--search", "BRANDT max", "--hops", 2), {"2"}, {500, 499, 501, 493, 507, 370, 630}),
        (("--search", "zoe", "--hops", 0), {"0", "1"}, set()),
        (("--search", "brandt", "--sample", 4), {"0", "2"}, {0, 500}),  # The hub does not take all the room.
    ],
)
def test_starting_from_given_vertices(tmp_path, options, people, ports):
    found = held(coast(tmp_path, 1000), *options)
    assert (set(found["person"]["keys"]), set(found["port"]["keys"])) == (people, {f"p{n}" for n in ports})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--vertex", "prot", "Arn"), "Did you mean 'port'?"),
        (("--vertex", "berth", "Arn"), "Its key is quay|number"),
        (("--search", "Arn Bel"), "no vertex has all of"),
        (("--search", " "), "no words"),
        (("--hops", 2), "needs --vertex or --search"),
    ],
)
def test_a_start_that_is_not_there(tmp_path, options, message):
    result = cli("show", "--target", store(tmp_path, HARBOUR).name, "--out", tmp_path / "page.html", *options)
    assert (result.exit_code, message in result.output) == (2, True), result.output
    assert not (tmp_path / "page.html").exists()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def browse(browser):
    """Opens a page, and demands that it raises no error and asks for no other file."""
    errors, requests, pages = [], [], []

    def browse(path, **device):
        pages.append(page := browser.new_page(**device))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: request.url == path.as_uri() or requests.append(request.url))
        page.goto(path.as_uri())
        return page

    yield browse
    for page in pages:
        page.close()
    assert errors == requests == []


def place_of(page, caption):
    """Where a vertex is on the canvas, once the layout is at rest."""
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    page.wait_for_selector("canvas[aria-busy=false]")
    find = "(caption) => canvas.scene.ranked.filter((n) => n.caption === caption).map((n) => ({x: n.left, y: n.top}))"
    return page.evaluate(find, caption)[0]


@pytest.mark.system
def test_an_absent_graph_has_a_page_too(workdir, browse):
    result = cli("show")
    page = browse(workdir.parent / "home/graph.html")
    assert page.url in result.output
    page.click("#show-graph")
    expect(page.locator("#note")).to_have_text("This graph is empty.")


@pytest.mark.system
def test_the_rows_that_an_element_came_from(workdir, browse):
    load("-f", ROOT / "mappings/teashop/pipeline.yaml")
    cli("show", "--vertex", "Customer", 2, "--out", "page.html")
    page = browse(workdir / "page.html")
    expect(page.locator("#details h3")).to_have_text("Bo Birch")
    expect(page.locator(".origin")).to_have_text([re.compile("customers.csv:3vertex/Customer/customers of ")])
    page.locator("details", has_text="← REFERRED").get_by_role("button", name="edge", exact=True).click()
    expect(page.locator(".origin")).to_have_text([re.compile("customers.csv:3edge/REFERRED/customers of ")])


@pytest.mark.system
def test_html_in_the_graph_shows_as_text(tmp_path, browse):
    label = Label(Kind.VERTEX, HTML, properties(**{HTML: TEXT}), id_type=TEXT)
    target = store(tmp_path / "graph", HARBOUR | {label: [{"~key": "k", HTML: f"value {HTML}"}]})
    page = browse(shown(target))
    expect(page.locator("#totals")).to_have_text("7 vertices and 4 edges, all on this page.")
    expect(page.locator("#vertex-labels")).to_contain_text(HTML)
    page.fill("#search", "onerror")
    page.click("#results .row")
    expect(page.locator("#details dd").last).to_have_text(f"value {HTML}")
    assert (page.locator("img").count(), page.title()) == (0, target.name)
    for button in page.locator("#labels .row").all():
        button.click()
    expect(page.locator("#details h3")).to_have_text("near")


@pytest.mark.system
@pytest.mark.parametrize("device", [DESK, PHONE | {"is_mobile": True, "has_touch": True}], ids=["desk", "phone"])
def test_finding_a_person_by_full_name(tmp_path, browse, device):
    page = browse(shown(coast(tmp_path, 1000), "--search", "Brandt", "--sample", 60), **device)
    page.fill("#search", "zoe brandt")
    expect(page.locator("#results .row")).to_have_count(1)
    expect(page.locator("#results .row")).to_be_in_viewport(ratio=1)
    page.press("#search", "Enter")
    expect(page.locator("#details h3")).to_have_text("Zoë Brandt")
    expect(page.locator("#details h3")).to_be_in_viewport()
    expect(page.locator("#degree")).to_have_text("200 edges")
    expect(page.locator("#left-out")).to_have_text("143 of them are not on this page.")
    box = page.locator("canvas").bounding_box()
    assert place_of(page, "Zoë Brandt") == pytest.approx({"x": box["width"] / 2, "y": box["height"] / 2}, abs=1)
    assert page.evaluate("document.documentElement.scrollWidth") <= device["viewport"]["width"]
    canvas = page.locator("canvas")
    (canvas.tap if "has_touch" in device else canvas.click)(position=place_of(page, "Max Brandt"))
    expect(page.locator("#details h3")).to_have_text("Max Brandt")


@pytest.mark.system
def test_the_page_answers_while_5000_vertices_are_laid_out(tmp_path, browse):
    page = browse(shown(coast(tmp_path, 4997)), **DESK)
    page.fill("#search", "adler")
    page.click("#results .row")
    page.locator("canvas").dblclick(position=place_of(page, "p0"))
    expect(page.locator("#note")).to_have_text(re.compile("Drawn: 9 of 5,000 vertices"))
    page.click("#draw-all")
    expect(page.locator("#note")).to_have_text("Drawn: 5,000 vertices, 15,193 edges")
    page.fill("#search", "p4996")
    expect(page.locator("#results .row")).to_have_count(1)
    assert page.get_attribute("canvas", "aria-busy") == "true"
