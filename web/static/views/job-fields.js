// The fields of the job form. Each gives its element and a `read` for its part of a job.

import { fill, h } from "../lib/dom.js";
import { wallTime } from "../lib/format.js";
import { choice } from "../lib/widgets.js";

const UNITS = { days: 86_400_000, hours: 3_600_000, minutes: 60_000, seconds: 1000 };
const PRESETS = {
  Daily: "0 9 * * *",
  Weekdays: "0 9 * * MON-FRI",
  Weekly: "0 9 * * MON",
  Monthly: "0 9 1 * *",
};
const RULES = {
  "Every other Friday": "FREQ=WEEKLY;INTERVAL=2;BYDAY=FR;BYHOUR=9",
  "Every 3 days": "FREQ=DAILY;INTERVAL=3;BYHOUR=9",
  "Last weekday": "FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1;BYHOUR=9",
};

export const field = (label, control, hint) =>
  h("label.field", h("span", label), control, hint && h("small", hint));
export const input = (value, attributes) => h("input", { value, ...attributes });

function select(options, chosen) {
  return h(
    "select",
    Object.entries(options).map(([value, text]) =>
      h("option", { value, selected: value === chosen }, text),
    ),
  );
}

/** Tabs, each with its own fields. */
function oneOf(label, parts, chosen) {
  const body = h(".stack", parts[chosen].fields);
  const labels = Object.fromEntries(Object.entries(parts).map(([key, part]) => [key, part.label]));
  const tabs = choice(label, labels, chosen, (key) => fill(body, parts[(chosen = key)].fields));
  return {
    element: h("fieldset.stack", h("legend", label), tabs, body),
    read: () => parts[chosen].read(chosen),
  };
}

export function scheduleField(given = { kind: "cron", expr: PRESETS.Daily }, zone) {
  const parts = {
    cron: cron(given),
    rrule: rule(given),
    interval: interval(given),
    after_done: afterDone(given),
    one_shot: once(given, zone),
    event: onEvent(given),
  };
  return oneOf("When", parts, given.kind);
}

/** A box for an expression, and the links that fill it with an example. */
function expression(value, examples) {
  const box = input(value, { required: true, spellcheck: "false", class: "mono" });
  function use(example) {
    box.value = example;
    box.dispatchEvent(new Event("input", { bubbles: true }));
  }
  const links = Object.entries(examples).map(([name, example]) =>
    h("button.link", { type: "button", onclick: () => use(example) }, name),
  );
  return [box, h(".actions.presets", links)];
}

function cron(given) {
  const [expr, presets] = expression(given.expr, PRESETS);
  return {
    label: "Calendar",
    fields: [field("Cron expression", expr, "Minute, hour, day, month, weekday"), presets],
    read: (kind) => ({ kind, expr: expr.value }),
  };
}

function rule(given) {
  const [text, presets] = expression(given.rule, RULES);
  return {
    label: "Rule",
    fields: [field("Recurrence", text, "As in a calendar file. It counts from Starts."), presets],
    read: (kind) => ({ kind, rule: text.value }),
  };
}

function afterDone(given) {
  const every = input(given.every, { required: true, placeholder: "3d" });
  return {
    label: "After Done",
    fields: field("Comes again after", every, "Counted from when you last pressed Done."),
    read: (kind) => ({ kind, every: every.value }),
  };
}

function interval({ every_ms = UNITS.hours }) {
  const fitting = Object.keys(UNITS).find((name) => every_ms % UNITS[name] === 0) ?? "seconds";
  const amount = input(every_ms / UNITS[fitting], {
    type: "number",
    min: 0,
    step: "any",
    required: true,
  });
  const unit = select(Object.fromEntries(Object.keys(UNITS).map((name) => [name, name])), fitting);
  return {
    label: "Interval",
    fields: h(".pair", field("Every", amount), field("Unit", unit)),
    read: (kind) => ({ kind, every_ms: Math.round(amount.value * UNITS[unit.value]) }),
  };
}

function once(given, zone) {
  const at = input(given.at && wallTime(given.at, zone).slice(0, 16), {
    type: "datetime-local",
    required: true,
  });
  return { label: "Once", fields: field("At", at), read: (kind) => ({ kind, at: at.value }) };
}

function onEvent(given) {
  const type = input(given.event_type, {
    required: true,
    placeholder: "github.pull_request.opened",
  });
  const filters = input(JSON.stringify(given.filters), {
    placeholder: '{"repository": "org/repo"}',
    class: "mono",
  });
  const seconds = (ms = 0) => input(ms / 1000, { type: "number", min: 0, step: "any" });
  const [debounce, cooldown] = [seconds(given.debounce_ms), seconds(given.cooldown_ms)];
  function readFilters() {
    try {
      return JSON.parse(filters.value || "{}");
    } catch {
      throw new Error('Filters are JSON, such as {"repository": "org/repo"}.');
    }
  }
  return {
    label: "Event",
    fields: [
      field("Event type", type),
      field("Filters", filters),
      h(".pair", field("Debounce, in seconds", debounce), field("Cooldown, in seconds", cooldown)),
    ],
    read: (kind) => ({
      kind,
      event_type: type.value,
      filters: readFilters(),
      debounce_ms: Math.round(debounce.value * 1000),
      cooldown_ms: Math.round(cooldown.value * 1000),
    }),
  };
}

