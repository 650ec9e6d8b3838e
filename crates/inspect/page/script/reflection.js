// What the reflection systems have concluded, one part at a time. It changes nothing.

/** Each part, with the setting that switches it off. @type {Record<Api.Reflection["is"], string>} */
const REFLECTION_PARTS = {
  associations: "association.enabled",
  facts: "composition.enabled",
  claims: "verification.enabled",
  patterns: "patterns.enabled",
  profile: "profile.enabled",
};
/** @type {Record<string, string>} */
const THRESHOLD_MEANINGS = {
  surprise: "Deviations from the usual that make a query surprising",
  reconstruction: "The utility below which associates may bring a memory back",
  hebbian_alpha: "How fast memories that are attended together grow alike",
  apophenia_offset: "Added to the confidence that an inquiry needs",
  depleting_load: "The load from which the gate counts the person as depleted",
};
/** @type {Record<string, string>} */
const STANDING_TONES = {
  verified: "good",
  accepted: "good",
  confirmed: "good",
  pending: "open",
  fixable: "open",
  waiting: "open",
  asked: "open",
  conflict: "open",
  rejected: "bad",
  spec_gamed: "bad",
  forbid: "bad",
};

/** @param {string | null | false} name */
const standing = (name) => name && h("span.flag", { class: STANDING_TONES[name] }, spaced(name));

/** An item of a list: its words, marks beside them, and lines beneath. */
/** @param {Child} words @param {Child} marks @param {Child[]} remarks */
const finding = (words, marks, ...remarks) =>
  h(
    "li",
    {},
    h("span.grow.text", {}, words),
    marks,
    remarks.map((it) => it && h("p.note.text", {}, it)),
  );

/**
 * @template T @param {string} title @param {{ total: number, items: T[] }} list
 * @param {(item: T) => Child} line @param {string} whenEmpty What would fill it.
 */
const findings = (title, { total, items }, line, whenEmpty) =>
  section(
    title,
    items.length ? h("ul.lines.findings", {}, items.map(line)) : note(prose(whenEmpty)),
    total > items.length && note(`The first ${count(items.length)} of ${count(total)}.`),
  );

/** @template T @param {T[]} items */
const wholeList = (items) => ({ total: items.length, items });

/** @param {Child[]} all */
const tileRow = (...all) => h("dl.tiles", {}, all);

/** @param {Api.Associations} part */
const associationSections = ({ links, rivalries, merges }) => [
  tileRow(
    tile("Linked pairs", count(links.total)),
    tile("Rival pairs", count(rivalries)),
    tile("Merged", count(merges.total)),
  ),
  findings(
    "Strongest links",
    links,
    ({ memories: [one, other], weight }) =>
      finding([referenceLink(one), " with ", referenceLink(other)], h("span.note", {}, decimal(weight))),
    "Memories are linked when one `signal_attention` names them together.",
  ),
  findings(
    "Merges",
    merges,
    ([repeat, original]) => finding([referenceLink(repeat), " into ", referenceLink(original)], null),
    "A sleep pass merges memories that say nearly the same.",
  ),
];

/** @param {Api.Opinion} opinion */
function opinionValue({ value, value_total = 0 }) {
  if (!Array.isArray(value)) return value === null ? h("i", {}, "blocked") : String(value);
  return `[${value.join(", ")}${value_total > value.length ? `, … ${count(value_total)} in all` : ""}]`;
}

/** @param {Api.Opinion} opinion */
const opinionSource = ({ id, source, arc }) => [entityLink(id, source), ` (${arc})`];

/** @param {Api.Fact} fact */
const factFinding = (fact) =>
  finding(
    [`${fact.subject} · ${fact.key}: `, h("b", {}, opinionValue(fact))],
    standing(fact.conflict && "conflict"),
    ["From ", opinionSource(fact), fact.scope && `, in ${fact.scope}`],
    ...fact.overrode.map((it) => ["Overrides ", opinionValue(it), " from ", opinionSource(it)]),
    fact.overrode_total > fact.overrode.length &&
      `And ${count(fact.overrode_total - fact.overrode.length)} weaker.`,
  );

/** @param {Api.Facts} part */
const factSections = ({ root, conflicts, facts }) => [
  tileRow(
    tile("Resolved", count(facts.total)),
    tile("Conflicts", count(conflicts)),
    tile("Assertions", count(root.leaves)),
  ),
  section("Merkle root", root.hash ? h("p.text", {}, code(root.hash)) : note("The first fact starts it.")),
  findings(
    "Resolved facts",
    facts,
    factFinding,
    "A fact appears when a source states one, as with `set_fact`.",
  ),
];

/** @param {Api.Claim} claim */
const claimFinding = (claim) =>
  finding(
    entityLink(claim.id, claim.intent),
    [standing(claim.state), standing(claim.hold), standing(claim.withdrawn && "withdrawn")],
    [claim.answer, " ", entityLink(claim.memory)],
    claim.cycles > 0 && [
      `Verdict ${claim.cycles} of at most ${claim.most_cycles}`,
      claim.reason && `: ${claim.reason}`,
    ],
    claim.what_would_help && `What would help: ${claim.what_would_help}`,
  );

