"""The Bot API's methods over HTTP, with a record of every call and faults on demand."""

import asyncio
import inspect
import re
import time
from email.utils import formatdate
from urllib.parse import parse_qsl

from aiohttp import web

from tests.support.bot_api import rules
from tests.support.bot_api.faults import DROP, HANG, LOSE_ANSWER, PlannedFault, Status
from tests.support.bot_api.records import Call, Sent
from tests.support.bot_api.rules import ApiError, bad_request
from tests.support.bot_api.updates import Updates
from tests.support.server import LoopbackServer
from wakeful.core.clock import Clock

NOT_MODIFIED = (
    "message is not modified: specified new message content and reply markup "
    "are exactly the same as a current content and reply markup of the message"
)


class BotApi(LoopbackServer):
    token = "424242:made-up-token-for-the-fake-telegram"
    username = "wakeful_test_bot"

    def __init__(self, clock, flood_limits):
        super().__init__()
        self.me = {"id": 424242, "is_bot": True, "first_name": "Wakeful", "username": self.username}
        self.calls = []
        self.sent = []
        self.chats = {}
        self.commands = {}  # by scope: "default", "all_group_chats", a chat's id ...
        self.callback_answers = {}  # by query id; None until it is answered
        self.updates = Updates(self.notify)
        self.fault_hook = None  # takes a Call; returns a fault or None
        self._clock = clock or Clock()
        self._flood = rules.FloodLimits(self._clock) if flood_limits else None
        self._files = {}
        self._planned = []
        self._cleared = asyncio.Event()
        self._methods = {
            "getMe": lambda call: self.me,
            "getUpdates": lambda call: self.updates.poll(call.params),
            "setWebhook": lambda call: self.updates.set_webhook(call.params),
            "deleteWebhook": lambda call: self.updates.set_webhook(call.params | {"url": ""}),
            "getWebhookInfo": lambda call: self.updates.webhook_info(),
            "sendMessage": self._send_message,
            "sendDocument": lambda call: self._send_file(call, "document"),
            "sendPhoto": lambda call: self._send_file(call, "photo"),
            "sendChatAction": self._send_chat_action,
            "sendMessageDraft": self._send_draft,
            "editMessageText": lambda call: self._edit(call, rules.message_text(call.params)),
            "editMessageReplyMarkup": self._edit,
            "deleteMessage": self._delete_message,
            "answerCallbackQuery": self._answer_callback,
            "getFile": self._get_file,
            "getChatAdministrators": lambda call: self._writable_chat(call.params).admins(),
            "getChatMember": lambda call: self._writable_chat(call.params).member(
                call.params["user_id"]
            ),
            "setMyCommands": self._set_commands,
        }

    def fail(self, method, fault, *, times=1, after=0, chat_id=None):
        """Spoil `times` calls (None: until cleared), once `after` of them have gone through.

        `method` may be "*", or "download". `fault` is a status code, a Status, HANG, DROP or
        LOSE_ANSWER.
        """
        assert method in {"*", "download", *self._methods}, f"No method is called {method}."
        fault = Status(fault) if isinstance(fault, int) else fault
        self._planned.append(PlannedFault(method, fault, times, after, chat_id))

    def clear_faults(self):
        """Behave again. Calls that hang have their connections cut."""
        self._planned, self.fault_hook = [], None
        self._cleared.set()
        self._cleared = asyncio.Event()

    def routes(self, app):
        app.router.add_route("*", "/bot{token}/{method}", self._handle)
        app.router.add_get("/file/bot{token}/{file_path:.+}", self._handle)

    async def stop(self):
        await super().stop()
        await self.updates.stop_posting()

    def describe(self):
        lines = [f"Unconfirmed updates: {len(self.updates.pending)}. The last messages:"]
        lines += [f"  to {sent.chat_id}: {sent.text[:300]!r}" for sent in self.sent[-15:]]
        lines += ["The last calls:"]
        for call in self.calls[-15:]:
            outcome = call.error or call.fault or call.status or "waiting"
            lines.append(f"  {call.method} {call.params!s:.120} -> {outcome}")
        return "\n".join(lines)

    async def _handle(self, request):
        method, arrival = request.match_info.get("method", "download"), time.time()
        call = Call(method, await _read_parameters(request), arrival)
        self.calls.append(call)
        call.fault = self._draw_fault(call)
        self.notify()
        if call.fault == HANG:
            await self._cleared.wait()
        if isinstance(call.fault, Status):
            response = call.fault.response()
        elif call.fault in {HANG, DROP}:
            response = web.Response()
        else:
            response = await self._answer(request, call)
        response.headers["Date"] = formatdate(self._now(), usegmt=True)
        if call.fault in {HANG, DROP, LOSE_ANSWER} and request.transport:
            request.transport.abort()
        if request.transport and not request.transport.is_closing():
            call.status = response.status
        elif call.sent:
            call.sent.ack_lost = True
        self.notify(call.sent and call.sent.chat_id)
        return response

    def _draw_fault(self, call):
        struck = next((plan.fault for plan in self._planned if plan.strikes(call)), None)
        return struck or (self.fault_hook(call) if self.fault_hook else None)

    async def _answer(self, request, call):
        token = request.match_info["token"]
        try:
            if token != self.token and re.fullmatch(r"\d+:.+", token):
                raise ApiError(401, "Unauthorized")
            if token == self.token and (path := request.match_info.get("file_path")):
                return self._download(path)
            if token != self.token or call.method not in self._methods:
                raise ApiError(404, "Not Found")
            result = self._methods[call.method](call)
            if inspect.isawaitable(result):
                result = await result
            return web.json_response({"ok": True, "result": result})
        except ApiError as error:
            call.error = error.body["description"]
            return web.json_response(error.body, status=error.code)

    def _now(self):
        """Telegram's clock is right, also when a test has set Wakeful's wrong."""
        return int((getattr(self._clock, "true_time", None) or self._clock.now()).timestamp())

    def _writable_chat(self, params):
        if "chat_id" not in params:
            raise bad_request("chat_id is empty")
        if not (chat := self.chats.get(params["chat_id"])):
            raise bad_request("chat not found")
        if chat.moved_to:
            moved = "group chat was upgraded to a supergroup chat"
            raise bad_request(moved, migrate_to_chat_id=chat.moved_to)
        if chat.refusal:
            raise ApiError(*chat.refusal)
        if thread_id := params.get("message_thread_id"):
            if thread_id not in chat.topics:
                raise bad_request("message thread not found")
            if chat.topics[thread_id] == "closed":
                raise bad_request("TOPIC_CLOSED")
        return chat

    def _send_message(self, call):
        text, entities = rules.message_text(call.params)
        return self._send(call, text, entities, {"text": text, "entities": entities})

    def _send_file(self, call, kind):
        upload = call.params.get(kind)
        if upload is None:
            raise bad_request(f"there is no {kind} in the request")
        name, content = upload if isinstance(upload, tuple) else (None, self._files.get(upload))
        if content is None:
            raise bad_request("wrong file identifier/HTTP URL specified")
        if not content:
            raise bad_request("file must be non-empty")
        if len(content) > rules.MAX_UPLOAD_BYTES:
            raise ApiError(413, "Request Entity Too Large")
        text, entities = rules.caption(call.params)
        file = self._store_file(content)
        media = [file | rules.photo_size(content)] if kind == "photo" else file
        wire = {kind: media, "caption": text, "caption_entities": entities}
        return self._send(call, text, entities, wire, kind=kind, file_name=name, content=content)

    def _send(self, call, text, entities, wire, **file):
        keyboard = rules.inline_keyboard(call.params)
        chat = self._writable_chat(call.params)
        reply = call.params.get("reply_parameters", {})
        reply_to = reply.get("message_id")
        if reply and reply_to not in chat.messages:
            if not reply.get("allow_sending_without_reply"):
                raise bad_request("message to be replied not found")
            reply_to = None
        if self._flood:
            self._flood.admit(chat.id)
        thread_id = call.params.get("message_thread_id")
        markup = keyboard and {"inline_keyboard": keyboard}
        message = chat.post(self.me, self._now(), thread_id, reply_to, reply_markup=markup, **wire)
        place = (chat.id, thread_id, message["message_id"])
        call.sent = Sent(*place, text, entities, keyboard, call.time, reply_to, **file)
        chat.sent.append(call.sent)
        self.sent.append(call.sent)
        return message

    def _send_chat_action(self, call):
        if not rules.CHAT_ACTIONS.fullmatch(call.params.get("action", "")):
            raise bad_request("wrong parameter action in request")
        self._writable_chat(call.params)
        return True

    def _send_draft(self, call):
        if self._writable_chat(call.params).wire["type"] != "private":
            raise bad_request("TEXTDRAFT_PEER_INVALID")
        if not call.params.get("draft_id"):
            raise bad_request("RANDOM_ID_INVALID")
        if call.params.get("text"):
            rules.message_text(call.params)
        return True

    def _find_message(self, params, verb):
        chat, message_id = self._writable_chat(params), params.get("message_id")
        if message_id not in chat.messages:
            raise bad_request(f"message to {verb} not found")
        own = next((sent for sent in reversed(chat.sent) if sent.message_id == message_id), None)
        return chat, message_id, own

    def _edit(self, call, new_text=None):
        keyboard = rules.inline_keyboard(call.params)
        chat, message_id, sent = self._find_message(call.params, "edit")
        if not sent:
            raise bad_request("message can't be edited")
        if new_text and sent.kind != "text":
            raise bad_request("there is no text in the message to edit")
        text, entities = new_text or (sent.text, sent.entities)
        if (text.strip(), entities, keyboard) == (sent.text.strip(), sent.entities, sent.keyboard):
            raise bad_request(NOT_MODIFIED)
        if self._flood:
            self._flood.admit(chat.id)
        message = chat.messages[message_id] | {"edit_date": self._now()}
        message["reply_markup"] = keyboard and {"inline_keyboard": keyboard}
        if new_text:
            sent.earlier_texts.append(sent.text)
            message |= {"text": text, "entities": entities}
        sent.text, sent.entities, sent.keyboard = text, entities, keyboard
        chat.messages[message_id] = {name: value for name, value in message.items() if value}
        return chat.messages[message_id]

    def _delete_message(self, call):
        chat, message_id, sent = self._find_message(call.params, "delete")
        too_old = self._now() - chat.messages[message_id]["date"] > 48 * 3600
        if too_old or (not sent and chat.wire["type"] != "private"):
            raise bad_request("message can't be deleted")
        del chat.messages[message_id]
        if sent:
            sent.deleted = True
        return True

    def _answer_callback(self, call):
        query_id = call.params.get("callback_query_id")
        if self.callback_answers.get(query_id, "unknown") is not None:
            raise bad_request(
                "query is too old and response timeout expired or query ID is invalid"
            )
        if rules.utf16_length(call.params.get("text", "")) > 200:
            raise bad_request("MESSAGE_TOO_LONG")
        self.callback_answers[query_id] = {"text": ""} | call.params
        return True

    def _set_commands(self, call):
        scope = call.params.get("scope", {"type": "default"})
        if "chat_id" in scope and scope["chat_id"] not in self.chats:
            raise bad_request("chat not found")
        self.commands[scope.get("chat_id", scope["type"])] = rules.bot_commands(call.params)
        return True

    def _store_file(self, content):
        file_id = f"file-{len(self._files) + 1}"
        self._files[file_id] = content
        return self._describe_file(file_id)

    def _describe_file(self, file_id):
        size = len(self._files[file_id])
        return {"file_id": file_id, "file_unique_id": f"unique-{file_id}", "file_size": size}

    def _get_file(self, call):
        file_id = call.params.get("file_id")
        if file_id not in self._files:
            raise bad_request("invalid file_id")
        if len(self._files[file_id]) > rules.MAX_DOWNLOAD_BYTES:
            raise bad_request("file is too big")
        return self._describe_file(file_id) | {"file_path": f"files/{file_id}"}

    def _download(self, path):
        content = self._files.get(path.removeprefix("files/"))
        if content is None or len(content) > rules.MAX_DOWNLOAD_BYTES:
            raise ApiError(404, "Not Found")
        return web.Response(body=content)


async def _read_parameters(request):
    """The query and the body together. An upload is a (name, content) pair."""
    raw = dict(request.query)
    if request.content_type == "application/json":
        raw |= await request.json()
    elif request.content_type == "multipart/form-data":
        async for part in await request.multipart():
            content = bytes(await part.read())
            raw[part.name] = (part.filename, content) if part.filename else content.decode()
    else:
        raw |= parse_qsl(await request.text(), keep_blank_values=True)
    return rules.decode_parameters(raw)
