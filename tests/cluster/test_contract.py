from tests.engines.contract import Contract


class TestCluster(Contract):
    batched_queries = 4
    # This Hive finishes a cancelled statement before the next. See production/test_cancelling.py.
    slow_copies = 1000
