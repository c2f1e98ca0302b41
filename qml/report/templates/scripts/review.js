// The decisions of the review, and the two files that follow from them.
const [data, words, form] = [readJson("review-data"), readJson("review-words"), byId("review-form")];
const chosen = () => Object.entries(valuesOf(form)).map(([decision, option]) => data.decisions[decision].options[option]);

function resultingNeeds() {
  const needs = [...data.needs];
  for (const option of chosen()) if (option.needs) needs[option.item] = option.needs;
  return needs;
}

// The Q-matrix under the advice accepted: a column for each new skill, and one for skills that merge.
function advisedColumns() {
  const needs = resultingNeeds();
  let columns = data.attributes.map((_, attribute) => ({ parts: [attribute] }));
  for (const { merge, name, items } of chosen()) {
    if (items) columns.push({ name, items, parts: [] });
    const [kept, other] = columns.filter(({ parts }) => merge?.some((attribute) => parts.includes(attribute)));
    if (other) kept.parts = [...kept.parts, ...other.parts].sort((a, b) => a - b);
    columns = columns.filter((column) => column !== other);
  }
  return columns.map(({ name, items, parts }) => [
    name ?? parts.map((attribute) => data.attributes[attribute]).join("+"),
    ...needs.map((own, item) => Number(items?.includes(item) ?? parts.some((attribute) => own.includes(attribute)))),
  ]);
}

function sheetRows() {
  const rows = chosen().flatMap(({ accepts }, decision) =>
    data.decisions[decision].rows.map((row, index) => row.with(data.columns.indexOf("accept"), accepts[index] ? "yes" : "no")),
  );
  return [data.columns, ...rows];
}

// A browser saves a second "decisions.csv" under another name, and the command would then read the
// first. So the name depends on what the file holds (by the FNV-1a hash).
function sheetName() {
  let hash = 0x811c9dc5;
  for (const letter of csv(sheetRows())) hash = Math.imul(hash ^ letter.codePointAt(0), 0x01000193);
  return `decisions-${(hash >>> 0).toString(16)}.csv`;
}

function update() {
  const measured = new Set(resultingNeeds().flat());
  const fault = (skills) => {
    const names = skills.filter((skill) => !measured.has(skill)).map((skill) => data.attributes[skill]);
    return names.length ? fill(words.noItem, { names: names.join(words.comma) }) : "";
  };
  chosen().forEach(({ item, needs }, decision) => {
    if (needs) form.children[decision].querySelector("[role=alert]").textContent = fault(data.needs[item]);
  });
  byId("review-fault").textContent = fault([...data.attributes.keys()]);
  byId("review-sheet").disabled = byId("review-q").disabled = measured.size < data.attributes.length;
  const n = chosen().filter(({ accepts }) => accepts.includes(true)).length;
  byId("review-count").textContent = fill(words.count, { n: count(n), total: count(data.decisions.length) });
  byId("review-file").textContent = sheetName();
}

byId("review-sheet").addEventListener("click", () => download(sheetName(), sheetRows()));
byId("review-q").addEventListener("click", () => {
  const columns = advisedColumns();
  download("decided_q_matrix.csv", data.labels.map((labels, row) => [...labels, ...columns.map((column) => column[row])]));
});
form.addEventListener("input", update);
try {
  const key = `qml decisions ${report}`;
  setValues(form, JSON.parse(localStorage.getItem(key)));
  form.addEventListener("input", () => localStorage.setItem(key, JSON.stringify(valuesOf(form))));
} catch {
  // A browser that blocks storage still offers the review, for as long as the page is open.
}
update();
