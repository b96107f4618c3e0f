// The views of one job. Each gets its details, and the rest of the link.

const unfinishedOf = (each) => each.submitted - each.succeeded - each.failed - each.cancelled;
const progressOf = (each) => bar({ good: each.succeeded, bad: each.failed, queue: each.cancelled }, each.submitted);

async function jobOverview(job) {
  const waits = job.state === "running" && await api(`explain/${job.id}`);
  return [
    waits && [h("h2", {}, "Right now"), chain(waits)],
    job.failures.length > 0 && [h("h2", {}, "First failures"), table(job.failures, [
      ["Call", (each) => idLink(each.id, "jobs", job.id, "calls", each.id)],
      ["Function", (each) => [each.function, small(each.source)], "text"],
      ["Error", (each) => each.error.split("\n")[0].slice(0, 300), "text"],
    ])],
    h("h2", {}, "Functions"),
    table(job.functions, [
      ["Name", (each) => [each.name, small(each.kind)], "text"],
      ["Succeeded", (each) => [`${count(each.succeeded)} of ${count(each.submitted)}`, progressOf(each)]],
      ["Unfinished", (each) => count(unfinishedOf(each)), "number"],
      ["Failed", (each) => count(each.failed), "number"],
      ["Cancelled", (each) => count(each.cancelled), "number"],
      ["Retries", (each) => count(each.retries), "number"],
      ["Run time", (each) => duration(each.run_seconds), "number"],
      ["Mean", (each) => duration(each.run_seconds / (each.succeeded + each.failed || Infinity)), "number"],
    ], "No call has been recorded."),
    job.events_dropped > 0 &&
      soft(`These totals count every call. ${count(job.events_dropped)} of them were dropped from the timeline.`),
    job.unfinished.length > 0 && [h("h2", {}, "Oldest unfinished calls"), table(job.unfinished.slice(0, 20), [
      ["Call", (each) => explainLink(each.id)],
      ["Function", (each) => each.function, "text"],
      ["State", (each) => state(each.state)],
      ["Age", (each) => duration(each.seconds), "number"],
    ])],
  ];
}

// A row for each step away from the functions that wait for no other. A cycle is cut where it closes.
function rowsOf(names, edges) {
  const depths = new Map();
  const depthOf = (name) => {
    if (depths.has(name)) return depths.get(name);
    depths.set(name, -1);
    const depth = 1 + Math.max(-1, ...edges.filter(({ to }) => to === name).map(({ from }) => depthOf(from)));
    return depths.set(name, depth).get(name);
  };
  const rows = [];
  for (const name of names) (rows[depthOf(name)] ??= []).push(name);
  return rows.filter(Boolean);
}

function functionGraph(job, edges) {
  const [boxWidth, boxHeight, column, row] = [190, 48, 210, 90];
  const calls = new Map(job.functions.filter(({ kind }) => kind !== "span").slice(0, 60).map((each) => [each.name, each]));
  if (calls.size === 0) return h("div", { class: "card padded soft" }, "No call has been recorded.");
  const shown = edges.filter(({ from, to }) => from !== to && calls.has(from) && calls.has(to));
  const perRow = Math.max(1, Math.floor((document.getElementById("view").clientWidth - 80) / column));
  const rows = rowsOf([...calls.keys()], shown).flatMap((names) =>
    Array.from({ length: Math.ceil(names.length / perRow) }, (_, part) => names.slice(part * perRow, (part + 1) * perRow)));
  const width = column * Math.max(...rows.map((names) => names.length));
  const places = new Map(rows.flatMap((names, depth) =>
    names.map((name, place) => [name, [width / 2 + (place - (names.length - 1) / 2) * column, depth * row + 2]])));

  const arrow = ({ from, to }) => {
    const [[x1, top], [x2, y2]] = [places.get(from), places.get(to)];
    const y1 = top + boxHeight;
    return shape("path", { d: `M${x1} ${y1} C${x1} ${y1 + 25} ${x2} ${y2 - 30} ${x2} ${y2} m-4 -7 l4 7 l4 -7` });
  };
  const box = ([name, [x, y]]) => {
    const each = calls.get(name);
    const tone = each.failed ? "bad" : unfinishedOf(each) > 0 && job.state === "running" ? "busy" : "good";
    return shape("g", { class: tone }, shape("title", {}, name),
      shape("rect", { x: x - boxWidth / 2, y, width: boxWidth, height: boxHeight, rx: 8 }),
      shape("text", { x, y: y + 20 }, name.length > 24 ? `…${name.slice(-23)}` : name),
      shape("text", { x, y: y + 38 }, `${count(each.failed || each.succeeded)} of ${count(each.submitted)} ${each.failed ? "failed" : "done"}`));
  };
  return h("div", { class: "card padded" },
    shape("svg", { class: "flow", width, height: (rows.length - 1) * row + boxHeight + 4 }, shown.map(arrow), [...places].map(box)));
}

