<!-- The jars with which Hive reaches S3. servers.py fetches them. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>honeyhouse</groupId>
  <artifactId>test-s3</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.apache.hadoop</groupId><artifactId>hadoop-aws</artifactId><version>3.3.6</version>
      <!-- In place of the whole SDK, which is 300 MB, the parts below. -->
      <exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions>
    </dependency>
    <dependency><groupId>com.amazonaws</groupId><artifactId>aws-java-sdk-s3</artifactId><version>1.12.367</version></dependency>
    <dependency><groupId>com.amazonaws</groupId><artifactId>aws-java-sdk-sts</artifactId><version>1.12.367</version></dependency>
  </dependencies>
</project>
