// A memory's utility over time, with its events and thresholds.

const CURVE = { left: 28, right: 8, top: 18, bottom: 152, height: 174 };
/** A change of utility that is too small to see. */
const FLAT = 0.004;

/** Where to end the axis, so that a year of lying flat does not squeeze out the day of fading. @param {Api.MemoryDetail} detail */
function curveEnd({ curve, events }) {
  const [[start], [end, rest]] = [curve[0], curve[curve.length - 1]];
  const settled = curve[curve.map(([, utility]) => Math.abs(utility - rest) > FLAT).lastIndexOf(true) + 1][0];
  const span = Math.max(settled, lastOf(events)?.time ?? start) - start;
  return Math.max(span > 0 ? Math.min(end, start + 1.25 * span) : end, start + 1);
}

/** The utility just after `time`. @param {[number, number][]} curve @param {number} time */
function utilityAt(curve, time) {
  const next = curve.findIndex(([then]) => then > time);
  if (next <= 0) return curve[next === 0 ? 0 : curve.length - 1][1];
  const [[t0, u0], [t1, u1]] = [curve[next - 1], curve[next]];
  return u0 + ((u1 - u0) * (time - t0)) / (t1 - t0);
}

/** @param {Api.MemoryDetail} detail */
function decayCurve(detail) {
  const { curve, events, thresholds, time, memory } = detail;
  const [width, start, end] = [widthOf("curve"), curve[0][0], curveEnd(detail)];
  const [left, right] = [CURVE.left, width - CURVE.right];
  const x = (/** @type {number} */ then) =>
    left + (right - left) * clamp((then - start) / (end - start), 0, 1);
  const y = (/** @type {number} */ utility) => CURVE.bottom - (CURVE.bottom - CURVE.top) * utility;
  /** @param {number} from @param {number} to */
  const trace = (from, to) => {
    const points = [
      [from, utilityAt(curve, from)],
      ...curve.filter(([it]) => from < it && it <= to),
      [to, utilityAt(curve, to)],
    ];
    return `M${points.map(([then, utility]) => `${x(then)} ${y(utility)}`).join("L")}`;
  };
  /** @param {string} label @param {number} utility */
  const threshold = (label, utility) => [
    svg("path.break", { d: `M${left} ${y(utility)}H${right}` }),
    svg("text.tick.halo", { x: left + 4, y: y(utility) - 4 }, `${label} ${utility}`),
  ];
  /** @param {Api.MemoryEvent} event */
  const mark = (event) => {
    const [cx, cy] = [x(event.time), y(utilityAt(curve, event.time))];
    const d = event.what === "attention" ? `M${cx} ${cy - 5}l5 9h-10z` : diamond(cx, cy, 4.5);
    return svg(
      "path.change",
      { class: event.what === "attention" && "attention", d },
      svg("title", {}, `${eventText(event)}, ${instant(event.time)}`),
    );
  };
  const now = clamp(time, start, end);
  const drawing = svg(
    "svg.tone-momentum",
    {
      width,
      height: CURVE.height,
      role: "img",
      "aria-label": "Utility over time; its events are listed below",
    },
    [0, 0.5, 1].map((it) => [
      svg("path.rule", { d: `M${left} ${y(it)}H${right}` }),
      svg("text.tick", { x: left - 6, y: y(it) + 4, "text-anchor": "end" }, it),
    ]),
    svg("path.area", { d: `${trace(start, now)}V${y(0)}H${left}z` }),
    threshold("consolidate", thresholds.consolidate_below),
    threshold("prune", thresholds.prune_below),
    !!memory?.protected_floor && threshold("floor", memory.protected_floor),
    svg("path.line", { d: trace(start, now) }),
    now < end && svg("path.line.future", { d: trace(now, end) }),
    time <= end && [
      svg("path.now", { d: `M${x(now)} ${CURVE.top - 4}V${y(0)}` }),
      svg("text.tick", { x: clamp(x(now), left + 10, right - 10), y: 10, "text-anchor": "middle" }, "now"),
    ],
    events.map(mark),
    svg("text.tick", { x: left, y: CURVE.height - 5 }, dayAndClock(start)),
    svg("text.tick", { x: right, y: CURVE.height - 5, "text-anchor": "end" }, dayAndClock(end)),
  );
  return [
    h("div.curve", { "data-measure": "curve" }, drawing),
    h(
      "p.legend",
      {},
      legendEntry("change.attention", "M8 1l5 9h-10z", "attention"),
      legendEntry("change", diamond(8, 6, 4.5), "other events"),
      now < end && legendEntry("line.future.tone-momentum", "M0 6h16", "if left alone"),
    ),
  ];
}
