// The keyboard. A key presses the control that names it in `data-shortcut`, so both do the same.

/** @type {[string, [string[], string][]][]} */
const KEY_LIST = [
  [
    "Anywhere",
    [
      [["1", "2", "3", "4", "5", "6", "7"], "Choose a view"],
      [["j", "k"], "Next or previous row"],
      [["/"], "Search"],
      [["ArrowLeft", "ArrowRight"], "Turn the page"],
      [["Escape"], "Clear the selection"],
      [["t"], "Dark or light"],
      [["?"], "This list"],
    ],
  ],
  [
    "Timeline",
    [
      [["ArrowLeft", "ArrowRight"], "Previous or next step"],
      [["[", "]"], "Previous or next change"],
      [["+", "-", "0"], "Zoom in, out, or to all"],
      [["a", "d"], "Pan"],
    ],
  ],
  [
    "Time travel",
    [
      [[",", "."], "Previous or next input"],
      [["p"], "Play or pause"],
      [["f", "l"], "First input, or the present"],
      [["i"], "Show the input in full"],
    ],
  ],
];

/** @type {Record<string, string>} */
const KEY_NAMES = { ArrowLeft: "←", ArrowRight: "→", Escape: "Esc" };

/** @param {string} key */
const keyName = (key) => KEY_NAMES[key] ?? key;

function showKeys() {
  const groups = KEY_LIST.filter(([title]) => !REPORT || title !== "Time travel").map(([title, keys]) =>
    section(
      title,
      h(
        "ul.lines",
        {},
        keys.map(([names, what]) =>
          h(
            "li",
            {},
            h("span.grow", {}, what),
            names.map((it) => h("kbd", {}, keyName(it))),
          ),
        ),
      ),
    ),
  );
  const dialog = /** @type {HTMLDialogElement} */ (
    h(
      "dialog",
      { "aria-label": "Keys", onclose: () => dialog.remove() },
      h(
        "header",
        {},
        h("h2.grow", {}, "Keys"),
        iconButton("close", "Close", null, () => dialog.close()),
      ),
      groups,
      note("On the lanes, drag to pan, and pinch or hold Ctrl and scroll to zoom."),
    )
  );
  document.body.append(dialog);
  dialog.showModal();
}

/** Selects the row after or before the one that has the focus, or else the selection. @param {1 | -1} way */
function moveInList(way) {
  const list = document.activeElement?.closest(".stage") ?? document.querySelector(".stage");
  const rows = [...(list?.querySelectorAll("a.row, a.node") ?? [])];
  const focused = rows.findIndex((it) => it === document.activeElement);
  const from = focused >= 0 ? focused : rows.findIndex((it) => it.getAttribute("aria-current") === "true");
  const next = rows[from < 0 ? 0 : from + way];
  if (!(next instanceof HTMLElement)) return;
  next.focus();
  next.click();
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const { target } = event;
  const key = event.key === "=" ? "+" : event.key;
  // Some layouts type brackets with AltGr, which Windows reports as Ctrl and Alt.
  const isChord = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  if (isChord || document.querySelector("dialog")) return;
  if (target instanceof HTMLInputElement || target instanceof HTMLSelectElement) {
    if (key === "Escape") return target.blur();
    if (target.type !== "range" || key.length > 1) return;
  }
  const isInList = target instanceof Element && target.matches("a.row, a.node");
  const control = [...document.querySelectorAll("[data-shortcut]")].find(
    (it) => it.getAttribute("data-shortcut") === key,
  );
  if (key === "j" || (isInList && key === "ArrowDown")) moveInList(1);
  else if (key === "k" || (isInList && key === "ArrowUp")) moveInList(-1);
  else if (control instanceof HTMLInputElement) control.focus();
  else if (control instanceof HTMLElement) control.click();
  else return;
  event.preventDefault();
}
