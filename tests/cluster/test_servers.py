def test_hive_is_apache_hive_4_and_keeps_its_tables_on_hdfs(hive_cursor, hdfs):
    hive_cursor.execute("SELECT version()")
    assert hive_cursor.fetchall()[0][0].startswith("4.")
    hive_cursor.execute("DESCRIBE DATABASE default")
    assert hive_cursor.fetchall()[0][2].startswith(hdfs[0])
