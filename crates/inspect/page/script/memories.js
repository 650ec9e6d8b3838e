// Lists and searches memories, and says why each is where it is.

/** Each state's name, and the shape that marks it. @type {Record<Api.MemoryState, [string, string]>} */
const MEMORY_STATES = {
  volatile: ["Volatile", "M6 1.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9"],
  staged_for_sync: ["Staged", "M6 1.5l5 9H1z"],
  consolidated: ["Consolidated", "M2 2h8v8H2z"],
  archived: ["Archived", "M1.5 5h9v2.5h-9z"],
};
const STATE_NAMES = /** @type {Api.MemoryState[]} */ (Object.keys(MEMORY_STATES));

/** @type {Record<Api.MemoryEvent["what"], string>} */
const EVENT_NAMES = {
  deposited: "Deposited",
  attention: "Attention",
  lifted: "Lifted by a sleep pass",
  floor: "Floor set",
  archived: "Archived",
  staged: "Staged for the cold tier",
  revived: "Revived",
  deleted: "Deleted",
  forgotten: "Forgotten",
  hidden: "Hidden",
  shown: "Shown again",
  superseded: "Superseded",
};

/** @param {Api.MemoryEvent} event */
function eventText({ what, value }) {
  const measure = what === "attention" ? ", weight" : what === "floor" ? " to" : ", utility";
  return EVENT_NAMES[what] + (value === null ? "" : `${measure} ${value.toFixed(2)}`);
}

/** @param {Api.MemoryState} state */
const stateMark = (state) =>
  svg(
    "svg.mark",
    { class: state, viewBox: "0 0 12 12", "aria-hidden": true },
    svg("path", { d: MEMORY_STATES[state][1] }),
  );

/** @param {Api.MemoryState} state */
const stateBadge = (state) => h("span.state", {}, stateMark(state), MEMORY_STATES[state][0]);

/** The score as the sum and products that made it. @param {Api.Memory} memory */
function scoreSum({ score, relevance, explanation }) {
  if (score === undefined || relevance === undefined) return null;
  /** @param {string} name @param {number} value */
  const term = (name, value) => h("span.term", {}, `${name} `, h("b", {}, value.toFixed(3)));
  const parts = explanation
    ? [
        ["(", term("words", explanation.words), " + ", term("neighbours", explanation.neighbours)],
        [" + ", term("meaning", explanation.meaning), ") × ", term("date", explanation.date)],
      ]
    : term("relevance", relevance);
  return h(
    "span.score",
    {},
    term("score", score),
    " = ",
    parts,
    " × ",
    term("fading", relevance ? score / relevance : 1),
  );
}

/** @param {Api.Memory} memory @param {string | undefined} chosen */
function memoryRow(memory, chosen) {
  const flags = [
    memory.protected_floor > 0 && "pinned",
    memory.hidden && "hidden",
    memory.superseded !== null && "superseded",
  ];
  const about = [memory.type, memory.scope, dayAndClock(memory.created)].filter(Boolean).join(" · ");
  return row(
    memory.id,
    memory.id === chosen,
    { id: memory.id },
    h(
      "span.grow",
      {},
      h("span.payload", {}, memory.payload),
      h(
        "span.about",
        {},
        stateBadge(memory.state),
        h("span", {}, about),
        flags.map((it) => it && h("span.flag", {}, it)),
      ),
      scoreSum(memory),
    ),
    h("span.utility", { title: "Utility" }, meter(memory.utility), memory.utility.toFixed(2)),
  );
}

/** @param {Api.Deleted} deleted @param {string | undefined} chosen */
const deletedRow = ({ id, event }, chosen) =>
  row(
    id,
    id === chosen,
    { id },
    h("span.grow", {}, code(id.slice(0, 10)), ` ${dayAndClock(event.time)}`),
    eventText(event),
  );

