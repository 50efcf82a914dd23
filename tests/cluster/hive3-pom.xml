<!-- The jars of Hive 3.1, which runs on Java 8. servers.py fetches them. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>honeyhouse</groupId>
  <artifactId>test-hive3</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <properties>
    <hive>3.1.3</hive>
    <hadoop>3.3.6</hadoop>
    <!-- The last with Hive 3's protobuf. Tez 0.9 cannot run without opening a port to the network. -->
    <tez>0.10.2</tez>
  </properties>
  <dependencies>
    <dependency>
      <groupId>org.apache.hive</groupId><artifactId>hive-service</artifactId><version>${hive}</version>
      <!-- Not needed, and partly not in Maven Central. -->
      <exclusions>
        <exclusion><groupId>org.apache.hbase</groupId><artifactId>*</artifactId></exclusion>
        <exclusion><groupId>org.pentaho</groupId><artifactId>*</artifactId></exclusion>
        <exclusion><groupId>org.apache.hadoop</groupId><artifactId>*</artifactId></exclusion>
        <exclusion><groupId>jdk.tools</groupId><artifactId>*</artifactId></exclusion>
      </exclusions>
    </dependency>
    <dependency><groupId>org.apache.tez</groupId><artifactId>tez-dag</artifactId><version>${tez}</version></dependency>
    <dependency><groupId>org.apache.tez</groupId><artifactId>tez-common</artifactId><version>${tez}</version></dependency>
    <dependency><groupId>org.apache.tez</groupId><artifactId>tez-mapreduce</artifactId><version>${tez}</version></dependency>
    <dependency><groupId>org.apache.tez</groupId><artifactId>tez-runtime-library</artifactId><version>${tez}</version></dependency>
    <dependency><groupId>org.apache.hadoop</groupId><artifactId>hadoop-common</artifactId><version>${hadoop}</version></dependency>
    <dependency><groupId>org.apache.hadoop</groupId><artifactId>hadoop-auth</artifactId><version>${hadoop}</version></dependency>
    <dependency><groupId>org.apache.hadoop</groupId><artifactId>hadoop-hdfs-client</artifactId><version>${hadoop}</version></dependency>
    <dependency><groupId>org.apache.hadoop</groupId><artifactId>hadoop-mapreduce-client-core</artifactId><version>${hadoop}</version></dependency>
    <dependency><groupId>org.apache.hadoop</groupId><artifactId>hadoop-mapreduce-client-common</artifactId><version>${hadoop}</version></dependency>
    <dependency><groupId>org.apache.hadoop</groupId><artifactId>hadoop-mapreduce-client-jobclient</artifactId><version>${hadoop}</version></dependency>
  </dependencies>
</project>
