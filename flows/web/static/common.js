// Helpers of all pages. Users' text is only ever set as textContent.
export const corpusUrl = document.body.dataset.corpusUrl;
// The run that this page shows. The server refuses an edit whose topics have changed since.
const pageRun = Number(document.body.dataset.run) || null;

export const queryAll = (selector, root = document) => [...root.querySelectorAll(selector)];
export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
export const formatCount = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export function createElement(tag, textContent, className = "") {
  return Object.assign(document.createElement(tag), { textContent, className });
}

// Throws an Error whose `retry` tells whether the same request may succeed later.
export async function callApi(method, path, body) {
  let response;
  try {
    const headers = { "Content-Type": "application/json" };
    response = await fetch(`/api${corpusUrl}${path}`, { method, headers, body: JSON.stringify(body) });
  } catch {
    throw new Error("The server does not answer. Check that dccc is still running.");
  }
  const result = await response.json().catch(() => ({ detail: "The server failed. Its log has the cause." }));
  if (!response.ok) throw Object.assign(new Error(result.detail), { retry: result.retry });
  return result;
}

export const applyEdit = (edit) => callApi("POST", "/edits", { ...edit, expected_run: pageRun });
