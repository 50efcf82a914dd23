"""The recommender's profiles on their way from the warehouse: the published table, and its copy in HBase."""
