// The decisions on the proposed changes, and the two files that follow from them.
const [data, words, form] = [readJson("review-data"), readJson("review-words"), byId("review-form")];
const answers = () => Object.values(valuesOf(form));

function resultingQ() {
  const q = data.needs.map((needs) => data.attributes.map((_, attribute) => Number(needs.includes(attribute))));
  answers().forEach((answer, place) => {
    const { item, attributes = [] } = data.changes[place];
    if (answer === "yes") for (const attribute of attributes) q[item][attribute] ^= 1;
  });
  return q;
}

// That Q-matrix under the advice accepted: a column for each new skill, and one for skills that merge.
function advisedColumns() {
  const q = resultingQ();
  let columns = data.attributes.map((_, attribute) => ({ places: [attribute] }));
  for (const { merge, name, items } of data.changes.filter((_, place) => answers()[place] === "yes")) {
    if (items) columns.push({ name, items, places: [] });
    const [kept, other] = columns.filter(({ places }) => merge?.some((attribute) => places.includes(attribute)));
    if (other) kept.places = [...kept.places, ...other.places].sort((a, b) => a - b);
    columns = columns.filter((column) => column !== other);
  }
  return columns.map(({ name, items, places }) => [
    name ?? places.map((attribute) => data.attributes[attribute]).join("+"),
    ...q.map((row, item) => Number(items?.includes(item) ?? places.some((attribute) => row[attribute]))),
  ]);
}

function update() {
  const q = resultingQ();
  const empty = [
    [words.noSkill, data.items.filter((_, item) => !q[item].includes(1))],
    [words.noItem, data.attributes.filter((_, attribute) => !q.some((row) => row[attribute]))],
  ].filter(([, names]) => names.length);
  byId("review-fault").textContent = empty.map(([text, names]) => fill(text, { names: names.join(words.comma) })).join(" ");
  byId("review-sheet").disabled = byId("review-q").disabled = empty.length > 0;
  const n = answers().filter((answer) => answer === "yes").length;
  byId("review-count").textContent = fill(words.count, { n: count(n), total: count(data.changes.length) });
  remember({ review: valuesOf(form) });
}

byId("review-sheet").addEventListener("click", () => {
  const rows = answers().flatMap((answer, place) =>
    data.changes[place].rows.map((row) => row.map((cell, at) => (data.columns[at] === "accept" ? answer : cell))),
  );
  download(words.file, [data.columns, ...rows]);
});
byId("review-q").addEventListener("click", () => {
  const columns = advisedColumns();
  download("decided_q_matrix.csv", data.labels.map((labels, row) => [...labels, ...columns.map((column) => column[row])]));
});
form.addEventListener("input", update);
setValues(form, memory.review);
update();
