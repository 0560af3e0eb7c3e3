// Requests and elements. Users' text only ever becomes a text node: HTML comes from the server's templates alone.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function button(text, action, properties = {}) {
  return element("button", { type: "button", onclick: guarded(action), ...properties }, text);
}

export async function api(method, path, body) {
  const json = body && !(body instanceof FormData);
  const options = { method, body: json ? JSON.stringify(body) : body, headers: json ? { "Content-Type": "application/json" } : {} };
  const response = await fetch(`/api/${path}`, options).catch(() => {
    throw new Error("whyscan does not answer. Start `whyscan serve` again, and reload this page. If you were sending a file, choose it again.");
  });
  const reply = await response.json().catch(() => ({ detail: "whyscan has failed. Please report what its terminal shows." }));
  if (!response.ok) throw new Error(reply.detail);
  return reply;
}

export function say(news = "", problem = "") {
  byId("news").textContent = news;
  byId("problem").textContent = problem;
}

/** An event handler whose failure is shown. */
export function guarded(action) {
  return async (event) => {
    if (event?.type === "submit") event.preventDefault();
    say();
    try {
      await action(event);
    } catch (error) {
      say("", error.message);
    }
  };
}

/** A form's fields that are filled in. */
export function filled(form) {
  return Object.fromEntries([...new FormData(form)].filter(([, value]) => value !== ""));
}

export function fill(form, values) {
  for (const [name, value] of Object.entries(values)) if (form.elements[name]) form.elements[name].value = value ?? "";
}

export const notes = (messages) => messages.map((message) => element("p", { className: "note" }, message));

/** Runs what it is given one after another, so that quick keys are neither lost nor saved out of order. */
export function inTurn() {
  let last = Promise.resolve();
  return (action) => {
    const own = last.then(action);
    last = own.catch(() => {});
    return own;
  };
}
