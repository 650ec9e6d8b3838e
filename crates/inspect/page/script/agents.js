// Turns, calls, what the gate made of each, and how well agents are doing. It answers nothing.

/** @type {Api.ActList[]} */
const ACT_LISTS = ["turns", "calls", "waiting", "refused"];
const CHECKS = ["anchor", "consent", "verification", "reversibility", "scope"];
/** @type {Record<string, string>} */
const CONSENTS = {
  not_needed: "None is needed at this level",
  request: "The person's own request",
  approval: "Approved",
  approval_for_session: "Approved for the rest of the session",
  allowance: "Allowed beforehand",
  token: "A single-use token",
  batch: "That of its batch",
};
/** @type {Record<string, string>} */
const REFUSALS = {
  red: "The person was at red",
  rejected: "The person said no",
  silence: "No one answered in time",
  invalid_arguments: "Its arguments do not fit the schema",
  unverified: "The tool's own check found against it",
  too_irreversible: "Too many of its steps cannot be undone",
  unknown_tool: "There is no such tool",
  not_allowed: "The tool is not on the caller's allowlist",
  out_of_scope: "Its target is outside the caller's scope",
  too_large: "Its arguments are too large",
};
const GOOD_STATES = ["done", "complete", "pass"];
const OPEN_STATES = ["awaiting_approval", "queued", "dispatched", "running", "waiting", "warn", "info"];

/** @param {string} state */
function stateFlag(state) {
  const tone = GOOD_STATES.includes(state) ? "good" : OPEN_STATES.includes(state) ? "open" : "bad";
  return h("span.flag", { class: tone }, spaced(state));
}

/** @param {Api.Act} act */
const stateOfAct = (act) => (act.is === "call" ? act.progress : (act.end?.status ?? "running"));

/** @param {Api.Tokens} tokens */
const allTokens = (tokens) => tokens.input + tokens.output + tokens.cache_read + tokens.cache_write;

/** @param {Api.Act} act @param {string | undefined} shown */
function actRow(act, shown) {
  const [words, remarks] =
    act.is === "turn"
      ? [act.prompt, [act.delegate, act.end && counted(allTokens(act.end.tokens), "token")]]
      : [
          [h("b", {}, act.tool), " ", h("span.note", {}, act.arguments)],
          [act.agent, act.decision.level],
        ];
  return row(
    act.id,
    act.id === shown,
    { id: act.id },
    h("time.note", { title: instant(act.started) }, clock(act.started)),
    h("span.grow.clip", {}, words),
    h("span.note.clip", {}, remarks.filter(Boolean).join(" · ")),
    stateFlag(stateOfAct(act)),
  );
}

/** @param {string} title @param {string | null} text */
const quoted = (title, text) => text && section(title, h("blockquote.text", {}, text));

/** @param {Api.ActDetail["within"]} within */
function nestedCalls({ total, items }) {
  const line = (/** @type {(typeof items)[number]} */ { depth, call }) =>
    h(
      "li",
      { "data-key": call.id, style: `padding-left:${depth * 16}px` },
      h("a.grow.clip", linkTo({ id: call.id }), call.tool),
      h("span.note", {}, call.decision.level),
      stateFlag(call.progress),
    );
  const rest = total > items.length && note(`The first ${count(items.length)} of ${count(total)}.`);
  return total > 0 && section("Calls", h("ul.lines", {}, items.map(line)), rest);
}

/** @param {Api.Turn} turn */
const turnParts = ({ delegate, expert, recalled, end, prompt, reply, error }) => [
  quoted("Prompt", prompt),
  quoted("Reply", reply),
  quoted("Error", error),
  section(
    "Model",
    facts([
      ["Delegate", delegate],
      ["Expert", titled(expert)],
      ["Requests", end?.iterations],
      ["Tokens in", end && count(end.tokens.input)],
      ["Tokens out", end && count(end.tokens.output)],
      ["Cache", end && `${count(end.tokens.cache_read)} read, ${count(end.tokens.cache_write)} written`],
      ["Memories", `${count(recalled.length)} given, ${count(end?.used.length ?? 0)} used`],
    ]),
  ),
];

