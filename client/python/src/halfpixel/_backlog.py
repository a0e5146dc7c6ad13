"""The state of a stream of items. It does no I/O and takes no locks, so both clients share it."""

from collections import deque
from collections.abc import Iterator

from google.protobuf.message import DecodeError

from halfpixel import _errors, _wire
from halfpixel._errors import Error, InvalidArgumentError, UnavailableError, bad_answer
from halfpixel._requests import Request
from halfpixel._results import Answer
from halfpixel.v1.resizer_pb2 import ResizeStreamResponse


class Backlog:
    """The items that were taken from the caller and not yet given back, in order.

    An item's number is its position in the input, and its id on the wire.
    """

    def __init__(self, max_items: int = 1, max_bytes: int = 1) -> None:
        for name, value in (("max_in_flight", max_items), ("max_bytes", max_bytes)):
            if not value >= 1:
                raise InvalidArgumentError(f"{name}: {value} is under 1")
        self._max_items = max_items
        self._max_bytes = max_bytes
        self._requests: deque[Request] = deque()
        self._input_bytes = 0
        self._output_bytes = 0
        self.first_number = 0
        self.unanswered = 0
        self.ended = False  # No more will be added.

    def __len__(self) -> int:
        return len(self._requests)

    @property
    def next_number(self) -> int:
        return self.first_number + len(self)

    @property
    def has_room(self) -> bool:
        held = self._input_bytes + self._output_bytes
        return not self.ended and len(self) < self._max_items and held < self._max_bytes

    @property
    def first_is_answered(self) -> bool:
        return bool(self._requests) and self._requests[0].outcome is not None

    @property
    def wants_answers(self) -> bool:
        """False while the caller is so far behind that outputs should stay on the server."""
        behind = self.first_is_answered and self._output_bytes >= self._max_bytes
        return not (behind and self.unanswered)

    def add(self, request: Request) -> None:
        self._requests.append(request)
        self._input_bytes += request.size
        self.unanswered += request.outcome is None

    def find_unanswered(self, number: int) -> Request | None:
        if not self.first_number <= number < self.next_number:
            return None
        request = self._requests[number - self.first_number]
        return request if request.outcome is None else None

    def answer(self, request: Request, outcome: Answer | Error) -> None:
        request.outcome, request.messages = outcome, ()
        self._input_bytes -= request.size
        self._output_bytes += outcome.size if isinstance(outcome, Answer) else 0
        self.unanswered -= 1

    def take_first(self) -> Request:
        request = self._requests.popleft()
        if isinstance(request.outcome, Answer):
            self._output_bytes -= request.outcome.size
        self.first_number += 1
        return request


def _split(message: bytes) -> tuple[ResizeStreamResponse, memoryview]:
    """The message without its data, and a view of the data."""
    rest, data = [], memoryview(b"")
    try:
        for field in _wire.fields(memoryview(message)):
            if field.number == ResizeStreamResponse.DATA_FIELD_NUMBER and field.content is not None:
                data = field.content
            else:
                rest.append(field.whole)
        return ResizeStreamResponse.FromString(b"".join(rest)), data
    except (ValueError, DecodeError):
        raise bad_answer("cannot be parsed") from None


class Attempt:
    """One call, which sends what is unanswered and then whatever is added."""

    def __init__(self, backlog: Backlog) -> None:
        self._backlog = backlog
        self._number = backlog.first_number  # The item being sent, and the rest of it.
        self._messages: Iterator[bytes] | None = None
        self._answer: Answer | None = None
        self._refusal: UnavailableError | None = None
        self.made_progress = False
        self.over = False

    def next_message(self) -> bytes | None:
        """None if there is none for now, or, with `sent_all`, for good."""
        while self._number < self._backlog.next_number and not self.over:
            # An item can be refused before all of it is sent, and then the rest is not needed.
            if request := self._backlog.find_unanswered(self._number):
                if self._messages is None and self._refusal:
                    break
                self._messages = self._messages or iter(request.messages)
                if message := next(self._messages, None):
                    return message
            self._number, self._messages = self._number + 1, None
        return None

    @property
    def sent_all(self) -> bool:
        """Valid once `next_message` has given None."""
        return self.over or self._backlog.ended or self._refusal is not None

    def receive(self, message: bytes) -> None:
        head, data = _split(message)
        request = self._backlog.find_unanswered(int(head.id)) if head.id.isdecimal() else None
        if request is None:
            raise bad_answer("has an unknown id")
        if head.HasField("error"):
            error = _errors.from_item(head.error.code, head.error.reason, head.error.message)
            if isinstance(error, UnavailableError):
                self._refusal = error  # This call winds down, and the next has the item again.
            else:
                self._finish(request, error)
            return
        if head.HasField("result"):
            self._answer = Answer(head) if head.result.outputs else None
        if self._answer is None:
            raise bad_answer("has no result")
        self._answer.append(data)
        if head.last:
            if not self._answer.complete:
                raise bad_answer("is too short")
            self._finish(request, self._answer)

    def why_unfinished(self) -> Error:
        """For a call that ended well and yet left items unanswered."""
        return self._refusal or bad_answer("never came")

    def _finish(self, request: Request, outcome: Answer | Error) -> None:
        self._backlog.answer(request, outcome)
        self._answer = None
        self.made_progress = True
