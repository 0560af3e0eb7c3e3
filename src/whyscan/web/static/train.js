// Train: check the data, train on it, and read the report.

import { byId, filled, guarded, notes, say } from "./common.js";
import { start, whenDone } from "./jobs.js";
import { listModels } from "./models.js";

const [data, form, frame] = [byId("data"), byId("train-form"), document.querySelector("#report iframe")];
let checked;

function forget() {
  byId("checked").replaceChildren();
  form.hidden = true;
}

data.oninput = forget;
data.onsubmit = guarded(() => {
  if (location.hash === "#teach") return byId("teach-form").requestSubmit();
  forget();
  return start("check", { data: filled(data) });
});

whenDone.check = ({ request, result, messages }) => {
  // The fields may have changed while it ran.
  const now = filled(data);
  if (Object.entries(request.data).some(([name, value]) => String(value ?? "") !== (now[name] ?? ""))) return;
  checked = request.data;
  byId("checked").innerHTML = result.html;
  byId("checked").append(...notes(messages));
  byId("skip-choice").hidden = !result.unreadable.length;
  byId("test-choice").hidden = !result.splits.test;
  form.elements.score_test.checked = Boolean(result.splits.test && !result.splits.val); // or there would be no report
  form.hidden = false;
};

form.onsubmit = guarded(() => {
  const { skip_unreadable, score_test } = form.elements;
  return start("train", { data: checked, skip_unreadable: skip_unreadable.checked, score_test: score_test.checked });
});

whenDone.train = async ({ id, result, messages }, fresh) => {
  const teaching = location.hash === "#teach" && fresh;
  for (const place of [byId("trained"), ...(teaching ? [byId("retrained")] : [])]) {
    place.innerHTML = result.html;
    place.append(...notes(messages));
  }
  byId("report").hidden = !result.report;
  if (result.report) {
    frame.src = `/api/train/${id}/report`;
    byId("report-link").href = `/api/models/${encodeURIComponent(result.model)}/report`;
  }
  // A verdict that is being read keeps its model.
  await listModels(location.hash === "#read" || !fresh ? undefined : result.model);
  if (!fresh) return;
  say(`The model ${result.model} is ready.${result.report ? " Its report is under Train." : ""}`);
  byId(teaching ? "retrained" : "trained").scrollIntoView();
};

// The report is as tall as its text, so that the page has one scroll bar.
function fit() {
  const height = frame.contentDocument?.body?.scrollHeight;
  if (height) frame.style.height = `${height + 40}px`;
}
frame.onload = fit;
new ResizeObserver(() => requestAnimationFrame(fit)).observe(frame);
