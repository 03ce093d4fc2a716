// What the model has cost each day, against the daily budget.

import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { capital, dateName, dollars, number } from "../lib/format.js";
import { choice, empty, facts, heading } from "../lib/widgets.js";

// From the bottom up. The budget covers the first two, so their height reads against its line.
const PURPOSES = ["jobs", "heartbeat", "chat", "members"];
const MEASURES = {
  cost_usd: { limit: "daily_usd", words: dollars },
  tokens: { limit: "daily_tokens", words: (tokens) => number(Math.round(tokens)) },
};

const sum = (amounts) => amounts.reduce((total, amount) => total + amount, 0);

export async function spend() {
  const spending = await get("/spend");
  const lead = "Your jobs and the heartbeat stop at the daily budget. Each member has their own.";
  const has = (measure) => spending.days.some((day) => sum(Object.values(day[measure])) > 0);
  if (!has("tokens")) {
    return h(
      ".page",
      heading("Spend", lead),
      empty(
        "spend",
        "Nothing spent in 30 days",
        "Model calls show here by day. Plain reminders cost nothing.",
      ),
    );
  }
  const body = h(".stack");
  const show = (measure) => fill(body, describe(spending, measure));
  const first = has("cost_usd") ? "cost_usd" : "tokens";
  return h(
    ".page",
    heading("Spend", lead, choice("Measure", { cost_usd: "Cost", tokens: "Tokens" }, first, show)),
    show(first),
  );
}

function describe(spending, measure) {
  const { words } = MEASURES[measure];
  const limit = spending[MEASURES[measure].limit];
  const days = spending.days.map((day) => ({
    day: day.day,
    parts: day[measure],
    total: sum(Object.values(day[measure])),
  }));
  const today = days.at(-1);
  const budgeted = (today.parts.jobs ?? 0) + (today.parts.heartbeat ?? 0);
  const total = sum(days.map((day) => day.total));
  const top = Math.max(limit, ...days.map((day) => day.total)) * 1.1 || 1;
  const sized = (element, side, amount) => {
    element.style[side] = `${(100 * amount) / top}%`;
    return element;
  };
  function bar({ day, parts, total }) {
    const shares = Object.entries(parts).map(([purpose, amount]) => `${purpose} ${words(amount)}`);
    const title = `${dateName(day)}: ${shares.join(", ") || words(total)}`;
    return h(
      ".bar",
      { title, role: "img", "aria-label": title },
      PURPOSES.map((purpose) => sized(h(`.${purpose}-share`), "height", parts[purpose] ?? 0)),
    );
  }
  return [
    h(
      ".card.figures",
      facts({
        Today: words(today.total),
        "Budget left today": words(Math.max(0, limit - budgeted)),
        "Last 30 days": words(total),
        "Daily average": words(total / days.length),
      }),
    ),
    h(
      "figure.card",
      h(
        ".chart",
        days.map(bar),
        sized(h(".limit", h("span", `Daily budget ${words(limit)}`)), "bottom", limit),
      ),
      h(
        ".axis.muted",
        h("span", dateName(days[0].day)),
        h("span", dateName(days[15].day)),
        h("span", "Today"),
      ),
      h(
        "figcaption",
        PURPOSES.map((purpose) => h("span", h(`i.${purpose}-share`), capital(purpose))),
      ),
    ),
  ];
}
