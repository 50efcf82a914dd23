<!-- HiveServer2 with Tez and the metastore in its own JVM. The metastore is kept in the warehouse's volume. -->
<configuration>
  <property><name>hive.server2.enable.doAs</name><value>false</value></property>
  <property><name>hive.execution.engine</name><value>tez</value></property>
  <property><name>tez.local.mode</name><value>true</value></property>
  <!-- In local mode, queries that run at once count rows in the wrong partitions.
       The check for idle sessions keeps one of these two threads, so statements have only the other. -->
  <property><name>hive.server2.async.exec.threads</name><value>2</value></property>
  <property><name>hive.server2.session.check.interval</name><value>15m</value></property>
  <property><name>tez.counters.max</name><value>10000</value></property>
  <property><name>tez.runtime.optimize.local.fetch</name><value>true</value></property>
  <property><name>mapreduce.framework.name</name><value>local</value></property>
  <property><name>hive.exec.submit.local.task.via.child</name><value>false</value></property>
  <property><name>hive.exec.scratchdir</name><value>/tmp/hive/scratch</value></property>
  <property><name>hive.user.install.directory</name><value>/tmp/hive/install</value></property>
  <property><name>hive.metastore.warehouse.dir</name><value>/opt/hive/data/warehouse/hive</value></property>
  <property><name>javax.jdo.option.ConnectionURL</name><value>jdbc:derby:/opt/hive/data/warehouse/metastore;create=true</value></property>
  <property><name>hive.metastore.event.db.notification.api.auth</name><value>false</value></property>
</configuration>
