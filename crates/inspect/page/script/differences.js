// What differs between two runs, by component.

const RUN_LETTERS = ["A", "B"];

/** @param {number} number */
const runLetter = (number) => h("span.letter", {}, RUN_LETTERS[number]);

/** @param {Api.Summary} summary @returns {[string, number][]} */
const comparedCounts = (summary) => [
  ["Input", summary.at],
  ["Sessions", summary.sessions],
  ["Exchanges", summary.exchanges],
  ["Tool calls", summary.tool_calls],
  ["Errors", summary.tool_errors],
  ["Sleep passes", summary.sleep_passes],
  ...STATE_NAMES.map(
    /** @returns {[string, number]} */
    (state) => [`${MEMORY_STATES[state][0]} memories`, summary.memories[state]],
  ),
];

/** @param {string} component @param {Api.Differences[string]} differences */
function componentDifferences(component, { total, items }) {
  const shown = (/** @type {unknown} */ value) =>
    value === null ? h("span.note", {}, "absent") : valueTree(value);
  const rows = items.flatMap(({ id, label, fields }) =>
    fields.map(({ field, a, b }, place) => [
      place === 0 && entityLink(id, label ? shortened(label, 60) : undefined),
      field,
      shown(a),
      shown(b),
    ]),
  );
  return h(
    "details.component.difference",
    { open: true, "data-key": component },
    h("summary", {}, h("b.grow", {}, component), h("span.flag", {}, counted(total, "entity", "entities"))),
    table(["Entity", "Field", runLetter(0), runLetter(1)], rows),
    total > items.length && note(`The first ${items.length} of ${count(total)}.`),
  );
}

/** @param {Side[]} sides @returns {Promise<Pane>} */
async function differencesView([a, b]) {
  const components = Object.entries(await ask("differences", { at: a.moment.at, at1: b.moment.at }));
  const others = comparedCounts(b.summary);
  const rows = comparedCounts(a.summary).map(([name, value], place) => {
    const gap = others[place][1] - value;
    return [
      name,
      count(value),
      count(value + gap),
      gap !== 0 && h("b", {}, `${gap > 0 ? "+" : "−"}${count(Math.abs(gap))}`),
    ];
  });
  return {
    stage: components.length
      ? components.map(([name, differences]) => componentDifferences(name, differences))
      : emptyState("The two worlds are the same here", "Move through time to find where they part."),
    detail: [
      detailHeading(
        "Counts",
        [a, b].map((side) => h("span.named", {}, runLetter(side.number), side.run.name)),
      ),
      h("div.figures", {}, table(["", runLetter(0), runLetter(1), "Change"], rows)),
    ],
  };
}
