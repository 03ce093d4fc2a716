// Edits the lifecycle and memory files. It never saves over a change that it has not shown.

import { get, post, request } from "../lib/api.js";
import { fill, h, icon } from "../lib/dom.js";
import { complain } from "../lib/toasts.js";
import { action, heading } from "../lib/widgets.js";

const FILES = {
  heartbeat: [
    "Heartbeat",
    "A checklist that is gone through at every beat. It speaks up only with news.",
  ],
  boot: ["Boot", "Runs at every start."],
  bootstrap: ["Bootstrap", "Runs once, at the first start with a model and someone to talk to."],
  soul: ["Soul", "The assistant's persona, part of every request."],
  memory: ["Shared memory", "Known in everyone's chats and jobs."],
  user: ["About you", "Who you are. It is used only in what goes to you alone."],
  "user-memory": ["Your memory", "What was remembered for you."],
  "user-heartbeat": ["Your heartbeat", "A checklist whose alerts only you get."],
};
const RUNNABLE = ["heartbeat", "boot", "bootstrap"];

// Unsaved text stays, with the revision that it began from, while other views are shown.
const drafts = new Map();
addEventListener("beforeunload", (event) => drafts.size && event.preventDefault());

export async function files({ id = "heartbeat" }) {
  const path = `/files/${id}`;
  let file = await get(path);
  const editor = h("textarea.editor", {
    "aria-label": file.path,
    placeholder: "This file is empty.",
    spellcheck: "false",
  });
  const [state, trouble] = [h("span.muted", { role: "status" }), h(".stack", { role: "alert" })];

  function noteDraft() {
    if (editor.value === file.text) drafts.delete(id);
    else drafts.set(id, { file, text: editor.value });
    state.textContent = drafts.has(id) ? "Not saved" : "";
  }

  function adopt(fresh, text = fresh.text) {
    file = fresh;
    if (editor.value !== text) editor.value = text;
    fill(trouble, file.problem && h("p.problem", file.problem));
    noteDraft();
  }

  async function save() {
    try {
      adopt(
        await request("PUT", `/api${path}`, { text: editor.value, revision: file.revision }),
        editor.value,
      );
      state.textContent ||= "Saved";
    } catch (error) {
      if (error.status !== 409) throw error;
      showConflict(error.message, await get(path));
    }
  }

  function showConflict(message, onDisk) {
    const keepMine = () => {
      file = onDisk;
      return save();
    };
    const choices = h(
      ".actions",
      action("Use this version", () => adopt(onDisk)),
      action("Replace it with mine", keepMine, { kind: ".danger" }),
    );
    fill(
      trouble,
      h("p.caution", `${message} Nothing was saved. It now reads:`),
      h("pre", onDisk.text),
      choices,
    );
  }

  async function runNow() {
    if (drafts.has(id)) await save();
    if (!drafts.has(id)) location.hash = `#/runs/${(await post(`/lifecycle/${id}/run`)).id}`;
  }

  editor.oninput = noteDraft;
  editor.onkeydown = (event) => {
    if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    save().catch(complain);
  };
  adopt(drafts.get(id)?.file ?? file, drafts.get(id)?.text);
  const tab = ([name, [label]]) =>
    h("a", { href: `#/files/${name}`, "aria-current": name === id && "page" }, label);
  return h(
    ".page",
    heading("Files", "What Wakeful does by itself, and what it knows."),
    h("nav.choice", { "aria-label": "Files" }, Object.entries(FILES).map(tab)),
    h(
      ".card.stack",
      h(
        "header.heading",
        h("", h("h2", h("code", file.path)), h("p.muted", FILES[id][1])),
        h(
          ".actions",
          state,
          RUNNABLE.includes(id) && action([icon("play"), "Run now"], runNow),
          action("Save", save, { kind: ".primary" }),
        ),
      ),
      trouble,
      editor,
    ),
  );
}
