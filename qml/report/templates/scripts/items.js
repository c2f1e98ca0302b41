// Sorting and searching the item table. Each item is a tbody, so its reasons move with it.
const [table, search] = [byId("item-table"), byId("item-search")];
const headings = [...table.tHead.rows[0].cells];
const textOf = (body, selector) => fold([...body.querySelectorAll(selector)].map((part) => part.textContent).join("|"));
const items = [...table.tBodies].map((body) => ({ body, name: textOf(body, "th > :first-child"), text: textOf(body, "th, blockquote, .flag") }));

function arrange(column, direction) {
  const terms = termsOf(search.value);
  const value = ({ body }) => Number(body.rows[0].cells[column].dataset.value);
  const isExact = ({ name }) => name === terms.join("");
  const order = (one, other) =>
    isExact(other) - isExact(one) || isNaN(value(one)) - isNaN(value(other)) || direction * (value(one) - value(other));
  for (const { body, text } of items) body.hidden = !terms.every((term) => text.includes(term));
  table.append(...items.sort(order).map(({ body }) => body));
  byId("item-notice").hidden = items.some(({ body }) => !body.hidden);
  for (const heading of headings) heading.ariaSort = null;
  headings[column].ariaSort = direction > 0 ? "ascending" : "descending";
  remember({ items: [column, direction] });
}

headings.forEach((heading, column) =>
  heading.addEventListener("click", () => arrange(column, heading.ariaSort === "ascending" ? -1 : 1)),
);
search.addEventListener("input", () => arrange(...(memory.items ?? [1, 1])));
if (memory.items) arrange(...memory.items);
