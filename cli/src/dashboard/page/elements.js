// Building blocks. Text only ever becomes text nodes and attributes, so nothing from a job can be markup.

const token = new URLSearchParams(location.search).get("token") ?? "";
const rowsAtOnce = 200;
// What the user has chosen in the current view. It starts anew with each link.
const firstChoices = { rowsMax: rowsAtOnce, zoom: 0, graph: undefined };
const choices = { ...firstChoices };

function withContent(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    // The page's policy allows styles only through the object model.
    if (name === "style") element.style.cssText = value;
    else if (value !== false && value !== undefined) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

const h = (tag, attributes = {}, ...children) => withContent(document.createElement(tag), attributes, children);
const shape = (tag, attributes, ...children) =>
  withContent(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Changes only what differs, so that focus, selection and scrolling survive a refresh.
function patchChildren(shown, wanted) {
  wanted.forEach((next, place) => {
    const old = shown.childNodes[place];
    if (!old) shown.append(next);
    else if (old.nodeName !== next.nodeName || old.dataset?.key !== next.dataset?.key) old.replaceWith(next);
    else if (old.nodeType === Node.TEXT_NODE) old.data === next.data || (old.data = next.data);
    else patchElement(old, next);
  });
  while (shown.childNodes.length > wanted.length) shown.lastChild.remove();
}

function patchElement(old, next) {
  if (old.adopt) return old.adopt(next);
  for (const name of old.getAttributeNames()) next.hasAttribute(name) || old.removeAttribute(name);
  for (const { name, value } of next.attributes) {
    if (old.getAttribute(name) !== value) withContent(old, { [name]: value }, []);
  }
  patchChildren(old, [...next.childNodes]);
}

async function fetched(path) {
  const response = await fetch(`api/${path}`, { headers: { Authorization: `Bearer ${token}` } });
  if (!response.ok) throw Object.assign(new Error((await response.json()).error), { status: response.status });
  return response;
}

const api = async (path) => (await fetched(path)).json();
const apiAddress = (path) => `api/${path}?token=${encodeURIComponent(token)}`;
const route = (...parts) => `#/${parts.map(encodeURIComponent).join("/")}`;

const count = (number) => number.toLocaleString("en");
const rounded = (number) => String(Number(number.toPrecision(3)));
const clock = (time) => new Date(time).toLocaleString("sv");

function bytes(amount) {
  const power = Math.min(Math.floor(Math.log2(Math.max(amount, 1)) / 10), 4);
  return `${rounded(amount / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

function duration(seconds) {
  if (!seconds) return "–";
  const units = [[7200, 3600, "h"], [120, 60, "min"], [1, 1, "s"], [1e-3, 1e-3, "ms"], [0, 1e-6, "µs"]];
  const [, size, unit] = units.find(([least]) => Math.abs(seconds) >= least);
  return `${rounded(seconds / size)} ${unit}`;
}

const tones = {
  good: ["alive", "succeeded", "ready", "serving", "done"],
  busy: ["running", "starting", "draining", "awaited", "updating", "joining", "sent"],
  bad: ["dead", "lost", "failed", "failing", "silent"],
};

const state = (name) =>
  h("span", { class: `state ${Object.keys(tones).find((tone) => tones[tone].includes(name)) ?? ""}` }, name);
const action = (name, text, label) => h("button", { type: "button", "data-action": name, "aria-label": label }, text);
// Colours and cursor movements mean nothing outside a terminal.
const withoutEscapes = (text) => text.replace(/\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\))/g, "");
const soft = (...text) => h("p", { class: "soft" }, text);
const small = (...text) => h("small", {}, text);
const idLink = (id, ...parts) => id && h("a", { href: route(...parts) }, h("code", {}, id));
const jobLink = (id) => idLink(id, "jobs", id);
const explainLink = (id) => idLink(id, "explain", id);
const legend = (keys) =>
  Object.entries(keys).map(([fill, name]) => h("span", { class: "key" }, h("i", { class: `fill-${fill}` }), name));

function bar(parts, whole, size = "") {
  const fills = Object.entries(parts).map(([fill, amount]) =>
    h("span", { class: `fill-${fill}`, style: `width: ${whole > 0 ? (100 * Math.max(amount, 0)) / whole : 0}%` }));
  return h("div", { class: `bar ${size}`, "aria-hidden": "true" }, fills);
}

const meter = (used, whole, format) =>
  [`${format(used)} of ${format(whole)}`, bar({ [used > 0.9 * whole ? "transfer" : "run"]: used }, whole)];

// Each column is [heading, cell of a row, class].
function table(rows, columns, whenEmpty) {
  if (rows.length === 0) return h("div", { class: "card padded soft" }, whenEmpty);
  const line = (row) => h("tr", {}, columns.map(([heading, cell, kind]) =>
    h("td", { class: kind, "data-label": heading }, h("div", {}, cell(row)))));
  return [
    h("div", { class: "card" }, h("table", {},
      h("thead", {}, h("tr", {}, columns.map(([heading, , kind]) => h("th", { class: kind, scope: "col" }, heading)))),
      h("tbody", {}, rows.slice(0, choices.rowsMax).map(line)))),
    rows.length > choices.rowsMax && soft(`These are the first ${count(choices.rowsMax)} of ${count(rows.length)}. `, action("more", "Show more")),
  ];
}

const tabs = (label, entries) => h("nav", { "aria-label": label }, entries.map(([name, href, isCurrent]) =>
  h("a", { href, "aria-current": isCurrent && "page" }, name)));

const chain = ({ lines, stuck }) => h("div", { class: "card padded chain" },
  lines.map(({ depth, text }) => h("div", { style: `margin-left: ${Math.min(depth, 12)}em` }, depth > 0 && "↳ ", text)),
  stuck && h("div", { class: "state bad" }, "Nothing that is under way will end this."));
