// The list of persons: who is in it, in which order, and which page is in view.
const part = (name) => byId(`person-${name}`);
const [data, words, form] = [readJson("person-data"), readJson("person-words"), part("form")];
const [PAGE, MOST_OPTIONS, FILTERS_IN_VIEW, MOST_ROWS, MOST_ROWS_IN_REPORT, MOST_PAGES] = [50, 1000, 3, 5000, 500, 1000];
const collator = new Intl.Collator(document.documentElement.lang, { numeric: true });
const cellOf = (column, index) => column.values[column.indexes[index]];
const at = (person, when = occasion()) => when * data.ids.length + person;
const chosenSkill = () => data.attributes[part("skill").value];
let [matches, start, title, haystack, opened] = [[], 0, "", null, 0];

{% include "scripts/person_views.js" %}

// Each text stands whole between line breaks, and then word by word between spaces.
const searchable = (text) => `\n${fold(text)}\n ${termsOf(text).join(" ")} `;

function search(terms) {
  if (!terms.length) return [...data.ids.keys()];
  const columns = haystack ? [] : data.about.map((column) => ({ ...column, values: column.values.map(searchable) }));
  haystack ??= data.ids.map((id, person) => searchable(id) + columns.map((column) => cellOf(column, person)).join(""));
  return [...data.ids.keys()].filter((person) => terms.every((term) => haystack[person].includes(term)));
}

// A whole ID or name comes first, then whole words of one, and then texts that only contain the terms.
function exactFirst(persons, terms) {
  if (!terms.length) return persons;
  const tiers = [[], [], []];
  for (const person of persons) {
    const text = haystack[person];
    tiers[text.includes(`\n${terms.join("")}\n`) ? 0 : terms.every((term) => text.includes(` ${term} `)) ? 1 : 2].push(person);
  }
  return tiers.flat();
}

// The filters that are on, each with its words for the heading.
function filters() {
  const [skill, verdict] = [chosenSkill(), part("verdict").value];
  const change = { gained: "1", lost: "2" }[verdict];
  const holds = ({ bands, changes }, cell) => (change ? changes[cell] === change : verdict.includes(bands[cell]));
  const [skills, now] = [skill ? [skill] : data.attributes, occasion()];
  const on = verdict ? [[skill?.name ?? words.anySkill, part("verdict"), (person) => skills.some((each) => holds(each, at(person, now)))]] : [];
  for (const { heading, indexes, select } of data.about.filter((column) => column.select?.value)) {
    const wanted = Number(select.value);
    on.push([heading, select, (person) => indexes[person] === wanted]);
  }
  return on.map(([name, select, passes]) => ({ passes, words: fill(words.pair, { name, value: select.selectedOptions[0].text }) }));
}

function ranksOf(texts) {
  const ranks = [];
  [...texts.keys()].sort((one, other) => collator.compare(texts[one], texts[other])).forEach((index, rank) => (ranks[index] = rank));
  return ranks;
}

function sort(persons) {
  const [kind, index] = part("sort").value.split("-");
  const [column, skill, direction, now] = [data.about[index], data.attributes[index], Number(part("direction").value), occasion()];
  const byCell = (key) => data.ids.map((_, person) => key(at(person, now)));
  const keys = {
    id: () => (data.ranks ??= ranksOf(data.ids)),
    needs: () => byCell((cell) => cellOf(data.plans, cell).length),
    about: () => ((column.ranks ??= ranksOf(column.values)), column.indexes.map((value) => column.ranks[value])),
    // Those without a verdict come last, in either direction.
    skill: () => byCell((cell) => ([ABSENT, NOT_TESTED].includes(skill.bands[cell]) ? direction * 999 : skill.percents[cell])),
  }[kind]?.();
  if (!keys) return direction > 0 ? persons : persons.reverse();
  return persons.sort((one, other) => direction * (keys[one] - keys[other]));
}

function select(from = 0) {
  const [text, on] = [part("search").value.trim(), filters()];
  const found = search(termsOf(text));
  matches = exactFirst(sort(found.filter((person) => on.every((filter) => filter.passes(person)))), termsOf(text));
  const parts = [...on.map((filter) => filter.words), ...(text ? [fill(words.matching, { text })] : [])];
  const size = fill(words.size, { n: count(matches.length) });
  title = [data.occasions[occasion()], parts.join(" · ") || words.everyone, size].filter(Boolean).join(" · ");
  const hidden = text ? found.length - matches.length : 0;
  const notice = hidden ? words.outside : matches.length ? "" : text ? words.unknown : words.empty;
  part("heading").textContent = title;
  part("notice").textContent = fill(notice, { text, n: count(hidden) });
  part("widen").hidden = !hidden;
  for (const name of ["download", "print", "pages"]) part(name).disabled = !matches.length;
  show(from);
}

