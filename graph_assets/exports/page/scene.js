// Nodes and links on a canvas that can be panned, zoomed and picked from. The layout takes a few steps in each frame.

const INK = "#1f2933", PAPER = "#f7f9fb";
const MOVING_LINKS = 2500; // While anything moves, only about this many are drawn.
const DETAILED_LINKS = 400; // Up to this many have arrowheads.
const CAPTIONED_LINKS = 40;

const short = (text, most = 24) => (text.length > most ? `${[...text].slice(0, most - 1).join("")}…` : text);

class Scene {
  /** `length` is that of a link at rest. */
  constructor(length) {
    Object.assign(this, { length, nodes: new Map(), links: [], heat: 0, selected: null, x: 0, y: 0, scale: 1, fitting: true });
  }

  /** Nodes are {subject, caption, color, radius, hollow}, and links {subject, caption, from, to} between subjects. */
  add(nodes, links, around = { x: 0, y: 0 }) {
    nodes.forEach((node, n) => this.nodes.set(node.subject, { ...node, ...spiral(n, around), number: this.nodes.size, links: 0, pinned: false }));
    this.ranked = [...this.nodes.values()].sort((a, b) => b.radius - a.radius);
    for (const link of links) this.links.push({ ...link, from: this.nodes.get(link.from), to: this.nodes.get(link.to), bend: 0 });
    const pairs = new Map();
    for (const link of this.links) {
      const key = Math.min(link.from.number, link.to.number) * this.nodes.size + Math.max(link.from.number, link.to.number);
      pairs.has(key) ? pairs.get(key).push(link) : pairs.set(key, [link]);
    }
    // Parallel links bend apart, and pull as one.
    for (const parallel of pairs.values()) {
      parallel.forEach((link, n) => {
        link.bend = link.from === link.to ? n + 1 : (n - (parallel.length - 1) / 2) * Math.sign(link.to.number - link.from.number);
      });
    }
    this.springs = [...pairs.values()].map(([first]) => first).filter(({ from, to }) => from !== to);
    for (const node of this.ranked) node.links = 0;
    for (const { from, to } of this.springs) from.links++, to.links++;
    this.heat = 1;
    return this;
  }
}

class Canvas {
  /** `onPick` gets the subject that was clicked, and whether it was clicked twice. */
  constructor(element, onPick) {
    Object.assign(this, { element, context: element.getContext("2d"), scene: null, pointers: new Map(), frame: 0 });
    new ResizeObserver(() => this.refresh()).observe(element);
    element.onpointerdown = (event) => this.press(event);
    element.onpointermove = (event) => this.move(event);
    element.onpointerup = element.onpointercancel = (event) => this.pointers.delete(event.pointerId);
    element.onclick = element.ondblclick = (event) => {
      const picked = this.travelled < 6 && (this.nodeAt(event) ?? this.linkAt(event));
      if (picked) onPick(picked.subject, event.type === "dblclick");
    };
    element.onwheel = (event) => {
      event.preventDefault();
      this.zoom(Math.exp(-event.deltaY / (event.deltaMode ? 20 : 400)), event.offsetX, event.offsetY);
    };
  }

  show(scene) {
    this.scene = scene;
    this.refresh();
  }

  /** Keep a node in the middle, or without one everything in view, until the user moves the picture. */
  follow(subject) {
    const { scene } = this, node = scene.nodes.get(subject);
    Object.assign(scene, { followed: node, fitting: !node || scene.nodes.size <= 200 });
    if (!scene.fitting) scene.scale = Math.max(scene.scale, 0.8);
    this.refresh();
  }

  refresh(moving = false) {
    this.moving = moving;
    this.frame ||= requestAnimationFrame(() => this.advance());
  }

  advance() {
    const { scene, element } = this, end = performance.now() + 12;
    this.frame = 0;
    while (scene.heat > COLD && scene.nodes.size && performance.now() < end) {
      relax(scene.ranked, scene.springs, scene.heat, scene.length);
      scene.heat *= COOLING;
    }
    const busy = scene.heat > COLD && scene.nodes.size > 0;
    element.setAttribute("aria-busy", busy);
    this.aim();
    this.draw(busy || this.moving);
    clearTimeout(this.rest);
    if (busy) this.refresh();
    else if (this.moving) this.rest = setTimeout(() => this.refresh(), 150);
  }

