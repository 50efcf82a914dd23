import pytest

from tests.engines.contract import Contract


class TestDuckDB(Contract):
    @pytest.fixture
    def target(self, tmp_path):
        return {"engine": "duckdb", "storage": str(tmp_path / "storage")}
