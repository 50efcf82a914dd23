<!-- The jars of the standalone HBase that the cluster tests run. servers.py fetches them. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>honeyhouse</groupId>
  <artifactId>test-hbase</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <dependencies>
    <!-- It brings the master and the region server too. -->
    <dependency><groupId>org.apache.hbase</groupId><artifactId>hbase-thrift</artifactId><version>2.4.17</version></dependency>
  </dependencies>
</project>
