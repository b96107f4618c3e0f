// The sections. Each fetches what it needs and returns its elements.

const capitalised = (name) => name[0].toUpperCase() + name.slice(1);
const milliseconds = (amount) => duration(amount / 1e3);
const notesOf = (listing) => (listing.notes ?? []).map((note) => soft(note));

async function nodesView() {
  const [{ nodes, ...listing }, { tasks }] = await Promise.all([api("nodes"), api("tasks")]);
  const ifAlive = (cell) => (node) => node.alive && node.state !== "silent" && cell(node);
  const living = nodes.filter((node) => node.alive);
  return [
    h("h1", {}, "Nodes"),
    soft(`${living.length} alive, with ${count(living.reduce((sum, node) => sum + node.cpus, 0))} CPUs`),
    table(nodes, [
      ["Node", (node) => [h("code", {}, node.id), node.head && " head", small(`${node.host}, ${node.address}`)]],
      ["State", (node) => state(node.state)],
      ["CPUs reserved", ifAlive((node) => meter(node.cpus_reserved, node.cpus, rounded))],
      ...living.some((node) => node.gpus) ? [["GPUs reserved", ifAlive((node) => meter(node.gpus_reserved, node.gpus, rounded))]] : [],
      ["Machine's memory", ifAlive((node) => meter(node.machine_memory_used_bytes, node.machine_memory_bytes, bytes))],
      ["Store", ifAlive((node) => [meter(node.store_used_bytes, node.store_bytes, bytes),
        node.spilled_bytes > 0 && small(`${bytes(node.spilled_bytes)} on disk`)])],
      ["Load", ifAlive((node) => node.load_average.toFixed(2)), "number"],
      ["Processes", ifAlive((node) => node.processes), "number"],
      ["Network", ifAlive((node) => [`${bytes(node.sent_bytes)} out`, small(`${bytes(node.received_bytes)} in`)]), "number"],
    ]),
    h("div", {}, notesOf(listing)),
    h("h2", {}, "Workers with tasks, and requests for more"),
    table(tasks, [
      ["Function", (each) => each.function, "text"],
      ["State", (each) => state(each.state)],
      ["Job", (each) => jobLink(each.job)],
      ["Worker", (each) => explainLink(each.worker)],
      ["Needs", (each) => each.needs],
    ], "No task is running or waiting."),
  ];
}

async function jobsView(id, ...rest) {
  if (id) return jobView(id, ...rest);
  const jobs = (await api("jobs")).jobs.reverse().sort((a, b) => (b.state === "running") - (a.state === "running"));
  return [h("h1", {}, "Jobs"), soft("Those that are running, and then the newest."), table(jobs, [
    ["Job", (job) => jobLink(job.id)],
    ["State", (job) => state(job.state)],
    ["Command", (job) => job.command.join(" ").slice(0, 300), "text"],
    ["Owner", (job) => job.owner],
    ["Started", (job) => clock(job.started)],
    ["Ran", (job) => duration(job.seconds), "number"],
  ], "No job has run yet. Start one with troupe submit.")];
}

function pipelineOf({ title, job, state: name, stages, ...figures }) {
  const numbers = [...new Set(stages.flatMap((stage) => stage.windows.map((each) => each.window)))].sort((a, b) => a - b).slice(-6);
  const windowCell = (number) => (stage) => {
    const found = stage.windows.find((each) => each.window === number);
    return found && [count(found.rows), small(bytes(found.bytes))];
  };
  const longest = Math.max(...stages.map((stage) => stage.seconds));
  const [done, total, unit] = figures.rows_total === null ? [figures.blocks_read, figures.blocks_total, "blocks"]
    : [figures.rows_read, figures.rows_total, "rows"];
  return [
    h("h2", {}, title, " ", state(name)),
    soft("Job ", jobLink(job), ` · last read ${clock(figures.last_read)} · the reader waited ${duration(figures.waiting_seconds)} of `,
      duration(figures.seconds), figures.bottleneck && [" · bottleneck: ", h("strong", {}, figures.bottleneck)]),
    h("div", { class: "soft progress" }, total === null ? figures.rows_read > 0 && `${count(figures.rows_read)} rows read`
      : [`${count(done)} of ${count(total)} ${unit} read`, bar({ [name === "done" ? "good" : "run"]: done }, total, "wide")]),
    h("div", {}, figures.error && h("pre", { class: "card padded" }, figures.error)),
    table(stages, [
      ["Stage", (stage) => stage.name, "text"],
      ["Time", (stage) => [`${duration(stage.seconds)} in ${count(stage.tasks)} tasks`, bar({ run: stage.seconds }, longest)]],
      ["Rows", (stage) => [count(stage.rows), small(bytes(stage.bytes))], "number"],
      ...numbers.map((number) => [`Window ${number}`, windowCell(number), "number"]),
    ], "No task has finished."),
  ];
}

async function pipelinesView() {
  const { pipelines } = await api("pipelines");
  return [
    h("h1", {}, "Pipelines"),
    soft("The rows that each stage has put out, in all and in its latest windows."),
    pipelines.length > 0 ? pipelines.slice(0, 50).map(pipelineOf) : table([], [], "No running or recent job has read a dataset."),
  ];
}

