// Any entity's components and relations. It knows no plugin, so a new one shows by itself.

/** @param {Api.Entity["components"][number]} component */
const componentCard = ({ name, about, fields, value, class: kind }) =>
  h(
    "details.component",
    { open: true, "data-key": name },
    h("summary", {}, h("b.grow", {}, name), h("span.flag", {}, kind)),
    about && note(prose(about)),
    value !== null && valueTree(value, fields),
  );

/** @param {string} id @param {Api.Entity["backlinks"][number]} backlink */
function backlinkList(id, { name, total, items }) {
  const all = h("a", linkTo({ view: "entities", id, related: id, link: name }), `List all ${count(total)}`);
  const line = (/** @type {Api.Reference} */ it) =>
    h("li", {}, h("span.grow.clip", {}, referenceLink(it)), h("span.note", {}, spaced(it.kind)));
  return [h("h4", {}, code(name), total > items.length && all), h("ul.lines", {}, items.map(line))];
}

/** @param {Side} side @param {string} id */
async function entityDetail(side, id) {
  const entity = isId(id) && (await ifPresent(ask("entity", { ...side.moment, id })));
  if (!entity) return absent("entity");
  const { kind, label, input, components, links, backlinks } = entity;
  return [
    detailHeading(titled(kind), code(id)),
    label && h("blockquote.text", {}, label),
    facts([
      ["Made by", inputLink(side, input)],
      ["See also", kind === "memory" && h("a", linkTo({ view: "memories", id }), "How it fades")],
    ]),
    links.length > 0 &&
      section("Points at", facts(links.map(({ name, target }) => [name, referenceLink(target)]))),
    section("Components", components.map(componentCard)),
    backlinks.length > 0 &&
      section(
        "Pointed at by",
        backlinks.map((it) => backlinkList(id, it)),
      ),
  ];
}

/** @param {Side} side @returns {Promise<Pane>} */
async function entitiesView(side) {
  const { kind, q, related, link, offset, id } = side.route;
  const { kinds } = await ask("kinds", side.moment);
  const total = kinds.reduce((sum, it) => sum + it.count, 0);
  const page = await ifPresent(
    ask("entities", { ...side.moment, kind, q, related, link, offset, limit: PAGE_SIZE }),
  );
  /** @param {string} label @param {number} size @param {string} [name] */
  const chip = (label, size, name) =>
    filterChip(label, size, !related && name === kind, { kind: name, related: undefined, link: undefined });
  const line = (/** @type {Api.Reference} */ it) =>
    row(
      it.id,
      it.id === id,
      { id: it.id },
      code(it.id.slice(0, 8)),
      h("span.grow.clip", {}, it.label),
      h("span.note", {}, spaced(it.kind)),
    );
  const stage = [
    searchField("Find by label or id"),
    h(
      "nav.chips",
      { "aria-label": "Kinds" },
      chip("All", total),
      kinds.map((it) => chip(titled(it.name), it.count, it.name)),
    ),
    related && note("Entities whose ", code(link ?? ""), " points at ", entityLink(related), "."),
    page?.items.length
      ? h("div.list", {}, page.items.map(line))
      : emptyState(
          "No entities here",
          q ? "No label holds this text, and no id starts with it." : "The world's settings are under World.",
        ),
    page && pager(page),
  ];
  const shown = id ?? page?.items[0]?.id;
  return { stage, detail: shown && (await entityDetail(side, shown)), chosen: !!id };
}
