"""What every store of readers' profiles promises. A module that imports these gives the fixture `profiles`."""

import pytest

from honeyhouse import TransientError

ANN = {"history": ["/蜂🐝", "/a"], "topics": {"1": 0.1 + 0.2, "0": 1e-9}}


def write(profiles, push, readers):
    profiles.add(push, readers)
    profiles.seal(push, len(readers))


def test_a_profile_comes_back_as_it_was_given_and_in_its_order(profiles):
    names = ["user:ann", "user:Ann", "user:ann/x", "user:蜜蜂 \n:*", "session:" + "x" * 256]
    write(profiles, "a1", {name: ANN | {"name": name} for name in names})
    for name in names:
        assert profiles.get("a1", name) == ANN | {"name": name}
    assert list(profiles.get("a1", "user:ann")["topics"]) == ["1", "0"]
    assert profiles.get("a1", "user:an") == {}


def test_nothing_of_a_set_is_seen_until_it_is_whole(profiles):
    profiles.add("b1", {"user:ann": ANN})
    assert not profiles.has("b1")
    for name in ("user:ann", "user:bob"):
        with pytest.raises(TransientError):
            profiles.get("b1", name)
    profiles.add("b1", {"user:bob": {"history": []}})
    profiles.seal("b1", 2)
    assert profiles.has("b1")


def test_a_set_with_no_readers_is_whole(profiles):
    profiles.seal("c1", 0)
    assert (profiles.has("c1"), profiles.get("c1", "user:ann")) == (True, {})


def test_sets_are_apart_and_only_those_named_are_kept(profiles):
    pushes = ["d1", "d2", "d22", "d3", "d4", "d5"]
    for push in pushes:
        write(profiles, push, {f"user:{number}": {"history": [push]} for number in range(600)})
    profiles.keep_only("d4", "d2")
    assert [push for push in pushes if profiles.has(push)] == ["d2", "d4"]
    assert [profiles.get(push, "user:599")["history"] for push in ("d2", "d4")] == [["d2"], ["d4"]]
    with pytest.raises(TransientError):
        profiles.get("d3", "user:599")
