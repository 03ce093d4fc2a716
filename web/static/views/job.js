// One job: what it does, when it fires, why it did or did not, and its runs.

import { get, post, request } from "../lib/api.js";
import { h, keyed } from "../lib/dom.js";
import { jobName, when } from "../lib/format.js";
import { onChange } from "../lib/live.js";
import { action, facts, heading } from "../lib/widgets.js";
import { controls, nextOf, scheduleOf, troubles } from "./jobs.js";
import { runList } from "./runs.js";

export async function job({ id, signal }) {
  const top = h("");
  const show = keyed(top, () => id, describe);
  const read = async () => show([await get(`/cards/${id}`)]);
  await read();
  onChange(["jobs"], signal, read);
  const list = await runList({ job_id: id, limit: 20 }, signal);
  return h(".page.of-one-job", top, h("h2", "Runs"), list.element);
}

function describe(card) {
  const { job, forecast } = card;
  const verb = job.say ? "Says" : job.command ? "Runs" : "Asks the agent";
  const changes = card.editable && [
    h("a.button", { href: `#/jobs/${job.id}/edit` }, "Edit"),
    action("Delete", () => remove(job), { kind: ".danger" }),
  ];
  return h(
    ".stack",
    heading(jobName(job.name), scheduleOf(card), controls(card), changes),
    h(".actions", slotControls(card)),
    troubles(job),
    forecast?.caution && h("p.caution", forecast.caution),
    h(
      ".card.stack",
      facts({
        Next: nextOf(card),
        Then: forecast?.times
          .slice(job.paused_until ? 0 : 1, 3)
          .map((time) => when(time))
          .join(", "),
        "Sends to": card.destination,
        Model: job.model,
        "Defined in": job.source,
      }),
      facts({ [verb]: h(job.command ? "pre" : ".plain", job.say ?? job.command ?? job.prompt) }),
    ),
    h("details.card", h("summary", "Why did it fire, or not?"), h(".plain", card.why)),
  );
}

function slotControls({ job, can_undo }) {
  const send = (verb) => post(`/jobs/${job.id}/${verb}`);
  const skip = () => confirm(`Skip ${when(job.next_run_at)}?`) && send("skip");
  return [
    job.schedule?.kind === "after_done" && action("Done", () => send("done")),
    job.next_run_at && job.schedule.kind !== "one_shot" && action("Skip next", skip),
    can_undo && action("Undo the last change", () => send("undo"), { kind: ".quiet" }),
  ];
}

async function remove(job) {
  if (!confirm(`Delete “${job.name}”? Its history stays.`)) return;
  await request("DELETE", `/api/jobs/${job.id}`);
  location.hash = "#/jobs";
}