function graphChoice(job, view, graphs, wanted) {
  const number = Number(wanted) || graphs.length;
  const entries = graphs.slice(-30).map(({ graph, root }) => [`${graph}. ${root}`, route("jobs", job.id, view, graph), graph === number]);
  return [number, graphs.length > 1 && tabs("Graphs", entries)];
}

async function jobGraph(job, wanted) {
  const { graphs, function_edges: edges } = await api(`jobs/${job.id}/graphs`);
  const byFunction = [h("h2", {}, "By function"), functionGraph(job, edges)];
  if (graphs.length === 0) return byFunction;
  const [number, choice] = graphChoice(job, "graph", graphs, wanted);
  const drawing = await fetched(`jobs/${job.id}/graphs/${number}/states`).then(
    async (response) => h("div", { class: "card drawing" }, h("img", {
      src: `data:image/svg+xml,${encodeURIComponent(await response.text())}`,
      alt: `The latest run of ${graphs[number - 1].root}`,
    })),
    (refusal) => h("div", { class: "card padded soft" }, refusal.message));
  return [choice, drawing, byFunction];
}

async function jobPasses(job, wanted) {
  const { graphs } = await api(`jobs/${job.id}/graphs`);
  if (graphs.length === 0) return h("div", { class: "card padded soft" }, "The job has run no DAG and read no dataset.");
  const [number, choice] = graphChoice(job, "passes", graphs, wanted);
  return [choice, h("div", { class: "card" },
    h("iframe", { title: "The graph, pass by pass", sandbox: "allow-scripts", src: apiAddress(`jobs/${job.id}/graphs/${number}/passes`) }))];
}

async function jobTimeline(job) {
  const data = await api(`jobs/${job.id}/timeline`);
  if (data.slices.length === 0) return h("div", { class: "card padded soft" }, "No call has ended.");
  return [
    soft(legend({ queue: "queued", transfer: "fetching arguments", run: "running", bad: "failed", batch: "span" })),
    new Timeline(job.id, data).element,
    soft("Scroll, or press + and −, to zoom. Drag, or press ← and →, to move. ",
      h("a", { href: apiAddress(`jobs/${job.id}/trace`), download: `${job.id}.trace.json` }, "Download it for Perfetto"), "."),
    data.missing && soft(`${data.missing}.`),
    data.lanes.length > Timeline.lanesMax && soft(`Only the first ${Timeline.lanesMax} of ${data.lanes.length} lanes are drawn.`),
  ];
}

async function logOf(job, isWanted = () => true) {
  const { text, skipped_earlier: isTail } = await api(`jobs/${job.id}/log`);
  const lines = text.split("\n").slice(isTail ? 1 : 0).filter(isWanted).slice(-2000).join("\n");
  return [
    h("div", { class: "card padded log", tabindex: 0 }, lines ? h("pre", {}, lines) : soft("Nothing was printed.")),
    (isTail || text.split("\n").length > 2000) && soft(`This is from the end of the log. troupe logs ${job.id} prints it all.`),
  ];
}

async function jobCall(job, id) {
  const call = job.failures.find((each) => each.id === id);
  if (!call) return chain(await api(`explain/${encodeURIComponent(id)}`));
  return [
    h("h2", {}, call.function, " ", state("failed")),
    soft([call.id, call.source && `from ${call.source}`, `${call.attempts} attempt${call.attempts === 1 ? "" : "s"}`, clock(call.ended)]
      .filter(Boolean).join(" · ")),
    h("div", { class: "card padded" }, h("pre", { id: "error" }, call.error)),
    call.worker && [h("h2", {}, `What worker ${call.worker} printed`), await logOf(job, (line) => line.startsWith(`(worker ${call.worker} `))],
  ];
}

const jobTabs = { overview: jobOverview, graph: jobGraph, passes: jobPasses, timeline: jobTimeline, log: (job) => logOf(job) };

async function jobView(id, tab = "overview", ...rest) {
  const job = await api(`jobs/${encodeURIComponent(id)}`);
  const view = tab === "calls" ? jobCall : Object.hasOwn(jobTabs, tab) ? jobTabs[tab] : jobOverview;
  return [
    h("h1", {}, `Job ${job.id}`, state(job.state)),
    soft(h("code", {}, job.command.join(" ")), h("br"),
      [job.owner, `started ${clock(job.started)}`, `ran ${duration(job.seconds)}`, `on node ${job.node}`, job.reason].filter(Boolean).join(" · ")),
    tabs("Views of the job", Object.keys(jobTabs).map((name) => [capitalised(name), route("jobs", job.id, name), name === tab])),
    h("div", { "data-key": tab }, await view(job, ...rest)),
  ];
}
