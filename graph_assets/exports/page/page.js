// The explorer: what is drawn, and what the panels say of it.

const MOST_DRAWN = 5000;
const DRAWN_AT_FIRST = 1500; // A page with no more vertices starts with them all.
const NEIGHBOURS = 40; // Drawn at a time.

const data = JSON.parse(byId("data").textContent);
const graph = new Graph(data);
const canvas = new Canvas(byId("canvas"), pick);
const held = (labels) => sum(labels, ({ elements }) => elements.length);
const total = (labels) => sum(labels, ({ count }) => count);
const isWhole = data.labels.every(({ elements, count }) => elements.length === count);
let drawing = null;

// The two scenes.

function schemaScene() {
  const ends = new Map(graph.vertexLabels.map((label) => [label.name, label]));
  const end = (name) => ends.get(name) ?? ends.set(name, { kind: "vertex", name, count: 0, properties: [], elements: [] }).get(name);
  const links = graph.edgeLabels.flatMap((subject) => subject.links.map(([from, to]) => ({ subject, caption: subject.name, from: end(from), to: end(to) })));
  const nodes = [...ends.values()].map((subject) => {
    const { name, color, count } = subject;
    return { subject, caption: name || "?", color, radius: 9 + 3 * Math.log10(count + 1), hollow: !color };
  });
  return new Scene(220).add(nodes, links);
}

/** Add vertices to the drawing, with every edge between them and what is there. */
function draw(vertices, around) {
  const added = new Set(vertices.filter((each) => !drawing.nodes.has(each)).slice(0, MOST_DRAWN - drawing.nodes.size));
  const isDrawn = (vertex) => added.has(vertex) || drawing.nodes.has(vertex);
  const edges = new Set([...added].flatMap((vertex) => vertex.edges.filter(({ source, target }) => isDrawn(source) && isDrawn(target))));
  drawing.add(
    [...added].map((subject) => {
      const { caption, label, degree, missing } = subject;
      return { subject, caption, color: label.color, radius: 4 + Math.log2(degree + 1), hollow: missing };
    }),
    [...edges].map((subject) => ({ subject, caption: subject.label.name, from: subject.source, to: subject.target })),
    drawing.nodes.get(around),
  );
  show(drawing);
}

function drawOnly(vertices) {
  drawing = new Scene(70);
  draw(vertices);
}

const withNeighbours = (vertex) => [vertex, ...graph.neighbours(vertex).slice(0, NEIGHBOURS)];
const mostConnected = (vertices) => [...vertices].sort((a, b) => b.edges.length - a.edges.length);

function showGraph() {
  if (drawing) show(drawing);
  else if (graph.vertices.length <= DRAWN_AT_FIRST) drawOnly(graph.vertices);
  else if (graph.starts.length) drawOnly(graph.starts.length > 1 ? graph.starts : withNeighbours(graph.starts[0]));
  else visit(mostConnected(graph.vertices)[0]);
}

function show(scene) {
  byId("show-schema").setAttribute("aria-pressed", scene === schema);
  byId("show-graph").setAttribute("aria-pressed", scene !== schema);
  byId("draw-all").hidden = scene === schema || scene.nodes.size === graph.vertices.length || graph.vertices.length > MOST_DRAWN;
  byId("note").textContent = !data.labels.length ? "This graph is empty."
    : scene === schema ? "Click a label for its properties and elements."
    : `Drawn: ${partOf(scene.nodes.size, graph.vertices.length)} vertices, ${counted(scene.links.length, "edge")}`;
  canvas.show(scene);
}

// Choosing an element.

function pick(subject, twice) {
  if (twice && subject.edges) return expand(subject);
  canvas.scene.selected = subject;
  canvas.refresh();
  (subject.kind ? describeLabel : subject.edges ? describeVertex : describeEdge)(subject);
}

/** From a list: bring the vertex into the middle of the picture, and the picture onto the screen. */
function visit(vertex, afresh = false) {
  if (afresh || !drawing?.nodes.has(vertex)) drawOnly(withNeighbours(vertex));
  show(drawing);
  canvas.follow(vertex);
  pick(vertex);
  byId("canvas").scrollIntoView({ block: "nearest" });
}

function expand(vertex, neighbours = graph.neighbours(vertex)) {
  if (!drawing?.nodes.has(vertex) || drawing.nodes.size >= MOST_DRAWN) drawOnly([vertex]);
  draw(neighbours.filter((each) => !drawing.nodes.has(each)).slice(0, NEIGHBOURS), vertex);
  visit(vertex);
}

function inspect(edge) {
  if (!drawing?.nodes.has(edge.source) || !drawing.nodes.has(edge.target)) drawOnly([edge.source, edge.target]);
  show(drawing);
  pick(edge);
  byId("canvas").scrollIntoView({ block: "nearest" });
}

// The panel of details.

const vertexRow = (vertex, aside = vertex.label.name) => row(vertex.label.color, short(vertex.caption, 60), aside, () => visit(vertex));

