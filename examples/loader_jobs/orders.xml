<?xml version="1.0" encoding="UTF-8"?>
<root>
  <sqoop.connection name="warehouse" type="generic-jdbc-connector">
    <connection.username>nightly</connection.username>
    <connection.password>only-an-example</connection.password>
  </sqoop.connection>
  <sqoop.job name="orders" type="IMPORT">
    <data.source connectionName="warehouse" connectionType="generic-jdbc-connector">
      <table.tableName>orders_@{dateformat("yyyyMM",-1,DAYS)}@</table.tableName>
    </data.source>
    <hadoop.source storageType="HDFS">
      <output.outputDirectory>/lake/orders/dt=@{dateformat("yyyy-MM-dd",-1,DAYS)}@</output.outputDirectory>
    </hadoop.source>
  </sqoop.job>
</root>