const trafficColumns = [
  ["Calls/s", (each) => rounded(each.calls_per_second), "number"],
  ["Median", (each) => milliseconds(each.p50_ms), "number"],
  ["p99", (each) => milliseconds(each.p99_ms), "number"],
  ["Calls", (each) => count(each.calls), "number"],
  ["Failed", (each) => (each.failed > 0 && each.job ? h("a", { href: route("jobs", each.job) }, count(each.failed)) : count(each.failed)), "number"],
  ["Refused", (each) => count(each.refused), "number"],
];

const phases = ["queue", "batch", "transfer", "run"];

const tracedCall = (request) => (call) => [
  small(`${call.deployment || call.function}: `,
    phases.filter((phase) => call[`${phase}_ms`] > 0)
      .map((phase) => `${phase} ${milliseconds(call[`${phase}_ms`])}`).join(", ") || "no answer"),
  bar(Object.fromEntries(phases.map((phase) => [phase, call[`${phase}_ms`]])), request.took_ms, "wide"),
];

async function servingView() {
  const [{ applications }, { deployments }, { requests }] = await Promise.all(["applications", "deployments", "requests"].map(api));
  return [
    h("h1", {}, "Serving"),
    soft("Rates and latencies are of the last 10 s."),
    table(applications.flatMap((owner) => owner.routes.map((each) => ({ ...each, owner, job: owner.job }))), [
      ["Application", ({ owner }) => [`${owner.name}, version ${owner.version}`, small(owner.last_problem)], "text"],
      ["State", ({ owner }) => state(owner.state)],
      ["Route", ({ owner, path }) => h("code", {}, (owner.urls[0] ?? "") + path), "text"],
      ...trafficColumns,
    ], "Nothing is served over HTTP."),
    h("h2", {}, "Deployments"),
    table(deployments, [
      ["Deployment", (each) => [h("a", { href: route("explain", each.id) }, each.name),
        small(each.application && `${each.application}, version ${each.version}`), small(each.last_failure.split("\n")[0])], "text"],
      ["State", (each) => state(each.state)],
      ["Replicas", (each) => [`${each.replicas} of ${each.replicas_wanted}`,
        each.max_replicas > 0 && small(`from ${each.min_replicas} to ${each.max_replicas}`)]],
      ...trafficColumns,
    ], "There are none."),
    h("h2", {}, "Slowest requests"),
    soft(legend(Object.fromEntries(phases.map((phase) => [phase, phase])))),
    table(requests, [
      ["Request", (each) => [h("code", {}, each.id), small(clock(each.started))]],
      ["Route", (each) => [each.route, small(`${each.application}, version ${each.version}`)]],
      ["Status", (each) => each.status, "number"],
      ["Took", (each) => milliseconds(each.took_ms), "number"],
      ["Calls", (each) => each.calls.slice(0, 12).map(tracedCall(each)), "text"],
    ], "No request has ended."),
  ];
}

async function graphsView() {
  const { shards } = await api("shards");
  const graphs = new Map();
  for (const each of shards) graphs.set(each.job + each.folder, [...graphs.get(each.job + each.folder) ?? [], each]);
  const section = (own) => [
    h("h2", {}, own[0].graph || own[0].folder.split("/").at(-1)),
    soft(h("code", {}, own[0].folder), " · loaded by job ", jobLink(own[0].job)),
    table(own, [
      ["Shard", (each) => each.shard],
      ["Replica", (each) => explainLink(each.actor)],
      ["State", (each) => state(each.state)],
      ["Worker", (each) => h("code", {}, each.worker)],
    ]),
  ];
  return [h("h1", {}, "Graphs"), shards.length > 0 ? [...graphs.values()].map(section) : table([], [], "No graph is loaded.")];
}

async function actorsView() {
  const listing = await api("actors");
  return [h("h1", {}, "Actors"), soft("Choose one to see what it is doing."), table(listing.actors, [
    ["Actor", (each) => explainLink(each.id)],
    ["Class", (each) => each.class, "text"],
    ["Name", (each) => each.name && [each.name, small(each.namespace)], "text"],
    ["State", (each) => state(each.state)],
    ["Restarts", (each) => String(each.restarts)],
    ["Job", (each) => jobLink(each.job)],
    ["Worker", (each) => each.workers.map((worker) => h("code", {}, worker))],
  ], "There are none."), notesOf(listing)];
}

async function objectsView() {
  const listing = await api("objects");
  const { objects } = listing;
  return [
    h("h1", {}, "Objects"),
    soft(`${count(objects.length)} in the stores, ${bytes(objects.reduce((sum, each) => sum + each.bytes, 0))} in all, with each node's copy. `,
      "Values of up to 100 KiB are kept by their holders, and are not listed."),
    table(objects, [
      ["Object", (each) => explainLink(each.id)],
      ["Size", (each) => [bytes(each.bytes), bar({ run: each.bytes }, objects[0].bytes)]],
      ["Place", (each) => [each.place, small(`node ${each.node}`)]],
      ["Made as", (each) => each.origin, "text"],
      ["Held by", (each) => each.holders.slice(0, 10).map((holder) => h("div", {}, holder)), "text"],
    ], "The stores are empty."),
    notesOf(listing),
  ];
}

const explainView = async (id = "") =>
  [h("h1", {}, `What ${id} is doing`), soft("Each line is explained by those under it."), chain(await api(`explain/${encodeURIComponent(id)}`))];

const sections = {
  nodes: nodesView, jobs: jobsView, pipelines: pipelinesView, serving: servingView,
  graphs: graphsView, actors: actorsView, objects: objectsView,
};
