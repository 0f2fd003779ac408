<coordinator-app name="clicks" frequency="${coord:minutes(5)}" start="${start}" end="${end}" timezone="UTC"
                 xmlns="uri:oozie:coordinator:0.4">
  <datasets>
    <dataset name="clicks" frequency="${coord:minutes(5)}" initial-instance="2016-01-01T00:00Z" timezone="UTC">
      <uri-template>${nameNode}/clicks/${YEAR}/${MONTH}/${DAY}/${HOUR}${MINUTE}</uri-template>
    </dataset>
  </datasets>
  <input-events>
    <data-in name="lastHour" dataset="clicks">
      <start-instance>${coord:current(-11)}</start-instance>
      <end-instance>${coord:current(0)}</end-instance>
    </data-in>
  </input-events>
  <action>
    <workflow>
      <app-path>${nameNode}/apps/clicks</app-path>
      <configuration>
        <property>
          <name>day</name>
          <value>${coord:formatTime(coord:dateOffset(coord:nominalTime(), -1, 'HOUR'), 'yyyy-MM-dd')}</value>
        </property>
        <property>
          <name>input</name>
          <value>${coord:dataIn('lastHour')}</value>
        </property>
      </configuration>
    </workflow>
  </action>
</coordinator-app>
