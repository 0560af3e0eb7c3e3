// Triage: a folder's predictions, one at a time, with the labels that a person gives them.

import { api, button, byId, element, filled, guarded, inTurn, notes, say } from "./common.js";
import { start, whenDone } from "./jobs.js";
import { showExplanation } from "./read.js";

const ROWS = 20;
const DOUBTS = { unfamiliar: "It is unlike the training images.", unsure: "Another class cannot be ruled out.", ok: "" };
const [viewer, order, queued] = [byId("viewer"), byId("triage-order"), inTurn()];
let base, summary, folder, items, first, place;
let waiting = 0;

const current = () => items[place - first];
const percent = (share) => (share > 0.999 ? ">99.9%" : `${(100 * share).toFixed(1)}%`);
const short = (path) => (path.startsWith(folder) && path.slice(folder.length + 1)) || path;
const status = (item) => element("span", { className: `status ${item.status}` }, item.status);
const verdict = (item) => (item.error ? "" : item.status === "unfamiliar" ? `guess: ${item.label}` : `${item.label}, ${percent(item.probability)}`);

const step = (action) => () => {
  viewer.ariaBusy = ++waiting > 0;
  return queued(action).finally(() => (viewer.ariaBusy = --waiting > 0));
};

/** A label is for the picture that the person sees, so it is not taken while another is on its way, or out of view. */
const labelling = (name) => () => {
  const { top, bottom } = byId("triage-picture").getBoundingClientRect();
  if (bottom < 100 || top > innerHeight - 100) return viewer.scrollIntoView();
  if (waiting) return say("That label was not saved, since the picture was still changing. Give it again.");
  return step(() => label(name))();
};

byId("triage-form").onsubmit = guarded((event) => start("triage", filled(event.target)));

whenDone.triage = (job, fresh) => step(() => begin(job, fresh))();

async function begin({ id, result, messages }, fresh) {
  [base, summary, folder, first] = [`triage/${id}`, result, result.folder, null];
  byId("triage-export").href = `/api/${base}/export.csv`;
  byId("triage-messages").replaceChildren(...notes(messages));
  byId("triage-labels").replaceChildren(
    ...result.classes.map((name, index) => button(index < 9 ? `${index + 1}: ${name}` : name, labelling(name), { value: name })),
  );
  await go(0);
  byId("triaged").hidden = false;
  if (fresh) viewer.focus();
}

async function go(wanted) {
  const next = Math.max(0, Math.min(wanted, summary.images - 1));
  if (next - (next % ROWS) !== first) {
    items = await api("GET", `${base}/images?order=${order.value}&start=${next - (next % ROWS)}&most=${ROWS}`);
    first = next - (next % ROWS);
  }
  place = next;
  byId("triage-explanation").replaceChildren();
  await show();
}

async function label(name) {
  const item = current();
  summary = await api("PUT", `${base}/images/${item.number}/label`, { label: name });
  item.your_label = name;
  await go(place + (name !== null));
}

async function show() {
  const item = current();
  // The picture comes first, so that no label is given to the one before.
  const picture = element("img", { id: "triage-picture", alt: item.error ? "No picture" : "The image under review" });
  if (!item.error) {
    picture.src = `/api/${base}/images/${item.number}/picture`;
    await picture.decode().catch(() => (picture.alt = "The file has changed or gone. Run the folder again."));
  }
  byId("triage-picture").replaceWith(picture);
  const counts = Object.entries(summary.statuses).map(([name, images]) => `${images.toLocaleString("en")} ${name}`);
  byId("triage-summary").textContent = `By ${summary.model}: ${counts.join(", ")}`;
  byId("triage-saved").textContent = summary.labelled
    ? `You have labelled ${summary.labelled.toLocaleString("en")}. Your labels are saved in ${summary.table}, which you can choose under Train.`
    : "Each label that you give is saved at once.";
  byId("triage-item").replaceChildren(
    element("p", { className: "quiet" }, `${place + 1} of ${summary.images}: ${short(item.path)}${item.slice ? `, slice ${item.slice} of ${item.slices}` : ""}`),
    element("p", { className: "lead" }, element("strong", {}, verdict(item)), " ", status(item)),
    element("p", {}, item.error ? `It cannot be read: ${item.error}.` : `${DOUBTS[item.status]} ${item.findings && `Findings: ${item.findings}.`}`),
  );
  for (const choice of byId("triage-labels").children) choice.ariaPressed = choice.value === item.your_label;
  byId("triage-earlier").hidden = first === 0;
  byId("triage-later").hidden = first + ROWS >= summary.images;
  byId("triage-rows").replaceChildren(...items.map(row));
}

function row(item, index) {
  const open = step(() => go(first + index).then(() => viewer.focus()));
  const cells = [button(short(item.path), open, { className: "plain" }), item.status, verdict(item), item.your_label ?? ""];
  return element("tr", { ariaCurrent: item === current() ? "true" : null }, ...cells.map((cell) => element("td", {}, cell)));
}

async function why() {
  const { html } = await api("GET", `${base}/images/${current().number}/explanation`);
  showExplanation(byId("triage-explanation"), html);
}

const actions = {
  previous: () => go(place - 1),
  next: () => go(place + 1),
  earlier: () => go(first - ROWS).then(() => viewer.focus()),
  later: () => go(first + ROWS).then(() => viewer.focus()),
  why,
};
for (const [name, action] of Object.entries(actions)) byId(`triage-${name}`).onclick = guarded(step(action));
byId("triage-clear").onclick = guarded(labelling(null));
order.onchange = guarded(step(() => ((first = null), go(0))));

document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("input, select, dialog *");
  if (!viewer.offsetParent || typing || event.ctrlKey || event.metaKey || event.altKey) return;
  const name = event.key === "0" ? null : summary.classes[event.key - 1];
  const move = { ArrowLeft: actions.previous, ArrowRight: actions.next }[event.key];
  const action = move ? step(move) : name !== undefined && labelling(name);
  if (!action) return;
  event.preventDefault();
  if (!event.repeat || (move && !waiting)) guarded(action)();
});
