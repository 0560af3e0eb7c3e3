// The lists of models, and what stands in their place while there is none.

import { api, element } from "./common.js";

export let models = [];

/** `chosen` is selected wherever it fits. */
export async function listModels(chosen) {
  models = await api("GET", "models");
  for (const select of document.querySelectorAll("[data-models]")) {
    const task = select.dataset.models;
    const own = models.filter((model) => task === "any" || model.task === task);
    const before = select.value;
    select.replaceChildren(...own.map(({ name, task }) => element("option", { value: name }, `${name} (${task})`)));
    select.value = [chosen, before, own[0]?.name].find((name) => own.some((model) => model.name === name)) ?? "";
    document.querySelector(`[data-with=${task}]`).hidden = !own.length;
    document.querySelector(`[data-without=${task}]`).hidden = own.length > 0;
    if (select.value !== before) select.dispatchEvent(new Event("change", { bubbles: true }));
  }
}
