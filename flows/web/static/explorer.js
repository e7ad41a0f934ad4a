// Dialogs, previews, edit forms and update progress.
import { applyEdit, callApi, corpusUrl, createElement, formatCount, queryAll, sleep } from "./common.js";

const POLL_MILLISECONDS = 500;
const notice = document.getElementById("notice");

function createButton(label, onclick) {
  return Object.assign(createElement("button", label, "button"), { type: "button", onclick });
}

function showNotice(text, undoNumber) {
  notice.replaceChildren(createElement("span", text));
  if (undoNumber) {
    const undo = () => undoEdit(undoNumber).catch((error) => showNotice(error.message));
    notice.append(createButton("Undo", undo));
  }
  notice.append(createButton("Close", () => notice.replaceChildren()));
}

// Loads `url`, or this page again, and shows the notice there.
function navigateWithNotice(text, undoNumber, url) {
  sessionStorage.setItem("notice", JSON.stringify([text, undoNumber]));
  if (url) location.assign(url);
  else location.reload();
}

function describeResult(verb, result) {
  const followed = result.followed ? `, of which ${result.followed} followed as similar` : "";
  return [`${verb}. ${formatCount(result.changed, "document")} changed topic${followed}.`, ...result.notes].join(" ");
}

async function undoEdit(number) {
  showNotice("Undoing…");
  const result = await applyEdit({ kind: "undo", edit: number });
  // The page of a topic that the edit had created no longer exists.
  const topicId = location.pathname.match(/\/topics\/(\d+)$/)?.[1];
  const isGone = topicId && await callApi("GET", `/topics/${topicId}`).then(() => false, () => true);
  navigateWithNotice(describeResult(`Edit ${number} was undone`, result), null, isGone && corpusUrl);
}

function buildTopicEdit({ dataset, elements }) {
  const topic = Number(dataset.topic);
  if (dataset.action === "split") return { kind: "split", topic, into: Number(elements.into.value) };
  return { kind: "merge", topics: [topic, Number(elements.other.value)], name: elements.name.value.trim() || null };
}

async function showPreview(form) {
  const [preview, error] = [form.querySelector(".preview"), form.querySelector(".error")];
  const edit = buildTopicEdit(form);
  const key = JSON.stringify(edit);
  if (form.dataset.previewKey === key) return;
  form.dataset.previewKey = key;
  form.querySelector(".primary").disabled = true;
  error.textContent = "";
  preview.textContent = form.checkValidity() ? "Computing the preview…" : "";
  if (!form.checkValidity()) return;
  const result = await callApi("POST", "/edits/preview", edit).catch((failure) => failure);
  if (form.dataset.previewKey !== key) return; // A later preview has replaced this one.
  if (result instanceof Error) {
    preview.textContent = "";
    error.textContent = result.message;
    delete form.dataset.previewKey;
    return;
  }
  preview.replaceChildren(createElement("p", "The result will be:", "muted"), ...result.topics.map((topic) => {
    const card = createElement("div", "");
    const summary = `${formatCount(topic.size, "document")}: ${topic.terms.slice(0, 12).join(", ")}`;
    card.append(createElement("b", topic.name), createElement("span", summary, "muted"));
    return card;
  }));
  form.querySelector(".primary").disabled = false;
}

async function applyTopicEdit(form) {
  const result = await applyEdit(buildTopicEdit(form));
  const verb = form.dataset.action === "split" ? "Split" : "Merged";
  navigateWithNotice(describeResult(verb, result), result.edit);
}

async function followUpdate() {
  const progress = document.getElementById("progress");
  progress.hidden = false;
  for (;;) {
    const { state, message } = await callApi("GET", "/update");
    if (state !== "running") return navigateWithNotice(`The update ${state}: ${message}`);
    progress.querySelector("span").textContent = message;
    await sleep(POLL_MILLISECONDS);
  }
}

const actions = {
  merge: applyTopicEdit,
  split: applyTopicEdit,
  undo: (form) => undoEdit(Number(form.dataset.edit)),
  async rename(form, data) {
    await callApi("PATCH", `/topics/${form.dataset.topic}`, { name: data.get("name") });
    navigateWithNotice("Renamed.");
  },
  async move(form, data) {
    const ids = data.getAll("id");
    if (!ids.length) throw new Error("Select the documents to move first.");
    const isNew = data.get("topic") === "new";
    const target = isNew ? data.get("name") : Number(data.get("topic"));
    showNotice("Moving…");
    const targets = Object.fromEntries(ids.map((id) => [id, target]));
    const result = await applyEdit({ kind: "move", targets, create_topics: isNew });
    navigateWithNotice(describeResult(`Moved to ${result.topics[0].name}`, result), result.edit);
  },
  async update(form, data) {
    await callApi("POST", "/update", { refit: data.has("refit") });
    await followUpdate();
  },
};

async function submitForm(event) {
  event.preventDefault();
  const form = event.target;
  const data = new FormData(form, event.submitter);
  const buttons = queryAll("button:not([type])", form);
  for (const button of buttons) button.disabled = true;
  try {
    await actions[form.dataset.action](form, data);
  } catch (error) {
    const output = form.querySelector(".error");
    if (output) output.textContent = error.message;
    else showNotice(error.message);
    for (const button of buttons) button.disabled = false;
  }
}

function setUpForm(form) {
  form.addEventListener("submit", submitForm);
  form.addEventListener("change", ({ target }) => {
    if (form.querySelector(".preview")) showPreview(form);
    if (target.name === "topic") form.elements.name.disabled = target.value !== "new";
    if ("selectAll" in target.dataset) {
      for (const checkbox of queryAll("[name=id]", form)) checkbox.checked = target.checked;
    }
  });
}

function setUpDialog(button) {
  const dialog = document.getElementById(button.dataset.dialog);
  dialog.querySelector("[data-close]").addEventListener("click", () => dialog.close());
  button.addEventListener("click", () => {
    dialog.showModal();
    if (dialog.querySelector(".preview")) showPreview(dialog.querySelector("form"));
  });
}

async function loadFragment(container) {
  const response = await fetch(container.dataset.fragment).catch(() => null);
  // The server's templates have escaped this HTML.
  if (response?.ok) container.innerHTML = await response.text();
  else container.firstElementChild.textContent = "This could not be loaded. Reload the page to try again.";
  container.ariaBusy = "false";
}

// The content security policy forbids `style` attributes, but allows this.
for (const element of queryAll("[data-style]")) element.style.cssText = element.dataset.style;
queryAll("form[data-action]").forEach(setUpForm);
queryAll("[data-dialog]").forEach(setUpDialog);
queryAll("[data-fragment]").forEach(loadFragment);
if (document.querySelector("#progress[data-state=running]")) {
  followUpdate().catch((error) => showNotice(error.message));
}
if (sessionStorage.getItem("notice")) {
  showNotice(...JSON.parse(sessionStorage.getItem("notice")));
  sessionStorage.removeItem("notice");
}
