<!-- Names the open-source Unity Catalog server that the catalog's cases run against. Nothing is built from it. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>deltaglass</groupId>
  <artifactId>catalog-server</artifactId>
  <version>1</version>
  <dependencyManagement>
    <dependencies>
      <!-- The server asks for Armeria 1.41.1, which not every Maven mirror has. -->
      <dependency>
        <groupId>com.linecorp.armeria</groupId>
        <artifactId>armeria-bom</artifactId>
        <version>1.35.0</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
    </dependencies>
  </dependencyManagement>
  <dependencies>
    <dependency>
      <groupId>io.unitycatalog</groupId>
      <artifactId>unitycatalog-server</artifactId>
      <version>0.8.0</version>
    </dependency>
  </dependencies>
</project>
