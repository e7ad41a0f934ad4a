// The review queue. Answers are saved in the background, several to an edit.
import { applyEdit, formatCount, queryAll, sleep } from "./common.js";

const SAVE_DELAY_MILLISECONDS = 800;
const queue = queryAll(".review-item");
const itemCount = queue.length;
const unsavedAnswers = new Map(); // topic ids by item
const getById = (id) => document.getElementById(id);
let savedCount = 0;
let isSaving = false;

function showCurrentItem() {
  for (const item of queryAll(".review-item")) item.hidden = item !== queue[0];
  getById("review-end").hidden = queue.length > 0;
  getById("review-position").textContent = `${Math.min(itemCount - queue.length + 1, itemCount)} of ${itemCount}`;
  (queue[0] ?? getById("review-end")).focus({ preventScroll: true });
}

async function saveAnswers() {
  isSaving = true;
  const status = getById("review-status");
  status.textContent = "Saving…";
  while (unsavedAnswers.size) {
    await sleep(SAVE_DELAY_MILLISECONDS);
    const batch = [...unsavedAnswers];
    const targets = Object.fromEntries(batch.map(([item, topicId]) => [item.dataset.id, topicId]));
    try {
      await applyEdit({ kind: "move", targets });
      savedCount += batch.length;
    } catch (error) {
      if (error.retry) {
        status.textContent = "Waiting for a run to finish. Keep this page open.";
        continue;
      }
      getById("review-error").textContent =
        `${formatCount(batch.length, "answer")} could not be saved. ${error.message} Reload the page to review them again.`;
    }
    for (const [item] of batch) unsavedAnswers.delete(item);
  }
  status.textContent = `${formatCount(savedCount, "answer")} saved`;
  isSaving = false;
}

// An empty `topicId` skips the item.
function answerItem(topicId) {
  const item = queue.shift();
  if (topicId) unsavedAnswers.set(item, Number(topicId));
  if (topicId && !isSaving) saveAnswers();
  showCurrentItem();
}

// Accepts a topic's whole name, or a part that only one name contains.
function answerWithName(event) {
  event.preventDefault();
  const input = event.target.elements.name;
  const text = input.value.trim().toLowerCase();
  const matches = queryAll("#topic-names option").filter((option) => option.value.toLowerCase().includes(text));
  const match = matches.length === 1 ? matches[0] : matches.find((option) => option.value.toLowerCase() === text);
  if (match) return answerItem(match.dataset.topic);
  input.setCustomValidity(`${formatCount(matches.length, "topic")} match. Choose one from the list.`);
  return input.reportValidity();
}

function handleShortcut(event) {
  if (!queue.length || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (event.target.matches("input")) {
    if (event.key === "Escape") queue[0].focus();
    return;
  }
  const control = queryAll("[aria-keyshortcuts]", queue[0])
    .find((element) => element.ariaKeyShortcuts === event.key.toUpperCase());
  if (!control) return;
  event.preventDefault();
  if (control.matches("input")) control.focus();
  else control.click();
}

for (const item of queue) {
  item.addEventListener("submit", answerWithName);
  item.addEventListener("input", ({ target }) => target.setCustomValidity(""));
  for (const button of queryAll("button", item)) {
    button.addEventListener("click", () => answerItem(button.dataset.topic));
  }
}
addEventListener("keydown", handleShortcut);
addEventListener("beforeunload", (event) => unsavedAnswers.size && event.preventDefault());
if (itemCount) showCurrentItem();
