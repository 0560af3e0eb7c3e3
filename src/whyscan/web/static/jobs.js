// The progress bar, which all tabs share.

import { api, byId, guarded, say } from "./common.js";

const NAMES = { check: "Checking", train: "Training", triage: "Running the folder", teach: "Preparing to teach" };
const PAUSE = 250;

/** For each kind of job, what shows its result. */
export const whenDone = {};

export async function start(kind, request) {
  const job = await api("POST", kind, request).catch(async (error) => {
    // One that was started elsewhere needs its bar too, so that it can be cancelled.
    const running = byId("job").hidden && (await api("GET", "jobs")).find(({ state }) => state === "running");
    if (running) guarded(() => follow(running, false))();
    throw error;
  });
  await follow(job);
}

export async function follow({ id, kind }, fresh = true) {
  byId("job-cancel").onclick = guarded(() => api("DELETE", `jobs/${id}`));
  const stage = {};
  let job;
  try {
    while ((job = await api("GET", `jobs/${id}`)).state === "running") {
      show(job, stage);
      await new Promise((resolve) => setTimeout(resolve, PAUSE));
    }
  } finally {
    if (stage.doing) byId("job").hidden = true;
  }
  if (job.state === "done") await whenDone[kind](job, fresh);
  else if (job.state === "cancelled") say(`${NAMES[kind]} was cancelled. Start it again when you like: encoded images need not be encoded again.`);
  else throw new Error(`${NAMES[kind]} failed. ${job.error ?? "Please report what whyscan's terminal shows."}`);
}

function show({ kind, doing, done, total }, stage) {
  if (stage.doing !== doing || done < stage.done) Object.assign(stage, { doing, done, since: Date.now() });
  const spent = (Date.now() - stage.since) / 1000;
  const left = (spent * (total - done)) / (done - stage.done);
  const wait = spent > 3 && done > stage.done && total ? `, about ${left < 90 ? `${Math.ceil(left)} seconds` : `${Math.round(left / 60)} minutes`} left` : "";
  const count = total ? `, ${done.toLocaleString("en")} of ${total.toLocaleString("en")}` : "";
  byId("job-doing").textContent = `${NAMES[kind]}: ${doing.toLowerCase()}${count}${wait}. You can use Read meanwhile.`;
  if (total) byId("job-progress").value = done / total;
  else byId("job-progress").removeAttribute("value");
  byId("job").hidden = false;
}
