from tests.engines.contract import Contract


class TestCluster(Contract):
    pass
