"""The disk fills at one point after another of a load and of a run."""

import itertools
import shutil
import subprocess

import pytest

from honeyhouse import HoneyhouseError
from tests.support.projects import Shop
from tests.support.promises import begin, partitions, settled, torn

pytestmark = pytest.mark.slow
STEP = 20 * 1024


@pytest.fixture
def disk(tmp_path):
    folder = tmp_path / "disk"
    folder.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", folder]).returncode:
        pytest.skip("only root can mount a small file system")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.mark.parametrize("command", ["load", "run"])
def test_a_full_disk_is_named_and_tears_nothing(command, disk, tmp_path):
    def finish():
        shop.warehouse.load("events", grown)
        return settled(shop)

    shop = Shop(disk / "shop")
    grown = begin(shop)
    if command == "run":
        shop.warehouse.load("events", grown)
    shutil.copytree(shop.root, tmp_path / "copy")
    before, clean = partitions(shop), finish()
    for room in itertools.count(0, STEP):
        shutil.rmtree(shop.root)
        shutil.copytree(tmp_path / "copy", shop.root)
        (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - room))
        try:
            shop.run() if command == "run" else shop.warehouse.load("events", grown)
        except HoneyhouseError as error:
            message = str(error)
        else:
            break
        (disk / "filler").unlink()
        assert "No space left" in message or "disk is full" in message, room
        assert torn(partitions(shop), before, clean[0]) == {}, room
        assert finish() == clean, room
    assert room > 3 * STEP


def test_a_large_write_and_a_spill_say_that_the_disk_is_full(disk):
    shop = Shop(disk / "shop")
    numbers = "(SELECT posexplode(split(space(1999), ' ')))"
    hashes = f"SELECT md5(concat(a.pos, '-', b.pos)) AS h FROM {numbers} a CROSS JOIN {numbers} b"
    shop.task("large", hashes)
    with pytest.raises(
        HoneyhouseError, match=r'large.sql: Could not write file "[^{]*": No space left on device. Free'
    ):
        shop.run()
    shop.configure(targets={"local": {"memory": "100MB"}})
    with pytest.raises(HoneyhouseError, match="the disk is full"):
        shop.rows(f"SELECT count(DISTINCT h) FROM ({hashes}) t")
