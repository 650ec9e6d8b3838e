// The parts that several views share.

const PAGE_SIZE = 50;
const WORLD_ID = "0".repeat(32);
/** Typing waits this many milliseconds for more before it searches. */
const TYPING_PAUSE = 200;

/** Strokes on a 16 by 16 grid. */
const ICONS = {
  first: "M4 3.5v9M12 3.5 7 8l5 4.5",
  last: "M12 3.5v9M4 3.5 9 8l-5 4.5",
  left: "M10 3.5 5.5 8 10 12.5",
  right: "M6 3.5 10.5 8 6 12.5",
  up: "M3.5 10 8 5.5l4.5 4.5",
  down: "M3.5 6 8 10.5 12.5 6",
  earlier: "M5.5 4.5 2 8l3.5 3.5M11 5l3 3-3 3-3-3z",
  later: "M10.5 4.5 14 8l-3.5 3.5M5 5l3 3-3 3-3-3z",
  play: "M5 3v10l8-5z",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  plus: "M8 3.5v9M3.5 8h9",
  minus: "M3.5 8h9",
  fit: "M2.5 4v8M13.5 4v8M5 8h6",
  close: "M4 4l8 8M12 4l-8 8",
  check: "M3.5 8.5l3 3 6-7",
  theme: "M8 2.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11v11M10 3.5v9M11.5 5v6",
  keys: "M1.5 4h13v8.5h-13zM5 10h6M4.5 7h.1M8 7h.1M11.5 7h.1",
  jump: "M8 2.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11M8 5v3l2 1.5",
};

/** @param {keyof typeof ICONS} name */
const icon = (name) =>
  svg("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": true }, svg("path", { d: ICONS[name] }));

/**
 * A button that shows only an icon. Without an action it is off, but keeps the focus.
 * @param {keyof typeof ICONS} name @param {string} label @param {string | null} key
 * @param {(() => unknown) | false | undefined} action
 */
function iconButton(name, label, key, action) {
  const title = key ? `${label} (${keyName(key)})` : label;
  const props = {
    title,
    "aria-label": label,
    "aria-disabled": !action,
    "data-shortcut": key,
    onclick: action,
  };
  return h("button.tool", props, icon(name));
}

/** @param {string} title @param {Child[]} advice */
const emptyState = (title, ...advice) => h("div.empty", {}, h("h2", {}, title), h("p", {}, advice));

/** @param {string} text */
const code = (text) => h("code", {}, text);

