// The person table. Only the rows in view are laid out, and users' text is only ever textContent.
"use strict";
const part = (name) => document.getElementById(`person-${name}`);
const data = JSON.parse(part("data").textContent);
const cellOf = (column, person) => column.texts[column.places[person]];
const names = data.about.filter((column) => column.isName);
const details = data.about.filter((column) => !column.isName);
const keys = data.ids.map((id) => id.toLowerCase());
const texts = keys.map((key, at) => [key, ...data.about.map((c) => cellOf(c, at))].join(" ").toLowerCase());
const count = (number) => number.toLocaleString("en");
let matches = [];
let start = 0;

function add(parent, tag, text = "", className = "") {
  const element = Object.assign(document.createElement(tag), { textContent: text, className });
  return parent.appendChild(element);
}

function addPerson(table, person) {
  const row = table.insertRow();
  const note = cellOf(data.notes, person);
  const head = Object.assign(add(row, "th", data.ids[person]), { scope: "row" });
  const who = names.map((column) => cellOf(column, person)).filter(Boolean);
  if (who.length) add(head, "div", who.join(" · "), "quiet");
  add(row, "td", data.answers[person], "number optional");
  for (const { percents, bands } of data.attributes) {
    const [band, percent] = [Number(bands[person]), percents[person]];
    const text = percent > 99 ? ">99%" : percent < 1 ? "<1%" : `${percent}%`;
    const chip = add(add(row, "td", "", "chance"), "span", band ? text : "–", `band-${band}`);
    chip.title = data.bands[band - 1] ?? "no diagnosis";
  }
  const plan = cellOf(data.remediation, person);
  const cell = add(row, "td", plan || (data.answers[person] ? "–" : ""), "prose line");
  if (note) add(cell, "div", note, "quiet");
  const more = details.filter((column) => cellOf(column, person));
  if (more.length) add(cell, "div", more.map((c) => `${c.heading}: ${cellOf(c, person)}`).join(" · "), "quiet");
}

function show(step) {
  const size = Number(part("rows").value);
  start = step ? start + step * size : 0;
  const page = matches.slice(start, start + size);
  part("table").replaceChildren();
  for (const person of page) addPerson(part("table"), person);
  part("count").textContent = page.length
    ? `${count(start + 1)} to ${count(start + page.length)} of ${count(matches.length)}`
    : "Nobody matches.";
  part("previous").disabled = start === 0;
  part("next").disabled = start + size >= matches.length;
}

function select() {
  const wanted = part("search").value.trim().toLowerCase();
  const bands = data.attributes[part("filter").value]?.bands;
  const needsWork = (person) => bands[person] === "1" || bands[person] === "2";
  matches = [...keys.keys()].filter((at) => texts[at].includes(wanted) && (!bands || needsWork(at)));
  if (wanted) matches.sort((one, other) => (keys[other] === wanted) - (keys[one] === wanted));
  show(0);
}

for (const name of ["search", "filter", "rows"]) part(name).addEventListener("input", select);
part("previous").addEventListener("click", () => show(-1));
part("next").addEventListener("click", () => show(1));
select();
