// What the sections' scripts share. Users' text is only ever set as textContent.
const byId = (id) => document.getElementById(id);
const readJson = (id) => JSON.parse(byId(id).textContent);
const count = (number) => number.toLocaleString("en");
const fill = (message, values) => message.replace(/\{(\w+)\}/g, (_, name) => values[name]);

function add(parent, tag, textContent = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent, className }));
}

// As qml writes its own tables: UTF-8 that Excel recognises, in which no text becomes a formula.
function download(name, rows) {
  const formula = new RegExp(document.body.dataset.formulaStart, "g");
  const safe = (text) => (/^-?\d+(\.\d+)?(e-?\d+)?$/.test(text) ? text : text.replace(formula, "$1'"));
  const cell = (value) => `"${safe(String(value)).replaceAll('"', '""')}"`;
  const text = rows.map((row) => `${row.map(cell).join(",")}\r\n`).join("");
  const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

// The reader's choices live in the tab's history, so Back and Reload return to them. A newer report
// under the same file name starts afresh.
const report = document.body.dataset.report;
const memory = history.state?.report === report ? history.state : { report };
function remember(choices) {
  history.replaceState(Object.assign(memory, choices), "");
}
addEventListener("hashchange", () => remember({}));

const valuesOf = (form) => Object.fromEntries(new FormData(form));
function setValues(form, values) {
  for (const [name, value] of Object.entries(values ?? {})) form.elements.namedItem(name).value = value;
}

// Headings stick below the menu, whose height depends on how it wraps.
new ResizeObserver(([menu]) => {
  document.documentElement.style.setProperty("--menu", `${menu.target.offsetHeight}px`);
}).observe(document.querySelector("nav"));
