// The timeline: its stream, zoom and selection.

const PIXELS_A_COLUMN = 4;
const FEWEST_STEPS = 4;
const MOST_LISTED_CHANGES = 100;
/** A press that moves further than this many pixels is a drag. */
const DRAG_SLACK = 4;

/** @type {{ x: number, from: number, span: number, moved: boolean } | null} */
let drag = null;

/** The steps that the route asks for, which the drawing may not show yet. @param {Api.Timeline} timeline */
function windowOf({ length }) {
  const to = Math.min(route.to ?? length, length);
  const from = Math.min(route.from ?? 0, to);
  return { from, span: to - from };
}

/** @param {Api.Timeline} timeline @param {number} start @param {number} steps @returns {Route} */
function windowAt({ length }, start, steps) {
  const span = Math.min(Math.max(Math.round(steps), FEWEST_STEPS), length);
  const from = clamp(Math.round(start), 0, length - span);
  // A window that reaches the end stays open, so that it follows a live run.
  return { from: from || undefined, to: from + span < length ? from + span : undefined };
}

/** @param {Api.Timeline} timeline @param {number} factor @param {number} anchor The share of the width that stays put. */
function zoom(timeline, factor, anchor) {
  const { from, span } = windowOf(timeline);
  const steps = Math.max(factor < 1 ? Math.floor(span * factor) : Math.ceil(span * factor), FEWEST_STEPS);
  go(windowAt(timeline, from + (span - steps) * anchor, steps), "zoom");
}

/** @param {Api.Timeline} timeline @param {number} share Of the width. */
function pan(timeline, share) {
  const { from, span } = windowOf(timeline);
  go(windowAt(timeline, from + Math.sign(share) * Math.ceil(Math.abs(share) * span), span), "zoom");
}

/** @param {Api.Timeline} timeline @param {number} step */
const columnAt = ({ columns }, step) => columns.find(({ from, to }) => from <= step && step < to);

/** @param {Api.Column} column @returns {Route} */
const selecting = (column) => ({ step: column.from, id: column.observation ?? undefined });

