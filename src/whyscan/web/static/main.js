// The tabs, and picking up after a reload.

import "./browse.js";
import "./teach.js";
import "./train.js";
import "./triage.js";
import { api, byId, fill, guarded } from "./common.js";
import { follow } from "./jobs.js";
import { listModels, models } from "./models.js";

const TABS = ["train", "read", "triage", "teach"];

function showTab() {
  const tab = TABS.find((name) => location.hash === `#${name}`) ?? (models.length ? "read" : "train");
  history.replaceState(null, "", `#${tab}`);
  for (const part of document.querySelectorAll("[data-tabs]")) part.hidden = !part.dataset.tabs.split(" ").includes(tab);
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${tab}` ? "page" : null;
}

/** Shows the last job of each kind that was done, and then the very last one, however it ended. */
async function resume() {
  const all = await api("GET", "jobs");
  const done = all.filter((job) => job === all.findLast(({ kind, state }) => kind === job.kind && state === "done"));
  const jobs = [...new Set([...done, ...all.slice(-1)])];
  for (const { kind, request } of jobs) {
    if (kind === "triage") byId("triage-path").value = request.path;
    else fill(byId("data"), request.data);
    if (kind === "teach") fill(byId("teach-form"), request);
  }
  for (const job of jobs) await follow(job, job.state === "running");
}

addEventListener("hashchange", () => {
  byId("news").textContent = "";
  showTab();
});
guarded(async () => {
  await listModels().finally(showTab);
  await resume();
})();
