// Draws a timeline's columns as lanes. Each level has a height and a name as well as a colour.

/** @type {Api.Facet[]} */
const FACETS = ["momentum", "burnout", "energy", "burst"];
const AXIS_HEIGHT = 36;
const LEVEL_BAR = { least: 3, most: 24 };
/** About what a letter of a label takes, in pixels. */
const LETTER_WIDTH = 6.4;

/** A column with its place. @typedef {Api.Column & { x: number, width: number, middle: number }} Placed */
/**
 * @typedef {object} Lane
 * @property {string} label
 * @property {(column: Api.Column) => Child} [reading] Its value at the selection.
 * @property {number} height
 * @property {() => Child} draw With the origin at the lane's bottom left.
 */

/** The class that colours a level. @param {string} facet @param {string} level */
const toneOf = (facet, level) => `tone-${facet === "burnout" ? level : facet}`;

/** @param {string} facet @param {string} level */
const levelBadge = (facet, level) => h("span.level", { class: toneOf(facet, level) }, spaced(level));

/** @param {number} x @param {number} y @param {number} width @param {number} height */
const box = (x, y, width, height) => `M${x} ${y}h${width}v${height}h${-width}z`;

/** @param {number} x @param {number} y @param {number} size */
const diamond = (x, y, size) => `M${x} ${y - size}l${size} ${size}l${-size} ${size}l${-size} ${-size}z`;

/** One path of the marks of every column. @param {string} classes @param {Placed[]} columns @param {(column: Placed) => string | false | null} mark */
const marks = (classes, columns, mark) =>
  svg(`path.${classes}`, { d: columns.map(mark).filter(Boolean).join("") });

/** A bar that stands on the lane's floor. @param {Placed} column @param {number} height */
function bar(column, height) {
  const width = clamp(column.width - 1, Math.min(column.width, 1), 12);
  return box(column.middle - width / 2, -height, width, height);
}

/** @param {Api.Facet} facet @param {string[]} levels @param {Placed[]} columns @returns {Lane} */
function levelLane(facet, levels, columns) {
  /** @param {string} level */
  const heightOf = (level) =>
    LEVEL_BAR.least + ((LEVEL_BAR.most - LEVEL_BAR.least) * levels.indexOf(level)) / (levels.length - 1);
  /** @type {{ level: string, x: number, width: number }[]} */
  const spans = [];
  columns.forEach(({ state, x, width }, place) => {
    const open = lastOf(spans);
    if (open && state && columns[place - 1].state?.[facet] === state[facet]) open.width += width;
    else if (state) spans.push({ level: state[facet], x, width });
  });
  const draw = () => [
    spans.map(({ level, x, width }) =>
      svg(
        "g.span",
        { class: toneOf(facet, level) },
        svg("path.area", { d: box(x, -heightOf(level), width, heightOf(level)) }),
        svg("path.line", { d: `M${x} ${-heightOf(level)}h${width}` }),
        width > level.length * LETTER_WIDTH + 4 &&
          svg("text", { x: x + 3, y: -LEVEL_BAR.most - 7 }, spaced(level)),
      ),
    ),
    marks("expected", columns, ({ expected, state, x, width, from, to }) => {
      // A wider column mixes steps, so its forecast and its state need not be of the same one.
      const isMiss = to - from === 1 && expected && state && expected[facet] !== state[facet];
      return isMiss && `M${x + 1} ${-heightOf(expected[facet])}h${width - 2}`;
    }),
    marks("change", columns, ({ changed, state, middle, width }) => {
      return (
        changed.includes(facet) && state && diamond(middle, -heightOf(state[facet]), clamp(width, 2.5, 4.5))
      );
    }),
  ];
  return {
    label: titled(facet),
    reading: ({ state }) => state && levelBadge(facet, state[facet]),
    height: 46,
    draw,
  };
}

/** @param {Placed[]} columns @returns {Lane} */
function loadLane(columns) {
  const [height, reach] = [44, 38];
  const points = columns.flatMap(({ load, middle }) => (load ? [{ load, middle }] : []));
  /** @param {0 | 1} end */
  const edge = (end) => points.map(({ load, middle }) => `${middle} ${-load[end] * reach}`);
  const draw = () =>
    points.length > 0 &&
    svg(
      "g.tone-plain",
      {},
      svg("path.area", { d: `M${[...edge(1), ...edge(0).reverse()].join("L")}z` }),
      svg("path.line", { d: `M${edge(1).join("L")}h0.1` }),
    );
  return { label: "Load", reading: ({ load }) => load?.[1].toFixed(2), height, draw };
}

/** @param {Placed[]} columns @returns {Lane[]} */
function forecastLanes(columns) {
  if (columns.every((it) => it.risk === null)) return [];
  const isRoomy = columns.every((it) => it.width >= 11 && it.judged <= 1);
  const verdicts = () =>
    isRoomy
      ? [
          marks("stroke.tone-plain", columns, (it) => it.right > 0 && `M${it.middle - 4} -13l3 3 5-6`),
          marks(
            "stroke.tone-orange",
            columns,
            (it) => it.judged > it.right && `M${it.middle - 3} -16l6 6m0-6-6 6`,
          ),
        ]
      : marks(
          "solid.tone-orange",
          columns,
          (it) => it.judged > it.right && bar(it, 14 * (1 - it.right / it.judged)),
        );
  const risks = () =>
    marks("solid.tone-red", columns, (it) => it.risk !== null && bar(it, Math.max(it.risk * 32, 0.5)));
  return [
    { label: "Risk of red", reading: ({ risk }) => risk !== null && percent(risk), height: 38, draw: risks },
    { label: isRoomy ? "Forecast" : "Misses", height: 26, draw: verdicts },
  ];
}

