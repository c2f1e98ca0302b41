// The list of persons: who is in it, in which order, and which page is in view.
const part = (name) => byId(`person-${name}`);
const [data, words, form] = [readJson("person-data"), readJson("person-words"), part("form")];
const [PAGE, MOST_OPTIONS, FILTERS_IN_VIEW, MOST_ROWS, MOST_PAGES] = [50, 1000, 3, 5000, 1000];
const collator = new Intl.Collator(document.documentElement.lang, { numeric: true });
const cellOf = (column, person) => column.texts[column.places[person]];
const chosenSkill = () => data.attributes[part("skill").value];
let [matches, start, title, haystack] = [[], 0, "", null];

{% include "scripts/person_views.js" %}

// A name is found whatever its case, accents, character width and spaces.
const fold = (text) => text.normalize("NFKD").replace(/[\p{Mn}\s]/gu, "").toLowerCase();

function search(terms) {
  if (!terms.length) return [...data.ids.keys()];
  const columns = haystack ? [] : data.about.map((column) => ({ ...column, texts: column.texts.map(fold) }));
  haystack ??= data.ids.map((id, person) => `${fold(id)}\n${columns.map((column) => cellOf(column, person)).join("\n")}`);
  const found = [...data.ids.keys()].filter((person) => terms.every((term) => haystack[person].includes(term)));
  const isExact = (person) => haystack[person].startsWith(`${terms.join("")}\n`);
  return [...found.filter(isExact), ...found.filter((person) => !isExact(person))];
}

// The filters that are on, each with its words for the heading.
function filters() {
  const [skill, verdict] = [chosenSkill(), part("verdict")];
  const bands = verdict.value;
  const on = skill ? [[skill.name, verdict, (person) => bands.includes(skill.bands[person])]] : [];
  for (const { heading, places, select } of data.about.filter((column) => column.select?.value)) {
    const wanted = Number(select.value);
    on.push([heading, select, (person) => places[person] === wanted]);
  }
  return on.map(([name, select, passes]) => ({ passes, words: fill(words.pair, { name, value: select.selectedOptions[0].text }) }));
}

function ranksOf(texts) {
  const ranks = [];
  [...texts.keys()].sort((one, other) => collator.compare(texts[one], texts[other])).forEach((at, rank) => (ranks[at] = rank));
  return ranks;
}

function sort(persons) {
  const [kind, place] = part("sort").value.split("-");
  const [column, skill, direction] = [data.about[place], data.attributes[place], Number(part("direction").value)];
  const keys = {
    id: () => (data.ranks ??= ranksOf(data.ids)),
    needs: () => data.ids.map((_, person) => skillsIn("1", person).length),
    about: () => ((column.ranks ??= ranksOf(column.texts)), column.places.map((at) => column.ranks[at])),
    // Those without a verdict come last, in either direction.
    skill: () => skill.percents.map((percent, person) => ("05".includes(skill.bands[person]) ? direction * 999 : percent)),
  }[kind]?.();
  if (!keys) return direction > 0 ? persons : persons.reverse();
  return persons.sort((one, other) => direction * (keys[one] - keys[other]));
}

function select(from = 0) {
  const [text, on] = [part("search").value.trim(), filters()];
  const found = search(text.split(/\s+/).map(fold).filter(Boolean));
  matches = sort(found.filter((person) => on.every((filter) => filter.passes(person))));
  const parts = [...on.map((filter) => filter.words), ...(text ? [fill(words.matching, { text })] : [])];
  title = `${parts.join(" · ") || words.everyone} · ${fill(words.size, { n: count(matches.length) })}`;
  const hidden = text ? found.length - matches.length : 0;
  const notice = hidden ? words.outside : matches.length ? "" : text ? words.unknown : words.empty;
  part("heading").textContent = title;
  part("notice").textContent = fill(notice, { text, n: count(hidden) });
  part("widen").hidden = !hidden;
  part("verdict").disabled = !chosenSkill();
  for (const name of ["download", "print", "pages"]) part(name).disabled = !matches.length;
  show(from);
}