/** @param {Side} side @param {string} id */
async function memoryDetail(side, id) {
  const detail = isId(id) && (await ifPresent(ask("memory", { ...side.moment, id })));
  if (!detail) return absent("memory");
  const { memory, why, layer, events, curve } = detail;
  const line = (/** @type {Api.MemoryEvent} */ event) =>
    h(
      "li",
      {},
      h("time.note", {}, dayAndClock(event.time)),
      h("span.grow", {}, eventText(event)),
      inputLink(side, event.input),
    );
  return [
    detailHeading(
      memory ? `${MEMORY_STATES[memory.state][0]} memory` : "A memory that is gone",
      entityLink(id),
    ),
    memory && h("blockquote.text", {}, memory.payload),
    section("Why it is here", h("p.callout.why", {}, prose(why))),
    curve.length > 0 && section("Utility", decayCurve(detail)),
    memory &&
      facts([
        ["Utility", memory.utility.toFixed(3)],
        ["Attention", counted(memory.attended_count, "signal")],
        ["Floor", memory.protected_floor > 0 && memory.protected_floor],
        ["Layer", layer && code(layer)],
        ["Type", memory.type],
        ["Tags", memory.tags.join(", ")],
        ["Scope", memory.scope],
        ["Session", memory.session],
      ]),
    events.length > 0 && section("Life", h("ul.lines", {}, events.map(line))),
  ];
}

/** @param {Side} side @param {number} total */
function noMemories({ route, moment }, total) {
  if (total > 0) {
    const advice = REPORT
      ? "Try other words or another state."
      : "Try other words or another state. A memory that was deleted is still there at an earlier input.";
    return emptyState(route.q ? "No memory matches" : "No memories here", advice);
  }
  if (moment.at !== undefined)
    return emptyState("No memories at this input", "Step forward to see the first arrive.");
  return emptyState(
    "No memories yet",
    "Add one with ",
    code('cortexel remember "We deliver in ACEScg"'),
    ".",
  );
}

/** @param {Side} side @returns {Promise<Pane>} */
async function memoriesView(side) {
  const { q, offset, id } = side.route;
  const state = STATE_NAMES.find((it) => it === side.route.state);
  const paging = { ...side.moment, offset, limit: PAGE_SIZE };
  const showsDeleted = side.route.state === "deleted";
  const page = await ask("memories", { ...paging, q, state });
  // Counting them reads the whole history, which a world that never pruned can do without.
  const deleted = side.summary.sleep_passes > 0 ? await ask("deleted", paging) : undefined;
  const counts = side.summary.memories;
  const total = STATE_NAMES.reduce((sum, it) => sum + counts[it], 0);
  const stage = [
    searchField(REPORT ? "Filter memories by words" : "Search memories"),
    h(
      "nav.chips",
      { "aria-label": "States" },
      filterChip("All", total, !state && !showsDeleted, { state: undefined }),
      STATE_NAMES.map((it) =>
        filterChip(MEMORY_STATES[it][0], counts[it], it === state, { state: it }, stateMark(it)),
      ),
      !!deleted?.total && filterChip("Deleted", deleted.total, showsDeleted, { state: "deleted" }),
    ),
  ];
  const listed = showsDeleted && deleted ? deleted : page;
  const list =
    listed === deleted
      ? [
          h(
            "div.list",
            {},
            deleted.items.map((it) => deletedRow(it, id)),
          ),
        ]
      : [
          REPORT &&
            q &&
            note(
              "A report filters by words. Ranked search, with scores, needs ",
              code("cortexel inspect"),
              ".",
            ),
          page.items.length > 0
            ? h(
                "div.list",
                {},
                h(
                  "div.caption",
                  {},
                  h("span.grow", {}, q && !REPORT ? "Best first" : "Newest first"),
                  "Utility",
                ),
                page.items.map((it) => memoryRow(it, id)),
              )
            : noMemories(side, total),
        ];
  const shown = id ?? listed.items[0]?.id;
  return {
    stage: [...stage, ...list, pager(listed)],
    detail: shown && (await memoryDetail(side, shown)),
    chosen: !!id,
  };
}
