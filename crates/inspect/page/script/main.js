// Loads what the route asks for, one request at a time, and follows a live run.

const POLL_INTERVAL = 1000;

const loading = {
  isBusy: false,
  /** Whether the route or a run has moved since the drawing in hand began. */
  isStale: false,
  isGone: false,
  isPolling: false,
  /** What is on show. @type {Side[]} */
  sides: [],
};

/** @param {Route} where */
async function load(where) {
  if (runs.length === 0) runs = (await fetchView("runs", {})).runs;
  const view = viewOf(where);
  /** @type {Side[]} */
  const sides = [];
  const [panes, drawers] = /** @type {Child[][]} */ ([[], []]);
  for (const [number, run] of runs.entries()) {
    const moment = { run: number, at: positionOf(number, where) };
    const side = { number, run, moment, route: where, summary: await ask("summary", moment) };
    sides.push(side);
    if (where.input !== undefined) drawers.push(await inputDrawer(side));
    if (view === "differences") continue;
    const pane = await VIEWS[/** @type {keyof typeof VIEWS} */ (view)](side);
    panes.push(paneElement(pane, view, where, runs.length > 1 ? side : undefined));
  }
  if (view === "differences") panes.push(paneElement(await differencesView(sides), view, where));
  return { sides, panes, drawers };
}

/** @param {Child} panes */
function showPanes(panes) {
  const stages = [...document.querySelectorAll(".stage")];
  const pages = stages.map((it) => it.getAttribute("data-page"));
  const wasInDetail = !!document.activeElement?.closest(".detail");
  const wasChosen = !!document.querySelector(".pane.chosen");
  show(regions.main, panes);
  // Details that open below may cover the row that opened them.
  if (!wasChosen) document.querySelector(".chosen .stage :focus")?.scrollIntoView({ block: "nearest" });
  stages.forEach((it, place) => it.getAttribute("data-page") !== pages[place] && it.scrollTo(0, 0));
  // A link in the details replaces them, and the keyboard should carry on from there.
  const detail = document.querySelector(".detail");
  if (wasInDetail && document.activeElement === document.body && detail instanceof HTMLElement)
    detail.focus();
}

async function draw() {
  drawFrame();
  dropUnusedAnswers();
  try {
    const { sides, panes, drawers } = await load(route);
    loading.sides = sides;
    drawFrame();
    showPanes(panes);
    show(regions.drawer, drawers);
    if (remeasure()) loading.isStale = true;
  } catch (error) {
    pause();
    if (isGone(error)) {
      loading.isGone = true;
      // What could be drawn before the server left can still be redrawn.
      answers.older.forEach((answer, key) => answers.fresh.set(key, answer));
    } else {
      const why = error instanceof Error ? error.message : String(error);
      const retry = h(
        "a",
        linkTo({ view: viewOf(route), at: undefined, at1: undefined }),
        "Start this view afresh",
      );
      show(regions.main, emptyState("This cannot be shown", why, " ", retry));
    }
  }
}

/** Draws the route. Moves made meanwhile wait, and only the last is drawn, so seeks never pile up. */
async function refresh() {
  loading.isStale = true;
  if (loading.isBusy) return drawFrame();
  loading.isBusy = true;
  while (loading.isStale) {
    loading.isStale = false;
    await draw();
  }
  loading.isBusy = false;
  drawFrame();
}

async function poll() {
  const mayMove = loading.isGone || runs.some((run) => run.live);
  if (!mayMove || document.hidden || loading.isPolling) return;
  loading.isPolling = true;
  try {
    const latest = (await fetchView("runs", {})).runs;
    if (!loading.isGone && JSON.stringify(latest) === JSON.stringify(runs)) return;
    runs = latest;
    loading.isGone = false;
    refresh();
  } catch (error) {
    loading.isGone = isGone(error);
    drawFrame();
  } finally {
    loading.isPolling = false;
  }
}

document.getElementById("app")?.append(...Object.values(regions));
addEventListener("popstate", followUrl);
addEventListener("resize", refresh);
addEventListener("keydown", onKey);
addEventListener("focusout", ({ target }) => target && edited.delete(target));
document.addEventListener("visibilitychange", poll);
DARK_SYSTEM.addEventListener("change", drawFrame);
setInterval(poll, POLL_INTERVAL);
refresh();
