"""The parts of the contract that move files, with Hive 4's tables on S3. CI runs two more."""

import pytest

from tests.cluster import s3
from tests.cluster.test_erasure import require_erasure_from_storage
from tests.engines.contract import Contract


class TestHiveOnS3:
    @pytest.fixture
    def target(self, hive_port, new_target, s3_server):
        return s3.on_s3(new_target(hive_port), s3_server.port)

    engine = Contract.engine
    test_commits = Contract.test_a_partition_changes_only_at_its_commit_and_a_scan_sees_only_what_it_is_shown
    test_odd_names = Contract.test_a_table_may_be_in_another_database_and_have_any_partition_columns
    test_lost_files = Contract.test_a_partition_whose_files_have_gone_is_missing
    test_restaging = Contract.test_restaged_rows_outlive_their_table
    test_splitting = Contract.test_splitting_keeps_the_order_and_makes_empty_parts
    test_same_rows = Contract.test_rows_are_the_same_only_if_every_value_is
    test_a_crash = Contract.test_what_a_crash_left_staged_is_removed

    def test_an_erasure(self, shop, target):
        require_erasure_from_storage(shop, target)