function show(from, size = PAGE) {
  const page = matches.slice((start = from), from + size);
  part("table").replaceChildren(...(page.length ? [listTable(page)] : []));
  const range = { first: count(from + 1), last: count(from + page.length), n: count(matches.length) };
  part("count").textContent = page.length ? fill(words.range, range) : "";
  // Not disabled outright, since a disabled button loses the focus.
  part("previous").ariaDisabled = from === 0;
  part("next").ariaDisabled = from + size >= matches.length;
  if (size === PAGE) remember({ persons: valuesOf(form), start });
}

function turn(button, step) {
  if (button.ariaDisabled === "true") return;
  show(start + step * PAGE);
  part("list").scrollIntoView();
}

function addColumnFilters() {
  const columns = data.about.filter((column) => !column.isName && column.texts.length <= MOST_OPTIONS);
  const more = columns.length > FILTERS_IN_VIEW && add(form, "details");
  if (more) add(more, "summary", words.moreFilters);
  columns.forEach((column, place) => {
    const label = add(more || form, "label", `${column.heading} `);
    if (place < FILTERS_IN_VIEW) part("sorting").before(label);
    column.select = Object.assign(add(label, "select"), { name: `column-${place}` });
    const options = column.texts.map((text, at) => new Option(text || words.blank, at));
    column.select.append(new Option(words.all, ""), ...options.sort((one, other) => collator.compare(one.text, other.text)));
  });
}

function clearFilters() {
  for (const field of [part("skill"), ...data.about.map((column) => column.select)]) if (field) field.value = "";
}

function printAlone(most, makeParts) {
  if (matches.length > most) return void (part("notice").textContent = fill(words.tooMany, { n: count(most) }));
  byId("printout").replaceChildren(...makeParts());
  print();
}

// The browser's own Print takes the whole report, with the whole list if that is not too long.
let shownBeforePrinting = 0;
addEventListener("beforeprint", () => {
  shownBeforePrinting = start;
  if (!byId("printout").hasChildNodes() && matches.length <= MOST_ROWS) show(0, MOST_ROWS);
});
addEventListener("afterprint", () => {
  byId("printout").replaceChildren();
  show(shownBeforePrinting);
});

form.addEventListener("input", () => select());
form.addEventListener("submit", (event) => event.preventDefault());
part("previous").addEventListener("click", () => turn(part("previous"), -1));
part("next").addEventListener("click", () => turn(part("next"), 1));
part("widen").firstChild.addEventListener("click", () => (clearFilters(), select(), part("search").focus()));
part("download").addEventListener("click", () => download(`${title.replace(/[\s\\/:*?"<>|·]+/g, " ").slice(0, 80)}.csv`, listRows(matches)));
part("print").addEventListener("click", () => printAlone(MOST_ROWS, () => [printedList(matches)]));
part("pages").addEventListener("click", () => printAlone(MOST_PAGES, () => matches.map(personPage)));
part("table").addEventListener("click", ({ target: { dataset } }) => {
  if (dataset.person) {
    part("dialog").lastChild.replaceChildren(personPage(Number(dataset.person)));
    part("dialog").showModal();
  } else if (dataset.sort) {
    part("direction").value = part("sort").value === dataset.sort ? -part("direction").value : 1;
    part("sort").value = dataset.sort;
    select();
    part("table").querySelector(`[data-sort="${dataset.sort}"]`).focus();
  }
});
byId("band-counts").addEventListener("click", ({ target: { dataset } }) => {
  if (!dataset.band) return;
  clearFilters();
  setValues(form, { search: "", skill: dataset.skill, bands: dataset.band });
  select();
  part("skill").focus({ preventScroll: true });
  part("list").scrollIntoView();
});

addColumnFilters();
setValues(form, memory.persons);
select(memory.start);
