// Makes or edits a job, and shows its next times while it is being written.

import { get, post, request } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { capital, when, zone } from "../lib/format.js";
import { heading } from "../lib/widgets.js";
import { zoneOffer } from "../lib/zone-offer.js";
import { bodyField, field, input, optionFields, scheduleField } from "./job-fields.js";

const TYPING_PAUSE_MS = 200;
const TIMING = "schedule timezone starts until max_runs holidays region paused_until".split(" ");

export async function jobForm({ id }) {
  const card = id && (await get(`/cards/${id}`));
  const pause = card && { enabled: card.job.enabled, paused_until: card.job.paused_until };
  const job = { name: card?.job.name, ...card?.definition, ...pause };
  const name = input(job.name, { required: true, maxlength: 100, autofocus: true });
  const [schedule, body, options] = [
    scheduleField(job.schedule, card?.zone),
    bodyField(job),
    optionFields(job, zone, card?.zone),
  ];
  const read = () => ({
    name: name.value,
    schedule: schedule.read(),
    ...body.read(),
    ...options.read(),
  });
  const opened = card?.definition ? read() : {};
  const [forecast, problem] = [
    h(".stack", { "aria-live": "polite" }),
    h("p.problem", { role: "alert" }),
  ];

  /** Only these are sent, so that a rename cannot move an interval or a one-shot. */
  function changes() {
    const differs = ([key, value]) => JSON.stringify(value) !== JSON.stringify(opened[key] ?? null);
    return Object.fromEntries(Object.entries(read()).filter(differs));
  }

  let previews = 0;
  async function preview() {
    const thisPreview = ++previews;
    const changed = changes();
    const resumed = changed.enabled && { paused_until: null };
    const content = await describeTiming({ ...job, ...resumed, ...changed }, id);
    if (thisPreview === previews) fill(forecast, content);
  }

  let timer;
  function oninput() {
    clearTimeout(timer);
    timer = setTimeout(
      () => preview().catch((error) => fill(forecast, h("p.caution", error.message))),
      TYPING_PAUSE_MS,
    );
  }

  async function onsubmit(event) {
    event.preventDefault();
    try {
      const saved = await (id
        ? request("PATCH", `/api/jobs/${id}`, changes())
        : post("/jobs", changes()));
      if (saved.warnings.length) alert(["Saved, but:", ...saved.warnings].join("\n\n"));
      location.hash = `#/jobs/${saved.id}`;
    } catch (error) {
      problem.textContent = error.message;
    }
  }

  await preview();
  const takesOver =
    card?.is_someone_elses &&
    h(
      "p.caution",
      "This is someone else's job. If you change what it does, it runs with your rights.",
    );
  const buttons = h(
    ".actions",
    h("button.primary", id ? "Save" : "Create job"),
    h("a.button.quiet", { href: id ? `#/jobs/${id}` : "#/jobs" }, "Cancel"),
  );
  return h(
    ".page",
    heading(id ? "Edit job" : "New job"),
    zoneOffer(),
    takesOver,
    h(
      "form.job-form",
      { onsubmit, oninput },
      h(".card.stack", field("Name", name), body.element, schedule.element, options.element),
      h("section.card.stack.forecast", h("h2", "Next times"), forecast),
      h(".stack", problem, buttons),
    ),
  );
}

async function describeTiming(job, id) {
  const timing = Object.fromEntries(TIMING.map((key) => [key, job[key]]));
  if (Object.values(job.schedule).includes("")) return h("p.muted", "Say when, to see its next times.");
  try {
    const ahead = await post("/forecast", { job_id: id, ...timing });
    return [
      h("p", capital(ahead.schedule), " ", h("span.muted", `(${ahead.zone})`)),
      h(
        "ol",
        ahead.times.map((time) => h("li", when(time, ahead.zone))),
      ),
      ahead.caution && h("p.caution", ahead.caution),
    ];
  } catch (error) {
    return h("p.caution", capital(error.message.replace(/^schedule[\w.]*: /, "")));
  }
}
