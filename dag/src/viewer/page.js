let data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const listedMax = 200;
const state = { step: 0, root: null, selected: null, panes: [], nextMatch: 0 };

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
  const run = node.run?.calls || node.run?.duration_ns ? node.run : null;
  const others = Object.entries(node.run?.others ?? {}).map(([name, count]) => `${count} ${name}`);
  return {
    "Kind": node.kind,
    "State": node.count > 1 && others.length ? others.join(", ") : node.run?.state,
    "Part of": node.scope,
"Change": node.change,
    "Detail": node.detail,
    "Source": node.source,
    "Placement": node.placement,
    "Left alone": listed(node.near_misses),
    "Ran on": node.run?.nodes.join(", "),
    "Time": run && duration(run.duration_ns) + (node.critical ? ", on the critical path" : ""),
    "Each call": run?.calls > 1 && run.slowest_ns && `median ${duration(run.median_ns)}, slowest ${duration(run.slowest_ns)}`,
    "Queued": run?.queued_ns && duration(run.queued_ns),
    "Waited for other calls": run?.waited_ns && duration(run.waited_ns),
"Time in the other job": node.run_before?.calls && duration(node.run_before.duration_ns),
    "Result": run && !run.failures && scaled(run.result_bytes, ["B", "kB", "MB", "GB"]),
    "Retries": run?.retries,
    "Error": run?.error,
    "Parts": listed(run?.parts?.map((part) => `${part.name}: ${duration(part.duration_ns)}`)),
    "Came from": listed(node.origins?.map((origin) => `${origin.name} ${origin.source}`)),
    };
}

function factList(node) {
  const facts = element("dl");
  for (const [name, fact] of Object.entries(factsOf(node))) {
    if (fact) facts.append(element("dt", name), element("dd", fact));
  }
  return facts;
}

/** A button that opens the single call of that name, wherever it is. */
function linkTo(name, text = name) {
  for (const pane of state.panes) {
    const index = pane.picture.nodes?.findIndex((node) => namesOf(node).includes(name)) ?? -1;
    if (index >= 0) {
      return element("button", text, { className: "link", onclick: () => select(pane.picture.nodes[index], pane.shapes[index], name) });
    }
  }
  return element("p", text);
}

function memberList(group) {
  if (group.count < 2 || group.members.length === 0) return [];
  const summary = ({ name, run }) =>
    [name, run?.duration_ns && duration(run.duration_ns), run?.state !== "done" && run?.state].filter(Boolean).join(" · ");
  const list = element("div", "", { id: "members" });
  list.append(...group.members.map((call) => element("button", summary(call), {
    className: "link", onclick: () => select(group, document.querySelector(".selected"), call.name),
  })));
  const share = group.members.length < group.count ? `${group.members.length} of its` : "Its";
  return [element("h3", `${share} ${group.count} ${group.run ? "calls, the slowest first" : "nodes"}`), list];
}

/** With the name of one of the node's calls, it shows that call. */
function select(node, shape, name = null) {
  document.querySelector(".selected")?.classList.remove("selected");
  byId("details").hidden = !node;
  state.selected = node && { node: node.name, name };
  if (!node) return;
  shape.classList.add("selected");
  const call = node.count > 1 && node.members.find((each) => each.name === name);
  const close = element("button", "Close", { onclick: () => select(null) });
  if (!call) {
    const useAsRoot = element("button", "Use as root", { id: "use-as-root", onclick: () => setRoot(node.name) });
    byId("details").replaceChildren(element("h2", node.name), useAsRoot, close, factList(node), ...memberList(node));
    return;
  }
  byId("details").replaceChildren(
    element("h2", call.name),
    element("button", "Back to its group", { id: "to-group", onclick: () => select(node, shape) }),
    close,
    factList({ kind: node.kind, source: node.source, ...call }),
    ...call.inputs.length ? [element("h3", "Its inputs"), ...call.inputs.map((input) => linkTo(input))] : []);
}

function search() {
  const text = byId("search").value;
  state.matches = state.panes.flatMap((pane) => pane.search(text)).sort((a, b) => a.rank - b.rank);
  state.nextMatch = 0;
  byId("matches").value = text.trim() ? `${state.matches.length} found` : "";
}

function goToNextMatch() {
  if (state.matches.length === 0) return;
  const { pane, shape } = state.matches[state.nextMatch++ % state.matches.length];
  select(pane.picture.nodes[pane.shapes.indexOf(shape)], shape, byId("search").value.trim());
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

// The dashboard sends newer figures. What the user has chosen stays.
addEventListener("message", (event) => {
  if (event.source !== parent || typeof event.data !== "string") return;
  const [views, selected, scroll] = [state.panes.map((pane) => pane.isMoved && pane.view), state.selected, byId("details").scrollTop];
  data = JSON.parse(event.data);
  showStep(state.step);
  state.panes.forEach((pane, place) => {
    if (views[place] && pane.svg) pane.show(views[place]);
    const index = pane.picture.nodes?.findIndex((node) => node.name === selected?.node) ?? -1;
    if (index >= 0) select(pane.picture.nodes[index], pane.shapes[index], selected.name);
  });
  byId("details").scrollTop = scroll;
});

byId("title").textContent = data.title;
document.title = `${data.title} · troupe`;
data.steps.forEach((step, index) => {
  const button = byId("steps").appendChild(element("button", step.name, { onclick: () => showStep(index) }));
  button.dataset.step = step.name;
  if (step.status) button.appendChild(element("small", step.status)).parentNode.dataset.status = step.status;
});
showStep(data.steps.findLastIndex((step) => step.name === data.first));
