// Read: one image, its verdict and why. The file stays in the browser, and is sent again with each change.

import { api, byId, element, filled, guarded, say } from "./common.js";
import { models } from "./models.js";

const [form, shown, drop] = [byId("read-form"), byId("reading"), byId("drop")];
const flips = new Map();
let latest = 0;
let opacity = 100;

const asks = () => models.find(({ name }) => name === form.elements.model.value)?.task === "answerer";

function prompt(text) {
  shown.replaceChildren(element("p", { className: "quiet" }, text));
}

export function showExplanation(place, html) {
  place.innerHTML = html;
  const slider = place.querySelector("[name=opacity]");
  if (!slider) return;
  slider.value = opacity;
  slider.oninput = () => (place.querySelector(".heat").style.opacity = (opacity = slider.value) / 100);
  slider.oninput();
}

async function read() {
  const turn = ++latest;
  const { file, question, ...rest } = filled(form);
  shown.ariaBusy = "false";
  if (!file?.name) return prompt("Choose an image to see its verdict.");
  if (file.size > form.elements.file.dataset.most) {
    prompt("Choose another image.");
    throw new Error(form.elements.file.dataset.tooLarge);
  }
  if (asks() && !question) return prompt("Now type a question about the image.");
  const body = new FormData();
  for (const [name, value] of Object.entries({ file, ...rest, ...(asks() ? { question } : {}), html: true })) body.append(name, value);
  for (const [name, present] of flips) body.append("set", `${name}=${present ? "yes" : "no"}`);
  shown.ariaBusy = "true";
  try {
    const reply = await api("POST", "explain", body);
    if (turn !== latest) return;
    const focused = document.activeElement;
    const hadFocus = shown.contains(focused);
    showExplanation(shown, reply.html);
    const boxes = [...shown.querySelectorAll("[name=finding]")];
    if (hadFocus) (boxes.find((box) => box.value === focused.value) ?? boxes[0])?.focus();
    if (flips.size) say(reply.text);
  } catch (error) {
    if (turn !== latest) return;
    prompt("There is no verdict. Mend what the message says, or choose another image.");
    throw error;
  } finally {
    if (turn === latest) shown.ariaBusy = "false";
  }
}

const readAfresh = guarded(() => {
  flips.clear();
  byId("asking").hidden = !asks();
  byId("no-asking").hidden = asks();
  prompt("Reading the image. The first one takes a few seconds.");
  return read();
});

form.onsubmit = readAfresh;
form.onchange = (event) => event.target.name !== "question" && readAfresh();

shown.onchange = (event) => {
  if (event.target.name !== "finding") return;
  flips.set(event.target.value, event.target.checked);
  guarded(read)();
};
shown.onclick = (event) => {
  if (event.target.name !== "unflip") return;
  flips.clear();
  guarded(read)();
};

// A file that is dropped beside its place must not replace the page.
document.ondragover = (event) => {
  event.preventDefault();
  drop.classList.add("over");
};
document.ondragleave = () => drop.classList.remove("over");
document.ondrop = (event) => {
  event.preventDefault();
  drop.classList.remove("over");
  const { files } = event.dataTransfer;
  if (!files.length) return;
  if (files.length > 1) return say("", "Drop one image. For many, or for a DICOM series, run their folder under Triage.");
  if (byId("read-tab").hidden) return say("", "Drop images under Read. To train or triage, browse for their folder.");
  form.elements.file.files = files;
  readAfresh();
};
