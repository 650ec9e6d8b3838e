// Asks the server, or the report, for a view.

const TOKEN = new URLSearchParams(location.search).get("token") ?? "";
/** The statuses of a server that will answer no more; 0 is no answer at all. */
const GONE_STATUSES = [0, 401, 410];

class Refusal extends Error {
  /** @param {number} status @param {string} why */
  constructor(status, why) {
    super(why);
    this.status = status;
  }
}

/** @param {unknown} error */
const isGone = (error) => error instanceof Refusal && GONE_STATUSES.includes(error.status);

/** @param {unknown} error */
const isAbsence = (error) => error instanceof Refusal && error.status === 404;

/** @type {Api.Run[]} */
let runs = [];
/** The answers behind this drawing and the one before, so that a redraw asks only for what is new. */
let answers = { fresh: new Map(), older: new Map() };

function dropUnusedAnswers() {
  answers = { fresh: new Map(), older: answers.fresh };
}

/**
 * @template {keyof Api.Views} N @param {N} name @param {Api.Views[N][0]} parameters
 * @returns {Promise<Api.Views[N][1]>}
 */
async function fetchView(name, parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value !== undefined);
  const query = new URLSearchParams(given.map(([key, value]) => [key, String(value)]));
  if (REPORT) return reportViews(REPORT, REPORT.runs[Number(query.get("run"))])[name](parameters);
  let response, body;
  try {
    response = await fetch(`/api/${name}?${query}`, { headers: { Authorization: `Bearer ${TOKEN}` } });
    body = await response.json();
  } catch {
    throw new Refusal(0, "The server did not answer.");
  }
  if (!response.ok) throw new Refusal(response.status, `${body.error.replace(/^./, titled)}.`);
  return body;
}

/**
 * Like `fetchView`, but an answer stands until its run moves on. So does one about the past, which a
 * `forget` changes too.
 * @template {keyof Api.Views} N @param {N} name @param {Api.Views[N][0]} parameters
 * @returns {Promise<Api.Views[N][1]>}
 */
async function ask(name, parameters) {
  const key = JSON.stringify([name, parameters, runs.map((run) => run.last)]);
  const answer = answers.fresh.get(key) ?? answers.older.get(key) ?? fetchView(name, parameters);
  answers.fresh.set(key, answer);
  try {
    return await answer;
  } catch (error) {
    if (!isAbsence(error)) answers.fresh.delete(key);
    throw error;
  }
}

/** Null for what does not exist at this position. @template T @param {Promise<T>} answer */
const ifPresent = (answer) =>
  answer.catch((error) => {
    if (isAbsence(error)) return null;
    throw error;
  });
