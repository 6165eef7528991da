// A force-directed layout. Nodes repel each other, far ones in groups (Barnes and Hut), and links are springs.

const COOLING = 0.975;
const COLD = 0.01;

/** The nodes' centre of mass, and the same for each quarter of their square. */
function quadtree(nodes, left, top, size) {
  const cell = { x: 0, y: 0, mass: nodes.length, size, parts: null, nodes };
  for (const node of nodes) {
    cell.x += node.x / nodes.length;
    cell.y += node.y / nodes.length;
  }
  if (nodes.length > 6 && size > 1) {
    const half = size / 2, quarters = [[], [], [], []];
    for (const node of nodes) quarters[(node.x >= left + half) + 2 * (node.y >= top + half)].push(node);
    cell.parts = quarters.flatMap((each, n) => (each.length ? [quadtree(each, left + (n & 1) * half, top + (n >> 1) * half, half)] : []));
  }
  return cell;
}

function push(node, from, force) {
  const dx = node.x - from.x, dy = node.y - from.y, share = force / Math.max(dx * dx + dy * dy, 25);
  node.vx += dx * share;
  node.vy += dy * share;
}

function repel(node, cell, force) {
  const dx = node.x - cell.x, dy = node.y - cell.y;
  if (cell.size * cell.size < dx * dx + dy * dy) push(node, cell, force * cell.mass);
  else if (cell.parts) for (const part of cell.parts) repel(node, part, force);
  else for (const other of cell.nodes) push(node, other, force);
}

function bounds(nodes) {
  const box = { left: Infinity, top: Infinity, right: -Infinity, bottom: -Infinity };
  for (const { x, y } of nodes) {
    box.left = Math.min(box.left, x);
    box.right = Math.max(box.right, x);
    box.top = Math.min(box.top, y);
    box.bottom = Math.max(box.bottom, y);
  }
  return box;
}

/** Where the nth of many nodes starts, around a point: on a sunflower's spiral, so that no two coincide. */
function spiral(n, around) {
  const radius = 14 * Math.sqrt(n + 0.5), angle = n * 2.39996;
  return { x: around.x + radius * Math.cos(angle), y: around.y + radius * Math.sin(angle), vx: 0, vy: 0 };
}

/** One step. `heat` falls from 1, and `length` is that of a link at rest. */
function relax(nodes, links, heat, length) {
  const { left, top, right, bottom } = bounds(nodes);
  const tree = quadtree(nodes, left, top, Math.max(right - left, bottom - top) + 1);
  for (const node of nodes) repel(node, tree, (heat * length * length) / 14);
  for (const { from, to } of links) {
    const dx = to.x - from.x, dy = to.y - from.y, distance = Math.sqrt(dx * dx + dy * dy) || 1;
    // A hub's springs are weak, and it moves less than its neighbours.
    const pull = (heat * (distance - length)) / distance / Math.min(from.links, to.links) / (from.links + to.links);
    from.vx += dx * pull * to.links;
    from.vy += dy * pull * to.links;
    to.vx -= dx * pull * from.links;
    to.vy -= dy * pull * from.links;
  }
  for (const node of nodes) {
    node.vx = node.pinned ? 0 : 0.6 * (node.vx - (node.x - tree.x) * 0.04 * heat);
    node.vy = node.pinned ? 0 : 0.6 * (node.vy - (node.y - tree.y) * 0.04 * heat);
    node.x += node.vx;
    node.y += node.vy;
  }
}
