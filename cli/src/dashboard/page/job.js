// The views of one job. Each gets its details, and the rest of the link.

const progressOf = (each) =>
  bar({ good: each.succeeded, bad: each.failed, queue: each.cancelled + each.interrupted + each.not_run, run: each.running }, each.submitted);
const otherStates = { running: "Running", waiting: "Waiting", not_run: "Not run", cancelled: "Cancelled", interrupted: "Interrupted" };

async function jobOverview(job) {
  const waits = job.state === "running" && await api(`explain/${job.id}`);
  return [
    waits && [h("h2", {}, "Right now"), chain(waits)],
    job.failures.length > 0 && [h("h2", {}, "First failures"), table(job.failures, [
      ["Call", (each) => idLink(each.id, "jobs", job.id, "calls", each.id)],
      ["Function", (each) => [each.function, small(each.source)], "text"],
      ["Error", (each) => withoutEscapes(each.error).split("\n")[0].slice(0, 300), "text"],
    ])],
    h("h2", {}, "Functions"),
    table(job.functions, [
      ["Name", (each) => [each.name, small(each.kind)], "text"],
      ["Succeeded", (each) => [`${count(each.succeeded)} of ${count(each.submitted)}`, progressOf(each)]],
      
      ["Failed", (each) => count(each.failed), "number"],
      ...Object.entries(otherStates).filter(([field]) => job.functions.some((each) => each[field] > 0))
        .map(([field, heading]) => [heading, (each) => count(each[field]), "number"]),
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

// The job's calls come first, and then each of its DAGs and datasets.
function graphChoice(job, view, graphs, chosen) {
  const entries = [["calls", "All calls"], ...graphs.map(({ graph, root }) => [String(graph), `${graph}. ${root}`])];
  return graphs.length > 0 && h("div", { class: "choice" },
    tabs("Graphs", entries.map(([key, name]) => [name, route("jobs", job.id, view, key), key === chosen])));
}

// A zoom is the picture's width in pixels, or 0 to fit.
const currentZoom = () => document.querySelector(".drawing img").clientWidth;
const zoomedWidth = () => (choices.zoom ? `${choices.zoom}px` : "");

async function jobGraph(job, chosen = "calls") {
  const { graphs } = await api(`jobs/${job.id}/graphs`);
  const drawing = await fetched(`jobs/${job.id}/graphs/${encodeURIComponent(chosen)}/states`).then(
    async (response) => h("div", { class: `card drawing ${choices.zoom ? "" : "fitted"}`, tabindex: 0, "data-key": chosen }, h("img", {
      src: `data:image/svg+xml,${encodeURIComponent(await response.text())}`,
      style: `width: ${zoomedWidth() || "auto"}`,
      alt: chosen === "calls" ? "The job's calls" : `The latest run of ${graphs[chosen - 1].root}`,
    })),
    (refusal) => h("div", { class: "card padded soft" }, refusal.message));
  return [
    graphChoice(job, "graph", graphs, chosen),
    soft(action("zoomOut", "−", "Zoom out"), " ", action("zoomIn", "+", "Zoom in"), " ", action("fit", "Fit"), " ",
      h("a", { href: route("jobs", job.id, "passes", chosen) }, "Open it in the viewer")),
    drawing,
  ];
}

async function jobPasses(job, wanted) {
  const { graphs } = await api(`jobs/${job.id}/graphs`);
  // Without a choice in the link, a graph that starts later must not take the place of the one that is shown.
  const chosen = wanted ?? (choices.graph ??= String(graphs.length || "calls"));
  const path = `jobs/${job.id}/graphs/${encodeURIComponent(chosen)}/passes`;
  const shown = document.querySelector("iframe");
  // A frame that is sent to another address adds to the browser's history, so each graph gets a new frame.
  const frame = h("iframe", { title: "The graph, pass by pass", sandbox: "allow-scripts", src: apiAddress(path), "data-key": path });
  frame.isFinal = job.state !== "running";
  frame.addEventListener("load", () => { frame.isLoaded = true; });
  if (shown?.dataset.key === path && shown.isLoaded && !shown.isFinal) {
    const [, figures] = (await (await fetched(path)).text()).match(/<script id="data"[^>]*>([^<]*)</);
    if (figures !== shown.figures) shown.contentWindow?.postMessage(shown.figures = figures, "*");
    shown.isFinal = frame.isFinal;
  }
  return [graphChoice(job, "passes", graphs, chosen) || h("div"), h("div", { class: "card" }, frame)];
}

const jobProfile = async (job) =>
  h("div", { class: "card padded" }, h("pre", { id: "profile" }, await (await fetched(`jobs/${job.id}/profile.txt`)).text()));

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

async function logOf(job, worker) {
  const { text, skipped_earlier: isTail } = await api(`jobs/${job.id}/log${worker ? `?worker=${worker}` : ""}`);
  const lines = withoutEscapes(text).split("\n").slice(isTail ? 1 : 0).slice(-2000).join("\n");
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
    h("div", { class: "card padded" }, h("pre", { id: "error" }, withoutEscapes(call.error))),
    call.worker && [h("h2", {}, `What worker ${call.worker} printed`), await logOf(job, call.worker)],
  ];
}

const jobTabs = {
  overview: jobOverview, graph: jobGraph, profile: jobProfile, passes: jobPasses, timeline: jobTimeline, log: (job) => logOf(job),
};

async function jobView(id, tab = "overview", ...rest) {
  const job = await api(`jobs/${encodeURIComponent(id)}`);
  const view = tab === "calls" ? jobCall : Object.hasOwn(jobTabs, tab) ? jobTabs[tab] : jobOverview;
  return [
    h("h1", {}, `Job ${job.id}`, state(job.state)),
    soft(h("code", {}, job.command.join(" ")), h("br"),
      [job.owner, `started ${clock(job.started)}`, `ran ${duration(job.seconds)}`, `on node ${job.node}`, job.restarts && `restart ${job.restarts}`, job.reason].filter(Boolean).join(" · ")),
    tabs("Views of the job", Object.keys(jobTabs).map((name) => [capitalised(name), route("jobs", job.id, name), name === tab])),
    h("div", { "data-key": tab }, await view(job, ...rest)),
  ];
}
