"""Turns a request into its outcome: the rules, then the script, then the cache and the answer."""

import collections
import dataclasses
import json
import threading
import uuid

from tests.loopback.cache import PrefixCache
from tests.loopback.exchange import Fault, Reply
from tests.loopback.prompt import Reader
from tests.loopback.rejection import Rejected, injected
from tests.loopback.rules import admit, api


class Provider:
    def __init__(self, reply, count_text, window, max_bytes, clock):
        self.reply, self.window, self.max_bytes = reply, window, max_bytes
        self.closing = threading.Event()
        self._scripted = collections.deque()
        self._reader = Reader(count_text)
        self._cache = PrefixCache(clock)
        self._lock = threading.Lock()

    def script(self, *outcomes):
        self._scripted.extend(outcomes)

    def respond(self, request):
        """A JSON document, or a list of events for a stream."""
        answers = api(request.format, "answers")
        try:
            document = self._answer(request, answers)
        except Rejected as error:
            is_responses = request.format == "openai-responses"
            if request.fault is None:
                request.rejected = error
                in_stream = is_responses and error.code == "context_length_exceeded"
            else:
                in_stream = request.fault.in_stream
            if request.stream and in_stream and hasattr(answers, "failure_events"):
                return answers.failure_events(request, error)
            if request.stream and in_stream:
                return [error.body(request.format)]
            request.status = error.status
            return error.body(request.format)
        return list(answers.events(document, request.body)) if request.stream else document

    def _answer(self, request, answers):
        prompt = admit(self._reader, request, self.window, self.max_bytes)
        request.dropped = prompt.dropped
        if request.kind == "count":
            return answers.count(prompt)
        if request.kind == "compact":
            return answers.compacted(request, self._generate(request))
        threshold = answers.compaction_threshold(request.body) if hasattr(answers, "compacted") else None
        if threshold is None or prompt.tokens <= threshold:
            return answers.answer(request, self._generate(request))
        request.kind = "compact"
        compaction = answers.compacted(request, self._generate(request))
        body = answers.resumed_body(request.body, compaction)
        if body is None:
            return compaction
        request.kind = "generate"
        request.prompt = admit(self._reader, dataclasses.replace(request, body=body), self.window, self.max_bytes)
        return answers.joined(compaction, answers.answer(request, self._generate(request)))

    def _next_outcome(self, request):
        with self._lock:
            if self._scripted:
                return self._scripted.popleft()
        return self.reply(request) if self.reply else "ok"

    def _generate(self, request):
        """Fills in the request's reply and usage, and returns a serial for the ids in its answer."""
        outcome = self._next_outcome(request)
        while isinstance(outcome, Fault):
            request.fault = outcome
            if outcome.kind != "delay" or self.closing.wait(outcome.seconds):
                fault = Fault("server-error") if outcome.kind == "delay" else outcome
                raise injected(fault, request.format, request.prompt)
            outcome = self._next_outcome(request)
        reply = request.reply = Reply(outcome) if isinstance(outcome, str) else outcome
        calls = "".join(call.name + json.dumps(call.arguments) for call in reply.calls)
        output_tokens = self._reader.count_text((reply.thinking or "") + reply.text + calls)
        with self._lock:
            request.usage = dataclasses.replace(self._cache.use(request, request.prompt), output_tokens=output_tokens)
        # Not a counter: ids must stay unique when a history moves to a second server.
        return uuid.uuid4().hex[:16]
