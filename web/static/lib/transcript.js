// Shows a transcript: messages, tool calls with their results, and notices with their buttons.

import { post } from "./api.js";
import { h, icon, keyed, prose } from "./dom.js";
import { when } from "./format.js";
import { readAgain } from "./live.js";
import { action } from "./widgets.js";

/** Returns the function that shows entries, which the API gives newest first. */
export function transcript(parent) {
  const show = keyed(parent, (entry) => entry.id, render);
  return (entries) => {
    const results = new Map(
      entries.map((entry) => [`${entry.run_id} ${entry.tool_call_id}`, entry]),
    );
    const withResult = (entry) => (call) => ({
      ...call,
      result: results.get(`${entry.run_id} ${call.id}`),
    });
    const spoken = entries.filter((entry) => entry.role !== "tool").reverse();
    show(
      spoken.map((entry) => ({ ...entry, tool_calls: entry.tool_calls.map(withResult(entry)) })),
    );
  };
}

function render(entry) {
  const title = when(entry.created_at);
  if (entry.role === "notice") return notice(entry);
  if (entry.role === "note") {
    return h("li.message.note", h("small", icon("jobs"), `From a job · ${title}`), prose(entry));
  }
  return h(
    `li.message.${entry.role === "command" ? "user" : entry.role}`,
    { title },
    entry.text && prose(entry),
    entry.tool_calls.map(toolCall),
  );
}

function notice({ id, text, buttons, outcome }) {
  const [first, ...rest] = text.split("\n");
  const press = (data) => post("/presses", { data, entry_id: id }).finally(readAgain);
  const kindOf = (data) => (data.startsWith("allow:") ? ".primary" : "");
  const footer = h(
    ".actions",
    buttons.map(({ label, data }) => action(label, () => press(data), { kind: kindOf(data) })),
  );
  return h(
    "li.message.notice",
    h(".plain", rest.length ? [h("strong", first), "\n", rest.join("\n")] : first),
    outcome && h(".plain.muted", outcome),
    buttons.length > 0 && footer,
  );
}

function toolCall({ name, arguments: given, result }) {
  return h(
    `details.tool${result?.is_error ? ".failed" : ""}`,
    h("summary", icon("tool"), h("strong", name), h("code", given.slice(0, 200))),
    h("pre", indented(given)),
    h("pre", result?.text ?? "No result yet."),
  );
}

function indented(json) {
  try {
    return JSON.stringify(JSON.parse(json), null, 2);
  } catch {
    return json;
  }
}

/** Clears a session's dot, but not while the tab is out of sight. */
export async function markRead(sessionId) {
  if (!document.hidden) await post(`/sessions/${encodeURIComponent(sessionId)}/read`);
}