/** @param {Api.Claims} part */
const claimSections = ({ trust, open, claims, reflexes, safeguards }) => [
  tileRow(
    tile("Trust", trust.score.toFixed(2), spaced(trust.tier)),
    tile("Open", count(open)),
    tile("Verified", count(trust.verified)),
    tile("Refuted", count(trust.refuted)),
  ),
  findings(
    "Newest claims",
    claims,
    claimFinding,
    "An answer that is stored as a `claim` waits here for a verdict.",
  ),
  findings(
    "Reflexes",
    reflexes,
    (it) =>
      finding(
        entityLink(it.id, it.intent),
        [it.tool && code(it.tool), standing(it.retired && "retired")],
        it.answer,
      ),
    "A verified claim becomes a reflex.",
  ),
  findings(
    "Safeguards",
    safeguards,
    (it) =>
      finding(entityLink(it.id, it.reason || "Its words were forgotten"), [
        it.tool && code(it.tool),
        standing(it.kind),
        standing(it.effect),
      ]),
    "A safety or consent decision holds here at once, as with `add_safeguard`.",
  ),
];

/** @param {Api.Pattern} pattern */
const patternFinding = (pattern) =>
  finding(
    pattern.description,
    [standing(pattern.kind), standing(pattern.confirmed && "confirmed")],
    `${counted(pattern.days, "day")}, ${day(pattern.first_seen)} to ${day(pattern.last_seen)}; confidence ${pattern.confidence > 0.999 ? "over 0.999" : decimal(pattern.confidence)}`,
    `Alternative: ${pattern.alternative}`,
    ["Evidence:", pattern.evidence.map((it) => [" ", entityLink(it)])],
  );

/** @param {Api.Patterns} part */
const patternSections = ({ days, hold, patterns, skills, inquiries, boundaries }) => [
  tileRow(
    tile("Found", count(patterns.total)),
    tile("Days searched", count(days)),
    tile("Asking", hold ? "Held" : "Allowed", hold && spaced(hold)),
  ),
  findings(
    "Patterns found",
    patterns,
    patternFinding,
    "A pattern appears once it recurs on more days than chance explains.",
  ),
  findings(
    "Skills",
    skills,
    (it) =>
      finding(it.domain, [
        h("span.note", {}, `${counted(it.count, "time")} on ${counted(it.days, "day")}`),
        standing(it.trend),
      ]),
    "Tags, domains of exchanges and types of changed files are counted here.",
  ),
  findings(
    "Inquiries",
    inquiries,
    (it) =>
      finding(
        entityLink(it.id, it.question ?? "Its evidence was forgotten"),
        standing(it.status),
        `Raised ${instant(it.raised)}`,
      ),
    "A sure pattern raises a question, which waits for a calm moment.",
  ),
  findings(
    "Boundaries",
    boundaries,
    (it) =>
      finding(
        entityLink(it.id, it.kind ? titled(it.kind) : (it.topic ?? "Its words were forgotten")),
        standing(it.kind ? "kind" : "topic"),
      ),
    "A topic or a kind of pattern is ruled out with `set_boundary`.",
  ),
];

/** @param {Api.Profile} part */
function profileSections({ thresholds, depleting_load, traits, coaching, layers }) {
  const numbers = (/** @type {Record<string, number | null>} */ all) => wholeList(Object.entries(all));
  const line = (/** @type {[string, number | null]} */ [name, value]) =>
    finding(titled(name), h("b", {}, value === null ? "–" : decimal(value)), THRESHOLD_MEANINGS[name]);
  return [
    section(
      "Thresholds",
      h("ul.lines.findings", {}, Object.entries({ ...thresholds, depleting_load }).map(line)),
    ),
    findings(
      "Traits",
      numbers(traits ?? {}),
      line,
      "`cortexel intake` finds them, and moves the thresholds from their defaults.",
    ),
    findings(
      "Advice to agents",
      wholeList(coaching),
      (it) => finding(it, null),
      "A marked trait gives `coach` a line of advice.",
    ),
    findings(
      "Layers",
      wholeList(layers),
      (it) =>
        finding(entityLink(it.id, it.layer), [
          h("time.note", {}, instant(it.calibrated)),
          standing(it.source_type),
        ]),
      "`cortexel intake` writes three, which say where each value came from.",
    ),
  ];
}

/** @param {Api.Reflection} part */
function reflectionSections(part) {
  if (part.is === "associations") return associationSections(part);
  if (part.is === "facts") return factSections(part);
  if (part.is === "claims") return claimSections(part);
  return part.is === "patterns" ? patternSections(part) : profileSections(part);
}

/** @param {Side} side @returns {Promise<Pane>} */
async function reflectionView(side) {
  const names = /** @type {Api.Reflection["is"][]} */ (Object.keys(REFLECTION_PARTS));
  const kind = names.find((it) => it === side.route.kind) ?? names[0];
  const part = await ask("reflection", { ...side.moment, kind });
  const chip = (/** @type {string} */ it) =>
    h("a.chip", { ...linkTo({ kind: it }), "aria-current": it === kind }, titled(it));
  const stage = [
    h("nav.chips", { "aria-label": "Parts" }, names.map(chip)),
    !part.enabled && note("This is switched off by ", code(REFLECTION_PARTS[kind]), "."),
    reflectionSections(part),
  ];
  return { stage };
}
