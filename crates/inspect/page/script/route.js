// Keeps the view, selection, zoom and position in the URL's fragment.

const NUMBER_KEYS = ["at", "at1", "step", "from", "to", "offset"];
/** What outlasts a change of view. */
const LASTING_KEYS = ["at", "at1", "input", "compact", "theme"];
/** Moves of one kind within this many milliseconds are one entry of the browser's history. */
const GESTURE_PAUSE = 1000;
/** Browsers ignore a page that rewrites its URL too often. */
const REWRITE_DELAY = 100;

let route = routeOfUrl();
let lastGesture = { name: "", time: 0 };
let pendingRewrite = 0;

/** @returns {Route} */
function routeOfUrl() {
  const pairs = [...new URLSearchParams(location.hash.slice(1))];
  const valid = pairs.filter(([key, text]) => !NUMBER_KEYS.includes(key) || /^\d{1,15}$/.test(text));
  return Object.fromEntries(valid.map(([key, text]) => [key, NUMBER_KEYS.includes(key) ? +text : text]));
}

/** A switch, which may also be given beside the token. @param {"compact" | "theme"} name */
const urlSwitch = (name) => route[name] ?? new URLSearchParams(location.search).get(name);

/** The route after these changes. Naming a view starts it afresh. @param {Route} changes @returns {Route} */
function routeWith(changes) {
  const kept = Object.entries(route).filter(([key]) => !changes.view || LASTING_KEYS.includes(key));
  const pairs = Object.entries({ view: undefined, ...Object.fromEntries(kept), ...changes });
  return Object.fromEntries(pairs.filter(([, value]) => value !== undefined));
}

/** @param {Route} target */
const fragmentOf = (target) =>
  `#${new URLSearchParams(Object.entries(target).map(([key, value]) => [key, String(value)]))}`;

function rewriteUrl() {
  clearTimeout(pendingRewrite);
  pendingRewrite = 0;
  history.replaceState(null, "", fragmentOf(route));
}

/** @param {Route} changes @param {string} gesture Names a move that comes in runs, such as a drag. */
function go(changes, gesture = "") {
  const next = routeWith(changes);
  if (fragmentOf(next) === fragmentOf(route)) return;
  if (gesture && gesture === lastGesture.name && Date.now() - lastGesture.time < GESTURE_PAUSE) {
    pendingRewrite ||= setTimeout(rewriteUrl, REWRITE_DELAY);
  } else {
    if (pendingRewrite) rewriteUrl();
    history.pushState(null, "", fragmentOf(next));
  }
  lastGesture = { name: gesture, time: Date.now() };
  route = next;
  refresh();
}

/** Follows Back, Forward or an edited address. */
function followUrl() {
  clearTimeout(pendingRewrite);
  pendingRewrite = 0;
  lastGesture = { name: "", time: 0 };
  route = routeOfUrl();
  edited.delete(document.activeElement ?? document);
  pause();
  refresh();
}

/** The attributes of a link within the page. @param {Route} changes @returns {Props} */
const linkTo = (changes) => ({
  href: fragmentOf(routeWith(changes)),
  /** The address was right when it was drawn, but the position may have moved since. @param {MouseEvent} event */
  onclick(event) {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(changes);
  },
});
