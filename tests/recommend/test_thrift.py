"""The Thrift services, with a real client and with wrong ones."""

import socket
from functools import partial

import pytest
from thriftpy2.protocol import TBinaryProtocolFactory, TMultiplexedProtocolFactory
from thriftpy2.thrift import TApplicationException
from thriftpy2.transport import TBufferedTransportFactory, TTransportException

from honeyhouse.background import repeating
from honeyhouse.recommend import frames
from honeyhouse.recommend.calls import Calls
from honeyhouse.recommend.frames import ThriftServer
from honeyhouse.servers import listen
from honeyhouse.state.tokens import Tokens
from tests.support.recommending import IDL, thrift


def serve(running, tokens=None):
    listener = running.stack.enter_context(listen("127.0.0.1", 0))
    server = ThriftServer(listener, partial(Calls, running.recommender, tokens))
    running.stack.enter_context(repeating(server.accept, 0, "Accepting"))
    return listener.getsockname()[1]


def test_written_documents_are_served_at_once_and_after_a_restart(running, start, small):
    port = serve(running)
    multiplexed = TMultiplexedProtocolFactory(TBinaryProtocolFactory(), "Results")
    documents, results = thrift(IDL.Documents, port), thrift(IDL.Results, port, proto_factory=multiplexed)
    documents.SetDocProfile(IDL.DocProfile("蜂", [0.0, 1.0], {"London": 1.0}), None)
    for metrics in ({"views": 500}, {"views": 500}, {"likes": 1}):
        documents.SetDocMetrics(IDL.DocMetrics("蜂", **metrics), None)
    assert results.GetRecommendation(None).items[0].url == "蜂"
    running.use("algorithms: {named: {selection: entities}}")
    assert results.GetRecommendation(IDL.Request("ann", n=1)).items == [IDL.Item("蜂", 1, "Mentions london")]
    document = start(database=small).state.catalog.document("蜂")
    assert (document.views, document.likes, document.entities, document.topics) == (
        500,
        1,
        {"london": 1},
        {"1": 1},
    )


def test_wrong_calls_are_refused_with_the_reason(running):
    port = serve(running)
    documents = thrift(IDL.Documents, port)
    for call, argument, message in (
        (
            documents.SetDocProfile,
            IDL.DocProfile("a", [0.5] * 3),
            "topics has 3 numbers, and the model has 2",
        ),
        (documents.SetDocProfile, IDL.DocProfile("a", [float("nan"), 0.0]), "from 0 to 1"),
        (documents.SetDocProfile, IDL.DocProfile("a", entities={"x": -1.0}), "from 0 to 1"),
        (
            documents.SetDocProfile,
            IDL.DocProfile("a", words={str(n): 1.0 for n in range(101)}),
            "limit of 100",
        ),
        (documents.SetDocProfile, None, "url must have"),
        (documents.SetDocProfile, IDL.DocProfile("a" * 2001), "2,000 characters"),
        (documents.SetDocProfile, IDL.DocProfile("a", [0.0] * 1001), "up to 1,000 numbers"),
        (documents.SetDocProfile, IDL.DocProfile("a", entities={"x" * 201: 1.0}), "200 characters"),
        (
            documents.SetDocProfile,
            IDL.DocProfile("a", entities={str(n): 1.0 for n in range(101)}),
            "limit of 100",
        ),
        (documents.SetDocMetrics, IDL.DocMetrics("home", 1), 'there is no document "home"'),
        (documents.SetDocMetrics, IDL.DocMetrics("seen", -1), "negative"),
    ):
        with pytest.raises(IDL.Refused, match=message):
            call(argument, None)
    with pytest.raises(IDL.Refused, match="from 1 to 100"):
        thrift(IDL.Results, port).GetRecommendation(IDL.Request(n=0))
    with pytest.raises(TApplicationException, match="no call in the binary protocol"):
        documents.SetDocProfile(IDL.DocProfile(b"\xff"), None)
    with pytest.raises(TApplicationException, match="over the limit of 262,144 bytes"):
        documents.SetDocProfile(IDL.DocProfile("a" * (256 << 10)), None)
    with pytest.raises(TApplicationException, match="needs the framed transport"):
        thrift(IDL.Results, port, trans_factory=TBufferedTransportFactory()).GetRecommendation(None)
    assert running.state.catalog.document("a") is None


def test_stalled_clients_give_way_and_have_a_limited_time(running, monkeypatch, caplog):
    port = serve(running)
    stalled = [
        running.stack.enter_context(socket.create_connection(("127.0.0.1", port), 30)) for _ in range(256)
    ]
    assert thrift(IDL.Results, port).GetRecommendation(None).items
    assert stalled[0].recv(1) == b""
    assert "A stalled Thrift connection was closed" in caplog.text
    monkeypatch.setattr(frames, "REQUEST_SECONDS", 0.1)
    stalled[-1].sendall(b"\0\0\1\0half a call")
    assert stalled[-1].recv(1) == b""


def test_a_connection_past_the_limit_is_closed_and_so_is_an_idle_one(running, monkeypatch):
    monkeypatch.setattr(frames, "MAX_CONNECTIONS", 1)
    port = serve(running)
    last = thrift(IDL.Results, port)
    assert last.GetRecommendation(None).items
    with pytest.raises((TTransportException, ConnectionError)):
        thrift(IDL.Results, port).GetRecommendation(None)
    monkeypatch.setattr(frames, "_IDLE_SECONDS", 0.1)
    with socket.create_connection(("127.0.0.1", serve(running)), 30) as idle:
        assert idle.recv(1) == b""


def test_a_list_that_is_longer_than_its_frame_is_refused_at_once(running):
    call = b"\x80\x01\0\x01\0\0\0\x01x\0\0\0\0" + b"\x0f\0\x01" + b"\x01\x7f\xff\xff\xff"
    with socket.create_connection(("127.0.0.1", serve(running)), 10) as connection:
        connection.sendall(len(call).to_bytes(4) + call)
        assert b"cut off" in connection.recv(1000)


def test_off_loopback_a_write_needs_a_token_of_its_scope(start):
    running = start()
    tokens = Tokens(running.ledger.database)
    port = serve(running, lambda: tokens)
    write = partial(thrift(IDL.Documents, port).SetDocProfile, IDL.DocProfile("a"))
    right, revoked = tokens.create("cms", "documents"), tokens.create("old", "documents")
    tokens.revoke("old")
    for token in (None, "guess", revoked, tokens.create("analyst", "sql")):
        with pytest.raises(IDL.Refused, match="--scope documents"):
            write(token)
    assert running.urls() == []
    write(right)
    assert thrift(IDL.Results, port).GetRecommendation(None).items[0].url == "a"