function show(from) {
  const page = matches.slice((start = from), from + PAGE);
  part("table").replaceChildren(...(page.length ? [listTable(page)] : []));
  const range = { first: count(from + 1), last: count(from + page.length), n: count(matches.length) };
  part("count").textContent = page.length ? fill(words.range, range) : "";
  part("previous").disabled = from === 0;
  part("next").disabled = from + PAGE >= matches.length;
  part("count").parentNode.hidden = matches.length <= PAGE;
  remember({ persons: valuesOf(form), start });
}

function turn(step) {
  show(start + step * PAGE);
  part("heading").focus();
  part("list").scrollIntoView();
}

function addColumnFilters() {
  const columns = data.about.filter((column) => column.kind !== "name" && column.values.length <= MOST_OPTIONS);
  const more = columns.length > FILTERS_IN_VIEW && add(form, "details");
  if (more) add(more, "summary", words.moreFilters);
  columns.forEach((column, index) => {
    const label = add(more || form, "label", `${column.heading} `);
    if (index < FILTERS_IN_VIEW) part("sorting").before(label);
    column.select = Object.assign(add(label, "select"), { name: `column-${index}` });
    const options = column.values.map((text, value) => new Option(text || words.blank, value));
    column.select.append(new Option(words.all, ""), ...options.sort((one, other) => collator.compare(one.text, other.text)));
  });
}

function clearFilters() {
  for (const field of [part("skill"), part("verdict"), ...data.about.map((column) => column.select)]) if (field) field.value = "";
}

function printAlone(most, makeParts) {
  if (matches.length > most) return void (part("notice").textContent = fill(words.tooMany, { n: count(most) }));
  byId("printout").replaceChildren(...makeParts());
  print();
}

// The browser's own Print takes the open person's page. Otherwise it takes the whole report, with
// the whole list if that is not too long.
addEventListener("beforeprint", () => {
  if (part("dialog").open) byId("printout").replaceChildren(personPage(opened, true));
  if (byId("printout").hasChildNodes()) return;
  part("table").replaceChildren(listTable(matches.length <= MOST_ROWS_IN_REPORT ? matches : matches.slice(start, start + PAGE), true));
  part("count").parentNode.hidden = matches.length <= MOST_ROWS_IN_REPORT;
});
addEventListener("afterprint", () => {
  byId("printout").replaceChildren();
  show(start);
});

for (const control of [form, picker]) control.addEventListener("input", () => select());
form.addEventListener("submit", (event) => event.preventDefault());
part("previous").addEventListener("click", () => turn(-1));
part("next").addEventListener("click", () => turn(1));
part("widen").firstChild.addEventListener("click", () => (clearFilters(), select(), part("search").focus()));
part("download").addEventListener("click", () => download(`${title.replace(/[\s\\/:*?"<>|·]+/g, " ").slice(0, 80)}.csv`, listRows(matches)));
part("print").addEventListener("click", () => printAlone(MOST_ROWS, () => [printedList(matches)]));
part("pages").addEventListener("click", () => printAlone(MOST_PAGES, () => matches.map((person) => personPage(person, true))));
part("print-one").addEventListener("click", () => print());
part("table").addEventListener("click", ({ target: { dataset } }) => {
  if (dataset.person) {
    opened = Number(dataset.person);
    part("page").replaceChildren(personPage(opened));
    part("dialog").showModal();
  } else if (dataset.sort) {
    part("direction").value = part("sort").value === dataset.sort ? -part("direction").value : 1;
    part("sort").value = dataset.sort;
    select();
    part("table").querySelector(`[data-sort="${dataset.sort}"]`).focus();
  }
});
// A count in another section leads to the persons behind it.
addEventListener("click", ({ target: { dataset } }) => {
  if (!dataset.verdict) return;
  clearFilters();
  setValues(form, { search: "", skill: dataset.skill, verdict: dataset.verdict });
  select();
  part("heading").focus({ preventScroll: true });
  part("list").scrollIntoView();
});

addColumnFilters();
setValues(form, memory.persons);
select(memory.start);
