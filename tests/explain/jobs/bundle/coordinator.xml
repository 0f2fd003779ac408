<coordinator-app xmlns="uri:oozie:coordinator:0.5" name="load" frequency="${coord:days(1)}"
                 start="2024-03-01T00:00Z" end="2024-04-01T00:00Z" timezone="UTC">
  <controls><timeout>120</timeout><concurrency>${limit}</concurrency><execution>LIFO</execution></controls>
  <datasets>
    <dataset name="orders" frequency="${coord:days(1)}" initial-instance="2024-01-01T00:00Z" timezone="UTC">
      <uri-template>hcat://metastore:9083/shop/orders/dt=${YEAR}${MONTH}${DAY}</uri-template>
    </dataset>
  </datasets>
  <input-events>
    <data-in name="today" dataset="orders"><instance>${coord:current(0)}</instance></data-in>
    <data-in name="newest" dataset="orders"><instance>${coord:latest(0)}</instance></data-in>
  </input-events>
  <input-logic><or name="any"><data-in dataset="today" min="1" wait="5"/><data-in dataset="newest"/></or></input-logic>
  <action><workflow><app-path>/app/workflow</app-path></workflow></action>
</coordinator-app>
