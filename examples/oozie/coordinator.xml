<coordinator-app xmlns="uri:oozie:coordinator:0.4" name="rollup"
                 frequency="${coord:days(1)}" start="${start}" end="${end}" timezone="Europe/Berlin">
  <datasets>
    <include>${appRoot}/datasets.xml</include>
  </datasets>
  <input-events>
    <data-in name="hours" dataset="clicks">
      <start-instance>${coord:current(-coord:hoursInDay(-1))}</start-instance>
      <end-instance>${coord:current(-1)}</end-instance>
    </data-in>
  </input-events>
  <output-events>
    <data-out name="total" dataset="totals">
      <instance>${coord:current(0)}</instance>
    </data-out>
  </output-events>
  <action>
    <workflow>
      <app-path>${appRoot}</app-path>
      <configuration>
        <property>
          <name>day</name>
          <value>${coord:formatTime(coord:dateOffset(coord:dateTzOffset(coord:nominalTime(), 'Europe/Berlin'), -1, 'DAY'), 'yyyy-MM-dd')}</value>
        </property>
        <property>
          <name>input</name>
          <value>${coord:dataIn('hours')}</value>
        </property>
        <property>
          <name>output</name>
          <value>${coord:dataOut('total')}</value>
        </property>
      </configuration>
    </workflow>
  </action>
</coordinator-app>
