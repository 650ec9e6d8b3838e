// Answers the views from the data that a report holds.

/** Null in a served page. @type {Api.Report | null} */
const REPORT = JSON.parse(document.getElementById("report")?.textContent ?? "null");

/** A page of a report's list also says how much of the whole list the report holds. */
/** @template T @typedef {Api.Page<T> & { cut?: { held: number, of: number } }} Listing */

/**
 * @template T @param {Api.Page<T>} whole @param {Api.Paging} paging @param {(item: T) => boolean} isWanted
 * @returns {Listing<T>}
 */
function pageOf(whole, { offset = 0, limit = 50 }, isWanted) {
  const items = whole.items.filter(isWanted);
  const cut = whole.total > whole.items.length ? { held: whole.items.length, of: whole.total } : undefined;
  return { total: items.length, offset, items: items.slice(offset, offset + limit), cut };
}

/** @param {string} text @param {string} query */
function hasWords(text, query = "") {
  const words = query.toLowerCase().split(/\s+/);
  return words.every((word) => text.toLowerCase().includes(word));
}

/** @template T @param {T | null | undefined} value @returns {T} */
function held(value) {
  if (value == null) throw new Refusal(404, "This report does not hold it.");
  return value;
}

/** @param {Api.Timeline} whole @param {number} from @param {number} to @returns {Api.Timeline} */
function zoomed(whole, from = 0, to = whole.length) {
  const columns = whole.columns.filter((column) => column.to > from && column.from < to);
  return { ...whole, columns, from: columns[0]?.from ?? 0, to: lastOf(columns)?.to ?? 0 };
}

/**
 * @param {Api.Report} report @param {Api.Report["runs"][number]} run
 * @returns {{ [N in keyof Api.Views]: (parameters: Api.Views[N][0]) => Api.Views[N][1] }}
 */
const reportViews = (report, run) => ({
  runs: () => report,
  summary: () => run.summary,
  inputs: () => ({ items: run.summary.input ? [run.summary.input] : [] }),
  systems: () => run.systems,
  timeline({ stream, from, to }) {
    const whole = held(run.timelines.find((it) => !stream || it.stream === stream));
    const streams = whole.streams.filter(({ id }) => run.timelines.some((it) => it.stream === id));
    return zoomed({ ...whole, streams }, from, to);
  },
  observation: ({ id }) => held(run.observations[id]),
  sleeps: ({ since = -Infinity, until = Infinity, ...paging }) =>
    pageOf(run.sleeps, paging, ({ time }) => since <= time && time <= until),
  memories: ({ q, state, ...paging }) =>
    pageOf(
      run.memories,
      paging,
      (it) => (!state || it.state === state) && hasWords(`${it.payload} ${it.tags}`, q),
    ),
  memory: ({ id }) => held(run.memory_details[id]),
  deleted: (paging) => pageOf(run.deleted, paging, () => true),
  kinds: () => run,
  entities({ kind, q, related, link, ...paging }) {
    const lists = Object.entries(run.entities).flatMap(([name, list]) =>
      !kind || name === kind ? [list] : [],
    );
    const whole = related
      ? held(run.entity_details[related]?.backlinks.find((it) => it.name === link))
      : {
          total: lists.reduce((sum, list) => sum + list.total, 0),
          items: lists.flatMap((list) => list.items),
        };
    return pageOf({ ...whole, offset: 0 }, paging, (it) => hasWords(`${it.id} ${it.label ?? ""}`, q));
  },
  entity: ({ id }) => held(run.entity_details[id]),
  agents: () => run.agents,
  acts: ({ kind, ...paging }) => pageOf(run.acts[kind], paging, () => true),
  act: ({ id }) => held(run.act_details[id]),
  reflection: ({ kind }) => run.reflection[kind],
  differences: () => held(report.differences),
});