/** @param {Api.GatedCall} call */
function callParts(call) {
  const { level, depleted, failed, refusal, grant } = call.decision;
  const verdict = (/** @type {string} */ check) =>
    check === "consent" && call.until !== null ? "waiting" : failed.includes(check) ? "fail" : "pass";
  return [
    quoted("Arguments", call.arguments),
    section(
      "Gate",
      facts([
        ["Level", [titled(level), !call.reversible && ", cannot be undone", depleted && ", while depleted"]],
        [
          "Checks",
          h(
            "ul.lines",
            {},
            CHECKS.map((it) =>
              h("li", { "data-key": it }, h("span.grow", {}, titled(it)), stateFlag(verdict(it))),
            ),
          ),
        ],
        ["Refusal", refusal && (REFUSALS[refusal] ?? titled(refusal))],
        ["Consent", grant && (CONSENTS[grant.consent] ?? titled(grant.consent))],
        ["Given by", grant?.by],
        ["Waits until", call.until !== null && instant(call.until)],
        ["To answer", call.until !== null && code(`cortexel approve ${call.id}`)],
      ]),
    ),
    quoted("Error", [call.error_type, call.error].filter(Boolean).join(": ")),
  ];
}

/** @param {Side} side @param {string} id */
async function actDetail(side, id) {
  const detail = isId(id) && (await ifPresent(ask("act", { ...side.moment, id })));
  if (!detail) return absent("turn or call");
  const { act, within, provenance, session, input } = detail;
  const call = act.is === "call" ? act : undefined;
  const ended = act.is === "call" ? act.ended : act.end?.time;
  /** @param {string | null | undefined} id @param {string} label */
  const link = (id, label) => id && h("a", linkTo({ id }), label);
  return [
    detailHeading(call?.tool ?? "Turn", entityLink(id, code(id))),
    facts([
      ["Status", stateFlag(stateOfAct(act))],
      ["Agent", act.agent],
      ["Origin", act.origin],
      ["Session", session && referenceLink(session)],
      ["Began", [instant(act.started), " ", inputLink(side, input)]],
      ["Took", ended != null && duration(ended - act.started)],
      ["Within", link(call?.parent, "Another call") || link(call?.turn, "A turn")],
    ]),
    act.is === "call" ? callParts(act) : turnParts(act),
    nestedCalls(within),
    provenance &&
      section(
        "Provenance",
        facts([
          ["Record", provenance.index],
          ["Hash", code(provenance.hash)],
          ["Previous", provenance.previous && code(provenance.previous)],
        ]),
      ),
  ];
}

/** @param {Api.Agents} health */
function healthSection({ overall, agents, recommendations }) {
  const line = (/** @type {Api.AgentHealth} */ it) => [
    it.name,
    count(it.operations),
    count(it.failures),
    it.success_rate === null ? "–" : percent(it.success_rate),
  ];
  const advice = (/** @type {Api.Agents["recommendations"][number]} */ it) =>
    h("li", {}, stateFlag(it.severity), h("b", {}, it.target), h("span", {}, prose(it.rationale)));
  return (
    (overall.operations > 0 || recommendations.length > 0) &&
    h(
      "details.component",
      { open: recommendations.length > 0, "data-key": "Health" },
      h(
        "summary",
        {},
        h("b", {}, "Health"),
        " ",
        h("span.note", {}, counted(recommendations.length, "recommendation")),
      ),
      h("ul.lines", {}, recommendations.map(advice)),
      table(["Agent", "Recent calls", "Failed", "Succeeded"], [overall, ...agents.items].map(line)),
      agents.total > agents.items.length &&
        note(`The ${count(agents.items.length)} of ${count(agents.total)} agents that failed most.`),
    )
  );
}

/** @param {Side} side @returns {Promise<Pane>} */
async function agentsView(side) {
  const { offset, id } = side.route;
  const overview = await ask("agents", side.moment);
  const { counts } = overview;
  const kind = ACT_LISTS.find((it) => it === side.route.kind) ?? (counts.turns ? "turns" : "calls");
  const page = await ask("acts", { ...side.moment, kind, offset, limit: PAGE_SIZE });
  const shown = id ?? page.items[0]?.id;
  const chip = (/** @type {Api.ActList} */ it) =>
    filterChip(titled(it), counts[it], it === kind, { kind: it, id: undefined });
  const stage = [
    healthSection(overview),
    h("nav.chips", { "aria-label": "Lists" }, ACT_LISTS.map(chip)),
    page.items.length
      ? h(
          "div.list",
          {},
          page.items.map((it) => actRow(it, id)),
        )
      : emptyState(
          "Nothing here",
          "Turns, and the tool calls that come to the gate, are listed as they happen.",
        ),
    pager(page),
  ];
  return { stage, detail: shown && (await actDetail(side, shown)), chosen: !!id };
}
