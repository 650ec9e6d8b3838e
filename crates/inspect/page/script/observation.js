// Explains one step of the timeline: what changed and why, what was said, and what followed.

/** In seconds; it ends a period just before the next begins. */
const A_MOMENT = 0.001;

/** @param {Api.Change} change */
function changeCard({ facet, from, to, rule, values, limits, reason }) {
  const compared = values.map(
    (value, place) =>
      (value !== 0 || limits[place] !== 0) &&
      ` · value ${decimal(value)}${limits[place] === 0 ? "" : `, limit ${decimal(limits[place])}`}`,
  );
  return h(
    "div.cause",
    { class: toneOf(facet, to) },
    h("b", {}, `${titled(facet)} ${spaced(from)} → ${spaced(to)}`),
    h("p", {}, reason),
    note("rule ", code(rule), compared),
  );
}

/** @param {Api.Observation} observation */
function forecastTable({ state, outcome }) {
  const horizons = /** @type {const} */ (["1", "5"]).filter((it) => state.forecast[it]);
  /** @param {Api.Facet} facet @param {"1" | "5"} ahead */
  const verdict = (facet, ahead) => {
    const [expected, came] = [state.forecast[ahead]?.[facet] ?? "", outcome[ahead]?.[facet]];
    if (came === expected) return h("span.right", { title: "It came true" }, spaced(expected), icon("check"));
    return [spaced(expected), came && h("small.wrong", {}, `was ${spaced(came)}`)];
  };
  const rows = FACETS.map((facet) => [
    titled(facet),
    levelBadge(facet, state[facet]),
    ...horizons.map((it) => verdict(facet, it)),
  ]);
  const risks = horizons.map((it) => percent(state.forecast[it]?.red_risk ?? 0));
  return table(
    ["", "Then", ...horizons.map((it) => `In ${it}`)],
    risks.length ? [...rows, ["Risk of red", "", ...risks]] : rows,
  );
}

/** @param {Api.Page<Api.Call>} calls */
function callList({ items, total }) {
  const line = (/** @type {Api.Call} */ call) =>
    h(
      "li",
      {},
      h(
        "span.grow.clip",
        { title: call.target },
        entityLink(call.id, call.name),
        " ",
        h("span.note", {}, call.target),
      ),
      call.outcome !== "ok" && h("span.flag", { class: call.outcome && "bad" }, call.outcome ?? "running"),
      h("span.note", {}, duration(call.seconds)),
      call.error && h("p.excerpt", {}, call.error),
    );
  return [
    h("ul.lines", {}, items.map(line)),
    total > items.length && note(`The first ${items.length} of ${count(total)}.`),
  ];
}

/** The way back to the cause of a burnout that began earlier. @param {Api.State} state @param {Api.Timeline} timeline */
function burnoutOrigin(state, { columns, from }) {
  if (state.burnout === "green" || state.changes.some((it) => it.facet === "burnout")) return null;
  const origin = lastOf(columns.filter((it) => it.to <= state.index && it.changed.includes("burnout")));
  const link = origin
    ? h("a", linkTo(selecting(origin)), `See why, at ${stepsName(origin).toLowerCase()}`)
    : from > 0 && h("a", linkTo({ from: undefined }), "Show earlier steps");
  return h("p.origin", {}, "Burnout was already ", levelBadge("burnout", state.burnout), ". ", link);
}

/** @param {Side} side @param {Api.Timeline} timeline @param {Api.Observation} observation */
function observationDetail(side, timeline, observation) {
  const { state, prompt, advice, calls, session, input } = observation;
  const signals = Object.entries(state.signals).map(
    /** @returns {[string, Child]} */
    ([name, value]) => [spaced(name), typeof value === "number" ? decimal(value) : String(value)],
  );
  return [
    detailHeading(`Step ${count(state.index + 1)}`, [
      instant(state.time),
      input !== null && " · ",
      inputLink(side, input),
    ]),
    state.changes.length
      ? state.changes.map(changeCard)
      : note(state.estimated ? "No level changed at this step." : "Estimation was off."),
    burnoutOrigin(state, timeline),
    advice && section("Advice", h("p.callout.text", {}, advice)),
    section(
      titled(state.kind),
      prompt === null ? note("No text is kept.") : h("blockquote.text", {}, prompt),
    ),
    state.estimated &&
      section(state.forecast[1] ? "State and forecast" : "State", forecastTable(observation)),
    calls.total > 0 && section("Tool calls that followed", callList(calls)),
    section(
      "Reading",
      facts([
        ["Load", `${state.load.toFixed(2)}, ${state.trend}`],
        ["Frustration", state.frustration.toFixed(2)],
        ["Expert", state.expert],
        ["Session", session && referenceLink(session)],
        ["Entity", entityLink(state.id)],
      ]),
      h("details", {}, h("summary", {}, "All signals"), facts(signals)),
    ),
  ];
}

/** The passes within a column. @param {Side} side @param {Api.Timeline} timeline @param {Api.Column} column */
async function sleepList(side, timeline, column) {
  const next = timeline.columns.find((it) => it.from === column.to);
  const period = { since: column.from > 0 ? column.start : undefined, until: next && next.start - A_MOMENT };
  /** @type {Listing<Api.SleepPass>} */
  const passes = await ask("sleeps", {
    ...side.moment,
    ...period,
    limit: Math.min(column.sleeps, PAGE_SIZE),
  });
  const line = (/** @type {Api.SleepPass} */ pass) => {
    const kinds = /** @type {const} */ (["attended", "pruned", "staged", "revived"]);
    const work = kinds.filter((it) => pass[it] > 0).map((it) => `${count(pass[it])} ${it}`);
    return h(
      "li",
      {},
      h("span.note", {}, clock(pass.time)),
      h("span.grow", {}, work.join(", ") || "nothing to do"),
      inputLink(side, pass.input),
    );
  };
  const rest =
    passes.items.length < column.sleeps &&
    note(`The first ${passes.items.length} of ${count(column.sleeps)}.`);
  return section("Sleep passes", h("ul.lines", {}, passes.items.map(line)), rest, cutNote(passes));
}

/** @param {Side} side @param {Api.Timeline} timeline @param {Api.Column | undefined} column */
async function stepDetail(side, timeline, column) {
  /** @param {string | null | undefined} id */
  const find = async (id) => (isId(id) ? ifPresent(ask("observation", { ...side.moment, id })) : null);
  // The other run of a pair may have another observation at the same step.
  const observation = (await find(side.route.id)) ?? (await find(column?.observation));
  if (!column) return observation ? observationDetail(side, timeline, observation) : absent("step");
  const counts = `${counted(column.calls, "tool call")} and ${counted(column.errors, "error")}.`;
  const zoomIn = h("a", linkTo({ from: column.from, to: column.to }), "Zoom in on them");
  return [
    observation
      ? observationDetail(side, timeline, observation)
      : [
          detailHeading(stepsName(column), instant(column.start)),
          h("p", {}, counts),
          column.observation && absent("step"),
        ],
    column.sleeps > 0 && (await sleepList(side, timeline, column)),
    column.to - column.from > 1 && note(`${stepsName(column)} share this column. `, !REPORT && zoomIn),
  ];
}
