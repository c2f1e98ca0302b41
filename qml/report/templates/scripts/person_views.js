// Persons as a table, as pages of their own, and as the rows of a file.
const [MOST_COLUMNS, MOST_NAMED, MOST_IN_ONE_COLUMN] = [12, 4, 24];
const [ABSENT, UNCERTAIN, NOT_TESTED] = ["0", "2", "5"];
const planOf = (person) => cellOf(data.plans, at(person)).map((skill) => data.attributes[skill]);
const isAbsent = (person) => data.attributes[0].bands[at(person)] === ABSENT;
const nameOf = (person) => data.about.filter((column) => column.kind === "name").map((column) => cellOf(column, person)).join(" ");

// Paper gets passed around, so it carries only the class and the columns that the reader ticks.
function detailsOf(person, onPaper) {
  const isShown = (column, index) => column.kind === "class" || (!column.kind && (!onPaper || part(`prints-${index}`).checked));
  const columns = data.about.filter(isShown).filter((column) => cellOf(column, person));
  return columns.map((column) => fill(words.pair, { name: column.heading, value: cellOf(column, person) })).join(" · ");
}

function firstFew(all, most) {
  const names = all.slice(0, most).join(words.comma);
  return all.length > most ? fill(words.more, { names, n: all.length - most }) : names;
}

function planText(person, most = Infinity) {
  return firstFew(planOf(person).map(({ name, bands }) => (bands[at(person)] === UNCERTAIN ? fill(words.unsure, { name }) : name)), most);
}

function untestedText(person) {
  const names = data.attributes.filter(({ bands }) => bands[at(person)] === NOT_TESTED).map(({ name }) => name);
  return names.length ? fill(words.pair, { name: words.bands[NOT_TESTED], value: firstFew(names, MOST_NAMED) }) : "";
}

function addChip(parent, skill, cell) {
  const [band, percent] = [skill.bands[cell], skill.percents[cell]];
  const text = [ABSENT, NOT_TESTED].includes(band) ? "–" : percent > 99 ? ">99%" : percent < 1 ? "<1%" : `${percent}%`;
  add(parent, "span", text, `chip band-${band}`).title = words.bands[band];
}

// Where the skills are too many for a column each, or the screen too narrow, the chosen one stays.
function listTable(persons, onPaper) {
  const isFew = data.attributes.length <= MOST_COLUMNS;
  const skills = data.attributes.filter((skill) => isFew || skill === chosenSkill());
  const classOf = (skill) => (skill === chosenSkill() ? "chance" : "chance on-wide");
  const isCrowded = skills.length > 5 || skills.map(({ name }) => name).join("").length > 50;
  const table = Object.assign(document.createElement("table"), { className: isCrowded ? "list crowded" : "list" });
  const headings = table.createTHead().insertRow();
  const columns = skills.map((skill) => [skill.name, `skill-${data.attributes.indexOf(skill)}`, classOf(skill)]);
  for (const [text, key, className] of [[words.person, "id", ""], [words.workOn, "needs", ""], ...columns]) {
    const heading = add(headings, "th", "", className);
    add(add(heading, "div"), "button", text).dataset.sort = key;
    if (key === part("sort").value) heading.ariaSort = part("direction").value > 0 ? "ascending" : "descending";
  }
  const body = table.createTBody();
  for (const person of persons) {
    const row = body.insertRow();
    const head = Object.assign(add(row, "th"), { scope: "row" });
    add(head, "button", data.ids[person] || words.blank, "link").dataset.person = person;
    add(head, "span", ` ${nameOf(person)}`);
    add(head, "div", detailsOf(person, onPaper), "quiet details");
    const [advice, plan] = [add(row, "td"), planText(person, isFew ? Infinity : MOST_NAMED)];
    add(advice, "div", plan || (isAbsent(person) ? words.absent : words.nothing), plan ? "" : "quiet");
    for (const text of [isFew ? untestedText(person) : "", cellOf(data.notes, at(person))]) add(advice, "div", text, "quiet remark");
    for (const skill of skills) addChip(add(row, "td", "", classOf(skill)), skill, at(person));
  }
  return table;
}

const bandKey = () => byId("persons").querySelector(".key").cloneNode(true);

