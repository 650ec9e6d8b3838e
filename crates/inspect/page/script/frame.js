// What surrounds every view. It is drawn at once, without waiting for the server.

/** The widest windows, in pixels, that get the compact layout, and details below rather than beside. */
const COMPACT_WIDTH = 640;
const STACKED_WIDTH = 960;
const DARK_SYSTEM = matchMedia("(prefers-color-scheme: dark)");

const VIEWS = {
  timeline: timelineView,
  memories: memoriesView,
  systems: systemsView,
  entities: entitiesView,
  agents: agentsView,
  reflection: reflectionView,
};

const regions = {
  header: h("header.top"),
  notice: h("div.notice", { role: "status" }),
  main: h("main"),
  drawer: h("div.drawers"),
  footer: h("footer"),
};

/** Set by the switch, for this page. @type {string | null} */
let chosenTheme = null;

const isDark = () =>
  (chosenTheme ?? urlSwitch("theme") ?? (DARK_SYSTEM.matches ? "dark" : "light")) === "dark";

function switchTheme() {
  chosenTheme = isDark() ? "light" : "dark";
  // In the URL too, so that it outlasts a reload. Browser storage would not: the port changes.
  route = routeWith({ theme: chosenTheme });
  rewriteUrl();
  drawFrame();
}

const viewNames = () => [...Object.keys(VIEWS), ...(runs.length > 1 ? ["differences"] : [])];

/** @param {Route} where */
const viewOf = (where) => viewNames().find((it) => it === where.view) ?? "timeline";

/** @param {boolean} isCompact */
function drawHeader(isCompact) {
  const tabs = viewNames().map((view, place) =>
    h(
      "a",
      { ...linkTo({ view }), "aria-current": view === viewOf(route), "data-shortcut": place + 1 },
      isCompact && view === "differences" ? "Diff" : titled(view),
    ),
  );
  const names = runs.map((run) => run.name).join(" and ");
  const logo = svg(
    "svg.logo",
    { viewBox: "0 0 16 16", "aria-hidden": true },
    svg("path", { d: "M13.5 4A6.5 6.5 0 1 0 13.5 12" }),
    svg("path.spark", { d: diamond(8.5, 8, 3.2) }),
  );
  document.title = [titled(viewOf(route)), names, "Cortexel"].filter(Boolean).join(" · ");
  show(
    regions.header,
    h("h1", {}, logo, "Cortexel"),
    h("nav.tabs", { "aria-label": "Views" }, tabs),
    h("span.title.grow.clip", {}, runs.length === 1 && names),
    REPORT && h("span.flag.offline", {}, "Report"),
    iconButton("theme", isDark() ? "Light theme" : "Dark theme", "t", switchTheme),
    iconButton("keys", "Keys", "?", showKeys),
  );
}

function drawFrame() {
  const isCompact = innerWidth <= COMPACT_WIDTH || urlSwitch("compact") !== null;
  const isPaired = runs.length > 1 && viewOf(route) !== "differences";
  const { classList } = document.documentElement;
  classList.toggle("dark", isDark());
  classList.toggle("compact", isCompact);
  classList.toggle("stacked", isCompact || isPaired || innerWidth <= STACKED_WIDTH);
  classList.toggle(
    "past",
    runs.some((_, number) => positionOf(number) !== undefined),
  );
  regions.main.setAttribute("aria-busy", String(loading.isBusy));

  drawHeader(isCompact);
  show(
    regions.notice,
    loading.isGone &&
      "The inspector has closed. This is the last that it showed; start it again for a new address.",
  );
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  show(
    regions.footer,
    h("div.progress", {
      class: loading.isBusy && "busy",
      role: "progressbar",
      "aria-label": "Loading",
      "aria-hidden": !loading.isBusy,
    }),
    runs.length > 0 && !REPORT && travelControls(),
    h(
      "div.status",
      {},
      h("div.inputs", {}, loading.sides.map(inputLine)),
      h(
        "p.note.caveat",
        {},
        "States are estimates from activity, not a diagnosis.",
        h("span.zone", {}, ` Times are in ${zone}.`),
      ),
    ),
  );
}

/** @param {Pane} pane @param {string} view @param {Route} where @param {Side} [side] Given when two are shown. */
function paneElement({ stage, detail, chosen }, view, where, side) {
  const clear = () => go({ id: undefined, step: undefined, system: undefined });
  // A new key starts the panel at its top.
  const key = `${where.id} ${where.step} ${where.system}`;
  return h(
    "div.pane",
    { class: chosen && "chosen", "data-key": `${view} ${side?.number}` },
    side && h("h2.run", {}, runLetter(side.number), h("span.clip", {}, side.run.name)),
    h("div.stage", { "data-page": where.offset ?? 0 }, stage),
    detail &&
      h(
        "aside.detail",
        { "data-key": key, "aria-label": "Details", tabindex: 0 },
        chosen && iconButton("close", "Clear the selection", "Escape", clear),
        detail,
      ),
  );
}