  aim() {
    const { scene, element } = this;
    if (scene.followed) [scene.x, scene.y] = [scene.followed.x, scene.followed.y];
    if (!scene.fitting || !scene.nodes.size) return;
    const { left, top, right, bottom } = bounds(scene.ranked);
    if (!scene.followed) [scene.x, scene.y] = [(left + right) / 2, (top + bottom) / 2];
    const across = (element.clientWidth / 2 - Math.min(90, element.clientWidth / 9)) / Math.max(scene.x - left, right - scene.x);
    const down = (element.clientHeight / 2 - Math.min(90, element.clientHeight / 7)) / Math.max(scene.y - top, bottom - scene.y);
    scene.scale = Math.max(Math.min(across, down, 2), 0.001);
  }

  // Drawing. Everything is in screen pixels, so that lines and text keep their size.

  draw(hurried) {
    const { scene, element, context } = this, width = element.clientWidth, height = element.clientHeight;
    [element.width, element.height] = [width * devicePixelRatio, height * devicePixelRatio];
    context.scale(devicePixelRatio, devicePixelRatio);
    for (const node of scene.nodes.values()) {
      node.left = (node.x - scene.x) * scene.scale + width / 2;
      node.top = (node.y - scene.y) * scene.scale + height / 2;
      node.size = Math.max(node.radius * Math.min(Math.sqrt(scene.scale), 1.3), 1.5);
      node.visible = node.left > -30 && node.left < width + 30 && node.top > -30 && node.top < height + 30;
    }
    const chosen = ({ subject, from, to }) => [subject, from.subject, to.subject].includes(scene.selected);
    const links = scene.links.filter(({ from, to }) => from.visible || to.visible || scene.links.length <= DETAILED_LINKS);
    const marked = links.filter(chosen), detailed = links.length <= DETAILED_LINKS;
    const every = Math.ceil(links.length / (MOVING_LINKS * (hurried ? 1 : 12)));
    this.drawLinks(links.filter((_, n) => n % every === 0), detailed ? "#aeb8c3" : "#8793a159", detailed);
    this.drawLinks(marked.slice(0, MOVING_LINKS), "#52606d", marked.length <= DETAILED_LINKS);
    const nodes = (scene.ranked ?? []).filter(({ visible }) => visible), selected = scene.nodes.get(scene.selected);
    for (const node of [...nodes].reverse()) this.drawNode(node, node.hollow && GREY);
    if (selected) this.drawNode(selected, INK);
    const near = marked.flatMap(({ from, to }) => [from, to]).sort((a, b) => b.radius - a.radius);
    const captioned = links.length <= CAPTIONED_LINKS ? links : marked.length <= CAPTIONED_LINKS / 4 ? marked : [];
    this.drawCaptions([...new Set([selected, ...near, ...nodes])].filter((each) => each?.visible).slice(0, hurried ? 60 : 600), captioned);
  }

  /** The point that a link passes halfway. */
  middle({ from, to, bend }) {
    if (from === to) return [from.left, from.top - from.size - 20 * bend];
    const dx = to.left - from.left, dy = to.top - from.top, aside = (bend * 22) / (Math.hypot(dx, dy) || 1);
    return [from.left + dx / 2 - dy * aside, from.top + dy / 2 + dx * aside];
  }

  drawLinks(links, color, arrows) {
    const { context } = this;
    context.strokeStyle = context.fillStyle = color;
    context.lineWidth = arrows ? 1 : 1 / devicePixelRatio; // A hairline is drawn many times as fast.
    for (const link of links) {
      const { from, to } = link, [x, y] = this.middle(link);
      const controlX = 2 * x - (from.left + to.left) / 2, controlY = 2 * y - (from.top + to.top) / 2;
      context.beginPath();
      if (from === to) context.arc(x, (y + from.top) / 2, (from.top - y) / 2, 0, 7);
      else {
        context.moveTo(from.left, from.top);
        link.bend ? context.quadraticCurveTo(controlX, controlY, to.left, to.top) : context.lineTo(to.left, to.top);
      }
      context.stroke();
      if (!arrows || from === to) continue;
      const angle = Math.atan2(controlY - to.top, controlX - to.left);
      context.beginPath();
      for (const [distance, side] of [[1, 0], [8, 3], [8, -3]]) {
        const far = to.size + distance;
        context.lineTo(to.left + far * Math.cos(angle) - side * Math.sin(angle), to.top + far * Math.sin(angle) + side * Math.cos(angle));
      }
      context.fill();
    }
  }

