"""A visitor with no browser, which would take the cores from the server. It speaks Streamlit's own protocol."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.proto.WidgetStates_pb2 import WidgetState
from websockets.sync.client import ClientConnection, connect

_DONE = (ForwardMsg.FINISHED_SUCCESSFULLY, ForwardMsg.FINISHED_FRAGMENT_RUN_SUCCESSFULLY)


@dataclass
class Visitor:
    socket: ClientConnection
    page: str = ""
    elements: dict[tuple[int, ...], tuple[str, Any]] = field(default_factory=dict)  # (kind, proto) by place
    waiting: dict[str, float] = field(default_factory=dict)  # fragments that poll, with their intervals
    _hashes: dict[str, str] = field(default_factory=dict)

    @property
    def link(self) -> dict[str, str]:
        return self._sent("answer")[0]["query"]

    def all(self, kind: str) -> list[Any]:
        return [element for its_kind, element in self.elements.values() if its_kind == kind]

    def figures(self) -> list[dict[str, Any]]:
        return [json.loads(each) for each in self._sent("figure")]

    def open(self, page: str, query: str = "") -> None:
        """With no query, as a click in the navigation does."""
        self.page, news = page, {"news": {"turn": uuid4().hex, "opened": query, "chosen": []}}
        address_bar = self.all("bidi_component")[:1] if query else []
        self._run(
            *(WidgetState(id=each.id, json_value=json.dumps(news)) for each in address_bar), query=query
        )

    def press(self, label: str) -> None:
        button = next(each for each in self.all("button") if each.label == label)
        self._run(WidgetState(id=button.id, trigger_value=True))

    def switch_on(self, label: str) -> None:
        switch = next(each for each in self.all("checkbox") if each.label == label)
        self._run(WidgetState(id=switch.id, bool_value=True))

    def options(self, label: str) -> list[str]:
        return [getattr(option, "content", option) for option in self._control(label).options]

    def choose(self, label: str, option: str) -> None:
        state = WidgetState(id=(control := self._control(label)).id)
        if control in self.all("selectbox"):
            state.string_value = option
        else:  # A list with nothing chosen reads "mixed".
            state.string_array_value.SetInParent()
            state.string_array_value.data.extend([option] * (option != "mixed"))
        self._run(state)

    def linger(self, seconds: float) -> bool:
        """Poll as the page would. Returns whether it is whole by the end."""
        start = time.monotonic()
        while self.waiting and time.monotonic() - start < seconds:
            time.sleep(min(self.waiting.values()))
            for fragment in list(self.waiting):
                if fragment in self.waiting:
                    self._run(fragment=fragment)
        time.sleep(max(0, seconds - (time.monotonic() - start)))
        return not self.waiting

    def _sent(self, name: str) -> list[Any]:
        data = (json.loads(each.json) for each in self.all("bidi_component") if each.json)
        return [each[name] for each in data if name in each]

    def _control(self, label: str) -> Any:
        controls = (each for kind in ("selectbox", "multiselect", "button_group") for each in self.all(kind))
        return next(each for each in controls if each.label == label)

    def _run(self, *states: WidgetState, query: str = "", fragment: str = "") -> None:
        request = BackMsg()
        rerun = request.rerun_script
        rerun.query_string, rerun.page_name, rerun.fragment_id = query, self.page, fragment
        rerun.page_script_hash, rerun.is_auto_rerun = self._hashes.get(self.page, ""), bool(fragment)
        rerun.widget_states.widgets.extend(states)
        self.socket.send(request.SerializeToString())
        for content in self.socket:
            message = ForwardMsg.FromString(content)
            kind = message.WhichOneof("type")
            if kind == "navigation":  # which begins each run of the whole page
                self.elements, self.waiting = {}, {}
                self._hashes = {p.url_pathname: p.page_script_hash for p in message.navigation.app_pages}
            elif kind == "auto_rerun" and message.auto_rerun.interval < 60:
                self.waiting[message.auto_rerun.fragment_id] = message.auto_rerun.interval
            elif kind == "delta" and (name := message.delta.new_element.WhichOneof("type")):
                self.elements[tuple(message.metadata.delta_path)] = (
                    name,
                    getattr(message.delta.new_element, name),
                )
            elif kind == "script_finished" and message.script_finished in _DONE:
                return
        raise ConnectionError("The server hung up.")


@contextmanager
def visiting(url: str) -> Iterator[Visitor]:
    with connect(f"{url.replace('http', 'ws')}/_stcore/stream", max_size=None, proxy=None) as socket:
        yield Visitor(socket)
