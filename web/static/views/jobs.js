// Every job at a glance: when it fires next, and how its last runs went.

import { post } from "../lib/api.js";
import { h, icon } from "../lib/dom.js";
import { capital, jobName, when, zone } from "../lib/format.js";
import { toast } from "../lib/toasts.js";
import { action, badge, choice, empty, heading, pagedList } from "../lib/widgets.js";
import { zoneOffer } from "../lib/zone-offer.js";

const STATES = { current: "Current", paused: "Paused", failing: "Failing", ended: "Ended" };

export const newJob = () => h("a.button.primary", { href: "#/jobs/new" }, icon("plus"), "New job");

export async function jobs({ signal }) {
  const query = { state: "current" };
  const list = await pagedList({
    path: "/cards",
    query,
    row,
    keyOf: (card) => card.job.id,
    nothing,
    changes: ["jobs"],
    signal,
  });
  const search = h("input", {
    type: "search",
    placeholder: "Search by name",
    "aria-label": "Search by name",
  });
  search.oninput = () => list.filter({ search: search.value.trim() });
  return h(
    ".page",
    heading("Jobs", `Times are in ${zone}.`, newJob()),
    zoneOffer(),
    h(
      ".filters",
      choice("State", STATES, query.state, (state) => list.filter({ state })),
      search,
    ),
    list.element,
  );
}

function nothing({ state, search }) {
  if (search) return empty("jobs", "No job has that name");
  if (state !== "current") return empty("jobs", `No ${state} jobs`);
  return empty("jobs", "No jobs yet", "Ask for one in the chat, or make one here.", newJob());
}

function row(card) {
  const { job } = card;
  return h(
    "li.job",
    h(
      ".what",
      h("a.name", { href: `#/jobs/${job.id}` }, jobName(job.name)),
      h("p.muted", scheduleOf(card)),
    ),
    h(".next", nextOf(card)),
    outcomes(card),
    h(".actions", controls(card, true)),
    troubles(job),
  );
}

export function scheduleOf(card) {
  const isElsewhere = card.job.schedule && card.zone !== zone;
  return capital(card.schedule) + (isElsewhere ? ` (${card.zone})` : "");
}

export function nextOf({ job, has_ended }) {
  if (job.paused_until) return h("span", badge("paused"), ` until ${when(job.paused_until)}`);
  if (!job.enabled) return badge("paused");
  if (job.next_run_at) return when(job.next_run_at);
  if (has_ended) return badge("ended");
  return job.schedule?.kind === "event" ? h("span.muted", "On its next event") : badge("invalid");
}

export function outcomes(card) {
  const label = `Last runs: ${card.outcomes.map(({ status }) => status).join(", ") || "none"}`;
  const mark = ({ run_id, status }) =>
    h(`a.${status}`, { href: `#/runs/${run_id}`, title: `Run ${run_id}: ${status}`, tabindex: -1 });
  return h(".outcomes", { role: "img", "aria-label": label }, card.outcomes.map(mark));
}

export function troubles({ paused_reason, last_error, warnings }) {
  const isSaid = paused_reason?.includes(last_error);
  return [
    ...warnings.map((warning) => h("p.caution", warning)),
    paused_reason && h("p.caution", paused_reason),
    last_error && !isSaid && h("p.problem", last_error),
  ];
}

export function controls({ job, has_ended }, compact) {
  const control = (symbol, text, work) =>
    compact
      ? action(icon(symbol), work, { kind: ".icon.quiet", label: `${text}: ${jobName(job.name)}` })
      : action([icon(symbol), text], work);
  async function runNow() {
    const run = await post(`/jobs/${job.id}/run`);
    toast({ text: `Running ${jobName(job.name)}.`, href: `#/runs/${run.id}` });
  }
  const verb = job.enabled ? "pause" : "resume";
  return [
    control("play", "Run now", runNow),
    !has_ended && control(verb, capital(verb), () => post(`/jobs/${job.id}/${verb}`)),
  ];
}
