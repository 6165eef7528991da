// The elements that the page holds, from the columns that survey.py wrote.

const GREY = "#9aa5b1";
const HUES = [212, 28, 135, 350, 272, 180, 52, 312];
const PART_OF_NAME = /^(first|given|middle|last|family|sur)[_ ]?name$/i;
const CAPTIONS = [/^(name|title)$/i, /name|title/i, /^(label|subject|content|text)$/i];

const sum = (items, value) => items.reduce((total, each) => total + value(each), 0);
const folded = (text) => text.normalize("NFD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
const byDegree = (a, b) => b.degree - a.degree;

/** The name and value of each property that a vertex or an edge has. */
function valuesOf({ label, row }) {
  return label.properties.map(({ name, values }) => [name, values[row]]).filter(([, value]) => value !== null);
}

/** A function from a row to what people would call that vertex. */
function captioner({ properties, keys }) {
  const choices = [
    properties.filter(({ name }) => PART_OF_NAME.test(name)),
    ...CAPTIONS.map((pattern) => properties.filter(({ name }) => pattern.test(name)).slice(0, 1)),
    properties.filter(({ key }) => key),
    properties.slice(0, 1),
  ];
  return (row) => choices.map((parts) => parts.map(({ values }) => values[row]).filter(Boolean).join(" ")).find(Boolean) ?? keys[row];
}

class Graph {
  constructor({ labels, missing, starts }) {
    this.vertexLabels = labels.filter(({ kind }) => kind === "vertex");
    this.edgeLabels = labels.filter(({ kind }) => kind === "edge");
    this.vertexLabels.forEach((label, n) => {
      const caption = captioner(label);
      label.color = `hsl(${HUES[n % HUES.length]}, 65%, ${[58, 38, 76][Math.floor(n / HUES.length) % 3]}%)`;
      label.elements = label.keys.map((_, row) => Graph.vertex(label, row, caption(row)));
    });
    const absent = missing.map(([name, key]) => ({ ...Graph.vertex({ name, color: GREY, properties: [] }, 0, key), missing: true }));
    this.vertices = [...this.vertexLabels.flatMap(({ elements }) => elements), ...absent];
    this.edgeLabels.forEach((label) => this.addEdges(label));
    this.starts = starts.map((number) => this.vertices[number]).sort(byDegree);
  }

  /** `degree` is that in the whole graph: it counts the edges that were left out too. */
  static vertex(label, row, caption) {
    return { label, row, caption, edges: [], leftOut: [], degree: 0 };
  }

  addEdges(label) {
    const [sources, targets] = label.ends;
    label.elements = sources.map((number, row) => {
      const edge = { label, row, source: this.vertices[number], target: this.vertices[targets[row]] };
      edge.source.edges.push(edge);
      if (edge.target !== edge.source) edge.target.edges.push(edge);
      edge.source.degree++;
      edge.target.degree++;
      return edge;
    });
    label.leftOut.forEach((counts, end) => {
      for (const [number, count] of counts) {
        this.vertices[number].leftOut.push({ label, outgoing: end === 0, count });
        this.vertices[number].degree += count;
      }
    });
  }

  /** A vertex's edges by label and direction, each group with its true count. */
  groups(vertex) {
    const groups = new Map();
    const group = (label, outgoing) => {
      const key = `${outgoing} ${label.name}`;
      if (!groups.has(key)) groups.set(key, { label, outgoing, edges: [], count: 0 });
      return groups.get(key);
    };
    for (const edge of vertex.edges) {
      if (edge.source === vertex) group(edge.label, true).edges.push(edge);
      if (edge.target === vertex) group(edge.label, false).edges.push(edge);
    }
    for (const each of groups.values()) each.count = each.edges.length;
    for (const { label, outgoing, count } of vertex.leftOut) group(label, outgoing).count += count;
    return [...groups.values()];
  }

  /** Its neighbours, the groups taking turns, so that the first few show every kind. */
  neighbours(vertex) {
    const ranked = this.groups(vertex).flatMap(({ edges, outgoing }) => edges.map((edge, rank) => [rank, outgoing ? edge.target : edge.source]));
    return [...new Set(ranked.sort((a, b) => a[0] - b[0]).map(([, each]) => each))].filter((each) => each !== vertex);
  }

  /** The vertices that have every word in some value. Those that are called so come first. */
  search(text) {
    const words = folded(text).split(/\s+/).filter(Boolean);
    const hasAll = (within) => words.every((word) => within.includes(word));
    const exact = [], named = [], others = [];
    for (const vertex of this.vertices) {
      const { label, row, caption } = vertex;
      vertex.name ??= folded(caption);
      vertex.text ??= folded([caption, ...label.properties.map(({ searchable, values }) => (searchable ? values[row] : ""))].join("\n"));
      if (hasAll(vertex.text)) (vertex.name === words.join(" ") ? exact : hasAll(vertex.name) ? named : others).push(vertex);
    }
    return [exact, named, others].flatMap((each) => each.sort(byDegree));
  }
}
