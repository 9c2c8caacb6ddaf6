"""The guards in front of Streamlit, around an app that accepts everything."""

import asyncio

import pytest
import streamlit as st
from starlette.responses import Response

from fslviz.app import access


@pytest.fixture
def status_of(monkeypatch):
    """The status of a request to a server for visitors."""
    monkeypatch.setattr(access, "on_this_machine", lambda: False)
    monkeypatch.setattr(st, "get_option", {"server.allowedHosts": ["localhost", "::1", "*.Class.test"]}.get)
    gate = access.Gate(Response())

    def status_of(method="GET", path="/", host="localhost", megabytes=None):
        headers, sent = [(b"host", host.encode())], []
        if megabytes:
            headers.append((b"content-length", str(megabytes * 10**6).encode()))

        async def send(message):
            sent.append(message)

        asyncio.run(gate({"type": "http", "method": method, "path": path, "headers": headers}, None, send))
        return sent[0]["status"]

    return status_of


def test_only_the_allowed_hosts_are_answered(status_of):
    for host in ("localhost:8501", "LOCALHOST.", "[::1]:80", "a.class.test"):
        assert status_of(host=host) == 200, host
    for host in ("", "class.test", "localhost.other.test", "me@localhost", "localhost:x", "x/.class.test"):
        assert status_of(host=host) == 403, host


def test_uploads_are_limited_by_visit_and_on_unknown_routes_too(status_of):
    def upload(visit):
        return status_of("PUT", f"{access.UPLOAD_ROUTE}{visit}/file", megabytes=30)

    assert [upload("ann"), upload("bo"), upload("ann")] == [200, 200, 413]
    assert [status_of("POST", f"/moved/{number}", megabytes=30) for number in range(2)] == [200, 413]
    assert status_of("PUT", f"{access.UPLOAD_ROUTE}cy/file") == 413  # of unknown size