/** Click to select, drag to pan, and pinch or Ctrl and the wheel to zoom. @param {Api.Timeline} timeline @returns {Props} */
function plotGestures(timeline) {
  /** @typedef {{ currentTarget: Element }} OnPlot */
  /** @param {MouseEvent & OnPlot} event */
  const shareAt = ({ clientX, currentTarget }) =>
    (clientX - currentTarget.getBoundingClientRect().left) / currentTarget.clientWidth;
  return {
    /** @param {PointerEvent & OnPlot} event */
    onpointerdown(event) {
      if (event.button !== 0) return;
      drag = { x: shareAt(event), ...windowOf(timeline), moved: false };
      event.currentTarget.setPointerCapture(event.pointerId);
    },
    /** @param {PointerEvent & OnPlot} event */
    onpointermove(event) {
      if (!drag) return;
      const moved = shareAt(event) - drag.x;
      drag.moved ||= Math.abs(moved) * event.currentTarget.clientWidth > DRAG_SLACK;
      if (drag.moved) go(windowAt(timeline, drag.from - moved * drag.span, drag.span), "zoom");
    },
    /** @param {PointerEvent & OnPlot} event */
    onpointerup(event) {
      const column = columnAt(timeline, timeline.from + shareAt(event) * (timeline.to - timeline.from));
      if (drag && !drag.moved && column) go(selecting(column));
      drag = null;
    },
    onpointercancel: () => (drag = null),
    /** @param {WheelEvent & OnPlot} event */
    onwheel(event) {
      const isZoom = event.ctrlKey || event.metaKey;
      if (!isZoom && Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return;
      event.preventDefault();
      if (isZoom) zoom(timeline, Math.exp(clamp(event.deltaY, -40, 40) / 150), shareAt(event));
      else pan(timeline, event.deltaX / event.currentTarget.clientWidth);
    },
  };
}

/** @param {Api.Timeline} timeline @param {Api.Column | undefined} chosen */
function timelineTools(timeline, chosen) {
  const { columns, from, to, length, streams, stream_count } = timeline;
  /** @param {1 | -1} way @param {Api.Column[]} among */
  const move = (way, among) => {
    const ahead = way > 0 ? among : [...among].reverse();
    const next = () =>
      ahead.find((it) => route.step === undefined || (way > 0 ? it.from > route.step : it.to <= route.step));
    const mayPan = way > 0 ? to < length : from > 0;
    // Keys may come faster than drawings, so the next is found again from the route.
    const act = () => {
      const column = next();
      if (column) go(selecting(column), "select");
      else pan(timeline, way / 2);
    };
    return (next() || mayPan) && act;
  };
  const changes = columns.filter((it) => it.changed.length > 0);
  const anchor = chosen ? (chosen.from + 0.5 - from) / (to - from) : 0.5;
  const isZoomed = to - from < length;
  const options = streams.map(({ id, name, observations }) =>
    h(
      "option",
      { value: id, selected: id === timeline.stream },
      streams.length > 1 ? `${name} (${count(observations)})` : name,
    ),
  );
  /** @param {{ target: HTMLSelectElement }} event */
  const onchange = ({ target }) => go({ view: "timeline", stream: target.value });
  return h(
    "div.toolbar",
    {},
    streams.length > 0 && h("select", { "aria-label": "Stream", onchange }, options),
    stream_count > streams.length &&
      h("span.note.streams", {}, `the ${streams.length} longest of ${count(stream_count)} streams ·`),
    h(
      "span.note.grow.range",
      {},
      isZoomed ? `Steps ${count(from + 1)}–${count(to)} of ${count(length)}` : counted(length, "step"),
    ),
    h(
      "div.group",
      {},
      iconButton("earlier", "Previous change", "[", move(-1, changes)),
      iconButton("left", "Previous step", "ArrowLeft", move(-1, columns)),
      iconButton("right", "Next step", "ArrowRight", move(1, columns)),
      iconButton("later", "Next change", "]", move(1, changes)),
    ),
    h(
      "div.group",
      {},
      iconButton("minus", "Zoom out", "-", isZoomed && (() => zoom(timeline, 2, anchor))),
      iconButton("plus", "Zoom in", "+", to - from > FEWEST_STEPS && (() => zoom(timeline, 0.5, anchor))),
      iconButton("fit", "Show all", "0", isZoomed && (() => go({ from: undefined, to: undefined }))),
    ),
  );
}

/** Where the window lies in the whole. @param {Api.Timeline} timeline */
function panBar(timeline) {
  const { from, to, length } = timeline;
  const style = `left:${(100 * from) / length}%;width:${(100 * (to - from)) / length}%`;
  return h(
    "div.pan",
    {},
    iconButton("left", "Pan left", "a", from > 0 && (() => pan(timeline, -0.25))),
    h("span.track", {}, h("i", { style })),
    iconButton("right", "Pan right", "d", to < length && (() => pan(timeline, 0.25))),
  );
}

/** @param {Api.Column[]} columns */
function timelineLegend(columns) {
  const sum = (/** @type {"judged" | "right"} */ field) => columns.reduce((all, it) => all + it[field], 0);
  return h(
    "p.legend",
    {},
    legendEntry("change", diamond(8, 6, 4.5), "a change: click for its cause"),
    columns.some((it) => it.pause !== null) && legendEntry("break", "M8 0v12", "a break"),
    sum("judged") > 0 && [
      legendEntry("expected", "M0 6h16", "forecast instead, five steps before"),
      h("span", {}, `All four levels forecast right in ${count(sum("right"))} of ${count(sum("judged"))}`),
    ],
  );
}

/** @param {Api.Column[]} columns @param {Api.Column | undefined} chosen */
function changeList(columns, chosen) {
  const changes = columns.filter((it) => it.changed.length > 0).reverse();
  const line = (/** @type {Api.Column} */ column) => {
    const { state, changed } = column;
    const levels = changed.map(
      (facet) => state && h("span", {}, h("span.note", {}, `${facet} `), levelBadge(facet, state[facet])),
    );
    const cells = [
      h("time.note", {}, dayAndClock(column.start)),
      h("span.moves", {}, levels),
      h("span.grow.clip", {}, column.prompt),
    ];
    return row(String(column.from), column === chosen, selecting(column), cells);
  };
  return (
    changes.length > 0 &&
    section(
      "Changes, latest first",
      h("div.list.changes", {}, changes.slice(0, MOST_LISTED_CHANGES).map(line)),
      changes.length > MOST_LISTED_CHANGES &&
        note(`The latest ${MOST_LISTED_CHANGES} are listed. Zoom in for the rest.`),
    )
  );
}

/** @param {Api.Summary} summary */
const totals = (summary) =>
  h(
    "dl.tiles",
    {},
    tile("Sessions", count(summary.sessions)),
    tile("Exchanges", count(summary.exchanges)),
    tile("Tool calls", count(summary.tool_calls)),
    tile("Errors", count(summary.tool_errors)),
    tile("Sleep passes", count(summary.sleep_passes)),
  );

/** @param {Side} side @returns {Promise<Pane>} */
async function timelineView(side) {
  const { stream, from, to, step, id } = side.route;
  const width = widthOf("lanes");
  // In round numbers, so that resizing the window does not ask again at every pixel.
  const columns = 20 * Math.ceil(width / PIXELS_A_COLUMN / 20);
  const timeline = await ifPresent(ask("timeline", { ...side.moment, stream, from, to, columns }));
  if (!timeline?.columns.length) {
    const reset = h("a", linkTo({ view: "timeline" }), "Show the whole timeline");
    const advice = [
      "Prompts, tool calls and sleep passes appear here. Try ",
      code("cortexel inspect ~/.claude/projects"),
      ", or connect an agent with ",
      code("cortexel mcp"),
      ".",
    ];
    const empty =
      stream || timeline?.length
        ? emptyState("Nothing here at this input", reset)
        : emptyState(
            "Nothing has happened yet",
            side.moment.at === undefined ? advice : "Step forward to see it begin.",
          );
    return { stage: [totals(side.summary), empty] };
  }
  const isChosen = step !== undefined || id !== undefined;
  const chosen = step === undefined ? undefined : columnAt(timeline, step);
  // A long report may lack the last step, but it keeps changes first.
  const lastChange = REPORT && lastOf(timeline.columns.filter((it) => it.changed.length > 0));
  const shown = isChosen ? chosen : (lastChange ?? lastOf(timeline.columns));
  const { labels, drawing } = drawLanes(timeline, shown, width);
  const plot = {
    "data-measure": "lanes",
    role: "img",
    "aria-label": "Lanes of the timeline; the changes are listed below",
  };
  const stage = [
    totals(side.summary),
    h(
      "div.card",
      {},
      timelineTools(timeline, chosen),
      h("div.lanes", {}, labels, h("div.plot", { ...plot, ...plotGestures(timeline) }, drawing)),
      timeline.to - timeline.from < timeline.length && panBar(timeline),
      timeline.stream
        ? timelineLegend(timeline.columns)
        : h("p.legend", {}, "Lanes for the working state appear with the first prompt."),
    ),
    changeList(timeline.columns, chosen),
  ];
  return { stage, detail: await stepDetail(side, timeline, shown), chosen: isChosen };
}