/** @param {string} label @param {"prompts" | "calls" | "errors" | "sleeps"} field @param {string} tone @param {Placed[]} columns @returns {Lane} */
function countLane(label, field, tone, columns) {
  const most = Math.max(1, ...columns.map((it) => it[field]));
  const draw = () =>
    marks(
      `solid.tone-${tone}`,
      columns,
      (it) => it[field] > 0 && bar(it, 3 + (most > 1 ? 15 : 5) * (it[field] / most)),
    );
  return { label, height: 24, draw };
}

/** Times along the top, and each break as a line through every lane. @param {Placed[]} columns @param {number} width @param {number} height */
function timeAxis(columns, width, height) {
  let [timeEnd, breakEnd, shownDay] = [0, 0, ""];
  return columns.map(({ x, start, pause }) => {
    const parts = [];
    const time = day(start) === shownDay ? clock(start) : dayAndClock(start);
    if (x >= timeEnd && x + time.length * LETTER_WIDTH < width) {
      [timeEnd, shownDay] = [x + time.length * LETTER_WIDTH + 36, day(start)];
      parts.push(svg("path.rule", { d: `M${x} 4v12` }), svg("text.tick", { x: x + 4, y: 14 }, time));
    }
    if (pause === null) return parts;
    const label = `${duration(pause)} later`;
    const isLabelled = x >= breakEnd && x + label.length * LETTER_WIDTH < width;
    parts.push(svg("path.break", { d: `M${x} ${isLabelled ? 20 : AXIS_HEIGHT}V${height}` }));
    if (isLabelled) {
      breakEnd = x + label.length * LETTER_WIDTH + 8;
      parts.push(svg("text.tick", { x: x + 4, y: 30 }, label));
    }
    return parts;
  });
}

/** @param {Api.Column} column */
const stepsName = ({ from, to }) =>
  to - from > 1 ? `Steps ${count(from + 1)}–${count(to)}` : `Step ${count(to)}`;

/** @param {Api.Column} column */
function columnSummary(column) {
  const { state, load, risk } = column;
  const lines = [
    `${stepsName(column)}, ${dayAndClock(column.start)}`,
    column.prompt,
    state && FACETS.map((facet) => `${facet} ${spaced(state[facet])}`).join(", "),
    load && `load ${load[1].toFixed(2)}${risk === null ? "" : `, risk of red ${percent(risk)}`}`,
    [
      counted(column.calls, "call"),
      counted(column.errors, "error"),
      counted(column.sleeps, "sleep pass", "sleep passes"),
    ].join(", "),
  ];
  return lines.filter(Boolean).join("\n");
}

/** The lanes' labels, and their drawing. @param {Api.Timeline} timeline @param {Api.Column | undefined} chosen @param {number} width */
function drawLanes(timeline, chosen, width) {
  const stepWidth = width / (timeline.to - timeline.from);
  const columns = timeline.columns.map((column) => {
    const [x, width] = [(column.from - timeline.from) * stepWidth, (column.to - column.from) * stepWidth];
    return { ...column, x, width, middle: x + width / 2 };
  });
  const lanes = [
    ...(timeline.stream
      ? [
          ...FACETS.map((facet) => levelLane(facet, timeline.levels[facet], columns)),
          loadLane(columns),
          ...forecastLanes(columns),
          countLane("Prompts", "prompts", "momentum", columns),
        ]
      : []),
    countLane("Tool calls", "calls", "plain", columns),
    countLane("Errors", "errors", "red", columns),
    countLane("Sleep", "sleeps", "burst", columns),
  ];
  let height = AXIS_HEIGHT;
  const drawn = lanes.map(({ label, height: own, draw }) => {
    height += own;
    const props = { transform: `translate(0 ${height})`, "data-key": label };
    return svg("g", props, svg("path.rule", { d: `M0 0.5H${width}` }), draw());
  });
  const targets = columns.map((column) =>
    svg(
      "rect.column",
      {
        class: column.from === chosen?.from && "chosen",
        x: column.x,
        y: AXIS_HEIGHT,
        width: column.width,
        height: height - AXIS_HEIGHT,
      },
      svg("title", {}, columnSummary(column)),
    ),
  );
  const labels = lanes.map(({ label, reading, height }) =>
    h("div", { style: `height:${height}px` }, label, reading && chosen && h("small", {}, reading(chosen))),
  );
  return {
    labels: h("div.labels", { style: `padding-top:${AXIS_HEIGHT}px` }, labels),
    drawing: svg("svg", { width, height: height + 1 }, timeAxis(columns, width, height), drawn, targets),
  };
}
