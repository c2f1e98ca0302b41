// What the sections' scripts share. Users' text is only ever set as textContent.
const byId = (id) => document.getElementById(id);
const readJson = (id) => JSON.parse(byId(id).textContent);
const count = (number) => number.toLocaleString("en");
const fill = (message, values) => message.replace(/\{(\w+)\}/g, (_, name) => values[name]);

// A browser takes Place_value_and_rounding for one word, so it is told where such a name may break.
function allowBreaks(element) {
  const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  for (let text; (text = texts.nextNode()); ) {
    const found = !text.parentNode.closest("script, option, pre") && /(?=\w{16})[^\W_]*_/.exec(text.data);
    if (found) text.splitText(found.index + found[0].length).before(document.createElement("wbr"));
  }
  return element;
}
allowBreaks(document.querySelector("main"));

function add(parent, tag, textContent = "", className = "") {
  return parent.appendChild(allowBreaks(Object.assign(document.createElement(tag), { textContent, className })));
}

// A name is found whatever its case, accents, character width and spaces.
const fold = (text) => text.normalize("NFKD").replace(/[\p{Mn}\s]/gu, "").toLowerCase();
const termsOf = (text) => text.split(/\s+/).map(fold).filter(Boolean);

// As qml writes its own tables: UTF-8 that Excel recognises, in which no text becomes a formula.
function csv(rows) {
  const formula = new RegExp(document.body.dataset.formulaStart, "g");
  const safe = (text) => (/^-?\d+(\.\d+)?(e-?\d+)?$/.test(text) ? text : text.replace(formula, "$1'"));
  const cell = (value) => `"${safe(String(value)).replaceAll('"', '""')}"`;
  return `\ufeff${rows.map((row) => `${row.map(cell).join(",")}\r\n`).join("")}`;
}

function download(name, rows) {
  const href = URL.createObjectURL(new Blob([csv(rows)], { type: "text/csv" }));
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

const picker = byId("occasion");
const occasion = () => Number(picker.value);
function showOccasion() {
  for (const block of document.querySelectorAll("[data-occasion]")) block.hidden = block.dataset.occasion !== picker.value;
  remember({ occasion: picker.value });
}
picker.value = memory.occasion ?? picker.value;
picker.addEventListener("input", showOccasion);
showOccasion();

// The browser scrolls what gets the focus into view, but may leave it under a table's sticky headings.
addEventListener("focusin", ({ target }) => {
  const headings = target.closest("tbody")?.parentNode.tHead;
  if (!headings || !target.matches(":focus-visible")) return;
  target.style.scrollMarginTop = `${headings.offsetHeight}px`;
  target.scrollIntoView({ block: "nearest" });
});