export function bodyField(job) {
  const text = h("textarea", { rows: 4, required: true }, job.say ?? job.prompt ?? job.command);
  const part = (label, name, hint) => ({
    label,
    get fields() {
      return field(name, text, hint); // The tabs share one box, so that switching loses no text.
    },
    read: (key) => ({ [key]: text.value }),
  });
  const parts = {
    say: part("Remind", "Text", "Sent as it is, with no model call."),
    prompt: part(
      "Ask the agent",
      "Prompt",
      "The agent works on it with its tools, and sends its answer.",
    ),
    command: part("Run a command", "Command", "Its output is sent, with no model call."),
  };
  return oneOf("What", parts, job.prompt ? "prompt" : job.command ? "command" : "say");
}

export function optionFields(job, zone, jobZone = zone) {
  const time = (moment, placeholder) =>
    input(moment && wallTime(moment, jobZone).replace("T", " ").replace(/:00$/, ""), { placeholder });
  const yesOrNo = (value, yes, no) => select({ true: yes, false: no }, String(value));
  const whole = (value, min) => input(value, { type: "number", min });
  const options = {
    timezone: ["Time zone", input(job.timezone, { placeholder: zone })],
    deliver: [
      "Deliver to",
      input([job.deliver ?? []].flat().join(", "), {
        placeholder: "origin, all, none, or user ids",
      }),
    ],
    notify: [
      "Notify",
      select(
        {
          "": "By default",
          always: "Always",
          if_news: "If there is news",
          on_failure: "On failure",
        },
        job.notify,
      ),
    ],
    session_mode: [
      "History",
      select(
        { "": "Fresh for each run", persistent: "Kept between runs", main: "The chat's" },
        job.session_mode,
      ),
    ],
    missed: ["A missed time", select({ "": "Runs late, once", skip: "Is skipped" }, job.missed)],
    mode: [
      "While it is still running",
      select({ "": "Skip the next time", concurrent: "Run again" }, job.mode),
    ],
    starts: ["Starts", time(job.starts, "A date or a time")],
    until: ["Until", time(job.until, "A date")],
    holidays: [
      "On a public holiday",
      select(
        {
          "": "Runs as usual",
          skip: "Is skipped",
          before: "Runs the working day before",
          after: "Runs the working day after",
        },
        job.holidays,
      ),
    ],
    region: ["Whose holidays", input(job.region, { placeholder: "Yours, or such as DE-BY" })],
    enabled: ["State", yesOrNo(job.enabled ?? true, "Active", "Paused")],
    paused_until: ["Paused until", time(job.paused_until, "A date or a time")],
    max_runs: ["Most runs", whole(job.max_runs, 1)],
    nag: ["Repeat until done, every", input(job.nag, { placeholder: "10m" })],
    model: ["Model", input(job.model, { placeholder: "provider/model" })],
    max_retries: ["Retries", whole(job.max_retries, 0)],
    timeout_secs: ["Timeout, in seconds", whole(job.timeout_secs, 1)],
    ready_by: ["The work begins", yesOrNo(!!job.ready_by, "Early, to be ready", "At its time")],
    delete_after_run: ["A one-shot that ran", yesOrNo(!!job.delete_after_run, "Goes", "Stays")],
    tools: [
      "Tools",
      input(job.tools && (job.tools.join(", ") || "none"), { placeholder: "Read, WebFetch" }),
    ],
    workspace: ["Workspace", input(job.workspace, { placeholder: "A folder" })],
    session_id: ["Continues the session", input(job.session_id, { placeholder: "web:main" })],
  };
  const check = {
    url: ["Only if this page has changed", input(job.check?.url, { placeholder: "https://" })],
    selector: ["The part of that page", input(job.check?.selector, { placeholder: ".price" })],
    command: ["Only if this command succeeds", h("textarea", { rows: 1 }, job.check?.command)],
  };
  function valueOf(key, { value, type }) {
    if (!value.trim()) return null;
    if (key === "deliver") return value.split(/,\s+|,(?=\d|file:|webhook:)/).map((item) => item.trim());
    if (key === "tools") return value.trim() === "none" ? [] : value.match(/[^\s,]+/g);
    if (type === "select-one" && ["true", "false"].includes(value)) return value === "true";
    return type === "number" ? Number(value) : value.trim();
  }
  const valuesOf = (fields) =>
    Object.fromEntries(
      Object.entries(fields).map(([key, [, control]]) => [key, valueOf(key, control)]),
    );
  return {
    element: h(
      "details",
      h("summary", "More options"),
      h(
        ".pair",
        Object.values({ ...options, ...check }).map(([label, control]) => field(label, control)),
      ),
    ),
    read: () => ({
      ...valuesOf(options),
      check: Object.values(valuesOf(check)).some(Boolean) ? valuesOf(check) : null,
    }),
  };
}
