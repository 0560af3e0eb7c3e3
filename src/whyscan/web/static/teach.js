// Teach: tick a finding on a grid of images, watch how well it is seen, and retrain.

import { api, button, byId, element, filled, guarded, inTurn, notes, say } from "./common.js";
import { start, whenDone } from "./jobs.js";

const [grid, saving] = [byId("grid"), inTurn()];
let base, data;
let [scoring, stale] = [false, false];

byId("teach-form").onsubmit = guarded(async (event) => {
  if (byId("data").reportValidity()) await start("teach", { data: filled(byId("data")), ...filled(event.target) });
});

whenDone.teach = async ({ id, request, result, messages }) => {
  [base, data] = [`teach/${id}`, request.data];
  byId("course-title").textContent = `Does the image show ${result.finding}?`;
  byId("course-messages").replaceChildren(...notes(messages));
  byId("retrain").textContent = `Retrain on ${data.path.split(/[\\/]/).filter(Boolean).at(-1)}`;
  byId("retrained").replaceChildren();
  await Promise.all([suggest(), score()]);
  byId("course").hidden = false;
};

async function suggest() {
  show(await saving(() => api("POST", `${base}/next`)), "Every image has a tick. Retrain now.");
}

function show(items, otherwise) {
  grid.replaceChildren(...(items.length ? items.map(card) : [element("p", {}, otherwise)]));
}

function card({ number, present }) {
  const [name, address] = [`Image ${number + 1}`, `${base}/images/${number}`];
  const mark = () => choices.forEach((choice, index) => (choice.ariaPressed = present === (index === 0)));
  const tick = (value) => async () => {
    await saving(async () => {
      const wanted = present === value ? null : value;
      ({ present } = await api("PUT", `${address}/tick`, { present: wanted }));
      mark();
      if (present !== wanted) say("Your own table has a tick for this image. You can change it here, but only that table can take it back.");
    });
    await score();
  };
  const choices = [button("Present", tick(true)), button("Absent", tick(false))];
  mark();
  const picture = element("img", { src: `/api/${address}/picture`, alt: name, loading: "lazy" });
  const larger = element("a", { href: picture.src, target: "_blank", title: `${name}, larger` }, picture);
  return element("div", { role: "group", ariaLabel: name }, larger, element("div", { className: "row" }, ...choices));
}

/** One request at a time, and one more if a tick came meanwhile. */
async function score() {
  if ((stale = scoring)) return;
  scoring = true;
  const { present, absent, groups, auroc, doubt, advice, patients_known, table } = await api("GET", base).finally(() => (scoring = false));
  if (stale) return score();
  const area = auroc === null ? "No AUROC yet" : `Cross-validated AUROC ${auroc.toFixed(2)}${doubt === "few ticks" ? ", which may be luck" : ""}`;
  const counted = groups[0] < present || groups[1] < absent ? ` (by patients and similar images, ${groups[0]} and ${groups[1]})` : "";
  const verdict = doubt ? `Not stated as a finding yet. ${advice}.` : "It passes the check: retrain, and the model will state it.";
  byId("standing").replaceChildren(element("strong", {}, `${present} present, ${absent} absent${counted}. ${area}.`), ` ${verdict}`);
  byId("teach-saved").textContent =
    `Leave an image out if you are unsure, and press a tick again to take it back. Ticks are saved at once, in ${table}.` +
    (patients_known ? "" : " Patients are unknown, so the AUROC flatters if several ticked images are of one patient.");
}

const focusFirst = () => grid.querySelector("button")?.focus();
byId("teach-next").onclick = guarded(() => suggest().then(focusFirst));
byId("teach-review").onclick = guarded(async () => {
  show(await saving(() => api("GET", `${base}/images`)), "You have ticked none yet. Choose More images.");
  focusFirst();
});
byId("retrain").onclick = guarded(async () => {
  await saving(() => {});
  await start("train", { data, skip_unreadable: true });
});