  drawNode({ left, top, size, color, hollow }, outline) {
    const { context } = this;
    context.beginPath();
    context.arc(left, top, size, 0, 7);
    context.fillStyle = hollow ? PAPER : color;
    context.fill();
    if (outline) Object.assign(context, { strokeStyle: outline, lineWidth: 2 }).stroke();
  }

  /** In this order, each unless it would cover an earlier one. */
  drawCaptions(nodes, links) {
    const { context, element } = this, taken = [], room = (element.clientWidth * element.clientHeight) / 11000;
    Object.assign(context, { textAlign: "center", textBaseline: "middle", strokeStyle: PAPER, lineWidth: 3, lineJoin: "round" });
    const write = (text, x, y) => {
      const half = context.measureText(text).width / 2 + 3;
      if (x > 0 && x < element.clientWidth) x = Math.min(Math.max(x, half), element.clientWidth - half);
      if (taken.some((each) => Math.abs(each.y - y) < 14 && Math.abs(each.x - x) < each.half + half)) return false;
      context.strokeText(text, x, y);
      context.fillText(text, x, y);
      return taken.push({ x, y, half });
    };
    Object.assign(context, { font: "12px system-ui, sans-serif", fillStyle: INK });
    for (const { caption, left, top, size } of nodes) if (taken.length < room) write(short(caption), left, top + size + 9);
    Object.assign(context, { font: "10px system-ui, sans-serif", fillStyle: "#616e7c" });
    for (const link of links) write(short(link.caption, 32), ...this.middle(link));
  }

  // The pointer: one drags a node or the picture, and two pinch.

  nodeAt({ offsetX, offsetY }) {
    const gap = ({ left, top, size }) => Math.hypot(left - offsetX, top - offsetY) - size;
    return [...this.scene.nodes.values()].filter((each) => gap(each) < 7).sort((a, b) => gap(a) - gap(b))[0];
  }

  linkAt({ offsetX, offsetY }) {
    const toSegment = ({ left, top }, [x, y]) => {
      const dx = x - left, dy = y - top;
      const along = Math.min(Math.max(((offsetX - left) * dx + (offsetY - top) * dy) / (dx * dx + dy * dy || 1), 0), 1);
      return Math.hypot(left + along * dx - offsetX, top + along * dy - offsetY);
    };
    const gap = (link) => Math.min(toSegment(link.from, this.middle(link)), toSegment(link.to, this.middle(link)));
    return this.scene.links.filter((each) => gap(each) < 7).sort((a, b) => gap(a) - gap(b))[0];
  }

  press(event) {
    this.element.setPointerCapture(event.pointerId);
    this.pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
    this.dragged = this.pointers.size === 1 && this.nodeAt(event);
    this.travelled = 0;
  }

  move(event) {
    const { scene, pointers } = this, { pointerId, offsetX: x, offsetY: y } = event;
    if (!pointers.has(pointerId)) {
      const node = this.nodeAt(event);
      this.element.style.cursor = node ? "pointer" : "grab";
      this.element.title = node ? short(node.caption, 200) : "";
      return;
    }
    const [oldX, oldY] = pointers.get(pointerId), other = [...pointers].find(([id]) => id !== pointerId)?.[1];
    pointers.set(pointerId, [x, y]);
    if ((this.travelled += Math.hypot(x - oldX, y - oldY)) < 6) return;
    if (other) return this.zoom(Math.hypot(x - other[0], y - other[1]) / (Math.hypot(oldX - other[0], oldY - other[1]) || 1), ...other);
    const [moved, way] = this.dragged ? [Object.assign(this.dragged, { pinned: true }), 1] : [scene, -1];
    moved.x += (way * (x - oldX)) / scene.scale;
    moved.y += (way * (y - oldY)) / scene.scale;
    this.release();
  }

  /** The point at x and y stays where it is. */
  zoom(factor, x, y) {
    const { scene, element } = this, scale = Math.min(Math.max(scene.scale * factor, 0.005), 8), shift = 1 / scene.scale - 1 / scale;
    scene.x += (x - element.clientWidth / 2) * shift;
    scene.y += (y - element.clientHeight / 2) * shift;
    scene.scale = scale;
    this.release();
  }

  release() {
    Object.assign(this.scene, { fitting: false, followed: null });
    this.refresh(true);
  }
}
