from tests.engines.contract import Contract


class TestCluster(Contract):
    batched_queries = 4
