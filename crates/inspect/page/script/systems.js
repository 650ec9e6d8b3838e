// The schedule as a graph, and what each system costs.

const NODE = { width: 148, height: 44, across: 22, down: 22 };
const PHASE_LABEL_WIDTH = 84;
/** @type {["runs" | "median" | "p99" | "total", string][]} */
const SYSTEM_COLUMNS = [
  ["runs", "Runs"],
  ["median", "Median"],
  ["p99", "p99"],
  ["total", "Total"],
];

/** Whether it is a kind of input, whose time is part of `ingest`'s. @param {Api.System} system */
const isInputKind = (system) => system.sets.includes("Inputs");

/** The systems proper, with the edges between them. @param {Api.Systems} schedule */
function withoutInputKinds(schedule) {
  const systems = schedule.systems.filter((it) => !isInputKind(it));
  const place = (/** @type {number} */ old) => systems.indexOf(schedule.systems[old]);
  const edges = schedule.edges.map(
    ([from, to]) => /** @type {[number, number]} */ ([place(from), place(to)]),
  );
  return { systems, edges: edges.filter((edge) => !edge.includes(-1)) };
}

/** A band for each phase, with its systems from left to right. @param {Api.System[]} systems @param {number} width */
function layOutSchedule(systems, width) {
  const room = width - PHASE_LABEL_WIDTH - 10 + NODE.across;
  const across = Math.max(2, Math.floor(room / (NODE.width + NODE.across)));
  const nodeWidth = Math.min(room / across - NODE.across, 1.3 * NODE.width);
  /** @type {{ name: string, top: number, bottom: number }[]} */
  const bands = [];
  let [column, y] = [0, -NODE.height - NODE.down / 2];
  const places = systems.map((system) => {
    const name = system.sets[0] ?? "No phase";
    const isNewPhase = lastOf(bands)?.name !== name;
    if (isNewPhase || column === across) [column, y] = [0, y + NODE.height + NODE.down];
    if (isNewPhase) bands.push({ name, top: y, bottom: y });
    bands[bands.length - 1].bottom = y + NODE.height;
    return { x: PHASE_LABEL_WIDTH + column++ * (nodeWidth + NODE.across), y };
  });
  return { bands, places, nodeWidth, height: y + NODE.height + NODE.down / 2 };
}

/** @param {{ x: number, y: number }} a @param {{ x: number, y: number }} b @param {number} width */
function edgePath(a, b, width) {
  const [middle, gap] = [width / 2, NODE.down / 2];
  if (a.y === b.y && b.x - a.x < width + 2 * NODE.across) {
    return `M${a.x + width} ${a.y + NODE.height / 2}H${b.x}m-5-3.5 5 3.5-5 3.5`;
  }
  const arrival = `V${b.y - gap}H${b.x + middle}V${b.y}m-3.5-5 3.5 5 3.5-5`;
  if (a.y === b.y) return `M${a.x + middle + 16} ${a.y}${arrival}`;
  // Past other rows, an edge keeps to the gutter between the columns.
  const isFar = b.y - a.y > NODE.height + NODE.down;
  return `M${a.x + middle} ${a.y + NODE.height}${isFar ? `v${gap}H${a.x - NODE.across / 2}` : ""}${arrival}`;
}

/** @param {Api.System[]} systems @param {[number, number][]} edges @param {Api.System} chosen @param {Api.System} slowest */
function scheduleGraph(systems, edges, chosen, slowest) {
  const width = widthOf("schedule");
  const { bands, places, nodeWidth, height } = layOutSchedule(systems, width);
  const isNear = (/** @type {number[]} */ edge) => edge.some((it) => systems[it] === chosen);
  const lines = [...edges].sort((a, b) => +isNear(a) - +isNear(b));
  const nodes = systems.map((system, place) =>
    h(
      "a.node",
      {
        ...linkTo({ system: system.name }),
        class: system === slowest && system.total > 0 ? "slowest" : system.runs === 0 && "idle",
        style: `left:${places[place].x}px;top:${places[place].y}px;width:${nodeWidth}px;height:${NODE.height}px`,
        title: system.name,
        "aria-current": system === chosen,
      },
      h("b", {}, system.name),
      h(
        "small",
        {},
        system.runs ? duration(system.total) : "not run",
        system === slowest && system.total > 0 && " · slowest",
      ),
      meter(system.total / (slowest.total || 1)),
    ),
  );
  return h(
    "div.schedule",
    { "data-measure": "schedule", style: `height:${height}px` },
    svg(
      "svg",
      { width, height, "aria-hidden": true },
      bands.map(({ name, top, bottom }) => [
        svg("rect.band", { x: 0, y: top - 6, width, height: bottom - top + 12, rx: 8 }),
        svg("text.phase", { x: 10, y: top + NODE.height / 2 + 4 }, name),
      ]),
      lines.map((edge) =>
        svg("path.edge", {
          class: isNear(edge) && "near",
          d: edgePath(places[edge[0]], places[edge[1]], nodeWidth),
        }),
      ),
    ),
    nodes,
  );
}

