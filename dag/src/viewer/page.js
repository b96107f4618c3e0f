const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const listedMax = 200;
const state = { step: 0, root: null, panes: [], nextMatch: 0 };

function scaled(amount, units) {
  const power = Math.min(Math.max(Math.floor(Math.log10(amount) / 3), 0), units.length - 1);
  return `${Number((amount / 1000 ** power).toPrecision(3))} ${units[power]}`;
}

const duration = (nanoseconds) => scaled(nanoseconds, ["ns", "µs", "ms", "s"]);

function listed(lines = []) {
  const rest = lines.length > listedMax ? [`and ${lines.length - listedMax} more`] : [];
  return [...lines.slice(0, listedMax), ...rest].join("\n");
}

function factsOf(node) {
  const run = node.run?.calls ? node.run : null;
  return {
    "Kind": node.kind,
    "Change": node.change,
    "Detail": node.detail,
    "Source": node.source,
    "Placement": node.placement,
    "Left alone": listed(node.near_misses),
    "Ran on": node.run?.nodes.join(", "),
    "Time": run && duration(run.duration_ns) + (node.critical ? ", on the critical path" : ""),
    "Time in the other job": node.run_before?.calls && duration(node.run_before.duration_ns),
    "Result": run && !run.failures && scaled(run.result_bytes, ["B", "kB", "MB", "GB"]),
    "Retries": run?.retries,
    "Error": run?.error,
    "Parts": listed(run?.parts?.map((part) => `${part.name}: ${duration(part.duration_ns)}`)),
    "Came from": listed(node.origins?.map((origin) => `${origin.name} ${origin.source}`)),
    "Repeated as": listed(node.repeats),
  };
}

function select(node, shape) {
  document.querySelector(".selected")?.classList.remove("selected");
  byId("details").hidden = !node;
  if (!node) return;
  shape.classList.add("selected");
  const facts = element("dl");
  for (const [name, fact] of Object.entries(factsOf(node))) {
    if (fact) facts.append(element("dt", name), element("dd", fact));
  }
  byId("details").replaceChildren(
    element("h2", node.name),
    element("button", "Use as root", { id: "use-as-root", onclick: () => setRoot(node.name) }),
    element("button", "Close", { onclick: () => select(null) }),
    facts);
}

function search() {
  const text = byId("search").value;
  state.matches = state.panes.flatMap((pane) => pane.search(text).map((shape) => ({ pane, shape })));
  state.nextMatch = 0;
  byId("matches").value = text.trim() ? `${state.matches.length} found` : "";
}

function goToNextMatch() {
  if (state.matches.length === 0) return;
  const { pane, shape } = state.matches[state.nextMatch++ % state.matches.length];
  select(pane.picture.nodes[pane.shapes.indexOf(shape)], shape);
  pane.fit([shape]);
}

function setRoot(name) {
  state.root = name;
  Object.assign(byId("whole"), { hidden: name === null, textContent: `✕ Root: ${name}` });
  for (const pane of state.panes) pane.setRoot(name);
  search();
}

function showStep(index) {
  const step = data.steps[index];
  if (!step) return;
  state.step = index;
  [...byId("steps").children].forEach((button, at) => { button.ariaCurrent = at === index ? "step" : null; });
  byId("notes").replaceChildren(...step.notes.map((note) => element("li", note)));
  byId("expand-label").hidden = !step.panes.some((pane) => "expanded" in pane);
  state.panes = step.panes.map(({ title, picture, expanded = picture }) =>
    new Pane(title, data.pictures[byId("expand").checked ? expanded : picture], select));
  byId("panes").replaceChildren(...state.panes.map((pane) => pane.element));
  select(null);
  setRoot(state.root);
}

const commands = {
  "ArrowLeft": () => showStep(state.step - 1),
  "ArrowRight": () => showStep(state.step + 1),
  "+": () => state.panes.forEach((pane) => pane.zoom(1.3)),
  "-": () => state.panes.forEach((pane) => pane.zoom(1 / 1.3)),
  "0": () => state.panes.forEach((pane) => pane.fit()),
  "/": () => byId("search").focus(),
  "Escape": () => select(null),
};

document.addEventListener("keydown", (event) => {
  if (event.target === byId("search")) {
    if (event.key === "Enter") goToNextMatch();
  } else if (event.key in commands && !event.ctrlKey && !event.metaKey && !event.altKey) {
    event.preventDefault();
    commands[event.key]();
  }
});
byId("zoom-in").onclick = commands["+"];
byId("zoom-out").onclick = commands["-"];
byId("fit").onclick = commands["0"];
byId("whole").onclick = () => setRoot(null);
byId("expand").onchange = () => showStep(state.step);
byId("search").oninput = search;

byId("title").textContent = data.title;
document.title = `${data.title} · troupe`;
data.steps.forEach((step, index) => {
  const button = byId("steps").appendChild(element("button", step.name, { onclick: () => showStep(index) }));
  button.dataset.step = step.name;
  if (step.status) button.appendChild(element("small", step.status)).parentNode.dataset.status = step.status;
});
showStep(data.steps.findLastIndex((step) => step.name === data.first));