/** A sentence of the server's, in which names are in backticks or rustdoc's links. @param {string} text */
const prose = (text) => text.split(/\[`|`\]|`/).map((part, place) => (place % 2 ? code(part) : part));

/** @param {Child[]} text */
const note = (...text) => h("p.note", {}, text);

/** @param {string} title @param {Child[]} body */
const section = (title, ...body) => h("section", { "data-key": title }, h("h3", {}, title), body);

/** @param {Child} title @param {Child} subtitle */
const detailHeading = (title, subtitle) =>
  h("header.heading", {}, h("h2", {}, title), h("p.note", {}, subtitle));

/** What a detail says when the selection is not there. @param {string} what */
const absent = (what) =>
  REPORT
    ? emptyState(
        `This ${what} is not in the report`,
        "Its lists are cut short. ",
        code("cortexel inspect"),
        " shows all.",
      )
    : emptyState(
        `No such ${what} at this input`,
        "It may come later, or be gone. Move through time to find it.",
      );

/** @param {string} label @param {Child} value @param {Child} [remark] */
const tile = (label, value, remark) =>
  h(
    "div.tile",
    { "data-key": label },
    h("dt", {}, label),
    h("dd", {}, h("b", {}, value), h("small", {}, remark)),
  );

/** Names and values; a pair without a value is left out. @param {[string, Child][]} pairs */
const facts = (pairs) =>
  h(
    "dl.facts",
    {},
    pairs.map(
      ([name, value]) =>
        (value || value === 0) && h("div", { "data-key": name }, h("dt", {}, name), h("dd", {}, value)),
    ),
  );

/** @param {Child[]} headings @param {Child[][]} rows */
const table = (headings, rows) =>
  h(
    "table",
    {},
    h(
      "thead",
      {},
      h(
        "tr",
        {},
        headings.map((it) => h("th", { scope: "col" }, it)),
      ),
    ),
    h(
      "tbody",
      {},
      rows.map((row) =>
        h(
          "tr",
          {},
          row.map((it) => h("td", {}, it)),
        ),
      ),
    ),
  );

/** A bar that repeats a number shown beside it. @param {number} share */
const meter = (share) =>
  h("span.meter", { "aria-hidden": true }, h("i", { style: `width:${clamp(share, 0, 1) * 100}%` }));

/** @param {string} id @param {Child} label */
const entityLink = (id, label = id === WORLD_ID ? "the world" : code(id.slice(0, 8))) =>
  h("a", { ...linkTo({ view: "entities", id }), title: id }, label);

/** @param {Api.Reference} reference */
const referenceLink = ({ id, kind, label }) =>
  entityLink(id, label ? shortened(label, 80) : `${spaced(kind)} ${id.slice(0, 8)}`);

/** A link to the world just after an input. @param {Side} side @param {number | null} input */
function inputLink(side, input) {
  if (input === null) return null;
  const label = `input ${count(input)}`;
  if (REPORT || input < side.run.first) return h("span.note", {}, label);
  const changes = side.number === 0 ? { at: input } : { at1: input };
  return h(
    "a.jump",
    { ...linkTo(changes), title: "See the world just after this input" },
    icon("jump"),
    label,
  );
}

/** Any JSON value, with its ids as links. @param {unknown} value @param {Record<string, string>} about @returns {Child} */
function valueTree(value, about = {}) {
  if (isId(value)) return entityLink(value);
  if (typeof value === "string") return h("span.text", {}, value || '""');
  if (value === null || typeof value !== "object") {
    // Descriptions do not mark times, but nothing else in a world is of this size.
    const mayBeTime = typeof value === "number" && value > 1e9 && value < 4e9;
    return [h("span.literal", {}, String(value)), mayBeTime && [" ", h("time.note", {}, instant(value))]];
  }
  const entries = Object.entries(value);
  if (entries.length === 0) return h("span.note", {}, "empty");
  if (Array.isArray(value) && value.every((it) => typeof it !== "object")) {
    return value.map((it, place) => [place > 0 && ", ", valueTree(it)]);
  }
  const field = (/** @type {[string, unknown]} */ [name, it]) =>
    h("div", { "data-key": name }, h("dt", { title: about[name] }, name), h("dd", {}, valueTree(it)));
  return h("dl.facts.tree", {}, entries.map(field));
}

/** @param {string} label @param {number} total @param {boolean} isOn @param {Route} changes @param {Child} [mark] */
const filterChip = (label, total, isOn, changes, mark) =>
  h(
    "a.chip",
    { ...linkTo({ ...changes, offset: undefined }), "aria-current": isOn, "data-key": label },
    mark,
    label,
    h("b", {}, count(total)),
  );

let pendingSearch = 0;

/** @param {string} label */
function searchField(label) {
  /** @param {{ target: HTMLInputElement }} event */
  const oninput = ({ target }) => {
    edited.add(target);
    clearTimeout(pendingSearch);
    const search = () =>
      target.isConnected && go({ q: target.value || undefined, offset: undefined }, "search");
    pendingSearch = setTimeout(search, TYPING_PAUSE);
  };
  const props = { type: "search", placeholder: label, "aria-label": label, "data-shortcut": "/" };
  return h("input.search", { ...props, value: route.q ?? "", oninput });
}

/** A row of a list that selects something. @param {string} key @param {boolean} isChosen @param {Route} changes @param {Child[]} cells */
const row = (key, isChosen, changes, ...cells) =>
  h("a.row", { ...linkTo(changes), "data-key": key, "aria-current": isChosen }, cells);

/** @param {Listing<unknown>} page */
const cutNote = ({ cut }) =>
  cut && note(`The report holds ${count(cut.held)} of ${count(cut.of)}; the list was cut there.`);

/** @param {Listing<unknown>} page */
function pager(page) {
  const { total, offset, items } = page;
  const turn = (/** @type {number} */ to) => () => go({ offset: Math.max(to, 0) || undefined });
  const end = Math.floor((total - 1) / PAGE_SIZE) * PAGE_SIZE;
  const shown = items.length ? `${count(offset + 1)}–${count(offset + items.length)}` : "None";
  return h(
    "nav.pager",
    { "aria-label": "Pages" },
    cutNote(page),
    total > 0 && h("span.note", {}, `${shown} of ${count(total)}`),
    (offset > 0 || total > PAGE_SIZE) && [
      iconButton("first", "First page", null, offset > 0 && turn(0)),
      iconButton("left", "Previous page", "ArrowLeft", offset > 0 && turn(Math.min(offset - PAGE_SIZE, end))),
      iconButton("right", "Next page", "ArrowRight", offset < end && turn(offset + PAGE_SIZE)),
      iconButton("last", "Last page", null, offset < end && turn(end)),
    ],
  );
}

/** @param {string} classes @param {string} d The shape of the mark. @param {string} text */
const legendEntry = (classes, d, text) =>
  h("span", {}, svg("svg", { width: 16, height: 12 }, svg(`path.${classes}`, { d })), text);