function describeVertex(vertex) {
  const groups = graph.groups(vertex), leftOut = sum(vertex.leftOut, ({ count }) => count);
  const undrawn = graph.neighbours(vertex).filter((each) => !drawing.nodes.has(each)).length;
  describe(
    vertex.missing ? `${vertex.label.name} (an endpoint that the graph lacks)` : vertex.label.name,
    short(vertex.caption, 120),
    undrawn && action(`Draw ${partOf(Math.min(undrawn, NEIGHBOURS), undrawn)} more ${undrawn === 1 ? "neighbour" : "neighbours"}`, () => expand(vertex)),
    action("Start from here", () => visit(vertex, true)),
    pairs(valuesOf(vertex)),
    element("h2", { id: "degree" }, counted(vertex.degree, "edge")),
    leftOut && paragraph(`${number(leftOut)} of them ${leftOut === 1 ? "is" : "are"} not on this page.`, { id: "left-out" }),
    ...groups.map((group) => edgeGroup(group, vertex.edges.length <= 12)),
    ...(vertex.missing ? [] : origins(vertex)),
  );
}

function origins({ label, row }) {
  const [earlier, ...numbers] = label.origins[row], lines = [];
  for (let n = 0; n < numbers.length; n += 2) {
    const [input, words] = data.inputs[numbers[n]];
    lines.push(element("div", { className: "origin" }, `${input}:${numbers[n + 1]}`, element("small", {}, words)));
  }
  return [
    element("h2", {}, "Came from"),
    earlier && paragraph(`${counted(earlier, "earlier row")}, and then:`),
    ...(lines.length ? lines : [paragraph("No row that was loaded: it was in the graph before.")]),
  ];
}

function edgeGroup({ label, outgoing, edges, count }, open) {
  const line = (edge) =>
    element("div", { className: "line" }, vertexRow(outgoing ? edge.target : edge.source, ""), row(null, "", "edge", () => inspect(edge)));
  return folder(`${outgoing ? "→" : "←"} ${label.name}`, partOf(edges.length, count), open, () => [paged(edges, line)]);
}

function describeEdge(edge) {
  describe("Edge", edge.label.name, vertexRow(edge.source, "from"), vertexRow(edge.target, "to"), pairs(valuesOf(edge)), ...origins(edge));
}

function describeLabel({ kind, name, count, properties, elements, links = [] }) {
  const isVertex = kind === "vertex";
  const vertices = isVertex ? [...elements].sort(byDegree) : [...new Set(elements.flatMap(({ source, target }) => [source, target]))];
  const edgeRow = (edge) => row(null, `${short(edge.source.caption)} → ${short(edge.target.caption)}`, "", () => inspect(edge));
  describe(
    isVertex ? "Vertex label" : "Edge label",
    name,
    vertices.length && action(`Draw ${partOf(Math.min(vertices.length, MOST_DRAWN), vertices.length)} vertices`, () => drawOnly(vertices)),
    pairs([
      ...links.map(([source, target, count]) => [`${source || "?"} → ${target || "?"}`, number(count)]),
      ...properties.map(({ name, type, key }) => [name, key ? `${type}, key` : type]),
    ]),
    element("h2", {}, `${partOf(elements.length, count)} on this page`),
    isVertex ? paged(vertices, (each) => vertexRow(each, counted(each.degree, "edge"))) : paged(elements, edgeRow),
  );
}

// Searching.

function search() {
  const text = byId("search").value.trim(), results = byId("results");
  results.hidden = !text;
  if (!text) return;
  const found = graph.search(text);
  const scope = isWhole ? "" : " on this page. graph-assets show --search looks through the whole graph";
  results.replaceChildren(
    paragraph(`${counted(found.length, "match", "matches")}${scope}.`),
    paged(found, (each) => vertexRow(each, `${each.label.name}, ${counted(each.degree, "edge")}`)),
  );
}

byId("search").oninput = byId("search").onfocus = search;
byId("finder").onkeydown = (event) => {
  const stops = [byId("search"), ...byId("results").querySelectorAll(".row")], step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) stops[stops.indexOf(event.target) + step]?.focus();
  if (step) event.preventDefault();
  if (event.key === "Enter" && event.target === stops[0]) stops[1]?.click();
  if (event.key === "Escape") byId("results").hidden = true;
};
document.onclick = ({ target }) => {
  if (target.closest("#finder") && !target.closest(".row")) return;
  byId("results").hidden = true;
  byId("search").blur(); // This puts a phone's keyboard away.
};

// The start.

const schema = schemaScene();
const amounts = (of) => `${counted(of(graph.vertexLabels), "vertex", "vertices")} and ${counted(of(graph.edgeLabels), "edge")}`;
document.title = byId("name").textContent = data.name;
byId("totals").textContent = `${amounts(total)}${isWhole ? ", all on this page." : `. This page holds ${amounts(held)}.`}`;
for (const label of data.labels) {
  const open = () => {
    schema.selected = label;
    canvas.refresh();
    describeLabel(label);
    byId("details").firstChild.scrollIntoView({ block: "nearest" });
  };
  byId(`${label.kind}-labels`).append(row(label.color, label.name, partOf(label.elements.length, label.count), open));
}
byId("show-schema").onclick = () => show(schema);
byId("show-graph").onclick = showGraph;
byId("draw-all").onclick = () => {
  const { selected } = drawing;
  drawOnly(graph.vertices);
  if (selected) pick(selected);
};
byId("fit").onclick = () => canvas.follow(null);
byId("details").append(paragraph("Search, or click a label, a vertex or an edge to see it here. Double-click a vertex to draw its neighbours."));
if (graph.starts.length || (graph.vertices.length && graph.vertices.length <= 200)) showGraph();
else show(schema);
if (graph.starts.length === 1) visit(graph.starts[0]);
else if (graph.starts.length) describe("Start", counted(graph.starts.length, "vertex", "vertices"), paged(graph.starts, (each) => vertexRow(each)));