function sheetUnder(heading, details) {
  const sheet = Object.assign(document.createElement("div"), { className: "sheet" });
  add(sheet, "h2", heading);
  add(sheet, "p", [details, words.source, words.caveat].filter(Boolean).join(" · "), "small");
  return sheet;
}

function printedList(persons) {
  const sheet = sheetUnder(title, words.cut);
  add(sheet, "p", words.standard, "small");
  sheet.append(bandKey(), listTable(persons, true));
  return sheet;
}

// A skill's chance and level on each occasion so far, with its verdict on the chosen one.
function addSkill(list, skill, person) {
  const [line, cell] = [add(list, "li"), at(person)];
  add(line, "b", skill.name);
  const chips = add(line, "span", "", "history");
  const cells = Array.from({ length: occasion() + 1 }, (_, when) => at(person, when));
  for (const each of cells) addChip(chips, skill, each);
  const verdict = add(line, "span", "", "quiet verdict");
  add(verdict, "span", words.bands[skill.bands[cell]]);
  if (Number(skill.changes[cell])) add(verdict, "span", words.changes[skill.changes[cell]], "tag");
  if (isAbsent(person)) return;
  add(verdict, "span", ` · ${fill(words.answers, { n: skill.answers[cell] })}`);
  if (!skill.levels) return;
  const level = { level: `${skill.levels[cell]}%`, lower: `${skill.lowers[cell]}%`, upper: `${skill.uppers[cell]}%`, standard: `${skill.standard}%` };
  const scale = add(line, "span", "", "interval level");
  add(scale, "i").style = `--value: ${level.level}; --lower: ${level.lower}; --upper: ${level.upper}; --standard: ${level.standard}`;
  const known = cells.filter((each) => ![ABSENT, NOT_TESTED].includes(skill.bands[each]));
  add(scale, "span", fill(words.level, { ...level, level: known.map((each) => `${skill.levels[each]}%`).join(" → ") }), "quiet");
}

function personPage(person, onPaper) {
  const sheet = sheetUnder(`${data.ids[person]} ${nameOf(person)}`, detailsOf(person, onPaper));
  const [plan, chance] = [planOf(person), (skill) => skill.percents[at(person)]];
  const others = data.attributes.filter((skill) => !plan.includes(skill) && skill.bands[at(person)] !== NOT_TESTED);
  const className = plan.length + others.length > MOST_IN_ONE_COLUMN ? "skills many" : "skills";
  add(sheet, "p", isAbsent(person) ? words.absent : plan.length ? "" : words.nothing);
  if (!isAbsent(person)) others.sort((one, other) => chance(one) - chance(other));
  for (const [heading, skills] of [[words.weakestFirst, plan], [plan.length ? words.others : words.chance, others]]) {
    if (!skills.length) continue;
    add(add(sheet, "h3", heading), "span", data.occasions.slice(0, occasion() + 1).join(" → "), "quiet");
    const list = add(sheet, "ul", "", className);
    for (const skill of skills) addSkill(list, skill, person);
  }
  for (const text of [untestedText(person), cellOf(data.notes, at(person))]) add(sheet, "p", text, "small");
  sheet.append(bandKey());
  add(sheet, "p", words.levelKey, "small");
  return sheet;
}

function listRows(persons) {
  const headingsOf = ({ name, levels }) => [name, `${name} (%)`, ...(levels ? [`${name}, ${words.levelHeading} (%)`] : [])];
  const cellsOf = ({ bands, percents, levels }, cell) => [
    words.bands[bands[cell]],
    ...[percents, levels].filter(Boolean).map((values) => ([ABSENT, NOT_TESTED].includes(bands[cell]) ? "" : values[cell])),
  ];
  const row = (person) => [
    data.ids[person],
    ...data.about.map((column) => cellOf(column, person)),
    planText(person),
    ...data.attributes.flatMap((skill) => cellsOf(skill, at(person))),
    cellOf(data.notes, at(person)),
  ];
  const headings = [data.heading, ...data.about.map((column) => column.heading), words.workOn, ...data.attributes.flatMap(headingsOf), words.note];
  return [[[title, words.source, words.caveat, words.standard, words.cut].filter(Boolean).join(" · ")], headings, ...persons.map(row)];
}
