// Pieces of the panels. The graph's text reaches the page only as text nodes or on the canvas, never as HTML.

const PAGE_ROWS = 30;

const byId = (id) => document.getElementById(id);
const number = (count) => count.toLocaleString("en");
const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;
const partOf = (part, all) => (part < all ? `${number(part)} of ${number(all)}` : number(all));

/** Children that are not text or elements are left out. */
function element(tag, settings, ...children) {
  const made = Object.assign(document.createElement(tag), settings);
  made.append(...children.filter(Boolean));
  return made;
}

const paragraph = (text, settings = {}) => element("p", settings, text);
const action = (text, onclick) => element("button", { className: "action", onclick }, text);
const pairs = (list) => element("dl", {}, ...list.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));

const breakable = (text) => text.split(/(?<=_)/).flatMap((part) => [part, element("wbr", {})]);

function row(color, text, aside, onclick) {
  const dot = color && element("i", { style: `background: ${color}` });
  return element("button", { className: "row", onclick }, dot, text && element("span", {}, ...breakable(text)), element("small", {}, aside));
}

/** A long list, which grows on request. */
function paged(items, makeRow) {
  let shown = 0;
  const more = action("", () => {
    more.before(...items.slice(shown, (shown += shown ? 5 * PAGE_ROWS : PAGE_ROWS)).map(makeRow));
    more.textContent = `List more (${number(items.length - shown)} left)`;
    more.hidden = shown >= items.length;
  });
  const list = element("div", {}, more);
  more.onclick();
  return list;
}

/** A section that is filled when it is first opened. */
function folder(title, aside, open, fill) {
  const made = element("details", { open }, element("summary", {}, element("small", {}, aside), title));
  made.ontoggle = () => made.open && made.children.length === 1 && made.append(...fill().filter(Boolean));
  made.ontoggle();
  return made;
}

function describe(kind, title, ...parts) {
  byId("details").replaceChildren(element("h2", {}, kind), element("h3", {}, title), ...parts.filter(Boolean));
  byId("details").scrollTop = 0;
}