/** @param {Api.System} system */
const systemLink = (system) => h("a", linkTo({ system: system.name }), system.name);

/** @param {string} what @param {Api.System[]} systems @param {string | undefined} sort @param {number} total */
function costTable(what, systems, sort, total) {
  const [order] = SYSTEM_COLUMNS.find(([key]) => key === sort) ?? ["total"];
  const headings = SYSTEM_COLUMNS.map(([key, label]) =>
    h(
      "a.sort",
      { ...linkTo({ sort: key }), "aria-current": key === order },
      label,
      key === order && icon("down"),
    ),
  );
  const rows = [...systems]
    .sort((a, b) => (b[order] ?? 0) - (a[order] ?? 0))
    .map((it) => [
      systemLink(it),
      count(it.runs),
      ...[it.median, it.p99, it.total].map(duration),
      [meter(it.total / total), h("span.share", {}, percent(it.total / total))],
    ]);
  return h("div.figures.costs", {}, table([what, ...headings, "Share"], rows));
}

/** @param {Api.System} system @param {Api.System[]} systems @param {[number, number][]} edges */
function systemDetail(system, systems, edges) {
  /** @param {0 | 1} end */
  const neighbours = (end) => {
    const near = edges.filter((edge) => systems[edge[1 - end]] === system);
    return near.length > 0 && near.map((edge, place) => [place > 0 && ", ", systemLink(systems[edge[end]])]);
  };
  /** @param {string[]} names */
  const access = (names) => (names.length ? h("div.names", {}, names.map(code)) : note("Nothing."));
  return [
    detailHeading(system.name, isInputKind(system) ? "A kind of input, applied within ingest" : "A system"),
    h(
      "dl.tiles",
      {},
      tile("Runs", count(system.runs)),
      tile("Median", duration(system.median)),
      tile("p99", duration(system.p99)),
    ),
    facts([
      ["Total", duration(system.total)],
      ["Phase", system.sets.join(" › ")],
      ["Runs after", neighbours(0)],
      ["Runs before", neighbours(1)],
    ]),
    system.exclusive
      ? section("Reads and writes", note("It takes the whole world, so it may touch any component."))
      : [section("Reads", access(system.reads)), section("Writes", access(system.writes))],
  ];
}

/** @param {Side} side @returns {Promise<Pane>} */
async function systemsView({ number, moment, route }) {
  const schedule = await ask("systems", { run: number });
  const { queues, ticks } = schedule;
  const { systems, edges } = withoutInputKinds(schedule);
  const inputKinds = schedule.systems.filter(isInputKind);
  if (systems.length === 0) return { stage: emptyState("No systems", "This runtime's schedule is empty.") };
  const total = systems.reduce((sum, it) => sum + it.total, 0);
  const [slowest, slowestInput] = [systems, inputKinds].map(
    (all) => [...all].sort((a, b) => b.total - a.total)[0],
  );
  const spikiest = systems.reduce((a, b) => ((b.p99 ?? 0) > (a.p99 ?? 0) ? b : a));
  const chosen = schedule.systems.find((it) => it.name === route.system);
  const queueRows = queues.map((it) => [titled(it.name), count(it.depth), count(it.most)]);
  const stage = [
    total > 0
      ? h(
          "dl.tiles",
          {},
          tile(
            "Slowest in total",
            systemLink(slowest),
            `${percent(slowest.total / total)} of ${duration(total)}`,
          ),
          tile("Highest p99", systemLink(spikiest), duration(spikiest.p99)),
          slowestInput &&
            tile("Slowest input", systemLink(slowestInput), percent(slowestInput.total / total)),
        )
      : h("p.callout", {}, "No system has been timed yet. Times appear when this process applies an input."),
    moment.at !== undefined && note("Times are of the whole run, whatever the position."),
    section(
      `Schedule, run ${counted(ticks, "time")}`,
      scheduleGraph(systems, edges, chosen ?? slowest, slowest),
    ),
    section("Cost", costTable("System", systems, route.sort, total || 1)),
    inputKinds.length > 0 && section("Within ingest", costTable("Input", inputKinds, route.sort, total || 1)),
    queues.length > 0 && section("Queues", h("div.figures", {}, table(["Queue", "Now", "Most"], queueRows))),
  ];
  return { stage, detail: systemDetail(chosen ?? slowest, systems, edges), chosen: !!chosen };
}
