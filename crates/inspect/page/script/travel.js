// Time travel: the position of each run, and the controls that move it.

/** The least time between two steps of play, in milliseconds. */
const PLAY_BEAT = 200;
const PLAY_STRIDES = [1, 10, 100, 1000, 10000];
const NEARBY_INPUTS = 7;

const player = { timer: 0, stride: 1 };

/** The input after which a run is shown, or nothing for its present. @param {number} number @param {Route} where */
function positionOf(number, where = route) {
  const level = where.at === undefined ? undefined : where.at - runs[0].opening + runs[number].opening;
  const at = number === 0 ? where.at : (where.at1 ?? level);
  return REPORT || at === undefined ? undefined : clamp(at, runs[number].first, runs[number].last);
}

/** @param {number} number @param {number} input */
function seek(number, input) {
  const at = clamp(input, runs[number].first, runs[number].last);
  go(number === 0 ? { at } : { at1: at }, "seek");
}

/** @param {number} inputs */
function stepBy(inputs) {
  const from = (/** @type {number} */ number) => positionOf(number) ?? runs[number].last;
  if (route.at1 !== undefined && runs.length > 1) seek(1, from(1) + inputs);
  seek(0, from(0) + inputs);
}

function pause() {
  clearInterval(player.timer);
  player.timer = 0;
  drawFrame();
}

function play() {
  const isAtEnd = () => (positionOf(0) ?? runs[0].last) === runs[0].last;
  if (isAtEnd()) seek(0, 0);
  player.timer = setInterval(() => {
    if (loading.isBusy || document.hidden) return;
    if (isAtEnd()) toPresent();
    else stepBy(player.stride);
  }, PLAY_BEAT);
  drawFrame();
}

function toPresent() {
  pause();
  go({ at: undefined, at1: undefined });
}

/** @param {number} number */
function scrubber(number) {
  const { first, last } = runs[number];
  const value = positionOf(number) ?? last;
  const name = runs.length > 1 ? ` of run ${RUN_LETTERS[number]}` : "";
  /** @param {{ target: HTMLInputElement }} event */
  const move = ({ target }) => {
    edited.delete(target);
    if (target.value !== "") seek(number, Math.round(target.valueAsNumber));
    pause();
  };
  /** @param {{ target: HTMLInputElement }} event */
  const type = ({ target }) => edited.add(target);
  const range = { min: first, max: last, value };
  const style = `--done:${last > first ? (100 * (value - first)) / (last - first) : 100}%`;
  return h(
    "div.scrubber",
    {},
    runs.length > 1 && runLetter(number),
    h("input.slider", { type: "range", ...range, style, "aria-label": `Position${name}`, oninput: move }),
    h("input.position", {
      type: "number",
      ...range,
      style: `width:${String(last).length + 2.5}ch`,
      "aria-label": `Input${name}`,
      oninput: type,
      onchange: move,
    }),
    h("span.note.of", {}, `of ${count(last)}`),
  );
}

function travelControls() {
  const { first, last, live } = runs[0];
  const at = positionOf(0) ?? last;
  const isPresent = route.at === undefined && route.at1 === undefined;
  /** @param {number} inputs */
  const step = (inputs) => () => {
    pause();
    stepBy(inputs);
  };
  const strides = PLAY_STRIDES.filter((it) => it === 1 || it * 10 <= last - first);
  /** @param {{ target: HTMLSelectElement }} event */
  const onchange = ({ target }) => (player.stride = Number(target.value));
  const present = isPresent ? (live ? "Live" : "End") : live ? "Back to live" : "To the end";
  return h(
    "div.travel",
    { role: "group", "aria-label": "Time travel" },
    h(
      "div.group",
      {},
      iconButton("first", "First input", "f", at > first && step(-at)),
      iconButton("left", "Previous input", ",", at > first && step(-1)),
      player.timer
        ? iconButton("pause", "Pause", "p", pause)
        : iconButton("play", "Play", "p", last > first && play),
      iconButton("right", "Next input", ".", at < last && step(1)),
    ),
    strides.length > 1 &&
      h(
        "select.speed",
        { "aria-label": "Speed of play", onchange },
        strides.map((it) => h("option", { value: it, selected: it === player.stride }, `${count(it)}×`)),
      ),
    h(
      "div.scrubbers",
      {},
      runs.map((_, number) => scrubber(number)),
    ),
    h(
      "button.present",
      {
        class: isPresent && live && !loading.isGone && "live",
        "aria-disabled": isPresent,
        "data-shortcut": "l",
        onclick: toPresent,
      },
      isPresent && loading.isGone ? "Closed" : present,
    ),
  );
}

/** The input that led to what is shown. @param {Side} side */
function inputLine({ summary: { input, at }, number, run }) {
  const isOpen = route.input !== undefined;
  const letter = runs.length > 1 && runLetter(number);
  if (!input)
    return h(
      "p.input.note",
      {},
      letter,
      at > 0 && at === run.first ? "Earlier history is not kept." : "Before any input.",
    );
  const toggle = {
    "aria-expanded": isOpen,
    "data-shortcut": "i",
    onclick: () => go({ input: isOpen ? undefined : "1" }),
  };
  return h(
    "p.input",
    {},
    letter,
    h("button.plain", toggle, icon(isOpen ? "down" : "up"), `Input ${count(input.number)}`),
    code(input.kind),
    h("time.note", {}, instant(input.time)),
    h("span.grow.clip", {}, input.subject && referenceLink(input.subject)),
  );
}

/** The input in full, among its neighbours. @param {Side} side */
async function inputDrawer(side) {
  const { input, at } = side.summary;
  const from = Math.max(at - Math.floor(NEARBY_INPUTS / 2), side.run.first + 1);
  const { items } = await ask("inputs", { run: side.number, from, limit: NEARBY_INPUTS });
  const line = (/** @type {Api.Input} */ it) =>
    h(
      "li",
      { "aria-current": it.number === at },
      inputLink(side, it.number),
      code(it.kind),
      h("span.grow.clip.note", {}, it.subject?.label),
    );
  return h(
    "div.drawer",
    {},
    h("ul.lines", {}, items.map(line)),
    h("div.body", {}, input && valueTree(input.body)),
  );
}
