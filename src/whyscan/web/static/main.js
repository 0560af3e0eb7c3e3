// The tabs, and picking up after a reload.

import "./browse.js";
import "./teach.js";
import "./train.js";
import "./triage.js";
import { api, byId, fill, guarded, say } from "./common.js";
import { follow } from "./jobs.js";
import { listModels, models } from "./models.js";

const TABS = ["train", "read", "triage", "teach"];

function showTab() {
  const tab = TABS.find((name) => location.hash === `#${name}`) ?? (models.length ? "read" : "train");
  history.replaceState(null, "", `#${tab}`);
  for (const part of document.querySelectorAll("[data-tabs]")) part.hidden = !part.dataset.tabs.split(" ").includes(tab);
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${tab}` ? "page" : null;
}

async function resume() {
  const jobs = (await api("GET", "jobs")).filter(({ state }) => state === "done" || state === "running");
  for (const job of jobs.filter((job, index) => !jobs.slice(index + 1).some(({ kind }) => kind === job.kind))) {
    if (job.kind === "triage") byId("triage-path").value = job.request.path;
    else fill(byId("data"), job.request.data);
    if (job.kind === "teach") fill(byId("teach-form"), job.request);
    await follow(job, job.state === "running");
  }
}

addEventListener("hashchange", () => {
  say();
  showTab();
});
guarded(async () => {
  await listModels().finally(showTab);
  await resume();
})();
