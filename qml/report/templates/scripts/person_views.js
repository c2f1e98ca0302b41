// Persons as a table, as pages of their own, and as the rows of a file.
const [MOST_COLUMNS, MOST_NAMED] = [12, 12];
const skillsIn = (band, person) => data.attributes.filter((skill) => skill.bands[person] === band);
const nameOf = (person) => data.about.filter((column) => column.isName).map((column) => cellOf(column, person)).join(" ");

function detailsOf(person) {
  const columns = data.about.filter((column) => !column.isName && cellOf(column, person));
  return columns.map((column) => fill(words.pair, { name: column.heading, value: cellOf(column, person) })).join(" · ");
}

function percentOf(skill, person) {
  const percent = skill.percents[person];
  return skill.bands[person] === "0" ? "–" : percent > 99 ? ">99%" : percent < 1 ? "<1%" : `${percent}%`;
}

// In the Q-matrix's order: the answers seldom show which of two unmastered skills is the nearer.
function listOf(skills, most) {
  const first = skills.length > most && skills.includes(chosenSkill()) ? [chosenSkill()] : [];
  const names = [...new Set([...first, ...skills])].slice(0, most).map((skill) => skill.name).join(words.comma);
  return skills.length > most ? fill(words.more, { names, n: skills.length - most }) : names;
}

function addAdvice(parent, person, most = MOST_NAMED) {
  const [weak, unsure, note] = [skillsIn("1", person), skillsIn("2", person), cellOf(data.notes, person)];
  if (weak.length) add(parent, "div", listOf(weak, most));
  if (unsure.length) add(parent, "div", fill(words.pair, { name: words.check, value: listOf(unsure, most) }), "quiet");
  if (!weak.length && !unsure.length && data.attributes[0].bands[person] !== "0") add(parent, "div", words.nothing, "quiet");
  if (note) add(parent, "div", note, "quiet remark");
}

function addChip(parent, skill, person) {
  const band = skill.bands[person];
  const answers = fill(words.answers, { n: skill.answers[person] });
  add(parent, "span", percentOf(skill, person), `chip band-${band}`).title = `${words.bands[band]} · ${answers}`;
}

// Where the skills are too many for a column each, or the screen too narrow, the chosen one stays.
function listTable(persons) {
  const skills = data.attributes.filter((skill) => data.attributes.length <= MOST_COLUMNS || skill === chosenSkill());
  const classOf = (skill) => (skill === chosenSkill() ? "chance" : "chance on-wide");
  const table = Object.assign(document.createElement("table"), { className: skills.length > 5 ? "list crowded" : "list" });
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
    add(head, "div", detailsOf(person), "quiet details");
    addAdvice(add(row, "td"), person, data.attributes.length > MOST_COLUMNS ? 4 : MOST_NAMED);
    for (const skill of skills) addChip(add(row, "td", "", classOf(skill)), skill, person);
  }
  return table;
}

const bandKey = () => byId("persons").querySelector(".key").cloneNode(true);

function sheetUnder(heading) {
  const sheet = Object.assign(document.createElement("div"), { className: "sheet" });
  add(sheet, "h2", heading);
  add(sheet, "p", [words.source, words.caveat].filter(Boolean).join(" · "), "small");
  return sheet;
}

function printedList(persons) {
  const sheet = sheetUnder(title);
  add(sheet, "p", words.cut, "caution");
  sheet.append(bandKey(), listTable(persons));
  return sheet;
}

function personPage(person) {
  const sheet = sheetUnder(`${data.ids[person]} ${nameOf(person)}`);
  add(sheet, "p", detailsOf(person), "small");
  add(sheet, "h3", words.workOn);
  addAdvice(sheet, person);
  add(sheet, "h3", words.chance);
  sheet.append(bandKey());
  const list = add(sheet, "ul", "", data.attributes.length > 24 ? "skills many" : "skills");
  for (const skill of data.attributes) {
    const line = add(list, "li");
    addChip(line, skill, person);
    add(line, "b", skill.name);
    add(line, "span", line.firstChild.title, "quiet");
  }
  return sheet;
}

function listRows(persons) {
  const skillHeadings = data.attributes.flatMap(({ name }) => [name, `${name} (%)`]);
  const row = (person) => [
    data.ids[person],
    ...data.about.map((column) => cellOf(column, person)),
    ...["1", "2"].map((band) => listOf(skillsIn(band, person), Infinity)),
    ...data.attributes.flatMap(({ bands, percents }) => [words.bands[bands[person]], bands[person] === "0" ? "" : percents[person]]),
    cellOf(data.notes, person),
  ];
  const headings = [data.heading, ...data.about.map((column) => column.heading), words.workOn, words.check, ...skillHeadings, words.note];
  return [[[title, words.source, words.caveat, words.cut].filter(Boolean).join(" · ")], headings, ...persons.map(row)];
}
