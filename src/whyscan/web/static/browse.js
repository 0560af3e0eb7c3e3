// Choosing a folder or a table among those that the server may read.

import { api, button, byId, element, guarded } from "./common.js";

const dialog = byId("browser");
let input;

function choose(path) {
  input.value = path;
  input.dispatchEvent(new Event("input", { bubbles: true }));
  dialog.close();
}

async function list(place) {
  try {
    show(await api("GET", `files?${new URLSearchParams({ path: place ?? "" })}`));
  } catch (error) {
    byId("browser-others").textContent = error.message;
  }
}

function show({ path, parent, entries, others }) {
  byId("browser-place").textContent = path ?? "The folders that this page may read";
  byId("browser-entries").replaceChildren(
    ...entries.map((entry) => {
      const open = () => (entry.folder ? list : choose)(entry.path);
      return element("li", {}, button(entry.name + (entry.folder ? "/" : ""), open, { className: "plain" }));
    }),
  );
  byId("browser-others").textContent = !path
    ? "For another one, start whyscan serve again with --root."
    : others ? `${others.toLocaleString("en")} other files are not listed.` : entries.length ? "" : "This folder is empty. Go up.";
  Object.assign(byId("browser-choose"), { hidden: !path, onclick: () => choose(path) });
  Object.assign(byId("browser-up"), { hidden: !path, onclick: () => list(parent) });
  if (!dialog.open) dialog.showModal();
  dialog.querySelector("button:not([hidden])").focus();
}

for (const opener of document.querySelectorAll("[data-browse]")) {
  opener.onclick = guarded(async () => {
    input = byId(opener.dataset.browse);
    const listing = await api("GET", `files?${new URLSearchParams({ path: input.value })}`).catch(() => api("GET", "files"));
    show(listing);
  });
}
byId("browser-close").onclick = () => dialog.close();
