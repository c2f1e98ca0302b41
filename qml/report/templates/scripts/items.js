// Sorting the item table. Each item is a tbody, so its reasons move with it.
const table = byId("item-table");
const headings = [...table.tHead.rows[0].cells];

function sortItems(column, direction) {
  const value = (body) => Number(body.rows[0].cells[column].dataset.value);
  const order = (one, other) => isNaN(value(one)) - isNaN(value(other)) || direction * (value(one) - value(other));
  table.append(...[...table.tBodies].sort(order));
  for (const heading of headings) heading.ariaSort = null;
  headings[column].ariaSort = direction > 0 ? "ascending" : "descending";
  remember({ items: [column, direction] });
}

headings.forEach((heading, column) =>
  heading.addEventListener("click", () => sortItems(column, heading.ariaSort === "ascending" ? -1 : 1)),
);
if (memory.items) sortItems(...memory.items);
