// A session's transcript and, for a web chat, the box to write in.

import { get, getPages, post } from "../lib/api.js";
import { fill, h, icon, prose } from "../lib/dom.js";
import { sessionName } from "../lib/format.js";
import { on, onChange, readAgain } from "../lib/live.js";
import { complain } from "../lib/toasts.js";
import { markRead, transcript } from "../lib/transcript.js";
import { action, empty } from "../lib/widgets.js";
import { zoneOffer } from "../lib/zone-offer.js";

const EXAMPLES = [
  "Remind me in 20 min to stretch",
  "Remind me every weekday at 9:15 to plan the day",
];
const WITH_A_MODEL = "Every morning at 7, send me the top three stories on Hacker News";
const READ_ONLY = {
  chat: "This chat is on Telegram.",
  cli: "This chat is in the terminal.",
  job: "This is a job's own history.",
};
const drafts = new Map();

export async function chat({ id = "web:main", signal }) {
  const [title, start, messages, waiting] = [
    h("h1"),
    h(".ending"),
    h("ol.transcript"),
    h("ol.transcript"),
  ];
  const preview = h(".message.assistant", { hidden: true });
  const scroller = h(".scroll", h(".column", zoneOffer(), start, messages, preview, waiting));
  const show = transcript(messages);
  const writer = id.startsWith("web:") && id !== "web:notices" && composer(id, () => toEnd());
  const { model } = await get("/status");
  const toEnd = () => scroller.scrollTo(0, scroller.scrollHeight);
  let pages = 1;
  let last;
  let streamed = null;

  function following(change) {
    const wasAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 80;
    change();
    if (wasAtEnd) toEnd();
  }

  function showPreview() {
    const isAsking = last.items.some(({ buttons }) => buttons[0]?.data.startsWith("allow:"));
    const isSaved =
      last.items.find(({ role }) => role === "assistant" || role === "user")?.text === streamed?.text;
    preview.hidden = !last.working || isAsking;
    fill(
      preview,
      streamed?.text && !isSaved
        ? prose(streamed)
        : h("span.typing", { role: "img", "aria-label": "Working" }),
    );
  }

  async function read() {
    last = await getPages(`/sessions/${id}`, { limit: 40 }, pages);
    if (signal.aborted) return;
    if (!last.working) streamed = null;
    following(() => {
      title.textContent = last.session ? sessionName(last.session) : "New chat";
      const isNew = !last.items.length && !last.working;
      const earlier = action("Show earlier messages", () => ++pages && read(), { kind: ".quiet" });
      fill(start, last.next ? earlier : isNew && writer && welcome(model, writer.suggest));
      show(last.items);
      fill(
        waiting,
        last.waiting.map((text) => h("li.message.user", prose({ text }))),
      );
      showPreview();
      if (writer) writer.stop.hidden = !last.working;
    });
    if (last.session?.unread) await markRead(id);
  }

  onChange(["sessions", "jobs"], signal, read);
  await read();
  on("preview", signal, (message) => {
    if (message.session_id !== id || message.text === null) return;
    streamed = message;
    following(showPreview);
  });
  const fresh = action(
    [icon("plus"), "New chat"],
    () => (location.hash = `#/chat/web:${Date.now().toString(36)}`),
  );
  const note = READ_ONLY[id.split(":")[0]] ?? "Wakeful leaves its notices here.";
  return h(
    ".chat",
    { onshown: toEnd },
    h("header", title, fresh),
    scroller,
    writer.form ?? h("p.read-only.muted", note),
  );
}

function welcome(model, suggest) {
  const examples = model ? [...EXAMPLES, WITH_A_MODEL] : EXAMPLES;
  const lead = model
    ? "Ask for anything, now or on a schedule."
    : "Reminders work already. For everything else, run “wakeful init” to add a model.";
  return empty(
    "chat",
    "What should I keep track of?",
    lead,
    h(
      ".examples",
      examples.map((text) => action(text, () => suggest(text))),
    ),
  );
}

function composer(sessionId, onSent) {
  const box = h("textarea", {
    rows: 1,
    placeholder: "Write a message, or /help",
    "aria-label": "Message",
    autofocus: true,
  });
  const stop = action("Stop", () => post("/chat/stop", { session_id: sessionId }));
  const form = h(
    "form.composer",
    box,
    stop,
    h("button.primary.icon", { "aria-label": "Send" }, icon("send")),
  );
  const write = (text) => drafts.set(sessionId, (box.value = text));
  write(drafts.get(sessionId) ?? "");
  box.oninput = () => drafts.set(sessionId, box.value);
  box.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    const text = box.value;
    if (!text.trim()) return;
    write("");
    try {
      await post("/chat", { session_id: sessionId, text, wait_secs: 0 });
      onSent();
      readAgain();
    } catch (error) {
      write(text + box.value);
      complain(error);
    }
  };
  function suggest(text) {
    write(text);
    box.focus();
  }
  return { form, stop, suggest };
}
