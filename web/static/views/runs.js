// The history of runs, with its filters.

import { h } from "../lib/dom.js";
import { dollars, jobName, took, when } from "../lib/format.js";
import { badge, choice, empty, heading, pagedList } from "../lib/widgets.js";

const STATUSES = {
  "": "All",
  succeeded: "Succeeded",
  failed: "Failed",
  skipped: "Skipped",
  running: "Running",
  queued: "Queued",
};

export async function runs({ query, signal }) {
  const list = await runList(query, signal);
  const job = h("input", {
    type: "search",
    placeholder: "A job's name",
    "aria-label": "A job's name",
    value: query.job,
  });
  job.oninput = () => list.filter({ job: job.value.trim() });
  return h(
    ".page",
    heading("Runs", "Every due time has a record: it ran, or it says why not."),
    h(
      ".filters",
      choice("Status", STATUSES, query.status ?? "", (status) => list.filter({ status })),
      job,
    ),
    list.element,
  );
}

export const runList = (query, signal) =>
  pagedList({ path: "/runs", query, row, nothing, changes: ["jobs"], signal });

function nothing({ job, status }) {
  if (job || status) return empty("runs", "No runs match", job && "Give the job's whole name.");
  return empty("runs", "No runs yet", "Each time a job fires, its result shows here.");
}

function row(run) {
  const words = (run.summary ?? run.reason ?? "").slice(0, 200).replaceAll(/\*\*|`|^#+ /gm, "");
  const undelivered = {
    failed: "Not delivered",
    cancelled: "Not delivered",
    pending: "Not yet delivered",
  }[run.delivery];
  return h(
    "li",
    h(
      "a.run",
      { href: `#/runs/${run.id}` },
      badge(run.status),
      h(
        ".what",
        h("span.name", jobName(run.job)),
        h("p.muted", undelivered && h("strong", `${undelivered} · `), words),
      ),
      h(
        "span.muted.used",
        [took(run), run.usage.cost_usd && dollars(run.usage.cost_usd)].filter(Boolean).join(" · "),
      ),
      h("time.muted", when(run.scheduled_for)),
    ),
  );
}
